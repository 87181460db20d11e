//! Workflow runs as their webhooks had them.

use anyhow::Result;
use sqlx::types::Json;
use sqlx::{query, query_scalar};

use super::connection::Store;
use crate::service::ids::{CommitSha, RepositoryId};
use crate::service::run::Run;

impl Store {
    /// A webhook may be late, so it never replaces a later state of the run.
    pub async fn save_run(&self, repository: RepositoryId, run: &Run) -> Result<()> {
        query!(
            "INSERT INTO runs AS stored (repository_id, id, head_sha, pushed_branch, progress, run)
             VALUES ($1, $2, $3, $4, $5, $6::text::json)
             ON CONFLICT (repository_id, id) DO UPDATE SET progress = $5, run = excluded.run, heard_at = now()
             WHERE stored.progress < $5",
            repository.0,
            run.id.0,
            run.head_sha.as_str(),
            run.head_branch.as_deref().filter(|_| run.is_push()),
            run.progress(),
            serde_json::to_string(run)?
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn runs_of(&self, repository: RepositoryId, sha: &CommitSha) -> Result<Vec<Run>> {
        let runs = query_scalar!(
            r#"SELECT run AS "run: Json<Run>" FROM runs WHERE repository_id = $1 AND head_sha = $2"#,
            repository.0,
            sha.as_str()
        );
        Ok(runs.fetch_all(&self.pool).await?.into_iter().map(|run| run.0).collect())
    }

    /// Returns the latest hundred.
    pub async fn push_runs(&self, repository: RepositoryId, branch: &str) -> Result<Vec<Run>> {
        let runs = query_scalar!(
            r#"SELECT run AS "run: Json<Run>" FROM runs WHERE repository_id = $1 AND pushed_branch = $2
               ORDER BY id DESC LIMIT 100"#,
            repository.0,
            branch
        );
        Ok(runs.fetch_all(&self.pool).await?.into_iter().map(|run| run.0).collect())
    }
}
