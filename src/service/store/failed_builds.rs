//! The builds of a default branch that the index lacks through a fault, which make its rows old.

use anyhow::Result;
use sqlx::query;

use super::columns::{column, storable};
use super::connection::Store;
use crate::service::ids::{CommitSha, RepositoryId};
use crate::service::model::Time;

/// Why a commit brought no templates, or not all.
pub struct BuildFault {
    /// It is empty if the fault is not one workflow's.
    pub workflow: String,
    /// A sentence, with users' text between backticks.
    pub cause: String,
}

impl Store {
    /// Replaces what is known of a commit's faults, and forgets every fault that the index has since got past.
    pub async fn save_build_faults(
        &self,
        repository: RepositoryId,
        sha: &CommitSha,
        started_at: Time,
        faults: &[BuildFault],
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        query!("DELETE FROM failed_builds WHERE repository_id = $1 AND sha = $2", repository.0, sha.as_str())
            .execute(&mut *transaction)
            .await?;
        query!(
            "INSERT INTO failed_builds AS stored (repository_id, sha, started_at, workflow, cause)
             SELECT DISTINCT ON (workflow) $1, $2, $3, * FROM unnest($4::text[], $5::text[]) AS faults (workflow, cause)
             ON CONFLICT (repository_id, workflow) DO UPDATE SET sha = $2, started_at = $3, cause = excluded.cause
             WHERE stored.started_at <= $3",
            repository.0,
            sha.as_str(),
            started_at,
            &column(faults, |fault| storable(&fault.workflow)),
            &column(faults, |fault| storable(&fault.cause))
        )
        .execute(&mut *transaction)
        .await?;
        // A workflow's fault is past once each of its artifacts is of that commit or a later one. Any other fault is
        // past once some artifact is of a later commit.
        query!(
            "WITH indexed AS (
                 SELECT workflow, built_for, (
                     SELECT max(built_at) FROM snapshots WHERE repository_id = $1 AND sha = built_for
                 ) AS built_at
                 FROM repositories JOIN snapshot_artifacts ON snapshot_id = indexed_snapshot_id
                 JOIN artifacts ON artifacts.id = artifact_id WHERE repositories.id = $1
             )
             DELETE FROM failed_builds fault WHERE repository_id = $1 AND CASE fault.workflow
                 WHEN '' THEN EXISTS (SELECT FROM indexed WHERE built_for <> sha AND built_at >= started_at)
                 ELSE NOT EXISTS (
                     SELECT FROM indexed WHERE workflow = fault.workflow AND (built_for = sha OR built_at >= started_at) IS NOT TRUE
                 ) END",
            repository.0
        )
        .execute(&mut *transaction)
        .await?;
        Ok(transaction.commit().await?)
    }
}
