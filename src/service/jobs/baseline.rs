//! Keeps each branch's baseline, and the index of the default branch, up to date.

use anyhow::Result;
use chrono::Utc;

use super::scope::Scope;
use super::snapshot::{Assembled, assemble};
use super::{branch, sides, timeline};
use crate::service::github::actions::RunEvent;
use crate::service::ids::CommitSha;
use crate::service::model::{Subject, Time};
use crate::service::store::links::{LinkDiff, Links, NewBaseline};
use crate::service::store::snapshots::Snapshot;

/// Takes in a pushed commit, and returns whether it has templates.
pub async fn ingest(scope: &Scope<'_>, branch: &str, sha: &CommitSha) -> Result<bool> {
    let assembled = assemble(scope, branch, sha, RunEvent::Push).await?;
    if let Assembled::Ready(snapshot) = &assembled {
        advance(scope, snapshot).await?;
    }
    let heads = scope.store.pulls_at(scope.id(), sha).await?.into_iter().filter(|pull| pull.head_branch == branch);
    let awaiting = scope.store.subjects_awaiting(scope.id(), sha).await?;
    for subject in heads.map(|pull| Subject::Pull(pull.number)).chain(awaiting) {
        scope.ask_for_review(subject).await?;
    }
    Ok(matches!(assembled, Assembled::Ready(_)))
}

/// Rebuilds the repository's rows in the index from its stored templates, if an older version derived them.
pub async fn reindex(scope: &Scope<'_>) -> Result<()> {
    let Some(snapshot) = scope.store.snapshot_to_reindex(scope.id()).await? else { return Ok(()) };
    // If this release cannot read the templates, the old rows are still the best knowledge there is.
    let Some(after) = links_of(scope, &snapshot).await? else { return Ok(()) };
    let before = scope.store.indexed_links(scope.id()).await?;
    scope.store.reindex(scope.installation, scope.id(), &snapshot, &LinkDiff { before, after }).await
}

async fn links_of(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<Option<Links>> {
    let prepared = sides::prepare_snapshot(scope, snapshot).await?.inspect_err(|error| {
        tracing::warn!(branch = snapshot.branch, sha = %snapshot.sha, %error, "these templates cannot be a baseline");
    });
    Ok(prepared.ok().map(|side| side.links))
}

/// Returns when the commit was pushed to the branch, unless it never was or the baseline's commit came later.
async fn pushed_after(scope: &Scope<'_>, snapshot: &Snapshot, baseline: Option<&Snapshot>) -> Result<Option<Time>> {
    // A tag's run gives the tag's name as its branch, but its commit is in no branch's log.
    let pushes = branch::pushes(scope, &snapshot.branch, snapshot.built_at).await?;
    let is_baseline = |sha: &CommitSha| baseline.is_some_and(|baseline| baseline.sha == *sha);
    Ok(match pushes.iter().find(|push| push.after == snapshot.sha || is_baseline(&push.after)) {
        Some(push) => (push.after == snapshot.sha).then_some(push.timestamp),
        // The log may lag, or not reach back to the last push of a quiet branch.
        None => (scope.api.tip(&snapshot.branch).await?.as_ref() == Some(&snapshot.sha))
            .then(|| snapshot.built_at.min(Utc::now())),
    })
}

async fn advance(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<()> {
    let baseline = scope.store.baseline(scope.id(), &snapshot.branch).await?;
    let Some(pushed_at) = pushed_after(scope, snapshot, baseline.as_ref()).await? else { return Ok(()) };
    let is_default = snapshot.branch == scope.repository.default_branch;
    let mut links = LinkDiff { before: Links::new(), after: Links::new() };
    if is_default || scope.store.is_target(scope.id(), &snapshot.branch).await? {
        let Some(after) = links_of(scope, snapshot).await? else { return Ok(()) };
        links.after = after;
        if is_default {
            // Otherwise the timeline would show the difference between two versions as this commit's doing.
            reindex(scope).await?;
            links.before = scope.store.indexed_links(scope.id()).await?;
        } else if let Some(baseline) = baseline.filter(|baseline| baseline.id != snapshot.id) {
            links.before = links_of(scope, &baseline).await?.unwrap_or_default();
        }
    }
    let events = is_default.then(|| timeline::events(&links.before, &links.after));
    let baseline = NewBaseline { snapshot, links: &links, events, pushed_at };
    scope.store.advance_baseline(scope.installation, scope.id(), baseline).await
}
