//! Pull requests and merge groups.

use anyhow::Result;

use super::{Store, storable};
use crate::service::model::{MergeGroup, Pull};

/// Where a pull request's state comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heard {
    /// It may be late, so it never replaces a newer state.
    Event,
    Api,
}

impl Store {
    pub async fn save_pull(&self, repository: i64, pull: &Pull, heard: Heard) -> Result<()> {
        let sql = "INSERT INTO pulls AS it
                       (repository_id, number, title, author, open, head_sha, head_branch, head_repository_id, base_branch, updated_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
                   ON CONFLICT (repository_id, number) DO UPDATE SET
                       title = $3, open = $5, head_sha = $6, head_branch = $7, head_repository_id = $8, base_branch = $9,
                       updated_at = $10,
                       former_base_branch = CASE it.base_branch WHEN $9 THEN it.former_base_branch ELSE it.base_branch END,
                       retargeted_at = CASE it.base_branch WHEN $9 THEN it.retargeted_at ELSE $10 END
                   WHERE ($11 OR it.updated_at <= $10)
                     AND (it.title, it.open, it.head_sha, it.head_branch, it.base_branch, it.updated_at) <> ($3, $5, $6, $7, $9, $10)";
        sqlx::query(sql)
            .bind(repository)
            .bind(pull.number)
            .bind(storable(&pull.title))
            .bind(&pull.author)
            .bind(pull.open)
            .bind(&pull.head_sha)
            .bind(&pull.head_branch)
            .bind(pull.head_repository_id)
            .bind(&pull.base_branch)
            .bind(pull.updated_at)
            .bind(heard == Heard::Api)
            .execute(&self.pool)
            .await?;
        if let Some(former) = &pull.former_base_branch {
            let sql = "UPDATE pulls SET former_base_branch = $4, retargeted_at = $5
                       WHERE repository_id = $1 AND number = $2 AND base_branch = $3";
            let query = sqlx::query(sql).bind(repository).bind(pull.number).bind(&pull.base_branch).bind(former);
            query.bind(pull.retargeted_at).execute(&self.pool).await?;
        }
        Ok(())
    }

    pub async fn pull(&self, repository: i64, number: i64) -> Result<Option<Pull>> {
        let sql = "SELECT * FROM pulls WHERE repository_id = $1 AND number = $2";
        Ok(sqlx::query_as(sql).bind(repository).bind(number).fetch_optional(&self.pool).await?)
    }

    /// The open pull requests whose head this commit is.
    pub async fn pulls_at(&self, repository: i64, sha: &str) -> Result<Vec<Pull>> {
        let sql = "SELECT * FROM pulls WHERE repository_id = $1 AND head_sha = $2 AND open ORDER BY number";
        Ok(sqlx::query_as(sql).bind(repository).bind(sha).fetch_all(&self.pool).await?)
    }

    pub async fn open_pulls(&self, repository: i64) -> Result<Vec<i64>> {
        let sql = "SELECT number FROM pulls WHERE repository_id = $1 AND open";
        Ok(sqlx::query_scalar(sql).bind(repository).fetch_all(&self.pool).await?)
    }

    /// The pull requests from a branch of that name that are open, or were closed at this commit.
    pub async fn pulls_from(&self, repository: i64, branch: &str, sha: &str) -> Result<Vec<Pull>> {
        let sql = "SELECT * FROM pulls WHERE repository_id = $1 AND head_branch = $2 AND (open OR head_sha = $3)";
        Ok(sqlx::query_as(sql).bind(repository).bind(branch).bind(sha).fetch_all(&self.pool).await?)
    }

    pub async fn is_target(&self, repository: i64, branch: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT FROM pulls WHERE repository_id = $1 AND base_branch = $2 AND open)";
        Ok(sqlx::query_scalar(sql).bind(repository).bind(branch).fetch_one(&self.pool).await?)
    }

    /// A digest of the comments that stand; `None` if there has never been one.
    pub async fn commented(&self, repository: i64, number: i64) -> Result<Option<String>> {
        let sql = "SELECT commented FROM pulls WHERE repository_id = $1 AND number = $2";
        Ok(sqlx::query_scalar(sql).bind(repository).bind(number).fetch_one(&self.pool).await?)
    }

    pub async fn set_commented(&self, repository: i64, number: i64, digest: &str) -> Result<()> {
        let sql = "UPDATE pulls SET commented = $3 WHERE repository_id = $1 AND number = $2";
        sqlx::query(sql).bind(repository).bind(number).bind(digest).execute(&self.pool).await?;
        Ok(())
    }

    /// A group that was destroyed stays so, in whichever order the two events come.
    pub async fn save_merge_group(&self, repository: i64, group: &MergeGroup) -> Result<()> {
        let sql = "INSERT INTO merge_groups (repository_id, head_sha, head_branch, base_sha, base_branch, open)
                   VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (repository_id, head_sha) DO UPDATE SET open = merge_groups.open AND $6";
        let query =
            sqlx::query(sql).bind(repository).bind(&group.head_sha).bind(&group.head_branch).bind(&group.base_sha);
        query.bind(&group.base_branch).bind(group.open).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn merge_group(&self, repository: i64, head_sha: &str) -> Result<Option<MergeGroup>> {
        let sql = "SELECT * FROM merge_groups WHERE repository_id = $1 AND head_sha = $2";
        Ok(sqlx::query_as(sql).bind(repository).bind(head_sha).fetch_optional(&self.pool).await?)
    }
}
