//! From stored JSON back to a report. What only the check and the comments needed, such as the graph, is not stored.

use std::collections::BTreeMap;

use serde_json::Result;

use super::{legacy, stored};
use crate::analysis::report::{
    Clues, Code, Command, Coverage, Cure, Edit, EditPlace, Excerpt, Finding, Language, Location, Message, Origin, Part,
    PullRequestRef, Report, Severity, SideName, SourceLine, StackRef, Step, Syntax, Unchecked, Waiver,
};

pub fn read_report(json: &str) -> Result<Report> {
    let report: stored::Report = serde_json::from_str(json)?;
    let unchecked = |entry: stored::Unchecked| Unchecked::new(entry.code.into(), entry.stack, entry.reason);
    // The brief form of the cure is for the title, which is stored by itself.
    let coverage = |stored::Coverage { stacks, unchecked, changed, cure, .. }| Coverage {
        stacks,
        unchecked,
        changed,
        cure: cure.map(|sentence| Cure { brief: String::new(), sentence }),
    };
    Ok(Report {
        findings: report.findings.into_iter().map(finding).collect(),
        preexisting: report.preexisting.into_iter().map(finding).collect(),
        suppressed: report.suppressed.into_iter().map(finding).collect(),
        unchecked: report.unchecked.into_iter().map(unchecked).collect(),
        plan: report.plan.into_iter().map(step).collect(),
        stacks: report.stacks,
        coverage: report.coverage.map(coverage),
        ..Report::default()
    })
}

pub fn read_excerpts(json: &str) -> Result<BTreeMap<String, Vec<Excerpt>>> {
    let excerpts: stored::Excerpts = serde_json::from_str(json)?;
    let excerpt = |stored::Excerpt { first_line, lines }| Excerpt { first_line, lines };
    Ok(excerpts.into_iter().map(|(fingerprint, each)| (fingerprint, each.into_iter().map(excerpt).collect())).collect())
}

/// Reads the message of a row of `findings`. During a rolling upgrade the older release may rewrite the text and leave
/// the parts as they were, so the parts count only while they still spell the text.
pub fn read_message(text: &str, parts: Option<&str>) -> Message {
    let typed = parts.and_then(|json| serde_json::from_str(json).ok()).map(message);
    typed.filter(|typed| typed.to_string() == text).unwrap_or_else(|| legacy::message(text))
}

fn finding(mut finding: stored::Finding) -> Finding {
    let waiver = match finding.parts.as_mut().and_then(|parts| parts.waiver.take()) {
        Some(stored::Waiver::Ignored { until, reason }) => Some(Waiver::Ignored { until, reason: Some(reason) }),
        Some(stored::Waiver::Accepted { login, date, reason }) => Some(Waiver::Accepted { login, date, reason }),
        None => finding.waiver.map(Waiver::Written),
    };
    let (message, cause, consumers) = match finding.parts {
        Some(parts) => {
            (message(parts.message), parts.cause.map(message), parts.consumers.into_iter().map(stack).collect())
        }
        None => (
            legacy::message(&finding.message),
            finding.cause.as_deref().map(legacy::message),
            finding.consumers.iter().map(|label| legacy::stack(label)).collect(),
        ),
    };
    Finding {
        rule: finding.rule,
        severity: match finding.severity {
            stored::Severity::Note => Severity::Note,
            stored::Severity::Warning => Severity::Warning,
            stored::Severity::Error => Severity::Error,
        },
        environment: finding.environment,
        deployment_environment: finding.deployment_environment,
        stack: finding.stack,
        subject: finding.subject,
        fingerprint: finding.fingerprint,
        message,
        consumers,
        locations: finding.locations.into_iter().map(location).collect(),
        source: finding.source.map(|stored::SourceLine { file, line }| SourceLine { file, line }),
        fix: finding.fix,
        refusal: finding.refusal,
        cause,
        edits: finding.edits.into_iter().map(edit).collect(),
        waiver,
        suggestion: None,
        clues: Clues::default(),
    }
}

fn step(step: stored::Step) -> Step {
    let (title, deploy) = match step.parts {
        Some(parts) => (message(parts.title), parts.deploy.into_iter().map(stack).collect()),
        None => (legacy::message(&step.title), step.deploy.iter().map(|label| legacy::stack(label)).collect()),
    };
    let (edits, command) = (step.edits.into_iter().map(edit).collect(), step.command.map(Command::Written));
    Step { title, edits, deploy, command, remarks: step.remarks }
}

fn message(parts: Vec<stored::Part>) -> Message {
    let part = |part| match part {
        stored::Part::Text(text) => Part::Text(text),
        stored::Part::Stack(named) => Part::Stack(stack(named)),
        stored::Part::PullRequest { repository, number } => Part::PullRequest(PullRequestRef { repository, number }),
    };
    Message(parts.into_iter().map(part).collect())
}

fn stack(stack: stored::Stack) -> StackRef {
    match stack {
        stored::Stack::Reviewed { name } => StackRef { name, origin: Origin::Reviewed },
        stored::Stack::TargetBranch { name } => StackRef { name, origin: Origin::TargetBranch },
        stored::Stack::Repository { name, repository } => StackRef { name, origin: Origin::Repository(repository) },
        stored::Stack::Hidden => StackRef::HIDDEN,
    }
}

