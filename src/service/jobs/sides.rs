//! From stored artifacts and a config to a side that the analysis can compare.

use anyhow::Result;

use super::scope::Scope;
use crate::analysis::config::Config;
use crate::analysis::files::Bundle;
use crate::analysis::{self, InputError, Side, limits};
use crate::service::github::repos::Content;
use crate::service::ids::CommitSha;
use crate::service::store::artifacts::{self, StoredArtifact};
use crate::service::store::links::{Links, as_indexed};
use crate::service::store::snapshots::Snapshot;

pub const CONFIG_PATH: &str = ".github/stackseam.yml";

/// The outer error is the service's own, and makes the job try again. The inner one is the input's, and is final.
pub type Reading<T> = Result<Result<T, InputError>>;

/// A side that has been read and evaluated once, for any number of comparisons.
pub struct PreparedSide {
    pub side: Side,
    /// These are in the form that the index holds.
    pub links: Links,
}

/// Returns the config's text at a commit.
pub async fn config_at(scope: &Scope<'_>, sha: &CommitSha) -> Result<Option<Vec<u8>>> {
    Ok(match scope.cached(format!("config {sha}"), scope.api.file(sha.as_str(), CONFIG_PATH)).await? {
        Content::Absent => None,
        Content::Text(text) => Some(text.into_bytes()),
        // These bytes stand in for the file, so that parsing refuses it for its size.
        Content::TooLarge => Some(vec![b' '; limits::CONFIG_BYTES + 1]),
    })
}

pub fn parse_config(text: Option<&[u8]>) -> Result<Config, InputError> {
    text.map_or_else(|| Ok(Config::default()), |bytes| Config::parse(CONFIG_PATH, bytes))
}

pub async fn bundles(scope: &Scope<'_>, stored: &[StoredArtifact]) -> Reading<Vec<Bundle>> {
    let (mut bundles, mut bytes_left) = (Vec::new(), limits::SIDE_BYTES);
    for artifact in stored {
        let (owned, files) = (artifact.clone(), scope.store.files_of(artifact.id).await?);
        let unpacked;
        (unpacked, bytes_left) =
            scope.app.compute(move || (artifacts::unpack(owned, files, &mut bytes_left), bytes_left)).await?;
        let Some(bundle) = unpacked? else {
            let limit = limits::mebibytes(limits::SIDE_BYTES);
            let cause = format!("the artifacts' templates add up to more than {limit}, which is the limit");
            return Ok(Err(InputError::new(&artifact.name, cause)));
        };
        bundles.push(bundle);
    }
    Ok(Ok(bundles))
}

pub async fn prepare(scope: &Scope<'_>, bundles: Vec<Bundle>, config: Config) -> Reading<PreparedSide> {
    let prepare = move || {
        let side = Side::prepare(bundles, config)?;
        Ok(PreparedSide { links: analysis::links(&side)?.into_iter().map(as_indexed).collect(), side })
    };
    scope.app.compute(prepare).await
}

pub async fn prepare_snapshot(scope: &Scope<'_>, snapshot: &Snapshot) -> Reading<PreparedSide> {
    match (bundles(scope, &snapshot.artifacts).await?, parse_config(snapshot.config.as_deref())) {
        (Ok(bundles), Ok(config)) => prepare(scope, bundles, config).await,
        (Err(error), _) | (_, Err(error)) => Ok(Err(error)),
    }
}
