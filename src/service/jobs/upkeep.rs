//! Keeps the App's picture of installations true, catches up after downtime, and applies the retention.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::signs::suggests_templates;
use super::{Scope, base, baseline};
use crate::service::App;
use crate::service::model::{Job, Pull, Subject, Task};
use crate::service::store::pulls::Heard;

const DELIVERIES_MARK: &str = "deliveries";
/// How long GitHub keeps deliveries, on Enterprise Server.
const DELIVERIES_KEPT: TimeDelta = TimeDelta::days(7);
/// A delivery may enter the log some time after it was made.
const DELIVERY_LAG: TimeDelta = TimeDelta::minutes(5);
/// How far back a pass looks for a delivery that still fails. Each request for it, at least hourly, logs it anew.
const UNRESOLVED_WATCHED: TimeDelta = TimeDelta::hours(2);
const COMMITS_SURVEYED: usize = 10;
/// Pull requests that have been idle for longer get no check until they move.
const RECENT: TimeDelta = TimeDelta::days(14);

/// Asks for every delivery that never got a 2xx. GitHub itself retries none.
pub async fn catch_up(app: &App) -> Result<()> {
    let now = Utc::now();
    let since = app.store.mark(DELIVERIES_MARK).await?.map_or(now - DELIVERIES_KEPT, |mark| mark - DELIVERY_LAG);
    let deliveries = app.github.deliveries_since(since).await?;
    let arrived: BTreeSet<_> = deliveries.iter().filter(|it| it.status_code / 100 == 2).map(|it| &it.guid).collect();
    let missed: BTreeMap<_, _> =
        deliveries.iter().rev().filter(|it| !arrived.contains(&it.guid)).map(|it| (&it.guid, it)).collect();
    let mut missed: Vec<_> = missed.into_values().collect();
    missed.sort_by_key(|it| (it.delivered_at, it.id));
    let reached = missed.first().map_or(now, |oldest| oldest.delivered_at.clamp(now - UNRESOLVED_WATCHED, now));
    for delivery in missed {
        if app.store.may_redeliver(&delivery.guid).await? {
            tracing::info!(delivery = delivery.guid, "asking again for a missed webhook");
            app.github.redeliver(delivery.id).await?;
            app.store.note_redelivery(&delivery.guid).await?;
        }
    }
    app.store.set_mark(DELIVERIES_MARK, reached).await
}

pub async fn upkeep(app: &App) -> Result<()> {
    let rows = app.store.expire(Utc::now() - app.settings.retention).await?;
    tracing::debug!(rows, "applied the retention");
    // One that GitHub no longer lists is refused a token in its job, and is removed then.
    let mut installations: BTreeSet<_> = app.store.installation_ids().await?.into_iter().collect();
    installations.extend(app.github.installations().await?.iter().map(|it| it.id));
    for installation in installations {
        app.store.enqueue(&Job::Sync { installation }).await?;
    }
    Ok(())
}

pub async fn sync(app: &App, installation: i64) -> Result<()> {
    // Read first, so that a repository that is added meanwhile is not taken for a removed one.
    let mut absent: BTreeSet<_> = app.store.repository_ids(installation).await?.into_iter().collect();
    for repository in app.github.installation(installation)?.repositories().await? {
        app.store.save_repository(installation, &repository).await?;
        absent.remove(&repository.id);
    }
    if !absent.is_empty() {
        // A list that changes while it is paged can skip an entry, so a second listing confirms each absence.
        let listed = app.github.installation(installation)?.repositories().await?;
        absent.retain(|id| listed.iter().all(|it| it.id != *id));
        app.store.remove_repositories(installation, &Vec::from_iter(absent)).await?;
    }
    // The jobs of a suspended installation are dropped, those that would end its checks too.
    for (repository, subject) in app.store.all_unfinished_checks(installation).await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Review(subject) }).await?;
    }
    for repository in app.store.unsurveyed(installation).await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Survey }).await?;
    }
    Ok(())
}

pub async fn uninstall(app: &App, installation: i64) -> Result<()> {
    app.store.remove_installation(installation).await?;
    app.github.forget(installation);
    tracing::info!("removed an installation's data");
    Ok(())
}

/// Indexes the default branch of a repository that is new to the App, and reviews what is open in it.
pub async fn survey(scope: &Scope<'_>) -> Result<()> {
    let branch = &scope.repository.default_branch;
    let runs = base::own_runs(scope, branch).await?;
    let mut commits: Vec<_> = runs.iter().filter(|run| run.is_done()).map(|run| run.head_sha.as_str()).collect();
    commits.dedup();
    commits.truncate(COMMITS_SURVEYED);
    if let Some(newest) = commits.first().copied() {
        commits.extend(baseline::assemble_sources(scope, branch, newest, &runs).await?);
    }
    let mut has_templates = false;
    for sha in commits {
        has_templates = baseline::ingest(scope, branch, sha).await?;
        if has_templates {
            break;
        }
    }
    if has_templates || scope.api.paths(branch).await?.iter().any(|path| suggests_templates(path)) {
        scope.store.expect_templates(scope.id()).await?;
        for pull in scope.api.recent_pulls().await?.into_iter().map(Pull::from) {
            if pull.updated_at > Utc::now() - RECENT && scope.store.pull(scope.id(), pull.number).await?.is_none() {
                scope.store.save_pull(scope.id(), &pull, Heard::Api).await?;
                scope.ask_for_review(Subject::Pull(pull.number)).await?;
            }
        }
    }
    scope.store.mark_surveyed(scope.id()).await
}
