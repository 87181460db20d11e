//! How jobs are put in the queue, which is graphile_worker's.

use anyhow::Result;
use graphile_worker::{JobSpec, WorkerOptions, WorkerUtils};
use sqlx::PgConnection;

use super::Store;
use crate::analysis::text::digest;
use crate::service::model::{Job, Subject, Task, Time};

const SCHEMA: &str = "stackseam_queue";
pub const IDENTIFIER: &str = "job";
/// The pauses grow as e^attempt seconds, so these span about half an hour.
const ATTEMPTS: i16 = 8;
/// These span three days, since no other job will end that check.
const ATTEMPTS_TO_ABANDON: i16 = 13;
/// Jobs of one lane never run at once, on any instance. That keeps two reviews of a pull request apart, and caps the
/// workers that one installation can take.
const LANES: i64 = 8;

fn lane(job: &Job) -> String {
    let (installation, spread) = match job {
        Job::CatchUp | Job::Upkeep => return job.kind().to_owned(),
        Job::Sync { installation } | Job::Uninstall { installation } => (installation, 0),
        Job::Repository { installation, repository, task } => match task {
            Task::Review(subject) | Task::Abandon { subject, .. } => (installation, repository + subject.number()),
            Task::Waive { pull, .. } => (installation, repository + pull),
            Task::Survey | Task::Baseline { .. } | Task::Locate { .. } => (installation, *repository),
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
        // Nobody waits for a survey, and an installation may bring thousands.
        Job::Repository { task: Task::Survey, .. } => (1, ATTEMPTS),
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

    pub(super) async fn enqueue_within(&self, within: &mut PgConnection, job: &Job) -> Result<()> {
        self.queue().with_executor(within).add_raw_job(IDENTIFIER, job, spec(job, None)?).await?;
        Ok(())
    }

    /// Asks for reviews as part of a transaction. Each is a repository and a pull request, in ascending order.
    pub(super) async fn enqueue_reviews(
        &self,
        within: &mut PgConnection,
        installation: i64,
        pulls: &[(i64, i64)],
    ) -> Result<()> {
        for &(repository, number) in pulls {
            let job = Job::Repository { installation, repository, task: Task::Review(Subject::Pull(number)) };
            self.enqueue_within(within, &job).await?;
        }
        Ok(())
    }

    /// How often this job has now begun without ending.
    pub async fn begin_job(&self, id: i64) -> Result<i32> {
        let sql = "INSERT INTO job_starts (job_id) VALUES ($1)
                   ON CONFLICT (job_id) DO UPDATE SET starts = job_starts.starts + 1 RETURNING starts";
        Ok(sqlx::query_scalar(sql).bind(id).fetch_one(&self.pool).await?)
    }

    pub async fn end_job(&self, id: i64) -> Result<()> {
        sqlx::query("DELETE FROM job_starts WHERE job_id = $1").bind(id).execute(&self.pool).await?;
        Ok(())
    }

    /// How many jobs are due, and for how many seconds the oldest has been.
    pub async fn backlog(&self) -> Result<(i64, i64)> {
        let sql = "SELECT count(*), coalesce(extract(epoch FROM now() - min(run_at)), 0)::bigint
                   FROM stackseam_queue.jobs WHERE locked_at IS NULL AND attempts < max_attempts AND run_at <= now()";
        Ok(sqlx::query_as(sql).fetch_one(&self.pool).await?)
    }
}
