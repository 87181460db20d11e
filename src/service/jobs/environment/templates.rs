//! The templates of a commit that is deployed, or is about to be. A wrong stand-in would give false errors, so an earlier
//! build stands in only where nothing since needed building.

use anyhow::Result;

use super::unknown::Missing;
use crate::service::ids::{CommitSha, RunId};
use crate::service::jobs::scope::Scope;
use crate::service::jobs::snapshot::{self, Assembled, NoTemplates};
use crate::service::jobs::{backfill, branch, carry_over, runs, uploads};
use crate::service::model::Time;
use crate::service::run::{Run, RunEvent, RunStatus};
use crate::service::store::snapshots::Snapshot;

/// The runs of this many earlier commits are looked into, beyond those that are stored.
const ANCESTORS_FETCHED: usize = 20;

/// `deployed_at` is a time after the commit's push. `waiting` is a run that cannot end before the App has answered.
pub async fn at(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    deployed_at: Time,
    waiting: Option<RunId>,
) -> Result<Result<Snapshot, Missing>> {
    let stored = scope.store.snapshot(scope.id(), branch, sha).await?;
    // A snapshot that only carries artifacts over may have been made before the commit's run began.
    if let Some(built) = stored.clone().filter(|stored| stored.carried_over().count() < stored.artifacts.len()) {
        return Ok(Ok(built));
    }
    let mut own = snapshot::own_runs(scope, branch, sha, RunEvent::Push).await?;
    for run in own.iter_mut().filter(|run| Some(run.id) == waiting) {
        run.status = Some(RunStatus::Completed);
    }
    if let Some(found) = fetch(scope, branch, sha, &own).await?.or(stored.map(Ok)) {
        return Ok(found);
    }
    // A branch that is moved along the default branch has that one's commits.
    if let Some(built) = scope.store.snapshot(scope.id(), &scope.repository.default_branch, sha).await? {
        return Ok(Ok(built));
    }
    stand_in(scope, branch, sha, own.iter().map(|run| run.created_at).min().unwrap_or(deployed_at)).await
}

async fn stand_in(scope: &Scope<'_>, branch: &str, sha: &CommitSha, until: Time) -> Result<Result<Snapshot, Missing>> {
    let stored = backfill::nearest_stored(scope, branch, sha).await?.filter(|stored| stored.branch == branch);
    let mut runs = runs::of_pushes_until(scope, branch, until).await?;
    let uploaders = uploads::uploaders(scope, &runs).await?;
    runs.retain(|run| {
        uploaders.contains(&run.workflow)
            && run.head_sha != *sha
            && stored.as_ref().is_none_or(|stored| run.created_at >= stored.built_at && run.head_sha != stored.sha)
    });
    runs.dedup_by(|one, other| one.head_sha == other.head_sha);
    let (history, mut fetched) = (branch::history(scope, sha).await?, 0);
    for Run { head_sha: earlier, .. } in &runs {
        if fetched < ANCESTORS_FETCHED && (history.contains(earlier) || branch::descends(scope, sha, earlier).await?) {
            let own = snapshot::own_runs(scope, branch, earlier, RunEvent::Push).await?;
            if let Some(found) = fetch(scope, branch, earlier, &own).await? {
                return Ok(found);
            }
            fetched += 1;
        }
    }
    Ok(stored.ok_or_else(|| Missing::NeverBuilt { branch: branch.to_owned() }))
}

/// Stores what a commit's own runs have uploaded. Returns `None` if they had nothing to build.
pub async fn fetch(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    own: &[Run],
) -> Result<Option<Result<Snapshot, Missing>>> {
    let uploaders = uploads::uploaders(scope, own).await?;
    // The run that deploys the commit may be under way, and builds nothing.
    let own: Vec<_> = own.iter().filter(|run| run.is_done() || uploaders.contains(&run.workflow)).cloned().collect();
    let assemble = || Box::pin(snapshot::assemble(scope, branch, sha, &own));
    let mut assembled = assemble().await?;
    if matches!(&assembled, Assembled::Ready(built) if is_partial(scope, built).await?) {
        Box::pin(backfill::sources(scope, branch, sha, &own, &runs::of_pushes(scope, branch).await?)).await?;
        assembled = assemble().await?;
    }
    let build_failed = own.iter().any(|run| run.failed() && uploaders.contains(&run.workflow));
    Ok(match assembled {
        Assembled::Ready(snapshot) => Some(Ok(snapshot)),
        Assembled::NotYet => Some(Err(Missing::Building)),
        Assembled::Never(NoTemplates::Unreadable { fault }) => Some(Err(Missing::Unreadable { fault })),
        Assembled::Never(_) => build_failed.then_some(Err(Missing::NotUploaded)),
    })
}

/// Whether the commit's own runs uploaded only a part of the branch's artifacts. The rest may then come from a commit
/// that is not stored yet.
async fn is_partial(scope: &Scope<'_>, built: &Snapshot) -> Result<bool> {
    let newest = scope.store.baseline(scope.id(), &built.branch).await?;
    Ok(built.carried_over().next().is_some() || newest.is_some_and(|newest| carry_over::retires(&newest, built)))
}
