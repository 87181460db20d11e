//! What one side offers and takes, with nothing to compare it with.

mod graph;
#[cfg(feature = "service")]
mod links;

pub use graph::export_graph;
#[cfg(feature = "service")]
pub use links::links;
