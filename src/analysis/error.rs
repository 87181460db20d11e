//! The one way in which the analysis fails. Findings and unchecked entries are data, not errors.

use std::{fmt, io};

use super::excerpt::Excerpt;
use super::limits;
use super::text::{printable, quoted};

/// Input that cannot be reviewed: which file, which line where known, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputError {
    file: String,
    line: Option<usize>,
    cause: Cause,
    /// The lines around `line`. A deploy tool's file has none, since its values may be secrets.
    pub excerpt: Option<Box<Excerpt>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Cause {
    NoTemplates,
    /// The files of a side are too large together.
    OverTotal(String),
    /// The file is not valid JSON or YAML.
    Syntax(String),
    Described(String),
}

impl InputError {
    fn of(file: String, cause: Cause) -> Self {
        Self { file, line: None, cause, excerpt: None }
    }

    pub fn new(file: impl Into<String>, cause: impl fmt::Display) -> Self {
        Self::of(file.into(), Cause::Described(cause.to_string()))
    }

    /// `language` is JSON or YAML, and `detail` is in the parser's own words.
    pub fn syntax(file: &str, language: &str, detail: impl fmt::Display) -> Self {
        Self::of(file.to_owned(), Cause::Syntax(format!("not valid {language}: {detail}")))
    }

    #[cfg(feature = "service")]
    pub fn is_about_syntax(&self) -> bool {
        matches!(self.cause, Cause::Syntax(_))
    }

    pub fn too_large(file: &str, limit: u64) -> Self {
        Self::new(file, format!("the file is larger than {}, which is the limit", limits::mebibytes(limit)))
    }

    /// `last` is the file or the artifact with which the sum passed the limit.
    pub fn over_total(artifact: &str, last: &str) -> Self {
        let (last, limit) = (quoted(last), limits::mebibytes(limits::SIDE_BYTES));
        let cause = format!("with {last}, the JSON and YAML files add up to more than {limit}, which is the limit");
        Self::of(artifact.to_owned(), Cause::OverTotal(cause))
    }

    #[cfg(feature = "service")]
    pub fn is_over_total(&self) -> bool {
        matches!(self.cause, Cause::OverTotal(_))
    }

    pub fn unreadable(file: &str, error: &io::Error) -> Self {
        Self::new(file, format!("the file is damaged or unreadable: {error}"))
    }

    pub fn no_templates(artifacts: String) -> Self {
        Self::of(artifacts, Cause::NoTemplates)
    }

    #[cfg(feature = "service")]
    pub fn is_about_no_templates(&self) -> bool {
        self.cause == Cause::NoTemplates
    }

    pub fn cause(&self) -> &str {
        match &self.cause {
            Cause::NoTemplates => "it holds no CloudFormation template and no CDK stack",
            Cause::OverTotal(cause) | Cause::Syntax(cause) | Cause::Described(cause) => cause,
        }
    }

    /// The file's path, after the name of its artifact.
    #[cfg(feature = "service")]
    pub fn file(&self) -> &str {
        &self.file
    }

    pub fn line(&self) -> Option<usize> {
        self.line
    }

    pub fn at(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    /// Puts the name of the artifact or folder in front of the file's.
    pub fn within(mut self, container: &str) -> Self {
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
        write!(f, ": {}", printable(self.cause()))
    }
}

impl std::error::Error for InputError {}
