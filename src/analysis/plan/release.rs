//! How an importer lets go of an export and keeps its value: `Fn::GetStackOutput` reads the same output, and locks
//! nothing.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};

use super::code::Snippet;
use crate::analysis::eval::Stack;
use crate::analysis::seams::Offer;
use crate::analysis::template::{Kind, Node, NodeId};
use crate::analysis::text::quoted;

/// The imports of one stack, each with what takes its place.
pub struct Release {
    pub importer: Rc<Stack>,
    pub replacements: Vec<(NodeId, Value)>,
}

pub fn read_of(offer: &Offer) -> Value {
    json!({"Fn::GetStackOutput": {"StackName": offer.stack.name, "OutputName": &*offer.output().id}})
}

impl Release {
    pub fn snippets(&self) -> Result<Vec<Snippet>, String> {
        let is_cdk = self.importer.root().cdk().is_some();
        let (mut snippets, mut done) = (Vec::new(), BTreeSet::new());
        for (import, _) in &self.replacements {
            let path = self.importer.node(*import).path();
            if is_cdk && path[0].key() != "Resources" {
                return Err(format!(
                    "{} passes the value on in an output, which pasted code cannot rewrite",
                    quoted(&self.importer.name)
                ));
            }
            // CDK cannot override inside a function, nor a fragment of a template show one item of a list.
            let is_whole = |node: &Node<'_>| node.call().is_some() || node.kind() == Kind::List && !is_cdk;
            let path = &path[..=path.iter().position(is_whole).unwrap_or(path.len() - 1)];
            let step =
                |at: usize| match at.checked_sub(1).map(|before| path[before]).filter(|it| it.kind() == Kind::List) {
                    Some(list) => list.children().position(|item| item.id() == path[at].id()).unwrap_or(0).to_string(),
                    None => path[at].key().to_owned(),
                };
            let last = path[path.len() - 1];
            if path.len() > 2 && done.insert(last.id()) {
                snippets
                    .push(Snippet::Override { path: (0..path.len()).map(step).collect(), value: self.rewritten(last) });
            }
        }
        Ok(snippets)
    }

    fn rewritten(&self, node: Node<'_>) -> Value {
        match (self.replacements.iter().find(|(id, _)| node.contains(*id)), node.kind()) {
            (Some((id, value)), _) if *id == node.id() => value.clone(),
            (Some(_), Kind::List) => node.children().map(|item| self.rewritten(item)).collect(),
            (Some(_), _) => {
                Value::Object(node.children().map(|it| (it.key().to_owned(), self.rewritten(it))).collect())
            }
            (None, _) => node.to_json(),
        }
    }
}
