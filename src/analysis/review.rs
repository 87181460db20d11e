//! The whole review: both sides are judged alike, and the difference is the head's.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::assembly::{Assembly, Root, assemble, pair};
use super::config::Ruling;
use super::eval::{Fuel, nested_paths};
use super::finding::{explain, finding};
use super::report::{Finding, NO_PLAN, Report, Severity, Unchecked};
use super::rules::{self, Case, Draft, Identity, Verdict};
use super::seams::{self, Estate};
use super::side::{Context, Side};
use super::{InputError, graph, limits, plan};

/// Findings past this many get no excerpt, trace or code. No output shows more.
const MOST_EXPLAINED: usize = 1_000;
const MOST_SUGGESTIONS: usize = 25;

/// Runs `work` with room for the deepest recursion that the limits allow. Untouched pages cost nothing.
pub(super) fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(512 << 20).spawn_scoped(scope, work);
        thread.expect("the system starts a thread").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(super) fn assembled(side: &Side, tag: &str) -> Result<Assembly, InputError> {
    let fuel = Fuel::full();
    assemble(side, tag, &|root| nested_paths(root, &fuel))
}

fn names(side: &Side) -> String {
    side.bundles.iter().map(|bundle| bundle.name.as_str()).collect::<Vec<_>>().join(", ")
}

pub(super) fn with_templates(side: &Side) -> Result<Assembly, InputError> {
    let assembly = assembled(side, "head")?;
    match assembly.roots.is_empty() {
        true => Err(InputError::new(names(side), "it holds no CloudFormation template and no CDK stack")),
        false => Ok(assembly),
    }
}

/// Without a base, every stack is new.
pub fn review(base: Option<&Side>, head: &Side, context: &Context) -> Result<Report, InputError> {
    with_room(|| {
        let mut old = base.map(|base| assembled(base, "base")).transpose()?.unwrap_or_default();
        let mut new = with_templates(head)?;
        pair(&mut old, &mut new);
        let (deployed, next) = (Estate::of(old.roots)?, Estate::of(new.roots)?);
        let case = Case { base: &deployed, head: &next, outside: &context.outside };
        let mut verdict = rules::judge(case);
        weigh_stored_defaults(case, &mut verdict)?;
        check_links(case, head)?;
        if verdict.overflowed {
            return Err(InputError::new(
                names(head),
                format!("it has more than {} findings, which is the limit", limits::FINDINGS),
            ));
        }
        verdict.unchecked.extend(new.unchecked);
        report(case, verdict, head, context)
    })
}

fn check_links(case: Case<'_>, head: &Side) -> Result<(), InputError> {
    if case.base.afford(0) && case.head.afford(0) {
        return Ok(());
    }
    let limit = limits::LINK_STEPS;
    Err(InputError::new(
        names(head),
        format!("following the links between its stacks takes more than {limit} steps, which is the limit"),
    ))
}

/// Deploy tools reuse the stored value of a parameter whose default changes, or they do not. An error must hold
/// either way.
fn weigh_stored_defaults(case: Case<'_>, verdict: &mut Verdict) -> Result<(), InputError> {
    if case.head.roots.iter().all(|stack| stack.root().stored.is_empty()) {
        return Ok(());
    }
    let fuel = Fuel::full();
    let roots = case.head.roots.iter().map(|stack| match stack.root() {
        root if root.stored.is_empty() => Ok(stack.clone()),
        root => seams::evaluate(Root { reuses_stored: true, ..root.clone() }, &fuel),
    });
    let reused = Estate::new(roots.collect::<Result<_, _>>()?);
    let mut other: BTreeMap<_, _> =
        surest(rules::judge(Case { head: &reused, ..case }).drafts).into_iter().map(|it| (it.identity(), it)).collect();
    let lower = |draft: &mut Draft, when: &str| {
        if draft.severity == Severity::Error {
            draft.severity = Severity::Warning;
            draft.message += &format!(" That holds only if the deploy {when}.");
        }
    };
    for draft in &mut verdict.drafts {
        if other.get(&draft.identity()).is_none_or(|it| it.severity < Severity::Error) {
            lower(draft, "applies a parameter's new default; most tools reuse the stored value");
        }
    }
    verdict.drafts.iter().for_each(|draft| drop(other.remove(&draft.identity())));
    for mut draft in other.into_values().filter(|draft| draft.severity == Severity::Error) {
        lower(&mut draft, "reuses a parameter's stored value, as most tools do");
        verdict.drafts.push(draft);
    }
    Ok(())
}

/// One draft for each identity, the most severe first.
fn surest(mut drafts: Vec<Draft>) -> Vec<Draft> {
    fn rank(draft: &Draft) -> impl Ord {
        (
            std::cmp::Reverse(draft.severity),
            draft.stack_name(),
            draft.stack.environment(),
            draft.rule.id,
            &draft.subject,
        )
    }
    drafts.sort_by(|a, b| rank(a).cmp(&rank(b)));
    let mut seen = HashSet::default();
    drafts.retain(|draft| seen.insert(draft.identity()));
    drafts
}

