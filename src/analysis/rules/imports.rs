//! Imports and reads that find nothing, or may not be written as they are.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use super::draft::Draft;
use super::judgment::Judgment;
use super::update::Update;
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::deploy::{StackFate, stack_fate};
use crate::analysis::eval::{Entry, Stack, Symbol, Value, dependencies};
use crate::analysis::outside::{LinkKind, output_link_name};
use crate::analysis::report::catalogue::{IMPORT_INVALID, IMPORT_UNRESOLVED, OUTPUT_MISSING};
use crate::analysis::report::{Cure, StackRef, Unchecked, UncheckedCode};
use crate::analysis::seams::{Import, Match};
use crate::analysis::template::{Node, NodeId, Section};
use crate::analysis::text::{agreeing, quoted, series};

/// How many stacks with unseen exports are tried as the source of an import.
const MOST_OPAQUE: usize = 100;

pub fn unresolved(update: Update<'_>, judgment: &mut Judgment) -> Budgeted<()> {
    // An export that goes away under its importer is the exporter's finding.
    let locking = judgment.drafts.iter().filter_map(|draft| draft.lock.as_ref()).flat_map(|lock| &lock.importers);
    let explained: HashSet<_> = locking.map(|import| (import.stack.key().clone(), import.name().clone())).collect();
    let hides_exports = |stack: &&Arc<Stack>| {
        stack.is_open("Outputs")
            || stack.outputs.iter().any(|output| output.export.as_ref().is_some_and(Value::has_unknown))
    };
    let opaque: Vec<_> = update.head.stacks.iter().filter(hides_exports).take(MOST_OPAQUE).collect();
    for stack in &update.head.stacks {
        let (mut unknown, mut cure) = (BTreeSet::new(), None);
        for import in Import::all(stack) {
            let name = import.name();
            let exporters = update.head.exporters(name, stack)?;
            if exporters.first().is_some_and(|(_, sure)| *sure == Match::Certain)
                || explained.contains(&(stack.key().clone(), name.clone()))
                || is_exported_elsewhere(update, &import)?
                || is_exported_by_retained_stack(update, &import)?
            {
                continue;
            }
            let may_be_in = |other: &&&Arc<Stack>| Ok(update.head.together(other, stack)? != Match::No);
            if name.text().is_none() || !exporters.is_empty() || opaque.iter().has(may_be_in)? {
                unknown.insert(name.to_string());
                let exporter = exporters.first().map(|(export, _)| (&export.stack, export.name()));
                cure = cure.or_else(|| cure_for_name(stack, name).or_else(|| cure_for_name(exporter?.0, exporter?.1)));
            } else {
                judgment.add_unless_rewritten(unresolved_draft(update, &import)?)?;
            }
        }
        if !unknown.is_empty() {
            let (names, verb) = (series(&unknown), agreeing(unknown.len(), "comes", "come"));
            let reason = format!(
                "Where {names} {verb} from depends on values that are not known. The config's `stacks` can give names \
                 and parameters."
            );
            judgment.list(Unchecked { cure, ..Unchecked::new(UncheckedCode::ImportUnknown, &stack.name, reason) });
        }
    }
    Ok(())
}

/// The config entry that fills in the unknown parts of a name, if there is one.
pub fn cure_for_name(stack: &Stack, name: &Value) -> Option<Cure> {
    let root = stack.root();
    let mut parameters = BTreeSet::new();
    let mut needs_name = false;
    name.any(&mut |part| {
        match part.symbol() {
            Some(Symbol::Parameter { stack, name, .. }) if *stack == root.key => drop(parameters.insert(&**name)),
            Some(Symbol::Pseudo { name: "AWS::StackName", stack }) => needs_name |= stack.as_ref() == Some(&root.key),
            _ => {}
        }
        false
    });
    let helps = root.cdk().is_none() && (needs_name || !parameters.is_empty());
    helps.then(|| Cure::stack_entry(root.path(), &Vec::from_iter(parameters)))
}

/// An export of the base's own stacks does not count, since the head decides whether that one stays.
fn is_exported_elsewhere(update: Update<'_>, import: &Import) -> Budgeted<bool> {
    let elsewhere = update.outside.matching(LinkKind::Export, import.name(), &import.stack).into_iter();
    elsewhere.has(|(export, _)| Ok(!update.base.exports.named(import.name())?.any(|old| export.is_of(&old.stack))))
}

fn is_exported_by_retained_stack(update: Update<'_>, import: &Import) -> Budgeted<bool> {
    let exporters = update.base.exporters(import.name(), &import.stack)?.into_iter();
    exporters.has(|(export, _)| Ok(stack_fate(update.base, update.head, &export.stack)? == StackFate::Retained))
}

fn unresolved_draft(update: Update<'_>, import: &Import) -> Budgeted<Draft> {
    let (stack, name) = (quoted(&import.stack.name), import.name());
    let mut message =
        format!("{stack} imports {}, which no stack in sight exports in its account and region.", quoted(name));
    if let Some(distant) = update.head.exports.named(name)?.next() {
        let (exporter, environment) = (quoted(&distant.stack.name), quoted(distant.stack.environment()));
        message += &format!(" {exporter} exports it in {environment}, and an import cannot reach there.");
    }
    let advice = "Check the name, and that its exporter is deployed first. If that stack is managed elsewhere, `ignore` \
                  this name in the config.";
    Ok(Draft::new(&IMPORT_UNRESOLVED, &import.stack, name, message, advice)
        .at(&import.stack, import.call().node, "the import")
        .because(format!("Nothing in sight exports them where {stack} deploys.")))
}

