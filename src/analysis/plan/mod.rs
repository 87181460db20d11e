//! The way from base to head when exports in use stand in it, and the code for every other fix.

mod code;
mod hazards;
mod keep;
mod mend;
mod obstacles;
mod release;
mod schedule;
mod search;
mod steps;
mod suggestion;
mod twins;
use std::rc::Rc;

use foldhash::HashSet;
pub use mend::edits;
pub use obstacles::beyond_ordering;
use search::{Route, Search, is_gone};
pub use suggestion::suggestion;

use super::limits;
use super::report::{Language, Step};
use super::rules::{Case, Draft, Identity};

/// The steps that mend `errors`, which all have a lock, or a clause that says why there are none.
pub fn plan(
    case: Case<'_>,
    errors: &[&Draft],
    tolerated: HashSet<Identity>,
    unsteady: &HashSet<Rc<str>>,
    language: Language,
) -> Result<Vec<Step>, String> {
    let locks: Vec<_> = errors.iter().filter_map(|draft| draft.lock.as_ref()).collect();
    if locks.iter().map(|lock| lock.holders.len().max(1)).sum::<usize>() > limits::PLANNED_IMPORTS {
        let limit = limits::PLANNED_IMPORTS;
        return Err(format!("more than {limit} imports stand in the way, which is the limit. Split the change"));
    }
    errors.iter().find_map(|draft| obstacles::of(case, draft)).map_or(Ok(()), Err)?;
    let search = Search { case, tolerated, unsteady };
    let Some(order) = search.reorder(&locks) else {
        return steps::of(case, &search.route(errors)?, language);
    };
    // A pipeline that runs `cdk deploy --all` cannot put an importer first, so there the kept export is the plan.
    let keeps_better = errors.iter().all(|draft| is_gone(draft) && draft.stack.root().cdk().is_some());
    let only_keeps = |route: &Route| route.remedies.released.is_empty() && route.remedies.deleted.is_empty();
    match keeps_better.then(|| search.route(errors).ok()).flatten().filter(only_keeps) {
        Some(route) => {
            let mut steps = steps::of(case, &route, language)?;
            steps[0].remarks.push(steps::by_hand(case, &order));
            Ok(steps)
        }
        None => Ok(vec![steps::reordered(case, &locks, &order)]),
    }
}
