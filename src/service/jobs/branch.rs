//! A branch's history: its pushes, and how commits descend from one another.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::runs;
use super::scope::Scope;
use crate::service::github::{self, repos::Push};
use crate::service::ids::CommitSha;
use crate::service::model::Time;

/// GitHub may take this long to start a commit's runs.
pub const START_DELAY: TimeDelta = TimeDelta::minutes(2);
/// For this long after a push, GitHub's test merge of a pull request may still have the tip before it.
pub const MERGE_LAG: TimeDelta = TimeDelta::seconds(30);

/// Returns a branch's pushes, newest first and back to some time before `since`.
pub async fn pushes(scope: &Scope<'_>, branch: &str, since: Time) -> Result<Vec<Push>> {
    let pushes = scope.api.pushes(branch, since - MERGE_LAG).await?;
    if !pushes.is_empty() {
        return Ok(pushes);
    }
    // On a server that logs no pushes, the branch's runs tell when it moved, though not of pushes that started none.
    let runs = runs::of_pushes(scope, branch).await?;
    let mut pushes: Vec<_> =
        runs.into_iter().map(|run| Push { after: run.head_sha, timestamp: run.created_at }).collect();
    if let Some(tip) = scope.api.tip(branch).await? {
        let history = history(scope, &tip).await?;
        pushes.retain(|push| history.contains(&push.after));
        if pushes.first().is_none_or(|push| push.after != tip) {
            pushes.insert(0, Push { after: tip, timestamp: Utc::now() });
        }
    }
    Ok(pushes)
}

pub async fn merge_base(scope: &Scope<'_>, left: &CommitSha, right: &CommitSha) -> Result<Option<CommitSha>> {
    scope.cached(format!("fork point {left} {right}"), scope.api.merge_base(left, right)).await
}

/// A commit that GitHub does not have has none. A run may state such a one, and a forced push may drop one.
pub async fn parents(scope: &Scope<'_>, sha: &CommitSha) -> Result<Vec<CommitSha>> {
    match scope.cached(format!("parents of {sha}"), scope.api.parents(sha)).await {
        Err(error) if github::is_not_found(&error) || github::is_status(&error, 422) => Ok(Vec::new()),
        parents => parents,
    }
}

/// Whether the history of `head` holds `commit`.
pub async fn descends(scope: &Scope<'_>, head: &CommitSha, commit: &CommitSha) -> Result<bool> {
    Ok(merge_base(scope, commit, head).await?.as_ref() == Some(commit))
}

/// Returns how many commits `head` has that `base` lacks.
pub async fn commits_ahead(scope: &Scope<'_>, head: &CommitSha, base: &CommitSha) -> Result<i64> {
    if head == base {
        return Ok(0);
    }
    scope.cached(format!("ahead {head} {base}"), scope.api.commits_ahead(head, base)).await
}

/// Returns a commit and up to 99 of its ancestors, newest first.
pub async fn history(scope: &Scope<'_>, sha: &CommitSha) -> Result<Vec<CommitSha>> {
    scope.cached(format!("ancestors {sha}"), scope.api.history(sha)).await
}
