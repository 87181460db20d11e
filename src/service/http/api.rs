//! The JSON of the routes under `/api`, which `docs/pages.md` describes. Fields may be added here, but none is ever
//! renamed, retyped or dropped. A review's `report` is the JSON report, whose own frozen type is `render::json`.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::Serialize;

use crate::analysis::outside::KEY_PREFIX;
use crate::analysis::report;
use crate::render::json;
use crate::service::store::environments::StoredEnvironment;
use crate::service::store::{exports, history};

#[derive(Serialize)]
pub struct Refusal<'a> {
    pub error: &'a str,
}

#[derive(Serialize)]
pub struct List<T> {
    pub items: Vec<T>,
    /// This is the path and query of the next page.
    pub next: Option<String>,
}

pub fn all<Row, T: From<Row>>(rows: Vec<Row>) -> Vec<T> {
    rows.into_iter().map(T::from).collect()
}

#[derive(Serialize)]
pub struct Organization {
    name: String,
    repositories: i64,
    without_templates: i64,
}

impl From<history::Organization> for Organization {
    fn from(row: history::Organization) -> Self {
        Self { name: row.name, repositories: row.repositories, without_templates: row.without_templates }
    }
}

#[derive(Serialize)]
pub struct Repository {
    name: String,
    default_branch: String,
    has_templates: bool,
    expects_templates: bool,
    exports: i64,
    imports: i64,
    last_reviewed_at: Option<DateTime<Utc>>,
}

impl From<history::RepositoryRow> for Repository {
    fn from(row: history::RepositoryRow) -> Self {
        Self {
            name: row.name,
            default_branch: row.default_branch,
            has_templates: row.has_templates,
            expects_templates: row.expects_templates,
            exports: row.exports,
            imports: row.imports,
            last_reviewed_at: row.last_reviewed_at,
        }
    }
}

#[derive(Serialize)]
struct Stack {
    repository: String,
    stack: String,
    account: Option<String>,
    region: Option<String>,
}

impl From<exports::IndexedStack> for Stack {
    fn from(stack: exports::IndexedStack) -> Self {
        Self { repository: stack.repository, stack: stack.name, account: stack.account, region: stack.region }
    }
}

#[derive(Serialize)]
pub struct Export {
    name: String,
    resolved: bool,
    value: Option<String>,
    #[serde(flatten)]
    exporter: Stack,
    importers: Vec<Stack>,
    hidden_importers: i64,
}

impl From<exports::ExportRow> for Export {
    fn from(row: exports::ExportRow) -> Self {
        Self {
            name: row.name,
            resolved: row.resolved,
            value: row.value,
            exporter: row.exporter.into(),
            importers: all(row.importers),
            hidden_importers: row.hidden_importers,
        }
    }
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
}

