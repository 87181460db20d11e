//! The settings of one stack, which its own file and those of its groups make together.

use std::sync::Arc;

use super::jinja::{Masked, has_expression};
use crate::analysis::assembly::deployment::FileLine;
use crate::analysis::assembly::readers::declaration::{Reading, text_of};
use crate::analysis::error::InputError;
use crate::analysis::template::{Document, Kind, Node, Source};

pub struct File {
    source: Arc<Source>,
    pub masked: Masked,
    pub document: Arc<Document>,
}

impl File {
    pub fn parse(reading: &Reading<'_>, source: &Arc<Source>) -> Result<Arc<Self>, InputError> {
        let masked = Masked::new(source.text());
        let document = reading.artifact.parse(&Arc::new(Source::new(&source.path, &*masked.text)), &masked.text)?;
        Ok(Arc::new(Self { source: source.clone(), masked, document }))
    }
}

/// A value of one file.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub file: &'a File,
    pub node: Node<'a>,
}

impl<'a> Setting<'a> {
    pub fn at(self, node: Node<'a>) -> Self {
        Self { node, ..self }
    }

    pub fn line(self) -> FileLine {
        FileLine { source: self.file.source.clone(), line: self.node.line() }
    }

    pub fn is_conditional(self) -> bool {
        self.file.masked.is_conditional(self.node.line(), self.node.last_line())
    }

    /// Its text, with Jinja's expressions as they are written.
    pub fn written(self) -> String {
        self.file.masked.restored(&text_of(self.node))
    }

    /// Its text, if Jinja has no say in it.
    pub fn literal(self) -> Option<&'a str> {
        self.node.text().filter(|text| !has_expression(text) && !self.is_conditional())
    }
}

/// The files that describe one stack, from the outermost group's to its own.
#[derive(Default)]
pub struct Chain {
    files: Vec<Arc<File>>,
    /// How many files come before the last gap, which is a file that does not parse, or an include. A gap may set any
    /// key, so what those files say is not sure.
    before_gap: Option<usize>,
}

impl Chain {
    /// `file` is none if it does not parse.
    pub fn push(&mut self, file: Option<Arc<File>>) {
        if file.as_ref().is_none_or(|file| file.masked.includes) {
            self.before_gap = Some(self.files.len());
        }
        self.files.extend(file);
    }

    pub fn has_gap(&self) -> bool {
        self.before_gap.is_some()
    }

    /// Each file's value for a key, the outermost first.
    fn all(&self, key: &str) -> Vec<Setting<'_>> {
        let files = self.files[self.before_gap.unwrap_or(0)..].iter();
        files.filter_map(|file| Some(Setting { file, node: file.document.root().get(key)? })).collect()
    }

    pub fn get(&self, key: &str) -> Option<Setting<'_>> {
        self.all(key).pop().filter(|setting| setting.node.kind() != Kind::Null)
    }

    pub fn literal(&self, key: &str) -> Option<&str> {
        self.get(key)?.literal()
    }

    /// The values that count for a key whose `KEY_inheritance` chooses between merging and replacing.
    pub fn inherited(&self, key: &str, merges_by_default: bool) -> Vec<Setting<'_>> {
        let mut all = self.all(key);
        let merges =
            self.literal(&format!("{key}_inheritance")).map_or(merges_by_default, |strategy| strategy == "merge");
        all.drain(..if merges { 0 } else { all.len().saturating_sub(1) });
        all.retain(|setting| setting.node.kind() != Kind::Null);
        all
    }
}
