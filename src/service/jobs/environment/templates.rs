//! The templates of a commit that is deployed, or is about to be.

use anyhow::Result;

use super::stand_in;
use super::unknown::Missing;
use crate::service::ids::{CommitSha, RunId};
use crate::service::jobs::scope::Scope;
use crate::service::jobs::snapshot::{self, Assembled, NoTemplates};
use crate::service::jobs::{backfill, carry_over, runs, uploads};
use crate::service::model::Time;
use crate::service::run::{Run, RunEvent};
use crate::service::store::snapshots::Snapshot;

/// `deployed_at` is a time after the commit's push. `waiting` is a run that cannot end before the App has answered.
pub async fn at(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    deployed_at: Time,
    waiting: Option<RunId>,
) -> Result<Result<Snapshot, Missing>> {
    let stored = scope.store.snapshot(scope.id(), branch, sha).await?;
    // The run that waits may have uploaded more since its last stage. And a snapshot that only carries artifacts over may
    // have been made before the commit's run began.
    let is_whole = |stored: &Snapshot| match waiting {
        Some(_) => stored.carried_over().next().is_none(),
        None => stored.carried_over().count() < stored.artifacts.len(),
    };
    if let Some(built) = stored.clone().filter(is_whole) {
        return Ok(Ok(built));
    }
    let mut own = snapshot::own_runs(scope, branch, sha, RunEvent::Push).await?;
    own.iter_mut().for_each(|run| run.is_held = Some(run.id) == waiting);
    if let Some(found) = fetch(scope, branch, sha, &own).await?.or(stored.map(Ok)) {
        return Ok(found);
    }
    // A branch that is moved along the default branch has that one's commits.
    if let Some(built) = scope.store.snapshot(scope.id(), &scope.repository.default_branch, sha).await? {
        return Ok(Ok(built));
    }
    let until = own.iter().map(|run| run.created_at).min().unwrap_or(deployed_at);
    stand_in::of(scope, branch, sha, until, waiting.is_some()).await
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
    let own: Vec<_> =
        own.iter().filter(|run| run.is_done() || run.is_held || uploaders.contains(&run.workflow)).cloned().collect();
    let assemble = || Box::pin(snapshot::assemble(scope, branch, sha, &own));
    let mut assembled = assemble().await?;
    if matches!(&assembled, Assembled::Ready(built) if is_partial(scope, built).await?) {
        Box::pin(backfill::sources(scope, branch, sha, &own, &runs::of_pushes(scope, branch).await?)).await?;
        assembled = assemble().await?;
    }
    let build_failed = own.iter().any(|run| (run.failed() || run.is_held) && uploaders.contains(&run.workflow));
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
