//! The builds of a branch that lie between two of its commits, whether or not their templates are stored.

use std::collections::HashMap;

use anyhow::Result;

use crate::service::ids::{ArtifactId, CommitSha, RunId};
use crate::service::jobs::scope::Scope;
use crate::service::jobs::{backfill, branch, runs};
use crate::service::model::Time;
use crate::service::store::contents::StoredBuild;
use crate::service::store::snapshots::Snapshot;

#[derive(Clone)]
pub struct Build {
    pub sha: CommitSha,
    /// It has none while its templates are not stored.
    pub content: Option<String>,
    pub newest_artifact: Option<ArtifactId>,
}

pub struct Between {
    /// They are in the order of travel. The commit that is left is not among them, and the one that is reached is the last.
    pub builds: Vec<Build>,
    /// They run from new to old.
    pub is_rollback: bool,
    /// A run for the push of each of these commits failed.
    pub failed: Vec<CommitSha>,
}

/// Returns the build of a branch from which the way starts for an environment that runs `deployed`. If that is from
/// another branch, it is the last one that the two share.
pub async fn origin(scope: &Scope<'_>, deployed: &Snapshot, branch: &str) -> Result<Snapshot> {
    let find_fork = async {
        let Some(tip) = scope.store.baseline(scope.id(), branch).await? else { return Ok(None) };
        let Some(fork) = branch::merge_base(scope, &deployed.sha, &tip.sha).await? else { return Ok(None) };
        backfill::nearest_stored(scope, branch, &fork).await
    };
    let fork = if deployed.branch == branch { None } else { find_fork.await? };
    Ok(fork.unwrap_or_else(|| deployed.clone()))
}

pub async fn between(scope: &Scope<'_>, deployed: &Snapshot, end: &Snapshot) -> Result<Between> {
    let origin = origin(scope, deployed, &end.branch).await?;
    let (first, last) = (origin.built_at.min(end.built_at), origin.built_at.max(end.built_at));
    let runs = runs::of_pushes_since(scope, &end.branch, first).await?;
    // Times are whole seconds, and the ids of runs order the pushes of one second.
    let mut started: HashMap<&CommitSha, (Time, RunId)> = HashMap::new();
    for run in &runs {
        let own = (run.created_at, run.id);
        started.entry(&run.head_sha).and_modify(|earliest| *earliest = own.min(*earliest)).or_insert(own);
    }
    let mut builds = Vec::new();
    for StoredBuild { sha, built_at, content, newest_artifact } in
        scope.store.builds(scope.id(), &end.branch, first, last).await?
    {
        let run = started.remove(&sha).map(|(_, run)| run);
        builds.push(((built_at, run), Build { sha, content: Some(content), newest_artifact }));
    }
    let uploads =
        |workflow: &String| deployed.artifacts.iter().chain(&end.artifacts).any(|one| one.workflow == *workflow);
    for run in runs.iter().filter(|run| run.is_done() && uploads(&run.workflow)) {
        if let Some((time, id)) = started.remove(&run.head_sha).filter(|(time, _)| (first..=last).contains(time)) {
            builds.push(((time, Some(id)), Build { sha: run.head_sha.clone(), content: None, newest_artifact: None }));
        }
    }
    builds.sort_by_key(|(order, _)| *order);
    let mut builds: Vec<_> = builds.into_iter().map(|(_, build)| build).collect();

    let place = |builds: &[Build], snapshot: &Snapshot| builds.iter().position(|build| build.sha == snapshot.sha);
    let is_rollback = place(&builds, &origin).zip(place(&builds, end)).is_some_and(|(from, to)| to < from);
    if is_rollback {
        builds.reverse();
    }
    builds.truncate(place(&builds, end).map_or(usize::MAX, |to| to + 1));
    builds.drain(..place(&builds, &origin).map_or(0, |from| from + 1));
    let failed = runs.iter().filter(|run| run.failed()).map(|run| run.head_sha.clone()).collect();
    Ok(Between { builds, is_rollback, failed })
}
