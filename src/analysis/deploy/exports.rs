//! Which new export of a stack goes on for one of its old ones.

use super::model::Deploy;
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::eval::{Stack, Symbol, Value};
use crate::analysis::seams::{Estate, Export};

/// How many new exports of a stack are looked at. It is twice CloudFormation's quota of outputs.
pub const MOST_ADDED: usize = 400;

impl Deploy<'_> {
    /// The exports that a stack of the base has only in the head.
    pub fn added_exports(&self, stack: &Stack) -> Budgeted<Vec<Export>> {
        let is_new = |export: &Export| Ok(!self.base.has_export(stack, export.name())?);
        let mut added = self.head.stack(stack.key()).into_iter().flat_map(Export::all).keep(is_new)?;
        added.truncate(MOST_ADDED);
        Ok(added)
    }

    /// The one of `added` that has the same name in another spelling. A name that is looked up in a mapping is spelled
    /// anew when the mapping gains an entry.
    pub fn respelled_export<'e>(&self, old: &Export, added: &'e [Export]) -> Option<&'e Export> {
        let has_same_name = |new: &Export| self.comparer.compare(old.name(), new.name(), &new.stack).is_same();
        added.iter().find(|new| new.output().id == old.output().id && has_same_name(new))
    }

    /// The one of `added` that stands for the same thing under another name.
    pub fn renamed_export<'e>(&self, export: &Export, added: &'e [Export]) -> Option<&'e Export> {
        let (old, base, head) = (export.output(), self.base, self.head);
        let find = |fits: &dyn Fn(&Export) -> bool| added.iter().find(|new| fits(new));
        // Gives the type and attribute of a resource that only one side has.
        let kind = |estate: &Estate, value: &Value| {
            let Symbol::Attribute { stack, resource, attribute, .. } = value.symbol()? else { return None };
            let type_name = estate.stack(stack)?.scope.resource(resource)?.text_at("Type")?.to_owned();
            let has =
                |estate: &Estate| estate.stack(stack).is_some_and(|stack| stack.scope.resource(resource).is_some());
            (has(base) != has(head)).then(|| (type_name, attribute.clone()))
        };
        find(&|new| new.output().value == old.value && old.value.text().is_none())
            .or_else(|| find(&|new| new.output().id == old.id))
            .or_else(|| find(&|new| self.comparer.compare(&old.value, &new.output().value, &new.stack).is_same()))
            .or_else(|| {
                let gone = kind(base, &old.value).filter(|_| export.is_generated())?;
                find(&|new| new.is_generated() && kind(head, &new.output().value).as_ref() == Some(&gone))
            })
    }
}
