//! Exports of the base that the head renames, removes, moves or gives another value.

use std::sync::Arc;

use super::draft::{Draft, Fate};
use super::duplicates::are_stages;
use super::importers::Importers;
use super::judgment::Judgment;
use super::update::Update;
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::deploy::{Certainty, Change, Comparer};
use crate::analysis::eval::{Logic, Stack, Symbol, Value, names};
use crate::analysis::report::catalogue::{EXPORT_MOVED, EXPORT_REMOVED, EXPORT_RENAMED, EXPORT_VALUE_CHANGED, Rule};
use crate::analysis::report::{Message, UncheckedCode};
use crate::analysis::seams::{Estate, Export, Match};
use crate::analysis::text::{agreeing, quoted, series};

/// How many new exports of a stack are looked at. It is twice CloudFormation's quota of outputs.
const MOST_ADDED: usize = 400;

/// `stacks` are the base's.
pub fn judge(update: Update<'_>, stacks: &[Arc<Stack>], judgment: &mut Judgment) -> Budgeted<()> {
    let comparer = Comparer::new(update.base, update.head);
    for stack in stacks {
        let now = update.head.stack(stack.key());
        if now.is_some_and(|now| Arc::ptr_eq(now, stack)) {
            continue;
        }
        let is_new = |export: &Export| Ok(!update.base.has_export(stack, export.name())?);
        let mut added = now.into_iter().flat_map(Export::all).keep(is_new)?;
        added.truncate(MOST_ADDED);
        for old in Export::all(stack).filter(|old| !old.name().has_unknown() && old.output().guard.is_possible()) {
            DeployedExport { update, comparer: &comparer, old: &old, now, added: &added }.judge(judgment)?;
        }
    }
    Ok(())
}

struct DeployedExport<'a> {
    update: Update<'a>,
    comparer: &'a Comparer<'a>,
    old: &'a Export,
    /// Its stack in the head.
    now: Option<&'a Arc<Stack>>,
    /// The exports that are new in that stack.
    added: &'a [Export],
}

impl<'a> DeployedExport<'a> {
    fn judge(&self, judgment: &mut Judgment) -> Budgeted<()> {
        let kept = self.kept()?;
        let exists = kept.iter().fold(Logic::FALSE, |any, new| any.or(&new.output().guard));
        match !kept.is_empty() && self.old.output().guard.implies(&exists) {
            true => self.judge_value(&kept, judgment),
            false => self.judge_loss(kept.first().copied(), judgment),
        }
    }

