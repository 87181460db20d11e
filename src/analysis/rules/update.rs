//! What the rules are given.

use std::sync::Arc;

use crate::analysis::eval::Stack;
use crate::analysis::outside::Outside;
use crate::analysis::seams::Estate;

/// What is deployed, what is about to be, and what others have deployed beside it.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub base: &'a Estate,
    pub head: &'a Estate,
    pub outside: &'a Outside,
}

impl<'a> Update<'a> {
    /// The roots that both sides have, each as the base and as the head has it.
    pub fn paired_roots(self) -> impl Iterator<Item = (&'a Arc<Stack>, &'a Arc<Stack>)> {
        self.base.roots.iter().filter_map(move |old| Some((old, self.head.stack(old.key())?)))
    }

    /// Whether a stack of the base leaves its CDK app, or its deploy tool's files. No tool deletes such a stack.
    pub fn leaves_behind(self, stack: &Stack) -> bool {
        stack.root().program().is_some() && self.head.stack(&stack.root().key).is_none()
    }
}
