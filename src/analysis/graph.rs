//! Stacks and the links between them, for drawing.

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
