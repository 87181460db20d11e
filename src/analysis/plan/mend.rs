//! Code for a single finding: as an edit to paste, and as lines for a GitHub suggestion.

use std::sync::Arc;

use serde_json::json;

use super::code::{self, Snippet, yaml};
use super::search::is_gone;
use crate::analysis::report::{Edit, Language, Suggestion};
use crate::analysis::rules::Draft;
use crate::analysis::rules::catalogue::{OUTPUT_NOT_STRING, PARAMETER_TYPE_INVALID};
use crate::analysis::seams::Estate;
use crate::analysis::template::{self, Patch, Source};

/// A suggestion is checked by parsing the whole file again, some times over.
const LARGEST_FILE: usize = 256 * 1024;
/// How many lines of closing brackets may follow a value's last line.
const MOST_CLOSING_LINES: usize = 6;

/// `planned` says that the plan has the code for the export rules.
pub fn edits(draft: &Draft, head: &Estate, planned: bool, language: Language) -> Vec<Edit> {
    if let Some(lock) = draft.lock.as_ref().filter(|_| is_gone(draft) && !planned) {
        return super::keep_edits(super::keep::keep(&lock.offer, head).iter().flatten(), language);
    }
    let Some((mend, place)) = draft.mend.as_ref().zip(draft.places.first()) else { return Vec::new() };
    let (stack, node) = (&place.stack, place.node());
    let is_cdk = stack.root().cdk().is_some();
    let mut edits = Vec::new();
    let export = stack.output(&draft.subject).and_then(|output| output.export.as_ref()?.text());
    // CDK makes a generated export itself, so the app can only stop using it and export the joined list instead.
    let joined =
        export.filter(|_| is_cdk && draft.rule.id == OUTPUT_NOT_STRING.id && draft.subject.contains("ExportsOutput"));
    let joined = joined.map(|name| format!("{name}Joined"));
    match &joined {
        Some(name) => {
            let body = json!({"Value": mend.value, "Export": {"Name": name}});
            edits.push(code::edit(
                stack,
                &[Snippet::Output { id: format!("{}Joined", draft.subject), body }],
                language,
            ));
        }
        None if is_cdk && draft.rule.id == PARAMETER_TYPE_INVALID.id => {}
        None => edits.push(code::replacement(stack, node.key(), &mend.value, language)),
    }
    for reader in &mend.readers {
        let node = reader.node();
        let is_split = node.path().iter().rev().nth(1).is_some_and(|parent| parent.key() == "Fn::Split");
        let read = joined.as_ref().map_or_else(|| node.to_json(), |name| json!({"Fn::ImportValue": name}));
        let edit = code::replacement(&reader.stack, node.key(), &json!({"Fn::Split": [",", read]}), language);
        if !is_split && node.call().is_some() && !edits.contains(&edit) {
            edits.push(edit);
        }
    }
    edits
}

/// Offered only if the file, with these lines put in, parses to the template with just that one value changed.
pub fn suggestion(draft: &Draft) -> Option<Suggestion> {
    let (mend, place) = draft.mend.as_ref().filter(|mend| mend.certain).zip(draft.places.first())?;
    let (node, document) = (place.node(), place.stack.document());
    let source = &document.source;
    if place.stack.is_synthesized() || source.text.len() > LARGEST_FILE {
        return None;
    }
    let wanted = Patch { additions: Vec::new(), replacements: vec![(place.node, mend.value.clone())] }
        .apply(document)
        .ok()?
        .root()
        .to_json();
    let lines: Vec<_> = source.text.lines().collect();
    let (first, opening) = (node.line(), source.line(node.line())?);
    let start = match node.key() {
        "" => opening.find(|c: char| !" \t-".contains(c))?,
        key => opening.find(key).and_then(|at| Some(at + key.len() + opening[at + key.len()..].find(':')? + 1))?,
    };
    let value = if source.is_json() { mend.value.to_string() } else { yaml::inline(&mend.value, false) };
    let gap = if node.key().is_empty() { "" } else { " " };
    let comment = opening.rfind(" #").filter(|at| *at >= start).map(|at| &opening[at..]);
    let endings = comment.into_iter().filter(|it| !it.contains(['"', '\''])).chain(["", ",", " }", " },"]);
    let candidates = (node.last_line()..=lines.len().min(node.last_line() + MOST_CLOSING_LINES))
        .flat_map(|last| endings.clone().map(move |end| (last, end)));
    candidates.map(|(last, end)| (last, format!("{}{gap}{value}{end}", &opening[..start]))).find_map(|(last, line)| {
        let text = [&lines[..first - 1], &[line.as_str()], &lines[last..], &[""]].concat().join("\n");
        let parsed = template::parse(&Arc::new(Source::new(&source.path, text))).ok()?;
        let original = lines[first - 1..last].iter().map(|line| (*line).to_owned()).collect();
        (parsed.root().to_json() == wanted).then(|| Suggestion {
            file: source.path.clone(),
            first_line: first,
            original,
            replacement: vec![line],
        })
    })
}
