//! A report as a compiler would print it. The styles are always written; the stream drops them where it should.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::{path, printable_code, side_name, wording};
use crate::analysis::report::{self, Edit, Location, Problem, Report, Severity};
use crate::analysis::text::{counted, printable, quoted, series};

pub const BOLD: Style = Style::new().bold();
const MARGIN: Style = AnsiColor::Blue.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();

const EXCERPTS: usize = 3;
const SUBJECTS: usize = 5;

pub fn style(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for problem in report::problems(&report.findings) {
        diagnostic(out, &problem)?;
    }
    plan(out, report)?;
    let unchecked = wording::unchecked(report);
    for entry in &unchecked {
        writeln!(out, "{BOLD}unchecked[{}]{BOLD:#}: {}", entry.code, printable(&wording::doubt(entry)))?;
    }
    let waived = report::problems(&report.suppressed);
    for problem in &waived {
        let first = problem.first();
        let why = first.waiver.as_deref().map(|it| format!(" ({it})")).unwrap_or_default();
        writeln!(out, "{BOLD}waived[{}]{BOLD:#}: {}", first.rule, printable(&(problem.headline() + &why)))?;
    }
    if !report.preexisting.is_empty() {
        let count = counted(report.preexisting.len(), "finding");
        writeln!(out, "{BOLD}preexisting{BOLD:#}: {count} that the base has too; `--format json` lists them")?;
    }
    if unchecked.len() + waived.len() + report.preexisting.len() > 0 {
        writeln!(out)?;
    }
    let worst = report.findings.iter().map(|it| it.severity).max().filter(|it| *it > Severity::Note);
    let style = worst.map_or(GOOD, style);
    writeln!(out, "{style}{}{style:#}", wording::verdict_with_stacks(report))
}

fn diagnostic(out: &mut impl Write, problem: &Problem<'_>) -> io::Result<()> {
    let first = problem.first();
    let accent = style(first.severity);
    let (severity, headline) = (first.severity.name(), printable(&problem.headline()));
    writeln!(out, "{accent}{severity}[{}]{accent:#}{BOLD}: {headline}{BOLD:#}", first.rule)?;

    let shown = &first.locations[..first.locations.len().min(EXCERPTS)];
    let last_line = shown.iter().map(|it| it.excerpt.first_line + it.excerpt.lines.len()).max().unwrap_or(0);
    let pad = " ".repeat(last_line.to_string().len());
    for (index, location) in shown.iter().enumerate() {
        let (arrow, mark, style) = if index == 0 { ("-->", "^", accent) } else { (":::", "-", MARGIN) };
        let (file, side) = (printable(&path(location)), side_name(location.side));
        writeln!(out, "{pad}{MARGIN}{arrow}{MARGIN:#} {file}:{} ({side})", location.line)?;
        excerpt(out, location, &pad, mark, style)?;
    }

    let mut notes = Vec::new();
    if first.locations.len() > EXCERPTS {
        let rest = first.locations[EXCERPTS..].iter().map(|it| format!("{}:{}", path(it), it.line));
        notes.push(("also at", series(rest)));
    }
    notes.extend(first.source.as_ref().map(|it| ("source", format!("{}:{}", it.file, it.line))));
    if wording::has_several_subjects(problem) {
        notes.extend(problem.findings[1..].iter().take(SUBJECTS - 1).map(|it| ("likewise", quoted(&it.subject))));
        if let more @ 1.. = problem.findings.len().saturating_sub(SUBJECTS) {
            notes.push(("likewise", format!("{more} more; `--format json` lists them")));
        }
    }
    if !problem.consumers().is_empty() {
        notes.push(("stacks affected", series(problem.consumers())));
    }
    notes.extend(wording::refusal(problem).map(|it| ("CloudFormation", it)));
    notes.push(("what to do", wording::fix(problem).to_owned()));
    for (label, note) in notes.iter().filter(|(_, note)| !note.is_empty()) {
        writeln!(out, "{pad} {MARGIN}={MARGIN:#} {BOLD}{label}{BOLD:#}: {}", printable(note))?;
    }
    for edit in wording::merged(problem.findings.iter().flat_map(|it| &it.edits)) {
        code(out, &format!("{pad}   "), &format!("In {}", quoted(&edit.stack)), &edit)?;
    }
    writeln!(out)
}

fn excerpt(out: &mut impl Write, location: &Location, pad: &str, mark: &str, style: Style) -> io::Result<()> {
    let role = printable(&location.role);
    if location.excerpt.lines.is_empty() {
        return writeln!(out, "{pad} {MARGIN}|{MARGIN:#} {style}{role}{style:#}");
    }
    writeln!(out, "{pad} {MARGIN}|{MARGIN:#}")?;
    let mut marked_indent = None;
    for (number, line) in (location.excerpt.first_line..).zip(&location.excerpt.lines) {
        let line = printable(&line.trim_end().replace('\t', "    "));
        let words = line.trim_start_matches(' ');
        let indent = &line[..line.len() - words.len()];
        // Below the marked line, only its own value is of interest.
        if marked_indent.is_some_and(|it| indent.len() < it || indent.len() == it && !words.starts_with("- ")) {
            break;
        }
        writeln!(out, "{MARGIN}{number:>width$} |{MARGIN:#} {line}", width = pad.len())?;
        if number == location.line {
            marked_indent = Some(indent.len());
            let marks = mark.repeat(words.chars().count().max(1));
            writeln!(out, "{pad} {MARGIN}|{MARGIN:#} {indent}{style}{marks} {role}{style:#}")?;
        }
    }
    writeln!(out, "{pad} {MARGIN}|{MARGIN:#}")
}

/// The steps, or the reason why there are none.
pub(super) fn plan(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for entry in wording::no_plan(report) {
        writeln!(out, "{BOLD}no plan{BOLD:#}: {}\n", printable(&entry.reason))?;
    }
    if !report.plan.is_empty() {
        writeln!(
            out,
            "{GOOD}plan{GOOD:#}{BOLD}: the way through, in {}{BOLD:#}\n",
            counted(report.plan.len(), "step")
        )?;
    }
    for (number, step) in (1..).zip(&report.plan) {
        writeln!(out, "{BOLD}{number:>3}. {}{BOLD:#}", printable(&step.title))?;
        for edit in wording::merged(&step.edits) {
            code(out, "     ", &wording::destination(&edit), &edit)?;
            writeln!(out)?;
        }
        let command = step.command.as_ref().map(|it| format!("$ {it}"));
        for line in wording::deploy_order(step).iter().chain(&command).chain(&step.remarks) {
            writeln!(out, "     {}", printable(line))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Code has no margin, so that it can be copied.
fn code(out: &mut impl Write, indent: &str, place: &str, edit: &Edit) -> io::Result<()> {
    writeln!(out, "{indent}{place}:\n")?;
    edit.code.lines().try_for_each(|line| writeln!(out, "{indent}  {}", printable_code(line)))
}
