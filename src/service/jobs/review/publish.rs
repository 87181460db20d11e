//! The third stage: makes a verdict of the report, stores it, and writes the check and the comments.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::compare::Comparison;
use super::context::ReviewContext;
use super::judge::Judged;
use super::obstacle::Obstacle;
use super::remarks::Remark;
use super::rivals::needs_attention;
use super::tailor::tailor;
use crate::analysis::config::Unreviewed;
use crate::service::ids::CommitSha;
use crate::service::model::{Conclusion, Subject};
use crate::service::publish::placement::{self, Comment};
use crate::service::publish::{Verdict, WaitingFor};
use crate::service::store::checks::{Check, CheckState};
use crate::service::store::obstacle::StoredObstacle;
use crate::service::store::reviews::NewReview;

/// GitHub may delete a check run this soon, and sends no word of that.
const SHORTEST_CHECK_LIFE: TimeDelta = TimeDelta::days(1);

pub enum Published {
    New(Conclusion),
    /// The check showed this very verdict already, or another review is queued that will replace it.
    Nothing,
    /// The verdict is stored, and the check cannot show it yet.
    Withheld(WaitingFor),
}

pub async fn unreviewed(
    review: &ReviewContext<'_>,
    check: &mut Check,
    obstacle: &Obstacle,
    policy: Unreviewed,
) -> Result<Published> {
    let policy = if matches!(obstacle, Obstacle::UnreadableConfig(_)) { Unreviewed::Failure } else { policy };
    let mut verdict = Verdict::unreviewed(policy, obstacle.title(), obstacle.sentences());
    if matches!(obstacle, Obstacle::NoArtifacts { .. }) {
        verdict = verdict.with_upload_advice(review.scope.store.tool(review.scope.id()).await?);
    }
    conclude(review, check, verdict, Outcome { obstacle: Some(obstacle.stored()), ..Outcome::default() }).await
}

pub async fn judged(
    review: &ReviewContext<'_>,
    check: &mut Check,
    judged: Judged,
    policy: Unreviewed,
) -> Result<Published> {
    let Judged { base, comparison: Comparison { mut report, footprint, .. }, remarks, gap, index_version, artifacts } =
        judged;
    let (scope, remarks) = (review.scope, remarks.iter().map(Remark::to_string).collect());
    tailor(review, &mut report).await?;
    let Some(base) = base else {
        return conclude(review, check, Verdict::without_base(policy, remarks, report), Outcome::default()).await;
    };
    let mut comments = None;
    if let Some(number) = review.candidate.pull() {
        if !scope.store.save_footprint(scope.pull_key(number), &footprint, Some(index_version)).await? {
            return Ok(Published::Nothing);
        }
        let files = if needs_attention(&report) { review.changed_files().await? } else { &[] };
        comments = Some(placement::comments(&report, files));
    }
    let mut verdict = Verdict::compared(base, remarks, report);
    if let Some(gap) = gap {
        verdict = verdict.incomplete(policy, gap.to_string());
    }
    conclude(review, check, verdict, Outcome { comments, artifacts, obstacle: None }).await
}

/// What a review gives beside its verdict.
#[derive(Default)]
struct Outcome {
    /// Without them, those that stand on the pull request are left as they are.
    comments: Option<Vec<Comment>>,
    /// These are the names of the head's artifacts.
    artifacts: Vec<String>,
    obstacle: Option<StoredObstacle>,
}

