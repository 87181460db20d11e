//! Characters that look like a space, or like nothing, and are no white space to JSON or YAML. Text that is pasted from
//! a web page often has them.

use std::sync::Arc;

use super::embedded::unwrapped;
use super::parse::parse;
use super::recognize::is_template;
use super::source::Source;
use super::tree::{Document, Kind, Node};
use crate::analysis::error::InputError;

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}')
}

fn is_odd(c: char) -> bool {
    !c.is_ascii() && c.is_whitespace() || is_invisible(c)
}

fn with_plain_spaces(text: &str) -> String {
    text.replace(is_invisible, "").replace(is_odd, " ")
}

/// The refusal for a template whose structure such a character changes. In a value, one is ordinary text. `parsed` is
/// the file as it is written, if that parses.
pub fn odd_space(path: &str, text: &str, parsed: Option<&Document>) -> Option<InputError> {
    // Latin-1's no-break space is no UTF-8, and arrives as the replacement character.
    let text = &Some(text).filter(|text| !text.is_ascii())?.replace(":\u{fffd}", ":\u{a0}");
    if !text.contains(is_odd) {
        return None;
    }
    let meant =
        parse(&Arc::new(Source::new(path, with_plain_spaces(text)))).and_then(unwrapped).ok().filter(is_template)?;
    let first_line = match parsed {
        Some(parsed) => first_difference(parsed.root(), meant.root())?.line(),
        None => 0,
    };
    let odd_lines = (1..).zip(text.lines()).filter_map(|(number, line)| {
        let (offset, odd) = line.char_indices().find(|(_, c)| is_odd(*c))?;
        let before = line[..offset].trim();
        let is_in_structure = before.is_empty() || before.ends_with([':', '-', ',']) || !before.contains([':', '#']);
        Some(((number < first_line, number != first_line && !is_in_structure), number, odd))
    });
    let (_, line, odd) = odd_lines.min()?;
    let kind = match odd {
        '\u{a0}' | '\u{202f}' => "a no-break space",
        _ if is_invisible(odd) => "an invisible character",
        _ => "a typographic space",
    };
    let cause = format!(
        "{kind} (U+{:04X}) stands here, as in text that was pasted from a web page. It is no white space to \
         CloudFormation, so type the line's spaces again",
        u32::from(odd)
    );
    Some(InputError::new(path, cause).at(line))
}

/// The first node of `meant` that `written` has under another key, or as another kind of container.
fn first_difference<'a>(written: Node<'_>, meant: Node<'a>) -> Option<Node<'a>> {
    let container = |node: Node<'_>| Some(node.kind()).filter(|kind| matches!(kind, Kind::List | Kind::Map));
    let is_same_key =
        with_plain_spaces(written.key()) == meant.key() && !written.key().trim_matches(' ').starts_with(is_invisible);
    let is_other_type =
        meant.key() == "Type" && meant.text().is_some_and(|name| name.contains("::")) && written.text() != meant.text();
    if container(written) != container(meant) || !is_same_key || is_other_type {
        return Some(meant);
    }
    let inside = written.children().zip(meant.children()).find_map(|(written, meant)| first_difference(written, meant));
    inside.or_else(|| (written.children().count() != meant.children().count()).then_some(meant))
}
