//! An organization's exports, each with the stacks that take it or may. Migration 0006 defines the functions that these
//! queries call.

use anyhow::Result;
use serde::Deserialize;
use sqlx::query;
use sqlx::types::Json;

use super::columns::storable;
use super::connection::Store;
use super::paging::{IndexedStack, VisibleRepositories, Window};

/// An import such as `${Env}-Arn` may fit an export in every stack, so only this many of them are looked up for one.
const MOST_PATTERNS: i64 = 100;

/// Why a stack may take an export, and is not sure to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Doubt {
    /// A name has unknown parts.
    Name,
    /// An account or a region is unknown.
    Environment,
    /// An undecided condition, a macro or a template in doubt stands in the way.
    Condition,
}

/// The query gives its fields as an array, in this order, which is quicker than an object for thousands of them.
#[derive(Debug, Deserialize)]
pub struct Taker {
    pub stack: IndexedStack,
    /// It reads the export's output, which locks nothing.
    pub is_read: bool,
    /// This is the name as the stack spells it.
    pub name: String,
    pub doubt: Option<Doubt>,
}

pub struct ExportRow {
    pub name: String,
    /// The name has no unknown part.
    pub resolved: bool,
    /// Its row is of this release, so the readers of its output can be told.
    pub knows_output: bool,
    pub value: Option<String>,
    pub exporter: IndexedStack,
    /// The certain ones come first.
    pub takers: Vec<Taker>,
    /// This many more are in repositories that the reader may not know of.
    pub hidden_takers: i64,
    /// There may be more than were looked up.
    pub has_more_takers: bool,
    /// This many stacks in its account and region take something by a name of which nothing is known.
    pub blind_takers: i64,
    /// It comes from an earlier version of this file, which is no template any more.
    pub doubted_file: Option<String>,
    /// Later builds of its repository have failed.
    pub is_old: bool,
}

impl ExportRow {
    pub fn has_takers(&self) -> bool {
        !self.takers.is_empty() || self.hidden_takers > 0
    }
}

#[derive(Default)]
pub struct ExportFilter<'a> {
    /// These must be part of the export's, its stack's or its repository's name.
    pub words: &'a str,
    pub name: Option<&'a str>,
    pub unused: bool,
    /// It bounds how many stacks that spell an export's name as it does are looked up.
    pub most_takers: Option<i64>,
}

