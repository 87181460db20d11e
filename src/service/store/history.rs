//! The queries behind the pages about repositories, reviews and findings.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;
use sqlx::{query, query_as, query_scalar};

use super::columns::storable;
use super::connection::Store;
use super::report::{read_excerpts, read_message, read_report};
use crate::analysis::report::{Excerpt, Message, Report, Severity};
use crate::service::ids::{CommitSha, InstallationId, PullNumber, RepositoryId, ReviewId};
use crate::service::model::{Conclusion, FindingState, Repository, Time};

/// A stretch of a list.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: i64,
    pub limit: i64,
}

/// The part of one installation that someone may read.
pub struct VisibleRepositories<'a> {
    pub installation: InstallationId,
    pub repositories: &'a [RepositoryId],
}

pub struct Organization {
    pub installation: InstallationId,
    pub name: String,
    pub repositories: i64,
    pub without_templates: i64,
}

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

pub struct ReviewRow {
    pub id: ReviewId,
    pub pull_number: Option<PullNumber>,
    pub pull_title: Option<String>,
    pub merge_group: bool,
    pub head_sha: CommitSha,
    pub base_branch: String,
    pub base_sha: Option<CommitSha>,
    pub conclusion: Conclusion,
    pub title: String,
    pub errors: i32,
    pub warnings: i32,
    pub created_at: Time,
}

pub struct ReviewDetails {
    pub row: ReviewRow,
    pub remarks: Vec<String>,
    pub report: Option<Report>,
    /// Under each fingerprint there is one for each of the finding's locations.
    pub excerpts: BTreeMap<String, Vec<Excerpt>>,
    /// This is the pull request's newest review, if that is another one.
    pub superseded_by: Option<ReviewId>,
}

pub struct FindingRow {
    pub pull_number: PullNumber,
    pub fingerprint: String,
    pub rule: String,
    pub severity: Severity,
    pub stack: String,
    pub subject: String,
    pub message: Message,
    pub state: FindingState,
    pub review_id: Option<ReviewId>,
    pub appeared_sha: CommitSha,
    pub appeared_at: Time,
    pub fixed_sha: Option<CommitSha>,
    pub fixed_at: Option<Time>,
    pub waived_by: Option<String>,
    pub waiver_reason: Option<String>,
}

/// How many errors and warnings a repository's pull requests have had.
pub struct Totals {
    pub caught: i64,
    pub fixed: i64,
    pub waived: i64,
    pub open: i64,
}

