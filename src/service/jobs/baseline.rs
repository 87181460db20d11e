//! Stores the templates of a branch's commits, and keeps its baseline and the index up to date.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use chrono::Utc;

use super::{Scope, base, build, outside, timeline};
use crate::analysis::outside::Link;
use crate::analysis::text::quoted;
use crate::service::github::actions::Run;
use crate::service::github::repos::Content;
use crate::service::model::{Subject, Time};
use crate::service::store::artifacts::Stored;
use crate::service::store::links::Advance;
use crate::service::store::snapshots::Snapshot;

/// How many earlier commits are fetched for the workflows that a commit did not run.
const SOURCES_FETCHED: usize = 20;

pub enum Built {
    Ready(Snapshot),
    /// Its runs are under way.
    NotYet,
    /// Why there are no templates, as the end of a sentence.
    Never(String),
}

/// Which runs of a commit may speak for a branch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Pushes,
    /// The commit is a merge group's, so its checks' runs count too.
    Queue,
}

/// Makes a commit's snapshot from its runs as they are now.
pub async fn assemble(scope: &Scope<'_>, branch: &str, sha: &str, trust: Trust) -> Result<Built> {
    let mut runs = scope.api.runs_of(sha).await?;
    let event = if trust == Trust::Queue { "merge_group" } else { "push" };
    runs.retain(|run| run.is_from(scope.id()) && run.event == event && (trust == Trust::Queue || run.is_on(branch)));
    let Some(built_at) = runs.iter().map(|run| run.created_at).min() else {
        return Ok(Built::Never("no workflow ran for its push".to_owned()));
    };
    let uploads = build::uploads(scope, &runs).await?;
    let config = if uploads.is_empty() { None } else { build::config_at(scope, sha).await? };
    // A broken config is reported by the reviews that read it.
    let chosen = build::choose(&uploads, &build::parse_config(config.as_deref()).unwrap_or_default());
    let mut artifacts = build::fetch(scope, &chosen).await?;

    let earlier = scope.store.snapshot_before(scope.id(), branch, sha, built_at).await?;
    let lacking = |it: &Stored| artifacts.iter().all(|new| (&new.workflow, &new.name) != (&it.workflow, &it.name));
    let lacking: Vec<_> = earlier.iter().flat_map(|it| &it.artifacts).filter(|it| lacking(it)).cloned().collect();
    let may_add =
        |run: &Run| earlier.is_none() || artifacts.is_empty() || lacking.iter().any(|it| it.workflow == run.path);
    if runs.iter().any(|run| build::is_awaited(scope, run) && may_add(run)) {
        return Ok(Built::NotYet);
    }
    if let Some(fault) = artifacts.iter().find_map(|it| it.fault.as_ref()) {
        return Ok(Built::Never(format!("its artifact cannot be read ({})", quoted(fault))));
    }
    if artifacts.is_empty() {
        return Ok(Built::Never("its workflow runs uploaded none".to_owned()));
    }
    for artifact in lacking {
        if is_still_deployed(scope, &artifact, sha, &runs).await? {
            artifacts.push(artifact);
        }
    }
    artifacts.sort_by(|one, other| (&one.name, &one.workflow).cmp(&(&other.name, &other.workflow)));
    let snapshot = Snapshot { id: 0, branch: branch.to_owned(), sha: sha.to_owned(), config, built_at, artifacts };
    scope.store.save_snapshot(scope.installation, scope.id(), snapshot).await.map(Built::Ready)
}

/// Stores the commits from which this one carries artifacts over: that of each workflow's newest successful run, oldest
/// first. `runs` are the branch's own. Returns those of the commits that have templates, newest first.
pub async fn assemble_sources<'a>(scope: &Scope<'_>, branch: &str, sha: &str, runs: &'a [Run]) -> Result<Vec<&'a str>> {
    let Some(until) = runs.iter().filter(|run| run.head_sha == sha).map(|run| run.created_at).max() else {
        return Ok(Vec::new());
    };
    let mut newest: Vec<_> = runs.iter().filter(|run| run.succeeded() && run.created_at <= until).collect();
    newest.sort_by_key(|run| (run.head_sha != sha, Reverse((run.created_at, run.id))));
    let mut workflows = BTreeSet::new();
    newest.retain(|run| workflows.insert(&run.path) && run.head_sha != sha);
    let mut sources = Vec::new();
    for run in newest.into_iter().take(SOURCES_FETCHED).rev() {
        let source = run.head_sha.as_str();
        if scope.store.snapshot(scope.id(), branch, source).await?.is_some()
            || !build::uploads(scope, std::slice::from_ref(run)).await?.is_empty()
                && matches!(assemble(scope, branch, source, Trust::Pushes).await?, Built::Ready(_))
        {
            sources.insert(0, source);
        }
    }
    Ok(sources)
}

