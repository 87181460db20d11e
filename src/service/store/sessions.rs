//! Who is signed in to the pages.

use anyhow::Result;
use chrono::TimeDelta;

use super::Store;

#[derive(sqlx::FromRow)]
pub struct Session {
    pub login: String,
    /// Encrypted under the cookie.
    pub token: Vec<u8>,
    pub repositories: Vec<i64>,
}

#[derive(sqlx::FromRow)]
pub struct Resumed {
    #[sqlx(flatten)]
    pub session: Session,
    /// Its repositories are due to be asked of GitHub again.
    pub stale: bool,
}

impl Store {
    pub async fn start_session(&self, hash: &[u8], session: &Session, life: TimeDelta) -> Result<()> {
        let sql = "WITH expired AS (DELETE FROM sessions WHERE expires_at < now())
                   INSERT INTO sessions (hash, login, token, repositories, expires_at) VALUES ($1, $2, $3, $4, now() + $5)";
        let query = sqlx::query(sql).bind(hash).bind(&session.login).bind(&session.token).bind(&session.repositories);
        query.bind(life).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn session(&self, hash: &[u8], fresh_for: TimeDelta) -> Result<Option<Resumed>> {
        let sql = "SELECT *, checked_at + $2 < now() AS stale FROM sessions WHERE hash = $1 AND expires_at > now()";
        Ok(sqlx::query_as(sql).bind(hash).bind(fresh_for).fetch_optional(&self.pool).await?)
    }

    pub async fn refresh_session(&self, hash: &[u8], repositories: &[i64]) -> Result<()> {
        let sql = "UPDATE sessions SET repositories = $2, checked_at = now() WHERE hash = $1";
        sqlx::query(sql).bind(hash).bind(repositories).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn end_session(&self, hash: &[u8]) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE hash = $1").bind(hash).execute(&self.pool).await?;
        Ok(())
    }
}
