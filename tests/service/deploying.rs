//! What a job that names an environment does on GitHub, and what people then see of that environment.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::fake::Check;
use crate::fake::deployments::Deployment;
use crate::templates::{Files, NETWORK, SHOP, base, configured, exporter, importer};
use crate::world::World;

pub const DEPLOY: &str = ".github/workflows/deploy.yml";
pub const PRODUCTION: &str = "environments:\n  production:\n";

/// The first of the two deploys that retire the export of `base`.
pub fn let_go() -> Files {
    vec![(SHOP, importer(&[]))]
}

pub fn drop_export() -> Files {
    vec![(NETWORK, exporter(&[]))]
}

impl World {
    /// A repository whose production runs `base`. Returns it with that commit.
    pub fn live(&self) -> (i64, String) {
        self.live_with(configured(base(), PRODUCTION))
    }

    pub fn live_with(&self, files: Files) -> (i64, String) {
        let repository = self.repository("acme/platform", true);
        let sha = self.land(repository, files);
        self.deploy(repository, &sha);
        (repository, sha)
    }

    /// A job of the run reaches the environment.
    pub fn deployment(&self, run: i64, environment: &'static str) -> i64 {
        let mut hub = self.hub();
        hub.skew += TimeDelta::seconds(1);
        let (id, created_at) = (hub.new_id(), hub.now());
        let deployment =
            Deployment { run, environment, transient: false, created_at, statuses: Vec::new(), ruling: None };
        hub.deployments.all.insert(id, deployment);
        id
    }

    pub fn deployment_of(&self, repository: i64, sha: &str, environment: &'static str) -> i64 {
        self.deployment(self.run(repository, "workflow_dispatch", DEPLOY, "main", sha), environment)
    }

    /// Returns the webhook's payload, for a story that sends it late.
    pub fn report(&self, id: i64, state: &'static str) -> Value {
        let mut hub = self.hub();
        hub.skew += TimeDelta::seconds(1);
        let (status, now, environment) = (hub.new_id(), hub.now(), hub.deployments.all[&id].environment);
        for (other, deployment) in &mut hub.deployments.all {
            let is_live = deployment.environment == environment
                && deployment.statuses.last().is_some_and(|last| last.1 == "success");
            if *other == id {
                deployment.statuses.push((status, state, now));
            } else if is_live && state == "success" {
                deployment.statuses.push((status, "inactive", now));
            }
        }
        let run = hub.deployments.all[&id].run;
        let payload = json!({
            "action": "created", "deployment": hub.deployment_json(id), "deployment_status": hub.statuses_json(id)[0],
            "workflow_run": hub.run_json(run),
        });
        let repository = hub.runs[&run].repository;
        let is_sent = !(hub.deployments.are_forbidden || hub.deployments.sends_no_status || state == "inactive");
        drop(hub);
        if is_sent {
            self.event("deployment_status", repository, payload.clone());
        }
        payload
    }

    /// Deploys a commit to production.
    pub fn deploy(&self, repository: i64, sha: &str) -> i64 {
        let id = self.deployment_of(repository, sha, "production");
        self.report(id, "success");
        self.settle();
        id
    }

    /// The deployment waits for the App as a protection rule.
    pub fn ask_gate(&self, id: i64) -> i64 {
        self.report(id, "waiting");
        let hub = self.hub();
        let Deployment { run, environment, .. } = hub.deployments.all[&id];
        let payload = json!({
            "action": "requested", "environment": environment, "event": hub.runs[&run].event, "deployment": hub.deployment_json(id),
            "deployment_callback_url": format!("{}/repos/acme/platform/actions/runs/{run}/deployment_protection_rule", hub.api_url),
        });
        let repository = hub.runs[&run].repository;
        drop(hub);
        self.event("deployment_protection_rule", repository, payload);
        id
    }

    /// Asserts the one check of a commit for production, once the App is idle.
    #[track_caller]
    pub fn expect_deploy(&self, sha: &str, state: &str, words: &[&str]) -> Check {
        self.expect_deploy_to("production", sha, state, words)
    }

    #[track_caller]
    pub fn expect_deploy_to(&self, environment: &str, sha: &str, state: &str, words: &[&str]) -> Check {
        let mut checks = self.checks_at(sha);
        checks.retain(|check| check.fields["name"] == format!("stackseam / {environment}"));
        let [check] = checks.as_slice() else { panic!("not one check: {checks:#?}") };
        assert_eq!(check.state(), state, "{}", check.text());
        for word in words {
            assert!(check.text().contains(word), "no {word:?} in:\n{}", check.text());
        }
        check.clone()
    }

    /// Asserts that a commit cannot go to production before just these, in this order.
    #[track_caller]
    pub fn expect_route(&self, sha: &str, stops: &[&str]) -> Check {
        let later: String = stops[1..].iter().map(|stop| format!(", then `{}`", &stop[..7])).collect();
        let end = if later.is_empty() { "." } else { ", each" };
        self.expect_deploy(sha, "failure", &[&format!("Deploy `{}` to `production` first{later}{end}", &stops[0][..7])])
    }
}
