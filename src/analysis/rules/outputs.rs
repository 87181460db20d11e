//! What an output's value and its export's name may be.

use std::rc::Rc;

use serde_json::json;

use super::catalogue::{EXPORT_NAME_INVALID, EXPORT_UNUSED, EXPORT_VALUE_INVALID, OUTPUT_NOT_STRING, QUOTA_EXCEEDED};
use super::exports::part;
use super::imports::late_part;
use super::{Case, Draft, Place, Verdict, foreign};
use crate::analysis::eval::{Output, Stack, Symbol, Value};
use crate::analysis::outside::LinkKind;
use crate::analysis::report::Which;
use crate::analysis::schema::Shape;
use crate::analysis::seams::Offer;
use crate::analysis::text::quoted;

const QUOTA: usize = 200;
const LONGEST_NAME: usize = 256;
const LONGEST_VALUE: usize = 1024;
/// Ends the id of an output that a plan adds to a plain template.
pub const KEPT: &str = "Kept";

pub fn judge(case: Case<'_>, stack: &Rc<Stack>, verdict: &mut Verdict) {
    for (section, noun) in [("Outputs", "Outputs"), ("Parameters", "Parameter")] {
        let count = stack.document().section(section).count();
        if let Some(node) = stack.document().root().get(section).filter(|_| count > QUOTA) {
            let message = format!(
                "{} has {count} {}, and CloudFormation allows {QUOTA}.",
                quoted(&stack.name),
                section.to_lowercase()
            );
            let draft = Draft::new(
                &QUOTA_EXCEEDED,
                stack,
                section,
                message,
                "Split the stack, or join related values into one.",
            );
            let draft = draft.at(stack, node.id(), "the section").when(stack.guard());
            verdict.add_unless_rewritten(
                draft.refused(format!("{noun} count {count} is greater than max allowed {QUOTA}")),
            );
        }
    }
    for output in &stack.outputs {
        if !verdict.overflowed
            && let Some(draft) = not_string(case, stack, output)
        {
            verdict.add_unless_rewritten(draft);
        }
    }
    for offer in Offer::all(stack) {
        for draft in [invalid_name(&offer), invalid_value(&offer)].into_iter().flatten() {
            verdict.add_unless_rewritten(draft.when(&offer.output().guard));
        }
    }
}

fn not_string(case: Case<'_>, stack: &Rc<Stack>, output: &Output) -> Option<Draft> {
    // A number that came through a parameter is a string by now.
    let is_own =
        |value: &Value| matches!(value.symbol(), Some(Symbol::Attribute { stack: key, .. }) if key == stack.key());
    let is_wrong = |value: &&Value| {
        matches!(value.shape(), Shape::List | Shape::Map) || value.shape() == Shape::Number && is_own(value)
    };
    if output.value.shape() == Shape::String {
        return None;
    }
    let outcomes = output.value.outcomes();
    let wrong = outcomes.iter().copied().find(is_wrong)?;
    let node = stack.node(output.node).get("Value")?;
    let (what, fix, mend) = match wrong.shape() {
        Shape::List => (
            "a list",
            "Join it with `Fn::Join`, and split it with `Fn::Split` where it is read.",
            Some(json!({"Fn::Join": [",", node.to_json()]})),
        ),
        Shape::Number => (
            "a number or a boolean, which CloudFormation refuses for most attributes",
            "If the deploy refuses it, put it in a `Fn::Sub`.",
            None,
        ),
        _ => ("a map", "Give each field an output of its own.", None),
    };
    let value = if wrong.symbol().is_some() { format!(", {},", quoted(wrong)) } else { String::new() };
    let message =
        format!("The value of the output {}{value} is {what}. An output must be a string.", quoted(&output.id));
    let always = outcomes.iter().all(is_wrong);
    let mut draft = Draft::new(&OUTPUT_NOT_STRING, stack, &output.id, message, fix).at(stack, node.id(), "the value");
    draft = draft.mended(mend.filter(|_| always), true).refused(match wrong.shape() {
        Shape::List if !is_own(wrong) => {
            "The Value field of every Outputs member must evaluate to a String and not a List."
        }
        Shape::Number => "Every Value member must be a string.",
        _ => "The Value field of every Outputs member must evaluate to a String.",
    });
    let readers = readers(case, stack, output);
    draft.links = readers.iter().map(|place| (stack.clone(), place.stack.name.clone())).collect();
    draft.consumers = readers.iter().map(|place| place.stack.name.clone()).collect();
    draft.consumers.dedup();
    if let Some(mend) = &mut draft.mend {
        mend.readers = readers;
    }
    Some(draft.proven(always && wrong.shape() != Shape::Number).when(&output.guard))
}

/// Where an output is imported, or read by its stack's parent.
fn readers(case: Case<'_>, stack: &Stack, output: &Output) -> Vec<Place> {
    let place = |stack: &Rc<Stack>, node| Place { side: Which::Head, stack: stack.clone(), node, role: "the reader" };
    let importers = output.export.iter().flat_map(|name| case.head.importers(name, stack));
    let parent = case.head.parent_of(stack).filter(|(parent, _)| case.head.afford(parent.survey.nested_reads.len()));
    let reads = parent.into_iter().flat_map(|(parent, id)| {
        let reads = parent.survey.nested_reads.iter().filter(move |it| *it.resource == *id && it.output == output.id);
        reads.map(move |read| place(parent, read.node))
    });
    importers.map(|(it, _)| place(&it.stack, it.import().node)).chain(reads).take(10).collect()
}

