//! The templates of a branch's commits. Each branch's newest snapshot is its baseline.

use anyhow::Result;
use sqlx::{PgConnection, query, query_as, query_scalar};

use super::artifacts::StoredArtifact;
use super::columns::column;
use super::connection::Store;
use crate::service::ids::{CommitSha, InstallationId, RepositoryId, SnapshotId};
use crate::service::job::{Job, Task};
use crate::service::model::Time;

#[derive(Debug, Clone)]
pub struct Snapshot {
    /// One that is put together for a single review is not stored, and has none.
    pub id: Option<SnapshotId>,
    pub branch: String,
    pub sha: CommitSha,
    /// This is the text of the config at that commit.
    pub config: Option<Vec<u8>>,
    pub built_at: Time,
    pub artifacts: Vec<StoredArtifact>,
}

impl Snapshot {
    /// Returns the artifacts that were built for earlier commits, each with that commit.
    pub fn carried_over(&self) -> impl Iterator<Item = (&StoredArtifact, &CommitSha)> {
        let dated = self.artifacts.iter().filter_map(|artifact| Some((artifact, artifact.built_for.as_ref()?)));
        dated.filter(|(_, sha)| **sha != self.sha)
    }
}

pub struct NewSnapshot<'a> {
    pub branch: &'a str,
    pub sha: &'a CommitSha,
    pub config: Option<Vec<u8>>,
    pub built_at: Time,
    pub artifacts: Vec<StoredArtifact>,
}

struct SnapshotRow {
    id: SnapshotId,
    branch: String,
    sha: CommitSha,
    config: Option<Vec<u8>>,
    built_at: Time,
}

impl Store {
    /// A commit has a snapshot for each branch, since a workflow may build each branch for another environment.
    pub async fn snapshot(&self, repository: RepositoryId, branch: &str, sha: &CommitSha) -> Result<Option<Snapshot>> {
        let row = query_as!(
            SnapshotRow,
            "SELECT id, branch, sha, config, built_at FROM snapshots WHERE repository_id = $1 AND branch = $2 AND sha = $3",
            repository.0,
            branch,
            sha.as_str()
        );
        self.with_artifacts(row.fetch_optional(&self.pool).await?).await
    }

    pub async fn snapshot_by_id(&self, id: SnapshotId) -> Result<Option<Snapshot>> {
        let row = query_as!(SnapshotRow, "SELECT id, branch, sha, config, built_at FROM snapshots WHERE id = $1", id.0);
        self.with_artifacts(row.fetch_optional(&self.pool).await?).await
    }

    /// Returns the snapshot of the first of these commits that has one, from that branch or else the default branch. A
    /// branch that was never built may be another one renamed, so for that any branch's will do.
    pub async fn first_snapshot(
        &self,
        repository: RepositoryId,
        branch: &str,
        shas: &[CommitSha],
    ) -> Result<Option<Snapshot>> {
        let row = query_as!(
            SnapshotRow,
            "SELECT snapshots.id, branch, sha, config, built_at FROM snapshots JOIN repositories ON repositories.id = $1
             WHERE repository_id = $1 AND sha = ANY($3) AND (branch IN ($2, default_branch)
                 OR $2 <> default_branch AND NOT EXISTS (SELECT FROM baselines WHERE repository_id = $1 AND branch = $2))
             ORDER BY array_position($3, sha), branch <> $2, branch <> default_branch, snapshots.id DESC LIMIT 1",
            repository.0,
            branch,
            shas as _
        );
        self.with_artifacts(row.fetch_optional(&self.pool).await?).await
    }

    /// Returns the commits of a branch that have a snapshot, oldest first.
    pub async fn built_commits(&self, repository: RepositoryId, branch: &str) -> Result<Vec<CommitSha>> {
        let shas = query_scalar!(
            "SELECT sha FROM snapshots WHERE repository_id = $1 AND branch = $2 ORDER BY built_at, id",
            repository.0,
            branch
        );
        Ok(shas.fetch_all(&self.pool).await?)
    }

