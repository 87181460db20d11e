//! The way from base to head when exports in use stand in it, and the code for every other fix.

mod commands;
mod edits;
mod fixes;
mod hazards;
mod keep;
mod no_plan;
mod obstacles;
mod release;
mod route;
mod same_class;
mod schedule;
mod search;
mod steps;
mod suggestion;

use foldhash::HashSet;

pub use fixes::edits;
pub use no_plan::NoPlan;
pub use obstacles::beyond_ordering;
use route::Route;
use search::Search;
pub use suggestion::suggestion;

use super::assembly::{StackKey, Tool};
use super::limits;
use super::report::Step;
use super::rules::{Identity, Lock, Update};

/// The steps that get these locks out of the way. `tolerated` are the errors that are not the plan's to mend.
pub fn plan(
    update: Update<'_>,
    locks: &[&Lock],
    tolerated: HashSet<Identity>,
    changed_exporters: &HashSet<StackKey>,
) -> Result<Vec<Step>, NoPlan> {
    if locks.iter().map(|lock| lock.importers.len().max(1)).sum::<usize>() > limits::PLANNED_IMPORTS {
        let limit = limits::PLANNED_IMPORTS;
        return Err(NoPlan(format!(
            "more than {limit} imports stand in the way, which is the limit. Split the change"
        )));
    }
    locks.iter().try_for_each(|lock| obstacles::check(update, lock))?;
    let search = Search { update, tolerated, changed_exporters };
    let Some(order) = search.reorder(locks)? else {
        return steps::of(update, &search.route(locks)?);
    };
    // `cdk deploy --all`, `sceptre launch` and Git sync cannot put an importer first, so there the kept export is the plan.
    let prefers_keeping = locks.iter().all(|lock| {
        let root = update.head.stack(lock.export.stack.key()).unwrap_or(&lock.export.stack).root();
        lock.name_is_gone() && (root.cdk().is_some() || matches!(root.tool(), Some(Tool::Sceptre | Tool::GitSync)))
    });
    let only_keeps = |route: &Route| route.remedies.released.is_empty() && route.remedies.deleted.is_empty();
    match prefers_keeping.then(|| search.route(locks).ok()).flatten().filter(only_keeps) {
        Some(route) => {
            let mut steps = steps::of(update, &route)?;
            steps[0].remarks.push(steps::by_hand(update, &order));
            Ok(steps)
        }
        None => Ok(vec![steps::reordered(update, locks, &order)?]),
    }
}