    /// The exports of its stack in the head that may go on under its name.
    fn kept(&self) -> Budgeted<Vec<&'a Export>> {
        let (head, old, name) = (self.update.head, self.old.output(), self.old.name());
        let mut kept: Vec<_> =
            head.exports.named(name)?.filter(|new| new.stack.key() == self.old.stack.key()).collect();
        head.spend(20 * kept.len())?;
        kept.retain(|new| old.guard.and(&new.output().guard).is_possible());
        if kept.is_empty() && name.text().is_none() {
            head.spend(self.added.len())?;
            // A name that is looked up in a mapping is spelled anew when the mapping gains an entry.
            let has_same_name = |new: &Export| self.comparer.compare(name, new.name(), &new.stack).is_same();
            kept.extend(self.added.iter().find(|new| new.output().id == old.id && has_same_name(new)));
        }
        // Of several outputs with one name, each goes on as itself where it can.
        let own = kept.iter().find(|new| new.output().id == old.id && old.guard.implies(&new.output().guard));
        Ok(own.copied().map_or(kept, |own| vec![own]))
    }

    fn importers(&self, judgment: &mut Judgment) -> Budgeted<Importers<'a>> {
        judgment.changed_exporters.insert(self.old.stack.key().clone());
        Importers::of(self.update, self.old)
    }

    /// `conditional` is the head's export, if only an undecided condition threatens it.
    fn judge_loss(&self, conditional: Option<&Export>, judgment: &mut Judgment) -> Budgeted<()> {
        let (old, importers) = (self.old, self.importers(judgment)?);
        let is_left_behind = self.update.leaves_behind(&old.stack);
        let mut claimant = self.claimant()?.filter(|_| conditional.is_none());
        // A file counts as a root only while nothing is seen to nest it. That may change with nothing deployed anew.
        if let Some((new, _)) = claimant {
            let is_same_file = new.stack.document().source.path == old.stack.document().source.path;
            let is_presumed_root = |stack: &Stack| stack.is_root() && stack.root().is_presumed();
            if is_presumed_root(&new.stack) && !old.stack.is_root() {
                claimant = claimant.filter(|_| !is_same_file && !is_hidden(self.update.head, &old.stack));
            } else if is_presumed_root(&old.stack) && !new.stack.is_root() && self.now.is_none() {
                if is_hidden(self.update.base, &new.stack) || is_same_file && importers.locked == Match::No {
                    return Ok(());
                }
                claimant = claimant.map(|(new, sure)| (new, sure.min(Match::certain_if(!is_same_file))));
            }
        }
        let is_unwanted = importers.all_let_go || importers.locked == Match::No && old.is_generated();
        // The name is free only once its old owner has deployed.
        let is_claimed_too_early = match claimant {
            Some((new, _)) => {
                is_left_behind || importers.all_let_go && !self.update.head.precedes(&old.stack, &new.stack, None)?
            }
            None => false,
        };
        if is_unwanted && !is_claimed_too_early {
            return Ok(());
        }
        self.update.head.spend(4 * self.added.len())?;
        if let Some((new, sure)) = claimant {
            return judgment.add(self.moved(new, &importers).proven(sure == Match::Certain));
        }
        if self.is_hidden() {
            let reason = format!("The head may still export {}, where it cannot be seen.", quoted(old.name()));
            judgment.leave_unchecked(UncheckedCode::ExportUnseen, &old.stack, reason);
            return Ok(());
        }
        let (draft, fate) = match self.successor().filter(|_| conditional.is_none()) {
            Some(successor) => (self.renamed(successor, &importers), Fate::Renamed),
            None if is_left_behind => (self.left_behind(), Fate::Removed),
            None => (self.removed(conditional.is_some(), &importers), Fate::Removed),
        };
        let is_proven =
            importers.locked == Match::Certain && conditional.is_none() && !is_left_behind && !self.may_stay();
        let draft = draft.at_base(&old.stack, old.name_node(), "the export");
        judgment.add(importers.attach(draft, fate).proven(is_proven))
    }

    /// Whether a macro or an unknown part of a name leaves a chance that the export does not go.
    fn may_stay(&self) -> bool {
        let output = self.old.output();
        let may_be_rewritten = |now: &Arc<Stack>| {
            now.document().entry("Outputs", &output.id).is_some_and(|node| now.may_rewrite(node.id()))
        };
        self.added.len() == MOST_ADDED
            || self.added.iter().any(|new| !names::differ(new.name(), self.old.name()))
            || self.now.is_some_and(may_be_rewritten)
            || self.old.stack.may_rewrite(output.node)
    }

    /// Whether the export may be in a part of the head that cannot be read.
    fn is_hidden(&self) -> bool {
        let Some(now) = self.now else { return is_hidden(self.update.head, &self.old.stack) };
        let id = &self.old.output().id;
        now.document().entry("Outputs", id).is_none() && now.is_open("Outputs")
            || self.added.iter().any(|new| new.output().id == *id && new.name().has_unknown())
    }

    /// The export of another stack that starts exporting the name.
    fn claimant(&self) -> Budgeted<Option<(&'a Export, Match)>> {
        let (old, name) = (self.old, self.old.name());
        let claimant = self.update.head.exporters(name, &old.stack)?.into_iter().first_where(|(new, _)| {
            Ok(new.name() == name
                && new.stack.key() != old.stack.key()
                && !are_stages(old.stack.root(), new.stack.root())
                && !self.update.base.has_export(&new.stack, name)?)
        })?;
        // A stack that its tool's file does not name may be the same one, under another file.
        let is_told_apart = |new: &Export| {
            !self.update.leaves_behind(&old.stack) || old.stack.root().name.is_some() && new.stack.root().name.is_some()
        };
        Ok(claimant
            .map(|(new, sure)| (new, sure.min(Match::certain_if(new.output().guard.is_true() && is_told_apart(new))))))
    }

    /// The export that stands for the same thing under another name.
    fn successor(&self) -> Option<&Export> {
        let (old, Update { base, head, .. }) = (self.old.output(), self.update);
        let find = |fits: &dyn Fn(&Export) -> bool| self.added.iter().find(|new| fits(new));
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
                let gone = kind(base, &old.value).filter(|_| self.old.is_generated())?;
                find(&|new| new.is_generated() && kind(head, &new.output().value).as_ref() == Some(&gone))
            })
    }

    fn judge_value(&self, kept: &[&Export], judgment: &mut Judgment) -> Budgeted<()> {
        let old = self.old;
        let is_unused = self.update.outside.links.is_empty() && !self.update.base.imports.contains(old.name());
        if is_unused && old.is_generated() {
            return Ok(());
        }
        let compare = |new: &Export| self.comparer.compare(&old.output().value, &new.output().value, &new.stack);
        let changes: Vec<_> = kept.iter().map(|new| (*new, compare(new))).collect();
        let surest = changes.iter().max_by_key(|(_, change)| change.certainty);
        let Some((new, change)) = surest.filter(|(_, change)| !change.is_same()) else { return Ok(()) };
        let importers = self.importers(judgment)?;
        let is_unlocked = importers.locked == Match::No;
        if importers.all_let_go || is_unlocked && old.is_generated() {
            return Ok(());
        }
        if change.certainty == Certainty::Unjudged || is_unlocked && change.certainty == Certainty::Unlikely {
            let reason = format!("The templates do not tell whether the value of {} changes.", quoted(old.name()));
            judgment.leave_unchecked(UncheckedCode::ExportValueUnknown, &new.stack, reason);
            return Ok(());
        }
        let is_as_written = |export: &Export| !export.stack.may_rewrite(export.output().node);
        let is_certain = is_as_written(old)
            && changes.iter().all(|(new, change)| change.certainty == Certainty::Different && is_as_written(new));
        let draft = importers.attach(self.changed(new, change, is_certain, &importers), Fate::ValueChanged);
        judgment.add(draft.proven(is_certain && importers.locked == Match::Certain))
    }
}

