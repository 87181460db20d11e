//! What waits for what in a deploy: roots for other roots, and resources for the resources that they name.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::analysis::assembly::StackKey;
use crate::analysis::budget::{Budget, Budgeted};
use crate::analysis::eval::{Stack, dependencies};

#[derive(Debug, Default)]
pub struct Order {
    /// For each root, those that it waits for.
    after: HashMap<StackKey, Vec<StackKey>>,
    /// Roots that wait, or are waited for.
    ordered: HashSet<StackKey>,
    /// For a stack and one of its resources, all the resources that it waits for. It is filled on demand.
    awaited: RefCell<HashMap<(StackKey, String), HashSet<String>>>,
}

impl Order {
    pub fn new(after: HashMap<StackKey, Vec<StackKey>>) -> Self {
        let pairs = after.iter().flat_map(|(key, others)| others.iter().flat_map(move |other| [key, other]));
        Self { ordered: pairs.cloned().collect(), after, awaited: RefCell::default() }
    }

    pub(super) fn declared(roots: &[Arc<Stack>]) -> Self {
        Self::new(roots.iter().map(|root| (root.key().clone(), root.root().after.clone())).collect())
    }

    pub(super) fn mentions(&self, root: &StackKey) -> bool {
        self.ordered.contains(root)
    }

    pub(super) fn root_waits_for(&self, later: &str, earlier: &str, budget: &Budget) -> Budgeted<bool> {
        let (mut pending, mut seen) = (vec![later], HashSet::default());
        while let Some(key) = pending.pop() {
            let awaited = self.after.get(key).map_or(&[][..], Vec::as_slice);
            budget.spend(2 + awaited.len())?;
            if awaited.iter().any(|other| **other == *earlier) {
                return Ok(true);
            }
            pending.extend(awaited.iter().map(|other| &**other).filter(|other| seen.insert(*other)));
        }
        Ok(false)
    }

    pub(super) fn resource_waits_for(
        &self,
        stack: &Stack,
        later: &str,
        earlier: &str,
        budget: &Budget,
    ) -> Budgeted<bool> {
        let key = (stack.key().clone(), later.to_owned());
        let mut awaited = self.awaited.borrow_mut();
        if !awaited.contains_key(&key) {
            awaited.insert(key.clone(), awaited_resources(stack, later, budget)?);
        }
        Ok(awaited[&key].contains(earlier))
    }
}

fn awaited_resources(stack: &Stack, resource: &str, budget: &Budget) -> Budgeted<HashSet<String>> {
    let (mut pending, mut seen) = (vec![resource], HashSet::default());
    while let Some(id) = pending.pop() {
        budget.spend(10)?;
        let Some(resource) = stack.scope.resource(id) else { continue };
        let mut size = 0;
        resource.walk(&mut |node| size += 1 + node.text().map_or(0, str::len) / 4);
        budget.spend(size)?;
        pending.extend(dependencies(resource).into_iter().map(|(id, _)| id).filter(|id| seen.insert((*id).to_owned())));
    }
    Ok(seen)
}
