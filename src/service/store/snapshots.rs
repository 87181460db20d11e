//! The templates of a branch's commits, and each branch's newest: its baseline.

use anyhow::Result;
use sqlx::PgConnection;

use super::artifacts::Stored;
use super::{Store, column};
use crate::service::model::{Job, Task, Time};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Snapshot {
    pub id: i64,
    pub branch: String,
    pub sha: String,
    pub config: Option<Vec<u8>>,
    pub built_at: Time,
    #[sqlx(skip)]
    pub artifacts: Vec<Stored>,
}

impl Store {
    /// A commit's snapshot from that branch, since a workflow may build each branch for another environment.
    pub async fn snapshot(&self, repository: i64, branch: &str, sha: &str) -> Result<Option<Snapshot>> {
        let sql = "SELECT * FROM snapshots WHERE repository_id = $1 AND branch = $2 AND sha = $3";
        self.filled(sqlx::query_as(sql).bind(repository).bind(branch).bind(sha).fetch_optional(&self.pool).await?).await
    }

    /// The snapshot of the first of these commits that has one, from that branch or else the default branch.
    pub async fn first_snapshot(&self, repository: i64, branch: &str, shas: &[String]) -> Result<Option<Snapshot>> {
        let sql = "SELECT * FROM snapshots WHERE repository_id = $1 AND sha = ANY($3)
                   AND branch IN ($2, (SELECT default_branch FROM repositories WHERE id = $1))
                   ORDER BY array_position($3, sha), branch <> $2 LIMIT 1";
        self.filled(sqlx::query_as(sql).bind(repository).bind(branch).bind(shas).fetch_optional(&self.pool).await?)
            .await
    }

    /// The branch's last snapshot of another commit, up to that time.
    pub async fn snapshot_before(
        &self,
        repository: i64,
        branch: &str,
        sha: &str,
        time: Time,
    ) -> Result<Option<Snapshot>> {
        let sql = "SELECT * FROM snapshots WHERE repository_id = $1 AND branch = $2 AND sha <> $3 AND built_at <= $4
                   ORDER BY built_at DESC, id DESC LIMIT 1";
        let query = sqlx::query_as(sql).bind(repository).bind(branch).bind(sha).bind(time);
        self.filled(query.fetch_optional(&self.pool).await?).await
    }

    pub async fn baseline(&self, repository: i64, branch: &str) -> Result<Option<Snapshot>> {
        let sql = "SELECT snapshots.* FROM baselines JOIN snapshots ON id = snapshot_id
                   WHERE baselines.repository_id = $1 AND baselines.branch = $2";
        self.filled(sqlx::query_as(sql).bind(repository).bind(branch).fetch_optional(&self.pool).await?).await
    }

    async fn filled(&self, snapshot: Option<Snapshot>) -> Result<Option<Snapshot>> {
        let Some(mut snapshot) = snapshot else { return Ok(None) };
        let sql = "SELECT * FROM snapshot_artifacts JOIN artifacts ON id = artifact_id WHERE snapshot_id = $1
                   ORDER BY name COLLATE \"C\", workflow COLLATE \"C\"";
        snapshot.artifacts = sqlx::query_as(sql).bind(snapshot.id).fetch_all(&self.pool).await?;
        Ok(Some(snapshot))
    }

    /// Replaces an earlier snapshot of that commit and branch. The given `id` is ignored.
    ///
    /// The branch's next snapshot may carry artifacts over from this one, so a change has it assembled again.
    pub async fn save_snapshot(&self, installation: i64, repository: i64, mut snapshot: Snapshot) -> Result<Snapshot> {
        let mut transaction = self.pool.begin().await?;
        let sql = "INSERT INTO snapshots (repository_id, branch, sha, config, built_at) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (repository_id, sha, branch) DO UPDATE SET built_at = $5 RETURNING id";
        let query = sqlx::query_scalar(sql).bind(repository).bind(&snapshot.branch).bind(&snapshot.sha);
        snapshot.id = query.bind(&snapshot.config).bind(snapshot.built_at).fetch_one(&mut *transaction).await?;
        let sql = "WITH gone AS (DELETE FROM snapshot_artifacts WHERE snapshot_id = $1 AND artifact_id <> ALL($2) RETURNING 1),
                   added AS (INSERT INTO snapshot_artifacts SELECT $1, unnest($2) ON CONFLICT DO NOTHING RETURNING 1)
                   SELECT sha FROM snapshots WHERE repository_id = $3 AND branch = $4 AND id <> $1 AND built_at >= $5
                       AND EXISTS (TABLE gone UNION ALL TABLE added)
                   ORDER BY built_at, id LIMIT 1";
        let query = sqlx::query_scalar(sql).bind(snapshot.id).bind(column(&snapshot.artifacts, |it| it.id));
        let query = query.bind(repository).bind(&snapshot.branch).bind(snapshot.built_at);
        if let Some(sha) = query.fetch_optional(&mut *transaction).await? {
            let task = Task::Baseline { branch: snapshot.branch.clone(), sha };
            self.enqueue_within(&mut transaction, &Job::Repository { installation, repository, task }).await?;
        }
        transaction.commit().await?;
        Ok(snapshot)
    }

    /// Leaves a deleted branch's snapshots to retention. The default branch cannot be deleted.
    pub async fn forget_branch(&self, repository: i64, branch: &str) -> Result<()> {
        let sql = "DELETE FROM baselines USING repositories
                   WHERE id = repository_id AND id = $1 AND branch = $2 AND branch <> default_branch";
        sqlx::query(sql).bind(repository).bind(branch).execute(&self.pool).await?;
        Ok(())
    }
}

pub(super) async fn set_baseline(within: &mut PgConnection, repository: i64, snapshot: &Snapshot) -> Result<()> {
    let sql =
        "INSERT INTO baselines VALUES ($1, $2, $3) ON CONFLICT (repository_id, branch) DO UPDATE SET snapshot_id = $3";
    sqlx::query(sql).bind(repository).bind(&snapshot.branch).bind(snapshot.id).execute(within).await?;
    Ok(())
}
