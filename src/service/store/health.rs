//! What `stackseam doctor` asks of the database.

use anyhow::Result;
use sqlx::query;

use super::connection::Store;

/// The queue's schema and `plan_cache_mode` need this major version.
pub const OLDEST_POSTGRES: i32 = 12;

pub struct Health {
    pub version: String,
    pub major_version: i32,
    pub may_create: bool,
    /// This many migrations of this release have not been applied.
    pub pending: usize,
    pub has_registration_table: bool,
}

impl Store {
    pub async fn health(&self) -> Result<Health> {
        let server = query!(
            r#"SELECT split_part(current_setting('server_version'), ' ', 1) AS "version!",
                   current_setting('server_version_num')::integer / 10000 AS "major_version!",
                   has_database_privilege(current_database(), 'CREATE')
                       AND coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS "may_create!",
                   to_regclass('_sqlx_migrations') IS NOT NULL AS "migrated!",
                   to_regclass('registration') IS NOT NULL AS "has_registration_table!""#
        )
        .fetch_one(&self.pool)
        .await?;
        let mut applied: Vec<i64> = Vec::new();
        if server.migrated {
            // The compiler cannot check this query: sqlx makes its table at run time, outside `migrations/`.
            let versions = sqlx::query_scalar("SELECT version FROM _sqlx_migrations WHERE success");
            applied = versions.fetch_all(&self.pool).await?;
        }
        Ok(Health {
            version: server.version,
            major_version: server.major_version,
            may_create: server.may_create,
            pending: sqlx::migrate!().iter().filter(|migration| !applied.contains(&migration.version)).count(),
            has_registration_table: server.has_registration_table,
        })
    }
}
