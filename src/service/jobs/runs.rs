//! A repository's workflow runs: those that GitHub lists, and those that only a webhook has told of so far.

use std::cmp::Reverse;

use anyhow::Result;

use super::scope::Scope;
use crate::service::ids::CommitSha;
use crate::service::run::Run;

pub async fn of_commit(scope: &Scope<'_>, sha: &CommitSha) -> Result<Vec<Run>> {
    Ok(merged(scope.api.runs_of(sha).await?, scope.store.runs_of(scope.id(), sha).await?))
}

/// Returns the latest runs for pushes to a branch, without those of forks.
pub async fn of_pushes(scope: &Scope<'_>, branch: &str) -> Result<Vec<Run>> {
    let mut runs = merged(scope.api.push_runs(branch).await?, scope.store.push_runs(scope.id(), branch).await?);
    runs.retain(|run| run.is_from(scope.id()) && run.is_on(branch));
    Ok(runs)
}

/// Returns the later state of each run, newest first.
fn merged(mut runs: Vec<Run>, heard: Vec<Run>) -> Vec<Run> {
    for mut run in heard {
        match runs.iter_mut().find(|listed| listed.id == run.id) {
            Some(listed) if listed.progress() < run.progress() => *listed = run,
            Some(_) => {}
            None => {
                run.is_unlisted = true;
                runs.push(run);
            }
        }
    }
    runs.sort_by_key(|run| Reverse((run.created_at, run.id)));
    runs
}
