//! Reads the flows between an organization's stacks, which `usage` keeps.

use anyhow::Result;
use sqlx::query;

use super::columns::storable;
use super::connection::Store;
use super::paging::{IndexedStack, VisibleRepositories, Window};

/// All that one stack takes from another.
#[derive(Clone)]
pub struct Flow {
    pub from: IndexedStack,
    pub to: IndexedStack,
    pub exports: Vec<String>,
    /// These are read without a lock: outputs as `STACK.OUTPUT`, and keys of Parameter Store as `ssm:KEY`.
    pub outputs: Vec<String>,
    /// At least one of them is surely taken.
    pub is_certain: bool,
}

/// It holds for either end of a flow.
pub struct FlowFilter<'a> {
    /// These must be part of the stack's or its repository's name.
    pub words: &'a str,
    pub stack: Option<&'a IndexedStack>,
}

impl Store {
    pub async fn flows(
        &self,
        visible: &VisibleRepositories<'_>,
        filter: &FlowFilter<'_>,
        window: Window,
    ) -> Result<Vec<Flow>> {
        let rows = query!(
            r#"WITH focus AS (
                   SELECT max(id) AS id FROM repositories WHERE installation_id = $1 AND id = ANY($2) AND lower(full_name) = lower($5)
               ), page AS MATERIALIZED (
                   SELECT words, id FROM flows
                   WHERE installation_id = $1 AND from_repository_id = ANY($2) AND to_repository_id = ANY($2)
                       AND ($3 = '' OR strpos(words, lower($3 COLLATE "C")) > 0
                           OR from_repository_id = ANY($4) OR to_repository_id = ANY($4))
                       AND ($5::text IS NULL
                           OR from_repository_id = (TABLE focus) AND (from_stack, from_account, from_region) IS NOT DISTINCT FROM ($6, $7, $8)
                           OR to_repository_id = (TABLE focus) AND (to_stack, to_account, to_region) IS NOT DISTINCT FROM ($6, $7, $8))
                   ORDER BY words, id OFFSET $9 LIMIT $10
               )
               SELECT here.full_name AS from_repository, from_stack, from_account, from_region,
                   there.full_name AS to_repository, to_stack, to_account, to_region, exports, outputs, certain
               FROM page CROSS JOIN LATERAL (
                   SELECT * FROM flows WHERE installation_id = $1 AND (words, id) = (page.words, page.id) OFFSET 0
               ) flow
               JOIN repositories here ON here.id = from_repository_id JOIN repositories there ON there.id = to_repository_id
               ORDER BY page.words, page.id"#,
            visible.installation.0,
            visible.repositories as _,
            storable(filter.words),
            self.repositories_like(visible, filter.words).await? as _,
            filter.stack.map(|stack| storable(&stack.repository)),
            filter.stack.map(|stack| storable(&stack.name)),
            filter.stack.and_then(|stack| stack.account.as_deref()).map(storable),
            filter.stack.and_then(|stack| stack.region.as_deref()).map(storable),
            window.offset,
            window.limit
        );
        let rows = rows.map(|row| Flow {
            from: IndexedStack {
                repository: row.from_repository,
                name: row.from_stack,
                account: row.from_account,
                region: row.from_region,
            },
            to: IndexedStack {
                repository: row.to_repository,
                name: row.to_stack,
                account: row.to_account,
                region: row.to_region,
            },
            exports: row.exports,
            outputs: row.outputs,
            is_certain: row.certain,
        });
        Ok(rows.fetch_all(&mut *self.planning_anew().await?).await?)
    }
}
