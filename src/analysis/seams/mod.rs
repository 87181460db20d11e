//! The stacks of one side together: who exports, imports and reads what, and in which order they deploy.

mod ends;
mod estate;
mod index;
mod order;

pub use ends::read_environment;
pub use ends::{Export, Import, KeyReader, KeyWriter};
pub use estate::Estate;
pub use index::Match;
pub use order::Order;
