//! Finds an environment's newest successful deployment, from what webhooks have told and from GitHub's list.

use std::cmp::Reverse;

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use crate::analysis::config::DeploymentEnvironment;
use crate::service::github::deployments::{ListedDeployment, State, Status};
use crate::service::github::{self, RepositoryApi};
use crate::service::ids::{CommitSha, StatusId};
use crate::service::jobs::branch;
use crate::service::jobs::scope::Scope;
use crate::service::model::{Deployment, Time};

/// GitHub's times are whole seconds, so a deployment that has just changed may change again under the same time.
const SETTLED_AFTER: TimeDelta = TimeDelta::minutes(1);

/// A deployment that counts.
pub struct Counted {
    pub deployment: Deployment,
    /// Its commit is from this branch.
    pub branch: String,
    /// The newest deployment is of another commit, and does not count.
    pub is_overtaken: bool,
}

/// Returns the branches that the environment's commits come from. A glob stands for those that have been built.
pub async fn branches(scope: &Scope<'_>, environment: &DeploymentEnvironment) -> Result<Vec<String>> {
    let mut branches = scope.store.built_branches(scope.id()).await?;
    let unbuilt =
        environment.branches.iter().filter(|name| !name.contains(['*', '?', '!']) && !branches.contains(name));
    branches.extend(unbuilt.cloned().collect::<Vec<_>>());
    branches.retain(|branch| environment.has_branch(branch, &scope.repository.default_branch));
    Ok(branches)
}

/// Returns the first of these branches that had built the commit at that time, or else the first that contained it when
/// this was first asked about that time. A commit that is merged only later was not deployed from the branch.
pub async fn source(scope: &Scope<'_>, branches: &[String], sha: &CommitSha, time: Time) -> Result<Option<String>> {
    for branch in branches {
        if scope.store.snapshot(scope.id(), branch, sha).await?.is_some_and(|build| build.built_at <= time) {
            return Ok(Some(branch.clone()));
        }
    }
    for branch in branches {
        let contains = async {
            let newest_build = scope.store.baseline(scope.id(), branch).await?.map(|baseline| baseline.sha);
            match scope.api.tip(branch).await?.or(newest_build) {
                Some(tip) => branch::descends(scope, &tip, sha).await,
                None => Ok(false),
            }
        };
        if scope.cached(format!("contains {branch} {sha} {}", time.timestamp()), contains).await? {
            return Ok(Some(branch.clone()));
        }
    }
    Ok(None)
}

async fn newest_stored(scope: &Scope<'_>, name: &str, branches: &[String]) -> Result<Option<Counted>> {
    let stored = scope.store.deployments(scope.id(), name).await?;
    for deployment in &stored {
        if let Some(branch) = source(scope, branches, &deployment.sha, deployment.succeeded_at).await? {
            let is_overtaken = stored[0].sha != deployment.sha;
            return Ok(Some(Counted { deployment: deployment.clone(), branch, is_overtaken }));
        }
    }
    Ok(None)
}

/// A webhook may be late or lost, so this asks GitHub every time. That is one request unless something has changed.
pub async fn newest(scope: &Scope<'_>, name: &str, branches: &[String]) -> Result<Option<Counted>> {
    let mut newest = newest_stored(scope, name, branches).await?;
    let since = newest.as_ref().map(|counted| counted.deployment.succeeded_at);
    let mut listed = list(&scope.api, name, since).await?;
    listed.sort_by_key(|deployment| Reverse((deployment.updated_at, deployment.id)));
    for deployment in listed.iter().filter(|deployment| !deployment.is_of_pull(None)) {
        match newest.as_ref().map(|counted| &counted.deployment) {
            Some(known) if deployment.updated_at < known.succeeded_at => break,
            Some(known)
                if deployment.id == known.id && (deployment.updated_at - known.succeeded_at).num_seconds() == 0 =>
            {
                continue;
            }
            _ => {}
        }
        if let Some(success) = success_of(scope, deployment).await?
            && scope.store.save_deployment(scope.id(), &success).await?
        {
            newest = newest_stored(scope, name, branches).await?;
        }
    }
    Ok(newest)
}

async fn list(api: &RepositoryApi, name: &str, since: Option<Time>) -> github::Result<Vec<ListedDeployment>> {
    let listed = api.deployments(name, since).await?;
    // The config may write the name in another case than GitHub has it.
    if listed.is_empty()
        && let Some(own) =
            api.environment_names().await?.iter().find(|own| *own != name && own.eq_ignore_ascii_case(name))
    {
        return api.deployments(own, since).await;
    }
    Ok(listed)
}

async fn success_of(scope: &Scope<'_>, deployment: &ListedDeployment) -> Result<Option<Deployment>> {
    let ask = scope.api.statuses(deployment.id);
    let mut statuses: Vec<Status> = match Utc::now() - deployment.updated_at > SETTLED_AFTER {
        true => scope.cached(format!("statuses {} {}", deployment.id, deployment.updated_at.timestamp()), ask).await?,
        false => ask.await?,
    };
    statuses.sort_by_key(|status| (status.created_at, status.id));
    let inactive = statuses.last().filter(|status| status.state == State::Inactive);
    let success = statuses.iter().rfind(|status| status.state == State::Success);
    // After 90 days GitHub keeps only the last status, and `inactive` then hides whether a success came before it.
    let Some(status) = success.or(inactive.filter(|_| statuses.len() == 1)) else { return Ok(None) };
    let event = match status.run() {
        Some(run) => scope.cached(format!("event of {run}"), scope.api.event_of(run)).await?,
        None => None,
    };
    let succeeded = deployment.succeeded(status, event.as_deref());
    Ok(Some(match success {
        Some(_) => Deployment { in_doubt: deployment.transient_environment && inactive.is_some(), ..succeeded },
        None => Deployment { in_doubt: true, succeeded_at: deployment.created_at, status_id: StatusId(0), ..succeeded },
    }))
}
