//! Which earlier artifacts still describe deployed stacks at a commit that did not upload them. A path filter can skip a
//! workflow or a single job, so an artifact stays until there is positive evidence against it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::scope::Scope;
use super::{runs, sides, tree, uploads};
use crate::analysis::Succession;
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

/// Whether the later snapshot has lost an artifact.
pub fn retires(earlier: &Snapshot, later: &Snapshot) -> bool {
    !lacking(&earlier.artifacts, &later.artifacts).is_empty()
}

/// An artifact is retired when the config no longer wants its name, when its workflow's file is deleted, or when all its
/// stacks have turned up in other artifacts.
pub async fn carried(scope: &Scope<'_>, earlier: &Snapshot, build: &Build<'_>) -> Result<Vec<StoredArtifact>> {
    let mut kept = Vec::new();
    for artifact in lacking(&earlier.artifacts, build.artifacts) {
        if build.config.wants_artifact(&artifact.name) && !is_deleted(scope, &artifact.workflow, earlier, build).await?
        {
            kept.push(artifact);
        }
    }
    if kept.is_empty() || !has_new_files(scope, earlier, build).await? {
        return Ok(kept);
    }
    let (successions, mut carried) = (successions(scope, earlier, build).await?, Vec::new());
    for artifact in kept {
        carried.extend(without_moved_stacks(scope, artifact, &successions, build).await?);
    }
    Ok(carried)
}

/// Whether a workflow's file has gone since the earlier snapshot. If another has come, it may only have been renamed. A
/// workflow that an organization requires never had a file.
async fn is_deleted(scope: &Scope<'_>, workflow: &str, earlier: &Snapshot, build: &Build<'_>) -> Result<bool> {
    if build.runs.iter().any(|run| run.workflow == workflow) {
        return Ok(false);
    }
    let (before, now) = (tree::workflows(scope, &earlier.sha).await?, tree::workflows(scope, build.sha).await?);
    Ok(before.contains(workflow) && !now.contains(workflow) && now.is_subset(&before))
}

/// Only then can a stack have moved, which takes reading both sides to tell.
async fn has_new_files(scope: &Scope<'_>, earlier: &Snapshot, build: &Build<'_>) -> Result<bool> {
    for artifact in build.artifacts {
        let Some(old) = earlier.artifacts.iter().find(|old| old.is_namesake_of(artifact)) else { return Ok(true) };
        let before = scope.store.listing(old.id).await?;
        if scope.store.listing(artifact.id).await?.keys().any(|path| !before.contains_key(path)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// There are none if either side cannot be read.
async fn successions(scope: &Scope<'_>, earlier: &Snapshot, build: &Build<'_>) -> Result<Vec<Succession>> {
    if let Ok(_admission) = sides::admit(scope, &[build.artifacts, &earlier.artifacts], 2).await?
        && let Ok(old) = sides::prepare_snapshot(scope, earlier).await?
        && let Ok(new) = sides::prepare(scope, build.artifacts, build.config.clone()).await?
    {
        return scope.app.compute(move || new.side.successions(&old.side)).await;
    }
    Ok(Vec::new())
}

/// Returns `None` if nothing is left of the artifact.
async fn without_moved_stacks(
    scope: &Scope<'_>,
    mut artifact: StoredArtifact,
    successions: &[Succession],
    build: &Build<'_>,
) -> Result<Option<StoredArtifact>> {
    let own = successions.iter().filter(|stack| stack.from.0 == artifact.workflow && stack.from.1 == artifact.name);
    if own.clone().all(|stack| stack.to.is_none()) {
        return Ok(Some(artifact));
    }
    // While its workflow stays, another workflow that builds the same stacks may deploy them elsewhere.
    let has_workflow = tree::workflows(scope, build.sha).await?.contains(&artifact.workflow);
    let (moved, staying): (Vec<_>, Vec<_>) =
        own.partition(|stack| stack.to.as_ref().is_some_and(|to| to.0 == artifact.workflow || !has_workflow));
    let is_rebuilt = moved.iter().flat_map(|stack| &stack.to).any(|to| to.1 == artifact.name);
    if is_rebuilt || staying.is_empty() {
        return Ok(None);
    }
    let staying: BTreeSet<_> = staying.iter().map(|stack| &stack.path).collect();
    let paths: BTreeSet<_> = moved.iter().map(|stack| &stack.path).filter(|path| !staying.contains(path)).collect();
    if paths.is_empty() {
        return Ok(Some(artifact));
    }
    artifact.moved_out.extend(paths.into_iter().cloned());
    let files = scope.store.listing(artifact.id).await?;
    scope.store.derive_artifact(artifact, &files).await.map(Some)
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
