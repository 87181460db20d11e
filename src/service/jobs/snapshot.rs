//! Assembles the templates of a branch's commit from its runs, and from earlier commits for workflows that did not run.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;

use super::scope::Scope;
use super::{branch, sides, uploads};
use crate::service::github::actions::{Run, RunEvent};
use crate::service::github::repos::Content;
use crate::service::ids::CommitSha;
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::snapshots::{NewSnapshot, Snapshot};

/// At most this many earlier commits are fetched for the workflows that a commit did not run.
const SOURCES_FETCHED: usize = 20;

pub enum Assembled {
    Ready(Snapshot),
    /// The commit's runs are under way.
    NotYet,
    Never(NoTemplates),
}

/// Why a commit has no templates.
pub enum NoTemplates {
    NoRun,
    NoneUploaded,
    NoneInArtifacts,
    Unreadable { fault: String },
}

/// Makes a commit's snapshot from its runs of one event as they are now. That is `Push`, or `MergeGroup` for a commit
/// that is still in the merge queue and so has runs only on the queue's own branch.
pub async fn assemble(scope: &Scope<'_>, branch: &str, sha: &CommitSha, event: RunEvent) -> Result<Assembled> {
    let mut runs = scope.api.runs_of(sha).await?;
    runs.retain(|run| run.is_from(scope.id()) && run.event == event && (!run.is_push() || run.is_on(branch)));
    let Some(built_at) = runs.iter().map(|run| run.created_at).min() else {
        return Ok(Assembled::Never(NoTemplates::NoRun));
    };
    let listed = uploads::list(scope, &runs).await?;
    let config = if listed.is_empty() { None } else { sides::config_at(scope, sha).await? };
    // A broken config is reported by the reviews that read it.
    let chosen = uploads::choose(&listed, &sides::parse_config(config.as_deref()).unwrap_or_default());
    let mut artifacts = uploads::fetch(scope, &chosen).await?;

    let earlier = scope.store.snapshot_before(scope.id(), branch, sha, built_at).await?;
    let mut lacking: Vec<_> = earlier.iter().flat_map(|snapshot| snapshot.artifacts.clone()).collect();
    lacking.retain(|old| artifacts.iter().all(|new| (&new.workflow, &new.name) != (&old.workflow, &old.name)));
    let may_add =
        |run: &Run| earlier.is_none() || artifacts.is_empty() || lacking.iter().any(|old| old.workflow == run.workflow);
    if runs.iter().any(|run| uploads::is_awaited(scope, run) && may_add(run)) {
        return Ok(Assembled::NotYet);
    }
    if let Some(fault) = artifacts.iter().find_map(|artifact| artifact.fault.clone()) {
        return Ok(Assembled::Never(NoTemplates::Unreadable { fault }));
    }
    if artifacts.is_empty() {
        return Ok(Assembled::Never(NoTemplates::NoneUploaded));
    }
    for artifact in lacking {
        if is_still_deployed(scope, &artifact, sha, &runs).await? {
            artifacts.push(artifact);
        }
    }
    artifacts.sort_by(|one, other| (&one.name, &one.workflow).cmp(&(&other.name, &other.workflow)));
    let snapshot = NewSnapshot { branch, sha, config, built_at, artifacts };
    scope.store.save_snapshot(scope.installation, scope.id(), snapshot).await.map(Assembled::Ready)
}

/// Stores the commits from which this one carries artifacts over: that of each workflow's newest successful run, oldest
/// first. `runs` are the branch's `push` runs. Returns those of the commits that have templates, newest first.
pub async fn assemble_sources<'a>(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    runs: &'a [Run],
) -> Result<Vec<&'a CommitSha>> {
    let Some(until) = runs.iter().filter(|run| run.head_sha == *sha).map(|run| run.created_at).max() else {
        return Ok(Vec::new());
    };
    let mut newest: Vec<_> = runs.iter().filter(|run| run.succeeded() && run.created_at <= until).collect();
    newest.sort_by_key(|run| (run.head_sha != *sha, Reverse((run.created_at, run.id))));
    let mut workflows = BTreeSet::new();
    newest.retain(|run| workflows.insert(&run.workflow) && run.head_sha != *sha);
    let mut sources = Vec::new();
    for run in newest.into_iter().take(SOURCES_FETCHED).rev() {
        let source = &run.head_sha;
        if scope.store.snapshot(scope.id(), branch, source).await?.is_some()
            || !uploads::list(scope, std::slice::from_ref(run)).await?.is_empty()
                && matches!(assemble(scope, branch, source, RunEvent::Push).await?, Assembled::Ready(_))
        {
            sources.insert(0, source);
        }
    }
    Ok(sources)
}

/// Whether a commit before the snapshot's is still building an artifact that the snapshot will carry over.
pub async fn is_provisional(scope: &Scope<'_>, snapshot: &Snapshot, workflows: &BTreeSet<String>) -> Result<bool> {
    let runs = branch::push_runs(scope, &snapshot.branch).await?;
    let is_superseded = |run: &Run| {
        let is_between = |later: &Run| later.created_at > run.created_at && later.created_at <= snapshot.built_at;
        let mut of_workflow = runs.iter().filter(|other| other.workflow == run.workflow);
        of_workflow.any(|other| other.head_sha == snapshot.sha || other.succeeded() && is_between(other))
    };
    Ok(runs.iter().any(|run| {
        workflows.contains(&run.workflow)
            && run.created_at < snapshot.built_at
            && uploads::is_awaited(scope, run)
            && !is_superseded(run)
    }))
}

/// An earlier artifact still holds if its workflow failed for this commit, or was left out by a path filter.
async fn is_still_deployed(
    scope: &Scope<'_>,
    artifact: &StoredArtifact,
    sha: &CommitSha,
    runs: &[Run],
) -> Result<bool> {
    let own: Vec<_> = runs.iter().filter(|run| run.workflow == artifact.workflow).collect();
    if !own.is_empty() {
        return Ok(!own.iter().any(|run| run.succeeded()));
    }
    let exists =
        async { scope.api.file(sha.as_str(), &artifact.workflow).await.map(|content| content != Content::Absent) };
    scope.cached(format!("exists {sha} {}", artifact.workflow), exists).await
}
