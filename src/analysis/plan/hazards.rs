//! A new import in a create-only property replaces the importing resource, if the value differs.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::deploy::Comparer;
use crate::analysis::eval::{Entry, Stack};
use crate::analysis::limits;
use crate::analysis::seams::Estate;
use crate::analysis::template::{Node, NodeId, Section};
use crate::analysis::text::quoted;

const MOST_REMARKS: usize = 5;

/// A create-only property that gets a new reference. Those whose value may change sort first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hazard {
    value_stays: bool,
    /// Such as "`VpcId` of `Group` in `app`".
    property: String,
}

/// The remarks for a step from one estate to another that deploys these roots.
pub fn replacements(from: &Estate, to: &Estate, roots: &[Arc<Stack>]) -> Budgeted<Vec<String>> {
    let comparer = Comparer::new(from, to);
    let keys: BTreeSet<_> = roots.iter().map(|root| root.key()).collect();
    let mut hazards = BTreeSet::new();
    for new in to.stacks.iter().filter(|stack| keys.contains(&stack.root().key)) {
        let Some(old) = from.stack(new.key()) else { continue };
        let imports = new.survey.imports.iter().keep(|call| Ok(!from.has_import(new, &call.name)?))?;
        let references = imports.iter().map(|call| (call.entry, call.node));
        let references = references.chain(new.survey.reads.iter().map(|read| (read.entry, read.node)));
        for (entry, node) in references.take(limits::PLANNED_IMPORTS) {
            let Some((id, property)) = create_only_property(new, entry, node) else { continue };
            let Some(resource) = old.scope.resource(id) else { continue };
            let before = resource.get("Properties").and_then(|properties| properties.get(property.key()));
            let before = before.map(|node| from.evaluator(old).eval(node)).transpose()?;
            let after = to.evaluator(new).eval(property)?;
            if before.as_ref() != Some(&after) {
                hazards.insert(Hazard {
                    value_stays: before.is_some_and(|before| comparer.compare(&before, &after, new).is_same()),
                    property: format!("{} of {} in {}", quoted(property.key()), quoted(id), quoted(&new.name)),
                });
            }
        }
    }
    let more = hazards.len().saturating_sub(MOST_REMARKS);
    let mut remarks: Vec<_> = hazards.iter().take(MOST_REMARKS).map(remark).collect();
    remarks.extend((more > 0).then(|| format!("New references reach {more} more create-only properties.")));
    Ok(remarks)
}

/// The resource's logical id and its top-level property, if the node lies in a create-only part of one.
fn create_only_property(stack: &Stack, entry: Entry, node: NodeId) -> Option<(&str, Node<'_>)> {
    let resource = Some(stack.node(entry.node)).filter(|_| entry.section == Section::Resources)?;
    let path = stack.node(node).path_below(resource);
    let property = *path.get(1).filter(|_| path[0].key() == "Properties")?;
    let leads_here = |listed: &&str| {
        listed.split('/').next() == Some(property.key())
            && listed.split('/').all(|step| step == "*" || path.iter().any(|node| node.key() == step))
    };
    stack.scope.resource_type(resource.key())?.replaces.iter().any(leads_here).then(|| (resource.key(), property))
}

fn remark(Hazard { value_stays, property }: &Hazard) -> String {
    match value_stays {
        true => format!(
            "{property} gets a new reference, and a change to it replaces the resource. The value stays, so a change \
             set may list a replacement that the deploy does not make."
        ),
        false => format!(
            "{property} gets a new import, and a change to it replaces the resource. Make sure that it may be replaced."
        ),
    }
}
