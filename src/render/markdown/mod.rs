//! GitHub's Markdown: the check's summary and the review comments.

#[cfg(feature = "service")]
mod comment;
mod escape;
mod parts;
mod summary;

#[cfg(feature = "service")]
pub use super::wording::verdict;
#[cfg(feature = "service")]
pub use comment::{Bump, Extras, bump_comment, comment};
pub use escape::{code_block, sentence};
pub use summary::{Frame, summary};

/// GitHub takes 65,535 bytes. The rest is for notices of what was cut, and for what a caller adds.
const ROOM: usize = 60_000;
