//! Makes a stack of each entry of the config, and of each declaration in a deploy tool's file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::json;

use super::deployment::{Argument, Deployment, Tool};
use super::environment::Environment;
use super::readers::declaration::{Declaration, Reading};
use super::readers::parameter_file;
use super::root::{Root, StackKey, check_size};
use crate::analysis::budget::{Budget, Work};
use crate::analysis::config::StackConfig;
use crate::analysis::error::InputError;
use crate::analysis::limits;
use crate::analysis::report::{Cure, Unchecked, UncheckedCode};
use crate::analysis::template::Builder;
use crate::analysis::text::{agreeing, quoted, series};

#[derive(Default)]
pub struct Stacks {
    pub declared: Vec<Root>,
    /// The templates that nothing declares.
    pub undeclared: Vec<Root>,
    /// The paths of the parameter files that a declaration names.
    pub claimed_files: BTreeSet<String>,
}

/// The number of an artifact, a declaration in it, and the config's `depends_on` for that stack.
type Placed<'a> = (usize, Declaration, &'a [String]);

pub fn stacks(
    mut templates: Vec<Root>,
    config: &[StackConfig],
    mut readings: Vec<Reading<'_>>,
    synthesized: &[Root],
    unchecked: &mut Vec<Unchecked>,
) -> Result<Stacks, InputError> {
    let by_path: HashMap<_, _> = templates.iter().map(|root| ((root.artifact_key, root.path()), root)).collect();
    let mut stacks = Stacks::default();
    let placed = with_config(config, &mut readings, &by_path, &mut stacks.claimed_files, unchecked)?;
    let mut uses: HashMap<_, usize> = HashMap::default();
    placed.iter().for_each(|(artifact, stack, _)| *uses.entry((*artifact, stack.template.clone())).or_default() += 1);

    let mut awaited = Vec::new();
    for (artifact, declaration, depends_on) in placed {
        let Declaration { deployment, template, name, label, environment, after } = declaration;
        let is_shared = uses[&(artifact, template.clone())] > 1;
        let root = match by_path.get(&(artifact, template.as_str())).filter(|_| !deployment.template_is_unseen) {
            Some(template) => template.deployed_by(deployment),
            None if deployment.template_is_unseen => {
                stand_in(&readings[artifact], &deployment, &label)?.deployed_by(deployment)
            }
            None => {
                let reason = format!(
                    "{} deploys {}, which is no template of the artifact.",
                    quoted(&deployment.file),
                    quoted(&template)
                );
                let entry = Unchecked::new(UncheckedCode::ToolTemplateAbsent, name.unwrap_or(label), reason);
                unchecked.push(entry.cured_by(Cure::upload(quoted(&template))));
                continue;
            }
        };
        let label =
            name.clone().unwrap_or_else(|| if is_shared && !label.is_empty() { label } else { root.label.clone() });
        stacks.declared.push(Root { label, name, environment, ..root });
        awaited.push((after, depends_on));
        if stacks.declared.len() > limits::STACKS {
            break;
        }
    }
    check_size(synthesized.iter().chain(&stacks.declared))?;
    drop(by_path);
    templates.retain(|template| !uses.contains_key(&(template.artifact_key, template.path().to_owned())));
    let orders = order(&stacks.declared, &awaited, synthesized, &templates, unchecked)?;
    stacks.declared.iter_mut().zip(orders).for_each(|(root, after)| root.after = after);
    for reading in readings {
        unchecked.extend(reading.unchecked);
        stacks.claimed_files.extend(reading.claimed_files);
    }
    Ok(Stacks { undeclared: templates, ..stacks })
}

