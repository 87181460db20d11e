//! The organizations and repositories that someone can see, and how far the index describes each.

use anyhow::Result;
use serde::Deserialize;
use sqlx::types::Json;
use sqlx::{query_as, query_scalar};

use super::columns::storable;
use super::connection::Store;
use super::paging::Window;
use crate::service::ids::{CommitSha, InstallationId, RepositoryId, ReviewId};
use crate::service::model::{BuildTool, Repository, Time};

/// The counts are of the repositories that the reader can see.
pub struct Organization {
    pub installation: InstallationId,
    pub name: String,
    pub repositories: i64,
    pub without_templates: i64,
    /// The rows of this many are old, or come in part from a template in doubt.
    pub in_doubt: i64,
    pub partly_seen_stacks: i64,
}

pub struct RepositoryRow {
    pub name: String,
    pub default_branch: String,
    pub tool: Option<BuildTool>,
    pub expects_templates: bool,
    /// The App has looked at its default branch.
    pub is_surveyed: bool,
    /// The index describes this commit. There is none until the default branch has uploaded templates.
    pub indexed_sha: Option<CommitSha>,
    pub indexed_at: Option<Time>,
    /// An older release did not note this.
    pub stacks: Option<i64>,
    pub partly_seen_stacks: i64,
    pub exports: i64,
    pub imports: i64,
    /// The newest comes first.
    pub failed_builds: Json<Vec<FailedBuild>>,
    pub doubted_stacks: Json<Vec<DoubtedStack>>,
    /// The timeline runs from the first of these commits through the second.
    pub timeline_start_sha: Option<CommitSha>,
    pub timeline_end_sha: Option<CommitSha>,
    pub last_reviewed_at: Option<Time>,
}

/// A commit of the default branch whose templates the index lacks through a fault.
#[derive(Debug, Deserialize)]
pub struct FailedBuild {
    pub sha: CommitSha,
    pub started_at: Time,
    /// A sentence, with users' text between backticks.
    pub cause: String,
}

/// A stack whose rows come from an earlier version of a file that is no template any more.
#[derive(Debug, Deserialize)]
pub struct DoubtedStack {
    pub stack: String,
    pub path: String,
}

#[derive(Default)]
pub struct RepositoryFilter<'a> {
    pub installation: Option<InstallationId>,
    pub names: Option<&'a [String]>,
    pub without_templates: bool,
    pub in_doubt: bool,
}

impl Store {
    /// Returns the organizations that have any of these repositories. With a name, it returns only that one.
    pub async fn organizations(
        &self,
        readable: &[RepositoryId],
        name: Option<&str>,
        window: Window,
    ) -> Result<Vec<Organization>> {
        let rows = query_as!(
            Organization,
            r#"SELECT installations.id AS installation, account AS name, count(*) AS "repositories!",
                   count(*) FILTER (WHERE indexed_snapshot_id IS NULL) AS "without_templates!",
                   count(*) FILTER (WHERE indexed_snapshot_id IS NOT NULL AND repositories.id IN (
                       SELECT repository_id FROM failed_builds UNION SELECT repository_id FROM doubted_stacks
                   )) AS "in_doubt!", sum(partly_seen_stacks)::bigint AS "partly_seen_stacks!"
               FROM repositories JOIN installations ON installations.id = installation_id
               WHERE repositories.id = ANY($1) AND ($2::text IS NULL OR lower(account) = lower($2))
               GROUP BY 1 ORDER BY lower(account), 1 DESC OFFSET $3 LIMIT $4"#,
            readable as _,
            name.map(storable),
            window.offset,
            window.limit
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    pub async fn repository_rows(
        &self,
        readable: &[RepositoryId],
        filter: &RepositoryFilter<'_>,
        window: Window,
    ) -> Result<Vec<RepositoryRow>> {
        let rows = query_as!(
            RepositoryRow,
            r#"SELECT full_name AS name, default_branch, tool, expects_templates, surveyed_at IS NOT NULL AS "is_surveyed!",
                   indexed.sha AS "indexed_sha?: CommitSha", indexed.built_at AS "indexed_at?", stack_count AS stacks,
                   partly_seen_stacks, export_count AS exports, import_count AS imports, timeline_start_sha, (
                       SELECT coalesce(jsonb_agg(fault ORDER BY started_at DESC, workflow), '[]') FROM failed_builds fault
                       WHERE repository_id = listed.id
                   ) AS "failed_builds!: Json<Vec<FailedBuild>>", (
                       SELECT coalesce(jsonb_agg(doubted ORDER BY stack), '[]') FROM doubted_stacks doubted
                       WHERE repository_id = listed.id
                   ) AS "doubted_stacks!: Json<Vec<DoubtedStack>>", (
                       SELECT sha FROM snapshots WHERE repository_id = listed.id AND pushed_at IS NOT NULL AND timeline_version > 0
                       ORDER BY pushed_at DESC, built_at DESC, id DESC LIMIT 1
                   ) AS "timeline_end_sha: CommitSha",
                   (SELECT created_at FROM reviews WHERE repository_id = listed.id ORDER BY id DESC LIMIT 1) AS last_reviewed_at
               FROM (
                   SELECT * FROM repositories
                   WHERE id = ANY($1) AND installation_id = coalesce($2, installation_id) AND coalesce(full_name = ANY($3), true)
                       AND (NOT $4 OR indexed_snapshot_id IS NULL)
                       AND (NOT $5 OR indexed_snapshot_id IS NOT NULL AND id IN (
                           SELECT repository_id FROM failed_builds UNION SELECT repository_id FROM doubted_stacks))
                   ORDER BY lower(full_name), id OFFSET $6 LIMIT $7
               ) listed LEFT JOIN snapshots indexed ON indexed.id = indexed_snapshot_id ORDER BY lower(full_name), listed.id"#,
            readable as _,
            filter.installation.map(|id| id.0),
            filter.names,
            filter.without_templates,
            filter.in_doubt,
            window.offset,
            window.limit
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Returns the names of those of these repositories that are in the same installation as `beside`.
    pub async fn repository_names(&self, ids: &[RepositoryId], beside: RepositoryId) -> Result<Vec<String>> {
        let names = query_scalar!(
            "SELECT full_name FROM repositories
             WHERE id = ANY($1) AND installation_id = (SELECT installation_id FROM repositories WHERE id = $2)",
            ids as _,
            beside.0
        );
        Ok(names.fetch_all(&self.pool).await?)
    }

    pub async fn repository_named(&self, full_name: &str) -> Result<Option<Repository>> {
        let row = query_as!(
            Repository,
            "SELECT id, full_name, private, default_branch FROM repositories
             WHERE lower(full_name) = lower($1) AND hidden_at IS NULL ORDER BY id DESC LIMIT 1",
            storable(full_name)
        );
        Ok(row.fetch_optional(&self.pool).await?)
    }

    pub async fn repository_of_review(&self, review: ReviewId) -> Result<Option<Repository>> {
        let row = query_as!(
            Repository,
            "SELECT id, full_name, private, default_branch FROM repositories
             WHERE id = (SELECT repository_id FROM reviews WHERE id = $1) AND hidden_at IS NULL",
            review.0
        );
        Ok(row.fetch_optional(&self.pool).await?)
    }
}
