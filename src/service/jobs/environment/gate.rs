//! The App as a deployment protection rule. It rejects a deploy that would fail, and approves any other. A job waits 30
//! days for this answer, so what cannot be judged soon is approved, with the cause.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::unknown::{Missing, Unknown};
use super::verdict::{self, Deployability};
use super::{deployments, running, templates};
use crate::analysis::text::quoted;
use crate::service::github::{self, deployments::Ruling};
use crate::service::job::{GateRequest, Task};
use crate::service::jobs::scope::Scope;
use crate::service::memory::NoRoom;
use crate::service::model::Conclusion;

/// The deploy is approved unjudged at this many failures to judge it. A request with more is not judged at all.
pub const MOST_FAILURES: u32 = 6;
/// From this many on, the answer does without a route, so that a failing search cannot let a failing deploy through.
const MOST_SEARCHES: u32 = 2;
/// A run that still waits after this many refused answers waits for someone else.
const MOST_REFUSALS: u32 = 5;
const AFTER_FAILURE: TimeDelta = TimeDelta::seconds(10);
/// The answer waits no longer for templates that are being built.
const LONGEST_WAIT: TimeDelta = TimeDelta::minutes(15);
const SHORTEST_PAUSE: TimeDelta = TimeDelta::seconds(3);
/// GitHub fails a job that has waited this long.
const EXPIRES_AFTER: TimeDelta = TimeDelta::days(30);

enum Answer {
    Ready(Deployability),
    /// Some templates are still being built. This is the answer if they take too long.
    NotYet(Deployability),
}

pub async fn gate(scope: &Scope<'_>, request: &GateRequest) -> Result<()> {
    let waited = Utc::now() - request.requested_at;
    let again =
        async |pause, request| scope.store.enqueue_at(&scope.job(Task::Gate(request)), Utc::now() + pause).await;
    let failed =
        || not_judged("stackseam failed again and again to judge it. The service's log has the cause.".to_owned());
    let answer = match request.failures {
        _ if waited > EXPIRES_AFTER => return Ok(()),
        ..=MOST_FAILURES => judge(scope, request).await,
        _ => Ok(Answer::Ready(failed())),
    };
    let Deployability { verdict, .. } = match answer {
        Ok(Answer::NotYet(_)) if waited < LONGEST_WAIT.min(scope.app.settings.patience) => {
            return again(SHORTEST_PAUSE.max(waited / 10), request.clone()).await;
        }
        Ok(Answer::Ready(answer) | Answer::NotYet(answer)) => answer,
        // The worker knows when these end.
        Err(error) if error.is::<NoRoom>() || matches!(error.downcast_ref(), Some(github::Error::Limited(_))) => {
            return Err(error);
        }
        Err(error) => {
            tracing::warn!(error = format!("{error:#}"), "a deployment could not be judged");
            if request.failures < MOST_FAILURES {
                return again(AFTER_FAILURE, GateRequest { failures: request.failures + 1, ..request.clone() }).await;
            }
            failed()
        }
    };
    let ruling = if verdict.conclusion == Conclusion::Failure { Ruling::Rejected } else { Ruling::Approved };
    match scope.api.rule_on_deployment(request.run, &request.environment, ruling, &verdict.brief()).await {
        Ok(()) => tracing::info!(run = request.run.0, conclusion = verdict.conclusion.name(), "ruled on a deployment"),
        // Most often the run was cancelled, or has had its answer.
        Err(error) if error.is(422) => {
            tracing::info!(run = request.run.0, %error, "the ruling on a deployment was refused");
            if request.refusals < MOST_REFUSALS && scope.api.is_waiting(request.run).await? {
                let refusals = request.refusals + 1;
                return again(SHORTEST_PAUSE * (1 << request.refusals), GateRequest { refusals, ..request.clone() })
                    .await;
            }
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

fn not_judged(cause: String) -> Deployability {
    Deployability::unjudged("This deploy was not judged", cause)
}

async fn judge(scope: &Scope<'_>, request: &GateRequest) -> Result<Answer> {
    let passed_over = |cause: String| Ok(Answer::Ready(not_judged(cause)));
    let policy = running::policy(scope).await?.unwrap_or_default();
    let Some(environment) = policy.environment(&request.environment) else {
        let name = quoted(&request.environment);
        return passed_over(format!(
            "The default branch's last build has no {name} under `environments` in its config."
        ));
    };
    let mut branches = deployments::branches(scope, environment).await?;
    branches.push(scope.repository.default_branch.clone());
    let Some(sha) = &request.sha else { return passed_over("It is not that of a branch's commit.".to_owned()) };
    let Some(branch) = deployments::source(scope, &branches, sha, request.requested_at).await? else {
        return passed_over(format!("{} is on none of the environment's branches.", quoted(sha.short())));
    };
    let running = match running::refresh(scope, environment).await? {
        Ok(running) => running,
        Err(cause @ Unknown::NoTemplates(_, Missing::Building)) => {
            return Ok(Answer::NotYet(Deployability::unknown(&cause)));
        }
        Err(cause) => return Ok(Answer::Ready(Deployability::unknown(&cause))),
    };
    Ok(match templates::at(scope, &branch, sha, request.requested_at, Some(request.run)).await? {
        Ok(build) => {
            let newer = running::newer_policy(scope, &build).await?;
            let policy = newer.as_ref().unwrap_or(&policy);
            let environment = policy.environment(&environment.name).unwrap_or(environment);
            let advises = request.failures < MOST_SEARCHES;
            let mut answer = verdict::judge(scope, policy, environment, &running, &build, advises).await?;
            answer.verdict.remarks.extend(verdict::stand_in(sha, &build));
            Answer::Ready(answer)
        }
        Err(missing) => {
            let answer = not_judged(format!("The templates of {} are unknown: {missing}.", quoted(sha.short())));
            if matches!(missing, Missing::Building) { Answer::NotYet(answer) } else { Answer::Ready(answer) }
        }
    })
}
