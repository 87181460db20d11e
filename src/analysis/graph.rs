//! Stacks and the links between them, for drawing.

use std::collections::{BTreeMap, BTreeSet};

use super::InputError;
use super::eval::Stack;
use super::review::{with_room, with_templates};
use super::rules::Draft;
use super::seams::Estate;
use super::side::Side;

/// Nodes and edges are in a stable order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Graph {
    pub nodes: Vec<GraphNode>,
    pub edges: Vec<GraphEdge>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GraphNode {
    pub environment: String,
    pub stack: String,
}

/// All that one stack takes from another. `from` and `to` count into the nodes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GraphEdge {
    /// The stack that provides.
    pub from: usize,
    pub to: usize,
    /// Export names, output ids or parameter names.
    pub names: Vec<String>,
    pub broken: bool,
}

type Links = BTreeMap<(GraphNode, GraphNode), BTreeSet<String>>;

fn node(stack: &Stack, name: &str) -> GraphNode {
    GraphNode { environment: stack.environment().to_string(), stack: name.to_owned() }
}

fn graph(mut nodes: BTreeSet<GraphNode>, links: Links, broken: bool) -> Graph {
    nodes.extend(links.keys().flat_map(|(from, to)| [from.clone(), to.clone()]));
    let nodes: Vec<_> = nodes.into_iter().collect();
    let place = |node: &GraphNode| nodes.partition_point(|other| other < node);
    let edge = |((from, to), names): ((GraphNode, GraphNode), BTreeSet<String>)| GraphEdge {
        from: place(&from),
        to: place(&to),
        names: names.into_iter().collect(),
        broken,
    };
    Graph { edges: links.into_iter().map(edge).collect(), nodes }
}

/// The links that findings break.
pub(super) fn concerned<'a>(drafts: impl Iterator<Item = &'a Draft>) -> Graph {
    let mut links = Links::new();
    for draft in drafts {
        for (from, to) in &draft.links {
            links.entry((node(from, &from.name), node(from, to))).or_default().insert(draft.subject.clone());
        }
    }
    graph(BTreeSet::new(), links, true)
}

/// Every stack of a side, and what each imports or reads from another.
pub fn export_graph(side: &Side) -> Result<Graph, InputError> {
    with_room(|| {
        let estate = Estate::of(with_templates(side)?.roots)?;
        let of = |key: &str| estate.stack(key).map(|stack| node(stack, &stack.name));
        let mut links = Links::new();
        for ((from, to), names) in estate.flows() {
            if let Some(ends) = of(&from).zip(of(&to)) {
                links.entry(ends).or_default().extend(names);
            }
        }
        Ok(graph(estate.stacks.iter().map(|stack| node(stack, &stack.name)).collect(), links, false))
    })
}
