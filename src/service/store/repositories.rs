//! Installations and their repositories.

use anyhow::Result;
use sqlx::{PgConnection, query, query_scalar};

use super::connection::Store;
use super::pulls::note_new_readers;
use super::sessions::outdate_sessions;
use super::snapshots::inherit_snapshots;
use crate::service::ids::{InstallationId, RepositoryId};
use crate::service::job::{Job, Task};
use crate::service::model::{BuildTool, Repository, Time};

/// A repository as it was last noted, and what the App has learned of it.
#[derive(Debug, Clone)]
pub struct StoredRepository {
    pub installation: InstallationId,
    pub repository: Repository,
    /// It has uploaded templates, or has files that suggest it should.
    pub expects_templates: bool,
    /// GitHub's rate limit holds the installation until then.
    pub paused_until: Option<Time>,
    is_hidden: bool,
}

impl StoredRepository {
    /// Whether the installation has access to it, as far as the App knows.
    pub fn is_open_to(&self, installation: InstallationId) -> bool {
        self.installation == installation && !self.is_hidden
    }
}

impl Store {
    /// Notes a repository's present name, visibility and default branch. One that is stored keeps its installation.
    pub async fn save_repository(&self, installation: InstallationId, repository: &Repository) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        self.write_repository(&mut transaction, installation, repository).await?;
        Ok(transaction.commit().await?)
    }

    pub(super) async fn write_repository(
        &self,
        transaction: &mut PgConnection,
        installation: InstallationId,
        repository: &Repository,
    ) -> Result<()> {
        query!(
            "INSERT INTO installations (id, account) VALUES ($1, split_part($2, '/', 1))
             ON CONFLICT (id) DO UPDATE SET account = excluded.account",
            installation.0,
            repository.full_name
        )
        .execute(&mut *transaction)
        .await?;
        let before = query!(
            "WITH saved AS (
                 INSERT INTO repositories AS stored (installation_id, id, full_name, private, default_branch)
                 VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (id) DO UPDATE SET full_name = $3, private = $4, default_branch = $5,
                     surveyed_at = CASE WHEN stored.default_branch = $5 AND stored.private <= $4 THEN stored.surveyed_at END
             )
             SELECT installation_id, default_branch, private FROM repositories WHERE id = $2",
            installation.0,
            repository.id.0,
            repository.full_name,
            repository.private,
            repository.default_branch
        );
        let Some(before) = before.fetch_optional(&mut *transaction).await? else {
            return outdate_sessions(transaction).await;
        };
        let has_new_default = before.default_branch != repository.default_branch;
        if has_new_default {
            inherit_snapshots(transaction, repository.id, &before.default_branch, &repository.default_branch).await?;
        }
        // Its reviews may name repositories that the new readers must not know of. A survey renews them.
        let has_new_readers = before.private && !repository.private || before.installation_id != installation;
        if has_new_readers {
            note_new_readers(transaction, repository.id).await?;
        }
        if has_new_default || has_new_readers {
            let job = Job::Repository { installation, repository: repository.id, task: Task::Survey };
            self.enqueue_within(transaction, &job).await?;
        }
        Ok(())
    }

    pub async fn repository(&self, id: RepositoryId) -> Result<Option<StoredRepository>> {
        let row = query!(
            "SELECT installation_id, full_name, private, default_branch, expects_templates, paused_until, hidden_at
             FROM repositories JOIN installations ON installations.id = installation_id WHERE repositories.id = $1",
            id.0
        );
        Ok(row.fetch_optional(&self.pool).await?.map(|row| StoredRepository {
            installation: row.installation_id,
            repository: Repository {
                id,
                full_name: row.full_name,
                private: row.private,
                default_branch: row.default_branch,
            },
            expects_templates: row.expects_templates,
            paused_until: row.paused_until,
            is_hidden: row.hidden_at.is_some(),
        }))
    }

    pub async fn expect_templates(&self, repository: RepositoryId) -> Result<()> {
        query!(
            "UPDATE repositories SET expects_templates = true WHERE id = $1 AND NOT expects_templates",
            repository.0
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn note_tool(&self, repository: RepositoryId, tool: BuildTool) -> Result<()> {
        query!("UPDATE repositories SET tool = $2 WHERE id = $1", repository.0, tool as _).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn tool(&self, repository: RepositoryId) -> Result<Option<BuildTool>> {
        Ok(query_scalar!("SELECT tool FROM repositories WHERE id = $1", repository.0).fetch_one(&self.pool).await?)
    }

    pub async fn unsurveyed(&self, installation: InstallationId) -> Result<Vec<RepositoryId>> {
        let ids = query_scalar!(
            "SELECT id FROM repositories WHERE installation_id = $1 AND surveyed_at IS NULL AND hidden_at IS NULL",
            installation.0
        );
        Ok(ids.fetch_all(&self.pool).await?)
    }

    pub async fn mark_surveyed(&self, repository: RepositoryId) -> Result<()> {
        query!("UPDATE repositories SET surveyed_at = now() WHERE id = $1", repository.0).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn mark_unsurveyed(&self, installation: InstallationId) -> Result<()> {
        query!("UPDATE repositories SET surveyed_at = NULL WHERE installation_id = $1", installation.0)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Returns those that are not hidden.
    pub async fn repository_ids(&self, installation: InstallationId) -> Result<Vec<RepositoryId>> {
        let ids = query_scalar!(
            "SELECT id FROM repositories WHERE installation_id = $1 AND hidden_at IS NULL",
            installation.0
        );
        Ok(ids.fetch_all(&self.pool).await?)
    }

    pub async fn installation_ids(&self) -> Result<Vec<InstallationId>> {
        Ok(query_scalar!("SELECT id FROM installations").fetch_all(&self.pool).await?)
    }

    pub async fn pause(&self, installation: InstallationId, until: Time) -> Result<()> {
        query!(
            "UPDATE installations SET paused_until = greatest(paused_until, $2) WHERE id = $1",
            installation.0,
            until
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
