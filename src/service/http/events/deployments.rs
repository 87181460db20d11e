//! Reads the payloads of the webhooks about deployments.

use chrono::Utc;
use serde::Deserialize;

use crate::service::github::deployments::{ListedDeployment, State, Status, run_in};
use crate::service::ids::CommitSha;
use crate::service::job::GateRequest;
use crate::service::model::Deployment;

pub enum DeploymentChange {
    Succeeded(Deployment),
    /// A job of a push's run waits for approval, so the run has built its templates and will not end for a while.
    Waits {
        environment: String,
        branch: String,
        sha: CommitSha,
    },
    Requested(GateRequest),
}

pub fn status(body: &[u8]) -> serde_json::Result<Option<DeploymentChange>> {
    #[derive(Deserialize)]
    struct Payload {
        deployment: ListedDeployment,
        deployment_status: Status,
        workflow_run: Option<Run>,
    }
    #[derive(Deserialize)]
    struct Run {
        event: String,
        head_branch: Option<String>,
    }
    let Payload { deployment, deployment_status: status, workflow_run } = serde_json::from_slice(body)?;
    let (event, branch) = workflow_run.map(|run| (Some(run.event), run.head_branch)).unwrap_or_default();
    Ok(match (status.state, event.as_deref(), branch) {
        (State::Success, event, _) => Some(DeploymentChange::Succeeded(deployment.succeeded(&status, event))),
        (State::Waiting, Some("push"), Some(branch)) => {
            Some(DeploymentChange::Waits { environment: deployment.environment, branch, sha: deployment.sha })
        }
        _ => None,
    })
}

/// GitHub's schema has every field as optional. Without the callback and the environment, no answer is possible.
pub fn protection_rule(body: &[u8]) -> serde_json::Result<Option<DeploymentChange>> {
    #[derive(Deserialize)]
    struct Payload {
        deployment_callback_url: Option<String>,
        environment: Option<String>,
        event: Option<String>,
        deployment: Option<ListedDeployment>,
    }
    let Payload { deployment_callback_url, environment, event, deployment } = serde_json::from_slice(body)?;
    let request = || {
        Some(GateRequest {
            run: run_in(&deployment_callback_url?)?,
            environment: environment.or_else(|| Some(deployment.as_ref()?.environment.clone()))?,
            requested_at: deployment.as_ref().map_or_else(Utc::now, |deployment| deployment.created_at),
            sha: deployment.filter(|deployment| !deployment.is_of_pull(event.as_deref())).map(|own| own.sha),
            failures: 0,
            refusals: 0,
        })
    };
    Ok(request().map(DeploymentChange::Requested))
}
