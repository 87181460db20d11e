//! The one way in which the analysis fails. Findings and doubts are data, not errors.

use std::fmt;

use super::text::printable;

/// Input that cannot be reviewed: which file, which line where known, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputError {
    file: String,
    line: Option<usize>,
    cause: String,
}

impl InputError {
    pub(crate) fn new(file: impl Into<String>, cause: impl fmt::Display) -> Self {
        Self { file: file.into(), line: None, cause: cause.to_string() }
    }

    pub(crate) fn at(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    /// Puts the name of the artifact or folder in front of the file's.
    pub(crate) fn within(mut self, container: &str) -> Self {
        if !container.ends_with(&self.file) {
            self.file = format!("{}/{}", container.trim_end_matches('/'), self.file);
        }
        self
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.file))?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", printable(&self.cause))
    }
}

impl std::error::Error for InputError {}
