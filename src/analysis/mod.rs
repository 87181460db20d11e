//! From the files of two commits to a report. Nothing here touches a network, a database or a clock.

mod assembly;
pub mod bundle;
pub mod config;
mod error;
mod eval;
mod finding;
pub mod graph;
#[cfg(feature = "service")]
mod inventory;
pub mod limits;
#[cfg_attr(not(feature = "service"), allow(dead_code, reason = "only the App sees other repositories"))]
pub mod outside;
mod plan;
pub mod report;
mod review;
pub mod rules;
mod schema;
mod seams;
pub mod side;
pub mod template;
pub mod text;

pub use error::InputError;
pub use graph::export_graph;
#[cfg(feature = "service")]
pub use inventory::links;
pub use review::review;
