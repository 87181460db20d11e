//! Leads from each kind of job to the function that does it.

use anyhow::Result;
use chrono::Utc;

use super::scope::Scope;
use super::{access, baseline, catch_up, environment, locate, review, survey, timeline, upkeep, waive};
use crate::service::app::App;
use crate::service::github;
use crate::service::job::{Job, Task};

pub async fn perform(app: &App, job: &Job) -> Result<()> {
    match *job {
        Job::CatchUp => catch_up::catch_up(app).await,
        Job::Upkeep => upkeep::upkeep(app).await,
        Job::Sync { installation } => access::sync(app, installation).await,
        Job::Uninstall { installation } => access::uninstall(app, installation).await,
        Job::Repository { installation, repository, ref task } => {
            // The repository may have been removed or transferred while the job waited.
            let stored = app.store.repository(repository).await?;
            let Some(stored) = stored.filter(|stored| stored.is_open_to(installation)) else { return Ok(()) };
            let span = tracing::Span::current();
            span.record("repository", &stored.repository.full_name);
            span.record("pull", task.pull().map(|number| number.0));
            if let Some(until) = stored.paused_until.filter(|until| *until > Utc::now()) {
                return Err(github::Error::Limited(until).into());
            }
            perform_task(&mut Scope::new(app, stored)?, task).await
        }
    }
}

async fn perform_task(scope: &mut Scope<'_>, task: &Task) -> Result<()> {
    match task {
        Task::Survey => survey::survey(scope).await,
        Task::Baseline { branch, sha } => baseline::ingest(scope, branch, sha).await.map(drop),
        Task::Reindex => baseline::reindex(scope).await,
        Task::Timeline => timeline::trace(scope).await,
        Task::Locate { owner, branch, sha } => locate::locate(scope, owner, branch, sha).await,
        Task::Review(subject) => review::review(scope, subject).await,
        Task::Abandon { subject, cause, outage } => review::abandon(scope, subject, cause, *outage).await,
        Task::Waive { pull, login, request } => waive::waive(scope, *pull, login, request).await,
        Task::Environment { name, commit } => environment::check(scope, name, commit.as_ref()).await,
        Task::Gate(request) => environment::gate(scope, request).await,
    }
}
