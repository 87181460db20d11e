//! The third stage: makes one verdict of the comparisons, stores it, and writes the check and the comments.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::compare::{BaseName, Comparison};
use super::context::ReviewContext;
use super::remarks::{Obstacle, Remark};
use super::resolve::Caveats;
use super::tailor::tailor;
use crate::analysis::config::Unreviewed;
use crate::analysis::report::{Report, Severity};
use crate::service::ids::CommitSha;
use crate::service::model::{Conclusion, Subject};
use crate::service::publish::Verdict;
use crate::service::publish::placement::{self, Comment};
use crate::service::store::checks::{Check, CheckState};
use crate::service::store::footprints::Footprint;
use crate::service::store::reviews::NewReview;

/// This is the check's conclusion, unless the check showed this very verdict already.
pub type Published = Option<Conclusion>;

pub async fn unreviewed(
    review: &ReviewContext<'_>,
    check: &mut Check,
    obstacle: &Obstacle,
    policy: Unreviewed,
) -> Result<Published> {
    let mut verdict = Verdict::unreviewed(policy, obstacle.title(), obstacle.sentences());
    if matches!(obstacle, Obstacle::NoArtifacts { .. }) {
        verdict = verdict.with_upload_advice();
    }
    conclude(review, check, verdict, None).await
}

pub async fn compared(
    review: &ReviewContext<'_>,
    check: &mut Check,
    comparisons: Vec<Comparison>,
    Caveats { mut remarks, gap, unreadable_rival }: Caveats,
    policy: Unreviewed,
) -> Result<Published> {
    let worded = |remarks: &[Remark]| remarks.iter().map(Remark::to_string).collect();
    let (mut main, mut rival) = (None, unreadable_rival.map(|error| Err(Obstacle::UnreadableBase(error))));
    for Comparison { base, report, footprint } in comparisons {
        let report = report.map_err(Obstacle::UnreadableHead);
        match base {
            BaseName::BuiltOn(sha) => main = Some((Some(sha), report, footprint)),
            BaseName::Empty => main = Some((None, report, footprint)),
            BaseName::Rival(sha) => rival = Some(report.map(|report| Judged { sha, report, footprint })),
        }
    }
    let mut shown = match main.context("the head was compared with no base")? {
        (_, Err(obstacle), _) => return unreviewed(review, check, &obstacle, policy).await,
        (None, Ok(mut report), _) => {
            tailor(review, &mut report).await?;
            return conclude(review, check, Verdict::without_base(policy, worded(&remarks), report), None).await;
        }
        (Some(sha), Ok(report), footprint) => Judged { sha, report, footprint },
    };
    // A rival can only make a report milder, so it does not matter to a clean one.
    match rival.filter(|_| needs_attention(&shown.report)) {
        Some(Ok(rival)) => remarks.extend(reconcile(&mut shown, rival)),
        Some(Err(obstacle)) => return unreviewed(review, check, &obstacle, policy).await,
        None => {}
    }
    tailor(review, &mut shown.report).await?;

    let mut comments = None;
    if let Some(number) = review.candidate.pull() {
        review.scope.store.save_footprint(review.scope.pull_key(number), &shown.footprint).await?;
        let files = if needs_attention(&shown.report) { review.changed_files().await? } else { &[] };
        comments = Some(placement::comments(&shown.report, files));
    }
    let mut verdict = Verdict::compared(shown.sha, worded(&remarks), shown.report);
    if let Some(gap) = gap {
        verdict = verdict.incomplete(policy, gap.to_string());
    }
    conclude(review, check, verdict, comments).await
}

/// A comparison with a commit.
struct Judged {
    sha: CommitSha,
    report: Report,
    footprint: Footprint,
}

fn errors_and_warnings(report: &Report) -> (usize, usize) {
    (report.count(Severity::Error), report.count(Severity::Warning))
}

fn needs_attention(report: &Report) -> bool {
    errors_and_warnings(report) != (0, 0)
}

/// The head was built on one of two commits. The wrong one adds findings, so the milder report is shown, and only what
/// holds against both stays an error.
fn reconcile(shown: &mut Judged, mut other: Judged) -> Option<Remark> {
    let before = errors_and_warnings(&shown.report);
    if errors_and_warnings(&other.report) < before {
        std::mem::swap(shown, &mut other);
    }
    let errors = other.report.findings.iter().filter(|finding| finding.severity == Severity::Error);
    let confirmed: BTreeSet<_> = errors.map(|finding| &finding.fingerprint).collect();
    let findings = &mut shown.report.findings;
    for finding in findings.iter_mut().filter(|finding| !confirmed.contains(&finding.fingerprint)) {
        finding.severity = finding.severity.min(Severity::Warning);
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));
    (errors_and_warnings(&shown.report) != before)
        .then(|| Remark::TwoPossibleBases { shown: shown.sha.clone(), other: other.sha })
}

/// Without `comments`, those that stand on the pull request are left as they are.
async fn conclude(
    review: &ReviewContext<'_>,
    check: &mut Check,
    mut verdict: Verdict,
    comments: Option<Vec<Comment>>,
) -> Result<Published> {
    let ReviewContext { scope, candidate, .. } = *review;
    let head = &candidate.head_sha;
    // GitHub attaches checks to commits, so pull requests with one head show one check. A pass must not hide a failure.
    let siblings = match candidate.pull() {
        Some(number) => scope.store.sibling_pulls(scope.id(), number, head).await?,
        None => Vec::new(),
    };
    if verdict.conclusion != Conclusion::Failure
        && let Some(sibling) = siblings.iter().find(|sibling| sibling.has_errors)
    {
        verdict.conclusion = Conclusion::Failure;
        verdict.title = format!("This commit has errors in pull request #{}", sibling.number);
        verdict.remarks.push(Remark::SiblingHasErrors(sibling.number).to_string());
    }
    let row = NewReview {
        subject: &candidate.subject(),
        pull_number: candidate.originating_pull(),
        head_sha: head,
        base_branch: &candidate.base_branch,
        base_sha: verdict.base.as_ref(),
        conclusion: verdict.conclusion,
        title: &verdict.title,
        remarks: &verdict.remarks,
        report: verdict.report.as_ref(),
    };
    let id = scope.store.save_review(scope.id(), &row).await?;
    let is_new = check.state != CheckState::Concluded || check.review_id != Some(id);
    if is_new {
        scope.publisher().conclude(check, id, &verdict, comments.as_deref().unwrap_or_default()).await?;
        let base = verdict.base.as_ref().map(CommitSha::as_str);
        tracing::info!(review = id.0, head = head.as_str(), base, conclusion = verdict.conclusion.name(), "concluded");
        for sibling in siblings {
            scope.ask_for_review(Subject::Pull(sibling.number)).await?;
        }
    }
    if let Some((number, comments)) = candidate.pull().zip(comments)
        // Where part of the templates went unreviewed, the absence of a finding withdraws no comment.
        && (verdict.conclusion != Conclusion::Neutral || !comments.is_empty())
        // The author may have pushed, or closed the pull request, while the artifacts were downloaded.
        && scope.store.pull(scope.id(), number).await?.is_some_and(|pull| pull.open && pull.head_sha == *head)
    {
        scope.publisher().comment(scope.id(), number, head, &comments).await?;
    }
    Ok(is_new.then_some(verdict.conclusion))
}