/// Something that only the deploy gives, inside a name that CloudFormation needs before it creates any resource.
pub struct LatePart {
    /// Such as "the resource `Vpc`".
    pub description: String,
    pub is_certain: bool,
}

pub fn late_part(update: Update<'_>, stack: &Stack, name: Node<'_>) -> Budgeted<Option<LatePart>> {
    if !name.is_dynamic() {
        return Ok(None);
    }
    let (mut function, mut is_conditional) = (None, false);
    for part in name.children() {
        part.walk(&mut |node| {
            is_conditional |= node.key() == "Fn::If";
            if ["Fn::ImportValue", "Fn::GetAZs", "Fn::GetStackOutput"].contains(&node.key()) {
                function = Some(quoted(node.key()));
            }
        });
    }
    let is_resource = |id: &&str| stack.scope.resource(id).is_some() && stack.scope.parameter(id).is_none();
    let resource = dependencies(name).into_iter().map(|(id, _)| id).find(is_resource);
    let Some(description) = resource.map(|id| format!("the resource {}", quoted(id))).or(function) else {
        return Ok(None);
    };
    let is_own_attribute = |part: &Value| part.is_attribute_in(stack.key());
    let is_certain = !is_conditional || update.head.evaluator(stack).eval(name)?.parts().iter().any(is_own_attribute);
    Ok(Some(LatePart { description, is_certain }))
}

pub fn judge(update: Update<'_>, stack: &Arc<Stack>, judgment: &mut Judgment) -> Budgeted<()> {
    invalid(update, stack, judgment)?;
    for read in stack.survey.reads.iter().filter(|read| read.entry.section != Section::Conditions) {
        let [target, output] = ["StackName", "OutputName"].map(|key| read.arguments.field_or_unknown(key));
        let name = output_link_name(&target, &output);
        if let Some(((target, sure), id)) = update.head.read_target(stack, &read.arguments)?.zip(output.text()) {
            if let Some(draft) = missing_output(stack, target, id, |draft| draft.at(stack, read.node, "the read")) {
                judgment.add_unless_rewritten(draft.when(&read.guard).proven(sure == Match::Certain))?;
            }
        } else if update.outside.named(LinkKind::Output, &name).is_empty() {
            let reason = format!(
                "It reads the output {} of {}, a stack that is not in sight.",
                quoted(&output),
                quoted(&target)
            );
            let entry = Unchecked::new(UncheckedCode::StackOutputUnseen, &stack.name, reason);
            judgment.list(entry.cured_by(Cure::upload_stack(&target.to_string())));
        }
    }
    Ok(())
}

fn invalid(update: Update<'_>, stack: &Arc<Stack>, judgment: &mut Judgment) -> Budgeted<()> {
    let draft = |entry: Entry, node: NodeId, message: String, advice: &str| {
        Draft::new(&IMPORT_INVALID, stack, stack.node(entry.node).key(), message, advice).at(stack, node, "the import")
    };
    let imports = stack.survey.imports.iter().map(|call| (call.entry, call.node, &call.guard, "Fn::ImportValue"));
    let reads = stack.survey.reads.iter().map(|read| (read.entry, read.node, &read.guard, "Fn::GetStackOutput"));
    for (entry, node, guard, function) in imports.chain(reads) {
        let id = || quoted(stack.node(entry.node).key());
        if entry.section == Section::Conditions {
            let message = format!("The condition {} uses `{function}`, which conditions cannot.", id());
            let draft = draft(entry, node, message, "Pass the value as a parameter, and test that.").when(guard);
            judgment.add_unless_rewritten(draft.refused(format!("Cannot use {function} in Conditions.")))?;
        } else if let Some(name) = stack.node(node).get("Fn::ImportValue")
            && let Some(LatePart { description, is_certain }) = late_part(update, stack, name)?
        {
            let message = format!(
                "The name that {} imports depends on {description}, but names are looked up before the deploy begins.",
                id()
            );
            let draft = draft(entry, node, message, "Build the name from text, parameters and pseudo parameters only.");
            judgment.add_unless_rewritten(draft.proven(is_certain).when(guard))?;
        }
    }
    Ok(())
}

/// `at_read` adds the location of the read.
pub fn missing_output(
    reader: &Arc<Stack>,
    target: &Arc<Stack>,
    id: &str,
    at_read: impl FnOnce(Draft) -> Draft,
) -> Option<Draft> {
    if target.output(id).is_some() || target.is_open("Outputs") {
        return None;
    }
    let (why, advice) = match target.document().entry("Outputs", id) {
        Some(_) => ("whose condition is false", "Read it only under the same condition.".to_owned()),
        None if target.outputs.is_empty() => ("which has no outputs", "Add the output.".to_owned()),
        None => {
            let present = series(target.outputs.iter().map(|output| &output.id));
            ("which has no such output", format!("Add the output, or read one that it has: {present}."))
        }
    };
    let message =
        format!("{} reads the output {} of {}, {why}.", quoted(&reader.name), quoted(id), quoted(&target.name));
    let draft = at_read(Draft::new(&OUTPUT_MISSING, reader, id, message, advice))
        .at_any(target, target.document().root().get("Outputs"), "the outputs")
        .affecting(target, vec![StackRef::reviewed(&reader.name)]);
    Some(draft)
}
