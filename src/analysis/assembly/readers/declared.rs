//! Makes stacks of plain templates: those that the config declares, and those that no other template nests.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::assembly::environment::Environment;
use crate::analysis::assembly::root::{Assembly, Declared, Root};
use crate::analysis::config::StackConfig;
use crate::analysis::files::join_path;
use crate::analysis::report::{Unchecked, UncheckedCode};
use crate::analysis::text::quoted;

/// Gives the paths of the templates that a root's template nests. Only evaluation can tell, and that is a later layer.
pub type NestedPaths<'a> = &'a dyn Fn(&Root) -> Vec<String>;

/// Adds a stack for each entry of the config, and one for each other template that none nests.
pub fn add_stacks(
    templates: Vec<Root>,
    config: &[StackConfig],
    nested_paths: NestedPaths<'_>,
    assembly: &mut Assembly,
) {
    let mut configured = Vec::new();
    let mut listed = BTreeSet::new();
    for (number, entry) in config.iter().enumerate() {
        let matching = matching(&templates, &entry.template);
        if matching.is_empty() {
            assembly.unchecked.push(Unchecked {
                code: UncheckedCode::ConfigTemplateAbsent,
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
    for (index, (root, entry)) in configured.iter().enumerate() {
        for name in &entry.depends_on {
            let named: Vec<_> = assembly.roots.iter().filter(|other| other.label == *name).collect();
            // Where stacks of that name exist in several environments, the one in this environment is meant.
            let near: Vec<_> = named.iter().copied().filter(|other| other.environment == root.environment).collect();
            let mut keys: Vec<_> =
                if near.is_empty() { named } else { near }.iter().map(|other| other.key.clone()).collect();
            if keys.is_empty() {
                keys.extend(templates.iter().filter(|other| other.label == *name).map(|other| other.key.clone()));
            }
            if keys.is_empty() {
                assembly.unchecked.push(Unchecked {
                    code: UncheckedCode::ConfigDependencyAbsent,
                    stack: root.label.clone(),
                    reason: format!("It depends on {}, which is no stack in the artifacts.", quoted(name)),
                });
            }
            assembly.roots[start + index].after.extend(keys);
        }
    }
    let unlisted = templates.into_iter().filter(|template| !listed.contains(&template.key)).collect();
    let outermost = outermost(unlisted, &assembly.roots[start..], nested_paths);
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
    let near: Vec<_> =
        templates.iter().filter(|template| ends(template.path(), &wanted) || ends(&wanted, template.path())).collect();
    if near.iter().all(|template| template.path() == near[0].path()) { near } else { Vec::new() }
}

/// Leaves out the templates that are nested. Of templates that nest only each other, the first stays.
fn outermost(templates: Vec<Root>, configured: &[Root], nested_paths: NestedPaths<'_>) -> Vec<Root> {
    let indexes: BTreeMap<_, _> =
        templates.iter().enumerate().map(|(index, root)| ((root.artifact_key, root.path()), index)).collect();
    let children = |root: &Root| -> Vec<usize> {
        nested_paths(root).iter().filter_map(|path| indexes.get(&(root.artifact_key, path.as_str())).copied()).collect()
    };
    let inner: Vec<_> = templates.iter().map(children).collect();
    let mut pending: Vec<_> = configured.iter().flat_map(children).collect();
    let nested: BTreeSet<_> = inner.iter().flatten().copied().collect();
    let (mut reached, mut stays) = (vec![false; inner.len()], vec![false; inner.len()]);
    for start in (0..inner.len()).filter(|index| !nested.contains(index)).chain(nested.iter().copied()) {
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                pending.extend(&inner[index]);
            }
        }
        stays[start] = !reached[start];
        pending.push(start);
    }
    templates.into_iter().zip(stays).filter_map(|(template, stays)| stays.then_some(template)).collect()
}
