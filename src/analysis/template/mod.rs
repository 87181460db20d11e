//! JSON and YAML templates as one tree with lines.

mod builder;
mod embedded;
mod json;
mod parse;
mod patch;
mod recognize;
mod scalar;
mod source;
mod spaces;
mod strings;
mod tree;
mod weighed;
pub mod write;
mod yaml;

pub use builder::{Builder, Overflow};
pub use embedded::parse_embedded;
pub use parse::parse;
pub use patch::{Addition, Patch};
#[cfg(feature = "service")]
pub use recognize::describes_stack;
pub use recognize::{Marks, check_sections, is_template, may_be_template, meant_as_template};
pub use source::Source;
pub use spaces::odd_space;
pub use tree::{Document, Kind, Node, NodeId, Section};
pub use weighed::Weighed;
