//! Two exports with one name.

use std::collections::BTreeSet;

use super::draft::Draft;
use super::judgment::Judgment;
use super::side_by_side::side_by_side;
use super::update::Update;
use crate::analysis::budget::Budgeted;
use crate::analysis::outside::LinkKind;
use crate::analysis::report::catalogue::EXPORT_DUPLICATE;
use crate::analysis::report::{Message, Origin, Part, StackRef};
use crate::analysis::seams::{Export, Match};
use crate::analysis::text::quoted;

/// An export is tried against no more namesakes in its account and region than this.
const MOST_RIVALS: usize = 16;

pub fn judge(update: Update<'_>, judgment: &mut Judgment) -> Budgeted<()> {
    for namesakes in update.head.exports.namesakes() {
        let namesakes = oldest_first(update, namesakes)?;
        for (index, export) in namesakes.iter().enumerate() {
            let Some((rival, sure)) = surest_rival(update, export, &namesakes[..index])? else { continue };
            let owner = StackRef::reviewed(&rival.stack.name);
            let mention = match rival.stack.key() == export.stack.key() {
                true => format!("its own output {}", quoted(&rival.output().id)).into(),
                false => Part::Stack(owner.clone()).into(),
            };
            let draft = draft(export, &owner, mention, sure).at(&rival.stack, rival.name_node(), "the other export");
            judgment.add_unless_rewritten(draft)?;
        }
    }
    if update.outside.links().iter().any(|foreign| foreign.link.kind == LinkKind::Export) {
        let mut own = update.head.exports.all.iter().filter(|export| export.stack.root().stack_set.is_none());
        own.try_for_each(|export| judge_against_outside(update, export, judgment))?;
    }
    Ok(())
}

/// The finding goes to the newcomer: a stack that did not export the name before, or else an output that did not.
fn oldest_first<'a>(update: Update<'_>, mut namesakes: Vec<&'a Export>) -> Budgeted<Vec<&'a Export>> {
    let deployed = update.base.exports.named(namesakes[0].name())?;
    let outputs: BTreeSet<_> = deployed.map(|old| (old.stack.key(), &old.output().id)).collect();
    let stacks: BTreeSet<_> = outputs.iter().map(|(stack, _)| *stack).collect();
    namesakes.sort_by_cached_key(|export| {
        let (stack, id) = (&export.stack, &export.output().id);
        (!stacks.contains(stack.key()), &stack.name, !outputs.contains(&(stack.key(), id)), id)
    });
    Ok(namesakes)
}

fn surest_rival<'a>(
    update: Update<'_>,
    export: &Export,
    older: &[&'a Export],
) -> Budgeted<Option<(&'a Export, Match)>> {
    let mut rivals = Vec::new();
    for rival in older.iter().rev() {
        update.head.spend(1)?;
        if update.head.together(&rival.stack, &export.stack)? != Match::No {
            rivals.push((*rival, clash(update, rival, export)?));
        }
        if rivals.len() == MOST_RIVALS {
            break;
        }
    }
    Ok(rivals.into_iter().filter(|(_, sure)| *sure != Match::No).max_by_key(|(_, sure)| *sure))
}

fn judge_against_outside(update: Update<'_>, export: &Export, judgment: &mut Judgment) -> Budgeted<()> {
    let mut rivals = update.outside.matching(LinkKind::Export, export.name(), &export.stack);
    // What the target branch has of the base's own exports is judged between the base and the head.
    let in_base: BTreeSet<_> = update.base.exports.named(export.name())?.map(|old| &old.stack.name).collect();
    rivals.retain(|(rival, _)| {
        !(rival.is_of(&export.stack) || rival.origin == Origin::TargetBranch && in_base.contains(&rival.link.stack))
    });
    let Some((rival, sure)) = rivals.into_iter().max_by_key(|(_, sure)| *sure) else { return Ok(()) };
    let draft = draft(export, &rival.stack(), Part::Stack(rival.stack()).into(), sure);
    judgment.add_unless_rewritten(draft.when(&export.output().guard))
}

/// `mention` is what the sentences call the other export's `owner`.
fn draft(export: &Export, owner: &StackRef, mention: Message, sure: Match) -> Draft {
    let (stack, name) = (quoted(&export.stack.name), export.name());
    let outcome = match sure {
        Match::Certain => "A name can be exported only once in an account and region.",
        _ if !export.output().guard.is_true() => {
            "That fails if its condition holds and both are in one account and region."
        }
        _ => "That fails if both are deployed to one account and region.",
    };
    let message = Message::from(format!("{stack} exports {}, and so does ", quoted(name))) + mention.clone();
    let cause = Message::from(format!("{stack} exports names that ")) + mention + " exports too. " + outcome;
    let advice = "Give one of them another name, for example by starting it with the name of its stack.";
    Draft::new(&EXPORT_DUPLICATE, &export.stack, name, message + ". " + outcome, advice)
        .at(&export.stack, export.name_node(), "the export")
        .refused(format!("Export with name {name} is already exported by stack {owner}"))
        .because(cause)
        .proven(sure == Match::Certain)
}

/// Whether two exports of one name are deployed side by side.
fn clash(update: Update<'_>, one: &Export, other: &Export) -> Budgeted<Match> {
    update.head.spend(10)?;
    let both_exist = one.output().guard.and(&other.output().guard);
    if !both_exist.is_possible() {
        return Ok(Match::No);
    }
    Ok(Match::certain_if(both_exist.is_true()).min(side_by_side(update, &one.stack, &other.stack)?))
}
