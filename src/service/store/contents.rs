//! Digests that tell which builds have the same templates and config, without reading any.

use anyhow::Result;
use sqlx::{query_as, query_scalar};

use super::artifacts::StoredArtifact;
use super::columns::column;
use super::connection::Store;
use super::snapshots::Snapshot;
use crate::service::ids::{ArtifactId, CommitSha, RepositoryId};
use crate::service::model::Time;

pub struct StoredBuild {
    pub sha: CommitSha,
    pub built_at: Time,
    pub content: String,
    pub newest_artifact: Option<ArtifactId>,
}

impl Store {
    pub async fn content_of(&self, config: Option<&[u8]>, artifacts: &[StoredArtifact]) -> Result<String> {
        let ids = column(artifacts, |artifact| artifact.id.0);
        Ok(query_scalar!(r#"SELECT content_of($1, $2) AS "content!""#, config, &ids).fetch_one(&self.pool).await?)
    }

    pub async fn content(&self, snapshot: &Snapshot) -> Result<String> {
        self.content_of(snapshot.config.as_deref(), &snapshot.artifacts).await
    }

    /// Returns the branch's snapshots from `start` through `end`, oldest first.
    pub async fn builds(
        &self,
        repository: RepositoryId,
        branch: &str,
        start: Time,
        end: Time,
    ) -> Result<Vec<StoredBuild>> {
        let builds = query_as!(
            StoredBuild,
            r#"SELECT sha, built_at, content_of(config, array_agg(artifact_id)) AS "content!",
                   max(artifact_id) AS "newest_artifact: ArtifactId"
               FROM snapshots LEFT JOIN snapshot_artifacts ON snapshot_id = id
               WHERE repository_id = $1 AND branch = $2 AND built_at BETWEEN $3 AND $4 GROUP BY id ORDER BY built_at, id"#,
            repository.0,
            branch,
            start,
            end
        );
        Ok(builds.fetch_all(&self.pool).await?)
    }
}
