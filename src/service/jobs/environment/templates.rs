//! The templates of a commit that is deployed, or is about to be.

use anyhow::Result;

use super::unknown::Missing;
use super::{stand_in, uploaded};
use crate::service::ids::{CommitSha, RunId};
use crate::service::jobs::scope::Scope;
use crate::service::jobs::snapshot;
use crate::service::model::Time;
use crate::service::run::RunEvent;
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
    if let Some(found) = uploaded::fetch(scope, branch, sha, &own).await?.or(stored.map(Ok)) {
        return Ok(found);
    }
    // A branch that is moved along the default branch has that one's commits.
    if let Some(built) = scope.store.snapshot(scope.id(), &scope.repository.default_branch, sha).await? {
        return Ok(Ok(built));
    }
    let until = own.iter().map(|run| run.created_at).min().unwrap_or(deployed_at);
    stand_in::of(scope, branch, sha, until, waiting.is_some()).await
}
