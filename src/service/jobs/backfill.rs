//! Finds the templates of a branch's earlier commits: those that are stored, and those whose webhooks the App never got.

use std::collections::BTreeSet;

use anyhow::Result;

use super::scope::Scope;
use super::snapshot::{self, Assembled};
use super::{branch, sides, tree};
use crate::service::ids::CommitSha;
use crate::service::job::Task;
use crate::service::run::{Run, RunEvent};
use crate::service::store::snapshots::Snapshot;

/// At most this many earlier commits are fetched for the artifacts that a commit did not upload.
const SOURCES_FETCHED: usize = 20;

/// Stores a commit's templates. A `Baseline` job then decides whether they are the branch's newest, because those jobs of
/// one repository never run at once.
pub async fn commit(scope: &Scope<'_>, branch: &str, sha: &CommitSha, runs: &[Run]) -> Result<Assembled> {
    let assembled = snapshot::assemble(scope, branch, sha, runs).await?;
    if matches!(assembled, Assembled::Ready(_)) {
        scope.store.enqueue(&scope.job(Task::Baseline { branch: branch.to_owned(), sha: sha.clone() })).await?;
    }
    Ok(assembled)
}

/// Stores the commits from which `sha` carries artifacts over: the last to upload each. `own_runs` are those of `sha`, and
/// `branch_runs` the branch's latest `push` runs.
pub async fn sources(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    own_runs: &[Run],
    branch_runs: &[Run],
) -> Result<()> {
    let find = async {
        let baseline = scope.store.baseline(scope.id(), branch).await?.map(|baseline| baseline.built_at);
        // The baseline has the sources of later commits, and says nothing of earlier ones.
        let since = baseline.filter(|built_at| own_runs.iter().all(|run| run.created_at >= *built_at));
        let mut uploads = scope.api.latest_artifacts(since).await?;
        let last_run = own_runs.iter().map(|run| run.id).max();
        uploads.retain(|upload| {
            upload.workflow_run.as_ref().is_some_and(|run| {
                run.head_repository_id == Some(scope.id())
                    && run.head_branch.as_deref() == Some(branch)
                    && last_run.is_none_or(|last| run.id <= Some(last))
            }) && !upload.expired
        });
        if uploads.is_empty() {
            return anyhow::Ok(Vec::new());
        }
        uploads.sort_by_key(|upload| std::cmp::Reverse(upload.workflow_run.as_ref().and_then(|run| run.id)));
        let config = sides::parse_config(tree::config_at(scope, sha).await?.as_deref()).unwrap_or_default();
        let (mut seen, mut commits) = (BTreeSet::new(), Vec::new());
        for upload in uploads.iter().filter(|upload| config.wants_artifact(&upload.name)) {
            let Some(run) = &upload.workflow_run else { continue };
            let workflow = branch_runs.iter().find(|known| Some(known.id) == run.id).map(|known| &known.workflow);
            if seen.insert((workflow, &upload.name)) {
                commits.extend(run.head_sha.clone().filter(|source| source != sha && !commits.contains(source)));
            }
        }
        Ok(commits)
    };
    let sources: Vec<CommitSha> = scope.cached(format!("sources {branch} {sha}"), find).await?;
    for source in sources.iter().take(SOURCES_FETCHED).rev() {
        if scope.store.snapshot(scope.id(), branch, source).await?.is_none() {
            commit(scope, branch, source, &snapshot::own_runs(scope, branch, source, RunEvent::Push).await?).await?;
        }
    }
    Ok(())
}

/// Returns the stored snapshot of a commit or of its nearest ancestor that has one, however far back that is.
pub async fn nearest_stored(scope: &Scope<'_>, branch: &str, sha: &CommitSha) -> Result<Option<Snapshot>> {
    if let Some(snapshot) = scope.store.snapshot(scope.id(), branch, sha).await? {
        return Ok(Some(snapshot));
    }
    let history = branch::history(scope, sha).await?;
    if let Some(snapshot) = scope.store.first_snapshot(scope.id(), branch, &history).await? {
        return Ok(Some(snapshot));
    }
    for branch in [branch, &scope.repository.default_branch] {
        if let Some(ancestor) = last_ancestor(scope, &scope.store.built_commits(scope.id(), branch).await?, sha).await?
        {
            return scope.store.snapshot(scope.id(), branch, ancestor).await;
        }
    }
    Ok(None)
}

/// Of a branch's commits in their order, the ancestors of `sha` come first. Most often all of them are, so the last is
/// tried before the list is halved.
async fn last_ancestor<'a>(
    scope: &Scope<'_>,
    commits: &'a [CommitSha],
    sha: &CommitSha,
) -> Result<Option<&'a CommitSha>> {
    let (mut ancestors, mut others) = (0, commits.len());
    while ancestors < others {
        let tried = if others == commits.len() { others - 1 } else { ancestors.midpoint(others) };
        match branch::descends(scope, sha, &commits[tried]).await? {
            true => ancestors = tried + 1,
            false => others = tried,
        }
    }
    Ok(commits[..ancestors].last())
}
