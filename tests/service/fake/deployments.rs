//! The fake's deployments, their statuses, and the answers of the App as a protection rule.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::Hub;
use super::api::{Call, refusal};

#[derive(Default)]
pub struct Deployments {
    pub all: BTreeMap<i64, Deployment>,
    /// The installations have not accepted the permission.
    pub are_forbidden: bool,
    pub sends_no_status: bool,
    /// GitHub promises no order.
    pub are_listed_oldest_first: bool,
}

pub struct Deployment {
    pub run: i64,
    pub environment: &'static str,
    pub transient: bool,
    pub created_at: DateTime<Utc>,
    /// Each has an id, a state and a time.
    pub statuses: Vec<(i64, &'static str, DateTime<Utc>)>,
    /// The App's answer as a protection rule, and its comment.
    pub ruling: Option<(String, String)>,
}

impl Deployments {
    pub fn holds_up(&self, run: i64) -> bool {
        let waits = |one: &Deployment| one.statuses.last().is_some_and(|last| last.1 == "waiting");
        self.all.values().any(|one| one.run == run && one.ruling.is_none() && waits(one))
    }
}

impl Hub {
    pub fn deployment_json(&self, id: i64) -> Value {
        let deployment = &self.deployments.all[&id];
        let run = &self.runs[&deployment.run];
        json!({
            "id": id, "sha": run.sha, "ref": run.branch, "environment": deployment.environment,
            "transient_environment": deployment.transient, "created_at": deployment.created_at,
            "updated_at": deployment.statuses.last().map_or(deployment.created_at, |status| status.2),
        })
    }

    /// Newest first.
    pub fn statuses_json(&self, id: i64) -> Vec<Value> {
        let deployment = &self.deployments.all[&id];
        let log = format!("{}/acme/platform/actions/runs/{}/job/{id}", self.web_url(), deployment.run);
        let status = |(id, state, time): &(i64, &str, _)| json!({ "id": id, "state": state, "created_at": time, "environment": deployment.environment, "log_url": log });
        deployment.statuses.iter().rev().map(status).collect()
    }
}

pub(super) fn answer(hub: &mut Hub, repository: i64, call: &Call, steps: &[&str]) -> Option<Response> {
    let own = hub.deployments.all.iter().filter(|(_, one)| hub.runs[&one.run].repository == repository);
    match steps {
        ["deployments", ..] | [.., "deployment_protection_rule"] if hub.deployments.are_forbidden => {
            Some(refusal(403, "Resource not accessible by integration"))
        }
        ["environments"] => call.paged("environments", 100, own.map(|(_, one)| json!({ "name": one.environment }))),
        ["deployments"] => {
            let wanted = own.filter(|(_, one)| call.wants("environment", one.environment));
            let mut listed: Vec<_> = wanted.map(|(id, _)| hub.deployment_json(*id)).collect();
            if !hub.deployments.are_listed_oldest_first {
                listed.reverse();
            }
            call.paged("", 3, listed)
        }
        ["deployments", id, "statuses"] => call.paged("", 100, hub.statuses_json(id.parse().ok()?)),
        ["actions", "runs", run, "deployment_protection_rule"] if call.method == "POST" => {
            let waiting = hub.deployments.all.values_mut().find(|one| {
                one.run.to_string() == *run && call.body["environment_name"] == one.environment && one.ruling.is_none()
            });
            let [state, comment] = ["state", "comment"].map(|key| call.body[key].as_str().unwrap().to_owned());
            assert!(comment.chars().count() <= 1024, "{comment}");
            let Some(waiting) = waiting else { return Some(refusal(422, "No pending deployment requests")) };
            waiting.ruling = Some((state, comment));
            Some(StatusCode::NO_CONTENT.into_response())
        }
        _ => None,
    }
}