    /// Returns the branch's last snapshot up to that time.
    pub async fn snapshot_before(
        &self,
        repository: RepositoryId,
        branch: &str,
        except: Option<&CommitSha>,
        time: Time,
    ) -> Result<Option<Snapshot>> {
        let row = query_as!(
            SnapshotRow,
            "SELECT id, branch, sha, config, built_at FROM snapshots
             WHERE repository_id = $1 AND branch = $2 AND sha IS DISTINCT FROM $3 AND built_at <= $4
             ORDER BY built_at DESC, id DESC LIMIT 1",
            repository.0,
            branch,
            except.map(CommitSha::as_str),
            time
        );
        self.with_artifacts(row.fetch_optional(&self.pool).await?).await
    }

    pub async fn baseline(&self, repository: RepositoryId, branch: &str) -> Result<Option<Snapshot>> {
        let row = query_as!(
            SnapshotRow,
            "SELECT id, snapshots.branch, sha, config, built_at FROM baselines JOIN snapshots ON id = snapshot_id
             WHERE baselines.repository_id = $1 AND baselines.branch = $2",
            repository.0,
            branch
        );
        self.with_artifacts(row.fetch_optional(&self.pool).await?).await
    }

    pub async fn built_branches(&self, repository: RepositoryId) -> Result<Vec<String>> {
        let branches = query_scalar!("SELECT branch FROM baselines WHERE repository_id = $1 ORDER BY 1", repository.0);
        Ok(branches.fetch_all(&self.pool).await?)
    }

