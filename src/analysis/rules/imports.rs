//! Imports and reads that find nothing, or may not be written as they are.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::catalogue::{IMPORT_INVALID, IMPORT_UNRESOLVED, OUTPUT_MISSING};
use super::{Case, Draft, Verdict, foreign};
use crate::analysis::eval::{Child, Holder, Logic, Stack, Symbol, Value, dependencies};
use crate::analysis::outside::LinkKind;
use crate::analysis::seams::Match;
use crate::analysis::template::{Node, NodeId};
use crate::analysis::text::{agreeing, quoted, series};

pub fn unresolved(case: Case<'_>, verdict: &mut Verdict) {
    // An export that goes away under its importer is the exporter's finding.
    let explained = verdict.drafts.iter().filter_map(|it| it.lock.as_ref()).flat_map(|lock| &lock.holders);
    let explained: foldhash::HashSet<_> =
        explained.map(|it| (it.stack.key().clone(), it.import().name.clone())).collect();
    let hides_exports = |stack: &&Rc<Stack>| {
        stack.is_open("Outputs") || stack.outputs.iter().any(|it| it.export.as_ref().is_some_and(Value::has_unknown))
    };
    let opaque: Vec<_> = case.head.stacks.iter().filter(hides_exports).take(100).collect();
    for stack in &case.head.stacks {
        let mut unknown = BTreeSet::new();
        for import in stack.survey.imports.iter().filter(|it| it.holder.section != "Conditions") {
            let name = &import.name;
            let exporters = case.head.exporters(name, stack);
            let elsewhere = || foreign::matching(case.outside, LinkKind::Export, name, stack);
            if exporters.first().is_some_and(|(_, sure)| *sure == Match::Certain)
                || explained.contains(&(stack.key().clone(), name.clone()))
                || elsewhere()
                    .iter()
                    .any(|(it, _)| !case.base.exports.named(name).any(|old| foreign::is_same_stack(it, &old.stack)))
            {
                continue;
            }
            if name.text().is_none()
                || !exporters.is_empty()
                || opaque.iter().any(|it| case.head.together(it, stack) != Match::No)
            {
                unknown.insert(name.to_string());
                continue;
            }
            let elsewhere = case.head.exports.named(name).next().map(|it| {
                format!(
                    " {} exports it in {}, and an import cannot reach there.",
                    quoted(&it.stack.name),
                    quoted(it.stack.environment())
                )
            });
            let message = format!(
                "{} imports {}, which no stack in sight exports in its account and region.{}",
                quoted(&stack.name),
                quoted(name),
                elsewhere.unwrap_or_default()
            );
            let fix = "Check the name, and that its exporter is deployed first. If that stack is managed elsewhere, `ignore` this name in the config.";
            let draft = Draft::new(&IMPORT_UNRESOLVED, stack, name, message, fix).at(stack, import.node, "the import");
            verdict.add_unless_rewritten(
                draft.because(format!("Nothing in sight exports them where {} deploys.", quoted(&stack.name))),
            );
        }
        if !unknown.is_empty() {
            let verb = agreeing(unknown.len(), "comes", "come");
            let reason = format!(
                "Where {} {verb} from depends on values that are not known. The config's `stacks` can give names and parameters.",
                series(&unknown)
            );
            verdict.doubt("import-unknown", stack, reason);
        }
    }
}

/// What a name that must be known before any resource exists takes from the deploy, and whether it surely does.
pub fn late_part(stack: &Stack, name: Node<'_>) -> Option<(String, bool)> {
    if !name.is_dynamic() {
        return None;
    }
    let (mut function, mut conditional) = (None, false);
    name.children().for_each(|part| {
        part.walk(&mut |node| {
            conditional |= node.key() == "Fn::If";
            if ["Fn::ImportValue", "Fn::GetAZs", "Fn::GetStackOutput"].contains(&node.key()) {
                function = Some(quoted(node.key()));
            }
        });
    });
    let is_resource = |id: &&str| stack.scope.resource(id).is_some() && stack.scope.parameter(id).is_none();
    let resource = dependencies(name).into_iter().map(|(id, _)| id).find(is_resource);
    let late = resource.map(|id| format!("the resource {}", quoted(id))).or(function)?;
    let is_late =
        |part: &Value| matches!(part.symbol(), Some(Symbol::Attribute { stack: key, .. }) if key == stack.key());
    Some((late, !conditional || stack.scope.eval(name).parts().iter().any(is_late)))
}

