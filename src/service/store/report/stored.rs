//! The stored forms. Rows outlive the release that wrote them, and an older release reads them during a rolling
//! upgrade, so a field may be added here with a default, but none is ever renamed, retyped or dropped.
//!
//! `Report` is JSON report 1 with `parts` added. They repeat each sentence that may name another repository as data.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub findings: Vec<Finding>,
    pub preexisting: Vec<Finding>,
    pub suppressed: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    pub plan: Vec<Step>,
    pub stacks: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
}

#[derive(Serialize, Deserialize)]
pub struct Coverage {
    pub stacks: usize,
    pub unchecked: usize,
    pub changed: Vec<String>,
    pub partial: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub environment: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deployment_environment: Option<String>,
    pub stack: String,
    pub subject: String,
    pub fingerprint: String,
    pub message: String,
    pub consumers: Vec<String>,
    pub locations: Vec<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<String>,
    /// A row from before schema 3 has none.
    pub parts: Option<FindingParts>,
}

#[derive(Serialize, Deserialize)]
pub struct FindingParts {
    pub message: Vec<Part>,
    pub cause: Option<Vec<Part>>,
    pub consumers: Vec<Stack>,
    /// A row from before schema 6 has none, and nor has a waiver without a reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiver: Option<Waiver>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Waiver {
    Ignored { until: Option<NaiveDate>, reason: String },
    Accepted { login: String, date: NaiveDate, reason: String },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Stack(Stack),
    PullRequest { repository: String, number: i64 },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "origin", rename_all = "snake_case")]
pub enum Stack {
    Reviewed { name: String },
    TargetBranch { name: String },
    Repository { name: String, repository: String },
    Hidden,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Base,
    Head,
}

#[derive(Serialize, Deserialize)]
pub struct Location {
    pub side: Side,
    pub file: String,
    pub line: usize,
    pub role: String,
}

#[derive(Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Edit {
    pub stack: String,
    pub language: String,
    pub code: String,
}

#[derive(Serialize, Deserialize)]
pub struct Unchecked {
    pub code: String,
    pub stack: String,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub title: String,
    pub edits: Vec<Edit>,
    pub deploy: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// A row from before schema 3 has none.
    pub parts: Option<StepParts>,
}

#[derive(Serialize, Deserialize)]
pub struct StepParts {
    pub title: Vec<Part>,
    pub deploy: Vec<Stack>,
}

/// `reviews.excerpts` holds, under each fingerprint, one excerpt for each of the finding's locations.
pub type Excerpts = BTreeMap<String, Vec<Excerpt>>;

#[derive(Serialize, Deserialize)]
pub struct Excerpt {
    pub first_line: usize,
    pub lines: Vec<String>,
}
