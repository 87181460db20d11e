//! From stored artifacts and a config to a side that the analysis can compare, within the instance's memory.

use anyhow::Result;

use super::scope::Scope;
use crate::analysis::config::{CONFIG_PATH, Config};
use crate::analysis::files::Bundle;
use crate::analysis::template::Source;
use crate::analysis::{InputError, Inventory, Side, limits};
use crate::service::memory::Admission;
use crate::service::store::artifacts::{self, Size, StoredArtifact};
use crate::service::store::links::as_indexed;
use crate::service::store::snapshots::Snapshot;

/// A side that is parsed, evaluated and compared takes up to about this many times the size of its text.
const MEMORY_PER_BYTE: u64 = 5;
/// Each export and import takes about this many bytes on top, with its matches in other repositories.
const MEMORY_PER_NAME: u64 = 2048;

/// The outer error is the service's own, and makes the job try again. The inner one is the input's, and is final.
pub type Reading<T> = Result<Result<T, InputError>>;

/// A side that has been read and evaluated.
pub struct PreparedSide {
    pub side: Side,
    /// Its links are in the form that the index holds.
    pub inventory: Inventory,
}

/// What is about to be deployed.
#[derive(Clone)]
pub struct Head {
    pub artifacts: Vec<StoredArtifact>,
    /// It has the stacks that the head was built with, and the policy that it is held to.
    pub config: Config,
}

impl Head {
    pub fn of(snapshot: &Snapshot, policy: &Config) -> Result<Self, InputError> {
        Ok(Self {
            artifacts: snapshot.artifacts.clone(),
            config: parse_config(snapshot.config.as_deref())?.under(policy),
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.artifacts.iter().map(|artifact| artifact.name.clone()).collect()
    }
}

pub fn parse_config(text: Option<&[u8]>) -> Result<Config, InputError> {
    text.map_or_else(
        || Ok(Config::default()),
        |bytes| Config::parse(CONFIG_PATH, bytes).map_err(|error| Source::decode(CONFIG_PATH, bytes).illustrate(error)),
    )
}

/// Gets the memory for holding `at_once` of these sides at a time. It must be kept for as long as any is prepared.
pub async fn admit<'a>(scope: &Scope<'a>, sides: &[&[StoredArtifact]], at_once: usize) -> Reading<Admission<'a>> {
    let mut sizes = Vec::new();
    for side in sides {
        let Size { bytes, names } = scope.store.size_of(side).await?;
        sizes.push(MEMORY_PER_BYTE * bytes.min(limits::SIDE_BYTES) + MEMORY_PER_NAME * names);
    }
    sizes.sort_unstable();
    let mebibytes = 1 + (sizes.iter().rev().take(at_once).sum::<u64>() >> 20) as u32;
    if mebibytes > scope.app.memory.largest {
        let name = sides.iter().copied().flatten().next().map_or("", |artifact| &artifact.name);
        return Ok(Err(too_large_for_memory(scope, name)));
    }
    Ok(Ok(scope.app.memory.admit(mebibytes).await?))
}

pub fn too_large_for_memory(scope: &Scope<'_>, artifact: &str) -> InputError {
    let setting = scope.app.settings.memory_mebibytes;
    let cause = format!("the templates need more memory than the service has; its STACKSEAM_MEMORY_MIB is {setting}");
    InputError::new(artifact, cause)
}

async fn bundles(scope: &Scope<'_>, stored: &[StoredArtifact]) -> Reading<Vec<Bundle>> {
    let (mut bundles, mut bytes_left) = (Vec::new(), limits::SIDE_BYTES);
    for artifact in stored {
        let (owned, files) = (artifact.clone(), scope.store.files_of(artifact.id).await?);
        let unpacked;
        (unpacked, bytes_left) =
            scope.app.compute(move || (artifacts::unpack(owned, files, &mut bytes_left), bytes_left)).await?;
        let Some(bundle) = unpacked? else { return Ok(Err(InputError::over_total(&artifact.name, &artifact.name))) };
        bundles.push(bundle);
    }
    Ok(Ok(bundles))
}

pub async fn prepare(scope: &Scope<'_>, artifacts: &[StoredArtifact], config: Config) -> Reading<PreparedSide> {
    let bundles = bundles(scope, artifacts).await?;
    let prepare = move || {
        let side = Side::prepare(bundles?, config)?;
        let mut inventory = Inventory::of(&side)?;
        inventory.links = inventory.links.into_iter().map(as_indexed).collect();
        Ok(PreparedSide { side, inventory })
    };
    scope.app.compute(prepare).await
}

pub async fn prepare_snapshot(scope: &Scope<'_>, snapshot: &Snapshot) -> Reading<PreparedSide> {
    match parse_config(snapshot.config.as_deref()) {
        Ok(config) => prepare(scope, &snapshot.artifacts, config).await,
        Err(error) => Ok(Err(error)),
    }
}
