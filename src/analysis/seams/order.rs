//! Which stack is sure to have finished deploying before another begins.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Estate;
use crate::analysis::assembly::Declared;
use crate::analysis::eval::{Fuel, Stack, dependencies};

type Key = Rc<str>;
type Resources = Rc<HashSet<String>>;

#[derive(Debug, Default)]
pub struct Order {
    /// For each root, those that it waits for.
    after: HashMap<Key, Vec<Key>>,
    /// Roots that wait, or are waited for.
    ordered: HashSet<Key>,
    /// For a stack's key and one of its resources, all the resources that it waits for.
    awaited: RefCell<HashMap<(Key, String), Resources>>,
}

impl Order {
    pub fn new(after: HashMap<Key, Vec<Key>>) -> Self {
        let pairs = after.iter().flat_map(|(key, others)| others.iter().flat_map(move |other| [key, other]));
        Self { ordered: pairs.cloned().collect(), after, awaited: RefCell::default() }
    }

    pub(super) fn declared(roots: &[Rc<Stack>]) -> Self {
        Self::new(roots.iter().map(|root| (root.key().clone(), root.root().after.clone())).collect())
    }

    fn waits_directly(&self, root: &str) -> &[Key] {
        self.after.get(root).map_or(&[], Vec::as_slice)
    }

    fn waits_for(&self, later: &str, earlier: &str, budget: &Fuel) -> bool {
        let (mut pending, mut seen) = (vec![later], HashSet::default());
        while let Some(key) = pending.pop().filter(|key| budget.burn(2 + self.waits_directly(key).len())) {
            if self.waits_directly(key).iter().any(|other| **other == *earlier) {
                return true;
            }
            pending.extend(self.waits_directly(key).iter().map(|other| &**other).filter(|other| seen.insert(*other)));
        }
        false
    }

    fn awaited(&self, stack: &Stack, resource: &str, budget: &Fuel) -> Rc<HashSet<String>> {
        let mut cache = self.awaited.borrow_mut();
        let found = cache.entry((stack.key().clone(), resource.to_owned())).or_insert_with(|| {
            let (mut pending, mut seen) = (vec![resource], HashSet::default());
            while let Some(id) = pending.pop() {
                let mut size = 0;
                let resource = stack.scope.resource(id).filter(|_| budget.burn(10));
                resource.inspect(|it| it.walk(&mut |node| size += 1 + node.text().map_or(0, str::len) / 4));
                let used = resource.filter(|_| budget.burn(size)).map(dependencies).unwrap_or_default();
                pending.extend(used.into_iter().map(|(id, _)| id).filter(|id| seen.insert((*id).to_owned())));
            }
            Rc::new(seen)
        });
        found.clone()
    }
}

impl Estate {
    /// Whether `earlier` is done before `later` needs it. `holder` is the resource of `later` that does; without one,
    /// it is the outputs, which come last. The two stacks may be of either side.
    pub fn precedes(&self, earlier: &Stack, later: &Stack, holder: Option<&str>) -> bool {
        if earlier.root().key != later.root().key {
            return self.order.waits_for(&later.root().key, &earlier.root().key, &self.budgets.links);
        }
        let shared: Vec<_> = earlier.route().zip(later.route()).take_while(|(a, b)| a == b).map(|(id, _)| id).collect();
        let parent = shared.iter().fold(earlier.root().key.to_string(), |key, id| format!("{key}/{id}"));
        match (earlier.route().nth(shared.len()), later.route().nth(shared.len()).or(holder), self.stack(&parent)) {
            (Some(_), None, _) => true,
            (Some(first), Some(second), Some(parent)) => {
                self.order.awaited(parent, second, &self.budgets.links).contains(first)
            }
            _ => false,
        }
    }

    /// Whether something says in which order the two deploy, so that what it leaves open is a fault.
    pub fn declares_order(&self, a: &Stack, b: &Stack) -> bool {
        let (a, b) = (a.root(), b.root());
        match (&a.declared, &b.declared) {
            _ if a.key == b.key => true,
            (Declared::Cdk(x), Declared::Cdk(y)) => a.artifact_key == b.artifact_key && x.manifest == y.manifest,
            (Declared::Config, Declared::Config) => [a, b].iter().any(|root| self.order.ordered.contains(&root.key)),
            _ => false,
        }
    }
}
