//! A repository's workflow runs: those that GitHub lists, and those that only a webhook has told of so far.

use std::cmp::Reverse;

use anyhow::Result;

use super::scope::Scope;
use crate::service::github::actions::Period;
use crate::service::ids::CommitSha;
use crate::service::model::Time;
use crate::service::run::Run;

/// A shorter list of runs is the whole list.
const PAGE: usize = 100;

pub async fn of_commit(scope: &Scope<'_>, sha: &CommitSha) -> Result<Vec<Run>> {
    Ok(merged(scope.api.runs_of(sha).await?, scope.store.runs_of(scope.id(), sha).await?))
}

/// Returns the latest runs for pushes to a branch, without those of forks.
pub async fn of_pushes(scope: &Scope<'_>, branch: &str) -> Result<Vec<Run>> {
    with_heard(scope, branch, scope.api.push_runs(branch, Period::Latest).await?).await
}

/// As `of_pushes`, but the latest up to that time.
pub async fn of_pushes_until(scope: &Scope<'_>, branch: &str, time: Time) -> Result<Vec<Run>> {
    let mut runs = with_heard(scope, branch, scope.api.push_runs(branch, Period::Until(time)).await?).await?;
    runs.retain(|run| run.created_at <= time);
    Ok(runs)
}

/// As `of_pushes`, but back to that time. The older ones take many requests, and are asked for once.
pub async fn of_pushes_since(scope: &Scope<'_>, branch: &str, time: Time) -> Result<Vec<Run>> {
    let mut runs = scope.api.push_runs(branch, Period::Latest).await?;
    if runs.last().is_some_and(|oldest| oldest.created_at >= time) && runs.len() >= PAGE {
        let question = format!("push runs {branch} {}", time.timestamp());
        runs = merged(scope.cached(question, scope.api.push_runs(branch, Period::Since(time))).await?, runs);
    }
    with_heard(scope, branch, runs).await
}

async fn with_heard(scope: &Scope<'_>, branch: &str, listed: Vec<Run>) -> Result<Vec<Run>> {
    let mut runs = merged(listed, scope.store.push_runs(scope.id(), branch).await?);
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