/// Whether a commit before the snapshot's is still building an artifact that the snapshot will carry over.
pub async fn is_provisional(scope: &Scope<'_>, snapshot: &Snapshot, workflows: &BTreeSet<&str>) -> Result<bool> {
    let runs = base::own_runs(scope, &snapshot.branch).await?;
    let is_outdone = |run: &Run| {
        let is_between = |it: &Run| it.created_at > run.created_at && it.created_at <= snapshot.built_at;
        runs.iter().any(|it| it.path == run.path && (it.head_sha == snapshot.sha || it.succeeded() && is_between(it)))
    };
    Ok(runs.iter().any(|run| {
        workflows.contains(run.path.as_str())
            && run.created_at < snapshot.built_at
            && build::is_awaited(scope, run)
            && !is_outdone(run)
    }))
}

/// An earlier artifact still holds if its workflow broke off for this commit, or was left out by a path filter.
async fn is_still_deployed(scope: &Scope<'_>, artifact: &Stored, sha: &str, runs: &[Run]) -> Result<bool> {
    let own: Vec<_> = runs.iter().filter(|run| run.path == artifact.workflow).collect();
    if !own.is_empty() {
        return Ok(!own.iter().any(|run| run.succeeded()));
    }
    let exists = async { scope.api.file(sha, &artifact.workflow).await.map(|content| content != Content::Absent) };
    scope.store.remembered(scope.id(), &format!("exists {sha} {}", artifact.workflow), exists).await
}

/// Takes in a pushed commit, and says whether it has templates.
pub async fn ingest(scope: &Scope<'_>, branch: &str, sha: &str) -> Result<bool> {
    let built = assemble(scope, branch, sha, Trust::Pushes).await?;
    if let Built::Ready(snapshot) = &built {
        advance(scope, snapshot).await?;
    }
    let heads = scope.store.pulls_at(scope.id(), sha).await?.into_iter().filter(|pull| pull.head_branch == branch);
    for subject in heads.map(|pull| Subject::Pull(pull.number)).chain(scope.store.awaiting(scope.id(), sha).await?) {
        scope.ask_for_review(subject).await?;
    }
    Ok(matches!(built, Built::Ready(_)))
}

/// When the commit was pushed to the branch, unless it never was or the baseline's commit came later.
async fn pushed_after(scope: &Scope<'_>, snapshot: &Snapshot, baseline: Option<&Snapshot>) -> Result<Option<Time>> {
    // A tag's run gives the tag's name as its branch, and is in no branch's log.
    let pushes = base::pushes(scope, &snapshot.branch, snapshot.built_at).await?;
    let newest =
        pushes.iter().find(|push| push.after == snapshot.sha || baseline.is_some_and(|it| it.sha == push.after));
    Ok(match newest {
        Some(push) => (push.after == snapshot.sha).then_some(push.timestamp),
        // The log may lag, or not reach back to the last push of a quiet branch.
        None => (scope.api.tip(&snapshot.branch).await?.as_ref() == Some(&snapshot.sha))
            .then(|| snapshot.built_at.min(Utc::now())),
    })
}

async fn advance(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<()> {
    let baseline = scope.store.baseline(scope.id(), &snapshot.branch).await?;
    let Some(pushed_at) = pushed_after(scope, snapshot, baseline.as_ref()).await? else { return Ok(()) };
    let is_default = snapshot.branch == scope.repository.default_branch;
    let (mut before, mut after) = (BTreeSet::<Link>::new(), BTreeSet::new());
    if is_default || scope.store.is_target(scope.id(), &snapshot.branch).await? {
        after = match outside::links_of(scope, snapshot).await? {
            Ok(links) => links,
            Err(error) => {
                tracing::warn!(branch = snapshot.branch, sha = snapshot.sha, %error, "these templates cannot be a baseline");
                return Ok(());
            }
        };
        if is_default {
            before = scope.store.indexed_links(scope.id()).await?;
        } else if let Some(baseline) = baseline.filter(|it| it.id != snapshot.id) {
            before = outside::links_of(scope, &baseline).await?.unwrap_or_default();
        }
    }
    let changed = before.symmetric_difference(&after).map(|link| link.name.as_str()).collect();
    let index = is_default.then(|| (&after, timeline::events(&before, &after)));
    scope.store.advance(scope.installation, scope.id(), Advance { snapshot, changed, index, pushed_at }).await
}
