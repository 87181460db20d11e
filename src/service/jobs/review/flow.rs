//! The life of a check: it is pending while its runs are, then gets a verdict, and never stays pending for ever.

use std::time::Instant;

use anyhow::{Context, Result};
use chrono::{TimeDelta, Utc};

use super::candidate::Candidate;
use super::context::ReviewContext;
use super::judge::judge;
use super::obstacle::Obstacle;
use super::policy::{self, Policy};
use super::publish::{self, Published};
use super::resolve::resolve;
use super::stop::Stop;
use crate::analysis::Footprint;
use crate::analysis::config::{Config, Unreviewed};
use crate::service::github;
use crate::service::job::Task;
use crate::service::jobs::branch::{self, START_DELAY};
use crate::service::jobs::scope::Scope;
use crate::service::jobs::{signs, uploads};
use crate::service::model::Subject;
use crate::service::publish::WaitingFor;
use crate::service::run::Run;
use crate::service::store::checks::{Check, CheckState};

/// A check stays pending this long through an outage of GitHub, since `neutral` would let the change merge.
const LONGEST_OUTAGE: TimeDelta = TimeDelta::days(1);
/// A pending check is looked at again at least this often.
const LONGEST_PAUSE: TimeDelta = TimeDelta::minutes(10);

pub async fn review(scope: &mut Scope<'_>, subject: &Subject) -> Result<()> {
    let started = Instant::now();
    let Some(stored) = Candidate::stored(scope, subject).await? else { return Ok(()) };
    let mut runs = if stored.open { stored.runs(scope).await? } else { Vec::new() };
    if !scope.expects_templates && !concerns_stacks(scope, &stored, &runs).await? {
        return end_superseded(scope, &stored).await;
    }
    let mut check = scope.store.check(scope.id(), &stored.head_sha, subject).await?;
    if stored.open && check.state != CheckState::Concluded && is_young(scope, &check) && !runs.iter().any(Run::is_done)
    {
        // Nothing can be judged yet, so the webhook's word is taken and a request saved. That is not safe if it would
        // cancel another commit's check, because the webhooks of two pushes in one second can come in either order.
        if scope.store.unfinished_checks(scope.id(), subject).await?.iter().all(|other| other.sha == stored.head_sha) {
            return wait(scope, &mut check, WaitingFor::HeadTemplates).await;
        }
    }

    let Some(candidate) = Candidate::current(scope, subject).await? else { return Ok(()) };
    let scope = &*scope;
    end_superseded(scope, &candidate).await?;
    if !candidate.open {
        return withdraw(scope, &candidate).await;
    }
    if candidate.head_sha != stored.head_sha || !stored.open {
        runs = candidate.runs(scope).await?;
        check = scope.store.check(scope.id(), &candidate.head_sha, subject).await?;
    }
    run_stages(&ReviewContext::new(scope, &candidate, &runs, is_young(scope, &check)), &mut check, started).await
}

async fn run_stages(review: &ReviewContext<'_>, check: &mut Check, started: Instant) -> Result<()> {
    let ReviewContext { scope, candidate, runs, .. } = *review;
    let first_run = runs.iter().map(|run| run.created_at).min().unwrap_or_else(Utc::now);
    let target = branch::pushes(scope, &candidate.base_branch, candidate.earliest_merge(first_run)).await?;
    let tip = target.first().context(github::Error::Transport("the target branch was not found".to_owned()))?;
    let Policy { config, unreviewed } = policy::at(scope, candidate, &tip.after).await?;
    let judged = async { judge(review, resolve(review, &target, &config?, check).await?, check).await };
    let published = match judged.await {
        Ok(judged) => publish::judged(review, check, judged, unreviewed).await?,
        Err(Stop::Unreviewed(obstacle)) => publish::unreviewed(review, check, &obstacle, unreviewed).await?,
        Err(Stop::Wait(what)) => return wait(scope, check, what).await,
        Err(Stop::Failed(error)) => return Err(error),
    };
    match published {
        Published::New(conclusion) => scope.app.metrics.review(conclusion, started.elapsed()),
        Published::Nothing => {}
        Published::Withheld(what) => return show_pending(scope, check, what).await,
    }
    scope.store.cancel_later(&scope.job(Task::Review(check.subject.clone()))).await
}

/// A repository without stacks gets no check, unless this commit uploads a template or edits one.
async fn concerns_stacks(scope: &Scope<'_>, candidate: &Candidate, runs: &[Run]) -> Result<bool> {
    if !uploads::choose(&uploads::list(scope, runs).await?, &Config::default()).is_empty() {
        return Ok(true);
    }
    let Some(number) = candidate.pull().filter(|_| candidate.open) else { return Ok(false) };
    let edits = async { scope.api.changed_files(number).await.map(|files| files.iter().any(signs::edits_template)) };
    scope.cached(format!("edits templates {number} {}", candidate.head_sha), edits).await
}

