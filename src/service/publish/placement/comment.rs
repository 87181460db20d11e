//! Writes one comment for each problem, and chooses its line in the diff.

use super::diff::{Anchor, Diff, Position};
use super::{bump, search};
use crate::analysis::report::catalogue::ENVIRONMENT_BEHIND;
use crate::analysis::report::{self, Problem, Report, Severity, Suggestion};
use crate::analysis::text::{digest, printable, shortened};
use crate::render::{markdown, wording};
use crate::service::github::pulls::ChangedFile;

/// GitHub takes no longer title for an annotation.
const LONGEST_TITLE: usize = 255;

/// What to say about one cause, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comment {
    /// It stays the same from one push to the next.
    pub key: String,
    pub severity: Severity,
    pub title: String,
    /// It is Markdown.
    pub body: String,
    /// This is the text of the annotation, which GitHub does not render.
    pub plain: String,
    /// Without one, the comment belongs in the review's body.
    pub anchor: Option<Anchor>,
    /// The annotation goes on this path in the repository and this line of the head.
    pub annotation: Option<(String, usize)>,
}

enum Placement<'a> {
    Replaced { first: Position<'a>, last: Position<'a>, suggestion: &'a Suggestion },
    Line(Position<'a>),
    Dependency,
    Nowhere,
}

/// Returns one comment for each cause of an error or a warning, most severe first.
pub fn comments(report: &Report, files: &[ChangedFile]) -> Vec<Comment> {
    let diffs: Vec<_> = files.iter().map(Diff::parse).collect();
    let bump = bump::find(&diffs);
    let problems =
        report::problems(&report.findings).into_iter().filter(|problem| problem.first().severity > Severity::Note);
    let mut comments = Vec::new();
    let mut bumped = Vec::new();
    let (mut plan_due, mut bump_has_plan) = (true, false);
    for problem in problems {
        let with_plan = wording::may_carry_the_plan(&problem) && std::mem::take(&mut plan_due);
        let (position, start_line, suggestion) = match place(&problem, &diffs, bump.is_some()) {
            Placement::Replaced { first, last, suggestion } => {
                (Some(last), Some(first.line().head).filter(|line| *line != last.line().head), Some(suggestion))
            }
            Placement::Line(position) => (Some(position.in_head_if_edited()), None, None),
            Placement::Nowhere => (None, None, None),
            Placement::Dependency => {
                bump_has_plan |= with_plan;
                bumped.push(problem);
                continue;
            }
        };
        let severity = problem.first().severity;
        comments.push(Comment {
            key: digest([problem.key().as_str(), severity.name()]),
            severity,
            title: problem.rule().map_or(problem.first().rule.as_str(), |rule| rule.title).to_owned(),
            body: markdown::comment(&problem, report, &markdown::Extras { suggestion, with_plan }),
            plain: wording::annotation(&problem),
            anchor: position.map(|position| Anchor { start_line, ..position.anchor() }),
            annotation: position.and_then(Position::annotation).filter(|_| is_annotated(&problem)),
        });
    }
    if let (Some((bump, position)), Some(severity)) =
        (bump, bumped.iter().map(|problem| problem.first().severity).max())
    {
        let title = format!("Moving {} from {} to {} changes what stacks share", bump.library, bump.from, bump.to);
        let annotated: Vec<_> =
            bumped.iter().filter(|problem| is_annotated(problem)).map(wording::annotation).collect();
        let comment = Comment {
            key: digest(["bump", bump.library.as_str()]),
            severity,
            title: shortened(&printable(&title), LONGEST_TITLE),
            body: markdown::bump_comment(&bumped, report, &bump, bump_has_plan),
            plain: shortened(&annotated.join("\n\n"), 15_000),
            anchor: Some(position.anchor()),
            annotation: position.annotation().filter(|_| !annotated.is_empty()),
        };
        comments.insert(0, comment);
        comments.sort_by_key(|comment| std::cmp::Reverse(comment.severity));
    }
    comments
}

/// GitHub cannot take an annotation back, and a warning about an environment ends without a new commit.
fn is_annotated(problem: &Problem<'_>) -> bool {
    problem.rule() != Some(&ENVIRONMENT_BEHIND)
}

fn place<'a>(problem: &Problem<'a>, diffs: &'a [Diff<'a>], bumped: bool) -> Placement<'a> {
    let first = problem.first();
    // The library changes only what it synthesizes.
    let bumped = bumped && first.clues.synthesized;
    // A suggestion fixes one subject, and would pass for the whole fix.
    let fixes_all = problem.findings.iter().all(|finding| finding.suggestion == first.suggestion);
    if let Some(suggestion) = first.suggestion.as_ref().filter(|_| fixes_all && !first.clues.synthesized)
        && let Some((first, last)) = search::suggested(suggestion, diffs)
    {
        return Placement::Replaced { first, last, suggestion };
    }
    let findings = || problem.findings.iter().take(search::FINDINGS_TRIED);
    let exact = (findings().find_map(|finding| search::in_template(finding, diffs)))
        .or_else(|| findings().find_map(|finding| search::by_trace(finding, diffs)))
        .or_else(|| findings().find_map(|finding| search::by_construct_id(finding, diffs)));
    match exact {
        Some(position) => Placement::Line(search::at_property(first, position)),
        None if bumped && (first.clues.library_made || !search::app_changed(first, diffs)) => Placement::Dependency,
        None => search::likeliest(first, diffs).map_or(Placement::Nowhere, Placement::Line),
    }
}
