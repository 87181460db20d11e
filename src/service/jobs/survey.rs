//! Indexes the default branch of a repository that is new to the App or was out of its sight, and reviews what is open in it.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::scope::Scope;
use super::signs::{suggests_templates, tool_of};
use super::{backfill, baseline, environment, runs};
use crate::service::model::{Pull, Subject};
use crate::service::store::pulls::PullSource;

const COMMITS_SURVEYED: usize = 10;
/// Pull requests that have been idle for longer get no check until they move.
const RECENT: TimeDelta = TimeDelta::days(14);

pub async fn survey(scope: &Scope<'_>) -> Result<()> {
    let has_templates = take_in_default_branch(scope).await?;
    let mut pulls = scope.store.open_pulls(scope.id(), None).await?;
    let mut expects_templates = has_templates || scope.expects_templates;
    if !has_templates {
        let paths = match scope.api.paths(&scope.repository.default_branch).await {
            // The branch may not exist yet. The repository stays unsurveyed, so the next `Sync` looks again.
            Err(error) if error.is(404) && !expects_templates => return Ok(()),
            Err(error) if error.is(404) => Vec::new(),
            paths => paths?,
        };
        expects_templates |= paths.iter().any(|path| suggests_templates(path));
        if let Some(tool) = paths.iter().filter_map(|path| tool_of(path)).min() {
            scope.store.note_tool(scope.id(), tool).await?;
        }
    }
    if expects_templates {
        scope.store.expect_templates(scope.id()).await?;
        for pull in scope.api.recent_pulls().await?.into_iter().map(Pull::from) {
            if pull.updated_at > Utc::now() - RECENT && scope.store.pull(scope.id(), pull.number).await?.is_none() {
                scope.store.save_pull(scope.id(), &pull, PullSource::Api).await?;
                pulls.push(pull.number);
            }
        }
        for number in pulls {
            scope.ask_for_review(Subject::Pull(number)).await?;
        }
    }
    scope.store.mark_surveyed(scope.id()).await
}

/// Returns whether it has templates.
async fn take_in_default_branch(scope: &Scope<'_>) -> Result<bool> {
    let branch = &scope.repository.default_branch;
    let runs = runs::of_pushes(scope, branch).await?;
    let mut commits: Vec<_> = runs.iter().filter(|run| run.is_done()).map(|run| &run.head_sha).collect();
    commits.dedup();
    if let Some(newest) = commits.first() {
        backfill::sources(scope, branch, newest, &[], &runs).await?;
    }
    for sha in commits.into_iter().take(COMMITS_SURVEYED) {
        if baseline::ingest(scope, branch, sha).await? {
            return Ok(true);
        }
    }
    // The index may still be that of a former default branch.
    let Some(newest) = scope.store.built_commits(scope.id(), branch).await?.pop() else { return Ok(false) };
    if let Some(snapshot) = scope.store.snapshot(scope.id(), branch, &newest).await? {
        // Templates that cannot be read leave the index as it is.
        let _ = baseline::advance(scope, &snapshot).await?;
        environment::announce(scope, branch, &newest, true).await?;
    }
    Ok(true)
}
