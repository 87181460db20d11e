//! A template that is a value in another file: a StackSet's `TemplateBody`, or what `get-template` prints.

use std::sync::Arc;

use super::builder::{Builder, Overflow};
use super::parse::parse;
use super::recognize::may_be_template;
use super::source::Source;
use super::tree::{Document, Kind, Node};
use crate::analysis::error::InputError;

/// Parses `text`, which is the value of `host`. The lines of the result are those of the host's file.
pub fn parse_embedded(host: Node<'_>, text: &str) -> Result<Document, InputError> {
    let (outer, host_line) = (&host.document().source, host.line());
    let inner = Arc::new(Source::new(&outer.path, text));
    // Only a block of YAML has a line in the file for each line of the text.
    let first_line = (host_line..host_line + 3).find(|number| {
        let opening = outer.line(*number).map(|line| line.split(" #").next().unwrap_or(line).trim_end());
        opening.is_some_and(|line| line.trim_end_matches(['-', '+']).ends_with('|'))
    });
    let outer_line = |inner_line: usize| first_line.map_or(host_line, |opening| opening + inner_line);
    let mut document = parse(&inner).map_err(|error| {
        let line = outer_line(error.line().unwrap_or(1));
        error.at(line)
    })?;
    for slot in &mut document.slots {
        slot.at = outer.start_of(outer_line(inner.line_of(slot.at as usize))) as u32;
    }
    document.source = outer.clone();
    Ok(document)
}

/// The template in the output of `aws cloudformation get-template`, or else the file itself. The body is an object for
/// a JSON template and a string for YAML, and `--query TemplateBody` prints it alone.
pub fn unwrapped(file: Document) -> Result<Document, InputError> {
    fn copy(tree: &mut Builder, node: Node<'_>) -> Result<(), Overflow> {
        tree.copy_with(node, |tree, child| {
            if node.kind() == Kind::Map {
                tree.key(child.key())?;
            }
            copy(tree, child)
        })
    }
    let root = file.root();
    let is_output =
        root.children().all(|entry| ["TemplateBody", "StagesAvailable", "ResponseMetadata"].contains(&entry.key()));
    let is_quoted = || root.text().is_some_and(may_be_template) && file.source.text().trim_start().starts_with('"');
    let Some(body) = root.get("TemplateBody").filter(|_| is_output).or_else(|| is_quoted().then_some(root)) else {
        return Ok(file);
    };
    if let Some(text) = body.text() {
        return parse_embedded(body, text);
    }
    let mut tree = Builder::for_copy(body);
    copy(&mut tree, body).map_err(|limit| InputError::new(&file.source.path, limit))?;
    Ok(tree.finish())
}