/// What the base has wrong by itself. Only stacks with a finding in the head matter.
fn already(case: Case<'_>, drafts: &[Draft]) -> HashMap<Identity, Severity> {
    let mut verdict = Verdict::default();
    let roots: HashSet<_> = drafts.iter().filter(|it| it.lock.is_none()).map(|it| &it.stack.root().key).collect();
    if !roots.is_empty() {
        let stacks: Vec<_> =
            case.base.stacks.iter().filter(|stack| roots.contains(&stack.root().key)).cloned().collect();
        rules::standing(Case { head: case.base, ..case }, &stacks, &mut verdict);
    }
    surest(verdict.drafts).iter().map(|draft| (draft.identity(), draft.severity)).collect()
}

fn no_plan(draft: &Draft, reason: &str) -> Unchecked {
    let reason = format!("No sequence of deploys could be proven: {reason}.");
    Unchecked { code: NO_PLAN.to_owned(), stack: draft.stack_name().to_owned(), reason }
}

fn report(case: Case<'_>, verdict: Verdict, head: &Side, context: &Context) -> Result<Report, InputError> {
    let drafts = surest(verdict.drafts);
    let before = already(case, &drafts);
    check_links(case, head)?;
    let mut report =
        Report { version: 1, stacks: case.head.stacks.len(), unchecked: verdict.unchecked, ..Report::default() };
    let mut introduced: Vec<(Finding, &Draft)> = Vec::new();
    let mut seen = HashSet::default();
    for draft in &drafts {
        let mut finding = finding(draft);
        let is_old = before.get(&draft.identity()).is_some_and(|severity| *severity >= draft.severity);
        // Two builds of one app may name neither account nor region.
        if !seen.insert((finding.fingerprint.clone(), is_old)) {
            continue;
        }
        match head.config.rule_on(&finding, context.today) {
            Ruling::Stands(severity) => finding.severity = severity,
            Ruling::Suppressed(reason) => finding.waiver = Some(reason),
        }
        finding.waiver = finding.waiver.or_else(|| context.waivers.get(&finding.fingerprint).cloned());
        match (&finding.waiver, is_old) {
            (Some(_), _) => report.suppressed.push(finding),
            (None, true) => report.preexisting.push(finding),
            (None, false) => introduced.push((finding, draft)),
        }
    }
    introduced.sort_by_key(|(finding, _)| std::cmp::Reverse(finding.severity));

    let is_lock = |(finding, draft): &&(Finding, &Draft)| {
        finding.severity.min(draft.severity) == Severity::Error && draft.lock.is_some()
    };
    let wanted: HashSet<_> =
        introduced.iter().filter(is_lock).map(|(finding, _)| finding.fingerprint.clone()).collect();
    let (locks, others): (Vec<_>, Vec<_>) = drafts.iter().partition(|it| {
        it.lock.is_some() && it.severity == Severity::Error && wanted.contains(&super::finding::fingerprint(it))
    });
    if !locks.is_empty() {
        let tolerated = others.iter().filter(|it| it.severity == Severity::Error).map(|it| it.identity()).collect();
        let steps = plan::plan(case, &locks, tolerated, &verdict.unsteady, context.language);
        match check_links(case, head).map_or(Err("the stacks have too many links".to_owned()), |()| steps) {
            Ok(steps) => report.plan = steps,
            Err(reason) => report.unchecked.push(no_plan(locks[0], &reason)),
        }
    }
    let mut unplanned = introduced.iter().filter(|it| it.0.severity == Severity::Error && !is_lock(it)).map(|it| it.1);
    if let Some(first) = report.plan.first_mut() {
        first.remarks.extend(unplanned.next().map(|_| "These steps leave the other errors to be mended.".to_owned()));
    } else if locks.is_empty() {
        report.unchecked.extend(unplanned.find_map(|draft| Some(no_plan(draft, &plan::beyond_ordering(draft)?))));
    }
    for (place, (finding, draft)) in introduced.iter_mut().take(MOST_EXPLAINED).enumerate() {
        explain(finding, draft, case, context.checkout.as_deref());
        let planned = !report.plan.is_empty() && wanted.contains(&finding.fingerprint);
        finding.edits = plan::edits(draft, case.head, planned, context.language);
        finding.suggestion = (place < MOST_SUGGESTIONS).then(|| plan::suggestion(draft)).flatten();
    }
    if case.head.gave_up_matching() || case.base.gave_up_matching() {
        let reason =
            "Too many export and import names have unknown parts to try them all against each other.".to_owned();
        report.unchecked.push(Unchecked { code: "name-limit".to_owned(), stack: names(head), reason });
    }
    report.unchecked.sort();
    report.unchecked.dedup();
    report.graph = graph::concerned(introduced.iter().filter(|it| it.0.severity > Severity::Note).map(|it| it.1));
    report.findings = introduced.into_iter().map(|(finding, _)| finding).collect();
    Ok(report)
}
