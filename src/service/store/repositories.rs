//! Installations and their repositories.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::service::model::{Repository, Time};

/// A repository, and what the App has learned of it.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Known {
    #[sqlx(flatten)]
    pub repository: Repository,
    pub expects_templates: bool,
    pub paused_until: Option<Time>,
}

impl Store {
    /// Notes a repository's present name and visibility, and its installation.
    pub async fn save_repository(&self, installation: i64, repository: &Repository) -> Result<()> {
        let Repository { id, full_name, private, default_branch } = repository;
        match self.stored_repository(*id).await? {
            Some((owner, stored)) if owner == installation && stored == *repository => return Ok(()),
            // It was transferred, and its history stays behind.
            Some((owner, _)) if owner != installation => self.remove_repositories(owner, &[*id]).await?,
            _ => {}
        }
        let sql = "WITH installation AS (
                       INSERT INTO installations (id, account) VALUES ($1, split_part($3, '/', 1))
                       ON CONFLICT (id) DO UPDATE SET account = excluded.account
                   )
                   INSERT INTO repositories AS it (installation_id, id, full_name, private, default_branch)
                   VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (id) DO UPDATE SET full_name = $3, private = $4, default_branch = $5,
                       surveyed_at = CASE WHEN it.default_branch = $5 THEN it.surveyed_at END";
        let query = sqlx::query(sql).bind(installation).bind(id).bind(full_name).bind(private).bind(default_branch);
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// The installation that has a repository, and the repository as it was last noted.
    pub async fn stored_repository(&self, id: i64) -> Result<Option<(i64, Repository)>> {
        let sql = "SELECT installation_id, full_name, private, default_branch FROM repositories WHERE id = $1";
        let row = sqlx::query_as(sql).bind(id).fetch_optional(&self.pool).await?;
        Ok(row.map(|(owner, full_name, private, default_branch)| {
            (owner, Repository { id, full_name, private, default_branch })
        }))
    }

    pub async fn repository(&self, installation: i64, id: i64) -> Result<Option<Known>> {
        let sql = "SELECT repositories.*, paused_until FROM repositories JOIN installations ON installations.id = installation_id
                   WHERE installation_id = $1 AND repositories.id = $2";
        Ok(sqlx::query_as(sql).bind(installation).bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn expect_templates(&self, repository: i64) -> Result<()> {
        let sql = "UPDATE repositories SET expects_templates = true WHERE id = $1 AND NOT expects_templates";
        sqlx::query(sql).bind(repository).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn unsurveyed(&self, installation: i64) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM repositories WHERE installation_id = $1 AND surveyed_at IS NULL";
        Ok(sqlx::query_scalar(sql).bind(installation).fetch_all(&self.pool).await?)
    }

    pub async fn mark_surveyed(&self, repository: i64) -> Result<()> {
        sqlx::query("UPDATE repositories SET surveyed_at = now() WHERE id = $1")
            .bind(repository)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn repository_ids(&self, installation: i64) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM repositories WHERE installation_id = $1";
        Ok(sqlx::query_scalar(sql).bind(installation).fetch_all(&self.pool).await?)
    }

    pub async fn remove_repositories(&self, installation: i64, ids: &[i64]) -> Result<()> {
        let sql = "DELETE FROM repositories WHERE installation_id = $1 AND id = ANY($2)";
        sqlx::query(sql).bind(installation).bind(ids).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn installation_ids(&self) -> Result<Vec<i64>> {
        Ok(sqlx::query_scalar("SELECT id FROM installations").fetch_all(&self.pool).await?)
    }

    pub async fn remove_installation(&self, id: i64) -> Result<()> {
        sqlx::query("DELETE FROM installations WHERE id = $1").bind(id).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn pause(&self, installation: i64, until: Time) -> Result<()> {
        let sql = "UPDATE installations SET paused_until = greatest(paused_until, $2) WHERE id = $1";
        sqlx::query(sql).bind(installation).bind(until).execute(&self.pool).await?;
        Ok(())
    }

    /// The stored answer to a question whose answer cannot change, or else that of `ask`, which is then stored.
    pub async fn remembered<T: Serialize + DeserializeOwned, E: Into<anyhow::Error>>(
        &self,
        repository: i64,
        question: &str,
        ask: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let sql = "SELECT answer::text FROM answers WHERE repository_id = $1 AND question = $2";
        let stored: Option<String> =
            sqlx::query_scalar(sql).bind(repository).bind(question).fetch_optional(&self.pool).await?;
        if let Some(answer) = stored.and_then(|text| serde_json::from_str(&text).ok()) {
            return Ok(answer);
        }
        let answer = ask.await.map_err(Into::into)?;
        let sql =
            "INSERT INTO answers (repository_id, question, answer) VALUES ($1, $2, $3::json) ON CONFLICT DO NOTHING";
        sqlx::query(sql)
            .bind(repository)
            .bind(question)
            .bind(serde_json::to_string(&answer)?)
            .execute(&self.pool)
            .await?;
        Ok(answer)
    }
}
