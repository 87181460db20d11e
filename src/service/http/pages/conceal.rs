//! A stored review may name stacks and pull requests of other repositories. This takes out those that its present
//! reader cannot read. A name stays only if its repository is known to be readable, so a repository stays hidden when
//! it has since been renamed or removed, or the two are no longer in one installation.

use std::collections::HashSet;

use super::request::PageRequest;
use crate::analysis::report::{Finding, Message, Origin, Part, Report, StackRef};
use crate::service::model::Repository;

/// These words follow "The open pull request" in place of its name.
const HIDDEN_PULL_REQUEST: &str = "in another repository";

pub struct Concealer {
    readable: HashSet<String>,
}

impl Concealer {
    /// Makes one for the reviews of `shown`, a repository that the viewer can read.
    pub async fn new(request: &PageRequest, shown: &Repository) -> anyhow::Result<Self> {
        let listed = request.app.store.repository_names(&request.viewer.repositories, shown.id).await?;
        Ok(Self { readable: listed.into_iter().chain([shown.full_name.clone()]).collect() })
    }

    pub fn report(&self, report: &mut Report) {
        let Report { findings, preexisting, suppressed, plan, .. } = report;
        findings.iter_mut().chain(preexisting).chain(suppressed).for_each(|finding| self.finding(finding));
        for step in plan {
            self.message(&mut step.title);
            self.stacks(&mut step.deploy);
        }
    }

    fn finding(&self, finding: &mut Finding) {
        let in_message = self.message(&mut finding.message);
        let in_cause = finding.cause.as_mut().is_some_and(|cause| self.message(cause));
        let in_consumers = self.stacks(&mut finding.consumers);
        if in_message || in_cause || in_consumers {
            // CloudFormation's own words repeat the same names, with nothing to mark them.
            finding.refusal = None;
        }
    }

    /// Returns whether it hid anything.
    pub fn message(&self, message: &mut Message) -> bool {
        let mut hid = false;
        for part in &mut message.0 {
            *part = Part::Text(match part {
                Part::Stack(stack) if self.hides(stack) => StackRef::HIDDEN.to_string(),
                Part::PullRequest(pull) if !self.readable.contains(&pull.repository) => HIDDEN_PULL_REQUEST.to_owned(),
                _ => continue,
            });
            hid = true;
        }
        hid
    }

    fn stacks(&self, stacks: &mut [StackRef]) -> bool {
        let mut hid = false;
        for stack in stacks.iter_mut().filter(|stack| self.hides(stack)) {
            *stack = StackRef::HIDDEN;
            hid = true;
        }
        hid
    }

    fn hides(&self, stack: &StackRef) -> bool {
        matches!(&stack.origin, Origin::Repository(repository) if !self.readable.contains(repository))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::report::{PullRequestRef, Step};
    use crate::render::samples::{renamed, report};

    fn stack_in(repository: &str) -> StackRef {
        StackRef { name: "till".to_owned(), origin: Origin::Repository(repository.to_owned()) }
    }

    fn concealer() -> Concealer {
        Concealer { readable: HashSet::from(["acme/site".to_owned()]) }
    }

    #[test]
    fn only_what_is_known_to_be_readable_stays() {
        let pull = |repository: &str| Part::PullRequest(PullRequestRef { repository: repository.into(), number: 3 });
        let stacks = [stack_in("acme/site"), stack_in("acme/vault"), StackRef::reviewed("ours in a/b")];
        let mut message = Message::series(&stacks) + "; " + pull("acme/site") + ", one " + pull("acme/vault");
        assert!(concealer().message(&mut message));
        assert_eq!(
            message.to_string(),
            "`till in acme/site`, a stack in another repository and `ours in a/b`; `acme/site#3`, one in another repository"
        );
    }

    #[test]
    fn every_part_of_a_report_is_covered_and_only_a_finding_that_lost_a_name_loses_its_refusal() {
        let hidden = || vec![stack_in("acme/vault")];
        let mut report = Report {
            preexisting: vec![Finding { cause: Some(Message::series(&hidden())), ..renamed("b") }],
            suppressed: vec![Finding { message: Message::series(&hidden()), ..renamed("c") }],
            plan: vec![Step { title: Message::series(&hidden()), deploy: hidden(), ..Step::default() }],
            ..report(vec![Finding { consumers: hidden(), ..renamed("a") }, renamed("own")])
        };
        concealer().report(&mut report);
        assert!(!format!("{report:?}").contains("vault") && !format!("{report:?}").contains("till"));
        let findings = report.findings.iter().chain(&report.preexisting).chain(&report.suppressed);
        assert_eq!(findings.map(|finding| finding.refusal.is_some()).collect::<Vec<_>>(), [false, true, false, false]);
    }
}
