//! Parents and the nested stacks and StackSets that they deploy.
//!
//! A parent that contradicts its child is wrong wherever that child exists. So no condition makes that a warning, and
//! only passed values, never defaults, can switch the child off.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::json;

use super::contract::Contract;
use super::draft::{Draft, Fix, FixTarget};
use super::judgment::Judgment;
use super::pattern::Patterns;
use super::unreadable;
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::{Child, Logic, Nesting, Passed, Stack};
use crate::analysis::report::catalogue::NESTED_PARAMETER_NOT_STRING;
use crate::analysis::report::{Severity, StackRef};
use crate::analysis::schema::Shape;
use crate::analysis::template::{Kind, Node};
use crate::analysis::text::quoted;

pub fn judge(parent: &Arc<Stack>, patterns: &Patterns, judgment: &mut Judgment) -> Budgeted<()> {
    contradictions(parent, patterns).into_iter().try_for_each(|draft| judgment.add_unless_rewritten(draft))?;
    for nesting in &parent.nestings {
        values(parent, nesting, patterns, judgment)?;
    }
    let undecided = parent.nestings.iter().filter(|nesting| matches!(nesting.child, Child::Undecided(_)));
    let mut outside_estate: Vec<_> = undecided.flat_map(Nesting::outcomes).chain(&parent.without_defaults).collect();
    while let Some(stack) = outside_estate.pop() {
        let errors = contradictions(stack, patterns).into_iter().filter(|draft| draft.severity == Severity::Error);
        errors.into_iter().try_for_each(|draft| judgment.add_unless_rewritten(draft))?;
        unreadable::list_unseen_children(stack, judgment);
        outside_estate.extend(stack.nestings.iter().flat_map(Nesting::outcomes));
    }
    Ok(())
}

/// Judges what a parent passes against the types and constraints of each child that a nesting may have.
pub fn values(parent: &Arc<Stack>, nesting: &Nesting, patterns: &Patterns, judgment: &mut Judgment) -> Budgeted<()> {
    if !is_as_written(parent, nesting) {
        return Ok(());
    }
    for child in nesting.outcomes() {
        let contract = Contract { parent, nesting, child, patterns };
        contract.list_unjudged(judgment);
        for passed in nesting.passed.iter().chain(&nesting.overrides) {
            let draft = contract.value(passed, judgment).map(|draft| draft.when(child.guard()).linking(parent, child));
            draft.map_or(Ok(()), |draft| judgment.add(draft))?;
        }
    }
    Ok(())
}

fn is_as_written(parent: &Stack, nesting: &Nesting) -> bool {
    !parent.may_rewrite(nesting.resource) && !nesting.passed.iter().any(|passed| parent.may_rewrite(passed.node))
}

/// Lists that are passed, parameters that are unknown or missing, and outputs that are missing.
fn contradictions(parent: &Arc<Stack>, patterns: &Patterns) -> Vec<Draft> {
    let mut reads: HashMap<&str, Vec<_>> = HashMap::default();
    parent.survey.nested_reads.iter().for_each(|read| reads.entry(&read.resource).or_default().push(read));
    let mut drafts = Vec::new();
    for nesting in parent.nestings.iter().filter(|nesting| !parent.may_rewrite(nesting.resource)) {
        let guard = parent.guard().and(&nesting.guard);
        if !guard.is_possible() {
            continue;
        }
        let given = nesting.passed.iter().chain(&nesting.overrides);
        drafts.extend(
            given.filter_map(|passed| not_string(parent, nesting, passed, &guard)).map(|draft| wherever(draft, &guard)),
        );
        for child in nesting.outcomes().iter().filter(|child| child.guard().is_possible()) {
            let contract = Contract { parent, nesting, child, patterns };
            let names = if is_as_written(parent, nesting) { contract.names() } else { Vec::new() };
            let reads = reads.get(parent.node(nesting.resource).key()).into_iter().flatten();
            let all = names
                .into_iter()
                .map(|draft| draft.linking(parent, child))
                .chain(reads.filter_map(|read| contract.output(read)));
            drafts.extend(all.map(|draft| wherever(draft, child.guard())));
        }
    }
    drafts
}

fn wherever(mut draft: Draft, guard: &Logic) -> Draft {
    if !guard.is_true() && draft.severity == Severity::Error {
        draft.message += " That fails wherever its condition switches the nested stack on.";
    }
    draft
}

/// This fails whatever the child declares, and so also when the child is not in sight.
fn not_string(parent: &Arc<Stack>, nesting: &Nesting, passed: &Passed, guard: &Logic) -> Option<Draft> {
    Draft::of_any_outcome(&passed.value.given(guard), |value| {
        let (what, advice) = match value.shape() {
            Shape::List => ("list", "Pass it joined with commas. A child that declares a list type splits it again."),
            Shape::Map => ("map", "Pass each field as a parameter of its own."),
            _ => return None,
        };
        let node = parent.node(passed.node);
        let items: Option<Vec<_>> = node.children().map(Node::text).collect();
        let joined = match items.filter(|_| node.kind() == Kind::List) {
            Some(items) => json!(items.join(",")),
            None => json!({"Fn::Join": [",", node.to_json()]}),
        };
        let child = format!("{}/{}", parent.name, parent.node(nesting.resource).key());
        let (from, name, to) = (quoted(&parent.name), quoted(&passed.name), quoted(&child));
        let message = format!("{from} passes a {what} for {name} to {to}. A nested stack takes only strings.");
        // The node is one branch's, where a condition chooses between two maps of parameters.
        let is_whole = node.get("Fn::If").is_some() || passed.value.outcomes().len() == 1;
        let fix = (is_whole && passed.value.shape() == Shape::List)
            .then(|| Fix::certain(joined).of(FixTarget::PassedParameter));
        let owner = nesting.stack().unwrap_or(parent);
        let draft = Draft::new(&NESTED_PARAMETER_NOT_STRING, owner, &passed.name, message, advice);
        let draft = draft.at(parent, passed.node, "the value").fixed_by(fix);
        Some(Draft { links: vec![(parent.clone(), StackRef::reviewed(&child))], stack_name: Some(child), ..draft })
    })
}
