//! What became of each export between two commits of a branch. The stacks are paired and the values compared as in a
//! review, so a stack that is only described anew changes nothing, and a replaced resource changes its export.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::assembly::{Environment, StackKey, pair};
use super::budget::{Budgeted, Exhausted};
use super::deploy::{Certainty, Deploy, StackFate};
use super::error::InputError;
use super::inventory::link_name;
use super::seams::{Estate, Export};
use super::side::Side;
use super::template::Document;
use super::text::quoted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportChange {
    Added,
    /// Nothing is known of its stack before, so it may be older.
    FirstSeen,
    Renamed,
    /// It kept its name and got another value.
    Changed,
    /// It kept its name and passed to another stack.
    Moved,
    /// More or less of its name is known, and nothing that is deployed differs.
    Described,
    Removed,
    /// The templates no longer show it, nor that it is gone.
    Doubted,
    /// Its template can be read again.
    Restored,
}

/// An export as its own commit's index has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exported {
    pub name: String,
    pub stack: String,
    pub environment: Environment,
    pub value: String,
}

#[derive(Debug)]
pub struct ExportEvent {
    pub change: ExportChange,
    /// It is the export as it is now or, if it is gone, as it was.
    pub export: Exported,
    pub former: Option<Exported>,
    /// The templates prove the change.
    pub is_certain: bool,
    /// A sentence that says why it happened, or why it is in doubt.
    pub cause: Option<String>,
    /// The workflow and the name of the artifact that held the export, or that holds a new one.
    pub artifact: (String, String),
}

pub fn export_events(base: &Side, head: &Side) -> Result<Vec<ExportEvent>, InputError> {
    let rulings = head.assembly.rulings_given(&base.assembly);
    let mut pairing = pair(base.roots_under(&rulings)?, head.roots_under(&rulings)?);
    // A branch carries over the artifacts that a commit did not upload, so one that the head lacks has been retired.
    let retired = pairing.head.split_off(pairing.head.len() - pairing.absent.len());
    let (before, after) = (base.estate_of(pairing.base)?, head.estate_of(pairing.head)?);
    let (stated_before, stated_after) = (base.estate()?, head.estate()?);
    let trace = || {
        let mut tracer = Tracer {
            deploy: Deploy::new(&before, &after)?,
            stated: [Stated::of(&stated_before), Stated::of(&stated_after)],
            retired: retired.into_iter().map(|root| root.key).collect(),
            accounted: HashSet::default(),
            events: Vec::new(),
        };
        tracer.trace().map(|()| tracer.events)
    };
    let mut events = trace().map_err(|limit: Exhausted| InputError::new(&head.name, limit))?;
    events.extend(unaccounted(&events, &stated_before, &stated_after));
    Ok(events)
}

/// A side's exports by their template and output, as the side states them before pairing tells it more.
struct Stated<'a>(HashMap<(*const Document, &'a str), Vec<&'a Export>>);

impl<'a> Stated<'a> {
    fn of(estate: &'a Estate) -> Self {
        let mut exports: HashMap<_, Vec<_>> = HashMap::default();
        for export in &estate.exports.all {
            exports
                .entry((std::ptr::from_ref(export.stack.document()), &*export.output().id))
                .or_default()
                .push(export);
        }
        Self(exports)
    }

    /// Of a template that several stacks deploy, it cannot be told which is which, so the paired export stands for itself.
    fn exported(&self, paired: &Export) -> Exported {
        match self.0.get(&(std::ptr::from_ref(paired.stack.document()), &*paired.output().id)).map(Vec::as_slice) {
            Some([only]) => exported(only),
            _ => exported(paired),
        }
    }
}

fn exported(export: &Export) -> Exported {
    Exported {
        name: link_name(export.name()),
        stack: export.stack.name.clone(),
        environment: export.stack.environment().clone(),
        value: link_name(&export.output().value),
    }
}

impl ExportEvent {
    fn new(change: ExportChange, export: Exported, held_by: &Export) -> Self {
        let bundle = &held_by.stack.root().artifact.bundle;
        let artifact = (bundle.workflow.clone().unwrap_or_default(), bundle.name.clone());
        Self { change, export, former: None, is_certain: true, cause: None, artifact }
    }

    fn in_doubt(self, cause: impl Into<String>) -> Self {
        Self { is_certain: false, cause: Some(cause.into()), ..self }
    }
}

struct Tracer<'a> {
    deploy: Deploy<'a>,
    /// The base comes first.
    stated: [Stated<'a>; 2],
    retired: HashSet<StackKey>,
    /// These outputs of the head go on for an export of the base.
    accounted: HashSet<(StackKey, String)>,
    events: Vec<ExportEvent>,
}

fn output_key(export: &Export) -> (StackKey, String) {
    (export.stack.key().clone(), export.output().id.to_string())
}

