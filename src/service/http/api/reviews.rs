//! Reviews, their findings, and a repository's environments.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::Serialize;

use super::list::{List, all};
use super::repositories::Repository;
use crate::analysis::report;
use crate::render::json;
use crate::service::store::environments::StoredEnvironment;
use crate::service::store::obstacle::StoredObstacle;
use crate::service::store::{findings, history};

#[derive(Serialize)]
pub struct ReviewHistory {
    pub repository: Repository,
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
    merged: i64,
    merged_errors: i64,
    closed: i64,
    ended: i64,
}

impl From<findings::Totals> for Totals {
    fn from(
        findings::Totals { caught, fixed, waived, open, merged, merged_errors, closed, ended }: findings::Totals,
    ) -> Self {
        Self { caught, fixed, waived, open, merged, merged_errors, closed, ended }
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
    pull_state: Option<&'static str>,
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
            pull_state: row.pull_state.map(|state| state.name()),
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
    unreadable: Option<UnreadableFile>,
}

#[derive(Serialize)]
struct UnreadableFile {
    file: String,
    line: usize,
    #[serde(flatten)]
    excerpt: Excerpt,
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
            unreadable: match review.obstacle {
                Some(StoredObstacle::Unreadable { file, line, first_line, lines }) => {
                    Some(UnreadableFile { file, line, excerpt: Excerpt { first_line, lines } })
                }
                _ => None,
            },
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
    pull_state: &'static str,
    unconfirmed_sha: Option<String>,
}

impl From<findings::FindingRow> for Finding {
    fn from(row: findings::FindingRow) -> Self {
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
            pull_state: row.pull_state.name(),
            unconfirmed_sha: row.unconfirmed_sha.map(|sha| sha.to_string()),
        }
    }
}
