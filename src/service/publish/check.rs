//! One check run for each head, and a new one whenever that cannot be written to.

use anyhow::Result;

use super::placement::Comment;
use super::publisher::Publisher;
use super::verdict::Verdict;
use crate::analysis::report::Severity;
use crate::analysis::text::shortened;
use crate::service::github;
use crate::service::github::checks::{
    Action, Annotation, AnnotationLevel, CheckConclusion, CheckName, CheckRun, CheckStatus, NAME, Output,
};
use crate::service::ids::{PullNumber, ReviewId};
use crate::service::model::{Conclusion, Subject};
use crate::service::store::checks::{Check, CheckState};

/// The button's identifier is this and the review's id, so that it accepts only what its presser could see.
const WAIVE_ACTION: &str = "waive:";
/// The `external_id` of a pull request's check run is this and its number.
const PULL_ID: &str = "pull-";
/// GitHub takes no more in one request. The summary has every finding.
const MOST_ANNOTATIONS: usize = 50;
pub(super) const LONGEST_TITLE: usize = 255;
/// This many characters keep any text under GitHub's limit of 64 KB.
const LONGEST_MESSAGE: usize = 15_000;

/// What a pending check waits for.
#[derive(Clone, Copy)]
pub enum WaitingFor {
    HeadTemplates,
    RemainingArtifacts,
    BaseTemplates,
    /// A run that builds the head's templates runs again.
    Rebuild,
    /// Another pull request has the same head, and no verdict yet.
    Sibling(PullNumber),
    GitHub,
}

impl WaitingFor {
    fn words(self) -> String {
        match self {
            Self::HeadTemplates => "the templates of this commit".to_owned(),
            Self::RemainingArtifacts => "the remaining artifacts of this commit".to_owned(),
            Self::BaseTemplates => "the templates of the base".to_owned(),
            Self::Rebuild => "the new build of this commit".to_owned(),
            Self::Sibling(number) => format!("the review of this commit in pull request #{number}"),
            Self::GitHub => "GitHub to answer".to_owned(),
        }
    }

    fn summary(self) -> &'static str {
        match self {
            Self::Sibling(_) => {
                "GitHub shows one check for a commit, so it concludes once each pull request has a verdict."
            }
            Self::GitHub => "Requests to GitHub keep failing. The review begins again by itself.",
            _ => "The review begins once the workflow runs have uploaded the templates of this commit and of its base.",
        }
    }
}

/// Reads back which pull request and review a pressed button belongs to.
pub fn pressed_button(external_id: &str, identifier: &str) -> Option<(PullNumber, ReviewId)> {
    external_id.strip_prefix(PULL_ID)?.parse().ok().zip(identifier.strip_prefix(WAIVE_ACTION)?.parse().ok())
}

fn annotation(comment: &Comment) -> Option<Annotation> {
    let (path, line) = comment.annotation.clone()?;
    Some(Annotation {
        path,
        start_line: line,
        end_line: line,
        annotation_level: Some(if comment.severity == Severity::Error {
            AnnotationLevel::Failure
        } else {
            AnnotationLevel::Warning
        }),
        title: Some(shortened(&comment.title, LONGEST_TITLE)),
        message: Some(shortened(&comment.plain, LONGEST_MESSAGE)),
    })
}

fn external_id(check: &Check) -> String {
    match check.subject {
        Subject::Pull(number) => format!("{PULL_ID}{number}"),
        Subject::MergeGroup(_) => "merge-group".to_owned(),
    }
}

/// Makes the next request create a check run.
fn start_anew(check: &mut Check) {
    (check.check_run_id, check.annotated) = (None, false);
}

