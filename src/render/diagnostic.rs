//! One problem as a compiler's diagnostic, drawn by `annotate-snippets`.

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};

use super::paths::path;
use super::styles::style;
use super::wording;
use crate::analysis::report::{Location, Problem, Severity};
use crate::analysis::text::{printable, printable_code, quoted, series};

const MOST_EXCERPTS: usize = 3;
const MOST_SUBJECTS: usize = 5;

pub fn render(problem: &Problem<'_>) -> String {
    let first = problem.first();
    let level = match first.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let kinds = std::iter::once(AnnotationKind::Primary).chain(std::iter::repeat(AnnotationKind::Context));
    let excerpts =
        first.locations.iter().take(MOST_EXCERPTS).zip(kinds).map(|(location, kind)| excerpt(location, kind));
    let notes = notes(problem).into_iter().filter(|(_, note)| !note.is_empty());
    let notes = notes.map(|(label, note)| Level::NOTE.with_name(label).message(printable(&note)));
    let group = level.primary_title(printable(&problem.headline())).id(&first.rule).elements(excerpts).elements(notes);
    let renderer = Renderer::styled().error(style(Severity::Error)).warning(style(Severity::Warning));
    renderer.note(style(Severity::Note)).render(&[group])
}

fn excerpt(location: &Location, kind: AnnotationKind) -> Element<'static> {
    let (path, label) = (printable(&path(location)), format!("{}, in the {}", location.role, location.side.name()));
    let lines: Vec<_> = location.excerpt.lines.iter().map(|line| printable_code(line.trim_end())).collect();
    let marked = location.line.saturating_sub(location.excerpt.first_line);
    let Some(line) = lines.get(marked) else { return Origin::path(path).line(location.line).into() };
    // Below the marked line, only its own value is of interest. YAML lets a list stand at the depth of its key.
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let is_of_value = |below: &&String| {
        indent(below) > indent(line) || indent(below) == indent(line) && below.trim_start().starts_with("- ")
    };
    let shown = marked + 1 + lines[marked + 1..].iter().take_while(is_of_value).count();
    let start: usize = lines[..marked].iter().map(|above| above.len() + 1).sum();
    Snippet::source(lines[..shown].join("\n"))
        .path(path)
        .line_start(location.excerpt.first_line)
        .fold(false)
        .annotation(kind.span(start + indent(line)..start + line.len()).label(label))
        .into()
}

/// The lines below the excerpts, each with its label.
fn notes(problem: &Problem<'_>) -> Vec<(&'static str, String)> {
    let first = problem.first();
    let others =
        first.locations.iter().skip(MOST_EXCERPTS).map(|location| format!("{}:{}", path(location), location.line));
    let mut notes = vec![("also at", series(others))];
    notes.extend(first.source.as_ref().map(|source| ("source", format!("{}:{}", source.file, source.line))));
    if wording::has_several_subjects(problem) {
        let others = problem.findings.iter().take(MOST_SUBJECTS).skip(1);
        notes.extend(others.map(|finding| ("likewise", quoted(&finding.subject))));
        if let more @ 1.. = problem.findings.len().saturating_sub(MOST_SUBJECTS) {
            notes.push(("likewise", format!("{more} more; `--format json` lists them")));
        }
    }
    notes.push(("stacks affected", series(problem.consumers())));
    notes.extend(wording::refusal(problem).map(|refusal| ("CloudFormation", refusal)));
    notes.push(("what to do", wording::fix(problem).to_owned()));
    notes
}
