//! Where each problem's comment lands in a pull request's diff.

mod bump;
mod diff;
mod files;
mod search;
#[cfg(test)]
mod tests;

pub use files::language;

use self::diff::{Diff, Spot};
use crate::analysis::report::{self, Problem, Report, Severity, Suggestion, Which};
use crate::analysis::text::{digest, printable, shortened};
use crate::render::{self, markdown};

/// GitHub's limit on an annotation's title.
const LONGEST_TITLE: usize = 255;

/// An entry of the API's list of a pull request's files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: String,
    pub status: String,
    /// Binary and very large files have none.
    pub patch: Option<String>,
}

/// A line of the diff, or a range within one hunk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Anchor {
    pub path: String,
    pub line: usize,
    pub start_line: Option<usize>,
    /// `Base` is GitHub's `LEFT`.
    pub side: Which,
}

/// What to say about one cause, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    /// The same from one push to the next.
    pub key: String,
    pub severity: Severity,
    pub title: String,
    /// Markdown.
    pub body: String,
    /// For an annotation.
    pub plain: String,
    /// Without one, the remark belongs in the review's body.
    pub anchor: Option<Anchor>,
    /// A path in the repository and a line of the head.
    pub annotation: Option<(String, usize)>,
}

enum Place<'a> {
    Replaced { first: Spot<'a>, last: Spot<'a>, suggestion: &'a Suggestion },
    Line(Spot<'a>),
    Dependency,
    Nowhere,
}

/// One remark for each cause of an error or a warning, most severe first.
pub fn remarks(report: &Report, files: &[ChangedFile]) -> Vec<Remark> {
    let diffs: Vec<_> = files.iter().map(Diff::parse).collect();
    let bump = bump::find(&diffs);
    let problems = report::problems(&report.findings).into_iter().filter(|it| it.first().severity > Severity::Note);
    let mut remarks = Vec::new();
    let mut bumped = Vec::new();
    let (mut plan_due, mut bump_has_plan) = (true, false);
    for problem in problems {
        let with_plan = render::is_for_the_plan(&problem) && std::mem::take(&mut plan_due);
        let (spot, start_line, suggestion) = match place(&problem, &diffs, bump.is_some()) {
            Place::Replaced { first, last, suggestion } => {
                (Some(last), Some(first.line().head).filter(|it| *it != last.line().head), Some(suggestion))
            }
            Place::Line(spot) => (Some(spot.in_head_if_edited()), None, None),
            Place::Nowhere => (None, None, None),
            Place::Dependency => {
                bump_has_plan |= with_plan;
                bumped.push(problem);
                continue;
            }
        };
        let severity = problem.first().severity;
        remarks.push(Remark {
            key: digest([problem.key().as_str(), severity.name()]),
            severity,
            title: problem.rule().map_or(problem.first().rule.as_str(), |rule| rule.title).to_owned(),
            body: markdown::comment(&problem, report, &markdown::Extras { suggestion, with_plan }),
            plain: render::annotation(&problem),
            anchor: spot.map(|it| Anchor { start_line, ..it.anchor() }),
            annotation: spot.and_then(Spot::annotation),
        });
    }
    if let (Some((bump, spot)), Some(severity)) = (bump, bumped.iter().map(|it| it.first().severity).max()) {
        let title = format!("Moving {} from {} to {} changes what stacks share", bump.library, bump.from, bump.to);
        let remark = Remark {
            key: digest(["bump", bump.library.as_str()]),
            severity,
            title: shortened(&printable(&title), LONGEST_TITLE),
            body: markdown::bump_comment(&bumped, report, &bump, bump_has_plan),
            plain: shortened(&bumped.iter().map(render::annotation).collect::<Vec<_>>().join("\n\n"), 15_000),
            anchor: Some(spot.anchor()),
            annotation: spot.annotation(),
        };
        remarks.insert(0, remark);
        remarks.sort_by_key(|it| std::cmp::Reverse(it.severity));
    }
    remarks
}

fn place<'a>(problem: &Problem<'a>, diffs: &'a [Diff<'a>], bumped: bool) -> Place<'a> {
    let first = problem.first();
    // The library changes only what it synthesizes.
    let bumped = bumped && first.clues.synthesized;
    // A suggestion mends one subject, and would pass for the whole fix.
    let mends_all = problem.findings.iter().all(|it| it.suggestion == first.suggestion);
    if let Some(suggestion) = first.suggestion.as_ref().filter(|_| mends_all && !first.clues.synthesized)
        && let Some((first, last)) = search::suggested(suggestion, diffs)
    {
        return Place::Replaced { first, last, suggestion };
    }
    let findings = || problem.findings.iter().take(search::FINDINGS_TRIED);
    let exact = (findings().find_map(|it| search::in_template(it, diffs)))
        .or_else(|| findings().find_map(|it| search::by_trace(it, diffs)))
        .or_else(|| findings().find_map(|it| search::by_construct_id(it, diffs)));
    match exact {
        Some(spot) => Place::Line(spot),
        None if bumped && (first.clues.library_made || !search::app_changed(first, diffs)) => Place::Dependency,
        None => search::likeliest(first, diffs).map_or(Place::Nowhere, Place::Line),
    }
}
