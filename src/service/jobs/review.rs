//! Brings one check up to date: pending while its runs are, then a verdict, and never pending for ever.

use std::time::Instant;

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::candidate::Candidate;
use super::judge::{Judge, Outcome};
use super::{Scope, build, signs};
use crate::analysis::config::{Config, Unreviewed};
use crate::analysis::text::quoted;
use crate::service::github::actions::Run;
use crate::service::model::{Conclusion, Subject, Task};
use crate::service::publish::{Verdict, place};
use crate::service::store::checks::{Check, State};
use crate::service::store::links::Footprint;
use crate::service::store::reviews::NewReview;

/// How long GitHub may take to start a commit's runs.
const START: TimeDelta = TimeDelta::minutes(2);
const LONGEST_NAP: TimeDelta = TimeDelta::minutes(10);

pub async fn review(scope: &mut Scope<'_>, subject: &Subject) -> Result<()> {
    let started = Instant::now();
    let Some(heard) = Candidate::stored(scope, subject).await? else { return Ok(()) };
    let mut runs = if heard.open { heard.runs(scope).await? } else { Vec::new() };
    if !scope.expects_templates && !concerns_stacks(scope, &heard, &runs).await? {
        return end_superseded(scope, &heard).await;
    }
    let mut check = scope.store.check(scope.id(), &heard.head_sha, subject).await?;
    if heard.open && check.state != State::Concluded && is_young(scope, &check) && !runs.iter().any(Run::is_done) {
        // Nothing can be judged yet, so the event's word is taken, unless that would cancel another commit's check:
        // two pushes in one second can be heard in either order.
        if scope.store.unfinished_checks(scope.id(), subject).await?.iter().all(|it| it.sha == heard.head_sha) {
            return wait(scope, subject, &mut check, "the templates of this commit").await;
        }
    }

    let Some(candidate) = Candidate::current(scope, subject).await? else { return Ok(()) };
    let scope = &*scope;
    end_superseded(scope, &candidate).await?;
    if !candidate.open {
        return withdraw(scope, &candidate).await;
    }
    if candidate.head_sha != heard.head_sha || !heard.open {
        runs = candidate.runs(scope).await?;
        check = scope.store.check(scope.id(), &candidate.head_sha, subject).await?;
    }
    let mut judge = Judge::new(scope, &candidate, &runs, is_young(scope, &check));
    match judge.judge(&mut check).await? {
        Outcome::Waiting(what) => wait(scope, subject, &mut check, &what).await,
        Outcome::Done(verdict) => {
            let remarks = match verdict.report.as_ref().filter(|_| verdict.compared.is_some()) {
                Some(report) if candidate.conversation().is_some() => Some(judge.remarks(report).await?),
                _ => None,
            };
            let conclusion = verdict.conclusion;
            if conclude(scope, &candidate, &mut check, *verdict, remarks).await? {
                scope.app.metrics.review(conclusion.name(), started.elapsed());
            }
            scope.store.cancel_later(&scope.job(Task::Review(subject.clone()))).await
        }
    }
}

/// A repository without stacks gets no check, unless this commit uploads a template or edits one.
async fn concerns_stacks(scope: &Scope<'_>, candidate: &Candidate, runs: &[Run]) -> Result<bool> {
    if !build::choose(&build::uploads(scope, runs).await?, &Config::default()).is_empty() {
        return Ok(true);
    }
    let Some(number) = candidate.conversation().filter(|_| candidate.open) else { return Ok(false) };
    let look = async { scope.api.changed_files(number).await.map(|files| files.iter().any(signs::edits_template)) };
    scope.store.remembered(scope.id(), &format!("edits templates {number} {}", candidate.head_sha), look).await
}

fn is_young(scope: &Scope<'_>, check: &Check) -> bool {
    Utc::now() - check.created_at < START.min(scope.app.settings.patience)
}

/// Shows the check as pending, and looks again later in case no event comes.
async fn wait(scope: &Scope<'_>, subject: &Subject, check: &mut Check, what: &str) -> Result<()> {
    let nap = ((Utc::now() - check.created_at) / 2).clamp(START, LONGEST_NAP).min(scope.app.settings.patience);
    scope.store.enqueue_at(&scope.job(Task::Review(subject.clone())), Utc::now() + nap).await?;
    scope.publisher().pending(check, what).await
}

