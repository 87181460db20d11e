//! What an expression names, read from its text alone.

use std::collections::BTreeSet;

use super::functions::{Piece, pieces};
use crate::analysis::template::Node;

/// The parameters and resources that a node names, each with the attribute asked for, if any.
pub fn dependencies<'a>(node: Node<'a>) -> BTreeSet<(&'a str, Option<&'a str>)> {
    let dotted = |name: &'a str| name.split_once('.').map_or((name, None), |(id, attribute)| (id, Some(attribute)));
    // An expanded loop leaves names in a `Fn::Sub` without variables.
    let name = |node: Node<'a>| node.text().or_else(|| node.text_at("Fn::Sub").filter(|_| node.key() != "Fn::Sub"));
    let mut found = BTreeSet::new();
    node.walk(&mut |node| match (node.key(), name(node), node.children().next()) {
        ("Ref" | "Fn::GetAtt" | "DependsOn", Some(name), _) => drop(found.insert(dotted(name))),
        ("DependsOn", None, _) => found.extend(node.children().filter_map(name).map(dotted)),
        ("Fn::GetAtt", None, Some(id)) => {
            found.extend(name(id).map(|id| (id, node.children().nth(1).and_then(Node::text))))
        }
        ("Fn::Sub", text, first) => {
            let is_local = |name: &str| node.children().nth(1).is_some_and(|variables| variables.get(name).is_some());
            for piece in pieces(text.or(first.and_then(Node::text)).unwrap_or_default()) {
                match piece {
                    Piece::Variable(name) if !is_local(name) => drop(found.insert(dotted(name))),
                    _ => {}
                }
            }
        }
        _ => {}
    });
    found.retain(|(name, _)| !name.starts_with("AWS::"));
    found
}
