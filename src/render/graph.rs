//! Stacks and their links as Mermaid or DOT. An arrow leads from the stack that provides to the one that takes.

use std::collections::BTreeMap;

use crate::analysis::report::{Graph, GraphEdge};
use crate::analysis::text::{agreeing, counted, printable, shortened};

const LONGEST_STACK: usize = 128;
/// A longer name, such as one that CDK generated, would push the stacks apart and say little.
const LONGEST_LINK: usize = 32;
const RED: &str = "#d1242f";

pub fn mermaid(graph: &Graph) -> String {
    let mut lines = vec!["flowchart LR".to_owned()];
    let groups = by_environment(graph);
    let boxed = groups.len() > 1;
    for (group, (environment, nodes)) in groups.iter().enumerate() {
        lines.extend(boxed.then(|| format!("  subgraph e{group}[{}]", mermaid_text(environment))));
        let indent = if boxed { "    " } else { "  " };
        lines.extend(nodes.iter().map(|&node| format!("{indent}s{node}[{}]", mermaid_text(&graph.nodes[node].stack))));
        lines.extend(boxed.then(|| "  end".to_owned()));
    }
    for edge in &graph.edges {
        let arrow = if edge.broken { "-.->" } else { "-->" };
        lines.push(format!("  s{} {arrow}|{}| s{}", edge.from, mermaid_text(&label(edge)), edge.to));
    }
    let broken: Vec<_> =
        (0..graph.edges.len()).filter(|&index| graph.edges[index].broken).map(|index| index.to_string()).collect();
    if !broken.is_empty() {
        lines.push(format!("  linkStyle {} stroke:{RED},stroke-width:3px", broken.join(",")));
    }
    lines.join("\n") + "\n"
}

pub fn dot(graph: &Graph) -> String {
    let mut lines = ["digraph stacks {", "  rankdir=LR;", "  node [shape=box];"].map(str::to_owned).to_vec();
    let groups = by_environment(graph);
    let boxed = groups.len() > 1;
    for (group, (environment, nodes)) in groups.iter().enumerate() {
        lines.extend(boxed.then(|| format!("  subgraph cluster_{group} {{\n    label={};", dot_text(environment))));
        let indent = if boxed { "    " } else { "  " };
        lines.extend(
            nodes.iter().map(|&node| format!("{indent}s{node} [label={}];", dot_text(&graph.nodes[node].stack))),
        );
        lines.extend(boxed.then(|| "  }".to_owned()));
    }
    for edge in &graph.edges {
        let look = if edge.broken { format!(", style=dashed, color=\"{RED}\"") } else { String::new() };
        lines.push(format!("  s{} -> s{} [label={}{look}];", edge.from, edge.to, dot_text(&label(edge))));
    }
    lines.join("\n") + "\n}\n"
}

/// The graph cut down to `most_nodes` and `most_edges`. Broken links are kept first; a stack without a link goes.
pub fn core(graph: &Graph, most_nodes: usize, most_edges: usize) -> Graph {
    let mut edges: Vec<_> = graph.edges.iter().collect();
    edges.sort_by_key(|edge| !edge.broken);
    let mut indexes = BTreeMap::new();
    let mut core = Graph::default();
    for edge in edges {
        let new = [edge.from, edge.to].iter().filter(|end| !indexes.contains_key(*end)).count();
        if core.nodes.len() + new > most_nodes || core.edges.len() == most_edges {
            continue;
        }
        let [from, to] = [edge.from, edge.to].map(|node| {
            *indexes.entry(node).or_insert_with(|| {
                core.nodes.push(graph.nodes[node].clone());
                core.nodes.len() - 1
            })
        });
        core.edges.push(GraphEdge { from, to, ..edge.clone() });
    }
    core
}

fn by_environment(graph: &Graph) -> BTreeMap<&str, Vec<usize>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        groups.entry(node.environment.as_str()).or_default().push(index);
    }
    groups
}

/// A broken link says so in words too, for readers who cannot see the colour.
fn label(edge: &GraphEdge) -> String {
    let count = edge.names.len();
    let what = match edge.names.as_slice() {
        [name] if name.chars().count() <= LONGEST_LINK => name.clone(),
        _ => counted(count, "reference"),
    };
    if edge.broken { format!("✗ {what} {}", agreeing(count, "breaks", "break")) } else { what }
}

/// Mermaid reads HTML and Markdown even between quotes, so all other punctuation becomes an entity.
fn mermaid_text(text: &str) -> String {
    let mut safe = String::new();
    for c in printable(&shortened(text, LONGEST_STACK)).chars() {
        if c.is_alphanumeric() || c == '✗' || (matches!(c, ' ' | '-' | '/') && !safe.is_empty()) {
            safe.push(c);
        } else {
            safe += &format!("#{};", u32::from(c));
        }
    }
    format!("\"{}\"", if safe.is_empty() { " " } else { &safe })
}

fn dot_text(text: &str) -> String {
    let text = printable(&shortened(text, LONGEST_STACK));
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::report::GraphNode;

    fn star(importers: usize, name: &str) -> Graph {
        let node = |index| GraphNode { environment: "1/eu".into(), stack: format!("{name}{index}") };
        let edge = |to| GraphEdge { from: 0, to, names: vec![name.to_owned()], broken: to == importers };
        Graph { nodes: (0..=importers).map(node).collect(), edges: (1..=importers).map(edge).collect() }
    }

    #[test]
    fn a_broken_link_is_marked_in_shape_word_and_colour() {
        let drawn = mermaid(&star(2, "a"));
        assert!(drawn.contains("s0 -->|\"a\"| s1\n  s0 -.->|\"✗ a breaks\"| s2\n  linkStyle 1 stroke:"), "{drawn}");
    }

    #[test]
    fn a_name_cannot_leave_its_label() {
        let graph = star(1, "\"]\n<b>\\");
        assert!(mermaid(&graph).contains("s0[\"#34;#93;#92;n#60;b#62;#92;0\"]"));
        assert!(dot(&graph).contains(r#"s0 [label="\"]\\n<b>\\0"];"#));
    }

    #[test]
    fn a_cut_graph_keeps_its_broken_link() {
        let core = core(&star(50, "a"), 3, 10);
        assert_eq!(core.nodes.iter().map(|node| &node.stack).collect::<Vec<_>>(), ["a0", "a50", "a1"]);
        assert_eq!(core.edges.iter().map(|edge| (edge.to, edge.broken)).collect::<Vec<_>>(), [(1, true), (2, false)]);
    }
}
