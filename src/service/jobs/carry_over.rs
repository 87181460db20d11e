//! Which earlier artifacts still describe deployed stacks at a commit that did not upload them. A path filter can skip a
//! workflow or a single job, so an artifact stays until there is positive evidence against it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::scope::Scope;
use super::tree::{self, WORKFLOWS};
use super::{runs, sides, uploads};
use crate::analysis::config::Config;
use crate::service::ids::CommitSha;
use crate::service::run::Run;
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::snapshots::Snapshot;

/// A commit, with what its own runs have uploaded.
pub struct Build<'a> {
    pub sha: &'a CommitSha,
    pub config: &'a Config,
    pub runs: &'a [Run],
    pub artifacts: &'a [StoredArtifact],
}

/// Returns the artifacts of `one` that have no namesake in `other`.
pub fn lacking(one: &[StoredArtifact], other: &[StoredArtifact]) -> Vec<StoredArtifact> {
    one.iter().filter(|artifact| !other.iter().any(|other| other.is_namesake_of(artifact))).cloned().collect()
}

/// An artifact is retired when the config no longer wants its name, when its workflow's file is deleted, or when its
/// stacks turn up in an artifact with a new name.
pub async fn carried(scope: &Scope<'_>, earlier: &Snapshot, build: &Build<'_>) -> Result<Vec<StoredArtifact>> {
    let mut carried = Vec::new();
    for artifact in lacking(&earlier.artifacts, build.artifacts) {
        let built_for = artifact.built_for.as_ref().unwrap_or(&earlier.sha);
        if build.config.wants_artifact(&artifact.name) && !lost_its_workflow(scope, &artifact, built_for, build).await?
        {
            carried.push(artifact);
        }
    }
    let newcomers = lacking(build.artifacts, &earlier.artifacts);
    let mut renamed = Vec::new();
    for artifact in carried.iter().filter(|_| !newcomers.is_empty()) {
        // While its workflow stays, another workflow that builds the same stacks may deploy them elsewhere.
        if newcomers.iter().any(|new| new.workflow == artifact.workflow)
            || !has_workflow(scope, build.sha, &artifact.workflow).await?
        {
            renamed.push(artifact.clone());
        }
    }
    if !renamed.is_empty() {
        let old = Snapshot { artifacts: renamed, ..earlier.clone() };
        let succeeded = succeeded(scope, &old, &newcomers, build.config).await?;
        carried.retain(|artifact| !succeeded.contains(&(Some(artifact.workflow.clone()), artifact.name.clone())));
    }
    Ok(carried)
}

async fn has_workflow(scope: &Scope<'_>, sha: &CommitSha, workflow: &str) -> Result<bool> {
    Ok(workflow.starts_with(WORKFLOWS) && tree::find(scope, sha, workflow).await?.is_some())
}

/// A workflow that an organization requires has no file in the repository, so the file must have been there before.
async fn lost_its_workflow(
    scope: &Scope<'_>,
    artifact: &StoredArtifact,
    built_for: &CommitSha,
    build: &Build<'_>,
) -> Result<bool> {
    let workflow = &artifact.workflow;
    if build.runs.iter().any(|run| run.workflow == *workflow)
        || has_workflow(scope, build.sha, workflow).await?
        || !has_workflow(scope, built_for, workflow).await?
    {
        return Ok(false);
    }
    for run in build.runs.iter().filter(|run| run.failed() || !run.is_done()) {
        // This may be the same workflow under a new name.
        if !has_workflow(scope, built_for, &run.workflow).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Returns the workflow and the name of each old artifact that has a stack in the new ones. What cannot be read has none.
async fn succeeded(
    scope: &Scope<'_>,
    old: &Snapshot,
    new: &[StoredArtifact],
    config: &Config,
) -> Result<BTreeSet<(Option<String>, String)>> {
    if let Ok(_admission) = sides::admit(scope, &[new, &old.artifacts], 2).await?
        && let Ok(old) = sides::prepare_snapshot(scope, old).await?
        && let Ok(new) = sides::prepare(scope, new, config.clone()).await?
    {
        return scope.app.compute(move || new.side.succeeds(&old.side)).await;
    }
    Ok(BTreeSet::new())
}

/// Whether a commit before the snapshot's is still building an artifact that the snapshot will carry over.
pub async fn is_provisional(scope: &Scope<'_>, snapshot: &Snapshot, workflows: &BTreeSet<String>) -> Result<bool> {
    let runs = runs::of_pushes(scope, &snapshot.branch).await?;
    let is_later = |sha: &CommitSha, run: &Run| {
        *sha == snapshot.sha || runs.iter().any(|other| other.head_sha == *sha && other.created_at >= run.created_at)
    };
    let is_superseded = |run: &Run| {
        let mut own = snapshot.artifacts.iter().filter(|artifact| artifact.workflow == run.workflow).peekable();
        own.peek().is_some() && own.all(|artifact| artifact.built_for.as_ref().is_none_or(|sha| is_later(sha, run)))
    };
    Ok(runs.iter().any(|run| {
        workflows.contains(&run.workflow)
            && run.created_at < snapshot.built_at
            && uploads::is_awaited(scope, run)
            && !is_superseded(run)
    }))
}
