//! Exports of the base that the head renames, removes, moves or gives another value.

use std::rc::Rc;

use super::catalogue::{EXPORT_MOVED, EXPORT_REMOVED, EXPORT_RENAMED, EXPORT_VALUE_CHANGED};
use super::holders::{Holders, is_left_behind};
use super::{Case, Draft, Verdict};
use crate::analysis::eval::{Logic, Stack, Symbol, Value, names};
use crate::analysis::report::Which;
use crate::analysis::seams::{Certainty, Change, Comparer, Estate, Match, Offer};
use crate::analysis::template::NodeId;
use crate::analysis::text::{agreeing, quoted, series};

/// Far past CloudFormation's quota of outputs.
const MOST_ADDED: usize = 400;

/// `stacks` are the base's.
pub fn judge(case: Case<'_>, stacks: &[Rc<Stack>], verdict: &mut Verdict) {
    let comparer = Comparer::new(case.base, case.head);
    for stack in stacks {
        let now = case.head.stack(stack.key());
        if now.is_some_and(|now| Rc::ptr_eq(now, stack)) {
            continue;
        }
        let is_new = |offer: &Offer| !case.base.has_export(stack, offer.name());
        let added: Vec<_> = now.into_iter().flat_map(Offer::all).filter(is_new).take(MOST_ADDED).collect();
        for offer in Offer::all(stack).filter(|it| !it.name().has_unknown() && it.output().guard.is_possible()) {
            let export = Export { case, comparer: &comparer, offer: &offer, now, added: &added };
            if !verdict.overflowed {
                export.judge(verdict);
            }
        }
    }
}

/// One export of the base.
struct Export<'a> {
    case: Case<'a>,
    comparer: &'a Comparer<'a>,
    offer: &'a Offer,
    /// Its stack in the head, and the exports that are new there.
    now: Option<&'a Rc<Stack>>,
    added: &'a [Offer],
}

/// The line to point at for an export's name or value.
pub fn part(offer: &Offer, key: &str) -> NodeId {
    let output = offer.stack.node(offer.output().node);
    output.get(key).map(|node| node.get("Name").unwrap_or(node)).unwrap_or(output).id()
}

