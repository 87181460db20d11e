//! Sentences that several formats share. Users' text in them stands between backticks, as in a report.

use std::collections::BTreeSet;

use crate::analysis::report::catalogue::{
    Concern, DATA_LOSS, EXPORT_RENAMED, EXPORT_VALUE_CHANGED, NAME_BLOCKS_REPLACEMENT, NAME_TAKEN,
};
use crate::analysis::report::{Finding, Problem, Report, Severity, Step, Unchecked, UncheckedCode};
use crate::analysis::text::{agreeing, counted, printable, quoted, series, shortened};

const LONGEST_ORDER: usize = 20;
const SUBJECTS_IN_ANNOTATION: usize = 10;

/// The outcome as a title, without users' text.
pub fn verdict(report: &Report) -> String {
    let cure = report.partial().and_then(|coverage| coverage.cure.as_ref());
    verdict_at(report, "") + &cure.map(|cure| format!(" To check more, {}.", cure.brief)).unwrap_or_default()
}

/// For a review that saw too little: which changed stacks went unchecked, and the cure.
pub fn gap(report: &Report) -> Option<String> {
    let coverage = report.partial()?;
    let changed = (!coverage.changed.is_empty()).then(|| {
        let verb = agreeing(coverage.changed.len(), "changes", "change");
        format!("{} {verb}, with seams that could not be checked.", series(&coverage.changed))
    });
    let cure = coverage.cure.as_ref().map_or("The unchecked entries say why.", |cure| &cure.sentence);
    Some(changed.into_iter().chain([cure.to_owned()]).collect::<Vec<_>>().join(" "))
}

/// The outcome, naming the stacks that have errors and the cause.
pub fn verdict_with_stacks(report: &Report) -> String {
    let stacks: BTreeSet<_> = report.errors().map(|error| &error.stack).collect();
    verdict_at(report, &format!(" at {}", series(stacks))) + &leading_cause(report).unwrap_or_default()
}

/// The cause of the first error or, where there is no error, of a loss of data.
pub fn leading_cause(report: &Report) -> Option<String> {
    let Some(error) = report.errors().next() else {
        let is_loss = |finding: &&Finding| finding.rule == DATA_LOSS.id && finding.severity == Severity::Warning;
        return Some(format!(" Data may be lost: {}", report.findings.iter().find(is_loss)?.cause.as_ref()?));
    };
    // The other rules' causes make sense only after their own messages.
    let rules = [&EXPORT_RENAMED, &EXPORT_VALUE_CHANGED, &NAME_BLOCKS_REPLACEMENT, &NAME_TAKEN];
    let stands_alone = rules.iter().any(|rule| rule.id == error.rule);
    Some(format!(" {}", error.cause.as_ref().filter(|_| stands_alone)?))
}

fn verdict_at(report: &Report, at_stacks: &str) -> String {
    let errors: Vec<_> = report.errors().collect();
    if let Some(first) = errors.first() {
        let alike = errors.iter().filter(|error| error.rule == first.rule).count();
        let what = match first.catalogue_entry() {
            Some(rule) if alike == 1 => lower_first(rule.title),
            Some(rule) => format!("{alike} {}", rule.many),
            None => counted(alike, "error"),
        };
        let more = match errors.len() - alike {
            0 => String::new(),
            more => format!(", and {}", counted(more, "more error")),
        };
        let partly = partly_checked(report).map(|clause| format!(" {clause}.")).unwrap_or_default();
        return format!("The deploy will fail{at_stacks}: {what}{more}.{partly}");
    }
    if let Some(clause) = partly_checked(report) {
        let warnings = Some(report.count(Severity::Warning)).filter(|count| *count > 0);
        let found = warnings.map_or("or warning".to_owned(), |count| format!("and {}", counted(count, "warning")));
        let waived = Some(report.suppressed.len()).filter(|count| *count > 0);
        let waived =
            waived.map(|count| format!("; {} {} waived", counted(count, "finding"), agreeing(count, "is", "are")));
        return format!("{clause}. What could be checked has no new error {found}{}.", waived.unwrap_or_default());
    }
    let stacks = counted(report.stacks, "stack");
    let mut verdict = match report.count(Severity::Warning) {
        0 => format!("No new error or warning in {stacks}"),
        warnings => format!("No new error in {stacks}, but {} to look at", counted(warnings, "warning")),
    };
    if let waived @ 1.. = report.suppressed.len() {
        verdict += &format!("; {} {} waived", counted(waived, "finding"), agreeing(waived, "is", "are"));
    }
    if let unchecked @ 1.. = unchecked(report).len() {
        verdict += &format!("; {} could not be checked", counted(unchecked, "thing"));
    }
    verdict + "."
}

