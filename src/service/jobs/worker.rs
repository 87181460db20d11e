//! Runs the queue, and decides what becomes of a job that fails.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use chrono::{TimeDelta, Utc};
use futures_util::FutureExt;
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use tracing::{Instrument, field};

use super::{access, dispatch, environment};
use crate::service::app::App;
use crate::service::github;
use crate::service::ids::JobId;
use crate::service::job::{GateRequest, Job, Task};
use crate::service::memory::NoRoom;
use crate::service::postgres::Database;
use crate::service::shutdown::Shutdown;
use crate::service::store::queue;

/// Running jobs get this long to end after SIGTERM. Kubernetes allows thirty seconds in all.
pub const GRACE: Duration = Duration::from_secs(20);
const LONGEST_JOB: Duration = Duration::from_secs(20 * 60);
/// A job that was running this often when its process died is taken for the cause.
const MOST_CRASHES: i32 = 3;
/// A job that has used up its attempts begins anew after this long: the first for an outage, the second for a refusal.
const AFTER_OUTAGE: TimeDelta = TimeDelta::minutes(1);
const AFTER_REFUSAL: TimeDelta = TimeDelta::hours(1);
/// The pauses between attempts grow quickly, and a job must not be in a long one when an outage ends.
const ATTEMPTS_IN_OUTAGE: i16 = 4;
const AFTER_NO_ROOM: TimeDelta = TimeDelta::seconds(1);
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
        let is_last = attempt >= *context.job().max_attempts();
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
            let outcome = supervise(app, &self, JobId(id), attempt, is_last).await;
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
    /// It is queued anew for the end of a rate limit or an outage, or for when there is memory for it.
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
async fn supervise(app: &App, job: &Job, id: JobId, attempt: i16, is_last: bool) -> Result<Outcome> {
    let crashed = app.store.begin_job(id).await? > MOST_CRASHES;
    let name = serde_json::to_string(job)?;
    let outcome = if crashed {
        Err(anyhow!("the process died {MOST_CRASHES} times while it ran this job; it may need more memory"))
    } else if let Err(need) = app.memory.check_room(&name) {
        Err(need.into())
    } else {
        // The future holds the state of every kind of job, and is too large to be moved about on a thread's stack.
        let work = Box::pin(dispatch::perform(app, job));
        match tokio::time::timeout(LONGEST_JOB, AssertUnwindSafe(work).catch_unwind()).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => Err(anyhow!("stackseam has a bug: the job panicked")),
            Err(_) => Err(anyhow!("the job took more than {} minutes", LONGEST_JOB.as_secs() / 60)),
        }
    };
    app.store.end_job(id).await?;
    let Err(error) = outcome else { return Ok(Outcome::Done) };
    if let Some(need) = error.downcast_ref::<NoRoom>() {
        app.memory.turn_away(name, need);
        return app.store.enqueue_at(job, Utc::now() + AFTER_NO_ROOM).await.map(|()| Outcome::Postponed);
    }
    if let Some(installation) = job.installation()
        && error.downcast_ref().is_some_and(github::Error::lacks_permission)
    {
        app.github.forget(installation);
    }
    match (error.downcast_ref(), job.installation()) {
        (Some(&github::Error::Limited(until)), installation) => {
            if let Some(installation) = installation {
                app.store.pause(installation, until).await?;
            }
            tracing::info!(%until, "a job waits for GitHub's rate limit");
            app.store.enqueue_at(job, until).await.map(|()| Outcome::Postponed)
        }
        (Some(github::Error::NoToken), Some(installation)) if access::is_uninstalled(app, installation).await => {
            access::uninstall(app, installation).await.map(|()| Outcome::Dropped)
        }
        (Some(github::Error::Suspended), Some(installation)) => {
            access::delete_overdue(app, installation).await.map(|()| Outcome::Dropped)
        }
        (Some(fault), _) if fault.is_outage() && attempt >= ATTEMPTS_IN_OUTAGE && !is_abandoning(job) => {
            give_up(app, job, &error, crashed).await.map(|()| Outcome::Postponed)
        }
        _ if crashed || is_last => give_up(app, job, &error, crashed).await.map(|()| Outcome::Abandoned),
        _ => Err(error),
    }
}

fn is_abandoning(job: &Job) -> bool {
    matches!(job, Job::Repository { task: Task::Abandon { .. }, .. })
}

/// A job that GitHub or Postgres has failed begins anew later. One that failed by itself would only fail again.
async fn give_up(app: &App, job: &Job, error: &anyhow::Error, crashed: bool) -> Result<()> {
    let of_github = error.downcast_ref::<github::Error>();
    let outage = of_github.is_some_and(github::Error::is_outage);
    let begins_anew = (of_github.is_some() || error.is::<sqlx::Error>()) && !is_abandoning(job);
    tracing::error!(error = format!("{error:#}"), begins_anew, "a job has used up its attempts");
    if begins_anew {
        app.store.enqueue_at(job, Utc::now() + if outage { AFTER_OUTAGE } else { AFTER_REFUSAL }).await?;
    }
    let Job::Repository { installation, repository, task } = job.clone() else { return Ok(()) };
    let subject = match task {
        Task::Review(subject) => subject,
        // The deploy still needs an answer, so it gets one without the judging that keeps failing.
        Task::Gate(request) if !begins_anew && request.failures <= environment::MOST_FAILURES => {
            let task = Task::Gate(GateRequest { failures: environment::MOST_FAILURES + 1, ..request });
            return app.store.enqueue(&Job::Repository { installation, repository, task }).await;
        }
        _ => return Ok(()),
    };
    // The check's readers are not told of the service's own paths and hosts.
    let cause = match of_github {
        Some(github::Error::Transport(_)) => "GitHub could not be reached".to_owned(),
        Some(refusal) => refusal.to_string(),
        None if crashed => error.to_string(),
        None => "an internal error, which the service's log has".to_owned(),
    };
    let task = Task::Abandon { subject, cause, outage };
    app.store.enqueue(&Job::Repository { installation, repository, task }).await
}
