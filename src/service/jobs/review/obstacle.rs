//! Why a review compared nothing, and what to do about that.

use std::collections::BTreeSet;
use std::fmt;

use super::remarks::Remark;
use crate::analysis::InputError;
use crate::analysis::files::extension;
use crate::analysis::report::Excerpt;
use crate::analysis::text::{quoted, series, shortened};
use crate::service::jobs::pair::Unreadable;
use crate::service::store::obstacle::StoredObstacle;

const LONGEST_CAUSE: usize = 2000;

/// `docs/reviews.md` lists each title with its cure.
pub enum Obstacle {
    UnattributedRuns,
    NoArtifacts { cause: NoArtifacts, uploaded: BTreeSet<String> },
    UnreadableArtifact { fault: String },
    UnreadablePolicy(InputError),
    UnreadableConfig(InputError),
    UnreadableHead(InputError),
    UnreadableBase(InputError),
    KeepsFailing { cause: String },
}

impl From<Unreadable> for Obstacle {
    fn from(unreadable: Unreadable) -> Self {
        match unreadable {
            Unreadable::Head(error) => Self::UnreadableHead(error),
            Unreadable::Base(error) => Self::UnreadableBase(error),
        }
    }
}

/// Why a head's runs brought no templates.
pub enum NoArtifacts {
    AwaitsApproval { workflow: String },
    RunFailed { workflow: String },
    RunStalled { workflow: String },
    NoRun { is_merge_group: bool },
    NoneMatches { patterns: Vec<String> },
}

impl Obstacle {
    pub fn title(&self) -> &'static str {
        match self {
            Self::UnattributedRuns => "No run is known to be this pull request's",
            Self::NoArtifacts { .. } => "No templates to review",
            Self::UnreadableArtifact { .. } => "An artifact could not be read",
            Self::UnreadablePolicy(_) => "The target branch's config could not be read",
            Self::UnreadableConfig(_) => "The config could not be read",
            Self::UnreadableHead(_) => "The templates could not be read",
            Self::UnreadableBase(_) => "The base's templates could not be read",
            Self::KeepsFailing { .. } => "stackseam could not finish the review",
        }
    }

    pub fn sentences(&self) -> Vec<String> {
        let verbatim = |cause: &str| format!("`{}`", shortened(cause, LONGEST_CAUSE).replace('`', "'"));
        match self {
            Self::UnattributedRuns => vec![Remark::UnattributedRuns.to_string()],
            Self::NoArtifacts { cause, uploaded } => {
                let others = (!uploaded.is_empty()).then(|| format!("The runs did upload {}.", series(uploaded)));
                [cause.to_string()].into_iter().chain(others).collect()
            }
            Self::UnreadableArtifact { fault } => vec![verbatim(fault)],
            Self::UnreadablePolicy(error)
            | Self::UnreadableConfig(error)
            | Self::UnreadableHead(error)
            | Self::UnreadableBase(error) => {
                let hint = "`upload-artifact` leaves out hidden folders such as `.serverless` and `.aws-sam` unless \
                            `include-hidden-files` is set.";
                let hint = error.is_about_no_templates().then(|| hint.to_owned());
                [verbatim(&error.to_string())].into_iter().chain(hint).chain(self.way_to_mend(error)).collect()
            }
            Self::KeepsFailing { cause } => {
                vec![format!(
                    "The review failed again and again: {}. Re-run this check to try again now.",
                    quoted(cause)
                )]
            }
        }
    }

    /// There is none unless the fault is at a line of a file.
    fn way_to_mend(&self, error: &InputError) -> Option<String> {
        let usual = match extension(error.file()) {
            "json" => "a missing or surplus comma, an unclosed quote or bracket, or a comment",
            "yaml" | "yml" => "a tab, a wrong indent, a missing space after a colon, or an unclosed quote or bracket",
            _ => "a missing comma, a wrong indent, or an unclosed quote or bracket",
        };
        let next = match self {
            Self::UnreadablePolicy(_) | Self::UnreadableBase(_) => {
                "The fault is on the target branch: correct it there, and then update this branch."
            }
            _ => "Correct the file and push again. `stackseam check` gives the same answer on your own machine.",
        };
        let line = error.line()?;
        let slip =
            error.is_about_syntax().then(|| format!(" The slip may be a little above that line, such as {usual}."));
        Some(format!(
            "Nothing was reviewed, since reading that file stopped at line {line}.{} {next}",
            slip.unwrap_or_default()
        ))
    }

    pub fn stored(&self) -> StoredObstacle {
        match self {
            Self::NoArtifacts { cause: NoArtifacts::NoRun { .. } | NoArtifacts::NoneMatches { .. }, .. } => {
                StoredObstacle::NoArtifacts
            }
            Self::UnreadablePolicy(error)
            | Self::UnreadableConfig(error)
            | Self::UnreadableHead(error)
            | Self::UnreadableBase(error)
                if let Some((line, excerpt)) = error.line().zip(error.excerpt.as_deref()) =>
            {
                let (file, Excerpt { first_line, lines }) = (error.file().to_owned(), excerpt.clone());
                StoredObstacle::Unreadable { file, line, first_line, lines }
            }
            _ => StoredObstacle::Other,
        }
    }
}

impl fmt::Display for NoArtifacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AwaitsApproval { workflow } => {
                write!(f, "The run of {} waits for a maintainer's approval.", quoted(workflow))
            }
            Self::RunFailed { workflow } => {
                write!(f, "The run of {} did not succeed, and uploaded no templates.", quoted(workflow))
            }
            Self::RunStalled { workflow } => {
                write!(f, "The run of {} has stalled without uploading templates.", quoted(workflow))
            }
            Self::NoRun { is_merge_group } => write!(
                f,
                "No workflow ran for this commit. None does on a merge conflict, or if none is set to run on `{}`.",
                if *is_merge_group { "merge_group" } else { "pull_request" }
            ),
            Self::NoneMatches { patterns } => {
                write!(f, "No run of this commit uploaded an artifact named like {}.", series(patterns))
            }
        }
    }
}