pub fn judge(case: Case<'_>, stack: &Rc<Stack>, verdict: &mut Verdict) {
    let invalid = |holder: Holder, node: NodeId, message: String, fix: &str| {
        Draft::new(&IMPORT_INVALID, stack, stack.node(holder.entry).key(), message, fix).at(stack, node, "the import")
    };
    let imports = stack.survey.imports.iter().map(|it| (it.holder, it.node, &it.guard, "Fn::ImportValue"));
    let reads = stack.survey.reads.iter().map(|it| (it.holder, it.node, &it.guard, "Fn::GetStackOutput"));
    for (holder, node, guard, function) in imports.chain(reads) {
        let id = || quoted(stack.node(holder.entry).key());
        if holder.section == "Conditions" {
            let message = format!("The condition {} uses `{function}`, which conditions cannot.", id());
            let draft = invalid(holder, node, message, "Pass the value as a parameter, and test that.").when(guard);
            verdict.add_unless_rewritten(draft.refused(format!("Cannot use {function} in Conditions.")));
        } else if let Some((part, sure)) =
            stack.node(node).get("Fn::ImportValue").and_then(|name| late_part(stack, name))
        {
            let message = format!(
                "The name that {} imports depends on {part}, but names are looked up before the deploy begins.",
                id()
            );
            let draft =
                invalid(holder, node, message, "Build the name from text, parameters and pseudo parameters only.");
            verdict.add_unless_rewritten(draft.proven(sure).when(guard));
        }
    }
    for read in &stack.survey.nested_reads {
        if !verdict.overflowed
            && let Some(nesting) = stack.scope.nesting(&read.resource)
            && let Child::Present(child) = &nesting.child
            && let Some(draft) = missing_output(stack, read.node, &read.guard, child, &read.output)
        {
            verdict.add_unless_rewritten(draft.refused(format!("Output '{}' not found in stack", read.output)));
        }
    }
    for read in stack.survey.reads.iter().filter(|it| it.holder.section != "Conditions") {
        if verdict.overflowed {
            return;
        }
        let field = |name: &str| read.arguments.field(name).cloned().unwrap_or_else(Value::unknown);
        let (target, output) = (field("StackName"), field("OutputName"));
        match (case.head.read_target(stack, &read.arguments), output.text()) {
            (Some((target, sure)), Some(output)) => {
                let draft = missing_output(stack, read.node, &read.guard, target, output);
                draft.into_iter().for_each(|draft| verdict.add_unless_rewritten(draft.proven(sure == Match::Certain)));
            }
            _ if case
                .outside
                .links
                .iter()
                .any(|it| it.link.kind == LinkKind::Output && it.link.name == format!("{target}.{output}")) => {}
            _ => {
                let reason = format!(
                    "It reads the output {} of {}, a stack that is not in sight.",
                    quoted(&output),
                    quoted(&target)
                );
                verdict.doubt("stack-output-unseen", stack, reason);
            }
        }
    }
}

fn missing_output(reader: &Rc<Stack>, node: NodeId, guard: &Logic, target: &Rc<Stack>, id: &str) -> Option<Draft> {
    if target.output(id).is_some() || target.is_open("Outputs") {
        return None;
    }
    let (why, fix) = match target.document().entry("Outputs", id) {
        Some(_) => ("whose condition is false", "Read it only under the same condition.".to_owned()),
        None if target.outputs.is_empty() => ("which has no outputs", "Add the output.".to_owned()),
        None => (
            "which has no such output",
            format!("Add the output, or read one that it has: {}.", series(target.outputs.iter().map(|it| &it.id))),
        ),
    };
    let message =
        format!("{} reads the output {} of {}, {why}.", quoted(&reader.name), quoted(id), quoted(&target.name));
    let mut draft =
        Draft::new(&OUTPUT_MISSING, reader, id, message, fix).at(reader, node, "the read").linking(target, reader);
    if let Some(outputs) = target.document().root().get("Outputs") {
        draft = draft.at(target, outputs.id(), "the outputs");
    }
    draft.consumers.push(reader.name.clone());
    Some(draft.when(guard))
}