impl From<exports::ExportEventRow> for ExportEvent {
    fn from(row: exports::ExportEventRow) -> Self {
        Self {
            change: row.change.name(),
            name: row.name,
            former_name: row.former_name,
            value: row.value,
            exporter: row.exporter.into(),
            sha: row.sha.to_string(),
            happened_at: row.happened_at,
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
}

impl From<exports::Flow> for Flow {
    fn from(row: exports::Flow) -> Self {
        let keys = row.outputs.iter().filter_map(|name| name.strip_prefix(KEY_PREFIX)).map(str::to_owned).collect();
        let outputs = row.outputs.into_iter().filter(|name| !name.starts_with(KEY_PREFIX)).collect();
        Self { from: row.from.into(), to: row.to.into(), exports: row.exports, outputs, keys }
    }
}

#[derive(Serialize)]
pub struct ReviewHistory {
    pub environments: Vec<Environment>,
    pub totals: Totals,
    pub weeks: Vec<Week>,
    #[serde(flatten)]
    pub reviews: List<ReviewSummary>,
}

#[derive(Serialize)]
pub struct Environment {
    name: String,
    sha: Option<String>,
    deployed_at: Option<DateTime<Utc>>,
    commits_behind: Option<i64>,
    tip_sha: Option<String>,
    conclusion: Option<&'static str>,
    outcome: Option<String>,
    deploy_first: Vec<String>,
}

impl From<StoredEnvironment> for Environment {
    fn from(row: StoredEnvironment) -> Self {
        Self {
            name: row.name,
            sha: row.sha.map(|sha| sha.to_string()),
            deployed_at: row.deployed_at,
            commits_behind: row.commits_behind,
            tip_sha: row.tip_sha.map(|sha| sha.to_string()),
            conclusion: row.conclusion.map(|conclusion| conclusion.name()),
            outcome: row.outcome,
            deploy_first: row.route.iter().map(ToString::to_string).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Totals {
    caught: i64,
    fixed: i64,
    waived: i64,
    open: i64,
}

impl From<history::Totals> for Totals {
    fn from(row: history::Totals) -> Self {
        Self { caught: row.caught, fixed: row.fixed, waived: row.waived, open: row.open }
    }
}

#[derive(Serialize)]
pub struct Week {
    monday: NaiveDate,
    reviews: i64,
    failures: i64,
}

impl From<history::Week> for Week {
    fn from(row: history::Week) -> Self {
        Self { monday: row.monday, reviews: row.reviews, failures: row.failures }
    }
}

#[derive(Serialize)]
pub struct ReviewSummary {
    id: i64,
    pull_number: Option<i64>,
    pull_title: Option<String>,
    merge_group: bool,
    head_sha: String,
    base_branch: String,
    base_sha: Option<String>,
    conclusion: &'static str,
    title: String,
    errors: i32,
    warnings: i32,
    created_at: DateTime<Utc>,
}

impl From<history::ReviewRow> for ReviewSummary {
    fn from(row: history::ReviewRow) -> Self {
        Self {
            id: row.id.0,
            pull_number: row.pull_number.map(|number| number.0),
            pull_title: row.pull_title,
            merge_group: row.merge_group,
            head_sha: row.head_sha.to_string(),
            base_branch: row.base_branch,
            base_sha: row.base_sha.map(|sha| sha.to_string()),
            conclusion: row.conclusion.name(),
            title: row.title,
            errors: row.errors,
            warnings: row.warnings,
            created_at: row.created_at,
        }
    }
}

#[derive(Serialize)]
pub struct Review {
    repository: String,
    #[serde(flatten)]
    summary: ReviewSummary,
    superseded_by: Option<i64>,
    remarks: Vec<String>,
    report: Option<json::Report>,
    excerpts: BTreeMap<String, Vec<Excerpt>>,
}

impl Review {
    pub fn new(repository: &str, review: history::ReviewDetails) -> Self {
        Self {
            repository: repository.to_owned(),
            summary: review.row.into(),
            superseded_by: review.superseded_by.map(|id| id.0),
            remarks: review.remarks,
            report: review.report.as_ref().map(json::Report::from),
            excerpts: review.excerpts.into_iter().map(|(fingerprint, each)| (fingerprint, all(each))).collect(),
        }
    }
}

#[derive(Serialize)]
struct Excerpt {
    first_line: usize,
    lines: Vec<String>,
}

impl From<report::Excerpt> for Excerpt {
    fn from(excerpt: report::Excerpt) -> Self {
        Self { first_line: excerpt.first_line, lines: excerpt.lines }
    }
}

#[derive(Serialize)]
pub struct Finding {
    pull_number: i64,
    fingerprint: String,
    rule: String,
    severity: &'static str,
    stack: String,
    subject: String,
    message: String,
    state: &'static str,
    review_id: Option<i64>,
    appeared_sha: String,
    appeared_at: DateTime<Utc>,
    fixed_sha: Option<String>,
    fixed_at: Option<DateTime<Utc>>,
    waived_by: Option<String>,
    waiver_reason: Option<String>,
}

impl From<history::FindingRow> for Finding {
    fn from(row: history::FindingRow) -> Self {
        Self {
            pull_number: row.pull_number.0,
            fingerprint: row.fingerprint,
            rule: row.rule,
            severity: row.severity.name(),
            stack: row.stack,
            subject: row.subject,
            message: row.message.to_string(),
            state: row.state.name(),
            review_id: row.review_id.map(|id| id.0),
            appeared_sha: row.appeared_sha.to_string(),
            appeared_at: row.appeared_at,
            fixed_sha: row.fixed_sha.map(|sha| sha.to_string()),
            fixed_at: row.fixed_at,
            waived_by: row.waived_by,
            waiver_reason: row.waiver_reason,
        }
    }
}