/// Whether a nested stack of the other side may be in this estate too, where it cannot be seen.
fn is_hidden(estate: &Estate, stack: &Stack) -> bool {
    let mut key = stack.root().key.to_string();
    stack.route().any(|id| {
        let parent = estate.stack(&key);
        key = format!("{key}/{id}");
        parent.is_some_and(|parent| parent.is_open("Resources") || parent.nesting(id).is_some())
            && estate.stack(&key).is_none()
    })
}

/// A clause about a stack that is left behind.
fn stays_deployed(stack: &Stack) -> String {
    let which = if stack.root().cdk().is_some() { "leaves the app" } else { "is no longer declared" };
    format!("{} does not delete a stack that {which}", stack.root().program().unwrap_or_default())
}

/// The words of each finding.
impl DeployedExport<'_> {
    fn draft(&self, rule: &'static Rule, message: Message, advice: impl Into<String>) -> Draft {
        Draft::new(rule, self.now.unwrap_or(&self.old.stack), self.old.name(), message, advice)
    }

    fn advice_to_keep(&self, importers: &Importers<'_>) -> String {
        match importers.locked {
            _ if !importers.staying.is_empty() => {
                let verb = agreeing(importers.staying.len(), "imports", "import");
                format!("Keep the old export: {} {verb} it after this change too.", series(&importers.staying))
            }
            Match::Certain if importers.are_left_behind(self.update) => {
                let (stacks, why) = (series(importers.stacks()), importers.first().map(stays_deployed).unwrap_or_default());
                format!("Delete {stacks} first: {why}.")
            }
            Match::Certain => {
                "Keep the old export for one more deploy, while its importers let go of it. Then remove it.".to_owned()
            }
            _ => "See who imports it with `aws cloudformation list-imports`. If any stack does, keep the old export until \
                  that one has let go."
                .to_owned(),
        }
    }

    fn renamed(&self, new: &Export, importers: &Importers<'_>) -> Draft {
        let (stack, old_name) = (quoted(&self.old.stack.name), quoted(self.old.name()));
        let is_generated = self.old.is_generated() && new.is_generated() && new.stack.root().cdk().is_some();
        let is_respelled = is_generated && new.output().value == self.old.output().value;
        let cause = match is_generated {
            true if is_respelled => {
                "CDK spells the same value in another way, and a generated name follows the spelling.".to_owned()
            }
            true => format!("A logical id in {stack} changes, and a generated name follows the id."),
            false => format!("An import holds on to a name, so for {stack} a new name means deleting the old export."),
        };
        let why = if is_generated { format!(" {cause}") } else { String::new() };
        let what = format!("{stack} renames the export {old_name} to {}.{why} ", quoted(new.name()));
        let draft =
            self.draft(&EXPORT_RENAMED, Message::from(what) + importers.sentence(), self.advice_to_keep(importers));
        Draft { library_made: is_respelled, ..draft.because(cause).at(&new.stack, new.name_node(), "the new name") }
    }

    fn left_behind(&self) -> Draft {
        let (stack, name) = (quoted(&self.old.stack.name), quoted(self.old.name()));
        let goes = if self.old.stack.root().cdk().is_some() { "leaves the app" } else { "is no longer declared" };
        let cause =
            format!("{stack} {goes}, but {} does not delete it.", self.old.stack.root().program().unwrap_or_default());
        let message = format!("{cause} It goes on exporting {name}, and cannot be deleted while a stack imports that.");
        let advice = format!("Deploy this change, then delete {stack} yourself once nothing imports from it.");
        self.draft(&EXPORT_REMOVED, message.into(), advice).because(cause)
    }

    fn removed(&self, is_conditional: bool, importers: &Importers<'_>) -> Draft {
        let (stack, name, id) = (quoted(&self.old.stack.name), quoted(self.old.name()), &self.old.output().id);
        let switched_off = self.now.filter(|now| is_conditional || now.output(id).is_none());
        let condition =
            switched_off.and_then(|now| Some((now, now.document().entry("Outputs", id)?.get("Condition")?)));
        let (what, cause) = match self.now {
            None => (format!("{stack} goes away, and with it the export {name}."), format!("{stack} goes away.")),
            Some(_) if is_conditional || condition.is_some() => {
                let turns = if is_conditional { "may turn" } else { "turns" };
                let what = format!("The condition of the export {name} {turns} false in {stack}.");
                (what, format!("A condition {turns} false in {stack}."))
            }
            Some(now) if self.old.is_generated() && now.root().cdk().is_some() => {
                let cause = format!("CDK drops a generated export of {stack} as soon as no stack of the app uses it.");
                (format!("{stack} drops the export {name}, since no stack of the app uses it any more."), cause)
            }
            Some(_) => (format!("{stack} drops the export {name}."), format!("{stack} no longer exports them.")),
        };
        let message = Message::from(what + " ") + importers.sentence();
        let draft = self.draft(&EXPORT_REMOVED, message, self.advice_to_keep(importers)).because(cause);
        let Some((now, condition)) = condition else { return draft };
        let definition = condition.text().and_then(|name| now.document().entry("Conditions", name));
        draft.at(now, condition.id(), "the condition").at_any(now, definition, "its definition")
    }

    fn moved(&self, new: &Export, importers: &Importers<'_>) -> Draft {
        let (from, to) = (quoted(&self.old.stack.name), quoted(&new.stack.name));
        let is_left_behind = self.update.leaves_behind(&self.old.stack);
        let obstacle = match importers.locked {
            _ if is_left_behind => {
                format!("{}, so the name stays with {from}.", stays_deployed(&self.old.stack)).into()
            }
            Match::No => format!("{to} cannot claim it before {from} has dropped it.").into(),
            _ => Message::from(format!("{from} has to drop it first. ")) + importers.sentence(),
        };
        let what = format!("The export {} passes from {from} to {to}. ", quoted(self.old.name()));
        let advice = match is_left_behind && self.old.stack.root().cdk().is_none() {
            true => format!(
                "If the two are meant to be one stack, keep its deployed name: another name makes a new, empty stack \
                 beside it. Otherwise give the export of {to} another name."
            ),
            false => format!(
                "Have every importer let go, then deploy {from} before {to}. Or give the export of {to} another name."
            ),
        };
        let draft = self
            .draft(&EXPORT_MOVED, Message::from(what) + obstacle, advice)
            .because(format!("The names pass from {from} to {to}."))
            .at(&new.stack, new.name_node(), "the new owner")
            .at_base(&self.old.stack, self.old.name_node(), "the export");
        importers.attach(draft, Fate::Moved(new.clone())).proven(is_left_behind || importers.locked == Match::Certain)
    }

    fn changed(&self, new: &Export, change: &Change, is_certain: bool, importers: &Importers<'_>) -> Draft {
        let why = match &change.cause {
            Some(cause) => cause.sentence.clone(),
            None => format!("It goes from {} to {}.", quoted(&self.old.output().value), quoted(&new.output().value)),
        };
        let gets = if is_certain { "gets" } else { "may get" };
        let what = format!("The export {} {gets} a new value. {why} ", quoted(self.old.name()));
        let advice = "Have every importer let go of the export in a deploy of its own first. Or leave the value as it is, \
                      and export the new one under a new name.";
        let mut draft = self.draft(&EXPORT_VALUE_CHANGED, Message::from(what) + importers.sentence(), advice);
        if let Some(cause) = &change.cause {
            draft = draft.at(&cause.stack, cause.node, "the change").because(why);
        }
        let draft = draft.at(&new.stack, new.value_node(), "the export");
        draft.at_base(&self.old.stack, self.old.value_node(), "the deployed export")
    }
}