impl Publisher<'_> {
    pub async fn pending(&self, check: &mut Check, waiting_for: WaitingFor) -> Result<()> {
        let what = waiting_for.words();
        if check.state == CheckState::Pending && check.waiting_for.as_ref() == Some(&what) {
            return Ok(());
        }
        let (title, summary) = (format!("Waiting for {what}"), waiting_for.summary().to_owned());
        check.waiting_for = Some(what);
        let output = Output { title, summary, ..Output::default() };
        self.write(check, CheckRun { status: CheckStatus::InProgress, output, ..CheckRun::default() }, None).await
    }

    /// Ends a check whose verdict nobody needs any more.
    pub async fn dismiss(&self, check: &mut Check, why: &str) -> Result<()> {
        if check.check_run_id.is_none() {
            self.look_up(check).await?;
        }
        if check.check_run_id.is_none() {
            check.state = CheckState::New;
            return self.app.store.save_check(check).await;
        }
        let output = Output { title: "Not reviewed".to_owned(), summary: format!("{why}."), ..Output::default() };
        let run =
            CheckRun { status: CheckStatus::Completed(CheckConclusion::Cancelled), output, ..CheckRun::default() };
        self.write(check, run, None).await
    }

    pub async fn conclude(
        &self,
        check: &mut Check,
        review: ReviewId,
        verdict: &Verdict,
        comments: &[Comment],
    ) -> Result<()> {
        let waivable = check.subject.pull().is_some() && verdict.base.is_some();
        let (summary, text) = verdict.markdown(&check.sha, waivable);
        let annotations = comments.iter().filter_map(annotation).take(MOST_ANNOTATIONS).collect();
        let has_errors =
            verdict.conclusion == Conclusion::Failure && verdict.report.as_ref().is_some_and(|report| report.fails());
        let button = (waivable && has_errors).then(|| Action {
            label: "Accept the errors",
            description: "Waive them; needs write access",
            identifier: format!("{WAIVE_ACTION}{review}"),
        });
        let run = CheckRun {
            status: CheckStatus::Completed(verdict.conclusion.into()),
            details_url: self.app.settings.public_url.as_ref().map(|url| format!("{url}/reviews/{review}")),
            output: Output { title: shortened(&verdict.title, LONGEST_TITLE), summary, text, annotations },
            actions: button.into_iter().collect(),
        };
        self.write(check, run.clone(), Some(review)).await?;
        if self.app.store.is_eclipsed(check).await? {
            start_anew(check);
            self.send(check, run, Some(review)).await?;
        }
        Ok(())
    }

    /// Asks GitHub which check run is this check's, if any, and returns whether that has completed.
    async fn look_up(&self, check: &mut Check) -> Result<bool> {
        let found = self.api.find_check(&check.sha, CheckName { name: NAME, external_id: &external_id(check) }).await?;
        let id = found.as_ref().map(|found| found.id);
        if id != check.check_run_id {
            (check.check_run_id, check.annotated) = (id, id.is_some());
        }
        Ok(found.is_some_and(|found| found.conclusion.is_some()))
    }

    async fn write(&self, check: &mut Check, run: CheckRun, review: Option<ReviewId>) -> Result<()> {
        let is_completed = match (check.state, check.check_run_id) {
            (CheckState::New, _) | (CheckState::Pending, Some(_)) => false,
            (CheckState::Concluded, Some(_)) => true,
            _ => self.look_up(check).await?,
        };
        // A completed check run takes another conclusion, but cannot return to pending.
        if is_completed && run.status == CheckStatus::InProgress {
            start_anew(check);
        }
        match self.send(check, run.clone(), review).await {
            // Check runs expire. The list tells that from a 404 that passes.
            Err(error) if github::is_not_found(&error) && check.check_run_id.is_some() => {
                self.look_up(check).await?;
                self.send(check, run, review).await
            }
            sent => sent,
        }
    }

    /// Neither creating a check run nor annotating one can be repeated safely, so the intent is stored first, and
    /// whoever finds it there asks GitHub what came of it.
    async fn send(&self, check: &mut Check, mut run: CheckRun, review: Option<ReviewId>) -> Result<()> {
        let annotations = &mut run.output.annotations;
        if let Some(id) = check.check_run_id.filter(|_| check.annotated && !annotations.is_empty()) {
            let shown = self.api.annotations(id).await?;
            annotations.retain(|new| {
                !shown
                    .iter()
                    .any(|old| (&old.path, old.start_line, &old.title) == (&new.path, new.start_line, &new.title))
            });
        }
        check.annotated |= !annotations.is_empty();
        check.state = CheckState::Sent;
        self.app.store.save_check(check).await?;

        match check.check_run_id {
            Some(id) => self.api.update_check(id, &run).await?,
            None => {
                let name = CheckName { name: NAME, external_id: &external_id(check) };
                check.check_run_id = Some(self.api.create_check(&check.sha, name, &run).await?);
            }
        }
        check.state = if run.status == CheckStatus::InProgress { CheckState::Pending } else { CheckState::Concluded };
        check.review_id = review;
        self.app.store.save_check(check).await
    }
}
