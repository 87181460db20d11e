//! The order in which the stacks of one step deploy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::analysis::assembly::StackKey;
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::eval::{Stack, Value};
use crate::analysis::seams::{Estate, Match, Order};

/// For each root, those that deploy before it.
#[derive(Clone, Default)]
pub struct Schedule(BTreeMap<StackKey, BTreeSet<StackKey>>);

impl Schedule {
    /// What the templates demand: whatever a stack starts to take must be there. `renewed` exports change under
    /// their name.
    pub fn needed(from: &Estate, to: &Estate, renewed: &[&Value]) -> Budgeted<Self> {
        let mut schedule = Self::default();
        for import in &to.imports.all {
            for export in to.exports.named(import.name())? {
                if to.together(&export.stack, &import.stack)? != Match::No
                    && (renewed.contains(&import.name()) || !from.has_export(&export.stack, import.name())?)
                {
                    schedule.add(&export.stack, &import.stack);
                }
            }
        }
        for reader in &to.stacks {
            for read in &reader.survey.reads {
                let output = read.output_name().unwrap_or_default();
                if let Some((target, _)) = to.read_target(reader, &read.arguments)?
                    && from.stack(target.key()).is_none_or(|old| old.output(output).is_none())
                {
                    schedule.add(target, reader);
                }
            }
        }
        Ok(schedule)
    }

    pub fn add(&mut self, first: &Stack, then: &Stack) {
        if first.root().key != then.root().key {
            self.0.entry(then.root().key.clone()).or_default().insert(first.root().key.clone());
        }
    }

    pub fn with_declared(mut self, estate: &Estate) -> Self {
        for root in &estate.roots {
            self.0.entry(root.key().clone()).or_default().extend(root.root().after.iter().cloned());
        }
        self
    }

    pub fn order(&self) -> Order {
        Order::new(self.0.iter().map(|(key, before)| (key.clone(), before.iter().cloned().collect())).collect())
    }

    /// Whether a plain deploy of everything in `estate` keeps to this among `stacks`.
    pub fn is_declared(&self, estate: &Estate, stacks: &[Arc<Stack>]) -> Budgeted<bool> {
        let pairs =
            stacks.iter().flat_map(|later| self.0.get(later.key()).into_iter().flatten().map(move |key| (key, later)));
        let has_gap = pairs.has(|(key, later)| match estate.stack(key) {
            Some(earlier) => Ok(!estate.precedes(earlier, later, None)?),
            None => Ok(true),
        })?;
        Ok(!has_gap)
    }

    /// `keys`, and all that must deploy before them.
    pub fn closure(&self, mut keys: BTreeSet<StackKey>) -> BTreeSet<StackKey> {
        let mut pending: Vec<_> = keys.iter().cloned().collect();
        while let Some(key) = pending.pop() {
            pending.extend(
                self.0.get(&key).into_iter().flatten().filter(|before| keys.insert((*before).clone())).cloned(),
            );
        }
        keys
    }

    /// The keys in an order that keeps to the schedule, unless there is a circle. Where the schedule leaves a choice,
    /// the roots that `head` lacks come first.
    pub fn sorted(&self, keys: &BTreeSet<StackKey>, head: &Estate) -> Option<Vec<StackKey>> {
        let mut graph = petgraph::graph::DiGraph::<&StackKey, ()>::new();
        let mut all = Vec::from_iter(self.closure(keys.clone()));
        all.sort_by_key(|key| head.stack(key).is_some());
        let indexes: BTreeMap<_, _> = all.iter().rev().map(|key| (key, graph.add_node(key))).collect();
        for key in &all {
            for before in self.0.get(key).into_iter().flatten() {
                graph.add_edge(indexes[before], indexes[key], ());
            }
        }
        let sorted = petgraph::algo::toposort(&graph, None).ok()?;
        Some(sorted.into_iter().map(|index| graph[index].clone()).filter(|key| keys.contains(key)).collect())
    }
}
