//! A certain fix as lines for a GitHub suggestion.

use std::sync::Arc;

use super::code::yaml;
use crate::analysis::report::Suggestion;
use crate::analysis::rules::Draft;
use crate::analysis::template::{self, Patch, Source};

/// A suggestion is checked by parsing the whole file again, some times over.
const LARGEST_FILE: usize = 256 * 1024;
/// How many lines of closing brackets may follow a value's last line.
const MOST_CLOSING_LINES: usize = 6;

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
