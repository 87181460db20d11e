//! Tells templates from the other JSON and YAML files of an artifact.

use memchr::memmem;

use super::source::Source;
use super::tree::{Document, Kind, Node, names_function};
use crate::analysis::error::InputError;

const VERSION_KEY: &str = "AWSTemplateFormatVersion";

/// Which of the words that a template is known by occur in a text.
#[derive(Debug, Clone, Copy)]
pub struct Marks {
    resources: bool,
    type_name: bool,
    version: bool,
}

impl Marks {
    /// In bytes, and in UTF-16.
    pub const LONGEST: usize = 2 * VERSION_KEY.len();

    pub fn in_text(text: &[u8]) -> Self {
        let holds = |word: &str| memmem::find(text, word.as_bytes()).is_some();
        let (resources, type_name) = (holds("Resources"), holds("::"));
        Self { resources, type_name, version: !(resources && type_name) && holds(VERSION_KEY) }
    }

    /// Adds the marks in a piece from the middle of a file. Without its zero bytes, UTF-16 spells them as UTF-8 does.
    pub fn and_in_raw(self, piece: &[u8]) -> Self {
        let more = Self::in_text(&piece.iter().copied().filter(|byte| *byte != 0).collect::<Vec<_>>());
        Self {
            resources: self.resources || more.resources,
            type_name: self.type_name || more.type_name,
            version: self.version || more.version,
        }
    }

    pub fn suggest_template(self) -> bool {
        self.resources && self.type_name || self.version
    }
}

/// Whether a file could be a template, judged without parsing it.
pub fn may_be_template(text: &str) -> bool {
    Marks::in_text(text.as_bytes()).suggest_template()
}

/// Whether a file that does not parse was meant as a template, so that skipping it would hide a stack.
pub fn meant_as_template(source: &Source) -> bool {
    let text = source.text();
    let declares = |key: &str| match source.is_json() {
        true => text.contains(&format!("\"{key}\"")) || text.contains(&format!("'{key}'")),
        false => text.lines().any(|line| line.trim_start_matches([' ', '\t', '"', '\'']).starts_with(key)),
    };
    let is_deployed_template = declares("TemplateBody") && declares("StagesAvailable");
    is_deployed_template
        || declares(VERSION_KEY)
        || declares("Resources") && ["AWS::", "Custom::"].iter().any(|mark| text.contains(mark))
}

/// Whether a parsed file is a template. The format version is optional, so typed resources count too.
pub fn is_template(document: &Document) -> bool {
    let root = document.root();
    let is_typed = |entry: Node<'_>| entry.text_at("Type").is_some_and(|name| name.contains("::"));
    // Without a space after its colon, `Type` and the type are one piece of text. `check_sections` refuses that.
    let lacks_space =
        |entry: Node<'_>| entry.text().is_some_and(|text| text.starts_with("Type:") && text.contains("::"));
    let is_resource = |entry: Node<'_>| names_function(entry.key()) || is_typed(entry) || lacks_space(entry);
    let resources = root.get("Resources").filter(|section| section.kind() == Kind::Map);
    root.get(VERSION_KEY).is_some() || resources.is_some_and(|resources| resources.children().any(is_resource))
}

/// Whether a file describes a stack: it is a template with a resource, or one that does not parse and so is refused.
#[cfg(feature = "service")]
pub fn describes_stack(source: &std::sync::Arc<Source>) -> bool {
    let has_resources = |document: Document| is_template(&document) && document.section("Resources").next().is_some();
    may_be_template(source.text())
        && super::parse::parse(source).map_or_else(|_| meant_as_template(source), has_resources)
}

/// Refuses a template whose sections would otherwise read as empty.
pub fn check_sections(document: &Document) -> Result<(), InputError> {
    let refuse = |node: Node<'_>, what: &str| {
        Err(InputError::new(
            &document.source.path,
            format!("{what} must be a map; check its indentation, and the space after each colon"),
        )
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
