//! The stacks of templates that no cloud assembly describes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Artifact, Assembly, Declared, Environment, Nests, Root};
use crate::analysis::InputError;
use crate::analysis::bundle::{join_path, split_path};
use crate::analysis::config::StackConfig;
use crate::analysis::report::Unchecked;
use crate::analysis::template;
use crate::analysis::text::quoted;

/// Every template outside the assemblies' folders, as a stack named after its path.
pub fn templates(
    artifact: &Rc<Artifact>,
    artifact_key: usize,
    tag: &str,
    assemblies: &BTreeSet<&str>,
) -> Result<Vec<Root>, InputError> {
    let files = &artifact.bundle.files;
    let mut found = Vec::new();
    for (path, source) in files {
        let (folder, name) = split_path(path);
        // Serverless Framework deploys a stub first, then the real template to the same stack.
        let is_stub = name == "cloudformation-template-create-stack.json"
            && files.contains_key(&format!("{folder}cloudformation-template-update-stack.json"));
        if assemblies.contains(folder) || is_stub || !template::may_be_template(&source.text) {
            continue;
        }
        match artifact.parse(path) {
            Ok(document) if template::is_template(&document) => {
                let label = &path[..folder.len() + name.rfind('.').filter(|dot| *dot > 0).unwrap_or(name.len())];
                found.push(Root::new(format!("{tag}:{path}"), label, artifact, artifact_key, artifact.template(path)?));
            }
            Err(error) if artifact.is_exhausted() || template::meant_as_template(source) => {
                return Err(error.within(&artifact.bundle.name));
            }
            _ => {}
        }
    }
    Ok(found)
}

/// Adds a stack for each entry of the config, and one for each other template that none nests.
pub fn add_stacks(templates: Vec<Root>, config: &[StackConfig], nests: Nests<'_>, assembly: &mut Assembly) {
    let mut configured = Vec::new();
    let mut listed = BTreeSet::new();
    for (number, entry) in config.iter().enumerate() {
        let matching = matching(&templates, &entry.template);
        if matching.is_empty() {
            assembly.unchecked.push(Unchecked {
                code: "config-template-absent".to_owned(),
                stack: entry.name.clone().unwrap_or_else(|| entry.template.clone()),
                reason: format!("The config names {}, which fits no single template.", quoted(&entry.template)),
            });
        }
        for template in matching {
            listed.insert(template.key.clone());
            let root = Root {
                key: format!("{}#{number}", template.key).into(),
                label: entry.name.clone().unwrap_or_else(|| template.label.clone()),
                name: entry.name.clone(),
                environment: Environment::new(entry.account.as_deref(), entry.region.as_deref()),
                declared: Declared::Config,
                parameters: entry.parameters.clone(),
                ..template.clone()
            };
            configured.push((root, entry));
        }
    }
    let start = assembly.roots.len();
    assembly.roots.extend(configured.iter().map(|(root, _)| root.clone()));
    for (place, (root, entry)) in configured.iter().enumerate() {
        for name in &entry.depends_on {
            let named: Vec<_> = assembly.roots.iter().filter(|other| other.label == *name).collect();
            // Stacks of one name in several environments: each waits for its neighbour.
            let near: Vec<_> = named.iter().copied().filter(|other| other.environment == root.environment).collect();
            let mut keys: Vec<_> = if near.is_empty() { named } else { near }.iter().map(|it| it.key.clone()).collect();
            if keys.is_empty() {
                keys.extend(templates.iter().filter(|other| other.label == *name).map(|other| other.key.clone()));
            }
            if keys.is_empty() {
                assembly.unchecked.push(Unchecked {
                    code: "config-dependency-absent".to_owned(),
                    stack: root.label.clone(),
                    reason: format!("It depends on {}, which is no stack in the artifacts.", quoted(name)),
                });
            }
            assembly.roots[start + place].after.extend(keys);
        }
    }
    let unlisted = templates.into_iter().filter(|template| !listed.contains(&template.key)).collect();
    let outermost = outermost(unlisted, &assembly.roots[start..], nests);
    assembly.roots.extend(outermost);
}

/// The config may give a path in the artifact, or in the repository that the artifact was cut from.
fn matching<'a>(templates: &'a [Root], wanted: &str) -> Vec<&'a Root> {
    let wanted = join_path("", wanted).unwrap_or_default();
    let exact: Vec<_> = templates.iter().filter(|template| template.path() == wanted).collect();
    if !exact.is_empty() {
        return exact;
    }
    let ends = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('/'));
    let near: Vec<_> = templates.iter().filter(|it| ends(it.path(), &wanted) || ends(&wanted, it.path())).collect();
    if near.iter().all(|template| template.path() == near[0].path()) { near } else { Vec::new() }
}

/// Leaves out the templates that are nested. Of templates that nest only each other, the first stays.
fn outermost(templates: Vec<Root>, configured: &[Root], nests: Nests<'_>) -> Vec<Root> {
    let places: BTreeMap<_, _> =
        templates.iter().enumerate().map(|(at, it)| ((it.artifact_key, it.path()), at)).collect();
    let children = |root: &Root| -> Vec<usize> {
        nests(root).iter().filter_map(|path| places.get(&(root.artifact_key, path.as_str())).copied()).collect()
    };
    let inner: Vec<_> = templates.iter().map(children).collect();
    let mut pending: Vec<_> = configured.iter().flat_map(children).collect();
    let nested: BTreeSet<_> = inner.iter().flatten().copied().collect();
    let (mut reached, mut stays) = (vec![false; inner.len()], vec![false; inner.len()]);
    for start in (0..inner.len()).filter(|place| !nested.contains(place)).chain(nested.iter().copied()) {
        while let Some(place) = pending.pop() {
            if !std::mem::replace(&mut reached[place], true) {
                pending.extend(&inner[place]);
            }
        }
        stays[start] = !reached[start];
        pending.push(start);
    }
    templates.into_iter().zip(stays).filter_map(|(template, stays)| stays.then_some(template)).collect()
}
