//! From a report to its stored JSON.

use serde_json::Result;

use super::stored;
use crate::analysis::report::{
    Finding, Location, Message, Origin, Part, Report, Severity, SideName, StackRef, Step, Unchecked, Waiver,
};
use crate::render::code::WrittenEdit;

pub fn write_report(report: &Report) -> Result<String> {
    serde_json::to_string(&stored::Report {
        version: 1,
        findings: report.findings.iter().map(finding).collect(),
        preexisting: report.preexisting.iter().map(finding).collect(),
        suppressed: report.suppressed.iter().map(finding).collect(),
        unchecked: report.unchecked.iter().map(unchecked).collect(),
        plan: report.plan.iter().map(step).collect(),
        stacks: report.stacks,
        coverage: report.coverage.as_ref().map(|coverage| stored::Coverage {
            stacks: coverage.stacks,
            unchecked: coverage.unchecked,
            changed: coverage.changed.clone(),
            partial: coverage.is_partial(),
            cure: coverage.cure.as_ref().map(|cure| cure.sentence.clone()),
        }),
    })
}

pub fn write_excerpts(report: Option<&Report>) -> Result<String> {
    let excerpt = |Location { excerpt, .. }: &Location| stored::Excerpt {
        first_line: excerpt.first_line,
        lines: excerpt.lines.clone(),
    };
    let findings =
        report.iter().flat_map(|report| [&report.findings, &report.suppressed, &report.preexisting]).flatten();
    let excerpts: stored::Excerpts = findings
        .map(|finding| (finding.fingerprint.clone(), finding.locations.iter().map(excerpt).collect()))
        .collect();
    serde_json::to_string(&excerpts)
}

/// Writes the value of `findings.message_parts`.
pub fn write_message(message: &Message) -> Result<String> {
    serde_json::to_string(&parts(message))
}

fn finding(finding: &Finding) -> stored::Finding {
    stored::Finding {
        rule: finding.rule.clone(),
        severity: match finding.severity {
            Severity::Note => stored::Severity::Note,
            Severity::Warning => stored::Severity::Warning,
            Severity::Error => stored::Severity::Error,
        },
        environment: finding.environment.clone(),
        deployment_environment: finding.deployment_environment.clone(),
        stack: finding.stack.clone(),
        subject: finding.subject.clone(),
        fingerprint: finding.fingerprint.clone(),
        message: finding.message.to_string(),
        consumers: finding.consumers.iter().map(StackRef::to_string).collect(),
        locations: finding.locations.iter().map(location).collect(),
        source: finding
            .source
            .as_ref()
            .map(|source| stored::SourceLine { file: source.file.clone(), line: source.line }),
        fix: finding.fix.clone(),
        refusal: finding.refusal.clone(),
        cause: finding.cause.as_ref().map(Message::to_string),
        edits: finding.edits.iter().map(WrittenEdit::in_finding).map(edit).collect(),
        waiver: finding.waiver.as_ref().map(ToString::to_string),
        parts: Some(stored::FindingParts {
            message: parts(&finding.message),
            cause: finding.cause.as_ref().map(parts),
            consumers: finding.consumers.iter().map(stack).collect(),
            waiver: match finding.waiver.clone() {
                Some(Waiver::Ignored { until, reason: Some(reason) }) => {
                    Some(stored::Waiver::Ignored { until, reason })
                }
                Some(Waiver::Accepted { login, date, reason }) => {
                    Some(stored::Waiver::Accepted { login, date, reason })
                }
                _ => None,
            },
        }),
    }
}

fn step(step: &Step) -> stored::Step {
    stored::Step {
        title: step.title.to_string(),
        edits: step.edits.iter().map(WrittenEdit::in_step).map(edit).collect(),
        deploy: step.deploy.iter().map(StackRef::to_string).collect(),
        command: step.command.as_ref().map(ToString::to_string),
        remarks: step.all_remarks(),
        parts: Some(stored::StepParts { title: parts(&step.title), deploy: step.deploy.iter().map(stack).collect() }),
    }
}

fn parts(message: &Message) -> Vec<stored::Part> {
    let part = |part: &Part| match part {
        Part::Text(text) => stored::Part::Text(text.clone()),
        Part::Stack(named) => stored::Part::Stack(stack(named)),
        Part::PullRequest(pull) => {
            stored::Part::PullRequest { repository: pull.repository.clone(), number: pull.number }
        }
    };
    message.0.iter().map(part).collect()
}

fn stack(stack: &StackRef) -> stored::Stack {
    let name = stack.name.clone();
    match &stack.origin {
        Origin::Reviewed => stored::Stack::Reviewed { name },
        Origin::TargetBranch => stored::Stack::TargetBranch { name },
        Origin::Repository(repository) => stored::Stack::Repository { name, repository: repository.clone() },
        Origin::Hidden => stored::Stack::Hidden,
    }
}

fn location(location: &Location) -> stored::Location {
    let side = match location.side {
        SideName::Base => stored::Side::Base,
        SideName::Head => stored::Side::Head,
    };
    stored::Location { side, file: location.file.clone(), line: location.line, role: location.role.clone() }
}

fn edit(edit: WrittenEdit) -> stored::Edit {
    stored::Edit { stack: edit.stack, language: edit.syntax.name().to_owned(), code: edit.code }
}

fn unchecked(entry: &Unchecked) -> stored::Unchecked {
    stored::Unchecked { code: entry.code.id().to_owned(), stack: entry.stack.clone(), reason: entry.reason.clone() }
}