fn is_young(scope: &Scope<'_>, check: &Check) -> bool {
    Utc::now() - check.created_at < START_DELAY.min(scope.app.settings.patience)
}

async fn wait(scope: &Scope<'_>, check: &mut Check, what: WaitingFor) -> Result<()> {
    retract(scope, check).await?;
    show_pending(scope, check, what).await
}

/// Takes back any verdict on the commit until there is a new one.
async fn retract(scope: &Scope<'_>, check: &Check) -> Result<()> {
    let Some(number) = check.subject.pull() else { return Ok(()) };
    scope.store.set_own_conclusion(scope.pull_key(number), &check.sha, None).await
}

/// Also queues another look, in case no webhook comes.
async fn show_pending(scope: &Scope<'_>, check: &mut Check, what: WaitingFor) -> Result<()> {
    let pause =
        ((Utc::now() - check.created_at) / 2).clamp(START_DELAY, LONGEST_PAUSE).min(scope.app.settings.patience);
    scope.store.enqueue_at(&scope.job(Task::Review(check.subject.clone())), Utc::now() + pause).await?;
    scope.publisher().pending(check, what).await
}

/// Ends the checks that would otherwise stay pending on commits that no longer matter.
async fn end_superseded(scope: &Scope<'_>, candidate: &Candidate) -> Result<()> {
    let subject = candidate.subject();
    for mut check in scope.store.unfinished_checks(scope.id(), &subject).await? {
        let why = match subject {
            _ if candidate.open && check.sha == candidate.head_sha => continue,
            _ if candidate.open => "A newer commit took this one's place",
            Subject::Pull(_) => "The pull request was closed",
            Subject::MergeGroup(_) => "The merge group left the queue",
        };
        scope.publisher().dismiss(&mut check, why).await?;
        // GitHub shows one check of a name for a commit, so other pull requests with that head now show this one too.
        for other in scope.store.reopen_checks(scope.id(), &check.sha).await? {
            if other != subject {
                scope.ask_for_review(other).await?;
            }
        }
    }
    if let Some(pull) = candidate.pull().map(|number| scope.pull_key(number)) {
        // Its verdict on a commit that it has left no longer bears on other pull requests with that head.
        for sha in scope.store.judged_commits(pull).await? {
            if !candidate.open || sha != candidate.head_sha {
                scope.store.set_own_conclusion(pull, &sha, None).await?;
            }
        }
    }
    Ok(())
}

/// A closed pull request clashes with nothing.
async fn withdraw(scope: &Scope<'_>, candidate: &Candidate) -> Result<()> {
    let Some(number) = candidate.pull() else { return Ok(()) };
    scope.store.save_footprint(scope.pull_key(number), &Footprint::default(), None).await.map(drop)
}

/// Has the check of a review that keeps failing say so.
pub async fn abandon(scope: &Scope<'_>, subject: &Subject, cause: &str, outage: bool) -> Result<()> {
    let Some(candidate) = Candidate::stored(scope, subject).await? else { return Ok(()) };
    end_superseded(scope, &candidate).await?;
    let mut check = scope.store.check(scope.id(), &candidate.head_sha, subject).await?;
    let is_unwanted = !candidate.open || !scope.expects_templates && check.state == CheckState::New;
    if is_unwanted || check.state == CheckState::Concluded && check.review_id.is_some() {
        return Ok(());
    }
    if outage && Utc::now() - check.created_at < LONGEST_OUTAGE {
        // The review that was given up on is queued again already.
        retract(scope, &check).await?;
        return scope.publisher().pending(&mut check, WaitingFor::GitHub).await;
    }
    // If even the policy cannot be fetched, the check does not let the pull request through.
    let policy = match scope.api.tip(&candidate.base_branch).await {
        Ok(Some(tip)) => {
            policy::at(scope, &candidate, &tip).await.map_or(Unreviewed::Failure, |policy| policy.unreviewed)
        }
        _ => Unreviewed::Failure,
    };
    let (review, obstacle) =
        (ReviewContext::new(scope, &candidate, &[], false), Obstacle::KeepsFailing { cause: cause.to_owned() });
    match publish::unreviewed(&review, &mut check, &obstacle, policy).await? {
        Published::Withheld(what) => show_pending(scope, &mut check, what).await,
        Published::New(_) | Published::Nothing => Ok(()),
    }
}
