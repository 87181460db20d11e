//! What the App has written, or begun to write, to each check run.

use anyhow::Result;

use super::Store;
use crate::service::model::{Subject, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum State {
    /// GitHub has no check run for it.
    New,
    /// A request went out, and its answer is not known.
    Sent,
    Pending,
    Concluded,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Check {
    pub repository_id: i64,
    pub sha: String,
    pub pull_number: i64,
    pub state: State,
    pub check_run_id: Option<i64>,
    pub annotated: bool,
    /// The review that it shows.
    pub review_id: Option<i64>,
    pub waiting_for: Option<String>,
    pub awaited_sha: Option<String>,
    pub created_at: Time,
}

impl Store {
    /// The row of a commit's check, made if there is none.
    pub async fn check(&self, repository: i64, sha: &str, subject: &Subject) -> Result<Check> {
        let sql = "WITH made AS (
                       INSERT INTO checks (repository_id, sha, pull_number) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING *
                   )
                   SELECT * FROM made UNION ALL SELECT * FROM checks WHERE (repository_id, sha, pull_number) = ($1, $2, $3)";
        Ok(sqlx::query_as(sql).bind(repository).bind(sha).bind(subject.number()).fetch_one(&self.pool).await?)
    }

    pub async fn save_check(&self, check: &Check) -> Result<()> {
        let sql = "UPDATE checks SET state = $4, check_run_id = $5, annotated = $6, review_id = $7, awaited_sha = $8,
                       waiting_for = $9
                   WHERE (repository_id, sha, pull_number) = ($1, $2, $3)";
        let query =
            sqlx::query(sql).bind(check.repository_id).bind(&check.sha).bind(check.pull_number).bind(check.state);
        let query = query.bind(check.check_run_id).bind(check.annotated).bind(check.review_id).bind(&check.awaited_sha);
        query.bind(&check.waiting_for).execute(&self.pool).await?;
        Ok(())
    }

    /// Those that may show as pending, on any of the subject's commits.
    pub async fn unfinished_checks(&self, repository: i64, subject: &Subject) -> Result<Vec<Check>> {
        let sha = if let Subject::MergeGroup(sha) = subject { Some(sha) } else { None };
        let sql = "SELECT * FROM checks WHERE repository_id = $1 AND pull_number = $2 AND state IN ('sent', 'pending')
                   AND sha = coalesce($3, sha)";
        Ok(sqlx::query_as(sql).bind(repository).bind(subject.number()).bind(sha).fetch_all(&self.pool).await?)
    }

    /// Those that may show as pending in any repository of the installation, each with its repository.
    pub async fn all_unfinished_checks(&self, installation: i64) -> Result<Vec<(i64, Subject)>> {
        let sql = "SELECT repository_id, pull_number, sha FROM checks JOIN repositories ON id = repository_id
                   WHERE installation_id = $1 AND state IN ('sent', 'pending')";
        let rows: Vec<(i64, i64, String)> = sqlx::query_as(sql).bind(installation).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(repository, number, sha)| (repository, Subject::of_check(number, sha))).collect())
    }

    /// Makes the next review of this commit write its check even if the verdict is the same.
    pub async fn reopen_checks(&self, repository: i64, sha: &str) -> Result<Vec<Subject>> {
        let sql = "UPDATE checks SET review_id = NULL WHERE repository_id = $1 AND sha = $2 RETURNING pull_number, sha";
        Ok(subjects(sqlx::query_as(sql).bind(repository).bind(sha).fetch_all(&self.pool).await?))
    }

    /// Those of this commit that concluded without some or all of its templates.
    pub async fn unreviewed(&self, repository: i64, sha: &str) -> Result<Vec<Subject>> {
        // As text, since the JSON operators refuse some strings that templates may hold.
        let sql = r#"SELECT checks.pull_number, sha FROM checks JOIN reviews ON id = review_id
                     WHERE checks.repository_id = $1 AND sha = $2
                       AND (report IS NULL OR report::text LIKE '%"code":"artifact-absent"%')"#;
        Ok(subjects(sqlx::query_as(sql).bind(repository).bind(sha).fetch_all(&self.pool).await?))
    }

    /// What is open and lacks this commit's templates as its base.
    pub async fn awaiting(&self, repository: i64, sha: &str) -> Result<Vec<Subject>> {
        let sql = "SELECT pull_number, sha FROM checks WHERE repository_id = $1 AND awaited_sha = $2 AND (pull_number = 0
                       OR (pull_number, sha) IN (SELECT number, head_sha FROM pulls WHERE repository_id = $1 AND open))";
        Ok(subjects(sqlx::query_as(sql).bind(repository).bind(sha).fetch_all(&self.pool).await?))
    }
}

fn subjects(rows: Vec<(i64, String)>) -> Vec<Subject> {
    rows.into_iter().map(|(number, sha)| Subject::of_check(number, sha)).collect()
}
