//! Writes the timeline. It is the default branch's snapshots in the order of their pushes, each with the events that
//! tell it from the one before. `export_history` reads it.

use anyhow::Result;
use sqlx::{PgConnection, query, query_scalar};

use super::columns::{column, export_change_names, storable};
use super::connection::Store;
use super::links::indexed_name;
use super::snapshots::Snapshot;
use crate::analysis::timeline::ExportEvent;
use crate::service::ids::{CommitSha, InstallationId, RepositoryId, SnapshotId};
use crate::service::model::Time;

/// Raise this when the same two snapshots give other events than before. Those that are still stored are then compared
/// again.
const TIMELINE_VERSION: i32 = 1;

/// Where a commit stands among its branch's pushes.
#[derive(Clone, Copy)]
pub enum Place {
    /// No later commit is the baseline.
    Newest(Time),
    Earlier(Time),
}

/// An event, and the commits between which it happened.
pub struct DatedEvent {
    pub event: ExportEvent,
    /// It happened after this commit, and no later than the snapshot's.
    pub after: CommitSha,
    /// No commit lies between the two.
    pub is_exact: bool,
}

impl Store {
    /// Puts a snapshot in the timeline, and has it and the next one compared anew. One that is there keeps its place,
    /// unless a forced push has made it the newest again.
    pub async fn place_in_timeline(&self, snapshot: SnapshotId, place: Place) -> Result<()> {
        let (Place::Newest(time) | Place::Earlier(time)) = place;
        let mut transaction = self.pool.begin().await?;
        query!(
            "UPDATE snapshots own SET timeline_version = 0, pushed_at = (
                 SELECT CASE WHEN NOT $3 THEN coalesce(own.pushed_at, least($2, max(pushed_at) - interval '1 ms'))
                     WHEN own.pushed_at >= coalesce(max(pushed_at), '-infinity') THEN own.pushed_at
                     ELSE greatest($2, max(pushed_at) + interval '1 ms') END
                 FROM snapshots WHERE repository_id = own.repository_id AND id <> $1 AND pushed_at IS NOT NULL
             ) WHERE id = $1",
            snapshot.0,
            time,
            matches!(place, Place::Newest(_))
        )
        .execute(&mut *transaction)
        .await?;
        outdate_next(&mut transaction, snapshot).await?;
        Ok(transaction.commit().await?)
    }

    /// Takes out a snapshot that cannot be read, so that the next one is compared with the one before it.
    pub async fn leave_timeline(&self, snapshot: SnapshotId) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        outdate_next(&mut transaction, snapshot).await?;
        query!(
            "UPDATE snapshots SET pushed_at = NULL, timeline_version = $2 WHERE id = $1",
            snapshot.0,
            TIMELINE_VERSION
        )
        .execute(&mut *transaction)
        .await?;
        Ok(transaction.commit().await?)
    }

    /// Puts in the timeline the snapshots whose events the previous release wrote after the migration, as it does in a
    /// rolling deploy. The next snapshot would otherwise tell those events a second time.
    pub async fn adopt_snapshots(&self, repository: RepositoryId) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let adopted = query_scalar!(
            "UPDATE snapshots own SET pushed_at = own.built_at
             FROM repositories JOIN snapshots indexed ON indexed.id = indexed_snapshot_id
             WHERE repositories.id = $1 AND (own.repository_id, own.branch) = ($1, indexed.branch)
                 AND own.built_at <= indexed.built_at AND own.pushed_at IS NULL AND own.timeline_version = 0
                 AND EXISTS (SELECT FROM export_events WHERE (repository_id, sha) = ($1, own.sha) AND kind IS NULL)
             RETURNING own.id",
            repository.0
        );
        for snapshot in adopted.fetch_all(&mut *transaction).await? {
            outdate_next(&mut transaction, snapshot).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Returns the repositories with a snapshot that is yet to be compared.
    pub async fn outdated_timelines(&self) -> Result<Vec<(InstallationId, RepositoryId)>> {
        let rows = query!(
            "SELECT installation_id, id FROM repositories
             WHERE id IN (SELECT repository_id FROM snapshots WHERE pushed_at IS NOT NULL AND timeline_version < $1)",
            TIMELINE_VERSION
        );
        Ok(rows.map(|row| (row.installation_id, row.id)).fetch_all(&self.pool).await?)
    }

    /// Returns the earliest snapshot that is yet to be compared.
    pub async fn next_to_trace(&self, repository: RepositoryId) -> Result<Option<SnapshotId>> {
        let id = query_scalar!(
            "SELECT id FROM snapshots WHERE repository_id = $1 AND pushed_at IS NOT NULL AND timeline_version < $2
             ORDER BY pushed_at, built_at, id LIMIT 1",
            repository.0,
            TIMELINE_VERSION
        );
        Ok(id.fetch_optional(&self.pool).await?)
    }

    /// Returns the completed snapshot that comes before this one in the timeline or, if this one is not in it, last.
    pub async fn preceding(&self, snapshot: SnapshotId) -> Result<Option<Snapshot>> {
        let id = query_scalar!(
            "SELECT earlier.id FROM snapshots own JOIN snapshots earlier USING (repository_id)
             WHERE own.id = $1 AND earlier.pushed_at IS NOT NULL
                 AND (earlier.pushed_at, earlier.built_at, earlier.id) < (coalesce(own.pushed_at, 'infinity'), own.built_at, own.id)
             ORDER BY earlier.pushed_at DESC, earlier.built_at DESC, earlier.id DESC LIMIT 1",
            snapshot.0
        );
        match id.fetch_optional(&self.pool).await? {
            Some(id) => self.completed_snapshot(id).await,
            None => Ok(None),
        }
    }

    /// Whether events between two snapshots come from others that the retention has deleted. Comparing the two would
    /// tell those events a second time.
    pub async fn has_gap(&self, earlier: SnapshotId, later: SnapshotId) -> Result<bool> {
        let exists = query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM snapshots earlier, snapshots later, export_events event
                   WHERE (earlier.id, later.id) = ($1, $2) AND event.repository_id = later.repository_id
                       AND happened_at > earlier.pushed_at AND happened_at < later.pushed_at
                       AND NOT EXISTS (SELECT FROM snapshots WHERE (repository_id, sha) = (event.repository_id, event.sha))
               ) AS "exists!""#,
            earlier.0,
            later.0
        );
        Ok(exists.fetch_one(&self.pool).await?)
    }

    /// Notes which artifacts stand for a snapshot's own. If that is news, the next snapshot is compared anew, and the
    /// result is true.
    pub async fn save_completion(&self, id: SnapshotId, completed: &Snapshot) -> Result<bool> {
        let has_loans = completed.artifacts.iter().any(|artifact| !artifact.lent_files.is_empty());
        let ids = has_loans.then(|| column(&completed.artifacts, |artifact| artifact.id.0));
        let mut transaction = self.pool.begin().await?;
        let update = query!(
            "UPDATE snapshots SET completed_artifacts = $2 WHERE id = $1 AND completed_artifacts IS DISTINCT FROM $2",
            id.0,
            ids.as_deref()
        );
        let is_news = update.execute(&mut *transaction).await?.rows_affected() == 1;
        if is_news {
            outdate_next(&mut transaction, id).await?;
            query!("UPDATE repositories SET links_version = 0 WHERE indexed_snapshot_id = $1", id.0)
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await?;
        Ok(is_news)
    }

    /// Notes that a snapshot has been compared as far as it can be, and leaves its events as they are. The timeline
    /// starts with it if nothing earlier is known.
    pub async fn mark_traced(&self, snapshot: SnapshotId) -> Result<()> {
        mark_traced(&mut *self.pool.acquire().await?, snapshot).await
    }

    /// Replaces a snapshot's events.
    pub async fn save_events(&self, snapshot: SnapshotId, events: &[DatedEvent]) -> Result<()> {
        let text = |text: &Option<std::sync::Arc<str>>| text.as_deref().map(storable);
        let former = |dated: &DatedEvent| dated.event.former.clone();
        let mut transaction = self.pool.begin().await?;
        query!(
            "WITH own AS (
                 SELECT installation_id, repository_id, sha, pushed_at
                 FROM snapshots JOIN repositories ON repositories.id = repository_id WHERE snapshots.id = $1
             ), gone AS (
                 DELETE FROM export_events event USING own WHERE (event.repository_id, event.sha) = (own.repository_id, own.sha)
                     AND (happened_at = pushed_at OR kind IS NULL)
             )
             INSERT INTO export_events (installation_id, repository_id, sha, happened_at, kind, change, name, former_name,
                 stack, former_stack, account, region, value, cause, after_sha, certain, exact)
             SELECT * FROM own, unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[],
                 $9::text[], $10::text[], $11::text[], $12::text[], $13::bool[], $14::bool[])",
            snapshot.0,
            column(events, |dated| export_change_names(dated.event.change).0) as _,
            column(events, |dated| export_change_names(dated.event.change).1) as _,
            &column(events, |dated| indexed_name(&dated.event.export.name)),
            column(events, |dated| {
                former(dated).filter(|old| old.name != dated.event.export.name).map(|old| indexed_name(&old.name))
            }) as _,
            &column(events, |dated| storable(&dated.event.export.stack)),
            column(events, |dated| {
                former(dated).filter(|old| old.stack != dated.event.export.stack).map(|old| storable(&old.stack))
            }) as _,
            column(events, |dated| text(&dated.event.export.environment.account)) as _,
            column(events, |dated| text(&dated.event.export.environment.region)) as _,
            column(events, |dated| dated.event.export.value.as_str()) as _,
            column(events, |dated| dated.event.cause.as_deref().map(storable)) as _,
            column(events, |dated| dated.after.as_str()) as _,
            &column(events, |dated| dated.event.is_certain),
            &column(events, |dated| dated.is_exact)
        )
        .execute(&mut *transaction)
        .await?;
        mark_traced(&mut transaction, snapshot).await?;
        Ok(transaction.commit().await?)
    }
}

async fn mark_traced(connection: &mut PgConnection, snapshot: SnapshotId) -> Result<()> {
    query!(
        "WITH traced AS (UPDATE snapshots SET timeline_version = $2 WHERE id = $1 RETURNING repository_id, sha, pushed_at)
         UPDATE repositories SET timeline_start_sha = sha, timeline_start_at = pushed_at FROM traced
         WHERE id = repository_id AND pushed_at < coalesce(timeline_start_at, 'infinity')",
        snapshot.0,
        TIMELINE_VERSION
    )
    .execute(connection)
    .await?;
    Ok(())
}

async fn outdate_next(transaction: &mut PgConnection, snapshot: SnapshotId) -> Result<()> {
    query!(
        "UPDATE snapshots SET timeline_version = 0 WHERE id = (
             SELECT later.id FROM snapshots own JOIN snapshots later USING (repository_id)
             WHERE own.id = $1 AND later.pushed_at IS NOT NULL
                 AND (later.pushed_at, later.built_at, later.id) > (own.pushed_at, own.built_at, own.id)
             ORDER BY later.pushed_at, later.built_at, later.id LIMIT 1
         )",
        snapshot.0
    )
    .execute(transaction)
    .await?;
    Ok(())
}