    /// Whether a branch has inherited the newest snapshot of the `former` default branch.
    pub async fn is_copy(&self, repository: RepositoryId, former: &str, branch: &str) -> Result<bool> {
        let is_copy = query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM snapshots JOIN (
                       SELECT sha, built_at FROM snapshots WHERE repository_id = $1 AND branch = $2 ORDER BY built_at DESC LIMIT 1
                   ) newest USING (sha, built_at)
                   WHERE repository_id = $1 AND branch = $3
               ) AS "exists!""#,
            repository.0,
            former,
            branch
        );
        Ok(is_copy.fetch_one(&self.pool).await?)
    }

    async fn with_artifacts(&self, row: Option<SnapshotRow>) -> Result<Option<Snapshot>> {
        let Some(SnapshotRow { id, branch, sha, config, built_at }) = row else { return Ok(None) };
        Ok(Some(Snapshot {
            id: Some(id),
            branch,
            sha,
            config,
            built_at,
            artifacts: self.artifacts_of(id, false).await?,
        }))
    }

    /// Returns the snapshot as the index and the timeline take it, with the templates that earlier ones have lent it.
    pub async fn completed_snapshot(&self, id: SnapshotId) -> Result<Option<Snapshot>> {
        let Some(snapshot) = self.snapshot_by_id(id).await? else { return Ok(None) };
        Ok(Some(Snapshot { artifacts: self.artifacts_of(id, true).await?, ..snapshot }))
    }

    async fn artifacts_of(&self, snapshot: SnapshotId, completed: bool) -> Result<Vec<StoredArtifact>> {
        let artifacts = query_as!(
            StoredArtifact,
            r#"SELECT id, name, workflow, fault, built_for, bytes, moved_out, lent_files FROM artifacts
               WHERE id = ANY(coalesce(
                   (SELECT completed_artifacts FROM snapshots WHERE id = $1 AND $2),
                   ARRAY(SELECT artifact_id FROM snapshot_artifacts WHERE snapshot_id = $1)
               )) ORDER BY name COLLATE "C", workflow COLLATE "C""#,
            snapshot.0,
            completed
        );
        Ok(artifacts.fetch_all(&self.pool).await?)
    }

    /// Replaces any earlier snapshot of that commit and branch.
    ///
    /// The branch's next snapshot may carry artifacts over from this one, so a change has it assembled again.
    pub async fn save_snapshot(
        &self,
        installation: InstallationId,
        repository: RepositoryId,
        snapshot: NewSnapshot<'_>,
    ) -> Result<Snapshot> {
        let NewSnapshot { branch, sha, config, built_at, artifacts } = snapshot;
        let mut transaction = self.pool.begin().await?;
        let id = query_scalar!(
            "INSERT INTO snapshots (repository_id, branch, sha, config, built_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (repository_id, sha, branch) DO UPDATE SET config = $4, built_at = $5 RETURNING id",
            repository.0,
            branch,
            sha.as_str(),
            config.as_deref(),
            built_at
        )
        .fetch_one(&mut *transaction)
        .await?;
        let next = query_scalar!(
            "WITH gone AS (DELETE FROM snapshot_artifacts WHERE snapshot_id = $1 AND artifact_id <> ALL($2) RETURNING 1),
             added AS (INSERT INTO snapshot_artifacts SELECT $1, unnest($2) ON CONFLICT DO NOTHING RETURNING 1)
             SELECT sha FROM snapshots WHERE repository_id = $3 AND branch = $4 AND id <> $1 AND built_at >= $5
                 AND EXISTS (TABLE gone UNION ALL TABLE added)
             ORDER BY built_at, id LIMIT 1",
            id.0,
            &column(&artifacts, |artifact| artifact.id.0),
            repository.0,
            branch,
            built_at
        )
        .fetch_optional(&mut *transaction)
        .await?;
        if let Some(next) = next {
            let task = Task::Baseline { branch: branch.to_owned(), sha: next };
            self.enqueue_within(&mut transaction, &Job::Repository { installation, repository, task }).await?;
        }
        transaction.commit().await?;
        Ok(Snapshot { id: Some(id), branch: branch.to_owned(), sha: sha.clone(), config, built_at, artifacts })
    }

    /// Leaves a deleted branch's snapshots to the retention. GitHub does not let the default branch be deleted.
    pub async fn forget_branch(&self, repository: RepositoryId, branch: &str) -> Result<()> {
        query!(
            "DELETE FROM baselines USING repositories
             WHERE id = repository_id AND id = $1 AND branch = $2 AND branch <> default_branch",
            repository.0,
            branch
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

pub(super) async fn set_baseline(
    transaction: &mut PgConnection,
    repository: RepositoryId,
    snapshot: &Snapshot,
) -> Result<()> {
    query!(
        "INSERT INTO baselines (repository_id, branch, snapshot_id) VALUES ($1, $2, $3)
         ON CONFLICT (repository_id, branch) DO UPDATE SET snapshot_id = $3",
        repository.0,
        snapshot.branch,
        snapshot.id.map(|id| id.0)
    )
    .execute(transaction)
    .await?;
    Ok(())
}

/// Gives a new default branch that has no baseline copies of the former one's snapshots. Renaming a branch starts no
/// run, and GitHub reports it as it does the choice of another branch.
pub(super) async fn inherit_snapshots(
    transaction: &mut PgConnection,
    repository: RepositoryId,
    former: &str,
    branch: &str,
) -> Result<()> {
    query!(
        "WITH originals AS (
             SELECT * FROM snapshots WHERE repository_id = $1 AND branch = $2
                 AND NOT EXISTS (SELECT FROM baselines WHERE repository_id = $1 AND branch = $3)
         ), copies AS (
             INSERT INTO snapshots (repository_id, branch, sha, config, built_at)
             SELECT $1, $3, sha, config, built_at FROM originals ORDER BY id
             ON CONFLICT (repository_id, sha, branch) DO UPDATE SET config = snapshots.config RETURNING id, sha
         ), pairs AS (
             SELECT originals.id AS original, copies.id AS copy FROM originals JOIN copies USING (sha)
         ), artifacts AS (
             INSERT INTO snapshot_artifacts SELECT copy, artifact_id FROM pairs JOIN snapshot_artifacts ON snapshot_id = original
             WHERE NOT EXISTS (SELECT FROM snapshot_artifacts WHERE snapshot_id = copy)
         ), baseline AS (
             INSERT INTO baselines SELECT $1, $3, copy FROM pairs JOIN baselines ON snapshot_id = original
         )
         INSERT INTO dropped_links
         SELECT $1, $3, kind, name, account, region, stack, certain, dropped_at FROM dropped_links
         WHERE repository_id = $1 AND branch = $2 AND EXISTS (TABLE pairs)",
        repository.0,
        former,
        branch
    )
    .execute(transaction)
    .await?;
    Ok(())
}
