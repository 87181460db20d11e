//! The templates of artifacts, compressed and stored once for each content.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::sync::Arc;

use anyhow::Result;
use aws_lc_rs::digest;
use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};

use super::{Store, column, storable};
use crate::analysis::bundle::Bundle;
use crate::analysis::template::Source;

#[derive(Debug, Clone, PartialEq, Eq, sqlx::FromRow)]
pub struct Stored {
    pub id: i64,
    pub name: String,
    /// The path of the workflow that uploaded it.
    pub workflow: String,
    /// Why it cannot be read.
    pub fault: Option<String>,
}

/// A file as the database holds it.
#[derive(sqlx::FromRow)]
pub struct Packed {
    path: String,
    hash: Vec<u8>,
    content: Vec<u8>,
}

pub fn pack(bundle: &Bundle) -> Result<Vec<Packed>> {
    let pack_one = |source: &Arc<Source>| {
        let text = source.text.as_bytes();
        let mut content = Vec::new();
        DeflateEncoder::new(text, Compression::new(4)).read_to_end(&mut content)?;
        Ok(Packed {
            path: storable(&source.path),
            hash: digest::digest(&digest::SHA256, text).as_ref().to_vec(),
            content,
        })
    };
    bundle.files.values().map(pack_one).collect()
}

/// `None` if the files add up to more than `budget`, which is lowered by their size.
pub fn unpack(artifact: Stored, packed: Vec<Packed>, budget: &mut u64) -> Result<Option<Bundle>> {
    let mut files = BTreeMap::new();
    for Packed { path, content, .. } in packed {
        let mut text = String::new();
        let size = DeflateDecoder::new(content.as_slice()).read_to_string(&mut text)?;
        let Some(left) = budget.checked_sub(size as u64) else { return Ok(None) };
        *budget = left;
        files.insert(path.clone(), Arc::new(Source::new(path, text)));
    }
    Ok(Some(Bundle { name: artifact.name, workflow: Some(artifact.workflow), files }))
}

impl Store {
    pub async fn artifact(&self, repository: i64, id: i64) -> Result<Option<Stored>> {
        let sql = "SELECT * FROM artifacts WHERE repository_id = $1 AND id = $2";
        Ok(sqlx::query_as(sql).bind(repository).bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn save_artifact(&self, repository: i64, artifact: &Stored, files: &[Packed]) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let sql = "INSERT INTO artifacts (repository_id, id, name, workflow, fault) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT DO NOTHING";
        let query = sqlx::query(sql).bind(repository).bind(artifact.id).bind(&artifact.name).bind(&artifact.workflow);
        if query.bind(&artifact.fault).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        // The lock keeps retention from taking a file that this artifact is about to share.
        let hashes = column(files, |file| file.hash.as_slice());
        let sql = "SELECT hash FROM files WHERE repository_id = $1 AND hash = ANY($2) FOR KEY SHARE";
        let present: Vec<Vec<u8>> =
            sqlx::query_scalar(sql).bind(repository).bind(&hashes).fetch_all(&mut *transaction).await?;
        let present: BTreeSet<_> = present.into_iter().collect();
        // In the order of their hashes, so that two jobs with the same new files cannot deadlock.
        let absent = files.iter().filter(|file| !present.contains(&file.hash));
        let new: BTreeMap<_, _> = absent.map(|file| (file.hash.as_slice(), file.content.as_slice())).collect();
        let sql = "WITH contents AS (
                       INSERT INTO files (repository_id, hash, content) SELECT $1, * FROM unnest($3::bytea[], $4::bytea[])
                       ON CONFLICT DO NOTHING
                   )
                   INSERT INTO artifact_files (repository_id, artifact_id, path, hash)
                   SELECT $1, $2, * FROM unnest($5::text[], $6::bytea[])";
        sqlx::query(sql)
            .bind(repository)
            .bind(artifact.id)
            .bind(column(new.keys(), |hash| *hash))
            .bind(column(new.values(), |content| *content))
            .bind(column(files, |file| file.path.as_str()))
            .bind(&hashes)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    pub async fn files_of(&self, artifact: i64) -> Result<Vec<Packed>> {
        let sql = "SELECT path, hash, content FROM artifact_files JOIN files USING (repository_id, hash) WHERE artifact_id = $1";
        Ok(sqlx::query_as(sql).bind(artifact).fetch_all(&self.pool).await?)
    }

    /// Those of these workflows that have uploaded templates before.
    pub async fn uploaders(&self, repository: i64, workflows: &[&str]) -> Result<Vec<String>> {
        let sql = "SELECT path FROM unnest($2::text[]) AS path
                   WHERE EXISTS (SELECT FROM artifacts WHERE repository_id = $1 AND workflow = path)";
        Ok(sqlx::query_scalar(sql).bind(repository).bind(workflows).fetch_all(&self.pool).await?)
    }
}
