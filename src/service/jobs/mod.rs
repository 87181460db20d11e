//! The work behind each job. A job only says where to look, so any of them may run twice, late or out of order.

mod attribution;
mod base;
mod baseline;
mod build;
mod candidate;
mod judge;
mod outside;
mod review;
mod signs;
mod timeline;
mod upkeep;
mod waive;
mod worker;

use anyhow::Result;
use chrono::Utc;

pub use signs::suggests_templates;
pub use worker::{GRACE, work};

use super::App;
use super::github::{self, Repo};
use super::model::{Job, Repository, Subject, Task};
use super::publish::Publisher;
use super::store::Store;

/// One repository, as a job sees it.
struct Scope<'a> {
    app: &'a App,
    store: &'a Store,
    api: Repo,
    installation: i64,
    repository: Repository,
    expects_templates: bool,
}

impl Scope<'_> {
    fn id(&self) -> i64 {
        self.repository.id
    }

    fn job(&self, task: Task) -> Job {
        Job::Repository { installation: self.installation, repository: self.id(), task }
    }

    async fn ask_for_review(&self, subject: Subject) -> Result<()> {
        self.store.enqueue(&self.job(Task::Review(subject))).await
    }

    fn publisher(&self) -> Publisher<'_> {
        Publisher { app: self.app, api: &self.api }
    }
}

async fn perform(app: &App, job: &Job) -> Result<()> {
    match *job {
        Job::CatchUp => upkeep::catch_up(app).await,
        Job::Upkeep => upkeep::upkeep(app).await,
        Job::Sync { installation } => upkeep::sync(app, installation).await,
        Job::Uninstall { installation } => upkeep::uninstall(app, installation).await,
        Job::Repository { installation, repository, ref task } => {
            let Some(known) = app.store.repository(installation, repository).await? else { return Ok(()) };
            tracing::Span::current().record("repository", &known.repository.full_name);
            if let Some(until) = known.paused_until.filter(|until| *until > Utc::now()) {
                return Err(github::Error::Limited(until).into());
            }
            let api = app.github.repository(installation, &known.repository.full_name)?;
            let (repository, expects_templates) = (known.repository, known.expects_templates);
            perform_task(&mut Scope { app, store: &app.store, api, installation, repository, expects_templates }, task)
                .await
        }
    }
}

async fn perform_task(scope: &mut Scope<'_>, task: &Task) -> Result<()> {
    if let Task::Review(Subject::Pull(pull))
    | Task::Abandon { subject: Subject::Pull(pull), .. }
    | Task::Waive { pull, .. } = task
    {
        tracing::Span::current().record("pull", pull);
    }
    match task {
        Task::Survey => upkeep::survey(scope).await,
        Task::Baseline { branch, sha } => baseline::ingest(scope, branch, sha).await.map(drop),
        Task::Locate { owner, branch, sha } => candidate::locate(scope, owner, branch, sha).await,
        Task::Review(subject) => review::review(scope, subject).await,
        Task::Abandon { subject, cause } => review::abandon(scope, subject, cause).await,
        Task::Waive { pull, login, plea } => waive::waive(scope, *pull, login, plea).await,
    }
}
