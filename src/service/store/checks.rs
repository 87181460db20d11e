//! What the App has written, or has begun to write, to each check run.

use anyhow::Result;
use sqlx::{query, query_as};

use super::connection::Store;
use crate::service::ids::{CheckRunId, CommitSha, InstallationId, PullNumber, RepositoryId, ReviewId};
use crate::service::model::{Subject, Time};

/// `checks.pull_number` holds this for a merge group. The column is part of the primary key, so it cannot be NULL, and
/// the previous release reads and writes these rows during a rolling upgrade. No other file knows of this value.
const MERGE_GROUP: i64 = 0;

fn stored_number(subject: &Subject) -> i64 {
    subject.pull().map_or(MERGE_GROUP, |number| number.0)
}

fn subject(stored_number: i64, sha: &CommitSha) -> Subject {
    match stored_number {
        MERGE_GROUP => Subject::MergeGroup(sha.clone()),
        number => Subject::Pull(PullNumber(number)),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum CheckState {
    /// GitHub has no check run for it.
    New,
    /// A request went out, and its answer is not known.
    Sent,
    Pending,
    Concluded,
}

#[derive(Debug, Clone)]
pub struct Check {
    pub repository: RepositoryId,
    pub sha: CommitSha,
    pub subject: Subject,
    pub state: CheckState,
    pub check_run_id: Option<CheckRunId>,
    pub annotated: bool,
    /// The check run shows this review.
    pub review_id: Option<ReviewId>,
    /// While the check run is pending, its title says that it waits for this.
    pub waiting_for: Option<String>,
    /// The check is reviewed again when this base commit gets its templates.
    pub awaited_sha: Option<CommitSha>,
    pub created_at: Time,
}

struct CheckRow {
    repository_id: RepositoryId,
    sha: CommitSha,
    pull_number: i64,
    state: CheckState,
    check_run_id: Option<CheckRunId>,
    annotated: bool,
    review_id: Option<ReviewId>,
    waiting_for: Option<String>,
    awaited_sha: Option<CommitSha>,
    created_at: Time,
}

impl From<CheckRow> for Check {
    fn from(row: CheckRow) -> Self {
        Self {
            repository: row.repository_id,
            subject: subject(row.pull_number, &row.sha),
            sha: row.sha,
            state: row.state,
            check_run_id: row.check_run_id,
            annotated: row.annotated,
            review_id: row.review_id,
            waiting_for: row.waiting_for,
            awaited_sha: row.awaited_sha,
            created_at: row.created_at,
        }
    }
}

impl Store {
    /// Returns the row of a commit's check, which it makes if there is none.
    pub async fn check(&self, repository: RepositoryId, sha: &CommitSha, subject: &Subject) -> Result<Check> {
        let row = query_as!(
            CheckRow,
            r#"WITH made AS (
                   INSERT INTO checks (repository_id, sha, pull_number) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING *
               )
               SELECT repository_id AS "repository_id!: _", sha AS "sha!: _", pull_number AS "pull_number!",
                   state AS "state!: _", check_run_id AS "check_run_id: _", annotated AS "annotated!",
                   review_id AS "review_id: _", waiting_for, awaited_sha AS "awaited_sha: _", created_at AS "created_at!"
               FROM (TABLE made UNION ALL SELECT * FROM checks WHERE (repository_id, sha, pull_number) = ($1, $2, $3)) found"#,
            repository.0,
            sha.as_str(),
            stored_number(subject)
        );
        Ok(row.fetch_one(&self.pool).await?.into())
    }

    pub async fn save_check(&self, check: &Check) -> Result<()> {
        query!(
            "UPDATE checks SET state = $4, check_run_id = $5, annotated = $6, review_id = $7, awaited_sha = $8, waiting_for = $9
             WHERE (repository_id, sha, pull_number) = ($1, $2, $3)",
            check.repository.0,
            check.sha.as_str(),
            stored_number(&check.subject),
            check.state as CheckState,
            check.check_run_id.map(|id| id.0),
            check.annotated,
            check.review_id.map(|id| id.0),
            check.awaited_sha.as_ref().map(CommitSha::as_str),
            check.waiting_for
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns the checks that may show as pending, on any commit that has been the subject's head.
    pub async fn unfinished_checks(&self, repository: RepositoryId, subject: &Subject) -> Result<Vec<Check>> {
        let only_sha = if let Subject::MergeGroup(sha) = subject { Some(sha.as_str()) } else { None };
        let rows = query_as!(
            CheckRow,
            "SELECT repository_id, sha, pull_number, state, check_run_id, annotated, review_id, waiting_for, awaited_sha, created_at
             FROM checks
             WHERE repository_id = $1 AND pull_number = $2 AND state IN ('sent', 'pending') AND sha = coalesce($3, sha)",
            repository.0,
            stored_number(subject),
            only_sha
        );
        Ok(rows.map(Check::from).fetch_all(&self.pool).await?)
    }

    /// Returns what has a check that may show as pending, in any repository of the installation.
    pub async fn pending_subjects(&self, installation: InstallationId) -> Result<Vec<(RepositoryId, Subject)>> {
        let rows = query!(
            "SELECT repository_id, pull_number, sha FROM checks JOIN repositories ON id = repository_id
             WHERE installation_id = $1 AND state IN ('sent', 'pending')",
            installation.0
        );
        Ok(rows.map(|row| (row.repository_id, subject(row.pull_number, &row.sha))).fetch_all(&self.pool).await?)
    }

    /// Makes the next review of this commit write its check even if the verdict is the same.
    pub async fn reopen_checks(&self, repository: RepositoryId, sha: &CommitSha) -> Result<Vec<Subject>> {
        let rows = query!(
            "UPDATE checks SET review_id = NULL WHERE repository_id = $1 AND sha = $2 RETURNING pull_number",
            repository.0,
            sha.as_str()
        );
        Ok(rows.map(|row| subject(row.pull_number, sha)).fetch_all(&self.pool).await?)
    }

    /// Returns what has a verdict on this commit that a run of this workflow may change: the workflow is known to upload
    /// templates, or the verdict lacked some or all of them.
    pub async fn subjects_to_reopen(
        &self,
        repository: RepositoryId,
        sha: &CommitSha,
        workflow: &str,
    ) -> Result<Vec<Subject>> {
        let rows = query!(
            "SELECT checks.pull_number FROM checks LEFT JOIN reviews ON id = review_id
             WHERE checks.repository_id = $1 AND sha = $2 AND (state = 'concluded' OR own_conclusion IS NOT NULL OR state = 'sent')
                 AND (report IS NULL OR partial OR EXISTS (SELECT FROM artifacts WHERE repository_id = $1 AND workflow = $3))",
            repository.0,
            sha.as_str(),
            workflow
        );
        Ok(rows.map(|row| subject(row.pull_number, sha)).fetch_all(&self.pool).await?)
    }

    /// Returns what is open and needs this commit's templates as its base.
    pub async fn subjects_awaiting(&self, repository: RepositoryId, base: &CommitSha) -> Result<Vec<Subject>> {
        let rows = query!(
            "SELECT pull_number, sha FROM checks WHERE repository_id = $1 AND awaited_sha = $2 AND (pull_number = $3
                 OR (pull_number, sha) IN (SELECT number, head_sha FROM pulls WHERE repository_id = $1 AND open))",
            repository.0,
            base.as_str(),
            MERGE_GROUP
        );
        Ok(rows.map(|row| subject(row.pull_number, &row.sha)).fetch_all(&self.pool).await?)
    }
}
