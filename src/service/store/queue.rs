//! How jobs are put in the queue, which is graphile_worker's.

use anyhow::Result;
use graphile_worker::{JobSpec, WorkerOptions, WorkerUtils};
use sqlx::{PgConnection, query, query_scalar};

use super::connection::Store;
use crate::analysis::text::digest;
use crate::service::ids::{InstallationId, JobId, PullNumber, RepositoryId};
use crate::service::job::{Job, Task};
use crate::service::model::{Subject, Time};

const SCHEMA: &str = "stackseam_queue";
pub const IDENTIFIER: &str = "job";
/// The pauses grow as e^attempt seconds, so these span about half an hour.
const ATTEMPTS: i16 = 8;
/// These span three days, since no other job will end that check.
const ATTEMPTS_TO_ABANDON: i16 = 13;
/// Jobs of one lane never run at once, on any instance. That keeps two reviews of a pull request apart, and caps the
/// workers that one installation can take.
const LANES: i64 = 8;

/// The jobs that are due and not yet running.
pub struct Backlog {
    pub jobs: i64,
    pub oldest_seconds: i64,
}

/// Instances of two releases share the queue during a rolling upgrade, so a job's lane must not change.
fn lane(job: &Job) -> String {
    let (installation, spread) = match job {
        Job::CatchUp | Job::Upkeep => return job.kind().to_owned(),
        Job::Sync { installation } | Job::Uninstall { installation } => (installation, 0),
        Job::Repository { installation, repository, task } => match task.pull() {
            Some(number) => (installation, repository.0 + number.0),
            None => (installation, repository.0),
        },
    };
    format!("{installation}/{}", spread.rem_euclid(LANES))
}

/// Equal jobs that wait are one job. One for later has its own key, so that it cannot put off one that is due.
fn key(job: &Job, later: bool) -> Result<String> {
    Ok(format!(
        "{}:{}{}",
        job.kind(),
        digest([serde_json::to_string(job)?.as_str()]),
        if later { ":later" } else { "" }
    ))
}

fn spec(job: &Job, at: Option<Time>) -> Result<JobSpec> {
    let (priority, attempts) = match job {
        // Nobody waits for these, and an installation or an upgrade may bring thousands.
        Job::Repository { task: Task::Survey | Task::Reindex | Task::Timeline, .. } => (1, ATTEMPTS),
        // The tip's check goes before those of a burst of earlier commits, and a deploy that waits before all else.
        Job::Repository { task: Task::Environment { commit: Some(_), .. }, .. } => (1, ATTEMPTS),
        Job::Repository { task: Task::Gate(_), .. } => (-1, ATTEMPTS),
        Job::Repository { task: Task::Abandon { .. }, .. } => (0, ATTEMPTS_TO_ABANDON),
        _ => (0, ATTEMPTS),
    };
    Ok(JobSpec {
        queue_name: Some(lane(job)),
        job_key: Some(key(job, at.is_some())?),
        run_at: at,
        priority: Some(priority),
        max_attempts: Some(attempts),
        ..JobSpec::default()
    })
}

impl Store {
    pub(super) fn queue(&self) -> WorkerUtils {
        WorkerUtils::new(self.pool.clone(), SCHEMA)
    }

    pub fn worker_options(&self) -> WorkerOptions {
        WorkerOptions::default().pg_pool(self.pool.clone()).schema(SCHEMA)
    }

    pub async fn enqueue(&self, job: &Job) -> Result<()> {
        self.queue().add_raw_job(IDENTIFIER, job, spec(job, None)?).await?;
        Ok(())
    }

    pub async fn enqueue_at(&self, job: &Job, at: Time) -> Result<()> {
        self.queue().add_raw_job(IDENTIFIER, job, spec(job, Some(at))?).await?;
        Ok(())
    }

    /// Takes back what `enqueue_at` put in.
    pub async fn cancel_later(&self, job: &Job) -> Result<()> {
        Ok(self.queue().remove_job(&key(job, true)?).await?)
    }

    pub(super) async fn enqueue_within(&self, transaction: &mut PgConnection, job: &Job) -> Result<()> {
        self.queue().with_executor(transaction).add_raw_job(IDENTIFIER, job, spec(job, None)?).await?;
        Ok(())
    }

    /// Asks for reviews as part of a transaction. The pull requests must be sorted, or two transactions could deadlock.
    pub(super) async fn enqueue_reviews(
        &self,
        transaction: &mut PgConnection,
        installation: InstallationId,
        pulls: &[(RepositoryId, PullNumber)],
    ) -> Result<()> {
        for &(repository, number) in pulls {
            let job = Job::Repository { installation, repository, task: Task::Review(Subject::Pull(number)) };
            self.enqueue_within(transaction, &job).await?;
        }
        Ok(())
    }

    /// Returns how often this job has now begun without ending.
    pub async fn begin_job(&self, id: JobId) -> Result<i32> {
        let starts = query_scalar!(
            "INSERT INTO job_starts (job_id) VALUES ($1)
             ON CONFLICT (job_id) DO UPDATE SET starts = job_starts.starts + 1 RETURNING starts",
            id.0
        );
        Ok(starts.fetch_one(&self.pool).await?)
    }

    pub async fn end_job(&self, id: JobId) -> Result<()> {
        query!("DELETE FROM job_starts WHERE job_id = $1", id.0).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn backlog(&self) -> Result<Backlog> {
        // The compiler cannot check this query: graphile_worker makes its tables at run time, outside `migrations/`.
        let sql = "SELECT count(*), coalesce(extract(epoch FROM now() - min(run_at)), 0)::bigint
                   FROM stackseam_queue.jobs WHERE locked_at IS NULL AND attempts < max_attempts AND run_at <= now()";
        let (jobs, oldest_seconds) = sqlx::query_as(sql).fetch_one(&self.pool).await?;
        Ok(Backlog { jobs, oldest_seconds })
    }
}
