//! The rules. Some judge one side by itself, and some the way from the base to the head.

pub mod catalogue;
mod constraints;
mod cross_region;
mod doubts;
mod draft;
mod duplicates;
mod exports;
mod foreign;
mod holders;
mod imports;
mod nested;
mod ordering;
mod outputs;
mod parameters;
mod pattern;
mod types;

use std::rc::Rc;

pub use draft::{Draft, Identity, Lock, Place};
pub use exports::judge as export_changes;
pub use foreign::label as foreign_label;
pub use holders::is_left_behind;
pub use outputs::KEPT;

use super::eval::Stack;
use super::limits;
use super::outside::Outside;
use super::report::{Severity, Unchecked};
use super::seams::Estate;

/// What is deployed, and what is about to be.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub base: &'a Estate,
    pub head: &'a Estate,
    pub outside: &'a Outside,
}

#[derive(Default)]
pub struct Verdict {
    pub drafts: Vec<Draft>,
    pub unchecked: Vec<Unchecked>,
    /// Keys of the stacks with an export that goes or changes, whether or not that is a fault.
    pub unsteady: foldhash::HashSet<Rc<str>>,
    /// Findings past the limit were left out.
    pub overflowed: bool,
}

impl Verdict {
    fn add(&mut self, draft: Draft) {
        self.overflowed |= self.drafts.len() >= limits::FINDINGS;
        if !self.overflowed {
            self.drafts.push(draft);
        }
    }

    /// For a fault in a template's text, which a macro may yet rewrite. `doubts` lists the macro.
    fn add_unless_rewritten(&mut self, draft: Draft) {
        if draft.places.first().is_none_or(|place| !place.stack.may_rewrite(place.node)) {
            self.add(draft);
        }
    }

    fn doubt(&mut self, code: &str, stack: &Stack, reason: String) {
        if self.unchecked.len() < limits::FINDINGS {
            self.unchecked.push(Unchecked { code: code.to_owned(), stack: stack.name.clone(), reason });
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter().filter(|draft| draft.severity == Severity::Error)
    }
}

/// Every rule.
pub fn judge(case: Case<'_>) -> Verdict {
    let mut verdict = Verdict::default();
    exports::judge(case, &case.base.stacks, &mut verdict);
    cross_region::judge(case, &mut verdict);
    parameters::contracts(case, &mut verdict);
    foreign::judge(case, &mut verdict);
    outputs::unused(case, &mut verdict);
    standing(case, &case.head.stacks, &mut verdict);
    verdict
}

/// The rules that a side can break all by itself. Of the rules about one stack, only `stacks` are judged.
pub fn standing(case: Case<'_>, stacks: &[Rc<Stack>], verdict: &mut Verdict) {
    imports::unresolved(case, verdict);
    standing_errors(case, stacks, verdict);
}

/// Those of them that can give an error.
pub fn standing_errors(case: Case<'_>, stacks: &[Rc<Stack>], verdict: &mut Verdict) {
    let patterns = pattern::Patterns::default();
    duplicates::judge(case, verdict);
    ordering::judge(case, verdict);
    for stack in stacks {
        if verdict.overflowed {
            return;
        }
        doubts::judge(stack, verdict);
        outputs::judge(case, stack, verdict);
        imports::judge(case, stack, verdict);
        types::judge(case, stack, verdict);
        parameters::declarations(stack, &patterns, verdict);
        nested::judge(stack, &patterns, verdict);
    }
}
