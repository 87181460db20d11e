//! YAML into the tree: short-form tags become calls, and aliases and merge keys are expanded.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use granit_parser::{Event, Parser, ScalarStyle, Tag};

use super::builder::{Builder, Overflow};
use super::scalar;
use super::source::Source;
use super::tree::{Document, Kind, NodeId};
use crate::analysis::error::InputError;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Overflow(#[from] Overflow),
    #[error("a key must be text; if a value starts with `{{`, put it in quotes")]
    ComplexKey,
    #[error("an alias stands inside the value that it names")]
    CircularAlias,
    #[error("a second YAML document starts here, and a template is one document")]
    SecondDocument,
}

pub fn parse(source: &Arc<Source>, text: &str) -> Result<Document, InputError> {
    let mut reader =
        Reader { tree: Builder::for_text(source, text), open: Vec::new(), anchors: HashMap::default(), done: false };
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| InputError::syntax(&source.path, "YAML", error.info()).at(error.marker().line()))?;
        reader
            .take(event, span.start.byte_offset().unwrap_or(0))
            .map_err(|failure| InputError::new(&source.path, failure).at(span.start.line()))?;
    }
    Ok(reader.tree.finish())
}

struct Open {
    kind: Kind,
    wants_key: bool,
    start: Started,
}

/// A node whose content is yet to come.
struct Started {
    id: NodeId,
    anchor: usize,
    /// A short-form tag opened a map around the node.
    wrapped: bool,
}

struct Reader {
    tree: Builder,
    open: Vec<Open>,
    anchors: HashMap<usize, NodeId>,
    done: bool,
}

impl Reader {
    fn take(&mut self, event: Event<'_>, offset: usize) -> Result<(), Failure> {
        if event.is_node() && self.open.last().is_some_and(|open| open.wants_key) {
            return self.key(event, offset);
        }
        if event.is_node() && self.open.last().is_none_or(|open| open.kind == Kind::List) {
            self.tree.at(offset);
        }
        match event {
            // A closing `---` leaves an empty document, which harms nothing.
            Event::Scalar { ref value, .. } if self.open.is_empty() && scalar::resolve(value).0 == Kind::Null => Ok(()),
            _ if self.done && event.is_node() => Err(Failure::SecondDocument),
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let start = self.start(anchor_id, tag.as_deref())?;
                let plain = matches!(style, ScalarStyle::Plain { .. });
                let (kind, text) = match &tag {
                    _ if matches!(style, ScalarStyle::Plain { implicit: true, .. }) && start.wrapped => {
                        (Kind::String, Cow::Borrowed(""))
                    }
                    None if plain => scalar::resolve(&value),
                    Some(tag) if tag.core_suffix().is_some_and(|name| name != "str") => scalar::resolve(&value),
                    _ => (Kind::String, Cow::Borrowed(&*value)),
                };
                self.tree.scalar(kind, &text)?;
                self.end(start)
            }
            Event::Alias { anchor_id, .. } => {
                let start = self.start(0, None)?;
                self.tree.repeat(*self.anchors.get(&anchor_id).ok_or(Failure::CircularAlias)?)?;
                self.end(start)
            }
            Event::SequenceStart { anchor_id, tag, .. } => self.open(Kind::List, anchor_id, tag.as_deref()),
            Event::MappingStart { anchor_id, tag, .. } => self.open(Kind::Map, anchor_id, tag.as_deref()),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                self.tree.close()?;
                self.open.pop().map_or(Ok(()), |open| self.end(open.start))
            }
            _ => Ok(()),
        }
    }

    fn key(&mut self, event: Event<'_>, offset: usize) -> Result<(), Failure> {
        self.tree.at(offset);
        match event {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<" => self.tree.merge_key(),
            Event::Scalar { value, .. } => self.tree.key(&value)?,
            Event::Alias { anchor_id, .. } => {
                let text = self.anchors.get(&anchor_id).and_then(|id| self.tree.built(*id).text());
                let text = text.ok_or(Failure::ComplexKey)?.to_owned();
                self.tree.key(&text)?;
            }
            _ => return Err(Failure::ComplexKey),
        }
        if let Some(map) = self.open.last_mut() {
            map.wants_key = false;
        }
        Ok(())
    }

    fn start(&mut self, anchor: usize, tag: Option<&Tag>) -> Result<Started, Failure> {
        let id = self.tree.next_id();
        let function = tag.filter(|tag| tag.handle() == "!" && !tag.suffix().is_empty()).map(Tag::suffix);
        if let Some(function) = function {
            self.tree.open(Kind::Map)?;
            match function {
                "Ref" | "Condition" => self.tree.key(function)?,
                _ if function.starts_with("Rain::") => self.tree.key(function)?,
                _ => self.tree.key(&format!("Fn::{function}"))?,
            }
        }
        Ok(Started { id, anchor, wrapped: function.is_some() })
    }

    fn open(&mut self, kind: Kind, anchor: usize, tag: Option<&Tag>) -> Result<(), Failure> {
        let start = self.start(anchor, tag)?;
        self.open.push(Open { kind, wants_key: kind == Kind::Map, start });
        Ok(self.tree.open(kind)?)
    }

    fn end(&mut self, start: Started) -> Result<(), Failure> {
        if start.wrapped {
            self.tree.close()?;
        }
        if start.anchor != 0 {
            self.anchors.insert(start.anchor, start.id);
        }
        match self.open.last_mut() {
            Some(parent) => parent.wants_key = parent.kind == Kind::Map,
            None => self.done = true,
        }
        Ok(())
    }
}