impl Tracer<'_> {
    fn trace(&mut self) -> Budgeted<()> {
        let (base, head) = (self.deploy.base, self.deploy.head);
        for stack in &base.stacks {
            let mut added = self.deploy.added_exports(stack)?;
            for old in Export::all(stack) {
                let new = self.follow(&old, &added)?;
                added.retain(|other| new.as_ref().is_none_or(|new| output_key(new) != output_key(other)));
                self.accounted.extend(new.as_ref().map(output_key));
            }
        }
        let artifacts: HashSet<_> = base.roots.iter().map(|root| root.root().artifact_key).collect();
        for new in head.exports.all.iter().filter(|new| !self.accounted.contains(&output_key(new))) {
            if !base.has_export(&new.stack, new.name())? {
                let is_new = artifacts.contains(&new.stack.root().artifact_key);
                let change = if is_new { ExportChange::Added } else { ExportChange::FirstSeen };
                self.events.push(ExportEvent::new(change, self.stated[1].exported(new), new));
            }
        }
        Ok(())
    }

    /// Notes what became of an export of the base, and returns the export of the head that goes on for it.
    fn follow(&mut self, old: &Export, added: &[Export]) -> Budgeted<Option<Export>> {
        let deploy = &self.deploy;
        let (change, new) = match self.kept(old)?.or_else(|| deploy.respelled_export(old, added).cloned()) {
            Some(new) => (None, new),
            None => match (self.claimant(old)?, deploy.renamed_export(old, added)) {
                (Some(new), _) => (Some(ExportChange::Moved), new),
                (None, Some(new)) => (Some(ExportChange::Renamed), new.clone()),
                (None, None) => {
                    let event = self.loss(old)?;
                    self.events.push(event);
                    return Ok(None);
                }
            },
        };
        let (former, export) = (self.stated[0].exported(old), self.stated[1].exported(&new));
        let event = |change| ExportEvent::new(change, export.clone(), old);
        let change = change.or((former.name != export.name).then_some(ExportChange::Described));
        self.events.extend(change.map(|change| ExportEvent { former: Some(former), ..event(change) }));
        self.events.extend(match (old.stack.lent_template(), new.stack.lent_template()) {
            (None, Some(path)) => Some(event(ExportChange::Doubted).in_doubt(format!(
                "{} is empty, or is no longer recognised as a template, so the export is shown as it was before.",
                quoted(path)
            ))),
            (Some(_), None) => Some(event(ExportChange::Restored)),
            _ => None,
        });
        if change != Some(ExportChange::Moved) {
            let (was, is) = (&old.output().value, &new.output().value);
            let value = deploy.comparer.compare(was, is, &new.stack);
            if value.certainty >= Certainty::Possible || !value.is_same() && was != is {
                let cause = value.cause.as_ref().map(|cause| cause.sentence.clone());
                self.events.push(ExportEvent { is_certain: value.is_certain(), cause, ..event(ExportChange::Changed) });
            }
        }
        Ok(Some(new))
    }

    /// The export of the same stack and name. Of several, it is that of the same output.
    fn kept(&self, old: &Export) -> Budgeted<Option<Export>> {
        let now: Vec<_> = match old.name().has_unknown() {
            true => self.deploy.head.stack(old.stack.key()).into_iter().flat_map(Export::all).collect(),
            false => self.deploy.head.exports.named(old.name())?.cloned().collect(),
        };
        let namesakes = now.into_iter().filter(|new| new.stack.key() == old.stack.key() && new.name() == old.name());
        Ok(namesakes.max_by_key(|new| new.output().id == old.output().id))
    }

    /// The export of another stack that has taken the name.
    fn claimant(&self, old: &Export) -> Budgeted<Option<Export>> {
        for new in self.deploy.head.exports.named(old.name())? {
            let is_near = new.stack.environment().may_be(old.stack.environment());
            if is_near && !self.deploy.base.has_export(&new.stack, old.name())? {
                return Ok(Some(new.clone()));
            }
        }
        Ok(None)
    }

    fn loss(&self, old: &Export) -> Budgeted<ExportEvent> {
        let event = |change| ExportEvent::new(change, self.stated[0].exported(old), old);
        let (removed, unseen) = (event(ExportChange::Removed), event(ExportChange::Doubted));
        let is_open = self.deploy.head.stack(old.stack.key()).is_some_and(|now| now.is_open("Outputs"));
        Ok(match self.deploy.stack_fate(&old.stack)? {
            _ if self.retired.contains(&old.stack.root().key) => {
                removed.in_doubt("Its artifact was retired. The export stays unless someone has deleted its stack.")
            }
            StackFate::Updated if is_open => unseen.in_doubt("A macro, an include or a loop may still make it."),
            StackFate::Updated | StackFate::DeletedInCleanup => removed,
            StackFate::Unseen => unseen.in_doubt("The template of its nested stack can no longer be found."),
            StackFate::Retained => removed.in_doubt("Its nested stack is retained, so the export stays deployed."),
            StackFate::LeftBehind | StackFate::Deleted => removed
                .in_doubt("Its stack left the templates. The export stays unless someone has deleted that stack."),
        })
    }
}

/// Pairing leaves out a stack of which it knows nothing, such as one whose tool's file stays while its template goes.
/// Its names leave the index all the same.
fn unaccounted(events: &[ExportEvent], before: &Estate, after: &Estate) -> Vec<ExportEvent> {
    let told = events.iter().flat_map(|event| event.former.iter().chain([&event.export]));
    let mut known: BTreeSet<_> = told.map(|export| export.name.clone()).collect();
    known.extend(after.exports.all.iter().map(|export| link_name(export.name())));
    let gone: BTreeMap<_, _> = before.exports.all.iter().map(|export| (link_name(export.name()), export)).collect();
    let gone = gone.into_iter().filter(|(name, _)| !known.contains(name));
    let cause = "The templates no longer show its stack.";
    gone.map(|(_, old)| ExportEvent::new(ExportChange::Doubted, exported(old), old).in_doubt(cause)).collect()
}
