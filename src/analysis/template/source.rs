//! A file's text, and its lines.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::analysis::error::InputError;
use crate::analysis::excerpt::Excerpt;
use crate::analysis::limits;
use crate::analysis::text::shortened;

const EXCERPT_LINES: usize = 8;
const EXCERPT_WIDTH: usize = 400;

/// One file of an artifact.
#[derive(Debug)]
pub struct Source {
    /// Relative to the artifact, with forward slashes.
    pub path: String,
    text: OnceLock<String>,
    /// Where the text is, for as long as it is not in memory.
    file: PathBuf,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { text: text.into().into(), ..Self::on_disk(path, PathBuf::new()) }
    }

    /// The bytes are UTF-8, or whatever their byte order mark says.
    pub fn decode(path: impl Into<String>, bytes: &[u8]) -> Self {
        Self::new(path, decoded(bytes))
    }

    /// A template that stays on disk. Once it is parsed, only a finding needs its text again, and most have none.
    pub fn on_disk(path: impl Into<String>, file: PathBuf) -> Self {
        Self { path: path.into(), text: OnceLock::new(), file, line_starts: OnceLock::new() }
    }

    /// Whether it is a template of a cloud assembly whose text has not been needed since it was parsed.
    pub fn is_on_disk(&self) -> bool {
        self.text.get().is_none()
    }

    /// Calls `use_text` with the text, which is not kept if it has to be read from disk.
    pub fn with_text<T>(&self, use_text: impl FnOnce(&str) -> T) -> io::Result<T> {
        if let Some(text) = self.text.get() {
            return Ok(use_text(text));
        }
        let file = File::open(&self.file)?;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limits::TEMPLATE_BYTES) as usize);
        file.take(limits::TEMPLATE_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(use_text(&decoded(&bytes)))
    }

    /// The text, which is kept from now on. A file that was deleted after it was parsed has no lines to show.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| self.with_text(str::to_owned).unwrap_or_default())
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text().as_bytes());
            std::iter::once(0).chain(breaks.map(|offset| offset as u32 + 1)).collect()
        })
    }

    /// The line, counted from 1, that holds a byte offset.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start as usize <= offset)
    }

    /// The byte offset at which a line starts. A line past the end counts as the last.
    pub(super) fn start_of(&self, line: usize) -> usize {
        let starts = self.line_starts();
        starts[line.clamp(1, starts.len()) - 1] as usize
    }

    /// A line without its ending.
    pub fn line(&self, number: usize) -> Option<&str> {
        let start = *self.line_starts().get(number.checked_sub(1)?)?;
        self.text()[start as usize..].lines().next()
    }

    /// A few lines from this one on, with long ones cut.
    pub fn excerpt(&self, first_line: usize) -> Excerpt {
        let first_line = first_line.max(1);
        let lines = (first_line..first_line + EXCERPT_LINES).map_while(|number| self.line(number));
        Excerpt { first_line, lines: lines.map(|line| shortened(line, EXCERPT_WIDTH)).collect() }
    }

    /// Adds the lines around an error in this file. A parser often stops a few lines after the slip.
    pub fn illustrate(&self, mut error: InputError) -> InputError {
        error.excerpt = error.line().map(|line| Box::new(self.excerpt(line.saturating_sub(EXCERPT_LINES - 3))));
        error
    }

    pub fn is_json(&self) -> bool {
        is_json(self.text())
    }
}

fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Whether a text is meant as JSON, which it also is if it opens with a comment that JSON does not allow.
pub fn is_json(text: &str) -> bool {
    ["{", "//", "/*"].iter().any(|start| text.trim_start().starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_shrinks_or_goes_after_it_was_read_only_loses_its_lines() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("t.json");
        std::fs::write(&file, "\u{feff}{\n  \"a\": 1\n}").unwrap();
        let [kept, shrunk, gone] = [(); 3].map(|()| Source::on_disk("t.json", file.clone()));
        assert_eq!((kept.line_of(4), kept.line(2)), (2, Some("  \"a\": 1")));
        std::fs::write(&file, "{").unwrap();
        assert_eq!((kept.line(3), shrunk.line_of(4), shrunk.line(2)), (Some("}"), 1, None));
        std::fs::remove_file(&file).unwrap();
        assert_eq!((gone.with_text(str::len).is_err(), gone.line_of(4), gone.line(1)), (true, 1, None));
    }
}
