//! What a check concludes, and its words for the cases in which there was no comparison.

use crate::analysis::config::Unreviewed;
use crate::analysis::report::Report;
use crate::analysis::text::shortened;
use crate::render::markdown::{self, Frame, code_block, sentence};
use crate::service::model::Conclusion;

const LONGEST_CAUSE: usize = 2000;
pub const UPLOAD_STEP: &str = "\
- uses: actions/upload-artifact@v4
  with:
    name: cdk.out
    path: cdk.out";

pub struct Verdict {
    pub conclusion: Conclusion,
    /// Plain text.
    pub title: String,
    /// Sentences, with users' text between backticks.
    pub remarks: Vec<String>,
    /// The base's commit, if there was a comparison.
    pub compared: Option<String>,
    pub report: Option<Report>,
    /// Markdown that says what to do about a missing review.
    advice: String,
}

fn conclusion(unreviewed: Unreviewed) -> Conclusion {
    match unreviewed {
        Unreviewed::Neutral => Conclusion::Neutral,
        Unreviewed::Failure => Conclusion::Failure,
    }
}

impl Verdict {
    pub fn compared(base: String, remarks: Vec<String>, report: Report) -> Self {
        let conclusion = if report.fails() { Conclusion::Failure } else { Conclusion::Success };
        let title = markdown::verdict(&report);
        Self { conclusion, title, remarks, compared: Some(base), report: Some(report), advice: String::new() }
    }

    /// Some of the stacks should have been reviewed and were not, which is no pass.
    pub fn incomplete(mut self, unreviewed: Unreviewed, cause: String) -> Self {
        self.remarks.insert(0, cause);
        if self.conclusion == Conclusion::Success {
            self.conclusion = conclusion(unreviewed);
            "Some stacks were not reviewed".clone_into(&mut self.title);
        }
        self
    }

    pub fn unreviewed(unreviewed: Unreviewed, title: &str, remarks: Vec<String>) -> Self {
        let (conclusion, title) = (conclusion(unreviewed), title.to_owned());
        Self { conclusion, title, remarks, compared: None, report: None, advice: String::new() }
    }

    pub fn bad_input(unreviewed: Unreviewed, title: &str, cause: &str) -> Self {
        let mut remarks = vec![format!("`{}`", shortened(cause, LONGEST_CAUSE).replace('`', "'"))];
        if cause.contains("holds no CloudFormation template") {
            remarks.push(
                "`upload-artifact` leaves out hidden folders such as `.serverless` and `.aws-sam` unless `include-hidden-files` is set."
                    .to_owned(),
            );
        }
        Self::unreviewed(unreviewed, title, remarks)
    }

    pub fn without_artifacts(unreviewed: Unreviewed, remarks: Vec<String>) -> Self {
        let advice = format!(
            "Upload the templates after the step that synthesizes them, for pull requests and for pushes to the branches \
             that they target:\n\n{}\n\nA hidden folder such as `.serverless` or `.aws-sam` also needs `include-hidden-files: true`.",
            code_block("yaml", UPLOAD_STEP)
        );
        Self { advice, ..Self::unreviewed(unreviewed, "No templates to review", remarks) }
    }

    /// `report` judges the head alone, so its findings may be the base's too.
    pub fn without_base(unreviewed: Unreviewed, remarks: Vec<String>, report: Report) -> Self {
        let advice = "Have the workflow that uploads the templates run on `push` to the base branch too, or re-run it there. \
                      This check then looks again.";
        Self {
            advice: advice.to_owned(),
            report: Some(report),
            ..Self::unreviewed(unreviewed, "No base to compare with", remarks)
        }
    }

    /// The check's summary, and the text below it.
    pub(super) fn markdown(&self, head: &str, waivable: bool) -> (String, String) {
        if let Some((base, report)) = self.compared.as_ref().zip(self.report.as_ref()) {
            let frame =
                Frame { compared: Some((base.clone(), head.to_owned())), remarks: self.remarks.clone(), waivable };
            let summary = markdown::summary(report, &frame);
            if self.title == markdown::verdict(report) {
                return (summary, String::new());
            }
            return (self.explanation(), summary);
        }
        let findings = self.report.as_ref().filter(|report| !report.findings.is_empty()).map(|report| {
            let remark = "This is the head on its own. The base may have the same findings.".to_owned();
            markdown::summary(report, &Frame { remarks: vec![remark], ..Frame::default() })
        });
        (self.explanation(), findings.unwrap_or_default())
    }

    fn explanation(&self) -> String {
        let remarks = self.remarks.iter().map(|remark| sentence(remark));
        let paragraphs =
            [format!("**{}.**", sentence(&self.title))].into_iter().chain(remarks).chain([self.advice.clone()]);
        paragraphs.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
