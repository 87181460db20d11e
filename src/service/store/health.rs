//! A look at the database that changes nothing in it.

use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection};

use super::Store;

pub struct Health {
    pub version: String,
    pub may_create: bool,
    /// Migrations of this release that have not been applied.
    pub pending: usize,
    pub has_registration_table: bool,
}

impl Store {
    /// Connects without migrating.
    pub async fn visit(options: PgConnectOptions) -> Result<Self> {
        let options = options.disable_statement_logging();
        // A pool would retry, and then report only that its time ran out.
        let first = tokio::time::timeout(Duration::from_secs(10), options.connect()).await;
        let first = first.map_err(anyhow::Error::from).and_then(|connected| Ok(connected?));
        first
            .with_context(|| format!("cannot connect to {}:{}", options.get_host(), options.get_port()))?
            .close()
            .await?;
        Ok(Self { pool: PgPoolOptions::new().max_connections(1).connect_lazy_with(options) })
    }

    pub async fn health(&self) -> Result<Health> {
        let sql = "SELECT split_part(current_setting('server_version'), ' ', 1),
                       has_database_privilege(current_database(), 'CREATE')
                           AND coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),
                       to_regclass('_sqlx_migrations') IS NOT NULL, to_regclass('registration') IS NOT NULL";
        let (version, may_create, migrated, has_registration_table) = sqlx::query_as(sql).fetch_one(&self.pool).await?;
        let applied: Vec<i64> = if migrated {
            sqlx::query_scalar("SELECT version FROM _sqlx_migrations WHERE success").fetch_all(&self.pool).await?
        } else {
            Vec::new()
        };
        let pending = sqlx::migrate!().iter().filter(|it| !applied.contains(&it.version)).count();
        Ok(Health { version, may_create, pending, has_registration_table })
    }
}
