//! Who is signed in to the pages.

use anyhow::Result;
use chrono::TimeDelta;
use sqlx::{PgConnection, query};

use super::connection::Store;
use crate::service::ids::RepositoryId;

pub struct Session {
    pub login: String,
    /// The person's GitHub token is encrypted under the cookie. It is empty for a personal access token.
    pub token: Vec<u8>,
    pub repositories: Vec<RepositoryId>,
}

pub struct ResumedSession {
    pub session: Session,
    /// It is time to ask GitHub again which repositories the person can read.
    pub stale: bool,
}

impl Store {
    pub async fn start_session(&self, hash: &[u8], session: &Session, life: TimeDelta) -> Result<()> {
        query!(
            "WITH expired AS (DELETE FROM sessions WHERE expires_at < now() AND hash <> $1)
             INSERT INTO sessions (hash, login, token, repositories, expires_at) VALUES ($1, $2, $3, $4, now() + $5::interval)
             ON CONFLICT (hash) DO UPDATE SET repositories = $4, checked_at = now(), expires_at = excluded.expires_at",
            hash,
            session.login,
            session.token,
            session.repositories as _,
            life as TimeDelta
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn session(&self, hash: &[u8], fresh_for: TimeDelta) -> Result<Option<ResumedSession>> {
        let row = query!(
            r#"SELECT login, token, repositories AS "repositories: Vec<RepositoryId>", checked_at + $2::interval < now() AS "stale!"
               FROM sessions WHERE hash = $1 AND expires_at > now()"#,
            hash,
            fresh_for as TimeDelta
        );
        Ok(row.fetch_optional(&self.pool).await?.map(|row| ResumedSession {
            session: Session { login: row.login, token: row.token, repositories: row.repositories },
            stale: row.stale,
        }))
    }

    pub async fn refresh_session(&self, hash: &[u8], repositories: &[RepositoryId]) -> Result<()> {
        query!("UPDATE sessions SET repositories = $2, checked_at = now() WHERE hash = $1", hash, repositories as _)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn end_session(&self, hash: &[u8]) -> Result<()> {
        query!("DELETE FROM sessions WHERE hash = $1", hash).execute(&self.pool).await?;
        Ok(())
    }
}

/// Has GitHub asked again what each person can read, so that the pages follow at once when the App gains or loses a
/// repository.
pub(super) async fn outdate_sessions(transaction: &mut PgConnection) -> Result<()> {
    query!(
        "UPDATE sessions SET checked_at = 'epoch'
         WHERE hash IN (SELECT hash FROM sessions WHERE checked_at > 'epoch' FOR UPDATE SKIP LOCKED)"
    )
    .execute(transaction)
    .await?;
    Ok(())
}
