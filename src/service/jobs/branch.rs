//! A branch's history: its pushes, their runs, and how commits descend from one another.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::scope::Scope;
use crate::service::github::actions::Run;
use crate::service::github::repos::Push;
use crate::service::ids::CommitSha;
use crate::service::model::Time;

/// For this long after a push, GitHub's test merge of a pull request may still have the tip before it.
pub const MERGE_LAG: TimeDelta = TimeDelta::seconds(30);

/// Returns the latest runs for pushes to a branch, newest first and without those of forks.
pub async fn push_runs(scope: &Scope<'_>, branch: &str) -> Result<Vec<Run>> {
    let mut runs = scope.api.push_runs(branch).await?;
    runs.retain(|run| run.is_from(scope.id()) && run.is_on(branch));
    Ok(runs)
}

/// Returns a branch's pushes, newest first and back to some time before `since`.
pub async fn pushes(scope: &Scope<'_>, branch: &str, since: Time) -> Result<Vec<Push>> {
    let pushes = scope.api.pushes(branch, since - MERGE_LAG).await?;
    if !pushes.is_empty() {
        return Ok(pushes);
    }
    // On a server that logs no pushes, the branch's runs tell when it moved, though not of pushes that started none.
    let runs = push_runs(scope, branch).await?;
    let mut pushes: Vec<_> =
        runs.into_iter().map(|run| Push { after: run.head_sha, timestamp: run.created_at }).collect();
    if let Some(tip) = scope.api.tip(branch).await? {
        let history = scope.api.history(&tip).await?;
        pushes.retain(|push| history.contains(&push.after));
        if pushes.first().is_none_or(|push| push.after != tip) {
            pushes.insert(0, Push { after: tip, timestamp: Utc::now() });
        }
    }
    Ok(pushes)
}

pub async fn merge_base(scope: &Scope<'_>, left: &CommitSha, right: &CommitSha) -> Result<Option<CommitSha>> {
    scope.cached(format!("merge base {left} {right}"), scope.api.merge_base(left, right)).await
}

/// Whether the history of `head` holds `commit`.
pub async fn descends(scope: &Scope<'_>, head: &CommitSha, commit: &CommitSha) -> Result<bool> {
    Ok(merge_base(scope, commit, head).await?.as_ref() == Some(commit))
}
