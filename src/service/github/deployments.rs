//! Deployments and their statuses, and the App's answer as a deployment protection rule.

use axum::http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::RepositoryApi;
use super::client::{Result, optional};
use super::common::escaped;
use crate::service::ids::{CommitSha, DeploymentId, RunId, StatusId};
use crate::service::model::{Deployment, Time};
use crate::service::run::QUEUE_BRANCH;

/// A look-up reads no more of an environment's deployments.
const MOST_LISTED: usize = 300;

/// A deployment as the API and webhooks give it. It has no state: that is in its statuses.
#[derive(Deserialize)]
pub struct ListedDeployment {
    pub id: DeploymentId,
    pub sha: CommitSha,
    #[serde(rename = "ref")]
    reference: String,
    pub environment: String,
    #[serde(default)]
    pub transient_environment: bool,
    pub created_at: Time,
    pub updated_at: Time,
}

impl ListedDeployment {
    /// Whether the job was a pull request's, in the merge queue or before it. `event` is what started its run, where that is known.
    pub fn is_of_pull(&self, event: Option<&str>) -> bool {
        self.reference.starts_with("refs/pull/")
            || self.reference.trim_start_matches("refs/heads/").starts_with(QUEUE_BRANCH)
            || event.is_some_and(|event| event.starts_with("pull_request") || event == "merge_group")
    }

    pub fn succeeded(&self, status: &Status, event: Option<&str>) -> Deployment {
        Deployment {
            id: self.id,
            // A status can move its deployment to another environment.
            environment: status.environment.clone().filter(|name| !name.is_empty()).unwrap_or(self.environment.clone()),
            sha: self.sha.clone(),
            succeeded_at: status.created_at,
            status_id: status.id,
            in_doubt: false,
            is_of_pull: self.is_of_pull(event),
        }
    }
}

/// The `answers` table holds this JSON form.
#[derive(Serialize, Deserialize)]
pub struct Status {
    pub id: StatusId,
    pub state: State,
    environment: Option<String>,
    log_url: Option<String>,
    pub created_at: Time,
}

impl Status {
    /// Returns the run whose job wrote the status. GitHub tells it only in the link to the job's log.
    pub fn run(&self) -> Option<RunId> {
        run_in(self.log_url.as_deref()?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Success,
    #[serde(alias = "error")]
    Failure,
    /// A later deployment has taken its place, or its transient environment was destroyed.
    Inactive,
    /// The job waits for a reviewer, a timer or a protection rule.
    Waiting,
    #[serde(other)]
    UnderWay,
}

/// Reads the id of a run from an address on GitHub or its API.
pub fn run_in(url: &str) -> Option<RunId> {
    url.rsplit_once("/actions/runs/")?.1.split(['/', '?', '#']).next()?.parse().ok()
}

#[derive(Deserialize)]
struct DeployingRun {
    event: String,
    status: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Approved,
    Rejected,
}

impl RepositoryApi {
    /// Returns an environment's deployments, back to one that last changed before `since`. GitHub promises no order, so
    /// the list is cut short only if it does run from new to old.
    pub async fn deployments(&self, environment: &str, since: Option<Time>) -> Result<Vec<ListedDeployment>> {
        let route = self.route(format!("deployments?environment={}", escaped(environment)));
        let more = |all: &[ListedDeployment]| {
            let is_newest_first = all.is_sorted_by(|one, next| one.created_at >= next.created_at);
            all.len() < MOST_LISTED
                && (!is_newest_first || all.last().is_some_and(|last| Some(last.updated_at) >= since))
        };
        self.client.pages(&route, |page: Vec<ListedDeployment>| page, more).await
    }

    pub async fn statuses(&self, deployment: DeploymentId) -> Result<Vec<Status>> {
        self.client.list(&self.route(format!("deployments/{deployment}/statuses"))).await
    }

    /// A repository whose plan has no environments has none.
    pub async fn environment_names(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(default)]
            environments: Vec<Named>,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let listed = self.client.pages(&self.route("environments"), |page: Page| page.environments, |_| false).await;
        Ok(optional(listed, &[403, 404])?.into_iter().flatten().map(|environment| environment.name).collect())
    }

    /// Returns `None` if the run has expired.
    async fn deploying_run(&self, run: RunId) -> Result<Option<DeployingRun>> {
        optional(self.client.get(&self.route(format!("actions/runs/{run}"))).await, &[404])
    }

    /// Returns what started a run.
    pub async fn event_of(&self, run: RunId) -> Result<Option<String>> {
        Ok(self.deploying_run(run).await?.map(|run| run.event))
    }

    pub async fn is_waiting(&self, run: RunId) -> Result<bool> {
        Ok(self.deploying_run(run).await?.is_some_and(|run| run.status.as_deref() == Some("waiting")))
    }

    /// GitHub answers 422 if the run does not wait for the App.
    pub async fn rule_on_deployment(&self, run: RunId, environment: &str, ruling: Ruling, comment: &str) -> Result<()> {
        let route = self.route(format!("actions/runs/{run}/deployment_protection_rule"));
        let body = json!({ "environment_name": environment, "state": ruling, "comment": comment });
        self.client.send(Method::POST, &route, Some(&body)).await.map(drop)
    }
}
