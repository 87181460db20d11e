//! A file's text, and its lines.

use std::sync::OnceLock;

/// One file of an artifact.
#[derive(Debug)]
pub struct Source {
    /// Relative to the artifact, with forward slashes.
    pub path: String,
    pub text: String,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), line_starts: OnceLock::new() }
    }

    /// The bytes are UTF-8, or whatever their byte order mark says.
    pub fn decode(path: impl Into<String>, bytes: &[u8]) -> Self {
        Self::new(path, encoding_rs::UTF_8.decode(bytes).0)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(breaks.map(|at| at as u32 + 1)).collect()
        })
    }

    /// The line, counted from 1, that holds a byte offset.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start as usize <= offset)
    }

    /// A line without its ending.
    pub fn line(&self, number: usize) -> Option<&str> {
        let start = *self.line_starts().get(number.checked_sub(1)?)?;
        self.text[start as usize..].lines().next()
    }

    /// Whether it is meant as JSON, which it also is if it opens with a comment that JSON does not allow.
    pub fn is_json(&self) -> bool {
        ["{", "//", "/*"].iter().any(|start| self.text.trim_start().starts_with(start))
    }
}
