//! Connects to Postgres and migrates it. The other files of this folder give `Store` its queries.

use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, query};

/// Any number will do that nothing else in the database locks.
const MIGRATION_LOCK: i64 = 0x7374_6163_6b73;
const JUST_USED: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Store {
    pub(super) pool: PgPool,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(options: PgConnectOptions, connections: u32) -> Result<Self> {
        let options = options.disable_statement_logging();
        let first = connect(&options, Duration::from_secs(15)).await;
        let mut first =
            first.with_context(|| format!("cannot connect to Postgres at {} (DATABASE_URL)", address(&options)))?;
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

        query!("SELECT pg_advisory_lock($1)", MIGRATION_LOCK).execute(&mut first).await?;
        let mut migrator = sqlx::migrate!();
        // During a rolling upgrade, an instance of the older release may start on the newer schema.
        migrator.set_ignore_missing(true);
        migrator.run(&store.pool).await.context("cannot migrate the database")?;
        store.queue().migrate().await.context("cannot migrate the queue")?;
        first.close().await?;
        Ok(store)
    }

    /// Connects for a look at the database that changes nothing in it.
    pub async fn without_migrating(options: PgConnectOptions) -> Result<Self> {
        let options = options.disable_statement_logging();
        let first = connect(&options, Duration::from_secs(10)).await;
        first.with_context(|| format!("cannot connect to {}", address(&options)))?.close().await?;
        Ok(Self { pool: PgPoolOptions::new().max_connections(1).connect_lazy_with(options) })
    }

    pub async fn ping(&self) -> Result<()> {
        query!("SELECT 1 AS one").fetch_one(&self.pool).await?;
        Ok(())
    }
}

/// A lone connection reports why it failed. A pool would retry, and then report only that its time ran out.
async fn connect(options: &PgConnectOptions, timeout: Duration) -> Result<PgConnection> {
    Ok(tokio::time::timeout(timeout, options.connect()).await??)
}

fn address(options: &PgConnectOptions) -> String {
    format!("{}:{}", options.get_host(), options.get_port())
}
