//! Notes why a commit of the default branch is not in the index, so that the pages can mark their data as old.

use anyhow::Result;

use super::scope::Scope;
use super::snapshot::NoTemplates;
use super::uploads;
use crate::analysis::text::{quoted, series};
use crate::service::ids::CommitSha;
use crate::service::run::Run;
use crate::service::store::failed_builds::BuildFault;

/// `lack` says why none of the commit's templates could be taken in, if that is so.
pub async fn note(scope: &Scope<'_>, sha: &CommitSha, runs: &[Run], lack: Option<&NoTemplates>) -> Result<()> {
    let Some(started_at) = runs.iter().map(|run| run.created_at).min() else { return Ok(()) };
    let failed: Vec<_> = runs.iter().filter(|run| run.failed()).cloned().collect();
    let uploaders = if failed.is_empty() { Vec::new() } else { uploads::uploaders(scope, &failed).await? };
    let of_workflow =
        |workflow: String| BuildFault { cause: format!("The run of {} did not succeed.", quoted(&workflow)), workflow };
    let is_first =
        async || anyhow::Ok(scope.store.baseline(scope.id(), &scope.repository.default_branch).await?.is_none());
    let cause = match lack {
        Some(NoTemplates::Unreadable { fault }) => Some(format!("Its templates cannot be read: {}.", quoted(fault))),
        // Once there are templates, a run that succeeds without any has most likely skipped that job.
        Some(NoTemplates::NoneUploaded) if is_first().await? => Some(match failed.is_empty() {
            true => "Its runs uploaded no artifact with a name that the App looks for.".to_owned(),
            false => format!(
                "The run of {} did not succeed, and no run uploaded templates.",
                series(failed.iter().map(|run| &run.workflow))
            ),
        }),
        _ => None,
    };
    let general = cause.map(|cause| BuildFault { workflow: String::new(), cause });
    let faults: Vec<_> = uploaders.into_iter().map(of_workflow).chain(general).collect();
    scope.store.save_build_faults(scope.id(), sha, started_at, &faults).await
}
