//! The queries behind the pages about an organization's exports. `takes_from` is defined in migration 0003.

use anyhow::Result;
use serde::Deserialize;
use sqlx::types::Json;
use sqlx::{PgTransaction, query};

use super::columns::storable;
use super::connection::Store;
use super::history::{VisibleRepositories, Window};
use crate::service::ids::CommitSha;
use crate::service::model::{ExportChange, Time};

/// A stack of a default branch, with its account and region where they are known.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct IndexedStack {
    pub repository: String,
    pub name: String,
    pub account: Option<String>,
    pub region: Option<String>,
}

pub struct ExportRow {
    pub name: String,
    /// The name has no unknown part, so its importers can be told.
    pub resolved: bool,
    pub value: Option<String>,
    pub exporter: IndexedStack,
    pub importers: Vec<IndexedStack>,
    /// This many more importers are in repositories that the reader may not know of.
    pub hidden_importers: i64,
}

#[derive(Default)]
pub struct ExportFilter<'a> {
    /// These must be part of the export's, its stack's or its repository's name.
    pub words: &'a str,
    pub name: Option<&'a str>,
    pub unused: bool,
}

pub struct ExportEventRow {
    pub change: ExportChange,
    pub name: String,
    pub former_name: Option<String>,
    pub value: Option<String>,
    pub exporter: IndexedStack,
    pub sha: CommitSha,
    pub happened_at: Time,
}

/// All that one stack takes from another.
#[derive(Clone)]
pub struct Flow {
    pub from: IndexedStack,
    pub to: IndexedStack,
    pub exports: Vec<String>,
    /// These are read without a lock: outputs as `STACK.OUTPUT`, and keys of Parameter Store as `ssm:KEY`.
    pub outputs: Vec<String>,
}

