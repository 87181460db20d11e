//! Repositories, reviews and findings, as the pages show them. The serialised fields are those of the JSON routes.

use anyhow::Result;
use serde::Serialize;
use sqlx::{AssertSqlSafe, FromRow};

use super::{Store, storable};
use crate::service::model::{Repository, Time};

/// A stretch of a list.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: i64,
    pub limit: i64,
}

/// The part of one installation that someone may read.
pub struct Sight<'a> {
    pub installation: i64,
    pub repositories: &'a [i64],
}

#[derive(Serialize, FromRow)]
pub struct Organization {
    #[serde(skip)]
    pub installation: i64,
    pub name: String,
    pub repositories: i64,
    pub without_templates: i64,
}

#[derive(Serialize, FromRow)]
pub struct RepositoryRow {
    pub name: String,
    pub default_branch: String,
    /// Its default branch has uploaded templates.
    pub has_templates: bool,
    pub expects_templates: bool,
    pub exports: i64,
    pub imports: i64,
    pub last_reviewed_at: Option<Time>,
}

#[derive(Serialize, FromRow)]
pub struct ReviewRow {
    pub id: i64,
    pub pull_number: Option<i64>,
    pub pull_title: Option<String>,
    pub merge_group: bool,
    pub head_sha: String,
    pub base_branch: String,
    pub base_sha: Option<String>,
    pub conclusion: String,
    pub title: String,
    pub errors: i32,
    pub warnings: i32,
    pub created_at: Time,
}

#[derive(FromRow)]
pub struct ReviewDetails {
    #[sqlx(flatten)]
    pub row: ReviewRow,
    pub remarks: Vec<String>,
    /// JSON, as is `excerpts`.
    pub report: Option<String>,
    pub excerpts: String,
    /// The pull request's newest review, if that is another.
    pub superseded_by: Option<i64>,
}

#[derive(Serialize, FromRow)]
pub struct FindingRow {
    pub pull_number: i64,
    pub fingerprint: String,
    pub rule: String,
    pub severity: String,
    pub stack: String,
    pub subject: String,
    pub message: String,
    pub state: String,
    pub review_id: Option<i64>,
    pub appeared_sha: String,
    pub appeared_at: Time,
    pub fixed_sha: Option<String>,
    pub fixed_at: Option<Time>,
    pub waived_by: Option<String>,
    pub waiver_reason: Option<String>,
}

/// Of errors and warnings.
#[derive(Serialize, FromRow)]
pub struct Totals {
    pub caught: i64,
    pub fixed: i64,
    pub waived: i64,
    pub open: i64,
}

#[derive(Serialize, FromRow)]
pub struct Week {
    pub monday: chrono::NaiveDate,
    pub reviews: i64,
    pub failures: i64,
}

const REVIEW: &str = "reviews.id, pull_number, pulls.title AS pull_title, merge_group, reviews.head_sha, reviews.base_branch,
                          base_sha, conclusion, reviews.title, errors, warnings, created_at
                      FROM reviews LEFT JOIN pulls ON (pulls.repository_id, number) = (reviews.repository_id, pull_number)";

impl Store {
    /// Those that have any of these repositories; with a name, only that one.
    pub async fn organizations(
        &self,
        readable: &[i64],
        name: Option<&str>,
        window: Window,
    ) -> Result<Vec<Organization>> {
        let sql = "SELECT installations.id AS installation, account AS name, count(*) AS repositories,
                       count(*) FILTER (WHERE indexed_snapshot_id IS NULL) AS without_templates
                   FROM repositories JOIN installations ON installations.id = installation_id
                   WHERE repositories.id = ANY($1) AND ($2::text IS NULL OR lower(account) = lower($2))
                   GROUP BY 1 ORDER BY lower(account), 1 DESC OFFSET $3 LIMIT $4";
        let query = sqlx::query_as(sql).bind(readable).bind(name.map(storable));
        Ok(query.bind(window.offset).bind(window.limit).fetch_all(&self.pool).await?)
    }

