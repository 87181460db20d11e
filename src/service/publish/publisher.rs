//! The handle that `check.rs` and `comments.rs` give their methods to.

use crate::service::app::App;
use crate::service::github::RepositoryApi;

/// Writes to one repository on GitHub, and notes in the store what it wrote.
pub struct Publisher<'a> {
    pub app: &'a App,
    pub api: &'a RepositoryApi,
}