impl Store {
    /// Postgres would otherwise settle on one plan for a prepared statement, and no one plan suits every filter.
    async fn planning_anew(&self) -> Result<PgTransaction<'static>> {
        Ok(self.pool.begin_with("BEGIN; SET LOCAL plan_cache_mode = force_custom_plan").await?)
    }

    pub async fn export_rows(
        &self,
        visible: &VisibleRepositories<'_>,
        filter: &ExportFilter<'_>,
        window: Window,
    ) -> Result<Vec<ExportRow>> {
        let rows = query!(
            r#"SELECT name, strpos(name, '${') = 0 AS "resolved!", value, repository, stack, account, region,
                   importers AS "importers!: Json<Vec<IndexedStack>>", hidden_importers AS "hidden_importers!"
               FROM (
                   SELECT giver, name, value, full_name AS repository, stack, account, region
                   FROM links giver JOIN repositories ON id = repository_id
                   WHERE giver.installation_id = $1 AND repository_id = ANY($2) AND kind = 'export'
                       AND ($3 = '' OR strpos(lower(concat_ws(' ', name, stack, full_name)), lower($3)) > 0)
                       AND ($4::text IS NULL OR name = $4)
                       AND (NOT $5 OR strpos(name, '${') = 0
                           AND NOT EXISTS (SELECT FROM links taker WHERE takes_from(taker, giver)
                               AND taker.repository_id NOT IN (SELECT id FROM repositories WHERE hidden_at IS NOT NULL)))
                   ORDER BY name, full_name, stack, account, region, value OFFSET $6 LIMIT $7
               ) exports, LATERAL (
                   SELECT count(*) FILTER (WHERE NOT visible) AS hidden_importers, coalesce(jsonb_agg(
                       jsonb_build_object('repository', full_name, 'name', stack, 'account', account, 'region', region)
                       ORDER BY stack, region NULLS FIRST, account NULLS FIRST, full_name
                   ) FILTER (WHERE visible), '[]') AS importers
                   FROM (
                       SELECT DISTINCT full_name, taker.stack, taker.account, taker.region, id = ANY($2) AS visible
                       FROM links taker JOIN repositories ON id = taker.repository_id
                       WHERE takes_from(taker, giver) AND hidden_at IS NULL
                   ) stacks
               ) takers ORDER BY name, repository, stack, account, region, value"#,
            visible.installation.0,
            visible.repositories as _,
            storable(filter.words),
            filter.name.map(storable),
            filter.unused,
            window.offset,
            window.limit
        );
        let rows = rows.map(|row| ExportRow {
            name: row.name,
            resolved: row.resolved,
            value: row.value,
            exporter: IndexedStack {
                repository: row.repository,
                name: row.stack,
                account: row.account,
                region: row.region,
            },
            importers: row.importers.0,
            hidden_importers: row.hidden_importers,
        });
        Ok(rows.fetch_all(&mut *self.planning_anew().await?).await?)
    }

    /// Returns an export's events, newest first and back through the names that it had before.
    pub async fn timeline(
        &self,
        visible: &VisibleRepositories<'_>,
        name: &str,
        window: Window,
    ) -> Result<Vec<ExportEventRow>> {
        let rows = query!(
            r#"WITH RECURSIVE story AS (
                   SELECT * FROM export_events
                   WHERE installation_id = $1 AND repository_id = ANY($2) AND (name = $3 OR former_name = $3)
                   UNION SELECT earlier.* FROM story JOIN export_events earlier
                       ON (earlier.installation_id, earlier.repository_id, earlier.stack, earlier.name)
                        = (story.installation_id, story.repository_id, story.stack, story.former_name)
                       AND earlier.id < story.id
               )
               SELECT change AS "change!: ExportChange", name AS "name!", former_name, value, full_name, stack AS "stack!",
                   account, region, sha AS "sha!: CommitSha", happened_at AS "happened_at!"
               FROM story JOIN repositories ON repositories.id = repository_id
               ORDER BY story.id DESC OFFSET $4 LIMIT $5"#,
            visible.installation.0,
            visible.repositories as _,
            storable(name),
            window.offset,
            window.limit
        );
        let rows = rows.map(|row| ExportEventRow {
            change: row.change,
            name: row.name,
            former_name: row.former_name,
            value: row.value,
            exporter: IndexedStack {
                repository: row.full_name,
                name: row.stack,
                account: row.account,
                region: row.region,
            },
            sha: row.sha,
            happened_at: row.happened_at,
        });
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Returns the flows between stacks of which either has `words` in its own name or in its repository's.
    pub async fn flows(&self, visible: &VisibleRepositories<'_>, words: &str, window: Window) -> Result<Vec<Flow>> {
        let rows = query!(
            r#"SELECT jsonb_build_object('repository', here.full_name, 'name', giver.stack,
                       'account', giver.account, 'region', giver.region) AS "from!: Json<IndexedStack>",
                   jsonb_build_object('repository', there.full_name, 'name', taker.stack,
                       'account', taker.account, 'region', taker.region) AS "to!: Json<IndexedStack>",
                   coalesce(array_agg(DISTINCT giver.name) FILTER (WHERE giver.kind = 'export'), '{}') AS "exports!",
                   coalesce(array_agg(DISTINCT giver.name) FILTER (WHERE giver.kind = 'output'), '{}') AS "outputs!"
               FROM links giver JOIN links taker ON takes_from(taker, giver)
               JOIN repositories here ON here.id = giver.repository_id
               JOIN repositories there ON there.id = taker.repository_id
               WHERE giver.installation_id = $1 AND giver.kind IN ('export', 'output')
                   AND here.id = ANY($2) AND there.id = ANY($2) AND (here.id, giver.stack) <> (there.id, taker.stack)
                   AND ($3 = '' OR strpos(lower(concat_ws(' ', here.full_name, giver.stack, there.full_name, taker.stack)), lower($3)) > 0)
               GROUP BY here.full_name, giver.stack, giver.account, giver.region, there.full_name, taker.stack, taker.account, taker.region
               ORDER BY here.full_name, giver.stack, giver.account, giver.region, there.full_name, taker.stack, taker.account, taker.region
               OFFSET $4 LIMIT $5"#,
            visible.installation.0,
            visible.repositories as _,
            storable(words),
            window.offset,
            window.limit
        );
        let rows = rows.map(|row| Flow { from: row.from.0, to: row.to.0, exports: row.exports, outputs: row.outputs });
        Ok(rows.fetch_all(&mut *self.planning_anew().await?).await?)
    }
}
