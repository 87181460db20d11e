//! Writes verdicts to GitHub, so that doing it twice shows nothing twice.

mod check;
mod comments;
pub mod place;
mod verdict;

pub use check::WAIVE_ACTION;
pub use verdict::{UPLOAD_STEP, Verdict};

use super::App;
use super::github::Repo;

pub struct Publisher<'a> {
    pub app: &'a App,
    pub api: &'a Repo,
}