    pub async fn repository_rows(&self, sight: &Sight<'_>, unseen: bool, window: Window) -> Result<Vec<RepositoryRow>> {
        let sql = "SELECT full_name AS name, default_branch, indexed_snapshot_id IS NOT NULL AS has_templates,
                       expects_templates, exports, imports,
                       (SELECT created_at FROM reviews WHERE repository_id = it.id ORDER BY id DESC LIMIT 1) AS last_reviewed_at
                   FROM (
                       SELECT * FROM repositories
                       WHERE installation_id = $1 AND id = ANY($2) AND (NOT $3 OR indexed_snapshot_id IS NULL)
                       ORDER BY lower(full_name), id OFFSET $4 LIMIT $5
                   ) it, LATERAL (
                       SELECT count(*) FILTER (WHERE kind = 'export') AS exports,
                           count(*) FILTER (WHERE kind = 'import') AS imports
                       FROM links WHERE repository_id = it.id
                   ) counts ORDER BY lower(full_name), id";
        let query = sqlx::query_as(sql).bind(sight.installation).bind(sight.repositories).bind(unseen);
        Ok(query.bind(window.offset).bind(window.limit).fetch_all(&self.pool).await?)
    }

    pub async fn repository_names(&self, ids: &[i64]) -> Result<Vec<String>> {
        let sql = "SELECT full_name FROM repositories WHERE id = ANY($1)";
        Ok(sqlx::query_scalar(sql).bind(ids).fetch_all(&self.pool).await?)
    }

    pub async fn repository_named(&self, full_name: &str) -> Result<Option<Repository>> {
        let sql = "SELECT * FROM repositories WHERE lower(full_name) = lower($1) ORDER BY id DESC LIMIT 1";
        Ok(sqlx::query_as(sql).bind(storable(full_name)).fetch_optional(&self.pool).await?)
    }

    pub async fn repository_of_review(&self, review: i64) -> Result<Option<Repository>> {
        let sql = "SELECT * FROM repositories WHERE id = (SELECT repository_id FROM reviews WHERE id = $1)";
        Ok(sqlx::query_as(sql).bind(review).fetch_optional(&self.pool).await?)
    }

    pub async fn review_details(&self, repository: i64, id: i64) -> Result<Option<ReviewDetails>> {
        let sql = format!(
            "SELECT remarks, report::text, excerpts::text, (
                 SELECT max(id) FROM reviews later WHERE later.id > reviews.id
                     AND (later.repository_id, later.pull_number, later.merge_group)
                       = (reviews.repository_id, reviews.pull_number, reviews.merge_group)
             ) AS superseded_by, {REVIEW} WHERE reviews.repository_id = $1 AND reviews.id = $2"
        );
        Ok(sqlx::query_as(AssertSqlSafe(sql)).bind(repository).bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn review_rows(&self, repository: i64, window: Window) -> Result<Vec<ReviewRow>> {
        let sql =
            format!("SELECT {REVIEW} WHERE reviews.repository_id = $1 ORDER BY reviews.id DESC OFFSET $2 LIMIT $3");
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(repository).bind(window.offset).bind(window.limit);
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Errors and warnings, newest first.
    pub async fn finding_rows(&self, repository: i64, state: Option<&str>, window: Window) -> Result<Vec<FindingRow>> {
        let sql = "SELECT findings.*, login AS waived_by, reason AS waiver_reason FROM findings
                   LEFT JOIN waivers ON state = 'waived' AND (waivers.repository_id, waivers.pull_number, waivers.fingerprint)
                       = (findings.repository_id, findings.pull_number, findings.fingerprint)
                   WHERE findings.repository_id = $1 AND findings.severity <> 'note' AND state = coalesce($2, state)
                   ORDER BY appeared_at DESC, findings.pull_number, findings.fingerprint OFFSET $3 LIMIT $4";
        let query = sqlx::query_as(sql).bind(repository).bind(state).bind(window.offset).bind(window.limit);
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn totals(&self, repository: i64) -> Result<Totals> {
        let sql = "SELECT count(*) AS caught, count(*) FILTER (WHERE state = 'fixed') AS fixed,
                       count(*) FILTER (WHERE state = 'waived') AS waived, count(*) FILTER (WHERE state = 'open') AS open
                   FROM findings WHERE repository_id = $1 AND severity <> 'note'";
        Ok(sqlx::query_as(sql).bind(repository).fetch_one(&self.pool).await?)
    }

    /// The last `count` weeks, oldest first.
    pub async fn weeks(&self, repository: i64, count: i32) -> Result<Vec<Week>> {
        let sql = "SELECT monday, count(id) AS reviews, count(id) FILTER (WHERE conclusion = 'failure') AS failures
                   FROM (SELECT date_trunc('week', now())::date - 7 * ago AS monday FROM generate_series(0, $2 - 1) ago) weeks
                   LEFT JOIN reviews ON repository_id = $1 AND date_trunc('week', created_at)::date = monday
                   GROUP BY 1 ORDER BY 1";
        Ok(sqlx::query_as(sql).bind(repository).bind(count).fetch_all(&self.pool).await?)
    }
}
