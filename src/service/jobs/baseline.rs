//! Keeps each branch's baseline, and the index of the default branch, up to date.

use anyhow::Result;
use chrono::Utc;

use super::scope::Scope;
use super::snapshot::{self, Assembled, NoTemplates};
use super::{branch, carry_over, edits, environment, failed_builds, lending, sides};
use crate::analysis::{InputError, Inventory};
use crate::service::ids::CommitSha;
use crate::service::job::Task;
use crate::service::model::{Subject, Time};
use crate::service::run::RunEvent;
use crate::service::store::links::{LinkDiff, Links, NewBaseline};
use crate::service::store::snapshots::{NewSnapshot, Snapshot};
use crate::service::store::timeline::Place;

/// Takes in a pushed commit, and returns whether it has templates.
pub async fn ingest(scope: &Scope<'_>, branch: &str, sha: &CommitSha) -> Result<bool> {
    let runs = snapshot::own_runs(scope, branch, sha, RunEvent::Push).await?;
    let mut assembled = snapshot::assemble(scope, branch, sha, &runs).await?;
    let mut lack = if let Assembled::Never(cause) = &assembled { Some(cause.clone()) } else { None };
    if lack.as_ref().is_some_and(NoTemplates::is_unbuilt)
        && let Some(remainder) = snapshot::remainder(scope, branch, sha, &runs).await?
    {
        let baseline = scope.store.baseline(scope.id(), branch).await?;
        let is_stored = scope.store.snapshot(scope.id(), branch, sha).await?.is_some();
        let built_at = match is_stored {
            true => Some(remainder.built_at),
            false => match place_of(scope, branch, sha, remainder.built_at, baseline.as_ref()).await? {
                Some(Place::Newest(pushed_at)) => Some(pushed_at),
                _ => None,
            },
        };
        if let Some(built_at) = built_at {
            let remainder = NewSnapshot { built_at: built_at.max(remainder.built_at), ..remainder };
            assembled = Assembled::Ready(scope.store.save_snapshot(scope.installation, scope.id(), remainder).await?);
        }
    }
    if let Assembled::Ready(snapshot) = &assembled
        && let Err(error) = advance(scope, snapshot).await?
    {
        lack = Some(NoTemplates::Unreadable { fault: error.to_string() });
    }
    if branch == scope.repository.default_branch {
        failed_builds::note(scope, sha, &runs, lack.as_ref()).await?;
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
    let Ok(inventory) = inventory_of(scope, &snapshot).await? else { return Ok(()) };
    scope.store.reindex(scope.installation, scope.id(), &snapshot, &inventory).await
}

async fn inventory_of(scope: &Scope<'_>, snapshot: &Snapshot) -> sides::Reading<Inventory> {
    let prepared = match sides::admit(scope, &[&snapshot.artifacts], 1).await? {
        Ok(_admission) => sides::prepare_snapshot(scope, snapshot).await?.map(|prepared| prepared.inventory),
        Err(error) => Err(error),
    };
    Ok(prepared.inspect_err(|error| {
        tracing::warn!(branch = snapshot.branch, sha = %snapshot.sha, %error, "these templates cannot be a baseline");
    }))
}

/// Returns `None` for a commit that was never pushed to the branch. `about` is a time near its push or before it.
async fn place_of(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    about: Time,
    baseline: Option<&Snapshot>,
) -> Result<Option<Place>> {
    let pushes = branch::pushes(scope, branch, about).await?;
    let position = |sha: &CommitSha| pushes.iter().position(|push| push.after == *sha);
    if let Some(own) = position(sha) {
        let is_overtaken = baseline.and_then(|baseline| position(&baseline.sha)).is_some_and(|later| later < own);
        return Ok(Some(if is_overtaken { Place::Earlier } else { Place::Newest }(pushes[own].timestamp)));
    }
    // The log may lag, or not reach back far enough. A tag's run gives the tag's name as its branch, and is in no log.
    let Some(tip) = scope.api.tip(branch).await? else { return Ok(None) };
    let is_newest = match baseline {
        _ if tip == *sha => true,
        _ if !branch::descends(scope, &tip, sha).await? => return Ok(None),
        Some(baseline) => branch::descends(scope, sha, &baseline.sha).await?,
        None => true,
    };
    Ok(Some(if is_newest { Place::Newest } else { Place::Earlier }(about.min(Utc::now()))))
}

/// Makes a snapshot its branch's baseline, unless a later commit's is, and gives one of the default branch its place in
/// the timeline. The inner error says why the branch's newest templates cannot be read.
pub async fn advance(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<Result<(), InputError>> {
    let baseline = scope.store.baseline(scope.id(), &snapshot.branch).await?;
    let place = place_of(scope, &snapshot.branch, &snapshot.sha, snapshot.built_at, baseline.as_ref()).await?;
    if let Some(Place::Newest(pushed_at)) = place
        && let Err(error) = replace_baseline(scope, snapshot, baseline, pushed_at).await?
    {
        return Ok(Err(error));
    }
    if let Some((id, place)) = snapshot.id.zip(place).filter(|_| snapshot.branch == scope.repository.default_branch) {
        scope.store.place_in_timeline(id, place).await?;
        scope.store.enqueue(&scope.job(Task::Timeline)).await?;
    }
    Ok(Ok(()))
}

async fn replace_baseline(
    scope: &Scope<'_>,
    snapshot: &Snapshot,
    baseline: Option<Snapshot>,
    pushed_at: Time,
) -> Result<Result<(), InputError>> {
    let is_default = snapshot.branch == scope.repository.default_branch;
    let retires = baseline.as_ref().is_some_and(|old| carry_over::retires(old, snapshot));
    let (mut inventory, mut before, mut nest_watches) = (None, Links::new(), Vec::new());
    if is_default || scope.store.is_target(scope.id(), &snapshot.branch).await? {
        let described = if is_default { &complete(scope, snapshot).await? } else { snapshot };
        let after = match inventory_of(scope, described).await? {
            Ok(after) => inventory.insert(after),
            Err(error) => return Ok(Err(error)),
        };
        let former = match baseline {
            None if !is_default => snapshot::branch_point(scope, &snapshot.sha).await?,
            baseline => baseline.filter(|baseline| baseline.id != snapshot.id),
        };
        nest_watches = edited_nests(scope, snapshot, after, former.clone()).await?;
        if is_default {
            // Otherwise the difference between two versions would count as what this commit dropped.
            reindex(scope).await?;
            before = scope.store.indexed_links(scope.id()).await?;
        } else if let Some(former) = former {
            before = inventory_of(scope, &former).await?.map(|former| former.links).unwrap_or_default();
        }
    }
    let links = LinkDiff { before: &before, after: inventory.as_ref().map_or(&before, |after| &after.links) };
    let indexed = inventory.as_ref().filter(|_| is_default);
    let baseline = NewBaseline { snapshot, links, nest_watches, indexed, pushed_at, retires };
    scope.store.advance_baseline(scope.installation, scope.id(), baseline).await.map(Ok)
}

/// Returns the snapshot with what the one before it in the timeline lends it, and notes that.
async fn complete(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<Snapshot> {
    let Some(id) = snapshot.id else { return Ok(snapshot.clone()) };
    let lender = match scope.store.preceding(id).await? {
        // The retention may have deleted the lender, and what it lent stays.
        None => scope.store.completed_snapshot(id).await?,
        earlier => earlier,
    };
    let completed = lending::completed(scope, snapshot, lender.as_ref()).await?;
    scope.store.save_completion(id, &completed).await?;
    Ok(completed)
}

async fn edited_nests(
    scope: &Scope<'_>,
    snapshot: &Snapshot,
    now: &Inventory,
    former: Option<Snapshot>,
) -> Result<Vec<String>> {
    // A later run of the baseline's own commit may have added an artifact.
    let former = match former {
        None => {
            scope.store.snapshot_before(scope.id(), &snapshot.branch, Some(&snapshot.sha), snapshot.built_at).await?
        }
        former => former,
    };
    let former = former.map(|former| former.artifacts).unwrap_or_default();
    Ok(edits::announced(&now.nests, &edits::between(scope, &former, &snapshot.artifacts).await?))
}
