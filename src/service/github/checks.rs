//! Check runs.

use axum::http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Id, Repo, Result};

pub const NAME: &str = "stackseam";

#[derive(Debug, Default, Serialize)]
pub struct CheckRun {
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conclusion: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details_url: Option<String>,
    pub output: Output,
    /// An empty list takes earlier buttons away.
    pub actions: Vec<Action>,
}

#[derive(Debug, Default, Serialize)]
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
    pub annotation_level: Option<String>,
    pub title: Option<String>,
    pub message: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Action {
    pub label: &'static str,
    pub description: &'static str,
    pub identifier: String,
}

impl Repo {
    /// The App's check run on a commit that carries this `external_id`.
    pub async fn find_check(&self, sha: &str, external_id: &str) -> Result<Option<i64>> {
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<Known>,
        }
        #[derive(Deserialize)]
        struct Known {
            id: i64,
            external_id: Option<String>,
        }
        let route = format!("commits/{sha}/check-runs?check_name={NAME}&filter=all&app_id={}", self.app_id);
        let known = self.client.pages(&self.route(route), |page: Page| page.check_runs, |_| true).await?;
        Ok(known.into_iter().filter(|it| it.external_id.as_deref() == Some(external_id)).map(|it| it.id).max())
    }

    pub async fn create_check(&self, sha: &str, external_id: &str, check: &CheckRun) -> Result<i64> {
        let mut body = json!(check);
        for (key, value) in [("name", NAME), ("head_sha", sha), ("external_id", external_id)] {
            body[key] = Value::from(value);
        }
        self.client.write(Method::POST, &self.route("check-runs"), &body).await.map(|it: Id| it.id)
    }

    pub async fn update_check(&self, id: i64, check: &CheckRun) -> Result<()> {
        let route = self.route(format!("check-runs/{id}"));
        self.client.write::<Id>(Method::PATCH, &route, &json!(check)).await.map(drop)
    }

    pub async fn annotations(&self, id: i64) -> Result<Vec<Annotation>> {
        self.client.list(&self.route(format!("check-runs/{id}/annotations"))).await
    }
}
