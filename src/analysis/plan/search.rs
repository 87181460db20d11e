//! Tries remedies on the templates in memory until every step passes the same rules that found the fault.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use super::keep::keep;
use super::no_plan::NoPlan;
use super::route::{Kept, Remedies, Route, in_order, roots_concerned};
use super::schedule::Schedule;
use crate::analysis::assembly::StackKey;
use crate::analysis::budget::Budgeted;
use crate::analysis::deploy::Deploy;
use crate::analysis::eval::Stack;
use crate::analysis::outside::Outside;
use crate::analysis::report::{Severity, Waiver};
use crate::analysis::rules::{self, Changed, Draft, ExportFate, Identity, Judgment, Lock, Update};
use crate::analysis::seams::Estate;

/// Each round follows a chain of replacements one stack further.
const MOST_ROUNDS: usize = 12;

pub struct Planner<'a> {
    pub update: Update<'a>,
    /// Every error of the head that is not in `Standing::locked`.
    pub tolerated: HashSet<Identity>,
    pub waiver_for: &'a dyn Fn(&Draft) -> Option<Waiver>,
    /// The roots in which resources get their old logical ids. They deploy with the others.
    pub pinned: BTreeSet<StackKey>,
    /// What differs between the base and the head.
    pub changed: &'a Changed,
}

