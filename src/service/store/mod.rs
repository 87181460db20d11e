//! All SQL. `migrations/` describes the tables.

pub mod artifacts;
pub mod checks;
pub mod exports;
mod health;
pub mod history;
pub mod links;
pub mod pulls;
pub mod queue;
mod registration;
pub mod repositories;
pub mod reviews;
pub mod sessions;
pub mod snapshots;
mod upkeep;
pub mod waivers;

use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgPool};

/// Any number that nothing else in the database locks.
const MIGRATION_LOCK: i64 = 0x7374_6163_6b73;
const JUST_USED: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(options: PgConnectOptions, connections: u32) -> Result<Self> {
        let options = options.disable_statement_logging();
        let place = format!("{}:{}", options.get_host(), options.get_port());
        let first = tokio::time::timeout(Duration::from_secs(15), options.connect()).await;
        let first = first.map_err(anyhow::Error::from).and_then(|connected| Ok(connected?));
        let mut first = first.with_context(|| format!("cannot connect to Postgres at {place} (DATABASE_URL)"))?;
        let pool = PgPoolOptions::new()
            .max_connections(connections)
            // GitHub waits ten seconds for the answer to a webhook.
            .acquire_timeout(Duration::from_secs(8))
            // A newer instance's migration can spoil the statements that a connection has prepared.
            .max_lifetime(Duration::from_secs(120))
            // The default pings before every statement, which doubles the round trips of a busy instance.
            .test_before_acquire(false)
            .before_acquire(|connection, usage| {
                Box::pin(async move { Ok(usage.idle_for < JUST_USED || connection.ping().await.is_ok()) })
            });
        let store = Self { pool: pool.connect_lazy_with(options) };

        sqlx::query("SELECT pg_advisory_lock($1)").bind(MIGRATION_LOCK).execute(&mut first).await?;
        let mut migrator = sqlx::migrate!();
        // During a rolling upgrade, an instance of the older release may start on the newer schema.
        migrator.set_ignore_missing(true);
        migrator.run(&store.pool).await.context("cannot migrate the database")?;
        store.queue().migrate().await.context("cannot migrate the queue")?;
        first.close().await?;
        Ok(store)
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1").execute(&self.pool).await?;
        Ok(())
    }
}

/// Postgres refuses text with a NUL in it, which a template or a file's name may hold.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// One field of each row, for `unnest`.
fn column<R, T>(rows: impl IntoIterator<Item = R>, field: impl Fn(R) -> T) -> Vec<T> {
    rows.into_iter().map(field).collect()
}