async fn conclude(
    review: &ReviewContext<'_>,
    check: &mut Check,
    mut verdict: Verdict,
    Outcome { comments, artifacts, obstacle }: Outcome,
) -> Result<Published> {
    let ReviewContext { scope, candidate, .. } = *review;
    let (head, subject) = (&candidate.head_sha, candidate.subject());
    // Where part of the templates went unreviewed, the absence of a finding withdraws no comment.
    let comments = comments.filter(|comments| verdict.conclusion == Conclusion::Success || !comments.is_empty());
    // Cancelling a re-run or deleting an artifact must not turn a failure into something that lets the change merge.
    if verdict.conclusion == Conclusion::Neutral && scope.store.has_known_errors(scope.id(), &subject, head).await? {
        verdict.conclusion = Conclusion::Failure;
        verdict.remarks.push(Remark::EarlierErrors.to_string());
    }
    let row = NewReview {
        subject: &subject,
        pull_number: candidate.originating_pull(),
        head_sha: head,
        base_branch: &candidate.base_branch,
        base_sha: verdict.base.as_ref(),
        conclusion: verdict.conclusion,
        title: &verdict.title,
        remarks: &verdict.remarks,
        report: verdict.report.as_ref(),
        artifacts: &artifacts,
        obstacle: obstacle.as_ref(),
    };
    let id = scope.store.save_review(scope.id(), &row).await?;
    let verdict = match with_siblings(review, verdict).await? {
        Ok(verdict) => verdict,
        Err(what) => return Ok(Published::Withheld(what)),
    };

    let is_new = check.state != CheckState::Concluded || check.review_id != Some(id);
    let began = Utc::now();
    if is_new || began - check.created_at > SHORTEST_CHECK_LIFE || scope.store.is_shared(check).await? {
        scope.publisher().conclude(check, id, &verdict, comments.as_deref().unwrap_or_default()).await?;
        let base = verdict.base.as_ref().map(CommitSha::as_str);
        tracing::info!(review = id.0, head = head.as_str(), base, conclusion = verdict.conclusion.name(), "concluded");
    }
    scope.store.mark_shown(id, began).await?;
    if let Some((number, comments)) = candidate.pull().zip(comments)
        // The author may have pushed, or closed the pull request, while the artifacts were downloaded.
        && scope.store.pull(scope.id(), number).await?.is_some_and(|pull| pull.open && pull.head_sha == *head)
    {
        scope.publisher().comment(scope.id(), number, head, &comments).await?;
    }
    Ok(if is_new { Published::New(verdict.conclusion) } else { Published::Nothing })
}

/// GitHub attaches checks to commits, so pull requests with one head show one check. That must be the worst of their
/// verdicts, and pending while one of them has none.
async fn with_siblings(review: &ReviewContext<'_>, verdict: Verdict) -> Result<Result<Verdict, WaitingFor>> {
    let ReviewContext { scope, candidate, .. } = *review;
    let Some(pull) = candidate.pull().map(|number| scope.pull_key(number)) else { return Ok(Ok(verdict)) };
    // Each notes its own verdict before it reads the others', so that two at once cannot both miss the other's.
    scope.store.set_own_conclusion(pull, &candidate.head_sha, Some(verdict.conclusion)).await?;
    if verdict.conclusion == Conclusion::Failure {
        return Ok(Ok(verdict));
    }
    let siblings = scope.store.siblings(pull, &candidate.head_sha).await?;
    let with = |conclusion| siblings.iter().find(|sibling| sibling.conclusion == conclusion);
    let (sibling, conclusion, outcome) = if let Some(sibling) = with(Some(Conclusion::Failure)) {
        (sibling, Conclusion::Failure, "fails")
    } else if let Some(sibling) = with(None).filter(|_| scope.expects_templates || verdict.base.is_some()) {
        if !sibling.is_pending {
            scope.ask_for_review(Subject::Pull(sibling.number)).await?;
        }
        return Ok(Err(WaitingFor::Sibling(sibling.number)));
    } else if let Some(sibling) = with(Some(Conclusion::Neutral)).filter(|_| verdict.conclusion == Conclusion::Success)
    {
        (sibling, Conclusion::Neutral, "was not reviewed")
    } else {
        return Ok(Ok(verdict));
    };
    let title = format!("This commit {outcome} in pull request #{}", sibling.number);
    Ok(Ok(verdict.overruled(conclusion, title, Remark::SiblingIsWorse(sibling.number).to_string())))
}