impl<'a> Export<'a> {
    fn holders(&self, verdict: &mut Verdict) -> Holders<'a> {
        verdict.unsteady.insert(self.offer.stack.key().clone());
        Holders::of(self.case, self.offer)
    }

    fn judge(&self, verdict: &mut Verdict) {
        let old = self.offer.output();
        let namesakes = self.case.head.exports.named(self.offer.name());
        let kept = |new: &&Offer| old.guard.and(&new.output().guard).is_possible();
        let mut kept: Vec<_> = namesakes
            .filter(|new| new.stack.key() == self.offer.stack.key())
            .take_while(|_| self.case.head.afford(20))
            .filter(kept)
            .collect();
        if kept.is_empty() && self.offer.name().text().is_none() && self.case.head.afford(self.added.len()) {
            // A name that is looked up in a mapping is spelled anew when the mapping gains an entry.
            let same_name = |new: &Offer| self.comparer.compare(self.offer.name(), new.name(), &new.stack).is_same();
            kept.extend(self.added.iter().find(|new| new.output().id == old.id && same_name(new)));
        }
        // Of several outputs with one name, each goes on as itself where it can.
        if let Some(own) = kept.iter().find(|new| new.output().id == old.id && old.guard.implies(&new.output().guard)) {
            kept = vec![own];
        }
        let exists = kept.iter().fold(Logic::FALSE, |any, new| any.or(&new.output().guard));
        if !kept.is_empty() && old.guard.implies(&exists) {
            return self.judge_value(&kept, verdict);
        }
        let holders = self.holders(verdict);
        let left_behind = is_left_behind(self.case, &self.offer.stack);
        let claimant = self.claimant().filter(|_| kept.is_empty());
        let unwanted = holders.released || holders.surety == Match::No && self.offer.is_generated();
        // The name is free only once its old owner has deployed.
        let too_early = |(new, _): (&Offer, Match)| {
            left_behind || holders.released && !self.case.head.precedes(&self.offer.stack, &new.stack, None)
        };
        if unwanted && !claimant.is_some_and(too_early) || !self.case.head.afford(4 * self.added.len()) {
            return;
        }
        if let Some((claimant, sure)) = claimant {
            return verdict.add(self.moved(claimant, &holders, left_behind).proven(sure == Match::Certain));
        }
        if self.is_hidden() {
            let reason = format!("The head may still export {}, where it cannot be seen.", quoted(self.offer.name()));
            return verdict.doubt("export-unseen", &self.offer.stack, reason);
        }
        let draft = match self.successor().filter(|_| kept.is_empty()) {
            Some(successor) => self.renamed(successor, &holders),
            None => self.removed(kept.first().copied(), &holders, left_behind),
        };
        let may_stay = self.added.len() == MOST_ADDED
            || self.added.iter().any(|new| !names::differ(new.name(), self.offer.name()))
            || self
                .now
                .is_some_and(|now| now.document().entry("Outputs", &old.id).is_some_and(|it| now.may_rewrite(it.id())));
        let proven = holders.surety == Match::Certain && kept.is_empty() && !left_behind && !may_stay;
        verdict.add(holders.attach(draft, self.offer, None).proven(proven && !self.offer.stack.may_rewrite(old.node)));
    }

    /// Whether the export may be in a part of the head that cannot be read.
    fn is_hidden(&self) -> bool {
        let Some(now) = self.now else {
            let mut key = self.offer.stack.root().key.to_string();
            return self.offer.stack.route().any(|id| {
                let parent = self.case.head.stack(&key);
                key = format!("{key}/{id}");
                let unread = |parent: &&Rc<Stack>| parent.is_open("Resources") || parent.scope.nesting(id).is_some();
                parent.filter(unread).is_some() && self.case.head.stack(&key).is_none()
            });
        };
        let own = now.document().entry("Outputs", &self.offer.output().id);
        own.is_none() && now.is_open("Outputs")
            || self.added.iter().any(|new| new.output().id == self.offer.output().id && new.name().has_unknown())
    }

    /// Another stack that starts exporting the name.
    fn claimant(&self) -> Option<(&Offer, Match)> {
        let (base, name) = (self.case.base, self.offer.name());
        let starts = |new: &Offer| new.stack.key() != self.offer.stack.key() && !base.has_export(&new.stack, name);
        let claimants = self.case.head.exporters(name, &self.offer.stack).into_iter();
        let mut claimants = claimants.filter(|(new, _)| new.name() == name && starts(new));
        claimants.next().map(|(new, sure)| (new, if new.output().guard.is_true() { sure } else { Match::Possible }))
    }

    /// The export that stands for the same thing under another name.
    fn successor(&self) -> Option<&Offer> {
        let old = self.offer.output();
        let find = |fits: &dyn Fn(&Offer) -> bool| self.added.iter().find(|new| fits(new));
        let kind = |estate: &Estate, value: &Value| match value.symbol()? {
            Symbol::Attribute { stack, resource, attribute, .. } => {
                let type_name = estate.stack(stack)?.scope.resource(resource)?.text_at("Type")?.to_owned();
                let on = |estate: &Estate| estate.stack(stack).is_some_and(|it| it.scope.resource(resource).is_some());
                (on(self.case.base) != on(self.case.head)).then(|| (type_name, attribute.clone()))
            }
            _ => None,
        };
        find(&|new| new.output().value == old.value && old.value.text().is_none())
            .or_else(|| find(&|new| new.output().id == old.id))
            .or_else(|| find(&|new| self.comparer.compare(&old.value, &new.output().value, &new.stack).is_same()))
            .or_else(|| {
                let gone = kind(self.case.base, &old.value).filter(|_| self.offer.is_generated())?;
                find(&|new| new.is_generated() && kind(self.case.head, &new.output().value).as_ref() == Some(&gone))
            })
    }

    fn draft(&self, rule: &'static super::catalogue::Rule, message: String, fix: String) -> Draft {
        Draft::new(rule, self.now.unwrap_or(&self.offer.stack), self.offer.name(), message, fix)
    }

    fn keep_advice(&self, holders: &Holders<'_>) -> String {
        let staying = holders.staying(self.case, self.offer);
        match holders.surety {
            _ if !staying.is_empty() => {
                let verb = agreeing(staying.len(), "imports", "import");
                format!("Keep the old export: {} {verb} it after this change too.", series(&staying))
            }
            Match::Certain if holders.are_left_behind(self.case) => {
                format!("Delete {} first: `cdk deploy` does not delete a stack that leaves the app.", series(holders.names()))
            }
            Match::Certain => "Keep the old export for one more deploy, while its importers let go of it. Then remove it.".to_owned(),
            _ => "See who imports it with `aws cloudformation list-imports`. If any stack does, keep the old export until that one has let go."
                .to_owned(),
        }
    }

    fn renamed(&self, new: &Offer, holders: &Holders<'_>) -> Draft {
        let (stack, old_name) = (quoted(&self.offer.stack.name), quoted(self.offer.name()));
        let generated = self.offer.is_generated() && new.is_generated() && new.stack.root().cdk().is_some();
        let respelled = generated && new.output().value == self.offer.output().value;
        let cause = match generated {
            true if respelled => {
                "CDK spells the same value in another way, and a generated name follows the spelling.".to_owned()
            }
            true => format!("A logical id in {stack} changes, and a generated name follows the id."),
            false => format!("An import holds on to a name, so for {stack} a new name means deleting the old export."),
        };
        let why = if generated { format!(" {cause}") } else { String::new() };
        let message =
            format!("{stack} renames the export {old_name} to {}.{why} {}", quoted(new.name()), holders.sentence());
        let draft = self.draft(&EXPORT_RENAMED, message, self.keep_advice(holders)).because(cause);
        let mut draft = draft.at(&new.stack, part(new, "Export"), "the new name");
        draft.library_made = respelled;
        draft.on(Which::Base, &self.offer.stack, part(self.offer, "Export"), "the export")
    }

    /// `conditional` is the head's export, if only an undecided condition threatens it.
    fn removed(&self, conditional: Option<&Offer>, holders: &Holders<'_>, left_behind: bool) -> Draft {
        let (stack, name) = (quoted(&self.offer.stack.name), quoted(self.offer.name()));
        let old = self.offer.output();
        let still_written = self.now.and_then(|now| Some((now, now.document().entry("Outputs", &old.id)?)));
        let switched_off = still_written.and_then(|(now, output)| Some((now, output.get("Condition")?)));
        let switched_off = switched_off.filter(|(now, _)| conditional.is_some() || now.output(&old.id).is_none());
        let (what, cause) = match self.now {
            _ if left_behind => {
                let cause = format!("{stack} leaves the app, but `cdk deploy` does not delete it.");
                let message =
                    format!("{cause} It goes on exporting {name}, and cannot be deleted while a stack imports that.");
                let fix = format!("Deploy this change, then delete {stack} yourself once nothing imports from it.");
                let draft = self.draft(&EXPORT_REMOVED, message, fix).because(cause);
                return draft.on(Which::Base, &self.offer.stack, part(self.offer, "Export"), "the export");
            }
            None => (format!("{stack} goes away, and with it the export {name}."), format!("{stack} goes away.")),
            Some(_) if conditional.is_some() || switched_off.is_some() => {
                let turns = if conditional.is_some() { "may turn" } else { "turns" };
                (
                    format!("The condition of the export {name} {turns} false in {stack}."),
                    format!("A condition {turns} false in {stack}."),
                )
            }
            Some(now) if self.offer.is_generated() && now.root().cdk().is_some() => {
                let cause = format!("CDK drops a generated export of {stack} as soon as no stack of the app uses it.");
                (format!("{stack} drops the export {name}, since no stack of the app uses it any more."), cause)
            }
            Some(_) => (format!("{stack} drops the export {name}."), format!("{stack} no longer exports them.")),
        };
        let mut draft = self
            .draft(&EXPORT_REMOVED, format!("{what} {}", holders.sentence()), self.keep_advice(holders))
            .because(cause);
        if let Some((now, condition)) = switched_off {
            let declared = condition.text().and_then(|name| now.document().entry("Conditions", name));
            draft = draft.at(now, condition.id(), "the condition");
            draft = declared.into_iter().fold(draft, |draft, node| draft.at(now, node.id(), "its definition"));
        }
        draft.on(Which::Base, &self.offer.stack, part(self.offer, "Export"), "the export")
    }

    fn moved(&self, new: &Offer, holders: &Holders<'_>, left_behind: bool) -> Draft {
        let (from, to) = (quoted(&self.offer.stack.name), quoted(&new.stack.name));
        let obstacle = match holders.surety {
            _ if left_behind => {
                format!("`cdk deploy` does not delete {from}, which left the app, so the name stays taken.")
            }
            Match::No => format!("{to} cannot claim it before {from} has dropped it."),
            _ => format!("{from} has to drop it first. {}", holders.sentence()),
        };
        let message = format!("The export {} passes from {from} to {to}. {obstacle}", quoted(self.offer.name()));
        let fix = format!(
            "Have every importer let go, then deploy {from} before {to}. Or give the export of {to} another name."
        );
        let draft = self.draft(&EXPORT_MOVED, message, fix).because(format!("The names pass from {from} to {to}."));
        let draft = draft.at(&new.stack, part(new, "Export"), "the new owner");
        let draft = draft.on(Which::Base, &self.offer.stack, part(self.offer, "Export"), "the export");
        holders.attach(draft, self.offer, Some(new)).proven(left_behind || holders.surety == Match::Certain)
    }

    fn judge_value(&self, kept: &[&Offer], verdict: &mut Verdict) {
        let unused =
            self.case.outside.links.is_empty() && self.case.base.imports.named(self.offer.name()).next().is_none();
        if unused && self.offer.is_generated() {
            return;
        }
        let old = &self.offer.output().value;
        let changes: Vec<_> =
            kept.iter().map(|new| (*new, self.comparer.compare(old, &new.output().value, &new.stack))).collect();
        let Some((new, change)) =
            changes.iter().max_by_key(|(_, change)| change.certainty).filter(|it| !it.1.is_same())
        else {
            return;
        };
        let holders = self.holders(verdict);
        let unheld = holders.surety == Match::No;
        if holders.released || unheld && self.offer.is_generated() {
            return;
        }
        if change.certainty == Certainty::Unjudged || unheld && change.certainty == Certainty::Unlikely {
            let reason =
                format!("The templates do not tell whether the value of {} changes.", quoted(self.offer.name()));
            return verdict.doubt("export-value-unknown", &new.stack, reason);
        }
        let as_written = |offer: &Offer| !offer.stack.may_rewrite(offer.output().node);
        let certain = as_written(self.offer)
            && changes.iter().all(|(new, change)| change.certainty == Certainty::Different && as_written(new));
        let draft = self.changed(new, change, certain, &holders);
        verdict.add(holders.attach(draft, self.offer, None).proven(certain && holders.surety == Match::Certain));
    }

    fn changed(&self, new: &Offer, change: &Change, certain: bool, holders: &Holders<'_>) -> Draft {
        let (old_value, new_value) = (quoted(&self.offer.output().value), quoted(&new.output().value));
        let why = change
            .why
            .as_ref()
            .map_or_else(|| format!("It goes from {old_value} to {new_value}."), |why| why.sentence.clone());
        let gets = if certain { "gets" } else { "may get" };
        let message =
            format!("The export {} {gets} a new value. {why} {}", quoted(self.offer.name()), holders.sentence());
        let fix = "Have every importer let go of the export in a deploy of its own first. Or leave the value as it is, and export the new one under a new name.";
        let mut draft = self.draft(&EXPORT_VALUE_CHANGED, message, fix.to_owned());
        if let Some(why) = &change.why {
            draft = draft.at(&why.stack, why.node, "the change").because(why.sentence.clone());
        }
        let draft = draft.at(&new.stack, part(new, "Value"), "the export");
        draft.on(Which::Base, &self.offer.stack, part(self.offer, "Value"), "the deployed export")
    }
}