fn known_length(value: &Value) -> usize {
    value.parts().iter().filter_map(Value::text).map(|text| text.chars().count()).sum()
}

fn invalid_name(offer: &Offer) -> Option<Draft> {
    const ILLEGAL: &str = "The Name field of every Export member must be specified and consist only of alphanumeric characters, colons, or hyphens";
    let is_illegal = |c: char| !(c.is_ascii_alphanumeric() || c == ':' || c == '-');
    let (stack, id) = (&offer.stack, &offer.output().id);
    let draft = |fault: String, fix: &str| {
        Draft::new(&EXPORT_NAME_INVALID, stack, id, format!("The export name of {} {fault}.", quoted(id)), fix).at(
            stack,
            part(offer, "Export"),
            "the name",
        )
    };
    let node = stack.node(offer.output().node).get("Export")?.get("Name");
    if let Some((late, sure)) = node.and_then(|node| late_part(stack, node)) {
        let draft =
            draft(format!("depends on {late}"), "Build the name from text, parameters and pseudo parameters only.");
        return Some(
            draft
                .proven(sure)
                .refused("The Name field of Export must not depend on any resources, imported values, or Fn::GetAZs."),
        );
    }
    let fault = |name: &Value| {
        let illegal = name.parts().iter().filter_map(Value::text).flat_map(str::chars).find(|c| is_illegal(*c));
        match illegal {
            Some(c) => {
                let draft = draft(
                    format!("is {}, which holds {}", quoted(name), quoted(c)),
                    "Use only letters, digits, colons and hyphens.",
                );
                Some(
                    draft
                        .refused(ILLEGAL)
                        .mended(node.and_then(|it| it.text()).map(|it| json!(it.replace(is_illegal, "-"))), false),
                )
            }
            None if name.text() == Some("") => {
                Some(draft("is empty".to_owned(), "Give it a name, or leave `Export` out.").refused(ILLEGAL))
            }
            None if known_length(name) > LONGEST_NAME => {
                let draft = draft(format!("has {} characters", known_length(name)), "Shorten it to 255 characters.");
                Some(draft.refused("The Name field of every Export member must not be longer than 256 characters."))
            }
            None => None,
        }
    };
    of_any_outcome(offer.name(), fault)
}

fn invalid_value(offer: &Offer) -> Option<Draft> {
    let (stack, id) = (&offer.stack, &offer.output().id);
    of_any_outcome(&offer.output().value, |value| {
        let (fault, fix, refusal) = match value.text() {
            Some(text) if text.trim().is_empty() => (
                "is blank".to_owned(),
                "Export it only under a condition, or export a placeholder such as `none`.",
                "Exported values must not be empty or whitespace-only",
            ),
            _ if known_length(value) > LONGEST_VALUE => (
                format!("has {} characters, and {LONGEST_VALUE} are allowed", known_length(value)),
                "Put the value in Parameter Store, and export its key.",
                "Max length of 1024 exceeded",
            ),
            _ => return None,
        };
        let draft =
            Draft::new(&EXPORT_VALUE_INVALID, stack, id, format!("The exported value of {} {fault}.", quoted(id)), fix);
        Some(draft.at(stack, part(offer, "Value"), "the value").refused(refusal))
    })
}

/// The fault of some outcome of a value. It is proven only if every outcome has one.
pub fn of_any_outcome(value: &Value, mut fault: impl FnMut(&Value) -> Option<Draft>) -> Option<Draft> {
    let faults: Vec<_> = value.outcomes().into_iter().map(&mut fault).collect();
    let always = faults.iter().all(Option::is_some);
    let mut draft = faults.into_iter().flatten().next()?;
    if !always {
        draft.message.push_str(" That is so on one branch of a condition that the known values do not decide.");
    }
    Some(draft.proven(always))
}

/// Said once, by the change that keeps the export or drops its last importer.
pub fn unused(case: Case<'_>, verdict: &mut Verdict) {
    // `Fn::GetStackOutput` needs the output that holds the export.
    let [read_before, read] = [case.base, case.head].map(|estate| {
        let reads = estate.stacks.iter().flat_map(|it| &it.survey.reads);
        reads.filter_map(|it| it.arguments.field("OutputName")?.text()).collect::<foldhash::HashSet<_>>()
    });
    for offer in &case.head.exports.all {
        let (stack, name, id) = (&offer.stack, offer.name(), &*offer.output().id);
        let kept = || id.ends_with(KEPT) || offer.is_generated() && stack.root().cdk().is_some();
        let is_news = || {
            case.base.imports.named(name).next().is_some()
                || read_before.contains(id)
                || case.base.exports.named(name).next().is_none()
        };
        let used = case.head.imports.named(name).next().is_some() || read.contains(id);
        if used || !is_news() || !kept() || !foreign::matching(case.outside, LinkKind::Import, name, stack).is_empty() {
            continue;
        }
        let message = format!("No stack in sight imports the kept export {} any more.", quoted(name));
        let fix = "Once this change is deployed everywhere, remove the code that keeps the export.";
        let draft = Draft::new(&EXPORT_UNUSED, stack, name, message, fix).at(stack, offer.output().node, "the export");
        verdict.add_unless_rewritten(draft.because("No stack in sight imports them any more.".to_owned()));
    }
}
