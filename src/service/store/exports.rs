//! An organization's exports, as the pages show them. The serialised fields are those of the JSON routes.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, FromRow};

use super::history::{Sight, Window};
use super::{Store, storable};
use crate::service::model::Time;

/// When the link `taker` may get its value from the link `giver`. An unknown account or region may be any, and a name
/// with unknown parts means the same only within one repository.
const MEETS: &str = "taker.installation_id = giver.installation_id AND taker.name = giver.name
    AND taker.kind = CASE giver.kind WHEN 'export' THEN 'import' ELSE 'read' END
    AND coalesce(taker.account = giver.account, true) AND coalesce(taker.region = giver.region, true)
    AND (strpos(giver.name, '${') = 0 OR taker.repository_id = giver.repository_id)";

/// A stack, and where it is deployed if that is known.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, FromRow)]
pub struct Place {
    pub repository: String,
    pub stack: String,
    pub account: Option<String>,
    pub region: Option<String>,
}

fn place(link: &str, repository: &str) -> String {
    format!(
        "jsonb_build_object('repository', {repository}.full_name, 'stack', {link}.stack,
             'account', {link}.account, 'region', {link}.region)"
    )
}

#[derive(Serialize, FromRow)]
pub struct ExportRow {
    pub name: String,
    /// The name has no unknown part, so its importers can be told.
    pub resolved: bool,
    pub value: Option<String>,
    #[sqlx(flatten)]
    #[serde(flatten)]
    pub place: Place,
    #[sqlx(json)]
    pub importers: Vec<Place>,
    /// In repositories that the reader may not know of.
    pub hidden_importers: i64,
}

#[derive(Default)]
pub struct Search<'a> {
    /// Part of the name, the stack or the repository.
    pub words: &'a str,
    pub name: Option<&'a str>,
    pub unused: bool,
}

#[derive(Serialize, FromRow)]
pub struct EventRow {
    pub change: String,
    pub name: String,
    pub former_name: Option<String>,
    pub value: Option<String>,
    #[sqlx(flatten)]
    #[serde(flatten)]
    pub place: Place,
    pub sha: String,
    pub happened_at: Time,
}

/// All that one stack takes from another.
#[derive(Clone, Serialize, FromRow)]
pub struct Flow {
    #[sqlx(json)]
    pub from: Place,
    #[sqlx(json)]
    pub to: Place,
    pub exports: Vec<String>,
    /// Read through `Fn::GetStackOutput`, as `STACK.OUTPUT`.
    pub outputs: Vec<String>,
}

impl Store {
    pub async fn export_rows(&self, sight: &Sight<'_>, search: &Search<'_>, window: Window) -> Result<Vec<ExportRow>> {
        let importer = place("taker", "repositories");
        let sql = format!(
            "SELECT giver.*, strpos(name, '${{') = 0 AS resolved, importers, hidden_importers FROM (
                 SELECT giver.*, full_name AS repository FROM links giver JOIN repositories ON id = repository_id
                 WHERE giver.installation_id = $1 AND repository_id = ANY($2) AND kind = 'export'
                     AND ($3 = '' OR strpos(lower(concat_ws(' ', name, stack, full_name)), lower($3)) > 0)
                     AND ($4::text IS NULL OR name = $4)
                     AND (NOT $5 OR strpos(name, '${{') = 0 AND NOT EXISTS (SELECT FROM links taker WHERE {MEETS}))
                 ORDER BY name, full_name, stack, account, region, value OFFSET $6 LIMIT $7
             ) giver, LATERAL (
                 SELECT coalesce(jsonb_agg(DISTINCT {importer}) FILTER (WHERE id = ANY($2)), '[]') AS importers,
                     count(DISTINCT {importer}) FILTER (WHERE id <> ALL($2)) AS hidden_importers
                 FROM links taker JOIN repositories ON id = taker.repository_id WHERE {MEETS}
             ) takers ORDER BY name, repository, stack, account, region, value"
        );
        // A plan made for one of the filters would be wrong for the next, so the statement is not kept.
        let query = sqlx::query_as(AssertSqlSafe(sql)).persistent(false);
        let query = query.bind(sight.installation).bind(sight.repositories);
        let query = query.bind(storable(search.words)).bind(search.name.map(storable)).bind(search.unused);
        Ok(query.bind(window.offset).bind(window.limit).fetch_all(&self.pool).await?)
    }

    /// Newest first, and back through the names that the export had before.
    pub async fn timeline(&self, sight: &Sight<'_>, name: &str, window: Window) -> Result<Vec<EventRow>> {
        let sql = "WITH RECURSIVE story AS (
                       SELECT * FROM export_events
                       WHERE installation_id = $1 AND repository_id = ANY($2) AND (name = $3 OR former_name = $3)
                       UNION SELECT earlier.* FROM story JOIN export_events earlier
                           ON (earlier.installation_id, earlier.repository_id, earlier.stack, earlier.name)
                            = (story.installation_id, story.repository_id, story.stack, story.former_name)
                           AND earlier.id < story.id
                   )
                   SELECT story.*, full_name AS repository FROM story JOIN repositories ON repositories.id = repository_id
                   ORDER BY story.id DESC OFFSET $4 LIMIT $5";
        let query = sqlx::query_as(sql).bind(sight.installation).bind(sight.repositories).bind(storable(name));
        Ok(query.bind(window.offset).bind(window.limit).fetch_all(&self.pool).await?)
    }

    /// The links between stacks of which either has `words` in its name or its repository's.
    pub async fn flows(&self, sight: &Sight<'_>, words: &str, window: Window) -> Result<Vec<Flow>> {
        let (from, to) = (place("giver", "here"), place("taker", "there"));
        let sql = format!(
            "SELECT {from} AS \"from\", {to} AS \"to\",
                 coalesce(array_agg(DISTINCT giver.name) FILTER (WHERE giver.kind = 'export'), '{{}}') AS exports,
                 coalesce(array_agg(DISTINCT giver.name) FILTER (WHERE giver.kind = 'output'), '{{}}') AS outputs
             FROM links giver JOIN links taker ON {MEETS}
             JOIN repositories here ON here.id = giver.repository_id JOIN repositories there ON there.id = taker.repository_id
             WHERE giver.installation_id = $1 AND giver.kind IN ('export', 'output')
                 AND here.id = ANY($2) AND there.id = ANY($2) AND (here.id, giver.stack) <> (there.id, taker.stack)
                 AND ($3 = '' OR strpos(lower(concat_ws(' ', here.full_name, giver.stack, there.full_name, taker.stack)), lower($3)) > 0)
             GROUP BY here.full_name, giver.stack, giver.account, giver.region, there.full_name, taker.stack, taker.account, taker.region
             ORDER BY here.full_name, giver.stack, giver.account, giver.region, there.full_name, taker.stack, taker.account, taker.region
             OFFSET $4 LIMIT $5"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).persistent(false);
        let query = query.bind(sight.installation).bind(sight.repositories).bind(storable(words));
        Ok(query.bind(window.offset).bind(window.limit).fetch_all(&self.pool).await?)
    }
}
