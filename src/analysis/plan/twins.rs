//! A CDK app often makes several stacks from one class, and code pasted there reaches them all. An assembly does not
//! name classes, so equal logical ids stand in for them.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::analysis::eval::Stack;
use crate::analysis::seams::Estate;
use crate::analysis::text::series;

/// The other stacks that seem to come from the same class.
pub fn of<'a>(stack: &'a Stack, estate: &'a Estate) -> impl Iterator<Item = &'a Rc<Stack>> {
    let mut ids = stack.document().section("Resources").map(|it| it.key()).filter(|id| *id != "CDKMetadata");
    let first = ids.next().filter(|_| stack.root().cdk().is_some());
    estate
        .stacks
        .iter()
        .filter(move |other| other.key() != stack.key() && first.is_some_and(|id| other.scope.resource(id).is_some()))
}

/// For a step that edits these stacks.
pub fn remark<'a>(edited: impl Iterator<Item = &'a Rc<Stack>>, estate: &'a Estate) -> Option<String> {
    let edited: BTreeSet<_> = edited.map(|stack| stack.key()).collect();
    edited.into_iter().filter_map(|key| estate.stack(key)).find_map(|stack| {
        let mut names: BTreeSet<_> = of(stack, estate).map(|it| &it.name).collect();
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
