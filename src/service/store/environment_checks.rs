//! What the App has written, or has begun to write, to each commit's check for an environment.

use anyhow::Result;
use sqlx::{query, query_as, query_scalar};

use super::connection::Store;
use crate::service::ids::{CheckRunId, CommitSha, RepositoryId};
use crate::service::model::Time;

#[derive(Clone, Copy)]
pub struct EnvironmentCheckKey<'a> {
    pub repository: RepositoryId,
    pub sha: &'a CommitSha,
    pub environment: &'a str,
}

#[derive(Default)]
pub struct EnvironmentCheck {
    pub check_run_id: Option<CheckRunId>,
    /// This is a digest of the templates that were compared.
    pub compared: Option<String>,
    /// This is a digest of what the check run shows.
    pub shown: Option<String>,
}

impl Store {
    pub async fn environment_check(&self, key: EnvironmentCheckKey<'_>) -> Result<Option<EnvironmentCheck>> {
        let check = query_as!(
            EnvironmentCheck,
            "SELECT check_run_id, compared, shown FROM environment_checks WHERE (repository_id, sha, environment) = ($1, $2, $3)",
            key.repository.0,
            key.sha.as_str(),
            key.environment
        );
        Ok(check.fetch_optional(&self.pool).await?)
    }

    pub async fn save_environment_check(&self, key: EnvironmentCheckKey<'_>, check: &EnvironmentCheck) -> Result<()> {
        query!(
            "INSERT INTO environment_checks (repository_id, sha, environment, check_run_id, compared, shown)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (repository_id, sha, environment) DO UPDATE SET check_run_id = $4, compared = $5, shown = $6",
            key.repository.0,
            key.sha.as_str(),
            key.environment,
            check.check_run_id.map(|id| id.0),
            check.compared,
            check.shown
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns the newest commits that have a check for the environment and were built at that time or later.
    pub async fn checked_since(
        &self,
        repository: RepositoryId,
        environment: &str,
        time: Time,
        most: i64,
    ) -> Result<Vec<CommitSha>> {
        let commits = query_scalar!(
            r#"SELECT sha AS "sha: CommitSha" FROM environment_checks JOIN snapshots USING (repository_id, sha)
               WHERE repository_id = $1 AND environment = $2 AND built_at >= $3 GROUP BY sha ORDER BY max(built_at) DESC LIMIT $4"#,
            repository.0,
            environment,
            time,
            most
        );
        Ok(commits.fetch_all(&self.pool).await?)
    }

    /// Has the commit's checks judged and written anew by their next jobs, and returns their environments.
    pub async fn reopen_environment_checks(&self, repository: RepositoryId, sha: &CommitSha) -> Result<Vec<String>> {
        let names = query_scalar!(
            "UPDATE environment_checks SET compared = NULL, shown = NULL WHERE repository_id = $1 AND sha = $2 RETURNING environment",
            repository.0,
            sha.as_str()
        );
        Ok(names.fetch_all(&self.pool).await?)
    }
}
