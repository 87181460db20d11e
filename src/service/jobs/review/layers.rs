//! Stacked pull requests: the target is the branch of another pull request, the layer below.
//!
//! GitHub builds an upper layer on the test merge of the lower one, so the head holds the trunk as it is today, while the
//! target branch holds the trunk of when it was cut. What the trunk did in between is not the pull request's doing.

use anyhow::Result;

use super::base::{self, BaseCommit, Checkout};
use super::candidate::Candidate;
use super::drift::Drift;
use super::stop::Stop;
use crate::analysis::config::Config;
use crate::service::ids::CommitSha;
use crate::service::jobs::carry_over::{self, Build};
use crate::service::jobs::scope::Scope;
use crate::service::jobs::{backfill, download, tree, uploads};
use crate::service::model::{Pull, Time};
use crate::service::publish::WaitingFor;
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::snapshots::Snapshot;

#[derive(Clone)]
pub struct Layer {
    pub pull: Pull,
    trunk: String,
    /// If the base is the lower layer's own build, that build holds this much of the trunk.
    built_with: Option<Snapshot>,
    /// The lower layer has a newer head, and this is what was built for that.
    pub rebuilt: Option<Snapshot>,
}

pub async fn below(scope: &Scope<'_>, commit: &BaseCommit) -> Result<Option<Layer>> {
    let default_branch = &scope.repository.default_branch;
    if commit.branch == *default_branch || commit.checkout == Checkout::Head {
        return Ok(None);
    }
    let pulls = scope.store.pulls_from(scope.id(), &commit.branch, &commit.sha).await?;
    let Some(pull) = pulls.into_iter().find(|pull| pull.head_repository_id == Some(scope.id())) else {
        return Ok(None);
    };
    // The lower layer may itself sit on another.
    let is_on_trunk = scope.store.baseline(scope.id(), &pull.base_branch).await?.is_some()
        && !scope.store.is_head(scope.id(), &pull.base_branch).await?;
    let trunk = if is_on_trunk { pull.base_branch.clone() } else { default_branch.clone() };
    Ok(Some(Layer { pull, trunk, built_with: None, rebuilt: None }))
}

/// Returns the trunk's snapshot in a test merge: that of the stated commit, or else the newest when the run began.
async fn trunk_in(scope: &Scope<'_>, trunk: &str, merge: Option<&CommitSha>, began: Time) -> Result<Option<Snapshot>> {
    match merge {
        Some(merge) => backfill::nearest_stored(scope, trunk, merge).await,
        None => scope.store.snapshot_before(scope.id(), trunk, None, began).await,
    }
}

/// Returns what was built for the lower layer at `sha`, and notes in `layer` how much of the trunk that holds and any newer
/// build.
pub async fn base(
    scope: &Scope<'_>,
    layer: &mut Layer,
    sha: &CommitSha,
    policy: &Config,
) -> Result<Option<Snapshot>, Stop> {
    if layer.pull.open && layer.pull.head_sha != *sha {
        layer.rebuilt = match build_of(scope, &mut layer.clone(), layer.pull.head_sha.clone(), policy).await {
            Err(Stop::Wait(_)) => None,
            rebuilt => rebuilt?,
        };
    }
    build_of(scope, layer, sha.clone(), policy).await
}

/// Puts a side together from what the lower layer's `pull_request` runs uploaded, and from the trunk for what they did not.
async fn build_of(
    scope: &Scope<'_>,
    layer: &mut Layer,
    sha: CommitSha,
    policy: &Config,
) -> Result<Option<Snapshot>, Stop> {
    let mut runs = Candidate::of_pull(Pull { head_sha: sha.clone(), ..layer.pull.clone() }).runs(scope).await?;
    runs.retain(|run| !run.is_push());
    let uploaders = uploads::uploaders(scope, &runs).await?;
    let chosen = uploads::choose(&uploads::list(scope, &runs).await?, policy);
    let mut awaited = runs.iter().filter(|run| uploads::is_awaited(scope, run) && uploaders.contains(&run.workflow));
    if awaited.any(|run| chosen.iter().all(|upload| upload.run.workflow != run.workflow)) {
        return Err(WaitingFor::BaseTemplates.into());
    }
    let mut artifacts = download::fetch(scope, &chosen).await?;
    let Some(newest) = chosen.iter().max_by_key(|upload| upload.run.created_at) else { return Ok(None) };
    if artifacts.iter().any(|artifact| artifact.fault.is_some()) {
        return Ok(None);
    }
    let mut merge = scope.store.stated_commit(newest.artifact.id).await?;
    if let Some(stated) = merge.as_ref().filter(|stated| **stated != sha)
        && base::merged_into(scope, stated, &sha).await?.is_none()
    {
        merge = None;
    }
    let built_at = newest.run.created_at;
    layer.built_with = trunk_in(scope, &layer.trunk, merge.as_ref(), built_at).await?;
    let mut config = tree::config_at(scope, merge.as_ref().unwrap_or(&sha)).await?;
    if let Some(trunk) = &layer.built_with {
        let fork_point = backfill::nearest_stored(scope, &layer.trunk, &sha).await?;
        if merge.is_none() && fork_point.is_some_and(|fork_point| fork_point.config == config) {
            config.clone_from(&trunk.config);
        }
        let build = Build { sha: &sha, config: policy, runs: &runs, artifacts: &artifacts };
        artifacts.extend(carry_over::carried(scope, trunk, &build).await?);
    }
    artifacts.sort_by(StoredArtifact::order);
    Ok(Some(Snapshot { id: None, branch: layer.pull.head_branch.clone(), sha, config, built_at, artifacts }))
}

/// Returns how the trunk may have moved between the base and the head.
pub async fn drifts(scope: &Scope<'_>, layer: &Layer, commit: &BaseCommit) -> Result<Vec<Drift>> {
    let fork_point = backfill::nearest_stored(scope, &layer.trunk, &commit.sha).await?;
    let Some(in_base) = layer.built_with.clone().or(fork_point.clone()) else { return Ok(Vec::new()) };
    let mut in_head = match &commit.checkout {
        Checkout::StatedMerge(merge) => vec![trunk_in(scope, &layer.trunk, Some(merge), commit.merged_at).await?],
        // Only pull requests that GitHub knows as a stack are built on each other's merges.
        _ => vec![fork_point, trunk_in(scope, &layer.trunk, None, commit.merged_at).await?],
    };
    in_head.dedup_by_key(|snapshot| snapshot.as_ref().map(|snapshot| snapshot.id));
    let others = in_head.into_iter().flatten().filter(|snapshot| snapshot.id != in_base.id);
    Ok(others.map(|to| Drift { from: in_base.clone(), to }).collect())
}
