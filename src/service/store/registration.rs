//! The App's stored credentials, and the tickets that allow storing them.

use anyhow::Result;
use chrono::TimeDelta;

use super::Store;

impl Store {
    /// The stored bytes, and whether they are encrypted.
    pub async fn registration(&self) -> Result<Option<(Vec<u8>, bool)>> {
        Ok(sqlx::query_as("SELECT content, encrypted FROM registration").fetch_optional(&self.pool).await?)
    }

    /// Voids every ticket. False if another App was registered first.
    pub async fn register(&self, (content, encrypted): &(Vec<u8>, bool)) -> Result<bool> {
        let sql = "WITH void AS (DELETE FROM setup_tickets)
                   INSERT INTO registration (content, encrypted) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        Ok(sqlx::query(sql).bind(content).bind(encrypted).execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn encrypt_registration(&self, content: &[u8]) -> Result<()> {
        let sql = "UPDATE registration SET content = $1, encrypted = true WHERE NOT encrypted";
        sqlx::query(sql).bind(content).execute(&self.pool).await?;
        Ok(())
    }

    /// A link's ticket has no address, and a state's has one.
    pub async fn add_ticket(&self, hash: &[u8], public_url: Option<&str>, life: TimeDelta) -> Result<()> {
        let sql = "WITH expired AS (DELETE FROM setup_tickets WHERE expires_at < now())
                   INSERT INTO setup_tickets VALUES ($1, $2, now() + $3)";
        sqlx::query(sql).bind(hash).bind(public_url).bind(life).execute(&self.pool).await?;
        Ok(())
    }

    /// The address of a ticket that still holds.
    pub async fn ticket(&self, hash: &[u8]) -> Result<Option<Option<String>>> {
        let sql = "SELECT public_url FROM setup_tickets
                   WHERE hash = $1 AND expires_at > now() AND NOT EXISTS (SELECT FROM registration)";
        Ok(sqlx::query_scalar(sql).bind(hash).fetch_optional(&self.pool).await?)
    }
}
