//! One check run for each head.

use anyhow::Result;

use super::place::Remark;
use super::{Publisher, Verdict};
use crate::analysis::report::Severity;
use crate::analysis::text::shortened;
use crate::service::github::checks::{Action, Annotation, CheckRun, Output};
use crate::service::model::Conclusion;
use crate::service::store::checks::{Check, State};

/// The button's identifier is this and the review's id, so that it accepts only what its presser could see.
pub const WAIVE_ACTION: &str = "waive:";
/// What one request takes. The summary has every finding.
const MOST_ANNOTATIONS: usize = 50;
const LONGEST_TITLE: usize = 255;
/// In characters, which keeps any text under GitHub's 64 KB.
const LONGEST_MESSAGE: usize = 15_000;

fn annotation(remark: &Remark) -> Option<Annotation> {
    let (path, line) = remark.annotation.clone()?;
    Some(Annotation {
        path,
        start_line: line,
        end_line: line,
        annotation_level: Some(if remark.severity == Severity::Error { "failure" } else { "warning" }.to_owned()),
        title: Some(shortened(&remark.title, LONGEST_TITLE)),
        message: Some(shortened(&remark.plain, LONGEST_MESSAGE)),
    })
}

fn external_id(check: &Check) -> String {
    if check.pull_number == 0 { "merge-group".to_owned() } else { format!("pull-{}", check.pull_number) }
}

impl Publisher<'_> {
    pub async fn pending(&self, check: &mut Check, what: &str) -> Result<()> {
        if check.state == State::Pending && check.waiting_for.as_deref() == Some(what) {
            return Ok(());
        }
        check.waiting_for = Some(what.to_owned());
        let summary =
            "The review begins once the workflow runs have uploaded the templates of this commit and of its base.";
        let output = Output { title: format!("Waiting for {what}"), summary: summary.to_owned(), ..Output::default() };
        self.write(check, CheckRun { status: "in_progress", output, ..CheckRun::default() }, None).await
    }

    /// Ends a check whose verdict nobody needs any more.
    pub async fn dismiss(&self, check: &mut Check, why: &str) -> Result<()> {
        if check.check_run_id.is_none() {
            check.check_run_id = self.api.find_check(&check.sha, &external_id(check)).await?;
        }
        if check.check_run_id.is_none() {
            check.state = State::New;
            return self.app.store.save_check(check).await;
        }
        let output = Output { title: "Not reviewed".to_owned(), summary: format!("{why}."), ..Output::default() };
        let run = CheckRun { status: "completed", conclusion: Some("cancelled"), output, ..CheckRun::default() };
        self.write(check, run, None).await
    }

    pub async fn conclude(&self, check: &mut Check, review: i64, verdict: &Verdict, remarks: &[Remark]) -> Result<()> {
        let waivable = check.pull_number != 0 && verdict.compared.is_some();
        let (summary, text) = verdict.markdown(&check.sha, waivable);
        let annotations = remarks.iter().filter_map(annotation).take(MOST_ANNOTATIONS).collect();
        let has_errors =
            verdict.conclusion == Conclusion::Failure && verdict.report.as_ref().is_some_and(|it| it.fails());
        let button = (waivable && has_errors).then(|| Action {
            label: "Accept the errors",
            description: "Waive them; needs write access",
            identifier: format!("{WAIVE_ACTION}{review}"),
        });
        let run = CheckRun {
            status: "completed",
            conclusion: Some(verdict.conclusion.name()),
            details_url: self.app.settings.public_url.as_ref().map(|url| format!("{url}/reviews/{review}")),
            output: Output { title: shortened(&verdict.title, LONGEST_TITLE), summary, text, annotations },
            actions: button.into_iter().collect(),
        };
        self.write(check, run, Some(review)).await
    }

    /// Neither creating a check run nor annotating one can be repeated safely, so the intent is stored first, and
    /// whoever finds it there asks GitHub what came of it.
    async fn write(&self, check: &mut Check, mut run: CheckRun, review: Option<i64>) -> Result<()> {
        let external_id = external_id(check);
        if check.state != State::New && check.check_run_id.is_none() {
            check.check_run_id = self.api.find_check(&check.sha, &external_id).await?;
        }
        let annotations = &mut run.output.annotations;
        if let Some(id) = check.check_run_id.filter(|_| check.annotated && !annotations.is_empty()) {
            let shown = self.api.annotations(id).await?;
            annotations.retain(|new| {
                !shown.iter().any(|it| (&it.path, it.start_line, &it.title) == (&new.path, new.start_line, &new.title))
            });
        }
        check.annotated |= !annotations.is_empty();
        check.state = State::Sent;
        self.app.store.save_check(check).await?;

        match check.check_run_id {
            Some(id) => self.api.update_check(id, &run).await?,
            None => check.check_run_id = Some(self.api.create_check(&check.sha, &external_id, &run).await?),
        }
        check.state = if run.conclusion.is_some() { State::Concluded } else { State::Pending };
        check.review_id = review;
        self.app.store.save_check(check).await
    }
}