pub fn partly_checked(report: &Report) -> Option<String> {
    let coverage = report.partial()?;
    let verb = agreeing(coverage.unchecked, "has", "have");
    Some(format!(
        "Only partly checked: {} of {} {verb} unchecked seams",
        coverage.unchecked,
        counted(coverage.stacks, "stack")
    ))
}

fn lower_first(phrase: &str) -> String {
    let mut chars = phrase.chars();
    chars.next().into_iter().flat_map(char::to_lowercase).chain(chars).collect()
}

/// Whether the report's plan, if it has one, is the answer to this problem.
pub fn is_for_the_plan(problem: &Problem<'_>) -> bool {
    problem.first().severity == Severity::Error
        && problem.rule().is_some_and(|rule| rule.concern == Concern::LockedExport)
}

/// Whether a comment on this problem is the place for the plan, or for the reason why there is none.
pub fn may_carry_the_plan(problem: &Problem<'_>) -> bool {
    is_for_the_plan(problem) || problem.rule().is_some_and(|rule| rule.concern == Concern::Resource)
}

/// The reasons why there is no plan.
pub fn no_plan(report: &Report) -> Vec<&Unchecked> {
    report.unchecked.iter().filter(|entry| entry.code == UncheckedCode::NoPlan).collect()
}

/// What could not be judged, apart from the plan.
pub fn unchecked(report: &Report) -> Vec<&Unchecked> {
    report.unchecked.iter().filter(|entry| entry.code != UncheckedCode::NoPlan).collect()
}

pub fn unchecked_line(entry: &Unchecked) -> String {
    match entry.stack.as_str() {
        "" => entry.reason.clone(),
        stack => format!("{}: {}", quoted(stack), entry.reason),
    }
}

/// What to do. Where the findings each have their own advice, the rule's stands for them all.
pub fn fix<'a>(problem: &Problem<'a>) -> &'a str {
    let first = problem.first();
    let shared = problem.findings.iter().all(|finding| finding.fix == first.fix || finding.subject == first.subject);
    problem.rule().filter(|_| !shared).map_or(&first.fix, |rule| rule.way_through)
}

pub fn has_several_subjects(problem: &Problem<'_>) -> bool {
    problem.findings.iter().any(|finding| finding.subject != problem.first().subject)
}

/// "Deploy `a`, then `b`."
pub fn deploy_order(step: &Step) -> Option<String> {
    let mut stacks: Vec<_> = step.deploy.iter().take(LONGEST_ORDER).map(quoted).collect();
    if step.deploy.len() > LONGEST_ORDER {
        stacks.push(format!("{} more", step.deploy.len() - LONGEST_ORDER));
    }
    (!stacks.is_empty()).then(|| format!("Deploy {}.", stacks.join(", then ")))
}

/// A problem as plain text, for a check run's annotation or a workflow command.
pub fn annotation(problem: &Problem<'_>) -> String {
    let mut lines = vec![problem.headline()];
    if has_several_subjects(problem) {
        lines.extend(
            problem
                .findings
                .iter()
                .take(SUBJECTS_IN_ANNOTATION)
                .map(|finding| format!("- {}", quoted(&finding.subject))),
        );
        if problem.findings.len() > SUBJECTS_IN_ANNOTATION {
            lines.push(format!("- and {} more", problem.findings.len() - SUBJECTS_IN_ANNOTATION));
        }
    }
    if !problem.consumers().is_empty() {
        lines.push(format!("Stacks affected: {}", series(problem.consumers())));
    }
    lines.extend(refusal(problem).map(|text| format!("CloudFormation would answer: {text}")));
    lines.push(format!("What to do: {}", fix(problem)));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

/// CloudFormation's answer to the first finding. Users' text in it is not between backticks.
pub fn refusal(problem: &Problem<'_>) -> Option<String> {
    problem.first().refusal.as_ref().map(|text| printable(&shortened(text, 1000)))
}