impl Store {
    pub async fn export_rows(
        &self,
        visible: &VisibleRepositories<'_>,
        filter: &ExportFilter<'_>,
        window: Window,
    ) -> Result<Vec<ExportRow>> {
        let rows = query!(
            r#"WITH page AS MATERIALIZED (
                   SELECT words, row_id FROM links
                   WHERE installation_id = $1 AND kind = 'export' AND repository_id = ANY($2)
                       AND ($3 = '' OR strpos(words, lower($3 COLLATE "C")) > 0 OR repository_id = ANY($4))
                       AND ($5::text IS NULL OR name = $5
                           -- Else the plan for a much imported name reads every export. `!` sorts right after the space in `words`.
                           AND words BETWEEN lower(left($5, 600) COLLATE "C") AND lower($5 COLLATE "C") || '!')
                       AND (NOT $6 OR taken_by IS NULL AND pattern IS NULL AND output IS NOT NULL)
                   ORDER BY words, row_id OFFSET $7 LIMIT $8
               ), lost AS MATERIALIZED (
                   SELECT id FROM repositories WHERE installation_id = $1 AND hidden_at IS NOT NULL
               ), full_names AS MATERIALIZED (
                   SELECT jsonb_object_agg(id, full_name) FROM repositories WHERE installation_id = $1
               ), blind AS MATERIALIZED (
                   SELECT account, region, count(DISTINCT (repository_id, stack)) AS stacks FROM links
                   WHERE installation_id = $1 AND kind IN ('import', 'read') AND pattern IS NOT NULL AND anchor IS NULL
                       AND repository_id NOT IN (TABLE lost)
                   GROUP BY 1, 2
               )
               SELECT (giver).name AS "name!", (giver).pattern IS NULL AS "resolved!", (giver).output IS NOT NULL AS "knows_output!",
                   (giver).value, full_name, (giver).stack AS "stack!", (giver).account, (giver).region,
                   takers AS "takers!: Json<Vec<Taker>>", hidden AS "hidden!", coalesce(has_more, false) AS "has_more!", (
                       SELECT coalesce(sum(stacks), 0)::bigint FROM blind
                       WHERE coalesce(account = (giver).account, true) AND coalesce(region = (giver).region, true)
                   ) AS "blind!", (
                       SELECT path FROM doubted_stacks WHERE (repository_id, stack) = (owner.id, (giver).stack) LIMIT 1
                   ) AS doubted_file, EXISTS (SELECT FROM failed_builds WHERE repository_id = owner.id) AS "is_old!"
               FROM page CROSS JOIN LATERAL (
                   SELECT giver FROM links giver
                   WHERE installation_id = $1 AND kind = 'export' AND (words, row_id) = (page.words, page.row_id) OFFSET 0
               ) found JOIN repositories owner ON owner.id = (giver).repository_id, LATERAL (
                   SELECT count(*) FILTER (WHERE NOT visible) AS hidden, bool_or(is_last) AS has_more, coalesce(json_agg(
                       json_build_array(
                           json_build_array((TABLE full_names) ->> repository_id::text, stack, account, region),
                           kind = 'read', name, doubt
                       ) ORDER BY doubt IS NOT NULL, stack, region NULLS FIRST, account NULLS FIRST, repository_id
                   ) FILTER (WHERE visible), '[]') AS takers
                   FROM (
                       SELECT DISTINCT ON (repository_id, stack, account, region) repository_id, stack, account, region, kind,
                           name, doubt, repository_id = ANY($2) AS visible, bool_or(is_last) OVER () AS is_last
                       FROM (
                           (SELECT taker.*, doubt_of(taker, giver) AS doubt, row_number() OVER () = $9 AS is_last
                            FROM takers_by_name(giver) taker WHERE repository_id NOT IN (TABLE lost) LIMIT $9)
                           UNION ALL
                           (SELECT taker.*, 'name', row_number() OVER () = $10
                            FROM takers_by_pattern(giver) taker WHERE repository_id NOT IN (TABLE lost) LIMIT $10)
                       ) rows ORDER BY repository_id, stack, account, region, doubt NULLS FIRST, kind, name
                   ) stacks
               ) taken ORDER BY page.words, page.row_id"#,
            visible.installation.0,
            visible.repositories as _,
            storable(filter.words),
            self.repositories_like(visible, filter.words).await? as _,
            filter.name.map(storable),
            filter.unused,
            window.offset,
            window.limit,
            filter.most_takers,
            MOST_PATTERNS
        );
        let rows = rows.map(|row| ExportRow {
            name: row.name,
            resolved: row.resolved,
            knows_output: row.knows_output,
            value: row.value,
            exporter: IndexedStack {
                repository: row.full_name,
                name: row.stack,
                account: row.account,
                region: row.region,
            },
            takers: row.takers.0,
            hidden_takers: row.hidden,
            has_more_takers: row.has_more,
            blind_takers: row.blind,
            doubted_file: row.doubted_file,
            is_old: row.is_old,
        });
        Ok(rows.fetch_all(&mut *self.planning_anew().await?).await?)
    }

    /// Returns some of the stacks that take something by a name of which nothing is known.
    pub async fn blind_takers(&self, visible: &VisibleRepositories<'_>, limit: i64) -> Result<Vec<Taker>> {
        let rows = query!(
            r#"SELECT DISTINCT full_name, stack, account, region, name, kind = 'read' AS "is_read!"
               FROM links JOIN repositories ON repositories.id = repository_id
               WHERE links.installation_id = $1 AND kind IN ('import', 'read') AND pattern IS NOT NULL AND anchor IS NULL
                   AND repository_id = ANY($2) ORDER BY 1, 2, 3, 4, 5, 6 LIMIT $3"#,
            visible.installation.0,
            visible.repositories as _,
            limit
        );
        let rows = rows.map(|row| Taker {
            stack: IndexedStack {
                repository: row.full_name,
                name: row.stack,
                account: row.account,
                region: row.region,
            },
            is_read: row.is_read,
            name: row.name,
            doubt: Some(Doubt::Name),
        });
        Ok(rows.fetch_all(&mut *self.planning_anew().await?).await?)
    }
}
