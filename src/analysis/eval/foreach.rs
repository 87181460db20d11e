//! Expands `Fn::ForEach`. A loop over unknown items stays as it is.

use std::borrow::Cow;

use super::expression::Evaluator;
use super::failure::Failure;
use super::value::Value;
use crate::analysis::limits;
use crate::analysis::template::{Builder, Document, Kind, Node, Overflow};

const PREFIX: &str = "Fn::ForEach::";

/// What copying a value, or one turn of a loop, costs of the evaluation budget.
const STEP_COST: usize = 24;

pub(super) fn expand(evaluator: Evaluator<'_>) -> Result<Document, Failure> {
    let document = &evaluator.scope.document;
    let mut tree = Builder::for_copy(document.root());
    Expansion { evaluator, bound: Vec::new(), turns: 0 }.copy(&mut tree, document.root())?;
    Ok(tree.finish())
}

pub(super) fn has_loops(document: &Document) -> bool {
    document.may_mention(PREFIX)
}

struct Expansion<'a> {
    evaluator: Evaluator<'a>,
    /// Each open loop's identifier and present item. The innermost loop comes last.
    bound: Vec<(String, String)>,
    turns: usize,
}

impl Expansion<'_> {
    fn substituted<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, Failure> {
        let mut text = Cow::Borrowed(text);
        for (identifier, item) in self.bound.iter().rev() {
            if !text.contains('{') {
                break;
            }
            if text.matches('{').count() * item.len() > limits::TEMPLATE_BYTES as usize {
                return Err(Overflow::Text.into());
            }
            self.evaluator.budget.spend((text.len() + identifier.len() + item.len()) / 8)?;
            let alphanumeric = item.replace(|c: char| !c.is_ascii_alphanumeric(), "");
            text = text
                .replace(&format!("${{{identifier}}}"), item)
                .replace(&format!("&{{{identifier}}}"), &alphanumeric)
                .into();
        }
        Ok(text)
    }

    fn copy(&mut self, tree: &mut Builder, node: Node<'_>) -> Result<(), Failure> {
        tree.at_node(node);
        self.evaluator.budget.spend(STEP_COST)?;
        if let Some(("Ref", name)) = node.call()
            && let Some((_, item)) = self.bound.iter().rfind(|(identifier, _)| name.text() == Some(identifier))
        {
            return Ok(tree.scalar(Kind::String, item)?);
        }
        match node.kind() {
            Kind::String => Ok(tree.scalar(Kind::String, &self.substituted(node.text().unwrap_or_default())?)?),
            Kind::Map => tree.copy_with(node, |tree, entry| self.entry(tree, entry)),
            _ => tree.copy_with(node, |tree, item| self.copy(tree, item)),
        }
    }

    fn entry(&mut self, tree: &mut Builder, entry: Node<'_>) -> Result<(), Failure> {
        if let Some([identifier, collection, fragment]) = entry.tuple().filter(|_| entry.key().starts_with(PREFIX))
            && let (Some(identifier), Kind::Map) = (identifier.text(), fragment.kind())
            && let Some(items) = self.items(collection)?
        {
            for item in items {
                self.count(1)?;
                self.bound.push((identifier.to_owned(), item));
                fragment.children().try_for_each(|entry| self.entry(tree, entry))?;
                self.bound.pop();
            }
            return Ok(());
        }
        tree.key(&self.substituted(entry.key())?)?;
        self.copy(tree, entry)
    }

    /// Loops that yield nothing still take time.
    fn count(&mut self, turns: usize) -> Result<(), Failure> {
        self.turns += turns;
        self.evaluator.budget.spend(STEP_COST * turns)?;
        if self.turns > limits::TEMPLATE_NODES { Err(Overflow::Nodes.into()) } else { Ok(()) }
    }

    fn items(&mut self, collection: Node<'_>) -> Result<Option<Vec<String>>, Failure> {
        // An inner loop's collection may use the outer loop's item.
        let mut tree = Builder::for_copy(collection);
        self.copy(&mut tree, collection)?;
        let collection = tree.finish();
        self.count(collection.node_count())?;
        let Value::List(items) = self.evaluator.eval(collection.root())?.or_its_default().clone() else {
            return Ok(None);
        };
        Ok(items.iter().map(|item| item.text().map(str::to_owned)).collect())
    }
}
