//! What a review found. `docs/report.md` describes the JSON form.
//!
//! In every sentence here, users' text stands between backticks and holds none itself (see `text::quoted`).

use serde::{Deserialize, Serialize};

use super::graph::Graph;
use super::rules::catalogue::{self, Rule};
use super::text::quoted;

/// How sure the review is that a deploy fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Which {
    Base,
    Head,
}

/// The language of a CDK app.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Language {
    #[default]
    TypeScript,
    Python,
    Java,
    CSharp,
    Go,
}

/// A few lines of a template, for showing a location.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub first_line: usize,
    /// As the file has them, long ones cut. They may hold any character.
    pub lines: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub side: Which,
    /// Relative to the artifact.
    pub file: String,
    pub line: usize,
    pub role: String,
    /// The artifact's name, or the path given on the command line.
    #[serde(skip)]
    pub artifact: String,
    #[serde(skip)]
    pub excerpt: Excerpt,
}

/// A line of a CDK app.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    /// Relative to the checkout where its place can be told, else as the trace has it.
    pub file: String,
    pub line: usize,
}

/// Code to paste.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub stack: String,
    /// `typescript`, `python`, `java`, `csharp`, `go`, `yaml` or `json`.
    pub language: String,
    pub code: String,
}

/// Lines of a head template, and what certainly mends them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    /// Relative to the artifact.
    pub file: String,
    pub first_line: usize,
    /// Offer the suggestion only where the repository's file has these very lines.
    pub original: Vec<String>,
    pub replacement: Vec<String>,
}

/// What helps to find the line of a diff that caused a finding.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Clues {
    /// The app's frames in the creation traces, likeliest first, each with the side whose lines it counts.
    pub frames: Vec<(Which, SourceLine)>,
    /// Construct ids of the resources concerned, likeliest first.
    pub constructs: Vec<String>,
    /// The change is of the kind that a library makes, such as another spelling of one value.
    pub library_made: bool,
    /// The template is a tool's output, so its lines are not the author's.
    pub synthesized: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub environment: String,
    pub stack: String,
    pub subject: String,
    pub fingerprint: String,
    pub message: String,
    pub consumers: Vec<String>,
    /// The first is the primary one.
    pub locations: Vec<Location>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    pub fix: String,
    /// What CloudFormation would answer. It holds users' text without backticks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// A sentence that findings with one cause share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Code for a fix that needs no plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// Why a suppressed finding does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiver: Option<String>,
    #[serde(skip)]
    pub suggestion: Option<Suggestion>,
    #[serde(skip)]
    pub clues: Clues,
}

/// Something that could not be judged.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unchecked {
    pub code: String,
    pub stack: String,
    pub reason: String,
}

/// One deploy on the way from base to head.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub title: String,
    pub edits: Vec<Edit>,
    /// Stacks, in the order in which they deploy.
    pub deploy: Vec<String>,
    /// What to run, where a plain deploy of everything will not do. Arguments are quoted for a shell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// What else the author should know about this step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
}

/// The result of a review.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub(crate) version: u32,
    /// Most severe first.
    pub(crate) findings: Vec<Finding>,
    pub(crate) preexisting: Vec<Finding>,
    pub(crate) suppressed: Vec<Finding>,
    pub(crate) unchecked: Vec<Unchecked>,
    pub(crate) plan: Vec<Step>,
    /// How many stacks the head has, nested ones included.
    pub(crate) stacks: usize,
    /// The stacks that errors and warnings concern.
    #[serde(skip)]
    pub(crate) graph: Graph,
}

/// The `unchecked` code that says why export errors come without a plan.
pub const NO_PLAN: &str = "no-plan";
/// The `unchecked` code for a stack whose artifact the head lacks.
pub const ARTIFACT_ABSENT: &str = "artifact-absent";

impl Report {
    /// Whether the head introduces an error.
    pub fn fails(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

/// Findings that share a cause. There is always at least one.
#[derive(Debug, Clone)]
pub struct Problem<'a> {
    pub findings: Vec<&'a Finding>,
}

/// Groups findings by cause, keeping their order.
pub fn problems(findings: &[Finding]) -> Vec<Problem<'_>> {
    let mut places = foldhash::HashMap::default();
    let mut problems: Vec<Problem<'_>> = Vec::new();
    for finding in findings {
        let place = *places.entry((problem_key(finding), finding.severity)).or_insert(problems.len());
        match problems.get_mut(place) {
            Some(problem) => problem.findings.push(finding),
            None => problems.push(Problem { findings: vec![finding] }),
        }
    }
    problems
}

fn problem_key(finding: &Finding) -> String {
    match &finding.cause {
        Some(cause) => super::text::digest([finding.rule.as_str(), cause]),
        // One template deployed to several environments has one fault.
        None => {
            let file = finding.locations.first().map_or(&finding.stack, |location| &location.file);
            super::text::digest([finding.rule.as_str(), file, &finding.subject])
        }
    }
}

impl<'a> Problem<'a> {
    pub fn first(&self) -> &'a Finding {
        self.findings[0]
    }

    pub fn rule(&self) -> Option<&'static Rule> {
        catalogue::find(&self.first().rule)
    }

    /// The same from one push to the next while the cause is, however many findings it has.
    #[cfg(feature = "service")]
    pub fn key(&self) -> String {
        problem_key(self.first())
    }

    /// What breaks and why, in a sentence or two.
    pub fn headline(&self) -> String {
        let first = self.first();
        let stacks = distinct(self.findings.iter().map(|finding| finding.stack.as_str()));
        match (&first.cause, self.rule()) {
            _ if self.findings.len() == 1 => first.message.clone(),
            (Some(cause), Some(rule)) => {
                format!("In {}, {} {}. {cause}", super::text::series(stacks), self.findings.len(), rule.many)
            }
            _ => {
                let others =
                    self.findings[1..].iter().map(|it| format!("{} in {}", quoted(&it.stack), quoted(&it.environment)));
                let others: Vec<_> = others.take(4).collect();
                let more = if self.findings.len() > others.len() + 1 { ", and more" } else { "" };
                format!("{} The same goes for {}{more}.", first.message, others.join(", "))
            }
        }
    }

    /// The stacks that the findings affect, each once.
    pub fn consumers(&self) -> Vec<&'a str> {
        distinct(self.findings.iter().flat_map(|finding| &finding.consumers).map(String::as_str))
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
