//! The rules, with a file for each family. A rule has an entry in `report::catalogue`, a function in this folder that
//! adds drafts to a `Judgment`, and a call in one of the lists below.

mod callers;
mod causes;
mod constraints;
mod contract;
mod cross_region;
mod data;
mod dormant;
mod draft;
mod duplicates;
mod export_wording;
mod exports;
mod foreign;
mod importers;
mod imports;
mod judgment;
mod keys;
mod names;
mod nested;
mod ordering;
mod outputs;
mod parameters;
mod pattern;
mod side_by_side;
mod stale;
mod target_drops;
mod types;
mod unreadable;
mod update;

use std::sync::Arc;

pub use data::lost_with;
pub use draft::{Draft, DraftLocation, ExportFate, Fix, FixTarget, Identity, Lock};
pub use judgment::{Changed, Judgment};
pub use outputs::KEPT;
pub use update::Update;

use super::budget::Budgeted;
use super::deploy::Deploy;
use super::eval::Stack;

/// Runs every rule.
pub fn judge(update: Update<'_>) -> Budgeted<Judgment> {
    judge_deploy(update, &Deploy::new(update.base, update.head)?)
}

/// As `judge`, for a caller that has the update's model. The rules that are listed here judge the way from the base to
/// the head.
pub fn judge_deploy(update: Update<'_>, deploy: &Deploy<'_>) -> Budgeted<Judgment> {
    let mut judgment = Judgment::default();
    transition(update, deploy, &update.base.stacks, &mut judgment)?;
    dormant::changes(update, &mut judgment)?;
    cross_region::judge(deploy, &mut judgment)?;
    stale::judge(update, deploy, &mut judgment)?;
    keys::unseen_writers(update, &mut judgment)?;
    callers::changed_parameters(update, &mut judgment)?;
    foreign::judge(update, &mut judgment)?;
    target_drops::judge(update, &mut judgment)?;
    outputs::unused(update, &mut judgment)?;
    standing(update, &update.head.stacks, &mut judgment)?;
    Ok(judgment)
}

/// Runs the rules that can refuse a deploy for what it does to what is deployed, or find that it loses data. Each step of
/// a plan must pass them. Only the exports of `exporters`, which are stacks of the base, are judged.
pub fn transition(
    update: Update<'_>,
    deploy: &Deploy<'_>,
    exporters: &[Arc<Stack>],
    judgment: &mut Judgment,
) -> Budgeted<()> {
    exports::judge(update, deploy, exporters, judgment)?;
    judgment.changed.roots = deploy.touched_roots();
    let disturbed = deploy.disturbed()?;
    names::judge(update, deploy, &disturbed, judgment)?;
    data::judge(deploy, &disturbed, judgment)?;
    keys::changed(update, deploy, judgment)
}

/// Runs the rules that a side can break all by itself. The base is judged by them too, to learn which findings it has
/// already. The rules about a single stack judge only `stacks`.
pub fn standing(update: Update<'_>, stacks: &[Arc<Stack>], judgment: &mut Judgment) -> Budgeted<()> {
    imports::unresolved(update, judgment)?;
    standing_errors(update, stacks, judgment)
}

/// Runs the standing rules whose findings can be errors. Each step of a plan must pass them.
pub fn standing_errors(update: Update<'_>, stacks: &[Arc<Stack>], judgment: &mut Judgment) -> Budgeted<()> {
    let patterns = pattern::Patterns::default();
    duplicates::judge(update, judgment)?;
    ordering::judge(update, judgment)?;
    for stack in stacks {
        unreadable::judge(stack, judgment)?;
        outputs::judge(update, stack, judgment)?;
        imports::judge(update, stack, judgment)?;
        keys::reads(update, stack, judgment)?;
        types::judge(update, stack, judgment)?;
        parameters::declarations(stack, &patterns, judgment)?;
        nested::judge(stack, &patterns, judgment)?;
        dormant::own_faults(update, stack, &patterns, judgment)?;
        callers::judge(update, stack, judgment)?;
    }
    Ok(())
}
