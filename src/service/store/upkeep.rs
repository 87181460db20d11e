//! The retention, and how far the catching up on webhooks has come.

use anyhow::Result;
use graphile_worker::worker_utils::types::CleanupTask;
use sqlx::{query, query_scalar};

use super::connection::Store;
use crate::service::model::Time;

impl Store {
    /// Deletes what is older than `cutoff` and not in use, and returns how many rows that was.
    pub async fn expire(&self, cutoff: Time) -> Result<u64> {
        // The order counts: each statement frees rows for those after it.
        let statements = [
            // A merged pull request's waivers hold until each environment has its commit.
            query!(
                "DELETE FROM pulls WHERE NOT open AND updated_at < $1 AND NOT EXISTS (
                     SELECT FROM waivers JOIN environments USING (repository_id)
                     WHERE (repository_id, pull_number) = (pulls.repository_id, number) AND kept_since < updated_at)",
                cutoff
            ),
            query!("DELETE FROM merge_groups WHERE created_at < $1", cutoff),
            query!(
                "DELETE FROM checks WHERE created_at < $1 AND NOT EXISTS (
                     SELECT FROM pulls
                     WHERE open AND (pulls.repository_id, number, head_sha) = (checks.repository_id, pull_number, sha))",
                cutoff
            ),
            // A pull request's reviews go with it.
            query!(
                "DELETE FROM reviews WHERE created_at < $1 AND NOT EXISTS (SELECT FROM checks WHERE review_id = reviews.id)
                     AND NOT EXISTS (SELECT FROM pulls WHERE (repository_id, number) = (reviews.repository_id, pull_number))",
                cutoff
            ),
            query!(
                "DELETE FROM snapshots
                 WHERE built_at < $1 AND NOT EXISTS (SELECT FROM baselines WHERE snapshot_id = snapshots.id)
                     AND NOT EXISTS (
                         SELECT FROM environments WHERE repository_id = snapshots.repository_id
                             AND (snapshot_id = snapshots.id OR branch = ANY(kept_branches) AND kept_since <= built_at))",
                cutoff
            ),
            query!(
                "DELETE FROM deployments WHERE succeeded_at < $1 AND NOT EXISTS (
                     SELECT FROM environments WHERE repository_id = deployments.repository_id
                         AND lower(name) = lower(environment) AND coalesce(deployed_at <= succeeded_at, true))",
                cutoff
            ),
            query!(
                "DELETE FROM environment_checks WHERE created_at < $1
                     AND (repository_id, sha) NOT IN (SELECT repository_id, sha FROM snapshots)",
                cutoff
            ),
            query!(
                "DELETE FROM artifacts
                 WHERE stored_at < $1 AND NOT EXISTS (SELECT FROM snapshot_artifacts WHERE artifact_id = id)
                     AND id NOT IN (SELECT unnest(completed_artifacts) FROM snapshots)",
                cutoff
            ),
            query!(
                "DELETE FROM runs WHERE heard_at < now() - interval '2 days' AND NOT EXISTS (
                     SELECT FROM pulls WHERE open AND (pulls.repository_id, pulls.head_sha) = (runs.repository_id, runs.head_sha))"
            ),
            query!(
                "DELETE FROM dropped_links WHERE dropped_at < $1 AND NOT EXISTS (
                     SELECT FROM pulls WHERE open AND repository_id = dropped_links.repository_id AND opened_at <= dropped_at)",
                cutoff
            ),
            query!("DELETE FROM answers WHERE stored_at < $1", cutoff),
            // An export that is live or has a recent event keeps all its events, back through its former names.
            query!(
                "WITH RECURSIVE kept AS (
                     SELECT repository_id, name FROM export_events event WHERE happened_at >= $1 OR EXISTS (
                         SELECT FROM links WHERE (installation_id, name) = (event.installation_id, event.name))
                     UNION SELECT repository_id, former_name FROM kept JOIN export_events USING (repository_id, name)
                     WHERE former_name IS NOT NULL
                 )
                 DELETE FROM export_events event WHERE happened_at < $1
                     AND NOT EXISTS (SELECT FROM kept WHERE (repository_id, name) = (event.repository_id, event.name))",
                cutoff
            ),
            query!("DELETE FROM job_starts WHERE started_at < $1", cutoff),
            query!("DELETE FROM redeliveries WHERE requested_at < least($1, now() - interval '8 days')", cutoff),
            query!(
                "DELETE FROM files WHERE (repository_id, hash) IN (
                     SELECT repository_id, hash FROM files WHERE NOT EXISTS (
                         SELECT FROM artifact_files used WHERE (used.repository_id, used.hash) = (files.repository_id, files.hash)
                     ) FOR UPDATE SKIP LOCKED)"
            ),
        ];
        let mut deleted = 0;
        for statement in statements {
            deleted += statement.execute(&self.pool).await?.rows_affected();
        }
        self.queue().cleanup(&[CleanupTask::DeletePermanentlyFailedJobs]).await?;
        Ok(deleted)
    }

    /// Returns the time up to which every webhook is known to have arrived.
    pub async fn caught_up_until(&self) -> Result<Option<Time>> {
        Ok(query_scalar!("SELECT reached FROM marks WHERE name = 'deliveries'").fetch_optional(&self.pool).await?)
    }

    pub async fn set_caught_up_until(&self, time: Time) -> Result<()> {
        query!(
            "INSERT INTO marks (name, reached) VALUES ('deliveries', $1) ON CONFLICT (name) DO UPDATE SET reached = $1",
            time
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// The wait between requests doubles from a minute to an hour, and 80 of them span the days that GitHub allows.
    pub async fn may_redeliver(&self, guid: &str) -> Result<bool> {
        let is_due = query_scalar!(
            r#"SELECT NOT EXISTS (
                   SELECT FROM redeliveries WHERE guid = $1 AND (requests >= 80
                       OR requested_at > now() - least(25 * 2 ^ requests, 3600) * interval '1 second')
               ) AS "is_due!""#,
            guid
        );
        Ok(is_due.fetch_one(&self.pool).await?)
    }

    pub async fn note_redelivery(&self, guid: &str) -> Result<()> {
        query!(
            "INSERT INTO redeliveries (guid) VALUES ($1)
             ON CONFLICT (guid) DO UPDATE SET requests = redeliveries.requests + 1, requested_at = now()",
            guid
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
