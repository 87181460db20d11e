//! Keeps what the pages would take too long to work out from the index: which exports have a taker, and the flows
//! between stacks. Migration 0006 defines the functions that these queries call.
//!
//! The caller must have raised the index's version, which keeps other changes to the installation out meanwhile.

use anyhow::Result;
use sqlx::{PgConnection, query};

use crate::service::ids::{InstallationId, RepositoryId};

/// Follows a change to a repository's rows with these names. Without names, any of its rows may be new.
pub(super) async fn derive_usage(
    transaction: &mut PgConnection,
    installation: InstallationId,
    repository: RepositoryId,
    changed_names: Option<&[String]>,
) -> Result<()> {
    // Postgres has no statistics yet on the rows that were just written, and would compile these queries for nothing.
    query!("SET LOCAL jit = off").execute(&mut *transaction).await?;
    query!("SET LOCAL plan_cache_mode = force_custom_plan").execute(&mut *transaction).await?;
    forget_takers(transaction, &[repository]).await?;
    mark_taken(transaction, installation, repository, changed_names).await?;
    derive_flows(transaction, repository).await
}

/// Looks anew for a taker of each export that one of these repositories was known to take.
pub(super) async fn forget_takers(transaction: &mut PgConnection, repositories: &[RepositoryId]) -> Result<()> {
    query!(
        "UPDATE links SET taken_by = first_taker(links)
         WHERE taken_by = ANY($1) AND taken_by IS DISTINCT FROM first_taker(links)",
        repositories as _
    )
    .execute(transaction)
    .await?;
    Ok(())
}

/// Looks for a taker of each export that has none and that the changed rows may bear on. Those are the exports of the
/// same names, and those that a pattern or a read may fit.
async fn mark_taken(
    transaction: &mut PgConnection,
    installation: InstallationId,
    repository: RepositoryId,
    changed_names: Option<&[String]>,
) -> Result<()> {
    // Without statistics, a lookup that asks for exports would scan an index of all exports for each name.
    // `LIKE ANY` takes a backslash, chr(92), for an escape, and refuses a pattern that ends in one.
    query!(
        "WITH changed AS MATERIALIZED (
             SELECT DISTINCT kind, name, pattern, anchor FROM links
             WHERE repository_id = $2 AND ($3::text[] IS NULL OR name IN (SELECT unnest($3)))
         ), wanted AS MATERIALIZED (
             SELECT ARRAY(
                     SELECT DISTINCT replace(pattern, chr(92), '_') FROM changed WHERE kind = 'import' AND anchor IS NOT NULL
                 ) AS names,
                 ARRAY(
                     SELECT DISTINCT '%.' || replace(output_id_of(name), chr(92), '_') FROM changed
                     WHERE kind = 'read' AND name NOT LIKE 'ssm:%'
                 ) AS outputs
         ), candidates AS (
             SELECT namesake.ctid FROM changed, LATERAL (
                 SELECT ctid, kind FROM links WHERE installation_id = $1 AND name = changed.name AND kind <> 'import' OFFSET 0
             ) namesake WHERE changed.kind IN ('export', 'import') AND namesake.kind = 'export'
             UNION SELECT export.* FROM wanted, LATERAL (
                 SELECT ctid FROM links
                 WHERE installation_id = $1 AND kind = 'export' AND taken_by IS NULL AND pattern IS NULL AND output IS NOT NULL
                     AND (name LIKE ANY(names) OR output LIKE ANY(outputs)) OFFSET 0
             ) export WHERE names || outputs <> '{}'
         )
         UPDATE links SET taken_by = first_taker(links)
         WHERE ctid = ANY(ARRAY(TABLE candidates)) AND taken_by IS NULL AND first_taker(links) IS NOT NULL",
        installation.0,
        repository.0,
        changed_names
    )
    .execute(transaction)
    .await?;
    Ok(())
}

/// Replaces the flows from and to a repository. An import with unknown parts may fit the exports of any number of
/// repositories, so it gives flows only within its own.
async fn derive_flows(transaction: &mut PgConnection, repository: RepositoryId) -> Result<()> {
    query!(
        "WITH gone AS (DELETE FROM flows WHERE $1 IN (from_repository_id, to_repository_id)),
         pairs AS (
             SELECT giver, taker FROM links giver,
                 LATERAL (SELECT taker FROM links taker WHERE takes_from(taker, giver) OFFSET 0) found
             WHERE giver.repository_id = $1 AND giver.kind IN ('export', 'output')
             UNION ALL SELECT giver, taker FROM links taker, LATERAL (
                 SELECT giver FROM links giver WHERE takes_from(taker, giver) AND giver.kind IN ('export', 'output') OFFSET 0
             ) found WHERE taker.repository_id = $1 AND taker.kind IN ('import', 'read') AND (giver).repository_id <> $1
             UNION ALL SELECT giver, taker FROM links giver, LATERAL (
                 SELECT taker FROM links taker WHERE installation_id = giver.installation_id AND kind = 'import'
                     AND anchor = ANY(anchors_for(giver.name)) AND giver.name LIKE pattern ESCAPE ''
                     AND coalesce(account = giver.account, true) AND coalesce(region = giver.region, true) OFFSET 0
             ) found WHERE giver.repository_id = $1 AND giver.kind = 'export' AND (taker).repository_id = $1
         )
         INSERT INTO flows (installation_id, from_repository_id, from_stack, from_account, from_region,
             to_repository_id, to_stack, to_account, to_region, exports, outputs, certain)
         SELECT (giver).installation_id, (giver).repository_id, (giver).stack, (giver).account, (giver).region,
             (taker).repository_id, (taker).stack, (taker).account, (taker).region,
             coalesce(array_agg(DISTINCT (giver).name) FILTER (WHERE (giver).kind = 'export'), '{}'),
             coalesce(array_agg(DISTINCT (giver).name) FILTER (WHERE (giver).kind = 'output'), '{}'),
             bool_or(doubt_of(taker, giver) IS NULL)
         FROM pairs WHERE ((giver).repository_id, (giver).stack) <> ((taker).repository_id, (taker).stack)
         GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9",
        repository.0
    )
    .execute(transaction)
    .await?;
    Ok(())
}
