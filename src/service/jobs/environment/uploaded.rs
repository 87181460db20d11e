//! The templates that a commit's own runs have uploaded.

use anyhow::Result;

use super::unknown::Missing;
use crate::service::ids::CommitSha;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::snapshot::{self, Assembled, NoTemplates};
use crate::service::jobs::{backfill, carry_over, runs, uploads};
use crate::service::run::Run;
use crate::service::store::snapshots::Snapshot;

/// Stores them. Returns `None` if the runs had nothing to build.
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