/// The config's entries, then the tools' declarations of the templates and names that the config does not list.
fn with_config<'a>(
    config: &'a [StackConfig],
    readings: &mut [Reading<'_>],
    templates: &HashMap<(usize, &str), &Root>,
    claimed_files: &mut BTreeSet<String>,
    unchecked: &mut Vec<Unchecked>,
) -> Result<Vec<Placed<'a>>, InputError> {
    let mut entries: BTreeMap<(usize, String), Vec<(usize, &StackConfig)>> = BTreeMap::new();
    for (number, entry) in config.iter().enumerate() {
        let matching = matching(readings, templates, &entry.template);
        if matching.is_empty() {
            let reason = format!("The config names {}, which fits no single template.", quoted(&entry.template));
            let stack = entry.name.as_ref().unwrap_or(&entry.template);
            let cure = Cure::upload(quoted(&entry.template));
            unchecked.push(Unchecked::new(UncheckedCode::ConfigTemplateAbsent, stack, reason).cured_by(cure));
        }
        matching.into_iter().for_each(|template| entries.entry(template).or_default().push((number, entry)));
    }
    let mut by_tools: BTreeMap<(usize, String), Vec<Declaration>> = BTreeMap::new();
    for reading in readings.iter_mut() {
        for declaration in reading.declarations.drain(..) {
            by_tools.entry((reading.artifact_key, declaration.template.clone())).or_default().push(declaration);
        }
    }

    let mut configured = Vec::new();
    for (template, entries) in entries {
        let mut declared = by_tools.remove(&template).unwrap_or_default();
        let is_one_stack = entries.len() == 1 && declared.len() == 1;
        for (number, entry) in entries {
            let same =
                declared.iter().position(|other| is_one_stack || other.name.is_some() && other.name == entry.name);
            let mut declaration = same.map(|index| declared.swap_remove(index)).unwrap_or_else(|| {
                Declaration::new(
                    Deployment { id: number.to_string(), ..Deployment::new(Tool::Config, "") },
                    &template.1,
                )
            });
            if let Some(wanted) = &entry.parameters_file {
                claimed_files.extend(add_file(&mut declaration, wanted, template.0, readings, entry, unchecked)?);
            }
            overrule(&mut declaration, entry);
            readings[template.0].spend(entry.parameters.len())?;
            configured.push((number, (template.0, declaration, entry.depends_on.as_slice())));
        }
    }
    configured.sort_by_key(|(number, _)| *number);
    let names: BTreeSet<_> = config.iter().filter_map(|entry| entry.name.as_ref()).collect();
    let is_replaced = |stack: &Declaration| {
        stack.deployment.template_is_unseen && stack.name.as_ref().is_some_and(|name| names.contains(name))
    };
    let others = by_tools
        .into_iter()
        .flat_map(|((artifact, _), all)| all.into_iter().map(move |stack| (artifact, stack, &[][..])));
    Ok(configured
        .into_iter()
        .map(|(_, placed)| placed)
        .chain(others.filter(|(_, stack, _)| !is_replaced(stack)))
        .collect())
}

/// The templates that an entry of the config means. Several builds of one app may each have it.
fn matching(readings: &[Reading<'_>], templates: &HashMap<(usize, &str), &Root>, wanted: &str) -> Vec<(usize, String)> {
    let found = |find: &dyn Fn(&Reading<'_>) -> Option<String>| -> Vec<(usize, String)> {
        let paths = readings.iter().filter_map(|reading| Some((reading.artifact_key, find(reading)?)));
        paths.filter(|(artifact, path)| templates.contains_key(&(*artifact, path.as_str()))).collect()
    };
    let exact = found(&|reading| reading.artifact.bundle.find("", wanted));
    if !exact.is_empty() {
        return exact;
    }
    let mut near = found(&|reading| reading.artifact.path_like(wanted));
    let label = |(artifact, path): &(usize, String)| &templates[&(*artifact, path.as_str())].label;
    if near.iter().all(|template| label(template) == label(&near[0])) {
        return near;
    }
    // Of two stacks with one path, `network/template.yaml` means that of the artifact `network`, or `templates-network`.
    near.retain(|(artifact, path)| {
        let folder = wanted.strip_suffix(path.as_str()).unwrap_or_default().trim_end_matches('/');
        let (name, last) = (&readings[*artifact].artifact.bundle.name, folder.rsplit('/').next().unwrap_or_default());
        let name = name.strip_suffix(path.as_str()).unwrap_or(name).trim_end_matches(".zip").trim_end_matches('/');
        !last.is_empty() && name.strip_suffix(last).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric))
    });
    if near.len() == 1 { near } else { Vec::new() }
}

