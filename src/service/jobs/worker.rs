//! Runs the queue, and decides what becomes of a job that fails.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use tracing::{Instrument, field};

use super::{dispatch, upkeep};
use crate::service::app::App;
use crate::service::github;
use crate::service::ids::JobId;
use crate::service::job::{Job, Task};
use crate::service::postgres::Database;
use crate::service::shutdown::Shutdown;
use crate::service::store::queue;

/// Running jobs get this long to end after SIGTERM. Kubernetes allows thirty seconds in all.
pub const GRACE: Duration = Duration::from_secs(20);
const LONGEST_JOB: Duration = Duration::from_secs(20 * 60);
/// A job that was running this often when its process died is taken for the cause.
const MOST_CRASHES: i32 = 3;
const CATCH_UP_EVERY: Duration = Duration::from_secs(60);
const UPKEEP_EVERY: Duration = Duration::from_secs(6 * 3600);

/// Works until the shutdown, and through any outage of the database.
pub async fn work(app: Arc<App>, database: &Database, shutdown: Shutdown) {
    let timers = [(Job::CatchUp, CATCH_UP_EVERY), (Job::Upkeep, UPKEEP_EVERY)];
    let timers = timers.map(|(job, period)| tokio::spawn(repeat(app.clone(), job, period)));
    while !shutdown.is_requested() {
        if let Err(error) = run_worker(&app, shutdown.clone()).await {
            tracing::error!(error = format!("{error:#}"), "the queue stopped, and will be started again");
            if tokio::time::timeout(Duration::from_secs(1), shutdown.clone().requested()).await.is_err() {
                database.revive().await;
            }
        }
    }
    timers.iter().for_each(tokio::task::JoinHandle::abort);
}

async fn repeat(app: Arc<App>, job: Job, period: Duration) {
    loop {
        let stored = app.store.enqueue(&job).await.is_ok();
        tokio::time::sleep(if stored { period } else { CATCH_UP_EVERY }).await;
    }
}

async fn run_worker(app: &Arc<App>, shutdown: Shutdown) -> Result<()> {
    let options = (app.store.worker_options())
        .concurrency(app.settings.workers)
        .poll_interval(Duration::from_millis(200))
        .heartbeat_interval(Duration::from_secs(3))
        .sweep_interval(Duration::from_secs(3))
        .sweep_threshold(Duration::from_secs(20))
        .recovery_delay(Duration::from_secs(1))
        .listen_os_shutdown_signals(false)
        .shutdown_signal(shutdown.requested())
        .shutdown_grace_period(GRACE)
        .shutdown_interrupted_job_retry_delay(Duration::ZERO);
    Ok(options.add_extension(app.clone()).define_job::<Job>().init().await?.run().await?)
}

impl TaskHandler for Job {
    const IDENTIFIER: &'static str = queue::IDENTIFIER;

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let (id, attempt) = (*context.job().id(), *context.job().attempts());
        let last = attempt >= *context.job().max_attempts();
        let span = tracing::info_span!(
            "job",
            kind = self.kind(),
            id,
            attempt,
            installation = self.installation().map(|installation| installation.0),
            repository = field::Empty,
            pull = field::Empty
        );
        let run = async {
            let app = context.get_ext::<Arc<App>>().context("the worker has no App")?;
            let outcome = supervise(app, &self, JobId(id), last).await;
            app.metrics.job(self.kind(), outcome.as_ref().map_or("retried", |outcome| outcome.name()));
            outcome.map(drop).inspect_err(|error| tracing::warn!(error = format!("{error:#}"), "a job failed"))
        };
        run.instrument(span).await.map_err(|error| format!("{error:#}"))
    }
}

/// How a job ended that is not tried again.
#[derive(Clone, Copy)]
enum Outcome {
    Done,
    /// It is queued anew for the end of a rate limit.
    Postponed,
    /// Its installation is gone or suspended.
    Dropped,
    Abandoned,
}

impl Outcome {
    fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Postponed => "postponed",
            Self::Dropped => "dropped",
            Self::Abandoned => "abandoned",
        }
    }
}

/// An error has the queue try the job again.
async fn supervise(app: &App, job: &Job, id: JobId, last: bool) -> Result<Outcome> {
    let crashed = app.store.begin_job(id).await? > MOST_CRASHES;
    let outcome = if crashed {
        Err(anyhow!("the process died {MOST_CRASHES} times while it ran this job; it may need more memory"))
    } else {
        match tokio::time::timeout(LONGEST_JOB, AssertUnwindSafe(dispatch::perform(app, job)).catch_unwind()).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => Err(anyhow!("stackseam has a bug: the job panicked")),
            Err(_) => Err(anyhow!("the job took more than {} minutes", LONGEST_JOB.as_secs() / 60)),
        }
    };
    app.store.end_job(id).await?;
    let Err(error) = outcome else { return Ok(Outcome::Done) };
    match (error.downcast_ref(), job.installation()) {
        (Some(&github::Error::Limited(until)), installation) => {
            if let Some(installation) = installation {
                app.store.pause(installation, until).await?;
            }
            tracing::info!(%until, "a job waits for GitHub's rate limit");
            app.store.enqueue_at(job, until).await.map(|()| Outcome::Postponed)
        }
        (Some(github::Error::Uninstalled), Some(installation)) => {
            upkeep::uninstall(app, installation).await.map(|()| Outcome::Dropped)
        }
        (Some(github::Error::Suspended), _) => Ok(Outcome::Dropped),
        _ if crashed || last => give_up(app, job, &error, crashed).await.map(|()| Outcome::Abandoned),
        _ => Err(error),
    }
}

async fn give_up(app: &App, job: &Job, error: &anyhow::Error, crashed: bool) -> Result<()> {
    tracing::error!(error = format!("{error:#}"), "a job is given up on");
    let Job::Repository { installation, repository, task: Task::Review(subject) } = job.clone() else { return Ok(()) };
    // The check's readers are not told of the service's own paths and hosts.
    let cause = match error.downcast_ref::<github::Error>() {
        Some(refusal @ github::Error::Refused { .. }) => refusal.to_string(),
        Some(_) => "GitHub could not be reached".to_owned(),
        None if crashed => error.to_string(),
        None => "an internal error, which the service's log has".to_owned(),
    };
    app.store.enqueue(&Job::Repository { installation, repository, task: Task::Abandon { subject, cause } }).await
}
