//! What a review found, as plain data. `render` turns it into text, Markdown, JSON and SARIF.
//!
//! In every sentence here, users' text stands between backticks and holds none itself (see `text::quoted`).

pub mod catalogue;
mod command;
mod coverage;
mod edit;
mod finding;
mod graph;
mod message;
mod problem;
mod severity;
mod summary;
mod unchecked;

pub use command::{Action, Command, TemplateFile, shell_word};
pub use coverage::{Coverage, Cure};
pub use edit::{CdkChange, Code, Edit, EditPlace, JOINED, Language, Snippet, Syntax};
pub use finding::{Clues, Finding, Location, SideName, SourceLine, Suggestion, Waiver};
pub use graph::{Graph, GraphEdge, GraphNode, NamesByEnds};
pub use message::{Message, Origin, Part, PullRequestRef, StackRef};
pub use problem::{Problem, problems};
pub use severity::Severity;
pub use summary::{Report, Step};
pub use unchecked::{Unchecked, UncheckedCode};

pub use crate::analysis::excerpt::Excerpt;