fn location(stored::Location { side, file, line, role }: stored::Location) -> Location {
    let side = match side {
        stored::Side::Base => SideName::Base,
        stored::Side::Head => SideName::Head,
    };
    Location { side, file, line, role, artifact: String::new(), excerpt: Excerpt::default() }
}

fn edit(stored::Edit { stack, language, code }: stored::Edit) -> Edit {
    // Code in a language that only a newer release knows is shown like a template's, as a block of its own.
    let mut known = Language::ALL.map(Syntax::Cdk).into_iter().chain([Syntax::Json]);
    let syntax = known.find(|syntax| syntax.name() == language).unwrap_or(Syntax::Yaml);
    Edit { stack, place: EditPlace::Added, code: Code::Written(syntax, code) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::write::{write_message, write_report};
    use super::*;
    use crate::analysis::report::{Action, CdkChange, TemplateFile, UncheckedCode};
    use crate::render::{json as report_1, samples};

    fn named(name: &str, origin: Origin) -> StackRef {
        StackRef { name: name.to_owned(), origin }
    }

    /// It has every field, and a stack of its own whose name looks like another repository's.
    fn full_report() -> Report {
        let stacks = vec![
            StackRef::reviewed("shop in a/b"),
            named("web", Origin::TargetBranch),
            named("till", Origin::Repository("acme/vault".into())),
            StackRef::HIDDEN,
        ];
        let pull = Part::PullRequest(PullRequestRef { repository: "acme/site".into(), number: 7 });
        let code = Code::Cdk(Language::Python, CdkChange::Expression(json!("a")));
        let edits = vec![Edit { stack: "Shared".into(), place: EditPlace::Value("`Value` of `Out`".into()), code }];
        let finding = Finding {
            message: Message::series(&stacks) + " and " + pull,
            cause: Some(Message::series(&stacks[2..])),
            consumers: stacks.clone(),
            source: Some(SourceLine { file: "app.py".into(), line: 3 }),
            edits: edits.clone(),
            waiver: Some(Waiver::RuleOff),
            ..samples::renamed("old")
        };
        let template =
            TemplateFile { artifact: "templates".into(), file: "a.yaml".into(), folder: None, digest: String::new() };
        let command = Some(Command::Actions(vec![Action::Deploy { stack: "a".into(), region: None, template }]));
        Report {
            preexisting: vec![samples::renamed("older")],
            suppressed: vec![samples::renamed("oldest")],
            unchecked: vec![Unchecked::new(UncheckedCode::Macro, "a", "Why.".into())],
            coverage: Some(Coverage {
                stacks: 2,
                unchecked: 1,
                changed: vec!["a".into()],
                cure: Some(Cure::processed("a.yaml")),
            }),
            plan: vec![Step {
                title: Message::series(&stacks),
                edits,
                deploy: stacks,
                command,
                remarks: vec!["So.".into()],
            }],
            ..samples::report(vec![finding])
        }
    }

    fn as_report_1(report: &Report) -> Value {
        json!(report_1::Report::from(report))
    }

    #[test]
    fn the_stored_form_is_json_report_1_with_parts() {
        let mut stored: Value = serde_json::from_str(&write_report(&full_report()).unwrap()).unwrap();
        let parts = ["findings", "preexisting", "suppressed", "plan"]
            .map(|list| stored[list][0].as_object_mut().unwrap().remove("parts").unwrap());
        assert_eq!(stored, as_report_1(&full_report()));

        let (till, hidden) = (
            json!({ "origin": "repository", "name": "till", "repository": "acme/vault" }),
            json!({ "origin": "hidden" }),
        );
        let consumers = json!([
            { "origin": "reviewed", "name": "shop in a/b" }, { "origin": "target_branch", "name": "web" }, till, hidden
        ]);
        assert_eq!((&parts[0]["consumers"], &parts[3]["deploy"]), (&consumers, &consumers));
        assert_eq!(parts[0]["cause"], json!([{ "stack": till }, { "text": " and " }, { "stack": hidden }]));
        assert_eq!(parts[0]["message"][8], json!({ "pull_request": { "repository": "acme/site", "number": 7 } }));
    }

    #[test]
    fn a_report_reads_back_with_its_parts() {
        let (written, read) = (full_report(), read_report(&write_report(&full_report()).unwrap()).unwrap());
        assert_eq!(as_report_1(&read), as_report_1(&written));
        let typed = |Report { findings, plan, .. }: Report| {
            let (finding, step) = (findings[0].clone(), plan[0].clone());
            (finding.message, finding.cause, finding.consumers, step.title, step.deploy)
        };
        assert_eq!(typed(read), typed(written));
    }

    #[test]
    fn parts_that_an_older_release_left_stale_give_way_to_the_text() {
        let own = Message::from("`shop in a/b` is ours.");
        let parts = write_message(&own).unwrap();
        assert_eq!(read_message("`shop in a/b` is ours.", Some(&parts)), own);
        let rewritten = read_message("`till in acme/vault` imports it.", Some(&parts));
        assert!(rewritten.0.contains(&Part::Stack(named("till", Origin::Repository("acme/vault".into())))));
    }
}
