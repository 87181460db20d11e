//! Pieces that the summary and the comments share. `room` is in bytes; a piece may add a short notice of what it cut.

use super::escape::{code_block, sentence};
use crate::analysis::report::{Problem, Report, Severity, Step};
use crate::analysis::text::{counted, quoted, series};
use crate::render::code::{self, CodeBlock};
use crate::render::wording;

/// Longer code is folded, so that the next step stays in sight.
const OPEN_CODE_LINES: usize = 14;
const MOST_LOCATIONS: usize = 4;
const TO_FIT: &str = "left out to fit GitHub's size limit";

fn sign(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "❌",
        Severity::Warning => "⚠️",
        Severity::Note => "ℹ️",
    }
}

pub fn headline(problem: &Problem<'_>) -> String {
    format!("{} {}", sign(problem.first().severity), sentence(&problem.headline()))
}

/// Paragraphs, without the empty ones.
pub fn joined(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// `label` is HTML, and so never holds users' text.
pub fn folded(label: &str, body: &str) -> String {
    format!("<details><summary>{label}</summary>\n\n{body}\n\n</details>")
}

/// As many items as fit, and then how many did not.
pub fn fitted(items: impl ExactSizeIterator<Item = String>, separator: &str, noun: &str, room: usize) -> String {
    let total = items.len();
    let mut used = 0;
    let fits = |item: &String| {
        used += item.len() + separator.len();
        used <= room
    };
    let shown: Vec<_> = items.take_while(fits).collect();
    let cut = (shown.len() < total).then(|| format!("*{} {TO_FIT}.*", counted(total - shown.len(), noun)));
    joined([shown.join(separator), cut.unwrap_or_default()])
}

/// The numbered plan, or the reason why there is none.
pub fn plan(report: &Report, room: usize) -> String {
    if report.plan.is_empty() {
        let reasons =
            wording::no_plan(report).into_iter().map(|entry| format!("**No plan.** {}", sentence(&entry.reason)));
        return fitted(reasons, "\n\n", "reason", room);
    }
    // Code gets what the words leave, in equal shares.
    let words: usize = report.plan.iter().map(|planned| step(1, planned, 0).len() + 2).sum();
    let share = room.saturating_sub(words) / report.plan.iter().filter(|step| !step.edits.is_empty()).count().max(1);
    let steps = report.plan.iter().enumerate().map(|(index, planned)| step(index + 1, planned, share));
    format!("### The way through\n\n{}", fitted(steps, "\n\n", "step", room))
}

fn step(number: usize, step: &Step, room: usize) -> String {
    let marker = format!("{number}. ");
    let indent = " ".repeat(marker.len());
    let title = format!("**{}**", sentence(&step.title.to_string()));
    let code = edits(&code::of_step(step), indent.len(), room);
    let order = wording::deploy_order(step).map(|order| sentence(&order));
    let command = step.command.as_ref().map(|command| code_block("sh", &command.to_string()));
    let remarks = step.all_remarks().into_iter().map(|remark| sentence(&remark));
    let body = joined([title, code].into_iter().chain(order).chain(command).chain(remarks));
    marker + &body.replace('\n', &format!("\n{indent}")).replace(&format!("\n{indent}\n"), "\n\n")
}

/// Code is shown whole or not at all, since half of it would be pasted just the same.
fn edits(edits: &[CodeBlock], indent: usize, mut room: usize) -> String {
    let mut blocks = Vec::new();
    let mut cut = Vec::new();
    for CodeBlock { heading, edit } in edits {
        let lines = edit.code.lines().count();
        let mut code = code_block(edit.syntax.name(), &edit.code);
        if lines > OPEN_CODE_LINES {
            code = folded(&format!("The code to paste ({lines} lines)"), &code);
        }
        let block = format!("{}:\n\n{code}", sentence(heading));
        match room.checked_sub(block.len() + 2 + (block.lines().count() + 1) * indent) {
            Some(left) => {
                room = left;
                blocks.push(block);
            }
            None => cut.push(edit.stack.as_str()),
        }
    }
    cut.dedup();
    if !cut.is_empty() {
        blocks.push(format!("*Code for {} is {TO_FIT}; `stackseam check` prints it.*", sentence(&series(cut))));
    }
    joined(blocks)
}

/// CloudFormation's own words, which people search for.
pub fn refusal(problem: &Problem<'_>) -> String {
    let answer = wording::refusal(problem).map(|text| sentence(&format!("`{}`", text.replace('`', "'"))));
    let verb = if problem.first().severity == Severity::Error { "will" } else { "may" };
    answer.map(|text| format!("CloudFormation {verb} answer: {text}")).unwrap_or_default()
}

pub fn advice(problem: &Problem<'_>, room: usize) -> String {
    joined([fix(problem), edits(&code::of_problem(problem), 0, room)])
}

pub fn fix(problem: &Problem<'_>) -> String {
    match wording::fix(problem) {
        "" => String::new(),
        fix => format!("**What to do.** {}", sentence(fix)),
    }
}

/// Where the first finding lies.
pub fn locations(problem: &Problem<'_>) -> String {
    let first = problem.first();
    let source =
        first.source.iter().map(|source| format!("{}: the source", quoted(format!("{}:{}", source.file, source.line))));
    let locations = first.locations.iter().take(MOST_LOCATIONS).map(|location| {
        format!(
            "{} in the {}: {}",
            quoted(format!("{}:{}", location.file, location.line)),
            location.side.name(),
            location.role
        )
    });
    let more =
        (first.locations.len() > MOST_LOCATIONS).then(|| counted(first.locations.len() - MOST_LOCATIONS, "more place"));
    source.chain(locations).chain(more).map(|line| format!("- {}", sentence(&line))).collect::<Vec<_>>().join("\n")
}

/// A line for each finding.
pub fn subjects(problem: &Problem<'_>, fingerprints: bool, room: usize) -> String {
    let one_environment = problem.findings.iter().all(|finding| finding.environment == problem.first().environment);
    let lines = problem.findings.iter().map(|finding| {
        let mut line = format!("{} in {}", quoted(&finding.subject), quoted(&finding.stack));
        if !one_environment {
            line += &format!(" ({})", quoted(&finding.environment));
        }
        if !finding.consumers.is_empty() {
            line += &format!(", affecting {}", series(&finding.consumers));
        }
        if fingerprints {
            line += &format!("; fingerprint {}", quoted(&finding.fingerprint));
        }
        format!("- {}", sentence(&line))
    });
    fitted(lines, "\n", "finding", room)
}
