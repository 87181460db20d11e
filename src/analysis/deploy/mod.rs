//! What an update does to the values that the base has deployed, above all by replacing resources.

mod change;
mod comparer;
mod replacement;
mod resource;
mod values;

pub use change::{Certainty, Change};
pub use comparer::Comparer;
