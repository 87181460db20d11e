//! From a commit's workflow runs to the templates that they uploaded.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::Utc;

use super::Scope;
use crate::analysis::bundle::Bundle;
use crate::analysis::config::Config;
use crate::analysis::side::Side;
use crate::analysis::template::too_large;
use crate::analysis::{InputError, limits};
use crate::service::github::actions::{Artifact, Download, Run};
use crate::service::github::repos::Content;
use crate::service::store::artifacts::{self, Stored};
use crate::service::store::snapshots::Snapshot;

pub const CONFIG_PATH: &str = ".github/stackseam.yml";

/// An artifact, and the run that uploaded it.
#[derive(Clone)]
pub struct Upload<'a> {
    pub run: &'a Run,
    pub artifact: Artifact,
}

/// Whether a run is under way and has shown life lately.
pub fn is_awaited(scope: &Scope<'_>, run: &Run) -> bool {
    !run.is_done() && run.updated_at + scope.app.settings.patience > Utc::now()
}

/// The workflows of these runs that have uploaded templates before.
pub async fn uploaders(scope: &Scope<'_>, runs: &[Run]) -> Result<Vec<String>> {
    scope.store.uploaders(scope.id(), &runs.iter().map(|run| run.path.as_str()).collect::<Vec<_>>()).await
}

/// Every artifact of the runs that have ended, and of those that may be held up after their upload, as a deploy
/// that waits for approval is.
pub async fn uploads<'a>(scope: &Scope<'_>, runs: &'a [Run]) -> Result<Vec<Upload<'a>>> {
    let uploaders = if runs.iter().all(Run::is_done) { Vec::new() } else { uploaders(scope, runs).await? };
    let mut uploads = Vec::new();
    for run in runs.iter().filter(|run| run.conclusion.as_deref() != Some("skipped")) {
        let artifacts = if run.is_done() {
            let question =
                format!("artifacts {} {} {}", run.id, run.run_attempt.unwrap_or(1), run.updated_at.timestamp());
            scope.store.remembered(scope.id(), &question, scope.api.artifacts(run.id)).await?
        } else if uploaders.contains(&run.path) {
            scope.api.artifacts(run.id).await?
        } else {
            continue;
        };
        uploads.extend(artifacts.into_iter().map(|artifact| Upload { run, artifact }));
    }
    Ok(uploads)
}

/// The artifacts to review, one of each name from each workflow.
pub fn choose<'a>(uploads: &[Upload<'a>], config: &Config) -> Vec<Upload<'a>> {
    let wanted = || uploads.iter().filter(|it| config.wants_artifact(&it.artifact.name));
    // Of a workflow's runs one counts, since each may have merged another base. One that broke off may lack artifacts,
    // and a merge is nearer to what will deploy.
    let rank = |run: &Run| (!run.broke_off(), run.event != "push", run.created_at, run.id);
    let mut best_runs = BTreeMap::new();
    for Upload { run, .. } in wanted() {
        best_runs.entry(&run.path).and_modify(|best| *best = rank(run).max(*best)).or_insert(rank(run));
    }
    let mut candidates: Vec<_> = wanted().filter(|it| best_runs[&it.run.path] == rank(it.run)).collect();
    // Of a stack that two workflows build the first counts, so the order must not depend on timing.
    candidates.sort_by_key(|it| {
        (&it.artifact.name, it.run.event == "push", &it.run.path, Reverse((it.artifact.created_at, it.artifact.id)))
    });
    let mut names = BTreeSet::new();
    candidates.into_iter().filter(|it| names.insert((&it.run.path, &it.artifact.name))).cloned().collect()
}

/// Stores what is not yet stored. An artifact that cannot be had comes back with a fault.
pub async fn fetch(scope: &Scope<'_>, uploads: &[Upload<'_>]) -> Result<Vec<Stored>> {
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

async fn download(scope: &Scope<'_>, Upload { run, artifact }: &Upload<'_>) -> Result<Stored> {
    let (name, limit) = (artifact.name.clone(), scope.app.settings.artifact_bytes);
    let mut stored = Stored { id: artifact.id, name: name.clone(), workflow: run.path.clone(), fault: None };
    let download = if artifact.expired { Download::Expired } else { scope.api.download(artifact, limit).await? };
    let file = match download {
        Download::File(file) => file,
        // Neither of these is stored: the limit may be raised.
        Download::Expired => return Ok(faulty(stored, &InputError::new(name, "the artifact has expired"))),
        Download::TooLarge => return Ok(faulty(stored, &too_large(&name, limit))),
    };
    let read = move || {
        let mut budget = limits::SIDE_BYTES;
        Bundle::from_file(&name, file, &mut budget).map(|bundle| artifacts::pack(&bundle))
    };
    let files = match scope.app.compute(read).await? {
        Ok(files) => files?,
        Err(fault) => {
            stored = faulty(stored, &fault);
            Vec::new()
        }
    };
    scope.store.save_artifact(scope.id(), &stored, &files).await?;
    Ok(stored)
}

fn faulty(artifact: Stored, fault: &InputError) -> Stored {
    Stored { fault: Some(fault.to_string()), ..artifact }
}

/// The config's text at a commit.
pub async fn config_at(scope: &Scope<'_>, sha: &str) -> Result<Option<Vec<u8>>> {
    let content =
        scope.store.remembered(scope.id(), &format!("config {sha}"), scope.api.file(sha, CONFIG_PATH)).await?;
    Ok(match content {
        Content::Absent => None,
        Content::Text(text) => Some(text.into_bytes()),
        // Stands in for the file, so that parsing refuses it for its size.
        Content::TooLarge => Some(vec![b' '; limits::CONFIG_BYTES + 1]),
    })
}

pub fn parse_config(text: Option<&[u8]>) -> Result<Config, InputError> {
    text.map_or_else(|| Ok(Config::default()), |bytes| Config::parse(CONFIG_PATH, bytes))
}

/// The outer error is the service's, the inner one the input's.
pub async fn bundles(scope: &Scope<'_>, stored: &[Stored]) -> Result<Result<Vec<Bundle>, InputError>> {
    let (mut bundles, mut budget) = (Vec::new(), limits::SIDE_BYTES);
    for artifact in stored {
        let (owned, files) = (artifact.clone(), scope.store.files_of(artifact.id).await?);
        let unpacked;
        (unpacked, budget) = scope.app.compute(move || (artifacts::unpack(owned, files, &mut budget), budget)).await?;
        let Some(bundle) = unpacked? else {
            let limit = limits::mebibytes(limits::SIDE_BYTES);
            let cause = format!("the artifacts' templates add up to more than {limit}, which is the limit");
            return Ok(Err(InputError::new(&artifact.name, cause)));
        };
        bundles.push(bundle);
    }
    Ok(Ok(bundles))
}

pub async fn side(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<Result<Side, InputError>> {
    let bundles = bundles(scope, &snapshot.artifacts).await?;
    Ok(bundles.and_then(|bundles| Ok(Side { bundles, config: parse_config(snapshot.config.as_deref())? })))
}
