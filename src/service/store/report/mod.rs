//! A review's report as `reviews.report` holds it.

mod legacy;
mod read;
mod stored;
mod write;

pub use read::{read_excerpts, read_message, read_report};
pub use write::{write_excerpts, write_message, write_report};