impl Planner<'_> {
    pub(super) fn is_waived(&self, draft: &Draft) -> bool {
        (self.waiver_for)(draft).is_some()
    }

    /// The order for one deploy of the head as it is, with every importer before its exporter, if that passes.
    pub(super) fn reorder(&self, locks: &[&Lock]) -> Budgeted<Option<Vec<Arc<Stack>>>> {
        let Update { base, head, outside } = self.update;
        let mut schedule = Schedule::needed(base, head, &[])?;
        for lock in locks {
            lock.importing_stacks().for_each(|importer| schedule.add(importer, &lock.export.stack));
            lock.new_owner().into_iter().for_each(|owner| schedule.add(&lock.export.stack, owner));
        }
        let concerned = schedule.closure(&roots_concerned(locks.iter().copied()) | &self.pinned);
        let Some(order) = in_order(self.update, &schedule, &concerned) else { return Ok(None) };
        let mut ordered = Estate::new(head.roots.clone());
        ordered.order = schedule.order();
        Ok(self.errors(base, &ordered, outside)?.is_empty().then_some(order))
    }

    /// A route on which every step passes.
    pub(super) fn route(&self, locks: &[&Lock]) -> Result<Route, NoPlan> {
        let mut remedies = Remedies::default();
        self.add_remedies(&mut remedies, locks)?;
        for _ in 0..MOST_ROUNDS {
            let route = Route::new(self.update, remedies, &self.pinned)?;
            let outside = self.outside_without(route.remedies.released.iter());
            let errors = self.errors(route.start(self.update.base), &route.target, &outside)?;
            refuse_losses(&errors)?;
            if errors.is_empty() {
                return self.check_other_steps(&route).map(|()| route);
            }
            remedies = route.remedies;
            self.escalate(&mut remedies, &errors)?;
        }
        Err(NoPlan::from(format!("the replacements reach through more than {MOST_ROUNDS} stacks, one after the other")))
    }

    /// Checks the steps before the main one, in which importers let go and stacks are deleted, and the one after it,
    /// which drops what was kept.
    fn check_other_steps(&self, route: &Route) -> Result<(), NoPlan> {
        let Update { base, head, outside } = self.update;
        let mut errors = Vec::new();
        if let Some(after_releases) = &route.after_releases {
            // That step edits the base, whose own faults are not the plan's.
            let mut own = Judgment::default();
            rules::standing_errors(Update { head: base, ..self.update }, &base.stacks, &mut own)?;
            let own: HashSet<_> = own.errors().map(Draft::identity).collect();
            errors = self.errors(base, after_releases, outside)?;
            errors.retain(|error| !own.contains(&error.identity()));
        }
        if let Some(early) = &route.early {
            errors.extend(self.errors(route.after_releases.as_ref().unwrap_or(base), &early.after, outside)?);
        }
        if !route.remedies.deleted.is_empty() {
            let deleted = base.stacks.iter().filter(|stack| route.remedies.deleted.contains(&stack.root().key));
            let losses = rules::lost_with(&Deploy::new(base, head)?, deleted)?;
            errors.extend(losses.into_iter().filter(|loss| !self.is_waived(loss)));
        }
        if !route.remedies.kept.is_empty() {
            errors.extend(self.errors(&route.target, head, &self.outside_without(route.remedies.locks()))?);
        }
        refuse_losses(&errors)?;
        errors.first().map_or(Ok(()), |error| Err(NoPlan::still_failing(error)))
    }

    /// The errors of one step, and the losses of data in it that nobody has waived.
    fn errors(&self, from: &Estate, to: &Estate, outside: &Outside) -> Budgeted<Vec<Draft>> {
        let (step, Update { base, head, .. }) = (Update { base: from, head: to, outside }, self.update);
        let is_in =
            |estate: &Estate, stack: &Arc<Stack>| estate.stack(stack.key()).is_some_and(|own| Arc::ptr_eq(own, stack));
        // What the review has already found in order between these very stacks needs no second look.
        let is_settled = |old: &&Arc<Stack>| {
            std::ptr::eq(from, base)
                && !self.changed.exporters.contains(old.key())
                && to.stack(old.key()).is_some_and(|new| is_in(head, new))
        };
        let unsettled: Vec<_> = from.stacks.iter().filter(|old| !is_settled(old)).cloned().collect();
        let mut judgment = Judgment::default();
        let is_untouched = |root: &Arc<Stack>| {
            is_in(head, root)
                && from.stack(root.key()).is_some_and(|old| is_in(base, old))
                && !self.changed.roots.contains(root.key())
        };
        rules::transition(step, &Deploy::apart_from(from, to, is_untouched)?, &unsettled, &mut judgment)?;
        if !std::ptr::eq(to, head) {
            let edited = to.stacks.iter().filter(|stack| !is_in(base, stack) && !is_in(head, stack));
            rules::standing_errors(step, &edited.cloned().collect::<Vec<_>>(), &mut judgment)?;
        }
        let counts = |draft: &Draft| match draft.loses_data() {
            true => !self.is_waived(draft),
            false => draft.severity == Severity::Error && !self.tolerated.contains(&draft.identity()),
        };
        Ok(judgment.drafts.into_iter().filter(counts).collect())
    }

    /// The other repositories, once they have let go of these exports.
    fn outside_without<'l>(&self, locks: impl Iterator<Item = &'l Lock>) -> Outside {
        let gone: HashSet<_> = locks.flat_map(|lock| &lock.foreign).map(|foreign| &foreign.link).collect();
        let links = self.update.outside.links().iter().filter(|foreign| !gone.contains(&foreign.link));
        Outside::new(links.cloned().collect())
    }

    /// Answers the errors of a route that was tried. It fails if no stronger remedy is left.
    fn escalate(&self, remedies: &mut Remedies, errors: &[Draft]) -> Result<(), NoPlan> {
        match errors.iter().find(|error| error.lock.is_none()) {
            Some(other) if remedies.kept.is_empty() => Err(NoPlan::still_failing(other)),
            Some(_) => {
                // The code that keeps an export may be what causes such an error.
                remedies.released.extend(remedies.kept.drain(..).map(|kept| kept.lock));
                Ok(())
            }
            None => {
                let locks: Vec<_> = errors.iter().filter_map(|error| error.lock.as_ref()).collect();
                if self.add_remedies(remedies, &locks)? { Ok(()) } else { Err(NoPlan::still_failing(&errors[0])) }
            }
        }
    }

    /// Keeps an export where that may help, and has its importers let go where it does not. Says whether anything changed.
    fn add_remedies(&self, remedies: &mut Remedies, locks: &[&Lock]) -> Budgeted<bool> {
        let mut has_changed = false;
        for lock in locks {
            let concerned = lock.importing_stacks().chain([&lock.export.stack]);
            let left_behind: Vec<_> =
                concerned.filter(|stack| self.update.leaves_behind(stack) && stack.root().cdk().is_some()).collect();
            for stack in &left_behind {
                has_changed |= remedies.deleted.insert(stack.root().key.clone());
            }
            let is_same = |other: &Lock| {
                other.export.name() == lock.export.name() && other.export.stack.key() == lock.export.stack.key()
            };
            if remedies.released.iter().any(is_same) {
                continue;
            }
            has_changed = true;
            if let Some(index) = remedies.kept.iter().position(|kept| is_same(&kept.lock)) {
                remedies.released.push(remedies.kept.remove(index).lock);
                continue;
            }
            // An export that is only removed needs no keeping for importers that this change does not deploy.
            let is_worth_keeping = lock.name_is_gone()
                && (lock.importers.len() > left_behind.len()
                    || matches!(lock.fate, ExportFate::Renamed) && !lock.foreign.is_empty());
            match if is_worth_keeping { keep(&lock.export, self.update.head)? } else { None } {
                Some(snippets) => remedies.kept.push(Kept { lock: (*lock).clone(), snippets }),
                None => remedies.released.push((*lock).clone()),
            }
        }
        Ok(has_changed)
    }
}

fn refuse_losses(errors: &[Draft]) -> Result<(), NoPlan> {
    let losses: Vec<_> = errors.iter().filter(|error| error.loses_data()).cloned().collect();
    if losses.is_empty() { Ok(()) } else { Err(NoPlan::losing(losses)) }
}
