//! A string where a list is needed, and the reverse.

use std::rc::Rc;

use serde_json::json;

use super::catalogue::{LIST_EXPECTED, STRING_EXPECTED};
use super::{Case, Draft, Verdict};
use crate::analysis::eval::{Child, Mismatch, Seat, Stack, Symbol, Value};
use crate::analysis::schema::Shape;
use crate::analysis::text::quoted;

pub fn judge(case: Case<'_>, stack: &Rc<Stack>, verdict: &mut Verdict) {
    // A subject gets one finding, at a use that is sure to happen if there is one.
    let mut mismatches: Vec<_> = stack.survey.mismatches.iter().collect();
    mismatches.sort_by_key(|it| (stack.may_rewrite(it.node), !it.guard.is_true()));
    let mut seen = foldhash::HashSet::default();
    for mismatch in mismatches.into_iter().filter(|it| seen.insert((it.wanted, &it.subject))) {
        if !case.head.afford(stack.document().node_count() / 8) {
            return;
        }
        let node = stack.node(mismatch.node);
        let path = node.path();
        let property =
            path.iter().skip(3).map(|step| step.key()).rfind(|key| !key.is_empty() && !key.starts_with("Fn::"));
        let holder = quoted(path.get(1).map_or("", |entry| entry.key()));
        let seat = match mismatch.seat {
            Seat::Property => format!("{} of {holder}", quoted(property.unwrap_or_default())),
            Seat::Argument(function) => format!("`{function}` in {holder}"),
            Seat::Variable => format!("`Fn::Sub` in {holder}"),
        };
        let (subject, property) = (quoted(&mismatch.subject), property.unwrap_or_default());
        let draft = if mismatch.wanted == Shape::List {
            let source = source(case, stack, mismatch);
            // Then the fault is that of the stack that hands over a list.
            if source.as_ref().is_some_and(|value| value.shape() == Shape::List) {
                continue;
            }
            let delimiter = source.as_ref().and_then(delimiter);
            let message = format!("{subject} is a string, commas or not, and {seat} needs a list.");
            let fix = "Split it with `Fn::Split`, or make it the one item of a list.";
            let mend = json!({"Fn::Split": [delimiter.as_deref().unwrap_or(","), node.to_json()]});
            let draft = Draft::new(&LIST_EXPECTED, stack, &mismatch.subject, message, fix).mended(Some(mend), true);
            let refusal = (mismatch.seat == Seat::Property)
                .then(|| format!("Value of property {property} must be of type List of String"));
            Draft { refusal, ..draft }
        } else {
            let message =
                format!("{subject} is a list, and {seat} needs a string. CloudFormation never joins a list by itself.");
            let in_list = node.key().is_empty() && mismatch.seat == Seat::Property;
            let fix = match mismatch.seat {
                Seat::Variable => "Give `Fn::Sub` a variable of its own, whose value is a `Fn::Join` of the list.",
                _ if in_list => "Use the list in place of the list around it, or pick one item with `Fn::Select`.",
                _ => "Join it with `Fn::Join`, or pick one item with `Fn::Select`.",
            };
            let mend =
                (mismatch.seat != Seat::Variable && !in_list).then(|| json!({"Fn::Join": [",", node.to_json()]}));
            let refusal = match mismatch.seat {
                Seat::Property => format!(
                    "Value of property {property} must be of type {}String",
                    if in_list { "List of " } else { "" }
                ),
                Seat::Argument(function @ ("Fn::Join" | "Fn::Split")) => {
                    format!("every {function} object requires two parameters, …")
                }
                _ => format!("variable {} in Fn::Sub expression does not resolve to a string", mismatch.subject),
            };
            Draft::new(&STRING_EXPECTED, stack, &mismatch.subject, message, fix).mended(mend, false).refused(refusal)
        };
        let draft = draft.at(stack, mismatch.node, "the use").when(&mismatch.guard);
        let declared = stack.document().entry("Parameters", &mismatch.subject).and_then(|it| it.get("Type"));
        verdict.add_unless_rewritten(
            declared.into_iter().fold(draft, |draft, node| draft.at(stack, node.id(), "the parameter's type")),
        );
    }
}

/// The value that another stack hands over for the string.
fn source(case: Case<'_>, stack: &Stack, mismatch: &Mismatch) -> Option<Value> {
    if let Some(read) = stack.survey.nested_reads.iter().find(|read| read.node == mismatch.node) {
        let nesting = stack.scope.nesting(&read.resource)?;
        let Child::Present(child) = &nesting.child else { return None };
        return Some(child.output(&read.output)?.value.clone());
    }
    if stack.scope.parameter(&mismatch.subject).is_some() && !stack.is_root() {
        let (parent, id) = case.head.parent_of(stack)?;
        let nesting = parent.scope.nesting(id)?;
        return Some(nesting.passed.iter().find(|passed| *passed.name == mismatch.subject)?.value.clone());
    }
    case.head.resolve(&stack.scope.eval(stack.node(mismatch.node)), stack).cloned()
}

/// What a joined list has between its items.
fn delimiter(joined: &Value) -> Option<String> {
    match (joined.symbol(), joined.parts()) {
        (Some(Symbol::Call { function: "Fn::Join", arguments, .. }), _) => arguments[0].text().map(str::to_owned),
        (_, [Value::Symbol(_), Value::Literal(between), Value::Symbol(_), ..]) => Some(between.to_string()),
        _ => None,
    }
}
