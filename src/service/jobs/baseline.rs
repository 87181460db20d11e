//! Keeps each branch's baseline, and the index of the default branch, up to date.

use anyhow::Result;
use chrono::Utc;

use super::scope::Scope;
use super::snapshot::{self, Assembled};
use super::{branch, carry_over, edits, environment, sides, timeline};
use crate::analysis::Inventory;
use crate::service::ids::CommitSha;
use crate::service::model::{Subject, Time};
use crate::service::run::RunEvent;
use crate::service::store::links::{LinkDiff, Links, NewBaseline};
use crate::service::store::snapshots::{NewSnapshot, Snapshot};

/// Takes in a pushed commit, and returns whether it has templates.
pub async fn ingest(scope: &Scope<'_>, branch: &str, sha: &CommitSha) -> Result<bool> {
    let runs = snapshot::own_runs(scope, branch, sha, RunEvent::Push).await?;
    let mut assembled = snapshot::assemble(scope, branch, sha, &runs).await?;
    if matches!(&assembled, Assembled::Never(cause) if cause.is_unbuilt())
        && let Some(remainder) = snapshot::remainder(scope, branch, sha, &runs).await?
    {
        let baseline = scope.store.baseline(scope.id(), branch).await?;
        let is_stored = scope.store.snapshot(scope.id(), branch, sha).await?.is_some();
        let built_at = match is_stored {
            true => Some(remainder.built_at),
            false => pushed_after(scope, branch, sha, remainder.built_at, baseline.as_ref()).await?,
        };
        if let Some(built_at) = built_at {
            let remainder = NewSnapshot { built_at: built_at.max(remainder.built_at), ..remainder };
            assembled = Assembled::Ready(scope.store.save_snapshot(scope.installation, scope.id(), remainder).await?);
        }
    }
    if let Assembled::Ready(snapshot) = &assembled {
        advance(scope, snapshot).await?;
    }
    let is_built = matches!(assembled, Assembled::Ready(_));
    environment::announce(scope, branch, sha, is_built).await?;
    let heads = scope.store.pulls_at(scope.id(), sha).await?.into_iter().filter(|pull| pull.head_branch == branch);
    let awaiting = scope.store.subjects_awaiting(scope.id(), sha).await?;
    for subject in heads.map(|pull| Subject::Pull(pull.number)).chain(awaiting) {
        scope.ask_for_review(subject).await?;
    }
    Ok(is_built)
}

/// Rebuilds the repository's rows in the index from its stored templates, if an older version derived them.
pub async fn reindex(scope: &Scope<'_>) -> Result<()> {
    let Some(snapshot) = scope.store.snapshot_to_reindex(scope.id()).await? else { return Ok(()) };
    // If this release cannot read the templates, the old rows are still the best knowledge there is.
    let Some(Inventory { links: after, .. }) = inventory_of(scope, &snapshot).await? else { return Ok(()) };
    let before = scope.store.indexed_links(scope.id()).await?;
    scope.store.reindex(scope.installation, scope.id(), &snapshot, &LinkDiff { before, after }).await
}

async fn inventory_of(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<Option<Inventory>> {
    let prepared = match sides::admit(scope, &[&snapshot.artifacts], 1).await? {
        Ok(_admission) => sides::prepare_snapshot(scope, snapshot).await?.map(|prepared| prepared.inventory),
        Err(error) => Err(error),
    };
    let inventory = prepared.inspect_err(|error| {
        tracing::warn!(branch = snapshot.branch, sha = %snapshot.sha, %error, "these templates cannot be a baseline");
    });
    Ok(inventory.ok())
}

/// Returns when the commit was pushed to the branch, unless it never was or the baseline's commit came later.
/// `about` is a time near that or before it.
async fn pushed_after(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    about: Time,
    baseline: Option<&Snapshot>,
) -> Result<Option<Time>> {
    let pushes = branch::pushes(scope, branch, about).await?;
    let place = |sha: &CommitSha| pushes.iter().position(|push| push.after == *sha);
    if let Some(own) = place(sha) {
        let is_overtaken = baseline.and_then(|baseline| place(&baseline.sha)).is_some_and(|later| later < own);
        return Ok((!is_overtaken).then_some(pushes[own].timestamp));
    }
    // The log may lag, or not reach back far enough. A tag's run gives the tag's name as its branch, and is in no log.
    let Some(tip) = scope.api.tip(branch).await? else { return Ok(None) };
    let follows_baseline = async || match baseline {
        Some(baseline) => branch::descends(scope, sha, &baseline.sha).await,
        None => Ok(true),
    };
    let is_newest = tip == *sha || branch::descends(scope, &tip, sha).await? && follows_baseline().await?;
    Ok(is_newest.then(|| about.min(Utc::now())))
}

/// Makes a snapshot its branch's baseline, unless a later commit's is.
pub async fn advance(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<()> {
    let baseline = scope.store.baseline(scope.id(), &snapshot.branch).await?;
    let Some(pushed_at) =
        pushed_after(scope, &snapshot.branch, &snapshot.sha, snapshot.built_at, baseline.as_ref()).await?
    else {
        return Ok(());
    };
    let is_default = snapshot.branch == scope.repository.default_branch;
    let retires = baseline.as_ref().is_some_and(|old| carry_over::retires(old, snapshot));
    let mut links = LinkDiff { before: Links::new(), after: Links::new() };
    let mut nest_watches = Vec::new();
    if is_default || scope.store.is_target(scope.id(), &snapshot.branch).await? {
        let Some(after) = inventory_of(scope, snapshot).await? else { return Ok(()) };
        let before = match baseline {
            None if !is_default => snapshot::branch_point(scope, &snapshot.sha).await?,
            baseline => baseline.filter(|baseline| baseline.id != snapshot.id),
        };
        // A later run of the baseline's own commit may have added an artifact.
        let former = match &before {
            None => {
                scope
                    .store
                    .snapshot_before(scope.id(), &snapshot.branch, Some(&snapshot.sha), snapshot.built_at)
                    .await?
            }
            before => before.clone(),
        };
        let former = former.map(|former| former.artifacts).unwrap_or_default();
        nest_watches = edits::announced(&after.nests, &edits::between(scope, &former, &snapshot.artifacts).await?);
        links.after = after.links;
        if is_default {
            // Otherwise the timeline would show the difference between two versions as this commit's doing.
            reindex(scope).await?;
            links.before = scope.store.indexed_links(scope.id()).await?;
        } else if let Some(before) = before {
            links.before = inventory_of(scope, &before).await?.map(|before| before.links).unwrap_or_default();
        }
    }
    let events = is_default.then(|| timeline::events(&links.before, &links.after));
    let baseline = NewBaseline { snapshot, links: &links, nest_watches, events, pushed_at, retires };
    scope.store.advance_baseline(scope.installation, scope.id(), baseline).await
}