/// Adds the values of the entry's `parameters_file`, and gives that file's path.
fn add_file(
    declaration: &mut Declaration,
    wanted: &str,
    own_artifact: usize,
    readings: &[Reading<'_>],
    entry: &StackConfig,
    unchecked: &mut Vec<Unchecked>,
) -> Result<Option<String>, InputError> {
    let deployment = &mut declaration.deployment;
    for reading in [&readings[own_artifact]].into_iter().chain(readings) {
        let Some(path) = reading.artifact.path_like(wanted) else { continue };
        let Some(arguments) = parameter_file::arguments(&*reading.artifact.document(&path)?) else { continue };
        reading.spend(arguments.iter().map(|(name, argument)| argument.cost(name)).sum())?;
        deployment.arguments.extend(arguments);
        deployment.is_complete = true;
        return Ok(Some(path));
    }
    deployment.may_pass_more = true;
    let reason = format!(
        "The config names {}, which is not in the artifacts, or is no valid parameter file of the AWS CLI, CodePipeline \
         or rain. Its values count as unknown.",
        quoted(wanted)
    );
    let stack = entry.name.as_ref().unwrap_or(&entry.template);
    unchecked.push(
        Unchecked::new(UncheckedCode::ParametersFileAbsent, stack, reason).cured_by(Cure::upload(quoted(wanted))),
    );
    Ok(None)
}

/// What the config states wins over the tool's file.
fn overrule(declaration: &mut Declaration, entry: &StackConfig) {
    let stated = Environment::new(entry.account.as_deref(), entry.region.as_deref());
    declaration.environment = stated.completed_by(&declaration.environment);
    declaration.name = entry.name.clone().or(declaration.name.take());
    let deployment = &mut declaration.deployment;
    deployment.is_configured = true;
    deployment.is_complete |= deployment.tool == Tool::Config && !entry.parameters.is_empty();
    deployment.is_complete &= !deployment.may_pass_more;
    let values = entry.parameters.iter().map(|(name, text)| (name.clone(), Argument::new(Some(text.clone()), None)));
    deployment.arguments.extend(values);
}

/// A template of which nothing is known. To evaluation, that is what a macro makes of one.
fn stand_in(reading: &Reading<'_>, deployment: &Deployment, label: &str) -> Result<Root, InputError> {
    let mut tree = Builder::for_text(&reading.artifact.bundle.files[&deployment.file], "");
    tree.json(&json!({"Transform": "unseen"})).map_err(|limit| InputError::new(&deployment.file, limit))?;
    Ok(Root::new(&deployment.file, label, &reading.artifact, reading.artifact_key, Arc::new(tree.finish())))
}

/// For each declared root, those that deploy before it. `awaited` has its tool's deployment ids and the config's names.
fn order(
    declared: &[Root],
    awaited: &[(Vec<String>, &[String])],
    synthesized: &[Root],
    undeclared: &[Root],
    unchecked: &mut Vec<Unchecked>,
) -> Result<Vec<Vec<StackKey>>, InputError> {
    let mut by_label: HashMap<&str, Vec<&Root>> = HashMap::default();
    synthesized
        .iter()
        .chain(declared)
        .chain(undeclared)
        .for_each(|root| by_label.entry(&root.label).or_default().push(root));
    let keys: foldhash::HashSet<_> = declared.iter().map(|root| &root.key).collect();
    let (budget, mut orders) = (Budget::new(Work::Dependencies), Vec::new());
    for (root, (ids, names)) in declared.iter().zip(awaited) {
        let by_tool = ids.iter().map(|id| Root::key_of_deployment(root.artifact_key, id));
        let mut after: BTreeSet<_> = by_tool.filter(|key| keys.contains(key)).collect();
        let mut absent = Vec::new();
        for name in names.iter().collect::<BTreeSet<_>>() {
            let named = by_label.get(name.as_str()).map_or(&[][..], Vec::as_slice);
            budget.spend(named.len()).map_err(|limit| InputError::new(&root.artifact.bundle.name, limit))?;
            // Where stacks of that name exist in several environments, the one in this environment is meant.
            let is_near = |other: &&&Root| other.environment == root.environment;
            let has_near = named.iter().any(|other| is_near(&other));
            after.extend(named.iter().filter(|other| !has_near || is_near(other)).map(|other| other.key.clone()));
            absent.extend(named.is_empty().then_some(name));
        }
        if !absent.is_empty() {
            let which = agreeing(absent.len(), "is no stack", "are no stacks");
            let reason = format!("It depends on {}, which {which} in the artifacts.", series(absent));
            unchecked.push(Unchecked::new(UncheckedCode::ConfigDependencyAbsent, &root.label, reason));
        }
        after.remove(&root.key);
        orders.push(after.into_iter().collect());
    }
    Ok(orders)
}
