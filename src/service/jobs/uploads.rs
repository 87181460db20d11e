//! From a commit's workflow runs to the artifacts that they uploaded, downloaded and stored.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::Utc;

use super::scope::Scope;
use crate::analysis::config::Config;
use crate::analysis::files;
use crate::analysis::{InputError, limits};
use crate::service::github::actions::{Artifact, Download, Run, RunConclusion};
use crate::service::store::artifacts::{self, StoredArtifact};

/// An artifact, and the run that uploaded it.
#[derive(Clone)]
pub struct Upload<'a> {
    pub run: &'a Run,
    pub artifact: Artifact,
}

/// Whether a run is under way and has made progress lately.
pub fn is_awaited(scope: &Scope<'_>, run: &Run) -> bool {
    !run.is_done() && run.updated_at + scope.app.settings.patience > Utc::now()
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
            let question =
                format!("artifacts {} {} {}", run.id, run.run_attempt.unwrap_or(1), run.updated_at.timestamp());
            scope.cached(question, scope.api.artifacts(run.id)).await?
        } else if uploaders.contains(&run.workflow) {
            scope.api.artifacts(run.id).await?
        } else {
            continue;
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

/// Stores what is not yet stored. An artifact that cannot be had comes back with a fault.
pub async fn fetch(scope: &Scope<'_>, uploads: &[Upload<'_>]) -> Result<Vec<StoredArtifact>> {
    let mut stored = Vec::new();
    for upload in uploads {
        stored.push(match scope.store.artifact(scope.id(), upload.artifact.id).await? {
            Some(known) => known,
            None => download(scope, upload).await?,
        });
    }
    if !stored.is_empty() && !scope.expects_templates {
        scope.store.expect_templates(scope.id()).await?;
    }
    Ok(stored)
}

async fn download(scope: &Scope<'_>, Upload { run, artifact }: &Upload<'_>) -> Result<StoredArtifact> {
    let (name, limit) = (artifact.name.clone(), scope.app.settings.artifact_bytes);
    let mut stored =
        StoredArtifact { id: artifact.id, name: name.clone(), workflow: run.workflow.clone(), fault: None };
    let download = if artifact.expired { Download::Expired } else { scope.api.download(artifact, limit).await? };
    let file = match download {
        Download::File(file) => file,
        // Neither of these faults is stored: the operator may raise the limit, and a 404 may pass.
        Download::Expired => return Ok(faulty(stored, &InputError::new(name, "the artifact has expired"))),
        Download::TooLarge => return Ok(faulty(stored, &InputError::too_large(&name, limit))),
    };
    let read = move || {
        let mut bytes_left = limits::SIDE_BYTES;
        files::open_file(&name, None, file, &mut bytes_left).map(|bundle| artifacts::pack(&bundle))
    };
    let packed = match scope.app.compute(read).await? {
        Ok(packed) => packed?,
        Err(fault) => {
            stored = faulty(stored, &fault);
            Vec::new()
        }
    };
    scope.store.save_artifact(scope.id(), &stored, &packed).await?;
    Ok(stored)
}

fn faulty(artifact: StoredArtifact, fault: &InputError) -> StoredArtifact {
    StoredArtifact { fault: Some(fault.to_string()), ..artifact }
}
