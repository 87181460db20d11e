//! What the queries behind the pages share.

use anyhow::Result;
use serde::Deserialize;
use sqlx::{PgTransaction, query_scalar};

use super::columns::storable;
use super::connection::Store;
use crate::service::ids::{InstallationId, RepositoryId};

/// A stretch of a list.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: i64,
    pub limit: i64,
}

impl Window {
    pub const fn first(limit: i64) -> Self {
        Self { offset: 0, limit }
    }
}

/// The part of one installation that someone may read.
pub struct VisibleRepositories<'a> {
    pub installation: InstallationId,
    pub repositories: &'a [RepositoryId],
}

/// A stack of a default branch, with its account and region where they are known.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct IndexedStack {
    pub repository: String,
    pub name: String,
    pub account: Option<String>,
    pub region: Option<String>,
}

impl Store {
    /// Postgres would otherwise settle on one plan for a prepared statement, and no one plan suits every filter. It would
    /// also spend longer on compiling a query than on running it, and for a deep page sort a table that an index has in order.
    pub(super) async fn planning_anew(&self) -> Result<PgTransaction<'static>> {
        let begin = "BEGIN; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off;
                     SET LOCAL random_page_cost = 1.1";
        Ok(self.pool.begin_with(begin).await?)
    }

    /// Returns the repositories that have these words in their name. Without words there is no search, and so none.
    pub(super) async fn repositories_like(
        &self,
        visible: &VisibleRepositories<'_>,
        words: &str,
    ) -> Result<Vec<RepositoryId>> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let ids = query_scalar!(
            "SELECT id FROM repositories WHERE installation_id = $1 AND strpos(lower(full_name), lower($2)) > 0",
            visible.installation.0,
            storable(words)
        );
        Ok(ids.fetch_all(&self.pool).await?)
    }
}
