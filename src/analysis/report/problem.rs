//! Findings grouped by their cause, which is how people read them.

use std::collections::BTreeSet;

use super::catalogue::Rule;
use super::finding::Finding;
use crate::analysis::text::{digest, quoted, series};

/// Findings that share a cause. There is always at least one.
#[derive(Debug, Clone)]
pub struct Problem<'a> {
    pub findings: Vec<&'a Finding>,
}

/// Groups findings by cause, keeping their order.
pub fn problems(findings: &[Finding]) -> Vec<Problem<'_>> {
    let mut indexes = foldhash::HashMap::default();
    let mut problems: Vec<Problem<'_>> = Vec::new();
    for finding in findings {
        let index = *indexes.entry((problem_key(finding), finding.severity)).or_insert(problems.len());
        match problems.get_mut(index) {
            Some(problem) => problem.findings.push(finding),
            None => problems.push(Problem { findings: vec![finding] }),
        }
    }
    problems
}

fn problem_key(finding: &Finding) -> String {
    match &finding.cause {
        Some(cause) => digest([finding.rule.as_str(), &cause.to_string()]),
        // One template that is deployed to several environments has one fault.
        None => {
            let file = finding.locations.first().map_or(&finding.stack, |location| &location.file);
            digest([finding.rule.as_str(), file, &finding.subject])
        }
    }
}

impl<'a> Problem<'a> {
    pub fn first(&self) -> &'a Finding {
        self.findings[0]
    }

    pub fn rule(&self) -> Option<&'static Rule> {
        self.first().catalogue_entry()
    }

    /// It stays the same from one push to the next while the cause does, however many findings that has.
    #[cfg(feature = "service")]
    pub fn key(&self) -> String {
        problem_key(self.first())
    }

    /// What breaks and why, in a sentence or two.
    pub fn headline(&self) -> String {
        let first = self.first();
        match (&first.cause, self.rule()) {
            _ if self.findings.len() == 1 => first.message.to_string(),
            (Some(cause), Some(rule)) => {
                let stacks: BTreeSet<_> = self.findings.iter().map(|finding| &finding.stack).collect();
                format!("In {}, {} {}. {cause}", series(stacks), self.findings.len(), rule.many)
            }
            _ => {
                let placed = |other: &&Finding| format!("{} in {}", quoted(&other.stack), quoted(&other.environment));
                let others: Vec<_> = self.findings[1..].iter().map(placed).take(4).collect();
                let more = if self.findings.len() > others.len() + 1 { ", and more" } else { "" };
                format!("{} The same goes for {}{more}.", first.message, others.join(", "))
            }
        }
    }

    /// The names of the stacks that the findings affect.
    pub fn consumers(&self) -> BTreeSet<String> {
        self.findings.iter().flat_map(|finding| &finding.consumers).map(ToString::to_string).collect()
    }
}
