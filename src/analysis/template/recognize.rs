//! Tells templates from the other JSON and YAML files of an artifact.

use memchr::memmem;

use super::source::Source;
use super::tree::{Document, Kind, Node, names_function};
use crate::analysis::error::InputError;

const VERSION_KEY: &str = "AWSTemplateFormatVersion";

/// Whether a file could be a template, judged without parsing it.
pub fn may_be_template(text: &str) -> bool {
    let holds = |word: &str| memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    holds("Resources") && holds("::") || holds(VERSION_KEY)
}

/// Whether a file that does not parse was meant as a template, so that skipping it would hide a stack.
pub fn meant_as_template(source: &Source) -> bool {
    let text = source.text();
    let declares = |key: &str| match source.is_json() {
        true => text.contains(&format!("\"{key}\"")) || text.contains(&format!("'{key}'")),
        false => text.lines().any(|line| line.trim_start_matches([' ', '\t', '"', '\'']).starts_with(key)),
    };
    declares(VERSION_KEY) || declares("Resources") && ["AWS::", "Custom::"].iter().any(|mark| text.contains(mark))
}

/// Whether a parsed file is a template. The format version is optional, so typed resources count too.
pub fn is_template(document: &Document) -> bool {
    let root = document.root();
    let typed =
        |entry: Node<'_>| names_function(entry.key()) || entry.text_at("Type").is_some_and(|name| name.contains("::"));
    let resources = root.get("Resources").filter(|section| section.kind() == Kind::Map);
    root.get(VERSION_KEY).is_some() || resources.is_some_and(|resources| resources.children().any(typed))
}

/// Refuses a template whose sections would otherwise read as empty.
pub fn check_sections(document: &Document) -> Result<(), InputError> {
    let refuse = |node: Node<'_>, what: &str| {
        Err(InputError::new(&document.source.path, format!("{what} must be a map; check its indentation"))
            .at(node.line()))
    };
    if document.root().kind() != Kind::Map {
        return refuse(document.root(), "a template");
    }
    for name in ["Parameters", "Resources", "Outputs"] {
        match document.root().get(name) {
            Some(section) if !matches!(section.kind(), Kind::Map | Kind::Null) => return refuse(section, name),
            _ => {}
        }
        // A macro may give any shape a meaning.
        if document.root().get("Transform").is_none()
            && let Some(entry) = document.section(name).find(|entry| entry.kind() != Kind::Map)
        {
            return refuse(entry, &format!("{name}.{}", entry.key()));
        }
    }
    Ok(())
}
