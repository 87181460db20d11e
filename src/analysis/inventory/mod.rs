//! What one side offers and takes, with nothing to compare it with.

mod graph;
mod links;
#[cfg(feature = "service")]
mod nests;
#[cfg(feature = "service")]
mod offers;

pub use graph::export_graph;
pub use links::{link_name, links_of};
#[cfg(feature = "service")]
pub use nests::{ArtifactFile, ArtifactFiles, Nests};
#[cfg(feature = "service")]
pub use offers::Inventory;
