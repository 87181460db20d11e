//! Installations and their repositories.

use anyhow::Result;
use sqlx::{query, query_scalar};

use super::connection::Store;
use crate::service::ids::{InstallationId, RepositoryId};
use crate::service::model::{Repository, Time};

/// A repository as it was last noted, and what the App has learned of it.
#[derive(Debug, Clone)]
pub struct StoredRepository {
    pub installation: InstallationId,
    pub repository: Repository,
    /// It has uploaded templates, or has files that suggest it should.
    pub expects_templates: bool,
    /// GitHub's rate limit holds the installation until then.
    pub paused_until: Option<Time>,
}

impl Store {
    /// Notes a repository's present name, visibility and installation.
    pub async fn save_repository(&self, installation: InstallationId, repository: &Repository) -> Result<()> {
        match self.repository(repository.id).await? {
            // The repository was transferred, and its history does not go to the new owner.
            Some(stored) if stored.installation != installation => {
                self.remove_repositories(stored.installation, &[repository.id]).await?;
            }
            Some(stored) if stored.repository == *repository => return Ok(()),
            _ => {}
        }
        query!(
            "WITH installation AS (
                 INSERT INTO installations (id, account) VALUES ($1, split_part($3, '/', 1))
                 ON CONFLICT (id) DO UPDATE SET account = excluded.account
             )
             INSERT INTO repositories AS stored (installation_id, id, full_name, private, default_branch)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET full_name = $3, private = $4, default_branch = $5,
                 surveyed_at = CASE WHEN stored.default_branch = $5 THEN stored.surveyed_at END",
            installation.0,
            repository.id.0,
            repository.full_name,
            repository.private,
            repository.default_branch
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn repository(&self, id: RepositoryId) -> Result<Option<StoredRepository>> {
        let row = query!(
            "SELECT installation_id, full_name, private, default_branch, expects_templates, paused_until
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

    pub async fn unsurveyed(&self, installation: InstallationId) -> Result<Vec<RepositoryId>> {
        let ids = query_scalar!(
            "SELECT id FROM repositories WHERE installation_id = $1 AND surveyed_at IS NULL",
            installation.0
        );
        Ok(ids.fetch_all(&self.pool).await?)
    }

    pub async fn mark_surveyed(&self, repository: RepositoryId) -> Result<()> {
        query!("UPDATE repositories SET surveyed_at = now() WHERE id = $1", repository.0).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn repository_ids(&self, installation: InstallationId) -> Result<Vec<RepositoryId>> {
        let ids = query_scalar!("SELECT id FROM repositories WHERE installation_id = $1", installation.0);
        Ok(ids.fetch_all(&self.pool).await?)
    }

    pub async fn remove_repositories(&self, installation: InstallationId, ids: &[RepositoryId]) -> Result<()> {
        query!("DELETE FROM repositories WHERE installation_id = $1 AND id = ANY($2)", installation.0, ids as _)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn installation_ids(&self) -> Result<Vec<InstallationId>> {
        Ok(query_scalar!("SELECT id FROM installations").fetch_all(&self.pool).await?)
    }

    pub async fn remove_installation(&self, id: InstallationId) -> Result<()> {
        query!("DELETE FROM installations WHERE id = $1", id.0).execute(&self.pool).await?;
        Ok(())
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
