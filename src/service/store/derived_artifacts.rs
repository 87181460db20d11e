//! Artifacts that no run uploaded: they are put together from the files of stored ones.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use sqlx::query;

use super::artifacts::StoredArtifact;
use super::columns::column;
use super::connection::Store;
use crate::service::ids::ArtifactId;

/// The hash of each file's content, by its path.
pub type Listing = BTreeMap<String, Vec<u8>>;

impl Store {
    pub async fn listing(&self, artifact: ArtifactId) -> Result<Listing> {
        let rows = query!("SELECT path, hash FROM artifact_files WHERE artifact_id = $1", artifact.0);
        Ok(rows.map(|row| (row.path, row.hash)).fetch_all(&self.pool).await?.into_iter().collect())
    }

    /// Stores a copy of an artifact with these files and with its present `moved_out` and `lent_files`. The copy's id is
    /// negative, so it is none of GitHub's, and follows from its content.
    pub async fn derive_artifact(&self, original: StoredArtifact, files: &Listing) -> Result<StoredArtifact> {
        let mut hasher = DefaultHasher::new();
        (original.id.0, &original.moved_out, &original.lent_files, files).hash(&mut hasher);
        let id = ArtifactId(hasher.finish().cast_signed() | i64::MIN);
        query!(
            "WITH copy AS (
                 INSERT INTO artifacts (id, repository_id, name, workflow, built_for, bytes, names, other_files, moved_out, lent_files)
                 SELECT $1, repository_id, name, workflow, built_for, CASE WHEN $6 = '{}'::text[] THEN bytes END, names,
                     other_files, $3, $6
                 FROM artifacts WHERE id = $2
                 ON CONFLICT DO NOTHING RETURNING repository_id
             )
             INSERT INTO artifact_files (repository_id, artifact_id, path, hash)
             SELECT repository_id, $1, path, hash FROM copy, unnest($4::text[], $5::bytea[]) AS files (path, hash)",
            id.0,
            original.id.0,
            &original.moved_out,
            column(files.keys(), String::as_str) as _,
            column(files.values(), Vec::as_slice) as _,
            &original.lent_files
        )
        .execute(&self.pool)
        .await?;
        Ok(StoredArtifact { id, ..original })
    }
}
