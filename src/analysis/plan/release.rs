//! How an importer lets go of an export and keeps its value: `Fn::GetStackOutput` reads the same output, and locks
//! nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::no_plan::NoPlan;
use crate::analysis::eval::Stack;
use crate::analysis::report::Snippet;
use crate::analysis::seams::Export;
use crate::analysis::template::{Kind, Node, NodeId};
use crate::analysis::text::quoted;

/// Nodes of one stack, such as its imports, each with the value that takes its place.
pub struct Replacements {
    pub stack: Arc<Stack>,
    pub values: Vec<(NodeId, Value)>,
}

pub fn read_of(export: &Export) -> Value {
    json!({"Fn::GetStackOutput": {"StackName": export.stack.name, "OutputName": &*export.output().id}})
}

impl Replacements {
    pub fn snippets(&self) -> Result<Vec<Snippet>, NoPlan> {
        let is_cdk = self.stack.root().cdk().is_some();
        let (mut snippets, mut done) = (Vec::new(), BTreeSet::new());
        for (replaced, _) in &self.values {
            let path = self.stack.node(*replaced).path();
            if is_cdk && path[0].key() != "Resources" {
                return Err(NoPlan(format!(
                    "{} passes the value on in an output, which pasted code cannot rewrite",
                    quoted(&self.stack.name)
                )));
            }
            // CDK cannot override inside a function, nor a fragment of a template show one item of a list.
            let is_whole = |node: &Node<'_>| node.call().is_some() || node.kind() == Kind::List && !is_cdk;
            let path = &path[..=path.iter().position(is_whole).unwrap_or(path.len() - 1)];
            let step = |index: usize| match index
                .checked_sub(1)
                .map(|before| path[before])
                .filter(|parent| parent.kind() == Kind::List)
            {
                Some(list) => list.children().position(|item| item.id() == path[index].id()).unwrap_or(0).to_string(),
                None => path[index].key().to_owned(),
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
        match (self.values.iter().find(|(id, _)| node.contains(*id)), node.kind()) {
            (Some((id, value)), _) if *id == node.id() => value.clone(),
            (Some(_), Kind::List) => node.children().map(|item| self.rewritten(item)).collect(),
            (Some(_), _) => {
                Value::Object(node.children().map(|entry| (entry.key().to_owned(), self.rewritten(entry))).collect())
            }
            (None, _) => node.to_json(),
        }
    }
}
