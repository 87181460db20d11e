//! The exports, outputs and keys that a branch has lost.

use anyhow::Result;
use sqlx::{PgConnection, query, query_as};

use super::columns::{column, link_kind_name};
use super::connection::Store;
use crate::analysis::outside::Link;
use crate::service::ids::RepositoryId;
use crate::service::model::Time;

impl Store {
    /// The branch may have regained some of them.
    pub async fn dropped_since(&self, repository: RepositoryId, branch: &str, since: Time) -> Result<Vec<Link>> {
        let links = query_as!(
            Link,
            "SELECT DISTINCT kind, name, account, region, stack, NULL::text AS value, NULL::text AS output, certain
             FROM dropped_links WHERE repository_id = $1 AND branch = $2 AND dropped_at >= $3",
            repository.0,
            branch,
            since
        );
        Ok(links.fetch_all(&self.pool).await?)
    }
}

pub(super) async fn add_drops(
    transaction: &mut PgConnection,
    repository: RepositoryId,
    branch: &str,
    links: &[Link],
    dropped_at: Time,
) -> Result<()> {
    query!(
        "INSERT INTO dropped_links (repository_id, branch, dropped_at, kind, name, account, region, stack, certain)
         SELECT $1, $2, $3, * FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::bool[])",
        repository.0,
        branch,
        dropped_at,
        column(links, |link| link_kind_name(link.kind)) as _,
        column(links, |link| link.name.as_str()) as _,
        column(links, |link| link.account.as_deref()) as _,
        column(links, |link| link.region.as_deref()) as _,
        column(links, |link| link.stack.as_str()) as _,
        &column(links, |link| link.certain)
    )
    .execute(transaction)
    .await?;
    Ok(())
}
