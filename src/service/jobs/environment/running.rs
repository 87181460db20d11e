//! Brings the record of what an environment runs up to date.

use anyhow::Result;

use super::deployments::Counted;
use super::unknown::Unknown;
use super::{builds, deployments, templates};
use crate::analysis::config::{Config, DeploymentEnvironment};
use crate::service::github;
use crate::service::job::Task;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::sides;
use crate::service::model::Deployment;
use crate::service::store::environments::{Move, StoredEnvironment};
use crate::service::store::snapshots::Snapshot;

/// A pull request that changes templates watches this, since an environment that lags anew may give it a warning. No
/// export, output or key has a name that starts with a space.
pub const ANY_ENVIRONMENT_LAGS: &str = " environments";

/// A pull request that has a warning about the environment watches this name.
pub fn environment_moves(name: &str) -> String {
    format!(" environment:{}", name.to_ascii_lowercase())
}

pub struct Running {
    pub deployment: Deployment,
    /// It is that of the deployment's commit, or of the last commit before it that needed building.
    pub snapshot: Snapshot,
    pub content: String,
    /// The newest deployment is of another commit, and does not count.
    pub is_overtaken: bool,
}

/// Returns the config that names the environments, and that deploys are held to: that of the default branch's newest build.
pub async fn policy(scope: &Scope<'_>) -> Result<Option<Config>> {
    let baseline = scope.store.baseline(scope.id(), &scope.repository.default_branch).await?;
    Ok(baseline.and_then(|baseline| sides::parse_config(baseline.config.as_deref()).ok()))
}

/// Returns the config of a build that is ahead of the default branch's baseline. A run that waits to deploy has not ended,
/// so its build is not the baseline yet.
pub async fn newer_policy(scope: &Scope<'_>, build: &Snapshot) -> Result<Option<Config>> {
    let baseline = scope.store.baseline(scope.id(), &scope.repository.default_branch).await?;
    let is_ahead = baseline.is_some_and(|old| old.branch == build.branch && old.built_at < build.built_at);
    Ok(sides::parse_config(build.config.as_deref()).ok().filter(|_| is_ahead))
}

/// If the environment has moved, its tip and the pull requests that this bears on are judged again.
pub async fn refresh(scope: &Scope<'_>, environment: &DeploymentEnvironment) -> Result<Result<Running, Unknown>> {
    let (name, default_branch) = (&environment.name, &scope.repository.default_branch);
    let stored = scope.store.environment(scope.id(), name).await?;
    let mut branches = deployments::branches(scope, environment).await?;
    let mut moved = Move::default();
    let running = match deployments::newest(scope, name, &branches).await {
        Err(error) if error.downcast_ref().is_some_and(github::Error::lacks_permission) => {
            scope.app.github.forget(scope.installation);
            Err(Unknown::NoPermission)
        }
        Err(error) => return Err(error),
        Ok(None) => Err(Unknown::NeverDeployed { branches: branches.clone() }),
        Ok(Some(Counted { deployment, .. })) if deployment.in_doubt => Err(Unknown::InDoubt(deployment.sha)),
        Ok(Some(counted)) => {
            let deployment = &counted.deployment;
            (moved.sha, moved.deployed_at) = (Some(deployment.sha.clone()), Some(deployment.succeeded_at));
            with_templates(scope, counted, stored.as_ref()).await?
        }
    };
    if let Ok(Running { snapshot, content, .. }) = &running {
        (moved.snapshot_id, moved.content) = (snapshot.id, Some(content.clone()));
        branches.extend([default_branch.clone(), snapshot.branch.clone()]);
        let since = builds::origin(scope, snapshot, default_branch).await?.built_at.min(snapshot.built_at);
        scope.store.keep_for_environment(scope.id(), name, &branches, since).await?;
    }

    let Some(stored) = stored else { return Ok(running) };
    let was = (&stored.sha, stored.deployed_at, stored.snapshot_id, &stored.content);
    if was != (&moved.sha, moved.deployed_at, moved.snapshot_id, &moved.content) {
        moved.announced.push(environment_moves(name));
        if moved.content != stored.content && !has_caught_up(scope, running.as_ref().ok()).await? {
            moved.announced.push(ANY_ENVIRONMENT_LAGS.to_owned());
        }
        // This is queued first, so that a crash cannot leave the move stored and the tip unjudged.
        scope.store.enqueue(&scope.job(Task::Environment { name: name.clone(), commit: None })).await?;
        scope.store.move_environment(scope.installation, scope.id(), name, &moved).await?;
    }
    Ok(running)
}

async fn with_templates(
    scope: &Scope<'_>,
    Counted { deployment, branch, is_overtaken }: Counted,
    stored: Option<&StoredEnvironment>,
) -> Result<Result<Running, Unknown>> {
    let sha = &deployment.sha;
    // Finding a stand-in costs requests, so one that was found is kept until the commit gets a snapshot of its own.
    let mut known = None;
    if let Some(id) = stored.filter(|stored| stored.sha.as_ref() == Some(sha)).and_then(|stored| stored.snapshot_id) {
        known = scope.store.snapshot(scope.id(), &branch, sha).await?.or(scope.store.snapshot_by_id(id).await?);
    }
    let snapshot = match known {
        Some(snapshot) => snapshot,
        None => match templates::at(scope, &branch, sha, deployment.succeeded_at, None).await? {
            Ok(snapshot) => snapshot,
            Err(missing) => return Ok(Err(Unknown::NoTemplates(deployment.sha, missing))),
        },
    };
    Ok(Ok(Running { content: scope.store.content(&snapshot).await?, deployment, snapshot, is_overtaken }))
}

async fn has_caught_up(scope: &Scope<'_>, running: Option<&Running>) -> Result<bool> {
    let tip = scope.store.baseline(scope.id(), &scope.repository.default_branch).await?;
    let Some((running, tip)) = running.zip(tip) else { return Ok(false) };
    Ok(scope.store.content(&tip).await? == running.content)
}
