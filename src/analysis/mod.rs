//! From the files of two or more commits to a report. Nothing here touches a network, a database or a clock.
//!
//! `docs/development.md` lists the modules in the order in which they build on each other.

mod assembly;
pub mod base_config;
mod budget;
mod compare;
pub mod config;
mod deploy;
mod error;
mod eval;
mod excerpt;
pub mod files;
mod inventory;
pub mod language;
pub mod limits;
#[cfg_attr(not(feature = "service"), allow(dead_code, reason = "only the App sees other repositories"))]
pub mod outside;
mod plan;
pub mod report;
mod rules;
mod schema;
mod seams;
mod side;
pub mod template;
pub mod text;
#[cfg(feature = "service")]
pub mod timeline;

pub use compare::{Base, Context, compare};
#[cfg(feature = "service")]
pub use compare::{Comparison, Footprint};
pub use error::InputError;
pub use inventory::export_graph;
#[cfg(feature = "service")]
pub use inventory::{ArtifactFile, ArtifactFiles, Inventory, Nests};
pub use side::Side;
#[cfg(feature = "service")]
pub use side::Succession;
