//! Whether a value of the base is still the same once the head is deployed.

use std::collections::BTreeSet;

use super::change::{Certainty, Change};
use super::replacement::attribute_change;
use super::values::{Attribute, Values};
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::{Stack, Value};
use crate::analysis::seams::Estate;

/// It remembers what it has worked out about each attribute, so one comparer should serve a whole update.
pub struct Comparer<'a>(Values<'a>);

impl<'a> Comparer<'a> {
    pub fn new(base: &'a Estate, head: &'a Estate) -> Self {
        Self(Values::new(base, head))
    }

    /// `stack` is one that holds the values; it says where imports are looked up. Past a budget the answer is
    /// `Unjudged`, which the rules list as unchecked.
    pub fn compare(&self, old: &Value, new: &Value, stack: &Stack) -> Change {
        self.settled(old, new, stack).unwrap_or_else(|_exhausted| {
            // The attributes that were under way have only their placeholders.
            self.0.attributes.take();
            self.0.missing.take();
            Certainty::Unjudged.into()
        })
    }

    fn settled(&self, old: &Value, new: &Value, stack: &Stack) -> Budgeted<Change> {
        loop {
            let change = self.0.compare(old, new, stack)?;
            match self.0.missing.take() {
                missing if missing.is_empty() => return Ok(change),
                missing => self.work_out(missing)?,
            }
        }
    }

    /// An attribute depends on the attributes in its resource's properties. Such a chain can be as long as the template,
    /// so it is followed with a list and not by recursion: an attribute that meets unknown ones is tried again after
    /// them.
    fn work_out(&self, missing: BTreeSet<Attribute>) -> Budgeted<()> {
        let unstarted = |missing: BTreeSet<Attribute>| missing.into_iter().rev().map(|attribute| (attribute, false));
        let mut pending: Vec<_> = unstarted(missing).collect();
        while let Some((attribute, is_started)) = pending.pop() {
            if !is_started && self.0.attributes.borrow().contains_key(&attribute) {
                continue;
            }
            // A resource that depends on itself never deployed, so this placeholder does no harm where it is read.
            self.0.attributes.borrow_mut().insert(attribute.clone(), Change::SAME);
            let change = attribute_change(&self.0, &attribute)?;
            match self.0.missing.take() {
                missing if missing.is_empty() => drop(self.0.attributes.borrow_mut().insert(attribute, change)),
                missing => pending.extend([(attribute, true)].into_iter().chain(unstarted(missing))),
            }
        }
        Ok(())
    }
}
