//! The life of a check: it is pending while its runs are, then gets a verdict, and never stays pending for ever.

use std::time::Instant;

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::candidate::Candidate;
use super::compare::{BaseName, Comparison, compare};
use super::context::ReviewContext;
use super::publish;
use super::remarks::Obstacle;
use super::resolve::{Ready, Resolution, awaits_carry_over, resolve};
use crate::analysis::config::{Config, Unreviewed};
use crate::analysis::report::Report;
use crate::service::github::actions::Run;
use crate::service::job::Task;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::{sides, signs, uploads};
use crate::service::model::Subject;
use crate::service::publish::WaitingFor;
use crate::service::store::checks::{Check, CheckState};
use crate::service::store::footprints::Footprint;

/// GitHub may take this long to start a commit's runs.
const START_DELAY: TimeDelta = TimeDelta::minutes(2);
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
    let scope = review.scope;
    let (resolution, policy) = resolve(review, check).await?;
    let published = match resolution {
        Resolution::Wait(what) => return wait(scope, check, what).await,
        Resolution::Unreviewed(obstacle) => publish::unreviewed(review, check, &obstacle, policy).await?,
        Resolution::Ready(ready) => {
            let Ready { inputs, caveats, carry_over } = *ready;
            let comparisons = scope.app.compute(|| compare(inputs)).await?;
            if let Some(carry_over) = carry_over.filter(|_| comparisons.iter().any(fails_as_built))
                && awaits_carry_over(scope, &carry_over, check).await?
            {
                return wait(scope, check, WaitingFor::BaseTemplates).await;
            }
            publish::compared(review, check, comparisons, caveats, policy).await?
        }
    };
    if let Some(conclusion) = published {
        scope.app.metrics.review(conclusion, started.elapsed());
    }
    scope.store.cancel_later(&scope.job(Task::Review(check.subject.clone()))).await
}

fn fails_as_built(comparison: &Comparison) -> bool {
    matches!(comparison.base, BaseName::BuiltOn(_)) && comparison.report.as_ref().is_ok_and(Report::fails)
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

/// Shows the check as pending, and queues another look in case no webhook comes.
async fn wait(scope: &Scope<'_>, check: &mut Check, what: WaitingFor) -> Result<()> {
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
    Ok(())
}

/// A closed pull request clashes with nothing, and no longer fails the check of others with the same head.
async fn withdraw(scope: &Scope<'_>, candidate: &Candidate) -> Result<()> {
    let Some(number) = candidate.pull() else { return Ok(()) };
    scope.store.save_footprint(scope.pull_key(number), &Footprint::default()).await?;
    for sibling in scope.store.pulls_at(scope.id(), &candidate.head_sha).await? {
        scope.ask_for_review(Subject::Pull(sibling.number)).await?;
    }
    Ok(())
}

/// Ends the check of a review that keeps failing.
pub async fn abandon(scope: &Scope<'_>, subject: &Subject, cause: &str) -> Result<()> {
    let Some(candidate) = Candidate::stored(scope, subject).await? else { return Ok(()) };
    end_superseded(scope, &candidate).await?;
    let mut check = scope.store.check(scope.id(), &candidate.head_sha, subject).await?;
    let is_unwanted = !candidate.open || !scope.expects_templates && check.state == CheckState::New;
    if is_unwanted || check.state == CheckState::Concluded && check.review_id.is_some() {
        return Ok(());
    }
    // If even the policy cannot be fetched, the check does not let the pull request through.
    let text = match scope.api.tip(&candidate.base_branch).await {
        Ok(Some(tip)) => sides::config_at(scope, &tip).await.ok(),
        _ => None,
    };
    let policy =
        text.map_or(Unreviewed::Failure, |text| sides::parse_config(text.as_deref()).unwrap_or_default().unreviewed);
    let obstacle = Obstacle::KeepsFailing { cause: cause.to_owned() };
    publish::unreviewed(&ReviewContext::new(scope, &candidate, &[], false), &mut check, &obstacle, policy)
        .await
        .map(drop)
}
