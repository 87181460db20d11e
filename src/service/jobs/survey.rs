//! Indexes the default branch of a repository that is new to the App, and reviews what is open in it.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::scope::Scope;
use super::signs::suggests_templates;
use super::{baseline, branch, snapshot};
use crate::service::model::{Pull, Subject};
use crate::service::store::pulls::PullSource;

const COMMITS_SURVEYED: usize = 10;
/// Pull requests that have been idle for longer get no check until they move.
const RECENT: TimeDelta = TimeDelta::days(14);

pub async fn survey(scope: &Scope<'_>) -> Result<()> {
    let default_branch = &scope.repository.default_branch;
    let runs = branch::push_runs(scope, default_branch).await?;
    let mut commits: Vec<_> = runs.iter().filter(|run| run.is_done()).map(|run| &run.head_sha).collect();
    commits.dedup();
    commits.truncate(COMMITS_SURVEYED);
    if let Some(newest) = commits.first().copied() {
        commits.extend(snapshot::assemble_sources(scope, default_branch, newest, &runs).await?);
    }
    let mut has_templates = false;
    for sha in commits {
        has_templates = baseline::ingest(scope, default_branch, sha).await?;
        if has_templates {
            break;
        }
    }
    if has_templates || scope.api.paths(default_branch).await?.iter().any(|path| suggests_templates(path)) {
        scope.store.expect_templates(scope.id()).await?;
        for pull in scope.api.recent_pulls().await?.into_iter().map(Pull::from) {
            if pull.updated_at > Utc::now() - RECENT && scope.store.pull(scope.id(), pull.number).await?.is_none() {
                scope.store.save_pull(scope.id(), &pull, PullSource::Api).await?;
                scope.ask_for_review(Subject::Pull(pull.number)).await?;
            }
        }
    }
    scope.store.mark_surveyed(scope.id()).await
}
