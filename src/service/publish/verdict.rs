//! What a check concludes, and its words for the cases in which there was no comparison.

use super::upload::{WHEN_TO_UPLOAD, upload_steps};
use crate::analysis::config::Unreviewed;
use crate::analysis::report::Report;
use crate::render::markdown::{self, Frame, code_block, sentence};
use crate::render::wording;
use crate::service::ids::CommitSha;
use crate::service::model::{BuildTool, Conclusion};

/// GitHub takes no longer comment on a deployment.
const LONGEST_BRIEF: usize = 1024;

pub struct Verdict {
    pub conclusion: Conclusion,
    /// It is plain text.
    pub title: String,
    /// These are sentences, with users' text between backticks.
    pub remarks: Vec<String>,
    /// The head was compared with this commit, if with any.
    pub base: Option<CommitSha>,
    pub report: Option<Report>,
    /// This Markdown says what to do about a missing review.
    advice: String,
}

fn conclusion(policy: Unreviewed) -> Conclusion {
    match policy {
        Unreviewed::Neutral => Conclusion::Neutral,
        Unreviewed::Failure => Conclusion::Failure,
    }
}

impl Verdict {
    pub fn compared(base: CommitSha, remarks: Vec<String>, report: Report) -> Self {
        let conclusion = if report.fails() { Conclusion::Failure } else { Conclusion::Success };
        let title = wording::verdict(&report);
        Self { conclusion, title, remarks, base: Some(base), report: Some(report), advice: String::new() }
    }

    /// Some of the stacks should have been reviewed and were not, which is no pass.
    pub fn incomplete(mut self, policy: Unreviewed, cause: String) -> Self {
        self.remarks.insert(0, cause);
        if self.conclusion == Conclusion::Success {
            self.conclusion = conclusion(policy);
            "Some stacks were not reviewed".clone_into(&mut self.title);
        }
        self
    }

    pub fn unreviewed(policy: Unreviewed, title: &str, remarks: Vec<String>) -> Self {
        let (conclusion, title) = (conclusion(policy), title.to_owned());
        Self { conclusion, title, remarks, base: None, report: None, advice: String::new() }
    }

    /// Another pull request with the same head has a worse verdict, and GitHub shows one check for both.
    pub fn overruled(mut self, conclusion: Conclusion, title: String, cause: String) -> Self {
        self.remarks.push(cause);
        Self { conclusion, title, ..self }
    }

    /// Adds the workflow step that uploads the templates.
    pub fn with_upload_advice(self, tool: Option<BuildTool>) -> Self {
        let steps =
            upload_steps(tool).iter().map(|step| format!("\n\n{}\n\n{}", step.lead, code_block("yaml", step.yaml)));
        Self { advice: WHEN_TO_UPLOAD.to_owned() + &steps.collect::<String>(), ..self }
    }

    /// `report` judges the head alone, so its findings may be the base's too.
    pub fn without_base(policy: Unreviewed, remarks: Vec<String>, report: Report) -> Self {
        let advice = "Have the workflow that uploads the templates run on `push` to the base branch too, or re-run it there. \
                      This check then looks again.";
        Self {
            advice: advice.to_owned(),
            report: Some(report),
            ..Self::unreviewed(policy, "No base to compare with", remarks)
        }
    }

    /// Returns the check's summary, and the text below it.
    pub(super) fn markdown(&self, head: &CommitSha, waivable: bool) -> (String, String) {
        if let Some((base, report)) = self.base.as_ref().zip(self.report.as_ref()) {
            let frame = Frame { compared: Some((base.to_string(), head.to_string())), remarks: Vec::new(), waivable };
            if self.title == wording::verdict(report) {
                return (markdown::summary(report, &Frame { remarks: self.remarks.clone(), ..frame }), String::new());
            }
            return (self.explanation(), markdown::summary(report, &frame));
        }
        let findings = self.report.as_ref().filter(|report| !report.findings.is_empty()).map(|report| {
            let remark = "This is the head on its own. The base may have the same findings.".to_owned();
            markdown::summary(report, &Frame { remarks: vec![remark], ..Frame::default() })
        });
        (self.explanation(), findings.unwrap_or_default())
    }

    /// Returns the verdict in Markdown that fits a comment on a deployment. The remarks that do not fit are left out.
    pub fn brief(&self) -> String {
        let error = self.report.iter().filter(|report| report.fails()).flat_map(|report| report.findings.first());
        let mut text = format!("**{}**", sentence(&format!("{}.", self.title.trim_end_matches('.'))));
        for part in self.remarks.iter().cloned().chain(error.map(|error| error.message.to_string())) {
            let paragraph = format!("\n\n{}", sentence(&part));
            if text.chars().count() + paragraph.chars().count() <= LONGEST_BRIEF {
                text += &paragraph;
            }
        }
        text
    }

    fn explanation(&self) -> String {
        let remarks = self.remarks.iter().map(|remark| sentence(remark));
        let paragraphs =
            [format!("**{}.**", sentence(&self.title))].into_iter().chain(remarks).chain([self.advice.clone()]);
        paragraphs.filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
