//! Keeps the check `stackseam / NAME` of built commits up to date, and with it the verdict that the pages show.

use anyhow::Result;

use super::deployments;
use super::running::{self, Running};
use super::unknown::Unknown;
use super::verdict::{self, Deployability};
use crate::analysis::config::{Config, DeploymentEnvironment};
use crate::analysis::text::digest;
use crate::service::ids::CommitSha;
use crate::service::job::Task;
use crate::service::jobs::branch;
use crate::service::jobs::scope::Scope;
use crate::service::store::environment_checks::EnvironmentCheckKey;
use crate::service::store::environments::TipVerdict;
use crate::service::store::snapshots::Snapshot;

/// When an environment moves, this many of the newest commits from there on are judged again.
const JUDGED_AGAIN: i64 = 10;

/// Asks for the checks that a commit of a branch bears on, now that its runs have been taken in.
pub async fn announce(scope: &Scope<'_>, branch: &str, sha: &CommitSha, is_built: bool) -> Result<()> {
    let Some(policy) = running::policy(scope).await? else { return Ok(()) };
    let default_branch = &scope.repository.default_branch;
    if branch == default_branch {
        let names: Vec<_> = policy.environments.iter().map(|environment| environment.name.as_str()).collect();
        scope.store.set_environments(scope.id(), &names).await?;
    }
    let is_concerned =
        |one: &&DeploymentEnvironment| branch == default_branch || one.has_branch(branch, default_branch);
    for DeploymentEnvironment { name, .. } in policy.environments.iter().filter(is_concerned) {
        let job = |commit| scope.job(Task::Environment { name: name.clone(), commit });
        // The environment may have waited for this commit's runs to end.
        if is_built || scope.store.environment(scope.id(), name).await?.is_some_and(|one| one.sha.as_ref() == Some(sha))
        {
            scope.store.enqueue(&job(None)).await?;
        }
        // An old commit that was only fetched for a search has no run that a webhook told of.
        if is_built && !scope.store.runs_of(scope.id(), sha).await?.is_empty() {
            scope.store.enqueue(&job(Some(sha.clone()))).await?;
        }
    }
    Ok(())
}

/// Without a commit, it judges the newest builds.
pub async fn check(scope: &Scope<'_>, name: &str, commit: Option<&CommitSha>) -> Result<()> {
    let Some(policy) = running::policy(scope).await? else { return Ok(()) };
    let stored = scope.store.environment(scope.id(), name).await?;
    let Some((environment, stored)) = policy.environment(name).zip(stored) else { return Ok(()) };
    let checker = Checker { scope, policy: &policy, environment };
    let Some(sha) = commit else { return checker.check_tips().await };
    let Some(build) = checker.build_of(sha).await? else { return Ok(()) };
    // Most often the commit was the tip, and has just been judged as that.
    let compared = checker.compared(stored.content.as_deref(), &build).await?;
    let is_judged =
        scope.store.environment_check(checker.key(sha)).await?.is_some_and(|check| check.compared == Some(compared));
    if !is_judged {
        checker.check(&running::refresh(scope, environment).await?, &build).await?;
    }
    Ok(())
}

struct Checker<'a> {
    scope: &'a Scope<'a>,
    policy: &'a Config,
    environment: &'a DeploymentEnvironment,
}

impl Checker<'_> {
    fn key<'a>(&'a self, sha: &'a CommitSha) -> EnvironmentCheckKey<'a> {
        EnvironmentCheckKey { repository: self.scope.id(), sha, environment: &self.environment.name }
    }

    async fn compared(&self, deployed_content: Option<&str>, build: &Snapshot) -> Result<String> {
        Ok(digest([deployed_content.unwrap_or_default(), &self.scope.store.content(build).await?]))
    }

    /// A commit has one check, so a build on the environment's own branch goes before that on the default branch.
    async fn build_of(&self, sha: &CommitSha) -> Result<Option<Snapshot>> {
        let scope = self.scope;
        for branch in
            deployments::branches(scope, self.environment).await?.iter().chain([&scope.repository.default_branch])
        {
            if let Some(build) = scope.store.snapshot(scope.id(), branch, sha).await? {
                return Ok(Some(build));
            }
        }
        Ok(None)
    }

    /// Judges the tip of the default branch, and that of the branch which the environment runs. The pages show the latter.
    async fn check_tips(&self) -> Result<()> {
        let (scope, name) = (self.scope, &self.environment.name);
        let running = running::refresh(scope, self.environment).await?;
        let mut branches = vec![&scope.repository.default_branch];
        branches.extend(running.iter().map(|running| &running.snapshot.branch));
        branches.dedup();
        let mut last = None;
        for branch in branches {
            if let Some(tip) = scope.store.baseline(scope.id(), branch).await? {
                let build = self.build_of(&tip.sha).await?.unwrap_or(tip);
                last = Some((self.check(&running, &build).await?, build.sha));
            }
        }
        let Some((Deployability { verdict, route }, sha)) = last else { return Ok(()) };
        let commits_behind = match &running {
            Ok(Running { deployment: deployed, .. }) => Some(branch::commits_ahead(scope, &sha, &deployed.sha).await?),
            Err(Unknown::NoTemplates(deployed, _)) => Some(branch::commits_ahead(scope, &sha, deployed).await?),
            Err(_) => None,
        };
        let outcome = if verdict.base.is_some() { verdict.title } else { verdict.remarks.join(" ") };
        let tip =
            TipVerdict { sha: &sha, commits_behind, conclusion: verdict.conclusion, outcome: &outcome, route: &route };
        // The checks of the commits that may be deployed next still speak of what the environment ran before.
        let mut stale = Vec::from_iter(route.first().cloned());
        let has_moved = scope.store.environment(scope.id(), name).await?.is_some_and(|stored| stored.tip_sha.is_none());
        if has_moved && let Ok(Running { snapshot, .. }) = &running {
            stale.extend(scope.store.checked_since(scope.id(), name, snapshot.built_at, JUDGED_AGAIN).await?);
        }
        for commit in stale {
            scope.store.enqueue(&scope.job(Task::Environment { name: name.clone(), commit: Some(commit) })).await?;
        }
        scope.store.save_tip_verdict(scope.id(), name, &tip).await
    }

    async fn check(&self, running: &Result<Running, Unknown>, build: &Snapshot) -> Result<Deployability> {
        let scope = self.scope;
        let judged = match running {
            Ok(running) => verdict::judge(scope, self.policy, self.environment, running, build, true).await?,
            // An installation that has not accepted the permission gets no check.
            Err(Unknown::NoPermission) => return Ok(Deployability::unknown(&Unknown::NoPermission)),
            Err(cause) => Deployability::unknown(cause),
        };
        let compared = self.compared(running.as_ref().ok().map(|running| running.content.as_str()), build).await?;
        let page = format!("/repos/{}/reviews", scope.repository.full_name);
        scope.publisher().conclude_for_environment(self.key(&build.sha), compared, &judged.verdict, &page).await?;
        Ok(judged)
    }
}
