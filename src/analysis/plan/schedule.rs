//! The order in which the stacks of one step deploy, and the command that deploys them so.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::analysis::eval::{Stack, Value};
use crate::analysis::seams::{Estate, Match, Order};

type Key = Rc<str>;

/// For each root, those that deploy before it.
#[derive(Clone, Default)]
pub struct Schedule(BTreeMap<Key, BTreeSet<Key>>);

impl Schedule {
    /// What the templates demand: whatever a stack starts to take must be there. `renewed` exports change under
    /// their name.
    pub fn needed(from: &Estate, to: &Estate, renewed: &[&Value]) -> Self {
        let mut schedule = Self::default();
        for import in &to.imports.all {
            let name = &import.import().name;
            for offer in to.exports.named(name).filter(|it| to.together(&it.stack, &import.stack) != Match::No) {
                if renewed.contains(&name) || !from.has_export(&offer.stack, name) {
                    schedule.add(&offer.stack, &import.stack);
                }
            }
        }
        for (reader, read) in
            to.stacks.iter().flat_map(|stack| stack.survey.reads.iter().map(move |read| (stack, read)))
        {
            let output = read.arguments.field("OutputName").and_then(Value::text).unwrap_or_default();
            match to.read_target(reader, &read.arguments) {
                Some((target, _)) if from.stack(target.key()).is_none_or(|old| old.output(output).is_none()) => {
                    schedule.add(target, reader)
                }
                _ => {}
            }
        }
        schedule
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
    pub fn is_declared(&self, estate: &Estate, stacks: &[Rc<Stack>]) -> bool {
        stacks.iter().all(|later| {
            let before = self.0.get(later.key()).into_iter().flatten();
            before.into_iter().all(|key| estate.stack(key).is_some_and(|earlier| estate.precedes(earlier, later, None)))
        })
    }

    /// `keys`, and all that must deploy before them.
    pub fn closure(&self, mut keys: BTreeSet<Key>) -> BTreeSet<Key> {
        let mut pending: Vec<_> = keys.iter().cloned().collect();
        while let Some(key) = pending.pop() {
            pending.extend(self.0.get(&key).into_iter().flatten().filter(|it| keys.insert((*it).clone())).cloned());
        }
        keys
    }

    /// The keys in an order that keeps to the schedule, unless there is a circle.
    pub fn sorted(&self, keys: &BTreeSet<Key>) -> Option<Vec<Key>> {
        let mut graph = petgraph::graph::DiGraph::<&Key, ()>::new();
        let all = self.closure(keys.clone());
        let places: BTreeMap<_, _> = all.iter().rev().map(|key| (key, graph.add_node(key))).collect();
        for (key, place) in &places {
            for before in self.0.get(*key).into_iter().flatten() {
                graph.add_edge(places[before], *place, ());
            }
        }
        let sorted = petgraph::algo::toposort(&graph, None).ok()?;
        Some(sorted.into_iter().map(|place| graph[place].clone()).filter(|key| keys.contains(key)).collect())
    }
}

fn shell_word(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) && !word.is_empty() {
        true => word.to_owned(),
        false => format!("'{}'", crate::analysis::text::printable(word).replace('\'', r"'\''")),
    }
}

/// `cdk deploy` takes globs, and a leading hyphen for an option.
fn pattern(selector: &str) -> String {
    let literal = |(at, c): (usize, char)| match c {
        '*' | '?' | '[' => format!("[{c}]"),
        '-' if at == 0 => format!("[{c}]"),
        '!' if at == 0 => format!("\\{c}"),
        _ => c.to_string(),
    };
    selector.char_indices().map(literal).collect()
}

/// Deploys these roots one by one, and deletes those that `target` lacks.
pub fn command(stacks: &[Rc<Stack>], target: &Estate) -> String {
    let one = |stack: &Rc<Stack>| {
        let region =
            stack.environment().region.as_ref().map(|it| format!(" --region {}", shell_word(it))).unwrap_or_default();
        let named = format!("--stack-name {}{region}", shell_word(&stack.name));
        match stack.root().cdk() {
            _ if target.stack(stack.key()).is_none() => {
                format!(
                    "aws cloudformation delete-stack {named} &&\naws cloudformation wait stack-delete-complete {named}"
                )
            }
            Some(cdk) => format!("cdk deploy --exclusively {}", shell_word(&pattern(&cdk.selector))),
            None => format!("aws cloudformation deploy {named} --template-file {}", shell_word(stack.root().path())),
        }
    };
    stacks.iter().map(one).collect::<Vec<_>>().join(" &&\n")
}
