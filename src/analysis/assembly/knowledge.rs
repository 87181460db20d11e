//! What only one side states about a stack holds for the other too, since stating it changes nothing that is deployed.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::deployment::{Deployment, Tool};
use super::root::{Declared, ParameterValues, Root};

/// Where one side has a template with its tool's files and the other has it bare, the bare one gets the same stacks.
/// Those files may only have been left out of an upload, or not been stored, so their absence proves nothing.
pub fn share_deployments(base: &mut Vec<Root>, head: &mut Vec<Root>) {
    let has_tool = |root: &Root| root.deployment().is_some_and(|deployment| !deployment.is_configured);
    if base.iter().chain(&*head).any(has_tool) {
        let spread = |bare: &[Root], other: &[Root], is_base: bool| -> Vec<Root> {
            let mut declared: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for root in other.iter().filter(|root| has_tool(root)) {
                declared.entry((root.artifact_key, root.path())).or_default().push(root);
            }
            let stacks = |root: &Root| match declared.get(&(root.artifact_key, root.path())) {
                Some(models) if matches!(root.declared, Declared::Nowhere) => {
                    models.iter().filter_map(|model| modelled_on(root, model, is_base)).collect()
                }
                _ => vec![root.clone()],
            };
            bare.iter().flat_map(stacks).collect()
        };
        (*base, *head) = (spread(base, head, true), spread(head, base, false));
    }
}

/// A bare template as the model's tool deploys it. It gets the values, but no file that a finding could blame.
fn modelled_on(bare: &Root, model: &Root, is_base: bool) -> Option<Root> {
    let known = model.deployment()?;
    // A base that the App has stored may have had the very same file, with the very same faults.
    let may_have_had_it = is_base && bare.artifact.bundle.workflow.is_some();
    let deployment = match may_have_had_it {
        true => known.clone(),
        false => Deployment {
            arguments: BTreeMap::new(),
            reads: Vec::new(),
            is_complete: false,
            order_is_known: false,
            ..known.clone()
        },
    };
    Some(Root {
        label: model.label.clone(),
        name: model.name.clone(),
        environment: model.environment.clone(),
        parameters: declared_in(bare, &model.parameters),
        passed_unseen: model.passed_unseen.clone(),
        ..bare.deployed_by(deployment)
    })
}

fn declared_in(root: &Root, values: &ParameterValues) -> ParameterValues {
    let declared = values.iter().filter(|(name, _)| root.document.entry("Parameters", name).is_some());
    declared.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn default(root: &Root, name: &str) -> Option<String> {
    Some(root.document.entry("Parameters", name)?.text_at("Default")?.to_owned())
}

/// Completes each of two paired roots by the other. Returns the stack's entry for `Pairing::stored`.
pub fn share_knowledge(old: &mut Root, new: &mut Root) -> ParameterValues {
    new.environment = new.environment.completed_by(&old.environment);
    old.environment = new.environment.clone();
    new.name = new.name.take().or(old.name.take());
    old.name.clone_from(&new.name);
    old.label.clone_from(&new.label);
    for (name, value) in declared_in(old, &new.parameters) {
        if default(old, &name).is_none()
            || matches!(old.declared, Declared::Nowhere)
            || old.passed_unseen.contains(&name)
        {
            old.parameters.entry(name).or_insert(value);
        }
    }
    // A value that the head may pass unseen counts as unchanged.
    for name in new.passed_unseen.clone() {
        match old.parameters.get(&name) {
            Some(value) => drop(new.parameters.insert(name, value.clone())),
            None => drop(old.passed_unseen.insert(name)),
        }
    }
    let (document, mut stored) = (Arc::clone(&new.document), ParameterValues::new());
    for name in document.section("Parameters").map(|parameter| parameter.key()) {
        let was_passed = old.parameters.get(name).cloned();
        let (was, is) = (was_passed.clone().or_else(|| default(old, name)), default(new, name));
        match was {
            _ if new.parameters.contains_key(name) || new.passed_unseen.contains(name) => {}
            _ if was_passed.is_none() && old.passed_unseen.contains(name) => {
                new.passed_unseen.insert(name.to_owned());
            }
            // Sceptre never reuses a stored value, so one that it stops passing surely gives way to the default.
            _ if was_passed.is_some() && new.tool() == Some(Tool::Sceptre) => {}
            Some(was) if is.as_ref() != Some(&was) => drop(stored.insert(name.to_owned(), was)),
            // Whoever deploys has been passing a value of their own for a parameter that gains a default.
            None if is.is_some() && old.document.entry("Parameters", name).is_some() => {
                new.passed_unseen.insert(name.to_owned());
            }
            _ => {}
        }
    }
    stored
}
