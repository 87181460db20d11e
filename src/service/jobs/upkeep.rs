//! Keeps the store true: it applies the retention, renews rows of older versions, and follows GitHub's installations.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::Utc;

use crate::service::app::App;
use crate::service::ids::InstallationId;
use crate::service::job::{Job, Task};
use crate::service::model::Subject;
use crate::service::store::footprints::PullKey;

pub async fn upkeep(app: &App) -> Result<()> {
    let rows = app.store.expire(Utc::now() - app.settings.retention).await?;
    tracing::debug!(rows, "applied the retention");
    for (installation, repository) in app.store.outdated_indexes().await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Reindex }).await?;
    }
    for PullKey { installation, repository, number } in app.store.outdated_footprints().await? {
        let task = Task::Review(Subject::Pull(number));
        app.store.enqueue(&Job::Repository { installation, repository, task }).await?;
    }
    // An installation that GitHub no longer lists is refused a token in its job, and is removed then.
    let mut installations: BTreeSet<_> = app.store.installation_ids().await?.into_iter().collect();
    installations.extend(app.github.installations().await?.iter().map(|installation| installation.id));
    for installation in installations {
        app.store.enqueue(&Job::Sync { installation }).await?;
    }
    Ok(())
}

pub async fn sync(app: &App, installation: InstallationId) -> Result<()> {
    // The store is read first, so that a repository that is added meanwhile is not taken for a removed one.
    let mut absent: BTreeSet<_> = app.store.repository_ids(installation).await?.into_iter().collect();
    for repository in app.github.repositories(installation).await? {
        app.store.save_repository(installation, &repository).await?;
        absent.remove(&repository.id);
    }
    if !absent.is_empty() {
        // A list that changes while it is paged can skip an entry, so a second listing confirms each absence.
        let listed = app.github.repositories(installation).await?;
        absent.retain(|id| listed.iter().all(|repository| repository.id != *id));
        app.store.remove_repositories(installation, &Vec::from_iter(absent)).await?;
    }
    // While an installation is suspended its jobs are dropped, including those that would have ended its checks.
    for (repository, subject) in app.store.pending_subjects(installation).await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Review(subject) }).await?;
    }
    for repository in app.store.unsurveyed(installation).await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Survey }).await?;
    }
    Ok(())
}

pub async fn uninstall(app: &App, installation: InstallationId) -> Result<()> {
    app.store.remove_installation(installation).await?;
    app.github.forget(installation);
    tracing::info!("removed an installation's data");
    Ok(())
}
