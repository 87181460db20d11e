//! The templates of artifacts, compressed and stored once for each content.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::sync::Arc;

use anyhow::Result;
use aws_lc_rs::digest;
use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use sqlx::{query, query_as, query_scalar};

use super::columns::{column, storable};
use super::connection::Store;
use crate::analysis::files::{Bundle, COMMIT_FILE};
use crate::analysis::template::Source;
use crate::service::ids::{ArtifactId, CommitSha, RepositoryId};

/// The paths of this many files that are no templates are noted for one artifact.
const MOST_OTHER_FILES: usize = 10_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredArtifact {
    pub id: ArtifactId,
    pub name: String,
    /// This is the path of the workflow that uploaded it.
    pub workflow: String,
    /// This says why it cannot be read. It then has no files.
    pub fault: Option<String>,
    /// It was built for this commit. An older release did not note this, nor `bytes`.
    pub built_for: Option<CommitSha>,
    /// This much of it counts against the limit on a side's JSON and YAML files.
    pub bytes: Option<i64>,
    /// A later artifact has taken over the stacks of these templates.
    pub moved_out: Vec<String>,
    /// An earlier artifact has lent it these templates.
    pub lent_files: Vec<String>,
}

impl StoredArtifact {
    /// An artifact is known by its name and its workflow, and a snapshot has its artifacts in that order.
    pub fn order(&self, other: &Self) -> Ordering {
        (&self.name, &self.workflow).cmp(&(&other.name, &other.workflow))
    }

    /// Whether the two are builds of one artifact.
    pub fn is_namesake_of(&self, other: &Self) -> bool {
        self.order(other).is_eq()
    }
}

/// A file as the database holds it.
pub struct PackedFile {
    path: String,
    hash: Vec<u8>,
    content: Vec<u8>,
}

/// What decides how much memory some artifacts need.
pub struct Size {
    pub bytes: u64,
    pub names: u64,
}

/// An artifact's contents, ready to be stored.
#[derive(Default)]
pub struct Packed {
    files: Vec<PackedFile>,
    other_files: Vec<String>,
    /// About this many exports and imports are in the files.
    names: i64,
}

pub fn pack(bundle: &Bundle) -> Result<Packed> {
    let pack_one = |source: &Arc<Source>| {
        let text = source.text().as_bytes();
        let mut content = Vec::new();
        DeflateEncoder::new(text, Compression::new(4)).read_to_end(&mut content)?;
        Ok(PackedFile {
            path: storable(&source.path),
            hash: digest::digest(&digest::SHA256, text).as_ref().to_vec(),
            content,
        })
    };
    let count_names = |text: &str| text.matches("Export").count() + text.matches("ImportValue").count();
    Ok(Packed {
        files: bundle.files.values().map(pack_one).collect::<Result<_>>()?,
        other_files: bundle.other_files.iter().take(MOST_OTHER_FILES).map(|path| storable(path)).collect(),
        names: bundle.files.values().map(|source| count_names(source.text()) as i64).sum(),
    })
}

impl PackedFile {
    pub fn unpack(self) -> Result<Arc<Source>> {
        let mut text = String::new();
        DeflateDecoder::new(self.content.as_slice()).read_to_string(&mut text)?;
        Ok(Arc::new(Source::new(self.path, text)))
    }
}

/// Lowers `bytes_left` by the size of the files, and returns `None` if they add up to more.
pub fn unpack(artifact: StoredArtifact, packed: Vec<PackedFile>, bytes_left: &mut u64) -> Result<Option<Bundle>> {
    let mut files = BTreeMap::new();
    for file in packed {
        let source = file.unpack()?;
        let Some(left) = bytes_left.checked_sub(source.text().len() as u64) else { return Ok(None) };
        *bytes_left = left;
        files.insert(source.path.clone(), source);
    }
    let StoredArtifact { name, workflow, moved_out, lent_files, .. } = artifact;
    Ok(Some(Bundle { name, workflow: Some(workflow), files, moved_out, lent_files, ..Bundle::default() }))
}

impl Store {
    pub async fn artifact(&self, repository: RepositoryId, id: ArtifactId) -> Result<Option<StoredArtifact>> {
        let artifact = query_as!(
            StoredArtifact,
            "SELECT id, name, workflow, fault, built_for, bytes, moved_out, lent_files FROM artifacts
             WHERE repository_id = $1 AND id = $2",
            repository.0,
            id.0
        );
        Ok(artifact.fetch_optional(&self.pool).await?)
    }

