//! Reports for the tests of what shows them.

use crate::analysis::report::{Clues, Excerpt, Finding, Location, Report, Severity, SideName, StackRef};

pub fn location(side: SideName, file: &str, line: usize) -> Location {
    let (role, artifact) = ("the export".to_owned(), "templates".to_owned());
    Location { side, file: file.to_owned(), line, role, artifact, excerpt: Excerpt::default() }
}

pub fn renamed(export: &str) -> Finding {
    Finding {
        rule: "export-renamed".into(),
        severity: Severity::Error,
        environment: "111111111111/eu-west-1".into(),
        deployment_environment: None,
        stack: "Shared".into(),
        subject: export.into(),
        fingerprint: crate::analysis::text::digest([export]),
        message: format!("The export `{export}` is renamed.").into(),
        consumers: vec![StackRef::reviewed("Site")],
        locations: vec![location(SideName::Base, "network.yaml", 11)],
        source: None,
        fix: "Keep the old name.".into(),
        refusal: Some(format!("Cannot delete export {export}")),
        cause: None,
        edits: Vec::new(),
        waiver: None,
        suggestion: None,
        clues: Clues::default(),
    }
}

pub fn report(findings: Vec<Finding>) -> Report {
    Report { findings, stacks: 2, ..Report::default() }
}
