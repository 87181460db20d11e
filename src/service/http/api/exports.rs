//! Exports, their timelines, and the flows between stacks.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::list::{List, all};
use crate::analysis::outside::KEY_PREFIX;
use crate::service::store::columns::export_change_names;
use crate::service::store::export_history::ExportEventRow;
use crate::service::store::exports::{Doubt, ExportRow, Taker};
use crate::service::store::flows;
use crate::service::store::paging::IndexedStack;

#[derive(Serialize)]
struct Stack {
    repository: String,
    stack: String,
    account: Option<String>,
    region: Option<String>,
}

impl From<IndexedStack> for Stack {
    fn from(stack: IndexedStack) -> Self {
        Self { repository: stack.repository, stack: stack.name, account: stack.account, region: stack.region }
    }
}

#[derive(Serialize)]
struct Importer {
    #[serde(flatten)]
    stack: Stack,
    through: &'static str,
    written_name: String,
    certain: bool,
    doubt: Option<&'static str>,
}

impl From<Taker> for Importer {
    fn from(taker: Taker) -> Self {
        Self {
            stack: taker.stack.into(),
            through: if taker.is_read { "output" } else { "import" },
            written_name: taker.name,
            certain: taker.doubt.is_none(),
            doubt: taker.doubt.map(|doubt| match doubt {
                Doubt::Name => "name",
                Doubt::Environment => "environment",
                Doubt::Condition => "condition",
            }),
        }
    }
}

#[derive(Serialize)]
pub struct Export {
    name: String,
    resolved: bool,
    value: Option<String>,
    #[serde(flatten)]
    exporter: Stack,
    importers: Vec<Importer>,
    hidden_importers: i64,
    more_importers: bool,
    blind_importers: i64,
    doubted_file: Option<String>,
    old: bool,
}

impl From<ExportRow> for Export {
    fn from(row: ExportRow) -> Self {
        Self {
            name: row.name,
            resolved: row.resolved,
            value: row.value,
            exporter: row.exporter.into(),
            importers: all(row.takers),
            hidden_importers: row.hidden_takers,
            more_importers: row.has_more_takers,
            blind_importers: row.blind_takers,
            doubted_file: row.doubted_file,
            old: row.is_old,
        }
    }
}

#[derive(Serialize)]
pub struct ExportSearch {
    #[serde(flatten)]
    pub exports: List<Export>,
    pub gone: Vec<ExportEvent>,
}

#[derive(Serialize)]
pub struct ExportHistory {
    pub exports: Vec<Export>,
    #[serde(flatten)]
    pub timeline: List<ExportEvent>,
}

#[derive(Serialize)]
pub struct ExportEvent {
    change: &'static str,
    name: String,
    former_name: Option<String>,
    value: Option<String>,
    #[serde(flatten)]
    exporter: Stack,
    sha: String,
    happened_at: DateTime<Utc>,
    former_stack: Option<String>,
    certain: bool,
    cause: Option<String>,
    exact: bool,
    after_sha: Option<String>,
}

impl From<ExportEventRow> for ExportEvent {
    fn from(row: ExportEventRow) -> Self {
        Self {
            change: export_change_names(row.change).0,
            name: row.name,
            former_name: row.former_name,
            value: row.value,
            exporter: row.exporter.into(),
            sha: row.sha.to_string(),
            happened_at: row.happened_at,
            former_stack: row.former_stack,
            certain: row.is_certain,
            cause: row.cause,
            exact: row.is_exact,
            after_sha: row.after_sha.map(|sha| sha.to_string()),
        }
    }
}

#[derive(Serialize)]
pub struct Flow {
    from: Stack,
    to: Stack,
    exports: Vec<String>,
    outputs: Vec<String>,
    /// Keys of Parameter Store.
    keys: Vec<String>,
    certain: bool,
}

impl From<flows::Flow> for Flow {
    fn from(row: flows::Flow) -> Self {
        let keys = row.outputs.iter().filter_map(|name| name.strip_prefix(KEY_PREFIX)).map(str::to_owned).collect();
        let outputs = row.outputs.into_iter().filter(|name| !name.starts_with(KEY_PREFIX)).collect();
        Self { from: row.from.into(), to: row.to.into(), exports: row.exports, outputs, keys, certain: row.is_certain }
    }
}
