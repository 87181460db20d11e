//! Assembles the templates of a branch's commit from its runs, and from earlier commits for what those did not upload.

use anyhow::Result;

use super::carry_over::{self, Build};
use super::scope::Scope;
use super::{branch, download, runs, sides, tree, uploads};
use crate::service::ids::CommitSha;
use crate::service::model::Time;
use crate::service::run::{Run, RunEvent};
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::snapshots::{NewSnapshot, Snapshot};

pub enum Assembled {
    Ready(Snapshot),
    /// The commit's runs are under way.
    NotYet,
    Never(NoTemplates),
}

/// Why a commit has no templates.
#[derive(Clone)]
pub enum NoTemplates {
    NoRun,
    NoneUploaded,
    NoneInArtifacts,
    Unreadable { fault: String },
}

impl NoTemplates {
    /// Whether the commit has no artifacts at all, as opposed to some that are of no use.
    pub fn is_unbuilt(&self) -> bool {
        matches!(self, Self::NoRun | Self::NoneUploaded)
    }
}

/// Returns a commit's runs of one event. That is `Push`, or `MergeGroup` for a commit that is still in the merge queue and
/// so has runs only on the queue's own branch.
pub async fn own_runs(scope: &Scope<'_>, branch: &str, sha: &CommitSha, event: RunEvent) -> Result<Vec<Run>> {
    let mut runs = runs::of_commit(scope, sha).await?;
    runs.retain(|run| run.is_from(scope.id()) && run.event == event);
    // A default branch that no push has built may be another one renamed, whose runs keep the former name.
    let is_renamed = branch == scope.repository.default_branch
        && runs.iter().any(Run::is_push)
        && !runs.iter().any(|run| run.is_on(branch))
        && runs::of_pushes(scope, branch).await?.is_empty();
    runs.retain(|run| !run.is_push() || run.is_on(branch) || is_renamed);
    Ok(runs)
}

/// Returns the default branch's snapshot that a commit of another branch started from.
pub async fn branch_point(scope: &Scope<'_>, sha: &CommitSha) -> Result<Option<Snapshot>> {
    let history = branch::history(scope, sha).await?;
    scope.store.first_snapshot(scope.id(), &scope.repository.default_branch, &history).await
}

/// A branch's first build carries over from its branch point, if it uploads only a part of what the default branch does. With
/// any other artifact it may be building for another environment.
async fn inherited(
    scope: &Scope<'_>,
    branch: &str,
    sha: &CommitSha,
    own: &[StoredArtifact],
) -> Result<Option<Snapshot>> {
    let trunk = &scope.repository.default_branch;
    let is_part =
        |whole: &Snapshot| own.len() < whole.artifacts.len() && carry_over::lacking(own, &whole.artifacts).is_empty();
    match scope.store.baseline(scope.id(), trunk).await? {
        Some(baseline) if branch != trunk && is_part(&baseline) => branch_point(scope, sha).await,
        _ => Ok(None),
    }
}

/// Makes a commit's snapshot from its `own_runs` as they are now.
pub async fn assemble(scope: &Scope<'_>, branch: &str, sha: &CommitSha, runs: &[Run]) -> Result<Assembled> {
    let Some(built_at) = runs.iter().map(|run| run.created_at).min() else {
        return Ok(Assembled::Never(NoTemplates::NoRun));
    };
    let listed = uploads::list(scope, runs).await?;
    let text = if listed.is_empty() { None } else { tree::config_at(scope, sha).await? };
    // A broken config is reported by the reviews that read it.
    let config = sides::parse_config(text.as_deref());
    let mut artifacts = download::fetch(scope, &uploads::choose(&listed, &config.clone().unwrap_or_default())).await?;

    let earlier = scope.store.snapshot_before(scope.id(), branch, Some(sha), built_at).await?;
    let lacking = earlier.as_ref().map(|earlier| carry_over::lacking(&earlier.artifacts, &artifacts));
    let may_add = |run: &Run| {
        artifacts.is_empty()
            || lacking.as_ref().is_none_or(|lacking| lacking.iter().any(|old| old.workflow == run.workflow))
    };
    if runs.iter().any(|run| uploads::is_awaited(scope, run) && may_add(run)) {
        return Ok(Assembled::NotYet);
    }
    if let Some(fault) = artifacts.iter().find_map(|artifact| artifact.fault.clone()) {
        return Ok(Assembled::Never(NoTemplates::Unreadable { fault }));
    }
    if artifacts.is_empty() {
        return Ok(Assembled::Never(NoTemplates::NoneUploaded));
    }
    // Running all jobs again hides what the earlier attempt uploaded.
    let mut hidden = scope.store.snapshot(scope.id(), branch, sha).await?.map(own_artifacts).unwrap_or_default();
    hidden.retain(|artifact| runs.iter().any(|run| run.workflow == artifact.workflow));
    artifacts.extend(carry_over::lacking(&hidden, &artifacts));
    let earlier = match earlier {
        None => inherited(scope, branch, sha, &artifacts).await?,
        earlier => earlier,
    };
    if let Some(earlier) = &earlier {
        let config = config.or_else(|_| sides::parse_config(earlier.config.as_deref())).unwrap_or_default();
        let build = Build { sha, config: &config, runs, artifacts: &artifacts };
        artifacts.extend(carry_over::carried(scope, earlier, &build).await?);
    }
    artifacts.sort_by(StoredArtifact::order);
    let snapshot = NewSnapshot { branch, sha, config: text, built_at, artifacts };
    scope.store.save_snapshot(scope.installation, scope.id(), snapshot).await.map(Assembled::Ready)
}

fn own_artifacts(Snapshot { sha, mut artifacts, .. }: Snapshot) -> Vec<StoredArtifact> {
    artifacts.retain(|artifact| artifact.built_for.as_ref().is_none_or(|built_for| *built_for == sha));
    artifacts
}

/// Returns what is left of the snapshot before a commit that uploaded nothing, if that commit retires an artifact or
/// changes the config. Its time is that of the commit's own snapshot if it has one, and otherwise for the caller to set.
pub async fn remainder<'a>(
    scope: &Scope<'_>,
    branch: &'a str,
    sha: &'a CommitSha,
    runs: &[Run],
) -> Result<Option<NewSnapshot<'a>>> {
    let stored = scope.store.snapshot(scope.id(), branch, sha).await?;
    let built_at: Option<Time> = stored.as_ref().map(|stored| stored.built_at);
    let earlier = match stored.map(own_artifacts).zip(built_at) {
        Some((own, _)) if !own.is_empty() => None,
        Some((_, built_at)) => scope.store.snapshot_before(scope.id(), branch, Some(sha), built_at).await?,
        None => scope.store.baseline(scope.id(), branch).await?,
    };
    let Some(earlier) = earlier.filter(|earlier| !earlier.artifacts.is_empty()) else { return Ok(None) };
    let text = tree::config_at(scope, sha).await?;
    let Ok(config) = sides::parse_config(text.as_deref()) else { return Ok(None) };
    let artifacts = carry_over::carried(scope, &earlier, &Build { sha, config: &config, runs, artifacts: &[] }).await?;
    // After a failed build, the new config may describe templates that were never uploaded.
    let config = if runs.iter().any(Run::failed) { earlier.config.clone() } else { text };
    let differs = artifacts.len() < earlier.artifacts.len() || config != earlier.config;
    let remainder = NewSnapshot { branch, sha, config, built_at: built_at.unwrap_or(earlier.built_at), artifacts };
    Ok((differs || built_at.is_some()).then_some(remainder))
}
