//! What counts as the head's side: which of its artifacts and which config, and what is missing from it.

use anyhow::Result;

use super::base::{BaseCommit, Checkout};
use super::context::ReviewContext;
use super::obstacle::{NoArtifacts, Obstacle};
use crate::analysis::config::{CONFIG_PATH, Config};
use crate::analysis::files::{COMMIT_FILE, file_name};
use crate::service::github::pulls::ChangedFile;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::tree::config_at;
use crate::service::jobs::uploads::{self, Upload};
use crate::service::run::{Run, RunConclusion};
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::snapshots::Snapshot;

/// Whether a workflow that uploads templates is running again for the head, as another attempt or as another run.
pub async fn is_rebuilding(review: &ReviewContext<'_>) -> Result<bool> {
    let ReviewContext { scope, runs, .. } = *review;
    let repeats = |run: &Run, earlier: &Run| {
        (&earlier.workflow, earlier.event) == (&run.workflow, run.event) && earlier.id < run.id && earlier.is_done()
    };
    let is_again = |run: &&Run| run.attempt() > 1 || runs.iter().any(|earlier| repeats(run, earlier));
    let again: Vec<_> = runs.iter().filter(|run| uploads::is_awaited(scope, run)).filter(is_again).cloned().collect();
    Ok(!again.is_empty() && !uploads::uploaders(scope, &again).await?.is_empty())
}

/// Whether a head that has no artifacts may yet get some.
pub async fn may_yet_upload(review: &ReviewContext<'_>) -> Result<bool> {
    let ReviewContext { scope, candidate, runs, .. } = *review;
    if review.is_building() || !review.expects_more_runs {
        return Ok(review.is_building());
    }
    if runs.iter().all(Run::is_push) {
        return Ok(true);
    }
    // GitHub starts the runs of one event together, and one of them has ended. Another is to come only if the target
    // has templates and no workflow that is known to upload them has run.
    Ok(uploads::uploaders(scope, runs).await?.is_empty()
        && scope.store.baseline(scope.id(), &candidate.base_branch).await?.is_some())
}

/// `others` are the uploads whose names the config does not match.
pub fn no_artifacts(review: &ReviewContext<'_>, others: &[Upload<'_>], policy: &Config) -> Obstacle {
    let unsuccessful = review.runs.iter().find(|run| run.failed() || !run.is_done());
    let cause = match unsuccessful.map(|run| (run, run.workflow.clone())) {
        Some((run, workflow)) if run.conclusion == Some(RunConclusion::ActionRequired) => {
            NoArtifacts::AwaitsApproval { workflow }
        }
        Some((run, workflow)) if run.is_done() => NoArtifacts::RunFailed { workflow },
        Some((_, workflow)) => NoArtifacts::RunStalled { workflow },
        None if review.runs.is_empty() => NoArtifacts::NoRun { is_merge_group: review.candidate.pull().is_none() },
        None => NoArtifacts::NoneMatches {
            patterns: policy.artifact_patterns().into_iter().map(|pattern| pattern.to_string()).collect(),
        },
    };
    Obstacle::NoArtifacts { cause, uploaded: others.iter().map(|upload| upload.artifact.name.clone()).collect() }
}

/// Where one workflow builds the head alone and another builds the same files from the merge, only the merge counts.
pub async fn without_repeated_pushes<'a>(
    scope: &Scope<'_>,
    uploads: Vec<Upload<'a>>,
    artifacts: Vec<StoredArtifact>,
) -> Result<(Vec<Upload<'a>>, Vec<StoredArtifact>)> {
    let is_push = |upload: &Upload<'_>| upload.run.is_push();
    if uploads.iter().all(is_push) || !uploads.iter().any(is_push) {
        return Ok((uploads, artifacts));
    }
    let mut contents = Vec::new();
    for artifact in &artifacts {
        let mut paths = scope.store.paths_of(std::slice::from_ref(artifact)).await?;
        paths.retain(|path| file_name(path) != COMMIT_FILE);
        contents.push((artifact.name.clone(), paths));
    }
    let merged: Vec<_> =
        uploads.iter().zip(&contents).filter(|(upload, _)| !is_push(upload)).map(|pair| pair.1).collect();
    let pairs = uploads.into_iter().zip(artifacts).zip(&contents);
    Ok(pairs.filter(|((upload, _), files)| !is_push(upload) || !merged.contains(files)).map(|(pair, _)| pair).unzip())
}

/// Returns the text of the config that the head's run had checked out.
pub async fn config_text(
    review: &ReviewContext<'_>,
    base: Option<(&BaseCommit, &Snapshot)>,
) -> Result<Option<Vec<u8>>> {
    let scope = review.scope;
    if let Some(Checkout::StatedMerge(merge)) = base.map(|(commit, _)| &commit.checkout) {
        return config_at(scope, merge).await;
    }
    let text = config_at(scope, &review.candidate.head_sha).await?;
    let Some((commit, base)) = base else { return Ok(text) };
    let is_config = |file: &ChangedFile| file.path == CONFIG_PATH || file.previous_path.as_deref() == Some(CONFIG_PATH);
    if commit.checkout == Checkout::Head || text == base.config || review.changed_files().await?.iter().any(is_config) {
        return Ok(text);
    }
    // A merge has the base's config unless the pull request changes it, and the head's commit may predate that config.
    if commit.sha == base.sha { Ok(base.config.clone()) } else { config_at(scope, &commit.sha).await }
}

/// Finds a run that failed or stalled, and whose workflow is known to upload templates.
pub async fn unfinished_upload<'a>(
    review: &ReviewContext<'a>,
    wanted: &[&Upload<'_>],
    chosen: &[Upload<'_>],
) -> Result<Option<&'a Run>> {
    let unsuccessful = review.runs.iter().filter(|run| run.failed() || !run.is_done());
    let unfinished: Vec<_> = unsuccessful.filter(|run| !is_made_up_for(run, review.runs, wanted, chosen)).collect();
    if unfinished.is_empty() {
        return Ok(None);
    }
    let uploaders = uploads::uploaders(review.scope, review.runs).await?;
    Ok(unfinished.into_iter().find(|run| uploaders.contains(&run.workflow)))
}

/// Whether another run of the workflow did all that this unsuccessful one was to do.
fn is_made_up_for(run: &Run, runs: &[Run], wanted: &[&Upload<'_>], chosen: &[Upload<'_>]) -> bool {
    let chosen: Vec<_> = chosen.iter().filter(|upload| upload.run.workflow == run.workflow).collect();
    let is_chosen = |name: &String| chosen.iter().any(|upload| upload.artifact.name == *name);
    let mut own = wanted.iter().filter(|upload| upload.run.id == run.id);
    match chosen.first() {
        Some(first) => first.run.succeeded() && own.all(|upload| is_chosen(&upload.artifact.name)),
        None => {
            runs.iter().any(|other| other.workflow == run.workflow && other.event == run.event && other.succeeded())
        }
    }
}