    pub async fn save_artifact(
        &self,
        repository: RepositoryId,
        artifact: &StoredArtifact,
        Packed { files, other_files, names }: &Packed,
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let insert = query!(
            "INSERT INTO artifacts (repository_id, id, name, workflow, fault, built_for, bytes, names, other_files)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING",
            repository.0,
            artifact.id.0,
            artifact.name,
            artifact.workflow,
            artifact.fault,
            artifact.built_for.as_ref().map(CommitSha::as_str),
            artifact.bytes,
            names,
            other_files
        );
        if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        // The lock keeps the retention from deleting a file that this artifact is about to share.
        let hashes = column(files, |file| file.hash.clone());
        let present = query_scalar!(
            "SELECT hash FROM files WHERE repository_id = $1 AND hash = ANY($2) FOR KEY SHARE",
            repository.0,
            &hashes
        );
        let present: BTreeSet<_> = present.fetch_all(&mut *transaction).await?.into_iter().collect();
        // Files are inserted in the order of their hashes, so that two jobs with the same new files cannot deadlock.
        let absent = files.iter().filter(|file| !present.contains(&file.hash));
        let new: BTreeMap<_, _> = absent.map(|file| (file.hash.as_slice(), file.content.as_slice())).collect();
        query!(
            "WITH contents AS (
                 INSERT INTO files (repository_id, hash, content) SELECT $1, * FROM unnest($3::bytea[], $4::bytea[])
                 ON CONFLICT DO NOTHING
             )
             INSERT INTO artifact_files (repository_id, artifact_id, path, hash)
             SELECT $1, $2, * FROM unnest($5::text[], $6::bytea[])",
            repository.0,
            artifact.id.0,
            column(new.keys(), |hash| *hash) as _,
            column(new.values(), |content| *content) as _,
            column(files, |file| file.path.as_str()) as _,
            &hashes
        )
        .execute(&mut *transaction)
        .await?;
        Ok(transaction.commit().await?)
    }

    pub async fn files_of(&self, artifact: ArtifactId) -> Result<Vec<PackedFile>> {
        let files = query_as!(
            PackedFile,
            "SELECT path, hash, content FROM artifact_files JOIN files USING (repository_id, hash) WHERE artifact_id = $1",
            artifact.0
        );
        Ok(files.fetch_all(&self.pool).await?)
    }

    /// The artifact must have a file at that path.
    pub async fn file_of(&self, artifact: ArtifactId, path: &str) -> Result<PackedFile> {
        let file = query_as!(
            PackedFile,
            "SELECT path, hash, content FROM artifact_files JOIN files USING (repository_id, hash)
             WHERE artifact_id = $1 AND path = $2",
            artifact.0,
            path
        );
        Ok(file.fetch_one(&self.pool).await?)
    }

    /// Returns the paths of its JSON and YAML files that were not kept.
    pub async fn other_files(&self, artifact: ArtifactId) -> Result<BTreeSet<String>> {
        let paths = query_scalar!("SELECT other_files FROM artifacts WHERE id = $1", artifact.0);
        Ok(paths.fetch_one(&self.pool).await?.into_iter().collect())
    }

    pub async fn paths_of(&self, artifacts: &[StoredArtifact]) -> Result<Vec<String>> {
        let ids = column(artifacts, |artifact| artifact.id.0);
        let paths = query_scalar!("SELECT path FROM artifact_files WHERE artifact_id = ANY($1) ORDER BY 1", &ids);
        Ok(paths.fetch_all(&self.pool).await?)
    }

    /// Returns the commit that the artifact says it was built from.
    pub async fn stated_commit(&self, artifact: ArtifactId) -> Result<Option<CommitSha>> {
        let content = query_scalar!(
            r#"SELECT content FROM artifact_files JOIN files USING (repository_id, hash)
               WHERE artifact_id = $1 AND '/' || path LIKE '%/' || $2 ORDER BY path COLLATE "C" LIMIT 1"#,
            artifact.0,
            COMMIT_FILE
        );
        let Some(content) = content.fetch_optional(&self.pool).await? else { return Ok(None) };
        let mut text = Vec::new();
        DeflateDecoder::new(content.as_slice()).take(1024).read_to_end(&mut text)?;
        let sha = text.trim_ascii();
        let is_sha = matches!(sha.len(), 40 | 64) && sha.iter().all(u8::is_ascii_hexdigit);
        Ok(is_sha.then(|| CommitSha::new(&String::from_utf8_lossy(sha))))
    }

    /// Where an older release noted no size, it goes by what templates usually compress to.
    pub async fn size_of(&self, artifacts: &[StoredArtifact]) -> Result<Size> {
        let size = query!(
            r#"SELECT coalesce(sum(names), 0)::bigint AS "names!", coalesce(sum(coalesce(bytes, (
                   SELECT 20 * sum(octet_length(content)) FROM artifact_files JOIN files USING (repository_id, hash)
                   WHERE artifact_id = id
               ))), 0)::bigint AS "bytes!"
               FROM artifacts WHERE id = ANY($1)"#,
            &column(artifacts, |artifact| artifact.id.0)
        );
        let size = size.fetch_one(&self.pool).await?;
        Ok(Size { bytes: size.bytes as u64, names: size.names as u64 })
    }

    /// Returns those of these workflows that have uploaded templates before.
    pub async fn uploaders(&self, repository: RepositoryId, workflows: &[&str]) -> Result<Vec<String>> {
        let paths = query_scalar!(
            r#"SELECT path AS "path!" FROM unnest($2::text[]) AS path
               WHERE EXISTS (SELECT FROM artifacts WHERE repository_id = $1 AND workflow = path)"#,
            repository.0,
            workflows as _
        );
        Ok(paths.fetch_all(&self.pool).await?)
    }
}
