//! The App's stored credentials, and the tickets that allow storing them.

use anyhow::Result;
use chrono::TimeDelta;
use sqlx::{query, query_as, query_scalar};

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
    /// The holder of a link was sent to GitHub with it as `state`, to register the App for this address.
    State { public_url: String },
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

    pub async fn encrypt_registration(&self, content: &[u8]) -> Result<()> {
        query!("UPDATE registration SET content = $1, encrypted = true WHERE NOT encrypted", content)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn add_ticket(&self, hash: &[u8], ticket: &Ticket, life: TimeDelta) -> Result<()> {
        let public_url = if let Ticket::State { public_url } = ticket { Some(public_url.as_str()) } else { None };
        query!(
            "WITH expired AS (DELETE FROM setup_tickets WHERE expires_at < now())
             INSERT INTO setup_tickets (hash, public_url, expires_at) VALUES ($1, $2, now() + $3::interval)",
            hash,
            public_url,
            life as TimeDelta
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns `None` for a ticket that has expired, and for every ticket once an App is registered.
    pub async fn ticket(&self, hash: &[u8]) -> Result<Option<Ticket>> {
        let public_url = query_scalar!(
            "SELECT public_url FROM setup_tickets
             WHERE hash = $1 AND expires_at > now() AND NOT EXISTS (SELECT FROM registration)",
            hash
        );
        let found = public_url.fetch_optional(&self.pool).await?;
        Ok(found.map(|public_url| public_url.map_or(Ticket::Link, |public_url| Ticket::State { public_url })))
    }
}
