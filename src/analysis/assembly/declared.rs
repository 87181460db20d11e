//! Makes a stack of each entry of the config, and of each declaration in a deploy tool's file.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::json;

use super::configured::with_config;
use super::deployment::Deployment;
use super::readers::declaration::{Declaration, Reading};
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
                unchecked.push(entry.cured_by(Cure::upload_or_correct(&template, &deployment.file)));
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
    let claimed: BTreeSet<_> = readings
        .iter()
        .flat_map(|reading| reading.claimed_files.iter().map(|path| (reading.artifact_key, path.as_str())))
        .collect();
    templates.retain(|template| !claimed.contains(&(template.artifact_key, template.path())));
    templates.retain(|template| !uses.contains_key(&(template.artifact_key, template.path().to_owned())));
    let orders = order(&stacks.declared, &awaited, synthesized, &templates, unchecked)?;
    stacks.declared.iter_mut().zip(orders).for_each(|(root, after)| root.after = after);
    for reading in readings {
        unchecked.extend(reading.unchecked);
        stacks.claimed_files.extend(reading.claimed_files);
    }
    Ok(Stacks { undeclared: templates, ..stacks })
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
        let is_gone = |id: &&String| !root.artifact.bundle.files.contains_key(*id);
        let mut absent: Vec<_> = ids.iter().filter(is_gone).collect();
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