/// Ends the checks that would otherwise stay pending on commits that no longer matter.
async fn end_superseded(scope: &Scope<'_>, candidate: &Candidate) -> Result<()> {
    for mut check in scope.store.unfinished_checks(scope.id(), &candidate.subject).await? {
        let why = match candidate.subject {
            _ if candidate.open && check.sha == candidate.head_sha => continue,
            _ if candidate.open => "A newer commit took this one's place",
            Subject::Pull(_) => "The pull request was closed",
            Subject::MergeGroup(_) => "The merge group left the queue",
        };
        scope.publisher().dismiss(&mut check, why).await?;
        // The commit's one visible check now says this, also to other pull requests with that head.
        for twin in scope.store.reopen_checks(scope.id(), &check.sha).await? {
            if twin != candidate.subject {
                scope.ask_for_review(twin).await?;
            }
        }
    }
    Ok(())
}

/// A closed pull request clashes with nothing.
async fn withdraw(scope: &Scope<'_>, candidate: &Candidate) -> Result<()> {
    let Some(number) = candidate.conversation() else { return Ok(()) };
    scope.store.save_footprint(scope.installation, scope.id(), number, &Footprint::default()).await?;
    for twin in scope.store.pulls_at(scope.id(), &candidate.head_sha).await? {
        scope.ask_for_review(Subject::Pull(twin.number)).await?;
    }
    Ok(())
}

/// Records and publishes a verdict, and says whether it was news.
async fn conclude(
    scope: &Scope<'_>,
    candidate: &Candidate,
    check: &mut Check,
    mut verdict: Verdict,
    remarks: Option<Vec<place::Remark>>,
) -> Result<bool> {
    // Checks belong to commits, so pull requests with one head show one check. A pass must not hide a failure.
    let twins = match candidate.conversation() {
        Some(number) => scope.store.twins(scope.id(), number, &candidate.head_sha).await?,
        None => Vec::new(),
    };
    if let Some((twin, _)) =
        twins.iter().find(|(_, fails)| *fails).filter(|_| verdict.conclusion != Conclusion::Failure)
    {
        verdict.conclusion = Conclusion::Failure;
        verdict.title = format!("This commit has errors in pull request #{twin}");
        verdict.remarks.push(format!(
            "This commit is also the head of pull request {}, where it has errors.",
            quoted(format!("#{twin}"))
        ));
    }
    let review = NewReview {
        pull_number: candidate.pull_number,
        merge_group: candidate.queue_base.is_some(),
        head_sha: &candidate.head_sha,
        base_branch: &candidate.base_branch,
        base_sha: verdict.compared.as_deref(),
        conclusion: verdict.conclusion,
        title: &verdict.title,
        remarks: &verdict.remarks,
        report: verdict.report.as_ref(),
    };
    let id = scope.store.save_review(scope.id(), &review).await?;
    let is_news = check.state != State::Concluded || check.review_id != Some(id);
    if is_news {
        scope.publisher().conclude(check, id, &verdict, remarks.as_deref().unwrap_or_default()).await?;
        tracing::info!(
            review = id,
            head = candidate.head_sha,
            base = verdict.compared,
            conclusion = verdict.conclusion.name(),
            "concluded"
        );
        for (twin, _) in twins {
            scope.ask_for_review(Subject::Pull(twin)).await?;
        }
    }
    if let Some((number, remarks)) = candidate.conversation().zip(remarks)
        // Where part of the templates went unreviewed, the absence of a finding withdraws no comment.
        && (verdict.conclusion != Conclusion::Neutral || !remarks.is_empty())
        // The author may have pushed, or closed it, while the artifacts were downloaded.
        && scope.store.pull(scope.id(), number).await?.is_some_and(|it| it.open && it.head_sha == candidate.head_sha)
    {
        scope.publisher().comment(scope.id(), number, &candidate.head_sha, &remarks).await?;
    }
    Ok(is_news)
}

/// Ends the check of a review that keeps failing.
pub async fn abandon(scope: &Scope<'_>, subject: &Subject, cause: &str) -> Result<()> {
    let Some(candidate) = Candidate::stored(scope, subject).await? else {
        return Ok(());
    };
    end_superseded(scope, &candidate).await?;
    let mut check = scope.store.check(scope.id(), &candidate.head_sha, subject).await?;
    let unwanted = !candidate.open || !scope.expects_templates && check.state == State::New;
    if unwanted || check.state == State::Concluded && check.review_id.is_some() {
        return Ok(());
    }
    // If even the policy cannot be read, the check does not let the pull request through.
    let policy = match scope.api.tip(&candidate.base_branch).await {
        Ok(Some(tip)) => build::config_at(scope, &tip).await.ok(),
        _ => None,
    };
    let unreviewed =
        policy.map_or(Unreviewed::Failure, |text| build::parse_config(text.as_deref()).unwrap_or_default().unreviewed);
    let remark = format!("The review failed again and again: {}. Re-run this check to try once more.", quoted(cause));
    let verdict = Verdict::unreviewed(unreviewed, "stackseam could not finish the review", vec![remark]);
    conclude(scope, &candidate, &mut check, verdict, None).await.map(drop)
}
