//! Keeps the store true: it applies the retention, renews rows of older versions, and has each installation looked at.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::Utc;

use crate::service::app::App;
use crate::service::job::{Job, Task};
use crate::service::model::Subject;
use crate::service::store::footprints::PullKey;

pub async fn upkeep(app: &App) -> Result<()> {
    let rows = app.store.expire(Utc::now() - app.settings.retention).await?;
    tracing::debug!(rows, "applied the retention");
    for (installation, repository) in app.store.outdated_indexes().await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Reindex }).await?;
    }
    for (installation, repository) in app.store.outdated_timelines().await? {
        app.store.enqueue(&Job::Repository { installation, repository, task: Task::Timeline }).await?;
    }
    // The job reads the pull request from GitHub, which for a closed one is all that it has left to do.
    let pulls = [app.store.outdated_footprints().await?, app.store.pulls_of_unknown_fate().await?].concat();
    for PullKey { installation, repository, number } in pulls {
        let task = Task::Review(Subject::Pull(number));
        app.store.enqueue(&Job::Repository { installation, repository, task }).await?;
    }
    // An installation that GitHub no longer lists is refused a token in its job, and is hidden then.
    let mut installations: BTreeSet<_> = app.store.installation_ids().await?.into_iter().collect();
    installations.extend(app.github.installations().await?.iter().map(|installation| installation.id));
    for installation in installations {
        app.store.enqueue(&Job::Sync { installation }).await?;
    }
    Ok(())
}
