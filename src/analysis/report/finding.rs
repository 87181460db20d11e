//! One fault, and the lines that it concerns.

use std::fmt;

use chrono::NaiveDate;

use super::catalogue::{self, Rule};
use super::edit::Edit;
use super::message::{Message, StackRef};
use super::severity::Severity;
use crate::analysis::excerpt::Excerpt;
use crate::analysis::text::quoted;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SideName {
    Base,
    Head,
}

impl SideName {
    pub fn name(self) -> &'static str {
        match self {
            Self::Base => "base",
            Self::Head => "head",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub side: SideName,
    /// The artifact's name, or the path given on the command line.
    pub artifact: String,
    /// Relative to the artifact.
    pub file: String,
    pub line: usize,
    /// What the line is to the finding, such as "the import".
    pub role: String,
    pub excerpt: Excerpt,
}

/// A line of a CDK app.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceLine {
    /// Relative to the checkout where its place can be told, and else as the stack trace has it.
    pub file: String,
    pub line: usize,
}

/// Lines of a head template, and the lines that are sure to fix them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    /// Relative to the artifact.
    pub file: String,
    pub first_line: usize,
    /// The suggestion is offered only where the repository's file has these very lines.
    pub original: Vec<String>,
    pub replacement: Vec<String>,
}

/// What helps to find the line of a diff that caused a finding.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Clues {
    /// The app's frames in CDK's creation traces, likeliest first, each with the side whose lines it counts.
    pub frames: Vec<(SideName, SourceLine)>,
    /// The construct ids of the resources concerned, likeliest first.
    pub constructs: Vec<String>,
    /// The resource's property whose edit is the cause. A CDK app mostly has a line of the same name.
    pub property: Option<String>,
    /// The change is of the kind that a library makes, such as another spelling of one value.
    pub library_made: bool,
    /// The template is a tool's output, so its lines are not the author's.
    pub synthesized: bool,
}

/// Why a finding does not count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Waiver {
    /// The config's `rules` turns its rule off.
    RuleOff,
    /// An entry of the config's `ignore` matches it.
    Ignored { until: Option<NaiveDate>, reason: Option<String> },
    /// Someone with write access accepted it on the pull request.
    #[cfg_attr(not(feature = "service"), allow(dead_code, reason = "only the App takes waivers"))]
    Accepted { login: String, date: NaiveDate, reason: String },
    /// A stored review may have only the sentence that was shown.
    #[cfg_attr(not(feature = "service"), allow(dead_code, reason = "only the App stores reviews"))]
    Written(String),
}

impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RuleOff => f.write_str("The config turns this rule off"),
            Self::Ignored { until, reason } => {
                let until = until.map(|last_day| format!(" until {last_day}")).unwrap_or_default();
                let reason = reason.as_ref().map(|reason| format!(": {}", quoted(reason))).unwrap_or_default();
                write!(f, "Ignored in the config{until}{reason}")
            }
            Self::Accepted { login, date, reason } => {
                write!(f, "Waived by {} on {date}: {}", quoted(login), quoted(reason))
            }
            Self::Written(sentence) => f.write_str(sentence),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// A rule's id. A review that a newer release stored may have one that this catalogue lacks.
    pub rule: String,
    pub severity: Severity,
    /// The stack's account and region.
    pub environment: String,
    /// The GitHub environment in which the fault arises, if it was found against what one runs.
    pub deployment_environment: Option<String>,
    pub stack: String,
    pub subject: String,
    pub fingerprint: String,
    pub message: Message,
    /// The other stacks that the fault affects.
    pub consumers: Vec<StackRef>,
    /// The first is the primary one.
    pub locations: Vec<Location>,
    pub source: Option<SourceLine>,
    pub fix: String,
    /// What CloudFormation would answer. It repeats names from `message` and `consumers`, without backticks.
    pub refusal: Option<String>,
    /// A sentence that findings with one cause share.
    pub cause: Option<Message>,
    /// Code for a fix that needs no plan.
    pub edits: Vec<Edit>,
    pub waiver: Option<Waiver>,
    pub suggestion: Option<Suggestion>,
    pub clues: Clues,
}

impl Finding {
    pub fn catalogue_entry(&self) -> Option<&'static Rule> {
        catalogue::find(&self.rule)
    }
}
