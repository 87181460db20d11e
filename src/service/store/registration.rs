//! The App's stored credentials, and the tickets that allow storing them.

use anyhow::Result;
use chrono::TimeDelta;
use sqlx::{query, query_as};

use super::connection::Store;

pub struct StoredRegistration {
    pub content: Vec<u8>,
    pub encrypted: bool,
}

/// What a token of the setup stands for.
#[derive(PartialEq, Eq)]
pub enum Ticket {
    /// The service printed it as part of a setup link.
    Link,
    /// The holder of a link was sent to GitHub with it as `state`, to register the App for this address and owner.
    State { public_url: String, organization: Option<String> },
}

impl Store {
    pub async fn registration(&self) -> Result<Option<StoredRegistration>> {
        let stored = query_as!(StoredRegistration, "SELECT content, encrypted FROM registration");
        Ok(stored.fetch_optional(&self.pool).await?)
    }

    /// Voids every ticket. Returns false if another App was registered first.
    pub async fn register(&self, registration: &StoredRegistration) -> Result<bool> {
        let insert = query!(
            "WITH void AS (DELETE FROM setup_tickets)
             INSERT INTO registration (content, encrypted) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            registration.content,
            registration.encrypted
        );
        Ok(insert.execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn replace_registration(&self, registration: &StoredRegistration) -> Result<()> {
        query!("UPDATE registration SET content = $1, encrypted = $2", registration.content, registration.encrypted)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Returns false if there was none. The sessions hold that App's tokens, so they end too.
    pub async fn forget_registration(&self) -> Result<bool> {
        let delete =
            query!("WITH ended AS (DELETE FROM sessions WHERE EXISTS (TABLE registration)) DELETE FROM registration");
        Ok(delete.execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn add_ticket(&self, hash: &[u8], ticket: &Ticket, life: TimeDelta) -> Result<()> {
        let (public_url, organization) = match ticket {
            Ticket::Link => (None, None),
            Ticket::State { public_url, organization } => (Some(public_url.as_str()), organization.as_deref()),
        };
        query!(
            "WITH expired AS (DELETE FROM setup_tickets WHERE expires_at < now())
             INSERT INTO setup_tickets (hash, public_url, organization, expires_at) VALUES ($1, $2, $3, now() + $4::interval)",
            hash,
            public_url,
            organization,
            life as TimeDelta
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns `None` for a ticket that has expired, and for every ticket once an App is registered.
    pub async fn ticket(&self, hash: &[u8]) -> Result<Option<Ticket>> {
        let row = query!(
            "SELECT public_url, organization FROM setup_tickets
             WHERE hash = $1 AND expires_at > now() AND NOT EXISTS (SELECT FROM registration)",
            hash
        );
        Ok(row.fetch_optional(&self.pool).await?.map(|row| match row.public_url {
            None => Ticket::Link,
            Some(public_url) => Ticket::State { public_url, organization: row.organization },
        }))
    }
}
