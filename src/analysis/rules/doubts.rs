//! The parts of a stack that cannot be read, so that none is passed over in silence.

use std::rc::Rc;

use super::catalogue::TEMPLATE_CIRCULAR;
use super::{Draft, Verdict};
use crate::analysis::eval::{Child, Stack, Value};
use crate::analysis::limits;
use crate::analysis::text::{quoted, series};

pub fn judge(stack: &Rc<Stack>, verdict: &mut Verdict) {
    if let Some(name) = &stack.macro_name {
        let reason = format!(
            "The macro {} may rewrite the template, so its outputs, imports and types are not judged.",
            quoted(name)
        );
        verdict.doubt("macro", stack, reason);
    }
    for node in stack.survey.unexpanded.iter().take(20).map(|id| stack.node(*id)) {
        let holder = node.path().iter().take(2).map(|step| step.key()).collect::<Vec<_>>().join(".");
        match node.key().starts_with("Fn::ForEach") {
            true => verdict.doubt(
                "loop-unknown",
                stack,
                format!("The items of the loop in {} are not known.", quoted(holder)),
            ),
            false => verdict.doubt(
                "include",
                stack,
                format!("What {} puts into {} cannot be seen.", quoted(node.key()), quoted(holder)),
            ),
        }
    }
    if stack.overflowed() {
        let reason = format!(
            "A value grows past {} KiB, which is the limit, and counts as unknown.",
            limits::VALUE_WEIGHT / 1024
        );
        verdict.doubt("value-too-large", stack, reason);
    }
    let unnamed: Vec<_> =
        stack.outputs.iter().filter(|it| it.export.as_ref().is_some_and(Value::has_unknown)).map(|it| &it.id).collect();
    if !unnamed.is_empty() {
        verdict.doubt(
            "export-name-unknown",
            stack,
            format!("The export name of {} cannot be evaluated.", series(unnamed)),
        );
    }
    for circle in &stack.circles {
        let mut nodes: Vec<_> = circle.iter().map(|id| stack.node(*id)).collect();
        nodes.sort_by_key(|node| node.key());
        let message = format!(
            "A circle of conditions runs through {}, so none of them can be decided.",
            series(nodes.iter().map(|it| it.key()))
        );
        verdict.doubt("condition-circular", stack, message.clone());
        let draft =
            Draft::new(&TEMPLATE_CIRCULAR, stack, nodes[0].key(), message, "Base one of them on a parameter instead.");
        verdict.add_unless_rewritten(draft.at(stack, nodes[0].id(), "the condition"));
    }
    let mut past_limit = false;
    for nesting in &stack.nestings {
        let id = stack.node(nesting.resource).key();
        match &nesting.child {
            Child::Absent(url) => {
                let reason = format!(
                    "The template of {} is not in the artifact: {}. The config's `templates` can map its URL to a folder.",
                    quoted(id),
                    quoted(url)
                );
                verdict.doubt("nested-template-absent", stack, reason);
            }
            Child::Circular => {
                let message =
                    format!("{} nests a template that is already around it, so the nesting may never end.", quoted(id));
                verdict.doubt("nesting-circular", stack, message.clone());
                let draft = Draft::new(&TEMPLATE_CIRCULAR, stack, id, message, "Point it at another template.");
                verdict.add(draft.at(stack, nesting.resource, "the nested stack"));
            }
            Child::PastLimit => past_limit = true,
            Child::Present(_) | Child::Broken(_) => {}
        }
    }
    if past_limit {
        let (deep, many) = (limits::NESTING_DEPTH, limits::NESTED_STACKS);
        verdict.doubt(
            "nesting-limit",
            stack,
            format!("Stacks nested more than {deep} deep, or past {many} under one root, are not judged."),
        );
    }
}
