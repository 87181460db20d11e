//! Code to paste for a single finding.

use serde_json::{Value, json};

use super::edits::{addition, by_template, replacement};
use super::keep::keep;
use super::release::Replacements;
use crate::analysis::budget::Budgeted;
use crate::analysis::report::{Edit, EditPlace, JOINED, Snippet};
use crate::analysis::rules::{Draft, DraftLocation, Fix, FixTarget};
use crate::analysis::seams::Estate;

/// `is_planned` says that the plan has the code for this finding's lock.
pub fn edits(draft: &Draft, head: &Estate, is_planned: bool) -> Budgeted<Vec<Edit>> {
    if draft.has_no_code {
        return Ok(Vec::new());
    }
    if let Some(lock) = draft.lock.as_ref().filter(|lock| lock.name_is_gone() && !is_planned) {
        return Ok(by_template(keep(&lock.export, head)?.iter().flatten()));
    }
    let Some((Fix { value, target, .. }, location)) = draft.fix.as_ref().zip(draft.locations.first()) else {
        return Ok(Vec::new());
    };
    let is_cdk = location.stack.root().cdk().is_some();
    let in_place = || replacement(&location.stack, EditPlace::Value, location.node().key(), value.clone());
    Ok(match target {
        // The type is a plain string in the app, and the advice names the right one.
        FixTarget::ParameterType if is_cdk => Vec::new(),
        FixTarget::PassedParameter if is_cdk && draft.subject.starts_with("referenceto") => {
            generated_parameter(draft, location, value).unwrap_or_default()
        }
        FixTarget::Output { readers } if is_cdk && is_generated_output(&draft.subject, location) => {
            generated_output(&draft.subject, location, value, readers)
        }
        FixTarget::Output { readers } => with_splits(in_place(), readers, None),
        _ => vec![in_place()],
    })
}

/// Adds an edit for each reader of a list that is now joined. `source` is what they are to read, if that changes too.
fn with_splits(join: Edit, readers: &[DraftLocation], source: Option<(Value, EditPlace)>) -> Vec<Edit> {
    let mut edits = vec![join];
    for reader in readers {
        let node = reader.node();
        let is_split = node.path().iter().rev().nth(1).is_some_and(|parent| parent.key() == "Fn::Split");
        let (read, place) = source.clone().unwrap_or_else(|| (node.to_json(), EditPlace::List));
        let edit = replacement(&reader.stack, place, node.key(), json!({"Fn::Split": [",", read]}));
        if !is_split && node.call().is_some() && !edits.contains(&edit) {
            edits.push(edit);
        }
    }
    edits
}

/// For its parent, CDK names a nested stack's output after the construct and the attribute that it holds.
fn is_generated_output(id: &str, value: &DraftLocation) -> bool {
    let attribute = match value.node().call() {
        Some(("Fn::GetAtt", arguments)) => arguments.children().nth(1).and_then(|name| name.text()),
        Some(("Ref", _)) => Some("Ref"),
        _ => None,
    };
    let names_attribute = attribute.is_some_and(|name| name != id && id.ends_with(&name.replace('.', "")));
    id.contains("ExportsOutput") || !value.stack.is_root() && names_attribute
}

/// CDK makes such an output itself, so the app can only stop using it and pass the joined list in one of its own.
fn generated_output(id: &str, value: &DraftLocation, joined: &Value, readers: &[DraftLocation]) -> Vec<Edit> {
    let stack = &value.stack;
    let export =
        stack.output(id).and_then(|output| output.export.as_ref()?.text()).map(|name| format!("{name}{JOINED}"));
    let mut body = json!({"Value": joined});
    let source = match (export, stack.route().last()) {
        (Some(name), _) => {
            body["Export"] = json!({"Name": name});
            Some((json!({"Fn::ImportValue": name}), EditPlace::ImportedList))
        }
        (None, Some(nested)) => {
            Some((json!({"Fn::GetAtt": [nested, format!("Outputs.{id}{JOINED}")]}), EditPlace::List))
        }
        (None, None) => None,
    };
    with_splits(addition(stack, vec![Snippet::Output { id: format!("{id}{JOINED}"), body }]), readers, source)
}

/// CDK declares such a parameter itself, as a string. So the parent joins what it passes, and the child splits it.
fn generated_parameter(draft: &Draft, passed: &DraftLocation, joined: &Value) -> Option<Vec<Edit>> {
    let split = json!({"Fn::Split": [",", {"Ref": draft.subject}]});
    let mut uses = Vec::new();
    draft.stack.document().root().walk(&mut |node| {
        if node.call().is_some_and(|(name, argument)| name == "Ref" && argument.text() == Some(&draft.subject)) {
            uses.push((node.id(), split.clone()));
        }
    });
    let parent = Replacements { stack: passed.stack.clone(), values: vec![(passed.node, joined.clone())] };
    let child = Replacements { stack: draft.stack.clone(), values: uses };
    let edit = |replacements: Replacements| {
        let snippets = replacements.snippets().ok().filter(|snippets| !snippets.is_empty())?;
        Some(addition(&replacements.stack, snippets))
    };
    [parent, child].into_iter().map(edit).collect()
}
