//! Sentences that keep the stacks and pull requests in them as data, so that a reader who may not know of a repository
//! can be shown the sentence without it.

use std::fmt;
use std::ops::{Add, AddAssign};

use crate::analysis::text::{Listed, listing, quoted};

/// Where a stack was seen.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// In the artifacts of the base or the head.
    Reviewed,
    /// In this repository's target branch, which has moved on since the base.
    TargetBranch,
    /// In the default branch of the repository with this full name.
    #[cfg_attr(not(feature = "service"), allow(dead_code, reason = "only the App sees other repositories"))]
    Repository(String),
    /// In a repository that the reader may not know of.
    Hidden,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StackRef {
    /// It is empty for a hidden stack.
    pub name: String,
    pub origin: Origin,
}

impl StackRef {
    pub const HIDDEN: Self = Self { name: String::new(), origin: Origin::Hidden };

    pub fn reviewed(name: &str) -> Self {
        Self { name: name.to_owned(), origin: Origin::Reviewed }
    }
}

impl fmt::Display for StackRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::Reviewed => f.write_str(&self.name),
            Origin::TargetBranch => write!(f, "{} on the target branch", self.name),
            Origin::Repository(repository) => write!(f, "{} in {repository}", self.name),
            Origin::Hidden => f.write_str("a stack in another repository"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PullRequestRef {
    /// The repository's full name.
    pub repository: String,
    pub number: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// It names nothing of another repository.
    Text(String),
    Stack(StackRef),
    PullRequest(PullRequestRef),
}

/// One or more sentences. Pieces are joined with `+`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message(pub Vec<Part>);

impl Message {
    /// Writes the stacks as `text::series` writes names.
    pub fn series(stacks: &[StackRef]) -> Self {
        let part = |entry: Listed<&StackRef>| match entry {
            Listed::Item(stack) => Part::Stack(stack.clone()),
            Listed::Words(words) => Part::Text(words),
        };
        Self(listing(stacks).into_iter().map(part).collect())
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(text),
            Part::Stack(stack) => f.write_str(&quoted(stack)),
            Part::PullRequest(pull) => f.write_str(&quoted(format!("{}#{}", pull.repository, pull.number))),
        })
    }
}

impl From<Part> for Message {
    fn from(part: Part) -> Self {
        Self(vec![part])
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Part::Text(text).into()
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<T: Into<Self>> AddAssign<T> for Message {
    fn add_assign(&mut self, more: T) {
        self.0.extend(more.into().0);
    }
}

impl<T: Into<Self>> Add<T> for Message {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self += more;
        self
    }
}
