//! Code to paste for a single finding.

use serde_json::{Value, json};

use super::code::{self, JOINED, Snippet};
use super::keep::keep;
use super::release::Release;
use super::search::is_gone;
use super::steps::keep_edits;
use crate::analysis::report::{Edit, Language};
use crate::analysis::rules::catalogue::{NESTED_PARAMETER_NOT_STRING, OUTPUT_NOT_STRING, PARAMETER_TYPE_INVALID};
use crate::analysis::rules::{Draft, Place};
use crate::analysis::seams::Estate;

const AT_THE_END: &str = "At the end of the constructor:";
const IN_PLACE: &str = "In place of the value:";
const IN_PLACE_OF_LIST: &str = "In place of the list:";
const WITH_DEPENDENCY: &str = "In place of the list. An import by name adds no dependency on its stack, so add one:";

/// `planned` says that the plan has the code for the export rules.
pub fn edits(draft: &Draft, head: &Estate, planned: bool, language: Language) -> Vec<Edit> {
    if let Some(lock) = draft.lock.as_ref().filter(|_| is_gone(draft) && !planned) {
        let edits = keep_edits(keep(&lock.offer, head).iter().flatten(), language);
        return edits.into_iter().map(|edit| code::noted(edit, AT_THE_END)).collect();
    }
    let Some((mend, place)) = draft.mend.as_ref().zip(draft.places.first()) else { return Vec::new() };
    let (stack, node) = (&place.stack, place.node());
    let is_cdk = stack.root().cdk().is_some();
    if is_cdk && draft.rule.id == PARAMETER_TYPE_INVALID.id {
        return Vec::new();
    }
    if is_cdk && draft.rule.id == NESTED_PARAMETER_NOT_STRING.id && draft.subject.starts_with("referenceto") {
        return generated_parameter(draft, place, &mend.value, language).unwrap_or_default();
    }
    // CDK makes a generated output itself, so the app can only stop using it and pass the joined list instead.
    let is_generated = is_cdk && draft.rule.id == OUTPUT_NOT_STRING.id && is_generated_output(draft, place);
    let export = stack.output(&draft.subject).and_then(|output| output.export.as_ref()?.text());
    let mut edits = vec![if is_generated {
        let mut body = json!({"Value": mend.value});
        export.into_iter().for_each(|name| body["Export"] = json!({"Name": format!("{name}{JOINED}")}));
        let output = Snippet::Output { id: format!("{}{JOINED}", draft.subject), body };
        code::noted(code::edit(stack, &[output], language), AT_THE_END)
    } else {
        code::noted(code::replacement(stack, node.key(), &mend.value, language), IN_PLACE)
    }];
    for reader in &mend.readers {
        let node = reader.node();
        let is_split = node.path().iter().rev().nth(1).is_some_and(|parent| parent.key() == "Fn::Split");
        let (read, note) = match (is_generated, export, stack.route().last()) {
            (true, Some(name), _) => (json!({"Fn::ImportValue": format!("{name}{JOINED}")}), WITH_DEPENDENCY),
            (true, None, Some(nested)) => {
                (json!({"Fn::GetAtt": [nested, format!("Outputs.{}{JOINED}", draft.subject)]}), IN_PLACE_OF_LIST)
            }
            _ => (node.to_json(), IN_PLACE_OF_LIST),
        };
        let split = code::replacement(&reader.stack, node.key(), &json!({"Fn::Split": [",", read]}), language);
        let edit = code::noted(split, note);
        if !is_split && node.call().is_some() && !edits.contains(&edit) {
            edits.push(edit);
        }
    }
    edits
}

/// For its parent, CDK names a nested stack's output after the construct and the attribute that it holds.
fn is_generated_output(draft: &Draft, place: &Place) -> bool {
    let attribute = match place.node().call() {
        Some(("Fn::GetAtt", arguments)) => arguments.children().nth(1).and_then(|it| it.text()),
        Some(("Ref", _)) => Some("Ref"),
        _ => None,
    };
    let names_it = attribute.is_some_and(|it| it != draft.subject && draft.subject.ends_with(&it.replace('.', "")));
    draft.subject.contains("ExportsOutput") || !place.stack.is_root() && names_it
}

/// CDK declares such a parameter itself, as a string. So the parent joins what it passes, and the child splits it.
fn generated_parameter(draft: &Draft, place: &Place, joined: &Value, language: Language) -> Option<Vec<Edit>> {
    let split = json!({"Fn::Split": [",", {"Ref": draft.subject}]});
    let mut uses = Vec::new();
    draft.stack.document().root().walk(&mut |node| {
        if node.call().is_some_and(|(name, argument)| name == "Ref" && argument.text() == Some(&draft.subject)) {
            uses.push((node.id(), split.clone()));
        }
    });
    let parent = Release { importer: place.stack.clone(), replacements: vec![(place.node, joined.clone())] };
    let child = Release { importer: draft.stack.clone(), replacements: uses };
    let edit = |it: Release| {
        let snippets = it.snippets().ok().filter(|snippets| !snippets.is_empty())?;
        Some(code::noted(code::edit(&it.importer, &snippets, language), AT_THE_END))
    };
    [parent, child].into_iter().map(edit).collect()
}
