//! Retention, and the memory of periodic work.

use anyhow::Result;
use graphile_worker::worker_utils::types::CleanupTask;

use super::Store;
use crate::service::model::Time;

/// In this order, each freeing rows for the next. `$1` is the cut-off.
const EXPIRIES: [&str; 11] = [
    "DELETE FROM pulls WHERE NOT open AND updated_at < $1",
    "DELETE FROM merge_groups WHERE created_at < $1",
    "DELETE FROM checks WHERE created_at < $1 AND NOT EXISTS (
         SELECT FROM pulls WHERE open AND (pulls.repository_id, number, head_sha) = (checks.repository_id, pull_number, sha))",
    "DELETE FROM reviews WHERE created_at < $1 AND NOT EXISTS (SELECT FROM checks WHERE review_id = reviews.id)",
    "DELETE FROM snapshots WHERE built_at < $1 AND NOT EXISTS (SELECT FROM baselines WHERE snapshot_id = snapshots.id)",
    "DELETE FROM artifacts WHERE stored_at < $1 AND NOT EXISTS (SELECT FROM snapshot_artifacts WHERE artifact_id = id)",
    "DELETE FROM answers WHERE stored_at < $1",
    "DELETE FROM export_events WHERE happened_at < $1 AND NOT EXISTS (
         SELECT FROM links WHERE (links.installation_id, links.name) = (export_events.installation_id, export_events.name))",
    "DELETE FROM job_starts WHERE started_at < $1",
    "DELETE FROM redeliveries WHERE requested_at < least($1, now() - interval '8 days')",
    "DELETE FROM files WHERE $1 IS NOT NULL AND (repository_id, hash) IN (
         SELECT repository_id, hash FROM files WHERE NOT EXISTS (
             SELECT FROM artifact_files used WHERE (used.repository_id, used.hash) = (files.repository_id, files.hash)
         ) FOR UPDATE SKIP LOCKED)",
];

impl Store {
    /// Deletes what is older than `cutoff` and not in use, and returns how many rows that was.
    pub async fn expire(&self, cutoff: Time) -> Result<u64> {
        let mut deleted = 0;
        for sql in EXPIRIES {
            deleted += sqlx::query(sql).bind(cutoff).execute(&self.pool).await?.rows_affected();
        }
        self.queue().cleanup(&[CleanupTask::DeletePermanentlyFailedJobs]).await?;
        Ok(deleted)
    }

    pub async fn mark(&self, name: &str) -> Result<Option<Time>> {
        Ok(sqlx::query_scalar("SELECT reached FROM marks WHERE name = $1")
            .bind(name)
            .fetch_optional(&self.pool)
            .await?)
    }

    pub async fn set_mark(&self, name: &str, reached: Time) -> Result<()> {
        let sql = "INSERT INTO marks VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET reached = $2";
        sqlx::query(sql).bind(name).bind(reached).execute(&self.pool).await?;
        Ok(())
    }

    /// The wait between requests doubles from a minute to an hour, and 80 of them span the days that GitHub allows.
    pub async fn may_redeliver(&self, guid: &str) -> Result<bool> {
        let sql = "SELECT NOT EXISTS (
                       SELECT FROM redeliveries WHERE guid = $1 AND (requests >= 80
                           OR requested_at > now() - least(25 * 2 ^ requests, 3600) * interval '1 second'))";
        Ok(sqlx::query_scalar(sql).bind(guid).fetch_one(&self.pool).await?)
    }

    pub async fn note_redelivery(&self, guid: &str) -> Result<()> {
        let sql = "INSERT INTO redeliveries (guid) VALUES ($1)
                   ON CONFLICT (guid) DO UPDATE SET requests = redeliveries.requests + 1, requested_at = now()";
        sqlx::query(sql).bind(guid).execute(&self.pool).await?;
        Ok(())
    }
}
