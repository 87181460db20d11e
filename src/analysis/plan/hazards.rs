//! A new import in a create-only property replaces the importing resource, if the value differs.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::analysis::eval::{Holder, Stack};
use crate::analysis::limits;
use crate::analysis::seams::{Comparer, Estate};
use crate::analysis::template::NodeId;
use crate::analysis::text::quoted;

const MOST_REMARKS: usize = 5;

/// Remarks for the step from one estate to another that deploys these roots.
pub fn replacements(from: &Estate, to: &Estate, roots: &[Rc<Stack>]) -> Vec<String> {
    let comparer = Comparer::new(from, to);
    let keys: BTreeSet<_> = roots.iter().map(|root| root.key()).collect();
    let mut found = BTreeSet::new();
    for new in to.stacks.iter().filter(|stack| keys.contains(&stack.root().key)) {
        let Some(old) = from.stack(new.key()) else { continue };
        let is_new = |name| !from.has_import(new, name);
        let imports = new.survey.imports.iter().filter(|it| is_new(&it.name)).map(|it| (it.holder, it.node));
        let uses = imports.chain(new.survey.reads.iter().map(|it| (it.holder, it.node))).take(limits::PLANNED_IMPORTS);
        found.extend(uses.filter_map(|(holder, node)| remark(&comparer, old, new, holder, node)));
    }
    let more = found.len().saturating_sub(MOST_REMARKS);
    let mut remarks: Vec<_> = found.into_iter().take(MOST_REMARKS).map(|(_, remark)| remark).collect();
    remarks.extend((more > 0).then(|| format!("New references reach {more} more create-only properties.")));
    remarks
}

/// With whether the value stays, so that the graver remarks sort first.
fn remark(comparer: &Comparer<'_>, old: &Stack, new: &Stack, holder: Holder, node: NodeId) -> Option<(bool, String)> {
    let id = Some(new.node(holder.entry).key()).filter(|_| holder.section == "Resources")?;
    let path = new.node(node).path_below(new.node(holder.entry));
    let property = *path.get(1).filter(|_| path[0].key() == "Properties")?;
    let known = new.scope.resource_type(id)?;
    let leads_here = |listed: &&&str| {
        listed.split('/').next() == Some(property.key())
            && listed.split('/').all(|step| step == "*" || path.iter().any(|it| it.key() == step))
    };
    known.replaces.iter().find(leads_here)?;
    let before = old.scope.resource(id)?.get("Properties").and_then(|it| it.get(property.key()));
    let (before, after) = (before.map(|node| old.scope.eval(node)), new.scope.eval(property));
    if before.as_ref() == Some(&after) {
        return None;
    }
    let stays = before.is_some_and(|before| comparer.compare(&before, &after, new).is_same());
    let place = format!("{} of {} in {}", quoted(property.key()), quoted(id), quoted(&new.name));
    Some(match stays {
        true => (
            stays,
            format!(
                "{place} gets a new reference, and a change to it replaces the resource. The value stays, so a change set may list a replacement that the deploy does not make."
            ),
        ),
        false => (
            stays,
            format!(
                "{place} gets a new import, and a change to it replaces the resource. Make sure that it may be replaced."
            ),
        ),
    })
}
