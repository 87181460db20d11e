//! Organizations and repositories.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::list::all;
use crate::service::store::inventory;

#[derive(Serialize)]
pub struct Organization {
    name: String,
    repositories: i64,
    without_templates: i64,
    in_doubt: i64,
    partly_seen_stacks: i64,
}

impl From<inventory::Organization> for Organization {
    fn from(row: inventory::Organization) -> Self {
        let inventory::Organization { name, repositories, without_templates, in_doubt, partly_seen_stacks, .. } = row;
        Self { name, repositories, without_templates, in_doubt, partly_seen_stacks }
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
    indexed_sha: Option<String>,
    indexed_at: Option<DateTime<Utc>>,
    failed_builds: Vec<FailedBuild>,
    doubted_stacks: Vec<DoubtedStack>,
    partly_seen_stacks: i64,
}

impl From<inventory::RepositoryRow> for Repository {
    fn from(row: inventory::RepositoryRow) -> Self {
        Self {
            name: row.name,
            default_branch: row.default_branch,
            has_templates: row.indexed_sha.is_some(),
            expects_templates: row.expects_templates,
            exports: row.exports,
            imports: row.imports,
            last_reviewed_at: row.last_reviewed_at,
            indexed_sha: row.indexed_sha.map(|sha| sha.to_string()),
            indexed_at: row.indexed_at,
            failed_builds: all(row.failed_builds.0),
            doubted_stacks: all(row.doubted_stacks.0),
            partly_seen_stacks: row.partly_seen_stacks,
        }
    }
}

#[derive(Serialize)]
struct FailedBuild {
    sha: String,
    started_at: DateTime<Utc>,
    cause: String,
}

impl From<inventory::FailedBuild> for FailedBuild {
    fn from(row: inventory::FailedBuild) -> Self {
        Self { sha: row.sha.to_string(), started_at: row.started_at, cause: row.cause }
    }
}

#[derive(Serialize)]
struct DoubtedStack {
    stack: String,
    file: String,
}

impl From<inventory::DoubtedStack> for DoubtedStack {
    fn from(row: inventory::DoubtedStack) -> Self {
        Self { stack: row.stack, file: row.path }
    }
}
