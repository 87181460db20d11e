//! A CDK app often makes several stacks from one class, and code pasted there reaches them all. An assembly does not
//! name classes, so equal logical ids stand in for them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::eval::Stack;
use crate::analysis::seams::Estate;
use crate::analysis::text::series;

/// The other stacks that seem to come from the same class.
pub fn as_stack<'a>(stack: &'a Stack, estate: &'a Estate) -> impl Iterator<Item = &'a Arc<Stack>> {
    let mut ids =
        stack.document().section("Resources").map(|resource| resource.key()).filter(|id| *id != "CDKMetadata");
    let first = ids.next().filter(|_| stack.root().cdk().is_some());
    estate
        .stacks
        .iter()
        .filter(move |other| other.key() != stack.key() && first.is_some_and(|id| other.scope.resource(id).is_some()))
}

/// The remark for a step that edits these stacks, if one of them seems to share its class.
pub fn remark<'a>(edited: impl Iterator<Item = &'a Arc<Stack>>, estate: &'a Estate) -> Option<String> {
    let edited: BTreeSet<_> = edited.map(|stack| stack.key()).collect();
    edited.into_iter().filter_map(|key| estate.stack(key)).find_map(|stack| {
        let mut names: BTreeSet<_> = as_stack(stack, estate).map(|other| &other.name).collect();
        (!names.is_empty()).then(|| {
            names.insert(&stack.name);
            format!(
                "If one class makes several stacks, such as {}, paste equal code once, and put code that differs \
                 under a condition that tells the stacks apart.",
                series(names)
            )
        })
    })
}
