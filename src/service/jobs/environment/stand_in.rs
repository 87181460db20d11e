//! The earlier build that stands in for a commit without one. A wrong stand-in would give false errors, so there is none
//! if the commits since may have changed a template.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::unknown::Missing;
use super::uploaded;
use crate::service::github::repos::Changes;
use crate::service::ids::CommitSha;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::{backfill, branch, runs, signs, snapshot, uploads};
use crate::service::model::Time;
use crate::service::run::{Run, RunEvent};
use crate::service::store::snapshots::Snapshot;

/// The runs of this many earlier commits are looked into, beyond those that are stored.
const ANCESTORS_FETCHED: usize = 20;
/// One run of a push may reach the gate this much sooner than GitHub tells of another.
const RUNS_APPEAR_WITHIN: TimeDelta = TimeDelta::seconds(10);
/// GitHub starts no run for a push whose commit message has one of these.
const SKIP_MARKS: [&str; 7] =
    ["[skip ci]", "[ci skip]", "[no ci]", "[skip actions]", "[actions skip]", "skip-checks:true", "skip-checks: true"];

/// `until` is the time of the commit's push, or a later one. With `may_wait`, the caller asks again while the answer is `Building`.
pub async fn of(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    until: Time,
    may_wait: bool,
) -> Result<Result<Snapshot, Missing>> {
    let build = match last_build(scope, branch, sha, until).await? {
        Ok(build) => build,
        missing => return Ok(missing),
    };
    let Changes { files, messages } = scope.api.changes(&build.sha, sha).await?;
    if files.iter().all(|file| file.path.ends_with(".md")) {
        return Ok(Ok(build));
    }
    let push = branch::pushes(scope, branch, build.built_at).await?.into_iter().find(|push| push.after == *sha);
    if may_wait && Utc::now() - push.as_ref().map_or(until, |push| push.timestamp) < RUNS_APPEAR_WITHIN {
        return Ok(Err(Missing::Building));
    }
    // Only a workflow's own path filter vouches that a change to a program leaves its templates as they were. It never
    // sees a commit in the middle of a push, or one that asks to be skipped.
    let is_skipped = |message: &String| SKIP_MARKS.iter().any(|mark| message.to_lowercase().contains(mark));
    let is_filtered = push.is_some() && !messages.iter().any(is_skipped);
    Ok(if is_filtered && !files.iter().any(signs::edits_template) { Ok(build) } else { Err(Missing::Skipped) })
}

async fn last_build(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    until: Time,
) -> Result<Result<Snapshot, Missing>> {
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
            if let Some(found) = uploaded::fetch(scope, branch, earlier, &own).await? {
                return Ok(found);
            }
            fetched += 1;
        }
    }
    Ok(stored.ok_or_else(|| Missing::NeverBuilt { branch: branch.to_owned() }))
}
