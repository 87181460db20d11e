//! Successful deployments, as webhooks and look-ups have told of them.

use anyhow::Result;
use sqlx::{query, query_as};

use super::columns::storable;
use super::connection::Store;
use crate::service::ids::RepositoryId;
use crate::service::model::Deployment;

impl Store {
    /// Returns whether that changed anything. A webhook may be late, so it never replaces a later success.
    pub async fn save_deployment(&self, repository: RepositoryId, deployment: &Deployment) -> Result<bool> {
        let save = query!(
            "INSERT INTO deployments AS stored (repository_id, id, environment, sha, succeeded_at, status_id, in_doubt, is_of_pull)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (repository_id, id) DO UPDATE
                 SET environment = $3, succeeded_at = $5, status_id = $6, in_doubt = $7, is_of_pull = stored.is_of_pull OR $8
                 WHERE (stored.succeeded_at, stored.status_id, stored.in_doubt, stored.is_of_pull) < ($5, $6, $7, $8)",
            repository.0,
            deployment.id.0,
            storable(&deployment.environment.to_ascii_lowercase()),
            deployment.sha.as_str(),
            deployment.succeeded_at,
            deployment.status_id.0,
            deployment.in_doubt,
            deployment.is_of_pull
        );
        Ok(save.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Returns the latest thousand that no pull request's job made, newest first.
    pub async fn deployments(&self, repository: RepositoryId, environment: &str) -> Result<Vec<Deployment>> {
        let deployments = query_as!(
            Deployment,
            "SELECT id, environment, sha, succeeded_at, status_id, in_doubt, is_of_pull FROM deployments
             WHERE repository_id = $1 AND environment = $2 AND NOT is_of_pull
             ORDER BY succeeded_at DESC, status_id DESC LIMIT 1000",
            repository.0,
            environment.to_ascii_lowercase()
        );
        Ok(deployments.fetch_all(&self.pool).await?)
    }
}
