//! Sorts what the rules found into what the head introduces, what the base has too and what is waived, and adds the plan.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::context::Context;
use super::finding::{explain, finding};
use super::ranking::ranked;
use crate::analysis::assembly::StackKey;
use crate::analysis::budget::Budgeted;
use crate::analysis::config::{Config, Ruling};
use crate::analysis::plan::{self, NoPlan};
use crate::analysis::report::{Finding, Graph, GraphNode, NamesByEnds, Report, Severity, Unchecked, UncheckedCode};
use crate::analysis::rules::{self, Draft, Identity, Judgment, Update};

/// Findings past this many get no excerpt, trace or code. No output shows more.
const MOST_EXPLAINED: usize = 1_000;
const MOST_SUGGESTIONS: usize = 25;

/// A finding that the head introduces, beside the draft that it was made from.
struct Introduced<'a> {
    finding: Finding,
    draft: &'a Draft,
}

impl Introduced<'_> {
    /// A plan is made only for a lock that is proven, and that the config leaves an error.
    fn needs_plan(&self) -> bool {
        self.draft.lock.is_some() && self.finding.severity.min(self.draft.severity) == Severity::Error
    }
}

pub(super) fn report(
    update: Update<'_>,
    judgment: Judgment,
    config: &Config,
    context: &Context<'_>,
) -> Budgeted<Report> {
    let drafts = ranked(judgment.drafts);
    let in_base = faults_of_base(update, &drafts)?;
    let mut report = Report { stacks: update.head.stacks.len(), unchecked: judgment.unchecked, ..Report::default() };
    let (mut introduced, mut seen) = (Vec::new(), HashSet::default());
    for draft in &drafts {
        let mut finding = finding(draft);
        let is_preexisting = in_base.get(&draft.identity()).is_some_and(|severity| *severity >= draft.severity);
        // Two builds of one app that state neither account nor region give their findings one fingerprint.
        if !seen.insert((finding.fingerprint.clone(), is_preexisting)) {
            continue;
        }
        match config.rule_on(&finding, context.today) {
            Ruling::Suppressed(waiver) => finding.waiver = Some(waiver),
            Ruling::Stands(severity) => {
                finding.severity = severity;
                finding.waiver = (context.waiver_for)(&finding);
            }
        }
        match (&finding.waiver, is_preexisting) {
            (Some(_), _) => report.suppressed.push(finding),
            (None, true) => report.preexisting.push(finding),
            (None, false) => introduced.push(Introduced { finding, draft }),
        }
    }
    introduced.sort_by_key(|new| Reverse(new.finding.severity));

    add_plan(&mut report, update, &drafts, &introduced, &judgment.changed_exporters);
    for (index, new) in introduced.iter_mut().take(MOST_EXPLAINED).enumerate() {
        let is_planned = !report.plan.is_empty() && new.needs_plan();
        explain(&mut new.finding, new.draft, update, context.checkout.as_deref());
        // A finding stands without its code, so the review is not refused if the plan used up the budget.
        new.finding.edits = plan::edits(new.draft, update.head, is_planned).unwrap_or_default();
        new.finding.suggestion = (index < MOST_SUGGESTIONS).then(|| plan::suggestion(new.draft)).flatten();
    }
    report.graph = broken_links(&introduced);
    report.findings = introduced.into_iter().map(|new| new.finding).collect();
    Ok(report)
}

/// What the base has wrong by itself. Only the roots with a finding in the head matter.
fn faults_of_base(update: Update<'_>, drafts: &[Draft]) -> Budgeted<HashMap<Identity, Severity>> {
    let roots: HashSet<_> =
        drafts.iter().filter(|draft| draft.lock.is_none()).map(|draft| &draft.stack.root().key).collect();
    let mut judgment = Judgment::default();
    if !roots.is_empty() {
        let stacks: Vec<_> =
            update.base.stacks.iter().filter(|stack| roots.contains(&stack.root().key)).cloned().collect();
        rules::standing(Update { head: update.base, ..update }, &stacks, &mut judgment)?;
    }
    Ok(ranked(judgment.drafts).iter().map(|draft| (draft.identity(), draft.severity)).collect())
}

/// Adds the plan, or an unchecked entry that says why there is none.
fn add_plan(
    report: &mut Report,
    update: Update<'_>,
    drafts: &[Draft],
    introduced: &[Introduced<'_>],
    changed_exporters: &HashSet<StackKey>,
) {
    let no_plan = |error: &Draft, NoPlan(clause)| {
        let reason = format!("No sequence of deploys could be proven: {clause}.");
        Unchecked::new(UncheckedCode::NoPlan, error.stack_name(), reason)
    };
    // The fingerprint also finds the drafts that were left out of `introduced` as copies.
    let wanted: HashSet<_> =
        introduced.iter().filter(|new| new.needs_plan()).map(|new| &new.finding.fingerprint).collect();
    let (planned, tolerated): (Vec<_>, Vec<_>) = drafts
        .iter()
        .filter(|draft| draft.severity == Severity::Error)
        .partition(|error| error.lock.is_some() && wanted.contains(&error.fingerprint()));
    let mut others = introduced.iter().filter(|new| new.finding.severity == Severity::Error && !new.needs_plan());
    let Some(first) = planned.first() else {
        return report
            .unchecked
            .extend(others.find_map(|new| Some(no_plan(new.draft, plan::beyond_ordering(new.draft)?))));
    };
    let locks: Vec<_> = planned.iter().filter_map(|error| error.lock.as_ref()).collect();
    match plan::plan(update, &locks, tolerated.iter().map(|error| error.identity()).collect(), changed_exporters) {
        Ok(steps) => {
            report.plan = steps;
            report.plan[0]
                .remarks
                .extend(others.next().map(|_| "These steps leave the other errors to be mended.".to_owned()));
        }
        Err(reason) => report.unchecked.push(no_plan(first, reason)),
    }
}

/// The links that errors and warnings break.
fn broken_links(introduced: &[Introduced<'_>]) -> Graph {
    let mut links = NamesByEnds::new();
    for Introduced { draft, .. } in introduced.iter().filter(|new| new.finding.severity > Severity::Note) {
        for (provider, consumer) in &draft.links {
            let node = |stack: String| GraphNode { environment: provider.environment().to_string(), stack };
            let ends = (node(provider.name.clone()), node(consumer.to_string()));
            links.entry(ends).or_default().insert(draft.subject.clone());
        }
    }
    Graph::new(BTreeSet::new(), links, true)
}
