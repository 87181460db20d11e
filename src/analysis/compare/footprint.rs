//! What an update does to the names that stacks share, whether or not that gives a finding.

use std::collections::BTreeSet;

use crate::analysis::deploy::{Certainty, Deploy};
use crate::analysis::eval::{Stack, Value};
use crate::analysis::inventory::{link_name, links_of};
use crate::analysis::outside::{Link, LinkIndex, LinkKind, key_link_name, output_link_name};

#[derive(Debug, Clone, Default)]
#[cfg_attr(not(feature = "service"), allow(dead_code, reason = "only the App watches open pull requests"))]
pub struct Footprint {
    /// These are the imports that it starts and the exports that it drops.
    pub changes: BTreeSet<Link>,
    /// A change to any of these names elsewhere may change its verdict.
    pub watched_names: BTreeSet<String>,
}

/// The estates are paired, so what only one side's config states about a stack is no change.
pub(super) fn footprint(deploy: &Deploy<'_>) -> Footprint {
    let [base, head] = [deploy.base, deploy.head].map(links_of);
    let (had, has) = (LinkIndex::new(&base), LinkIndex::new(&head));
    let dropped = base.difference(&head).filter(|link| link.kind == LinkKind::Export && has.lacks(link));
    let started = head.difference(&base).filter(|link| link.kind == LinkKind::Import && had.lacks(link));
    let edited = base.symmetric_difference(&head).map(|link| link.name.clone());
    let pairs = deploy.base.stacks.iter().filter_map(|old| Some((old, deploy.head.stack(old.key())?)));
    Footprint {
        changes: dropped.chain(started).map(|link| Link { value: None, output: None, ..link.clone() }).collect(),
        watched_names: edited.chain(pairs.flat_map(|(old, new)| revalued(deploy, old, new))).collect(),
    }
}

/// Returns the names whose value may change though it is written as before, as when its resource is replaced.
fn revalued(deploy: &Deploy<'_>, old: &Stack, new: &Stack) -> Vec<String> {
    let may_change = |was: &Value, is: &Value| deploy.comparer.compare(was, is, new).certainty >= Certainty::Possible;
    let mut names = Vec::new();
    for output in &old.outputs {
        if new.output(&output.id).is_some_and(|now| may_change(&output.value, &now.value)) {
            names.extend(output.export.iter().map(link_name).chain([output_link_name(&old.name, &output.id)]));
        }
    }
    for write in &old.survey.key_writes {
        if new.survey.key_writes.iter().any(|now| now.key == write.key && may_change(&write.value, &now.value)) {
            names.push(link_name(&key_link_name(&write.key)));
        }
    }
    names
}
