//! A report, a graph or a rule as text for a person or another tool. Each format escapes users' text for itself.

pub mod code;
mod diagnostic;
pub mod graph;
pub mod json;
pub mod markdown;
mod paths;
pub mod reference;
#[cfg(test)]
pub mod samples;
pub mod sarif;
pub mod styles;
pub mod text;
pub mod wording;
pub mod workflow;
