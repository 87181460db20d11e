//! From a commit's workflow runs to the artifacts that they uploaded.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::Utc;

use super::scope::Scope;
use crate::analysis::config::Config;
use crate::service::github;
use crate::service::github::actions::Artifact;
use crate::service::run::{Run, RunConclusion};

/// An artifact, and the run that uploaded it.
#[derive(Clone)]
pub struct Upload<'a> {
    pub run: &'a Run,
    pub artifact: Artifact,
}

/// Whether a run is under way and has made progress lately.
pub fn is_awaited(scope: &Scope<'_>, run: &Run) -> bool {
    !run.is_done() && !run.is_held && run.updated_at + scope.app.settings.patience > Utc::now()
}

/// Returns the workflows of these runs that have uploaded templates before.
pub async fn uploaders(scope: &Scope<'_>, runs: &[Run]) -> Result<Vec<String>> {
    scope.store.uploaders(scope.id(), &runs.iter().map(|run| run.workflow.as_str()).collect::<Vec<_>>()).await
}

/// Lists every artifact of the runs that have ended, and of those that may be held up after their upload, as a deploy
/// that waits for approval is.
pub async fn list<'a>(scope: &Scope<'_>, runs: &'a [Run]) -> Result<Vec<Upload<'a>>> {
    let uploaders = if runs.iter().all(Run::is_done) { Vec::new() } else { uploaders(scope, runs).await? };
    let mut uploads = Vec::new();
    for run in runs.iter().filter(|run| run.conclusion != Some(RunConclusion::Skipped)) {
        let artifacts = if run.is_done() {
            let question = format!("uploads {} {} {}", run.id, run.attempt(), run.updated_at.timestamp());
            scope.cached(question, scope.api.artifacts(run.id)).await
        } else if run.is_held || uploaders.contains(&run.workflow) {
            scope.api.artifacts(run.id).await.map_err(Into::into)
        } else {
            continue;
        };
        let artifacts = match artifacts {
            // The run has been deleted.
            Err(error) if run.is_unlisted && github::is_not_found(&error) => continue,
            listed => listed?,
        };
        uploads.extend(artifacts.into_iter().map(|artifact| Upload { run, artifact }));
    }
    Ok(uploads)
}

/// Keeps the uploads whose names match the config's `artifacts`.
pub fn wanted<'a, 'b>(uploads: &'b [Upload<'a>], config: &Config) -> Vec<&'b Upload<'a>> {
    uploads.iter().filter(|upload| config.wants_artifact(&upload.artifact.name)).collect()
}

/// Chooses the artifacts to review: one of each name from each workflow.
pub fn choose<'a>(uploads: &[Upload<'a>], config: &Config) -> Vec<Upload<'a>> {
    let mut wanted = wanted(uploads, config);
    // Only one run of a workflow counts, since each may have merged another base. One that failed may lack artifacts,
    // and a merge is nearer to what will deploy than the head alone.
    let rank = |run: &Run| (!run.failed(), !run.is_push(), run.created_at, run.id);
    let mut best_runs = BTreeMap::new();
    for &&Upload { run, .. } in &wanted {
        best_runs.entry(&run.workflow).and_modify(|best| *best = rank(run).max(*best)).or_insert(rank(run));
    }
    wanted.retain(|upload| best_runs[&upload.run.workflow] == rank(upload.run));
    // Where two workflows build one stack the first counts, so the order must not depend on timing.
    wanted.sort_by_key(|&Upload { run, artifact }| {
        (&artifact.name, run.is_push(), &run.workflow, Reverse((artifact.created_at, artifact.id)))
    });
    let mut names = BTreeSet::new();
    wanted.into_iter().filter(|upload| names.insert((&upload.run.workflow, &upload.artifact.name))).cloned().collect()
}