pub struct Week {
    pub monday: NaiveDate,
    pub reviews: i64,
    pub failures: i64,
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
                   count(*) FILTER (WHERE indexed_snapshot_id IS NULL) AS "without_templates!"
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
        visible: &VisibleRepositories<'_>,
        only_without_templates: bool,
        window: Window,
    ) -> Result<Vec<RepositoryRow>> {
        let rows = query_as!(
            RepositoryRow,
            r#"SELECT full_name AS name, default_branch, indexed_snapshot_id IS NOT NULL AS "has_templates!",
                   expects_templates, exports AS "exports!", imports AS "imports!",
                   (SELECT created_at FROM reviews WHERE repository_id = listed.id ORDER BY id DESC LIMIT 1) AS last_reviewed_at
               FROM (
                   SELECT * FROM repositories
                   WHERE installation_id = $1 AND id = ANY($2) AND (NOT $3 OR indexed_snapshot_id IS NULL)
                   ORDER BY lower(full_name), id OFFSET $4 LIMIT $5
               ) listed, LATERAL (
                   SELECT count(*) FILTER (WHERE kind = 'export') AS exports, count(*) FILTER (WHERE kind = 'import') AS imports
                   FROM links WHERE repository_id = listed.id
               ) counts ORDER BY lower(full_name), id"#,
            visible.installation.0,
            visible.repositories as _,
            only_without_templates,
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

    pub async fn review_details(&self, repository: RepositoryId, id: ReviewId) -> Result<Option<ReviewDetails>> {
        let details = query!(
            r#"SELECT remarks, report::text, excerpts::text AS "excerpts!", (
                   SELECT max(id) FROM reviews later WHERE later.id > reviews.id
                       AND (later.repository_id, later.pull_number, later.merge_group)
                         = (reviews.repository_id, reviews.pull_number, reviews.merge_group)
               ) AS "superseded_by: ReviewId"
               FROM reviews WHERE repository_id = $1 AND id = $2"#,
            repository.0,
            id.0
        );
        let details = details.fetch_optional(&self.pool).await?;
        let row = self.reviews_up_to(repository, id, Window { offset: 0, limit: 1 }).await?.pop();
        let Some((details, row)) = details.zip(row.filter(|row| row.id == id)) else { return Ok(None) };
        Ok(Some(ReviewDetails {
            row,
            remarks: details.remarks,
            report: details.report.as_deref().map(read_report).transpose()?,
            excerpts: read_excerpts(&details.excerpts)?,
            superseded_by: details.superseded_by,
        }))
    }

    /// Returns them newest first.
    pub async fn review_rows(&self, repository: RepositoryId, window: Window) -> Result<Vec<ReviewRow>> {
        self.reviews_up_to(repository, ReviewId(i64::MAX), window).await
    }

    async fn reviews_up_to(
        &self,
        repository: RepositoryId,
        newest: ReviewId,
        window: Window,
    ) -> Result<Vec<ReviewRow>> {
        let rows = query_as!(
            ReviewRow,
            r#"SELECT id, pull_number, merge_group, head_sha, base_branch, base_sha, conclusion, title, errors, warnings,
                   created_at, (
                       SELECT title FROM pulls WHERE (repository_id, number) = (reviews.repository_id, reviews.pull_number)
                   ) AS pull_title
               FROM reviews WHERE repository_id = $1 AND id <= $2 ORDER BY id DESC OFFSET $3 LIMIT $4"#,
            repository.0,
            newest.0,
            window.offset,
            window.limit
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Returns errors and warnings, newest first.
    pub async fn finding_rows(
        &self,
        repository: RepositoryId,
        state: Option<FindingState>,
        window: Window,
    ) -> Result<Vec<FindingRow>> {
        let rows = query!(
            r#"SELECT findings.pull_number, findings.fingerprint, rule, findings.severity, stack, subject, state,
                   message, message_parts::text, review_id, appeared_sha, appeared_at, fixed_sha, fixed_at,
                   login AS "waived_by?", reason AS "waiver_reason?"
               FROM findings
               LEFT JOIN waivers ON state = 'waived' AND (waivers.repository_id, waivers.pull_number, waivers.fingerprint)
                   = (findings.repository_id, findings.pull_number, findings.fingerprint)
               WHERE findings.repository_id = $1 AND findings.severity <> 'note' AND state = coalesce($2, state)
               ORDER BY appeared_at DESC, findings.pull_number, findings.fingerprint OFFSET $3 LIMIT $4"#,
            repository.0,
            state.map(FindingState::name),
            window.offset,
            window.limit
        );
        let rows = rows.map(|row| FindingRow {
            pull_number: row.pull_number,
            fingerprint: row.fingerprint,
            rule: row.rule,
            severity: row.severity.into(),
            stack: row.stack,
            subject: row.subject,
            message: read_message(&row.message, row.message_parts.as_deref()),
            state: row.state,
            review_id: row.review_id,
            appeared_sha: row.appeared_sha,
            appeared_at: row.appeared_at,
            fixed_sha: row.fixed_sha,
            fixed_at: row.fixed_at,
            waived_by: row.waived_by,
            waiver_reason: row.waiver_reason,
        });
        Ok(rows.fetch_all(&self.pool).await?)
    }

    pub async fn totals(&self, repository: RepositoryId) -> Result<Totals> {
        let totals = query_as!(
            Totals,
            r#"SELECT count(*) AS "caught!", count(*) FILTER (WHERE state = 'fixed') AS "fixed!",
                   count(*) FILTER (WHERE state = 'waived') AS "waived!", count(*) FILTER (WHERE state = 'open') AS "open!"
               FROM findings WHERE repository_id = $1 AND severity <> 'note'"#,
            repository.0
        );
        Ok(totals.fetch_one(&self.pool).await?)
    }

    /// Returns the last `count` weeks, oldest first.
    pub async fn weeks(&self, repository: RepositoryId, count: i32) -> Result<Vec<Week>> {
        let weeks = query_as!(
            Week,
            r#"SELECT monday AS "monday!", count(id) AS "reviews!", count(id) FILTER (WHERE conclusion = 'failure') AS "failures!"
               FROM (SELECT date_trunc('week', now())::date - 7 * ago AS monday FROM generate_series(0, $2 - 1) ago) weeks
               LEFT JOIN reviews ON repository_id = $1 AND date_trunc('week', created_at)::date = monday
               GROUP BY 1 ORDER BY 1"#,
            repository.0,
            count
        );
        Ok(weeks.fetch_all(&self.pool).await?)
    }
}
