//! The environments of each repository's config: what each runs, and whether the newest build can go there.

use anyhow::Result;
use sqlx::{query, query_as, query_scalar};

use super::columns::{column, storable};
use super::connection::Store;
use super::index_version::raise_index_version;
use crate::service::ids::{CommitSha, InstallationId, RepositoryId, SnapshotId};
use crate::service::model::{Conclusion, Time};

pub struct StoredEnvironment {
    pub name: String,
    /// It runs this commit.
    pub sha: Option<CommitSha>,
    pub deployed_at: Option<Time>,
    /// These are that commit's templates.
    pub snapshot_id: Option<SnapshotId>,
    pub content: Option<String>,
    /// The other fields are about this commit, and empty until it is judged.
    pub tip_sha: Option<CommitSha>,
    pub commits_behind: Option<i64>,
    pub conclusion: Option<Conclusion>,
    pub outcome: Option<String>,
    pub route: Vec<CommitSha>,
}

/// What an environment has come to run. It is empty where that is unknown.
#[derive(Default)]
pub struct Move {
    pub sha: Option<CommitSha>,
    pub deployed_at: Option<Time>,
    pub snapshot_id: Option<SnapshotId>,
    pub content: Option<String>,
    /// The open pull requests that watch any of these are reviewed again.
    pub announced: Vec<String>,
}

pub struct TipVerdict<'a> {
    pub sha: &'a CommitSha,
    pub commits_behind: Option<i64>,
    pub conclusion: Conclusion,
    pub outcome: &'a str,
    pub route: &'a [CommitSha],
}

impl Store {
    /// Returns them in the order of their names.
    pub async fn environments(&self, repository: RepositoryId) -> Result<Vec<StoredEnvironment>> {
        let environments = query_as!(
            StoredEnvironment,
            r#"SELECT name, sha, deployed_at, snapshot_id, content, tip_sha, commits_behind, conclusion, outcome,
                   route AS "route: Vec<CommitSha>"
               FROM environments WHERE repository_id = $1 ORDER BY name"#,
            repository.0
        );
        Ok(environments.fetch_all(&self.pool).await?)
    }

    pub async fn environment(&self, repository: RepositoryId, name: &str) -> Result<Option<StoredEnvironment>> {
        Ok(self.environments(repository).await?.into_iter().find(|stored| stored.name.eq_ignore_ascii_case(name)))
    }

    pub async fn environments_of(&self, installation: InstallationId) -> Result<Vec<(RepositoryId, String)>> {
        let rows = query!(
            "SELECT repository_id, name FROM environments JOIN repositories ON id = repository_id
             WHERE installation_id = $1 AND hidden_at IS NULL",
            installation.0
        );
        Ok(rows.map(|row| (row.repository_id, row.name)).fetch_all(&self.pool).await?)
    }

    /// Adds those that are new, and deletes all others.
    pub async fn set_environments(&self, repository: RepositoryId, names: &[&str]) -> Result<()> {
        query!(
            "WITH gone AS (DELETE FROM environments WHERE repository_id = $1 AND name <> ALL($2))
             INSERT INTO environments (repository_id, name) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING",
            repository.0,
            names as _
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn move_environment(
        &self,
        installation: InstallationId,
        repository: RepositoryId,
        name: &str,
        moved: &Move,
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        raise_index_version(&mut transaction, installation).await?;
        query!(
            "UPDATE environments SET sha = $3, deployed_at = $4, snapshot_id = $5, content = $6,
                 tip_sha = NULL, commits_behind = NULL, conclusion = NULL, outcome = NULL, route = '{}'
             WHERE repository_id = $1 AND name = $2",
            repository.0,
            name,
            moved.sha.as_ref().map(CommitSha::as_str),
            moved.deployed_at,
            moved.snapshot_id.map(|id| id.0),
            moved.content
        )
        .execute(&mut *transaction)
        .await?;
        let watchers = query_scalar!(
            "SELECT DISTINCT number FROM pull_links JOIN pulls ON (pulls.repository_id, number) = (pull_links.repository_id, pull_number)
             WHERE pulls.repository_id = $1 AND open AND name = ANY($2) ORDER BY 1",
            repository.0,
            &moved.announced
        );
        let pulls = column(watchers.fetch_all(&mut *transaction).await?, |number| (repository, number));
        self.enqueue_reviews(&mut transaction, installation, &pulls).await?;
        Ok(transaction.commit().await?)
    }

    /// Has the retention spare these branches' snapshots from that time on.
    pub async fn keep_for_environment(
        &self,
        repository: RepositoryId,
        name: &str,
        branches: &[String],
        since: Time,
    ) -> Result<()> {
        query!(
            "UPDATE environments SET kept_branches = $3, kept_since = $4 WHERE repository_id = $1 AND name = $2",
            repository.0,
            name,
            branches,
            since
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn save_tip_verdict(&self, repository: RepositoryId, name: &str, tip: &TipVerdict<'_>) -> Result<()> {
        query!(
            "UPDATE environments SET tip_sha = $3, commits_behind = $4, conclusion = $5, outcome = $6, route = $7
             WHERE repository_id = $1 AND name = $2",
            repository.0,
            name,
            tip.sha.as_str(),
            tip.commits_behind,
            tip.conclusion.name(),
            storable(tip.outcome),
            tip.route as _
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
