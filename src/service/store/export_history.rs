//! Reads the timeline: the story of one export, and the names that are gone.

use anyhow::Result;
use sqlx::query_as;

use super::columns::{export_change, storable};
use super::connection::Store;
use super::paging::{IndexedStack, VisibleRepositories, Window};
use crate::analysis::timeline::ExportChange;
use crate::service::ids::CommitSha;
use crate::service::model::Time;

pub struct ExportEventRow {
    pub change: ExportChange,
    pub name: String,
    pub former_name: Option<String>,
    pub value: Option<String>,
    pub exporter: IndexedStack,
    pub former_stack: Option<String>,
    /// The templates prove the change.
    pub is_certain: bool,
    /// A sentence, with users' text between backticks.
    pub cause: Option<String>,
    /// It happened at this commit or before it.
    pub sha: CommitSha,
    /// It happened after this commit. An older release did not note that.
    pub after_sha: Option<CommitSha>,
    /// It happened at `sha` itself.
    pub is_exact: bool,
    pub happened_at: Time,
}

struct StoredEvent {
    kind: Option<String>,
    change: String,
    name: String,
    former_name: Option<String>,
    value: Option<String>,
    full_name: String,
    stack: String,
    account: Option<String>,
    region: Option<String>,
    former_stack: Option<String>,
    certain: bool,
    cause: Option<String>,
    sha: String,
    after_sha: Option<String>,
    exact: bool,
    happened_at: Time,
}

impl From<StoredEvent> for ExportEventRow {
    fn from(row: StoredEvent) -> Self {
        Self {
            change: export_change(row.kind.as_deref(), &row.change),
            name: row.name,
            former_name: row.former_name,
            value: row.value,
            exporter: IndexedStack {
                repository: row.full_name,
                name: row.stack,
                account: row.account,
                region: row.region,
            },
            former_stack: row.former_stack,
            // The previous release, which stored no kind, told some mere changes of the index as events.
            is_certain: row.certain && row.kind.is_some(),
            cause: row.cause,
            sha: CommitSha::new(&row.sha),
            after_sha: row.after_sha.as_deref().map(CommitSha::new),
            is_exact: row.exact,
            happened_at: row.happened_at,
        }
    }
}

impl Store {
    /// Returns an export's events, newest first and back through the names that it had before.
    pub async fn timeline(
        &self,
        visible: &VisibleRepositories<'_>,
        name: &str,
        window: Window,
    ) -> Result<Vec<ExportEventRow>> {
        let rows = query_as!(
            StoredEvent,
            r#"WITH RECURSIVE story AS (
                   SELECT id, repository_id, account, region, happened_at, nullif(former_name, $3) AS former_name FROM export_events
                   WHERE installation_id = $1 AND repository_id = ANY($2) AND (name = $3 OR former_name = $3)
                   UNION SELECT earlier.id, earlier.repository_id, earlier.account, earlier.region, earlier.happened_at, earlier.former_name
                   FROM story JOIN export_events earlier
                       ON (earlier.installation_id, earlier.repository_id, earlier.name) = ($1, story.repository_id, story.former_name)
                       AND earlier.happened_at < story.happened_at
                       AND coalesce(earlier.account = story.account, true) AND coalesce(earlier.region = story.region, true)
               )
               SELECT kind, change, name, former_name, value, full_name, stack, account, region, former_stack, certain, cause,
                   sha, after_sha, exact, happened_at
               FROM export_events JOIN repositories ON repositories.id = repository_id
               WHERE export_events.id = ANY(ARRAY(SELECT id FROM story))
               ORDER BY happened_at DESC, export_events.id DESC OFFSET $4 LIMIT $5"#,
            visible.installation.0,
            visible.repositories as _,
            storable(name),
            window.offset,
            window.limit
        );
        Ok(rows.fetch_all(&mut *self.planning_anew().await?).await?.into_iter().map(Into::into).collect())
    }

    /// Returns, newest first, the events by which a name with these words in it left its account and region for good.
    pub async fn gone_exports(
        &self,
        visible: &VisibleRepositories<'_>,
        words: &str,
        limit: i64,
    ) -> Result<Vec<ExportEventRow>> {
        let rows = query_as!(
            StoredEvent,
            r#"SELECT kind, change, name, former_name, value, full_name, stack, account, region, former_stack, certain, cause,
                   sha, after_sha, exact, happened_at
               FROM (
                   SELECT * FROM export_events event
                   WHERE installation_id = $1 AND change IN ('renamed', 'removed') AND repository_id = ANY($2)
                       AND strpos(lower(coalesce(former_name, name) COLLATE "C"), lower($3 COLLATE "C")) > 0
                       AND NOT EXISTS (
                           SELECT FROM links WHERE installation_id = $1 AND name = coalesce(event.former_name, event.name)
                               AND kind = 'export' AND repository_id = event.repository_id
                               AND coalesce(account = event.account, true) AND coalesce(region = event.region, true) OFFSET 0)
                   ORDER BY happened_at DESC LIMIT $4
               ) event JOIN repositories ON repositories.id = repository_id ORDER BY happened_at DESC, event.id"#,
            visible.installation.0,
            visible.repositories as _,
            storable(words),
            limit
        );
        Ok(rows.fetch_all(&mut *self.planning_anew().await?).await?.into_iter().map(Into::into).collect())
    }
}
