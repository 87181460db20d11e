//! Check runs.

use axum::http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::RepositoryApi;
use super::client::Result;
use super::common::{Identified, escaped};
use crate::service::ids::{CheckRunId, CommitSha};
use crate::service::model::Conclusion;

pub const NAME: &str = "stackseam";

pub fn environment_check_name(environment: &str) -> String {
    format!("{NAME} / {environment}")
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(tag = "status", content = "conclusion", rename_all = "snake_case")]
pub enum CheckStatus {
    #[default]
    InProgress,
    Completed(CheckConclusion),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckConclusion {
    Success,
    Failure,
    Neutral,
    Cancelled,
}

impl From<Conclusion> for CheckConclusion {
    fn from(conclusion: Conclusion) -> Self {
        match conclusion {
            Conclusion::Success => Self::Success,
            Conclusion::Failure => Self::Failure,
            Conclusion::Neutral => Self::Neutral,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct CheckRun {
    #[serde(flatten)]
    pub status: CheckStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details_url: Option<String>,
    pub output: Output,
    /// An empty list takes earlier buttons away.
    pub actions: Vec<Action>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Output {
    pub title: String,
    pub summary: String,
    pub text: String,
    /// These add to the ones that the check run has.
    pub annotations: Vec<Annotation>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Annotation {
    pub path: String,
    pub start_line: usize,
    pub end_line: usize,
    pub annotation_level: Option<AnnotationLevel>,
    pub title: Option<String>,
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnnotationLevel {
    Failure,
    Warning,
    #[serde(other)]
    Notice,
}

/// A button on a check run.
#[derive(Debug, Clone, Serialize)]
pub struct Action {
    pub label: &'static str,
    pub description: &'static str,
    pub identifier: String,
}

/// What tells one of the App's check runs on a commit from the others.
#[derive(Clone, Copy)]
pub struct CheckName<'a> {
    pub name: &'a str,
    pub external_id: &'a str,
}

#[derive(Deserialize)]
pub struct ListedCheck {
    pub id: CheckRunId,
    external_id: Option<String>,
    /// It has none while it is pending.
    pub conclusion: Option<String>,
}

impl RepositoryApi {
    /// Finds the App's newest check run on a commit that has this name.
    pub async fn find_check(
        &self,
        sha: &CommitSha,
        CheckName { name, external_id }: CheckName<'_>,
    ) -> Result<Option<ListedCheck>> {
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<ListedCheck>,
        }
        let route = format!("commits/{sha}/check-runs?check_name={}&filter=all&app_id={}", escaped(name), self.app_id);
        let listed = self.client.pages(&self.route(route), |page: Page| page.check_runs, |_| true).await?;
        Ok(listed.into_iter().filter(|run| run.external_id.as_deref() == Some(external_id)).max_by_key(|run| run.id))
    }

    pub async fn create_check(&self, sha: &CommitSha, name: CheckName<'_>, check: &CheckRun) -> Result<CheckRunId> {
        let mut body = json!(check);
        for (key, value) in [("name", name.name), ("head_sha", sha.as_str()), ("external_id", name.external_id)] {
            body[key] = Value::from(value);
        }
        self.client.write(Method::POST, &self.route("check-runs"), &body).await.map(|created: Identified<_>| created.id)
    }

    pub async fn update_check(&self, id: CheckRunId, check: &CheckRun) -> Result<()> {
        let route = self.route(format!("check-runs/{id}"));
        self.client.write::<Identified<CheckRunId>>(Method::PATCH, &route, &json!(check)).await.map(drop)
    }

    pub async fn annotations(&self, id: CheckRunId) -> Result<Vec<Annotation>> {
        self.client.list(&self.route(format!("check-runs/{id}/annotations"))).await
    }
}
