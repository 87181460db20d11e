//! JSON into the tree.

use std::sync::Arc;

use jiter::{Jiter, JiterError, Peek};

use super::builder::{Builder, Overflow};
use super::source::Source;
use super::tree::{Document, Kind};
use crate::analysis::error::InputError;

enum Failure {
    Syntax(JiterError),
    Overflow(Overflow),
}

impl From<JiterError> for Failure {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

impl From<Overflow> for Failure {
    fn from(error: Overflow) -> Self {
        Self::Overflow(error)
    }
}

pub fn parse(source: &Arc<Source>, text: &str) -> Result<Document, InputError> {
    let mut reader = Reader { text, json: Jiter::new(text.as_bytes()), tree: Builder::for_text(source, text) };
    let (error, offset) = match reader.document() {
        Ok(()) => return Ok(reader.tree.finish()),
        Err(Failure::Syntax(error)) => (InputError::syntax(&source.path, "JSON", error.error_type), error.index),
        Err(Failure::Overflow(limit)) => (InputError::new(&source.path, limit), reader.json.current_index()),
    };
    Err(error.at(source.line_of(offset)))
}

struct Reader<'a> {
    text: &'a str,
    json: Jiter<'a>,
    tree: Builder,
}

impl Reader<'_> {
    fn document(&mut self) -> Result<(), Failure> {
        let first = self.json.peek()?;
        self.value(first)?;
        Ok(self.json.finish()?)
    }

    /// The builder's depth limit bounds this recursion.
    fn value(&mut self, first: Peek) -> Result<(), Failure> {
        match first {
            Peek::String => self.tree.scalar(Kind::String, self.json.known_str()?)?,
            Peek::Object => {
                self.tree.open(Kind::Map)?;
                let mut key = self.json.known_object()?;
                while let Some(name) = key {
                    self.tree.key(name)?;
                    self.tree.at(self.json.current_index());
                    let first = self.json.peek()?;
                    self.value(first)?;
                    key = self.json.next_key()?;
                }
                self.tree.close()?;
            }
            Peek::Array => {
                self.tree.open(Kind::List)?;
                let mut item = self.json.known_array()?;
                while let Some(first) = item {
                    self.tree.at(self.json.current_index());
                    self.value(first)?;
                    item = self.json.array_step()?;
                }
                self.tree.close()?;
            }
            _ => {
                let start = self.json.current_index();
                self.json.known_skip(first)?;
                let kind = match first {
                    Peek::Null => Kind::Null,
                    Peek::True | Peek::False => Kind::Bool,
                    _ => Kind::Number,
                };
                self.tree.scalar(kind, &self.text[start..self.json.current_index()])?;
            }
        }
        Ok(())
    }
}
