//! Follows which repositories the App has access to. Only a positive answer of GitHub's hides any, and only the end of the
//! grace period deletes them.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::TimeDelta;

use crate::service::app::App;
use crate::service::ids::InstallationId;
use crate::service::job::{Job, Task};
use crate::service::settings::USUAL_GRACE_DAYS;

pub async fn sync(app: &App, installation: InstallationId) -> Result<()> {
    // An owner may have accepted a further permission.
    app.github.forget(installation);
    // The store is read first, so that a repository that is added meanwhile is not taken for a removed one.
    let mut absent: BTreeSet<_> = app.store.repository_ids(installation).await?.into_iter().collect();
    let mut returned = Vec::new();
    for repository in app.github.repositories(installation).await? {
        absent.remove(&repository.id);
        match app.store.repository(repository.id).await? {
            Some(stored) if !stored.is_open_to(installation) => returned.push(repository),
            Some(stored) if stored.repository == repository => {}
            _ => app.store.save_repository(installation, &repository).await?,
        }
    }
    if !returned.is_empty() {
        app.store.restore_repositories(installation, &returned).await?;
        tracing::info!(repositories = returned.len(), "brought back the data of repositories that returned");
    }
    if !absent.is_empty() {
        // A list that changes while it is paged can skip an entry, so a second listing confirms each absence.
        let listed = app.github.repositories(installation).await?;
        absent.retain(|id| listed.iter().all(|repository| repository.id != *id));
        app.store.hide_repositories(installation, Some(&Vec::from_iter(absent))).await?;
    }
    app.store.confirm_installation(installation, app.credentials.app_id).await?;
    delete_overdue(app, installation).await?;

    // While an installation is suspended its jobs are dropped, including those that would have ended its checks.
    for (repository, subject) in app.store.pending_subjects(installation).await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Review(subject) }).await?;
    }
    // Deployments may have gone unheard, and the permission to read them may have come or gone.
    for (repository, name) in app.store.environments_of(installation).await? {
        let task = Task::Environment { name, commit: None };
        app.store.enqueue(&Job::Repository { installation, repository, task }).await?;
    }
    for repository in app.store.unsurveyed(installation).await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Survey }).await?;
    }
    Ok(())
}

/// Whether GitHub accepts the App's credentials, and does not list the installation. It is asked when a token was refused.
pub async fn is_uninstalled(app: &App, installation: InstallationId) -> bool {
    app.github.installations().await.is_ok_and(|listed| listed.iter().all(|listed| listed.id != installation))
}

pub async fn uninstall(app: &App, installation: InstallationId) -> Result<()> {
    app.store.hide_repositories(installation, None).await?;
    app.github.forget(installation);
    delete_overdue(app, installation).await?;
    app.store.delete_installation_if_empty(installation).await
}

pub async fn delete_overdue(app: &App, installation: InstallationId) -> Result<()> {
    let mut grace = app.settings.grace;
    if !app.store.is_installation_of(installation, app.credentials.app_id).await? {
        // A newly registered App knows nothing of the former one's installations, and is yet to be installed.
        grace = grace.max(TimeDelta::days(USUAL_GRACE_DAYS.into()));
    }
    let repositories = app.store.delete_hidden(installation, grace).await?;
    if repositories > 0 {
        tracing::info!(repositories, "deleted the data of repositories whose grace period is over");
    }
    Ok(())
}
