//! Two exports with one name.

use std::collections::BTreeSet;

use super::draft::Draft;
use super::judgment::Judgment;
use super::update::Update;
use crate::analysis::assembly::{Declared, Deployment, Root};
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::eval::Stack;
use crate::analysis::files::split_path;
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
    if update.outside.links.iter().any(|foreign| foreign.link.kind == LinkKind::Export) {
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
    let (ours, theirs) = (one.stack.root(), other.stack.root());
    let are_configured = ours.is_configured() && theirs.is_configured();
    let deployed_together = match (&ours.declared, &theirs.declared) {
        // A StackSet's stacks go to accounts of their own, as a rule.
        _ if ours.stack_set != theirs.stack_set => Match::No,
        _ if ours.key == theirs.key => Match::Certain,
        // The config lists one template twice, and names neither stack.
        _ if are_configured && ours.label == theirs.label && ours.name.is_none() => Match::Possible,
        // The two roots describe one stack.
        _ if ours.label == theirs.label => Match::No,
        _ if ours.environment.is_known() || are_configured => Match::Certain,
        (Declared::Cdk(_), Declared::Cdk(_)) => Match::certain_if(update.head.declares_order(&one.stack, &other.stack)),
        // Two roots that nest one template may be two ways to deploy it.
        _ if ours.is_presumed() && one.stack.document().source.path == other.stack.document().source.path => {
            Match::Possible
        }
        _ if ours.is_presumed() && theirs.is_presumed() => {
            Match::certain_if(!look_like_alternatives(&one.stack, &other.stack))
        }
        (Declared::By(our_file), Declared::By(their_file)) if our_file.tool == their_file.tool => {
            by_one_tool(update, [&one.stack, &other.stack], [our_file, their_file])?
        }
        _ => Match::Possible,
    };
    let together = update.head.together(&one.stack, &other.stack)?;
    Ok(Match::certain_if(both_exist.is_true()).min(deployed_together).min(together))
}

/// Whether one template is deployed in two stages, which are then meant for two accounts or regions.
pub fn are_stages(one: &Root, other: &Root) -> bool {
    let are_placed = one.environment.is_known() && other.environment.is_known();
    !are_placed
        && one.path() == other.path()
        && one.stage().zip(other.stage()).is_some_and(|(ours, theirs)| ours != theirs)
}

/// Whether two stacks of one deploy tool share an account, which its files do not state.
fn by_one_tool(update: Update<'_>, stacks: [&Stack; 2], [ours, theirs]: [&Deployment; 2]) -> Budgeted<Match> {
    if are_stages(stacks[0].root(), stacks[1].root()) {
        return Ok(Match::No);
    }
    // Two deployed stacks that export one name already are in two accounts or regions.
    if let Some((one, other)) = update.base.stack(stacks[0].key()).zip(update.base.stack(stacks[1].key()))
        && Export::all(one).has(|export| update.base.has_export(other, export.name()))?
    {
        return Ok(Match::No);
    }
    let have_regions = stacks.iter().all(|stack| stack.environment().region.is_some());
    Ok(Match::certain_if(
        ours.is_launched_with(theirs) && have_regions && stacks[0].root().path() != stacks[1].root().path(),
    ))
}

/// A folder does not say which of its templates are deployed side by side. `vpc-2azs` and `vpc-3azs` are not.
fn look_like_alternatives(one: &Stack, other: &Stack) -> bool {
    const STAGES: [&str; 10] =
        ["dev", "test", "qa", "uat", "stage", "staging", "prod", "production", "sandbox", "packaged"];
    fn words(label: &str) -> BTreeSet<String> {
        let words = split_path(label).1.split(|c: char| !c.is_ascii_alphabetic()).map(str::to_ascii_lowercase);
        words.filter(|word| !["", "template", "stack", "cfn"].contains(&word.as_str())).collect()
    }
    let exported = |stack: &Stack| -> BTreeSet<String> {
        stack.outputs.iter().filter_map(|output| Some(output.export.as_ref()?.to_string())).collect()
    };
    let (ours, theirs) = (one.root(), other.root());
    let (our_words, their_words) = (words(&ours.label), words(&theirs.label));
    ours.artifact_key != theirs.artifact_key
        || split_path(ours.path()).0 != split_path(theirs.path()).0
        || !our_words.is_disjoint(&their_words)
        || our_words.union(&their_words).any(|word| STAGES.contains(&word.as_str()))
        || (2..=200).contains(&one.outputs.len())
            && one.outputs.len() == other.outputs.len()
            && exported(one).len() > 1
            && exported(one) == exported(other)
}
