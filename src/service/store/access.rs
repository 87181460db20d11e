//! Repositories that the App loses access to, and gets it back to. Their rows are hidden first, and deleted only later.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::TimeDelta;
use sqlx::{PgConnection, query, query_scalar};

use super::columns::column;
use super::connection::Store;
use super::index_version::raise_index_version;
use super::sessions::outdate_sessions;
use super::usage::{derive_usage, forget_takers};
use crate::service::ids::{InstallationId, RepositoryId};
use crate::service::model::Repository;

impl Store {
    /// Returns those of these repositories that are stored and not hidden.
    pub async fn shown_repositories(&self, ids: &[RepositoryId]) -> Result<Vec<RepositoryId>> {
        let ids = query_scalar!("SELECT id FROM repositories WHERE id = ANY($1) AND hidden_at IS NULL", ids as _);
        Ok(ids.fetch_all(&self.pool).await?)
    }

    /// Without `ids`, it hides all of the installation's repositories.
    pub async fn hide_repositories(&self, installation: InstallationId, ids: Option<&[RepositoryId]>) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        raise_index_version(&mut transaction, installation).await?;
        let hidden = query_scalar!(
            "UPDATE repositories SET hidden_at = now()
             WHERE installation_id = $1 AND hidden_at IS NULL AND coalesce(id = ANY($2), true) RETURNING id",
            installation.0,
            ids as _
        );
        let hidden = hidden.fetch_all(&mut *transaction).await?;
        forget_takers(&mut transaction, &hidden).await?;
        if !hidden.is_empty() {
            outdate_sessions(&mut transaction).await?;
        }
        self.review_watchers(&mut transaction, installation, &hidden).await?;
        Ok(transaction.commit().await?)
    }

    /// Gives the installation these repositories, which were hidden or another installation's, with all their rows. They
    /// come back together, so that no review sees an exporter without its importers.
    pub async fn restore_repositories(&self, installation: InstallationId, repositories: &[Repository]) -> Result<()> {
        let ids = column(repositories, |repository| repository.id);
        let former = query_scalar!(
            "SELECT installation_id FROM repositories WHERE id = ANY($1) AND hidden_at IS NULL",
            ids as _
        );
        for former in BTreeSet::from_iter(former.fetch_all(&self.pool).await?) {
            self.hide_repositories(former, Some(&ids)).await?;
        }
        let mut transaction = self.pool.begin().await?;
        raise_index_version(&mut transaction, installation).await?;
        for repository in repositories {
            self.write_repository(&mut transaction, installation, repository).await?;
        }
        // A new App cannot write to a former App's check runs, so each is looked up again.
        query!(
            "WITH links AS (UPDATE links SET installation_id = $1 WHERE repository_id = ANY($2) AND installation_id <> $1),
             events AS (UPDATE export_events SET installation_id = $1 WHERE repository_id = ANY($2) AND installation_id <> $1),
             watched AS (UPDATE pull_links SET installation_id = $1 WHERE repository_id = ANY($2) AND installation_id <> $1),
             checks AS (UPDATE checks SET check_run_id = NULL, review_id = NULL WHERE repository_id = ANY($2)),
             deploys AS (UPDATE environment_checks SET check_run_id = NULL, shown = NULL WHERE repository_id = ANY($2))
             UPDATE repositories SET installation_id = $1, hidden_at = NULL, surveyed_at = NULL WHERE id = ANY($2)",
            installation.0,
            ids as _
        )
        .execute(&mut *transaction)
        .await?;
        for &id in &ids {
            // Its exports may have been marked in another installation.
            query!("UPDATE links SET taken_by = NULL WHERE repository_id = $1 AND taken_by IS NOT NULL", id.0)
                .execute(&mut *transaction)
                .await?;
            derive_usage(&mut transaction, installation, id, None).await?;
        }
        outdate_sessions(&mut transaction).await?;
        self.review_watchers(&mut transaction, installation, &ids).await?;
        Ok(transaction.commit().await?)
    }

    /// Asks for reviews of the other repositories' open pull requests that watch a name which these repositories use.
    async fn review_watchers(
        &self,
        transaction: &mut PgConnection,
        installation: InstallationId,
        ids: &[RepositoryId],
    ) -> Result<()> {
        let pulls = query!(
            "SELECT DISTINCT pulls.repository_id, number FROM pull_links
             JOIN pulls ON (pulls.repository_id, number) = (pull_links.repository_id, pull_number)
             WHERE installation_id = $1 AND open AND pulls.repository_id <> ALL($2) AND name IN (
                 SELECT name FROM links WHERE repository_id = ANY($2)
                 UNION SELECT name FROM pull_links WHERE repository_id = ANY($2) AND kind <> 'other'
             ) ORDER BY 1, 2",
            installation.0,
            ids as _
        );
        let pulls = pulls.map(|row| (row.repository_id, row.number)).fetch_all(&mut *transaction).await?;
        self.enqueue_reviews(transaction, installation, &pulls).await
    }

    /// Notes that GitHub has given this App a token for the installation.
    pub async fn confirm_installation(&self, installation: InstallationId, app: u64) -> Result<()> {
        query!("UPDATE installations SET app_id = $2 WHERE id = $1", installation.0, app as i64)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn is_installation_of(&self, installation: InstallationId, app: u64) -> Result<bool> {
        let stored = query_scalar!("SELECT app_id FROM installations WHERE id = $1", installation.0);
        Ok(stored.fetch_optional(&self.pool).await?.flatten() == Some(app as i64))
    }

    /// Deletes the repositories that have been hidden for `grace`, and returns how many they were.
    pub async fn delete_hidden(&self, installation: InstallationId, grace: TimeDelta) -> Result<u64> {
        let delete = query!(
            "DELETE FROM repositories WHERE installation_id = $1 AND hidden_at <= now() - $2::interval",
            installation.0,
            grace as TimeDelta
        );
        Ok(delete.execute(&self.pool).await?.rows_affected())
    }

    pub async fn delete_installation_if_empty(&self, id: InstallationId) -> Result<()> {
        query!(
            "DELETE FROM installations WHERE id = $1 AND NOT EXISTS (SELECT FROM repositories WHERE installation_id = $1)",
            id.0
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
