//! Writes verdicts to GitHub, in such a way that doing it twice shows nothing twice.

mod check;
mod comments;
mod environment_check;
pub mod placement;
mod publisher;
pub mod upload;
mod verdict;

pub use check::{WaitingFor, pressed_button};
pub use publisher::Publisher;
pub use verdict::Verdict;
