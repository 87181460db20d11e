//! Exports of the base that the head renames, removes, moves or gives another value.

use std::sync::Arc;

use super::draft::ExportFate;
use super::importers::Importers;
use super::judgment::Judgment;
use super::side_by_side::are_stages;
use super::update::Update;
use crate::analysis::budget::{Budgeted, BudgetedIterator};
use crate::analysis::deploy::{Certainty, Deploy, MOST_ADDED, StackFate, is_hidden};
use crate::analysis::eval::{Logic, Stack, names};
use crate::analysis::report::UncheckedCode;
use crate::analysis::seams::{Export, Match};
use crate::analysis::text::quoted;

/// `stacks` are the base's.
pub fn judge(update: Update<'_>, deploy: &Deploy<'_>, stacks: &[Arc<Stack>], judgment: &mut Judgment) -> Budgeted<()> {
    for stack in stacks {
        let now = update.head.stack(stack.key());
        if now.is_some_and(|now| Arc::ptr_eq(now, stack) && now.survey.key_reads.is_empty() && !now.reads_outputs()) {
            continue;
        }
        let stack_fate = deploy.stack_fate(stack)?;
        let added = deploy.added_exports(stack)?;
        for old in Export::all(stack).filter(|old| !old.name().has_unknown() && old.output().guard.is_possible()) {
            DeployedExport { update, deploy, old: &old, now, stack_fate, added: &added }.judge(judgment)?;
        }
    }
    Ok(())
}

/// `export_wording` has the words of its findings.
pub(super) struct DeployedExport<'a, 'd> {
    pub update: Update<'a>,
    pub deploy: &'a Deploy<'d>,
    pub old: &'a Export,
    /// Its stack in the head.
    pub now: Option<&'a Arc<Stack>>,
    pub stack_fate: StackFate,
    /// The exports that are new in that stack.
    added: &'a [Export],
}

impl<'a> DeployedExport<'a, '_> {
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
            kept.extend(self.deploy.respelled_export(self.old, self.added));
        }
        // Of several outputs with one name, each goes on as itself where it can.
        let own = kept.iter().find(|new| new.output().id == old.id && old.guard.implies(&new.output().guard));
        Ok(own.copied().map_or(kept, |own| vec![own]))
    }

    fn importers(&self, judgment: &mut Judgment) -> Budgeted<Importers<'a>> {
        judgment.changed.exporters.insert(self.old.stack.key().clone());
        Importers::of(self.update, self.old)
    }

    /// `conditional` is the head's export, if only an undecided condition threatens it.
    fn judge_loss(&self, conditional: Option<&Export>, judgment: &mut Judgment) -> Budgeted<()> {
        let (old, importers) = (self.old, self.importers(judgment)?);
        let is_left_behind = self.stack_fate == StackFate::LeftBehind;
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
                self.outlasts(new)
                    || importers.all_let_go && !self.update.head.precedes(&old.stack, &new.stack, None)?
            }
            None if self.stack_fate == StackFate::Retained => return Ok(()),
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
        let (draft, fate) = match self.deploy.renamed_export(old, self.added).filter(|_| conditional.is_none()) {
            Some(successor) => (self.renamed(successor, &importers)?, ExportFate::Renamed),
            None if is_left_behind => (self.left_behind(), ExportFate::Removed),
            None if self.stack_fate == StackFate::DeletedInCleanup => (self.orphaned(&importers), ExportFate::Removed),
            None => (self.removed(conditional.is_some(), &importers), ExportFate::Removed),
        };
        let is_refused = !is_left_behind && self.stack_fate != StackFate::DeletedInCleanup;
        let is_proven = importers.locked == Match::Certain && conditional.is_none() && is_refused && !self.may_stay();
        let draft = draft.at_base(&old.stack, old.name_node(), "the export");
        judgment.add(importers.attach(draft, fate).proven(is_proven))
    }

    /// Whether its stack is still there when `claimant` claims the name, whatever the order.
    pub(super) fn outlasts(&self, claimant: &Export) -> bool {
        match self.stack_fate {
            StackFate::LeftBehind | StackFate::Retained => true,
            StackFate::DeletedInCleanup => claimant.stack.root().key == self.old.stack.root().key,
            _ => false,
        }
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

    fn judge_value(&self, kept: &[&Export], judgment: &mut Judgment) -> Budgeted<()> {
        let old = self.old;
        let is_unused = self.update.outside.links().is_empty() && !self.update.base.imports.contains(old.name());
        if is_unused && old.is_generated() {
            return Ok(());
        }
        let compare = |new: &Export| self.deploy.comparer.compare(&old.output().value, &new.output().value, &new.stack);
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
        let draft = importers.attach(self.changed(new, change, is_certain, &importers), ExportFate::ValueChanged);
        judgment.add(draft.proven(is_certain && importers.locked == Match::Certain))
    }
}
