//! A deploy to an environment updates only that environment's stacks, so only their faults count.

use crate::analysis::config::DeploymentEnvironment;
use crate::analysis::eval::Stack;
use crate::analysis::report::{Report, Severity};
use crate::analysis::rules::{Draft, Lock, Update};
use crate::analysis::seams::Import;

fn holds(environment: &DeploymentEnvironment, stack: &Stack) -> bool {
    environment.has_stack(&stack.root().label)
}

pub(super) fn narrow_drafts(drafts: &mut Vec<Draft>, update: Update<'_>, environment: &DeploymentEnvironment) {
    drafts.retain(|draft| holds(environment, &draft.stack));
    for draft in drafts.iter_mut().filter(|draft| draft.severity == Severity::Error) {
        if draft.lock.as_ref().is_some_and(|lock| may_be_lifted(lock, update, environment)) {
            draft.severity = Severity::Warning;
            draft.message += " That holds unless the importers, which are not among the environment's stacks, have been deployed since.";
        }
    }
}

/// Whether each importer lets go in the head, and is deployed apart from the environment.
fn may_be_lifted(lock: &Lock, update: Update<'_>, environment: &DeploymentEnvironment) -> bool {
    let lets_go_elsewhere = |import: &Import| {
        let mut in_head = update.head.stack(import.stack.key()).into_iter().flat_map(Import::all);
        !holds(environment, &import.stack) && in_head.all(|later| later.name() != import.name())
    };
    lock.foreign.is_empty() && !lock.importers.is_empty() && lock.importers.iter().all(lets_go_elsewhere)
}

pub(super) fn narrow_report(report: &mut Report, update: Update<'_>, environment: &DeploymentEnvironment) {
    let (own, others): (Vec<_>, Vec<_>) = update.head.stacks.iter().partition(|stack| holds(environment, stack));
    let others: foldhash::HashSet<_> = others.iter().map(|stack| &stack.name).collect();
    report.stacks = own.len();
    report.unchecked.retain(|entry| !others.contains(&entry.stack));
    for finding in report.findings.iter_mut().chain(&mut report.preexisting).chain(&mut report.suppressed) {
        finding.deployment_environment = Some(environment.name.clone());
    }
}
