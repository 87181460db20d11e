//! Faults of the head itself, which no sequence of deploys gets around.

use std::collections::BTreeSet;

use super::no_plan::NoPlan;
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::eval::{Stack, dependencies};
use crate::analysis::report::catalogue::{EXPORT_DUPLICATE, EXPORT_NAME_INVALID, EXPORT_VALUE_INVALID};
use crate::analysis::rules::{Draft, Lock, Update};
use crate::analysis::seams::{Estate, Export, Match};
use crate::analysis::template::Node;
use crate::analysis::text::{agreeing, quoted, series};

/// Explains an export error that no deployed stack has a part in.
pub fn beyond_ordering(error: &Draft) -> Option<NoPlan> {
    let subject = quoted(&error.subject);
    let fault = match error.rule {
        rule if *rule == EXPORT_DUPLICATE => format!("{subject} is exported twice"),
        rule if *rule == EXPORT_NAME_INVALID => format!("the export name of {subject} is refused"),
        rule if *rule == EXPORT_VALUE_INVALID => format!("the exported value of {subject} is refused"),
        _ => return None,
    };
    Some(NoPlan(format!("{fault} in whatever order the stacks deploy. The change itself has to be mended")))
}

pub fn check(update: Update<'_>, lock: &Lock) -> Result<(), NoPlan> {
    // That a tool's file is gone does not show that its stack, and the data in it, is meant to go.
    let mut concerned = lock.importing_stacks().chain([&lock.export.stack]);
    if let Some(stack) = concerned.find(|stack| update.leaves_behind(stack) && stack.root().cdk().is_none()) {
        let stack = quoted(&stack.root().label);
        return Err(NoPlan(format!(
            "{stack} is no longer declared, and stays deployed. Declare it again, under its deployed name, unless you \
             mean to delete it with all that it holds"
        )));
    }
    if lock.name_is_gone() {
        check_importers_move_on(update, &lock.export)?;
    }
    check_names_are_free(update, &lock.export)
}

fn check_importers_move_on(update: Update<'_>, export: &Export) -> Result<(), NoPlan> {
    let importers = update.head.importers(export.name(), &export.stack)?.into_iter();
    let staying: BTreeSet<_> =
        importers.filter(|(_, sure)| *sure == Match::Certain).map(|(import, _)| &import.stack.name).collect();
    if staying.is_empty() {
        return Ok(());
    }
    let (verb, name) = (agreeing(staying.len(), "imports", "import"), quoted(export.name()));
    Err(NoPlan(format!(
        "{} {verb} {name} after this change too, when nothing exports it. Keep the export, or change the import",
        series(staying)
    )))
}

/// CloudFormation creates a resource with a new logical id before it deletes the old one, so the two cannot share
/// a name.
fn check_names_are_free(update: Update<'_>, export: &Export) -> Result<(), NoPlan> {
    let (old, value) = (&export.stack, export.stack.node(export.output().node).get("Value"));
    let Some((now, value)) = update.head.stack(old.key()).zip(value) else { return Ok(()) };
    let gone = dependencies(value).into_iter().filter(|(id, _)| now.scope.resource(id).is_none());
    for resource in gone.filter_map(|(id, _)| old.scope.resource(id)) {
        let Some(taken) = unique_name(update.base, old, resource)? else { continue };
        let newcomers = now.document().section("Resources").filter(|new| old.scope.resource(new.key()).is_none());
        let of_same_type = newcomers.filter(|new| new.text_at("Type") == resource.text_at("Type"));
        if let Some(rival) =
            of_same_type.first_where(|new| Ok(unique_name(update.head, now, *new)?.as_ref() == Some(&taken)))?
        {
            let (new_id, old_id, name) = (quoted(rival.key()), quoted(resource.key()), quoted(taken));
            return Err(NoPlan(format!(
                "{new_id} would be created while {old_id} still has its name, {name}. Give it the old logical id, or \
                 another name"
            )));
        }
    }
    Ok(())
}

/// The name that a resource is sure to take. Only a name of its own, such as a queue's `QueueName`, is sure to be unique.
fn unique_name(estate: &Estate, stack: &Stack, resource: Node<'_>) -> Budgeted<Option<String>> {
    let name_node = || {
        let property = stack.scope.resource_type(resource.key())?.named_by?;
        let is_own = resource.text_at("Type")?.ends_with(property.strip_suffix("Name")?);
        resource.get("Properties")?.get(property).filter(|_| is_own)
    };
    let evaluator = estate.evaluator(stack);
    match name_node() {
        Some(node) if evaluator.guard(resource)?.is_true() => Ok(evaluator.eval(node)?.text().map(str::to_owned)),
        _ => Ok(None),
    }
}
