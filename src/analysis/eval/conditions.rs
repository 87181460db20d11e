//! The `Conditions` section.

use foldhash::HashMap;
use petgraph::graph::DiGraph;

use super::{Logic, Scope};
use crate::analysis::template::{Node, NodeId};

const CONDITION_FUEL: usize = 128;

impl Scope {
    /// The condition that a node names.
    pub fn condition(&self, name: Node<'_>) -> Logic {
        let name = self.name(name).unwrap_or_default();
        self.conditions.borrow().get(&*name).cloned().unwrap_or_else(|| Logic::opaque((&self.key, &name)))
    }

    /// When a resource or an output exists.
    pub fn guard(&self, entry: Node<'_>) -> Logic {
        entry.get("Condition").map_or(Logic::TRUE, |name| self.condition(name))
    }

    /// Evaluates each condition after those that it uses, so that no chain of them is too long. Gives the circles.
    pub(super) fn decide_conditions(&self) -> Vec<Vec<NodeId>> {
        let mut uses = DiGraph::<Node<'_>, ()>::new();
        let places: HashMap<_, _> =
            self.document.section("Conditions").map(|it| (it.key(), uses.add_node(it))).collect();
        self.lineage.fuel.burn(CONDITION_FUEL * places.len());
        for place in uses.node_indices() {
            let condition = uses[place];
            condition.walk(&mut |node| {
                let name = match node.key() {
                    "Condition" => node.text(),
                    "Fn::If" => node.children().next().and_then(Node::text),
                    _ => None,
                };
                if let Some(used) = name.and_then(|name| places.get(name)) {
                    uses.add_edge(place, *used, ());
                }
            });
        }
        let mut circles = Vec::new();
        for group in petgraph::algo::kosaraju_scc(&uses) {
            match group[..] {
                [only] if !uses.contains_edge(only, only) => {
                    let logic = self.logic(uses[only]);
                    self.conditions.borrow_mut().insert(uses[only].key().into(), logic);
                }
                _ => circles.push(group.iter().map(|place| uses[*place].id()).collect()),
            }
        }
        circles
    }

    fn logic(&self, node: Node<'_>) -> Logic {
        let parts = |argument: Node<'_>| argument.children().map(|part| self.logic(part)).collect::<Vec<_>>();
        let decided = match (node.call(), node.get("Condition")) {
            (_, Some(name)) => Some(self.condition(name)),
            (Some(("Fn::Equals", argument)), _) => {
                argument.tuple().map(|[a, b]| Logic::equals(self.eval(a), self.eval(b)))
            }
            (Some(("Fn::Not", argument)), _) => argument.tuple().map(|[inner]| self.logic(inner).negated()),
            (Some(("Fn::And", argument)), _) => parts(argument).into_iter().reduce(|a, b| a.and(&b)),
            (Some(("Fn::Or", argument)), _) => parts(argument).into_iter().reduce(|a, b| a.or(&b)),
            _ => self.eval(node).text().and_then(|text| text.parse().ok()).map(Logic::Known),
        };
        decided.unwrap_or_else(|| Logic::opaque((&self.key, node.to_json().to_string())))
    }
}
