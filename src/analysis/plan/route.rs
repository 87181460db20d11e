//! The estates that lie between the base and the head when some remedies are applied.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::edits::{StackSnippet, template_of};
use super::no_plan::NoPlan;
use super::release::{Replacements, read_of};
use super::schedule::Schedule;
use crate::analysis::assembly::{Root, StackKey};
use crate::analysis::budget::{Budget, Budgeted, Work};
use crate::analysis::eval::{Stack, evaluate};
use crate::analysis::report::Snippet;
use crate::analysis::rules::{Lock, Update};
use crate::analysis::seams::{Estate, Match};
use crate::analysis::template::{Addition, Patch};
use crate::analysis::text::{quoted, series};

/// An export that stays for one more deploy, and the code that keeps it.
pub struct Kept {
    pub lock: Lock,
    pub snippets: Vec<StackSnippet>,
}

/// What is done about the exports that stand in the way.
#[derive(Default)]
pub struct Remedies {
    pub kept: Vec<Kept>,
    /// The exports whose importers let go beforehand.
    pub released: Vec<Lock>,
    /// The roots that left a CDK app, and are deleted beforehand.
    pub deleted: BTreeSet<StackKey>,
}

impl Remedies {
    pub fn kept_locks(&self) -> impl Iterator<Item = &Lock> {
        self.kept.iter().map(|kept| &kept.lock)
    }

    pub fn locks(&self) -> impl Iterator<Item = &Lock> {
        self.released.iter().chain(self.kept_locks())
    }

    pub fn snippets(&self) -> impl Iterator<Item = &StackSnippet> {
        self.kept.iter().flat_map(|kept| &kept.snippets)
    }
}

pub struct Route {
    pub remedies: Remedies,
    /// For each importer that lets go beforehand, the reads that take the place of its imports.
    pub releases: Vec<Replacements>,
    /// The base with `releases` applied, if there are any.
    pub after_releases: Option<Estate>,
    /// That estate without the deleted roots, if there are any.
    pub after_deletions: Option<Estate>,
    /// The head with the kept exports.
    pub target: Estate,
    /// The roots concerned, in the order in which they reach `target`.
    pub deploy: Vec<Arc<Stack>>,
    /// A plain deploy of everything keeps to that order.
    pub is_declared: bool,
}

impl Route {
    /// Applies the remedies. Whether each step then passes is for `Search` to find out.
    pub fn new(update: Update<'_>, remedies: Remedies) -> Result<Self, NoPlan> {
        let Update { base, head, .. } = update;
        let releases = releases(base, &remedies)?;
        let patch = |release: &Replacements| {
            (release.stack.key().clone(), Patch { additions: Vec::new(), replacements: release.values.clone() })
        };
        let after_releases = (!releases.is_empty()).then(|| patched(base, releases.iter().map(patch))).transpose()?;
        let before = after_releases.as_ref().unwrap_or(base);
        let after_deletions = (!remedies.deleted.is_empty()).then(|| without(before, &remedies.deleted)).transpose()?;
        let start = after_deletions.as_ref().unwrap_or(before);
        let mut target = patched(head, keeping_patches(head, &remedies))?;

        let renewed: Vec<_> = remedies.released.iter().map(|lock| lock.export.name()).collect();
        let mut needed = Schedule::needed(start, &target, &renewed)?;
        for lock in remedies.released.iter().filter(|lock| start.stack(lock.export.stack.key()).is_some()) {
            lock.new_owner().into_iter().for_each(|owner| needed.add(&lock.export.stack, owner));
        }
        let mut concerned = roots_concerned(remedies.locks());
        concerned.retain(|key| !remedies.deleted.contains(key));
        let concerned = needed.closure(concerned);
        // Where the declared order is the obstacle, a command sets it aside.
        let with_declared = needed.clone().with_declared(head);
        let (deploy, schedule) = [&with_declared, &needed]
            .into_iter()
            .find_map(|schedule| Some((in_order(update, schedule, &concerned)?, schedule)))
            .ok_or_else(|| NoPlan("the stacks concerned each need another's new export first".to_owned()))?;
        let is_declared = needed.is_declared(head, &deploy)?;
        target.order = schedule.order();
        Ok(Self { remedies, releases, after_releases, after_deletions, target, deploy, is_declared })
    }

    /// What is deployed when the step to `target` begins.
    pub fn start<'a>(&'a self, base: &'a Estate) -> &'a Estate {
        self.after_deletions.as_ref().or(self.after_releases.as_ref()).unwrap_or(base)
    }
}

/// The roots of the stacks that export, import or take over these exports.
pub fn roots_concerned<'a>(locks: impl Iterator<Item = &'a Lock>) -> BTreeSet<StackKey> {
    let stacks = locks.flat_map(|lock| lock.importing_stacks().chain([&lock.export.stack]).chain(lock.new_owner()));
    stacks.map(|stack| stack.root().key.clone()).collect()
}

/// The roots in an order that keeps to the schedule, unless it has a circle.
pub fn in_order(update: Update<'_>, schedule: &Schedule, roots: &BTreeSet<StackKey>) -> Option<Vec<Arc<Stack>>> {
    let find = |key: &StackKey| update.head.stack(key).or_else(|| update.base.stack(key)).cloned();
    schedule.sorted(roots, update.head)?.iter().map(find).collect()
}

fn releases(base: &Estate, remedies: &Remedies) -> Budgeted<Vec<Replacements>> {
    let mut releases: BTreeMap<StackKey, Replacements> = BTreeMap::new();
    for lock @ Lock { export, .. } in &remedies.released {
        // A lock that a later round found points into patched templates, so the imports are looked up in the base.
        for (import, sure) in base.importers(export.name(), &export.stack)? {
            // An importer of another stage has an exporter of its own, unless it holds this lock.
            let is_concerned = import.stack.root().stage() == export.stack.root().stage()
                || lock.importing_stacks().any(|importer| importer.key() == import.stack.key());
            if sure == Match::Certain && is_concerned && !remedies.deleted.contains(&import.stack.root().key) {
                let empty = || Replacements { stack: import.stack.clone(), values: Vec::new() };
                let release = releases.entry(import.stack.key().clone()).or_insert_with(empty);
                release.values.push((import.call().node, read_of(export)));
            }
        }
    }
    Ok(releases.into_values().collect())
}

fn keeping_patches(head: &Estate, remedies: &Remedies) -> Vec<(StackKey, Patch)> {
    let mut by_template: HashMap<_, Patch> = HashMap::default();
    for StackSnippet { stack, snippet } in remedies.snippets() {
        let (section, id, body) = match snippet.clone() {
            Snippet::Output { id, body } => ("Outputs", id, body),
            Snippet::Resource { id, body } => ("Resources", id, body),
            Snippet::Override { .. } => continue,
        };
        by_template.entry(template_of(stack)).or_default().additions.push(Addition { section, id, body });
    }
    let patch = |stack: &Arc<Stack>| Some((stack.key().clone(), by_template.get(&template_of(stack))?.clone()));
    head.stacks.iter().filter_map(patch).collect()
}

/// The estate with a patch applied to each of these stacks. Only their roots are evaluated again.
fn patched(estate: &Estate, patches: impl IntoIterator<Item = (StackKey, Patch)>) -> Result<Estate, NoPlan> {
    let mut by_root: HashMap<StackKey, HashMap<StackKey, Patch>> = HashMap::default();
    for (key, patch) in patches {
        if let Some(stack) = estate.stack(&key) {
            by_root.entry(stack.root().key.clone()).or_default().insert(key, patch);
        }
    }
    let budget = Budget::new(Work::Evaluation);
    let roots = estate.roots.iter().map(|stack| match by_root.remove(stack.key()) {
        Some(patches) => evaluate(Root { patches, ..stack.root().clone() }, &budget),
        None => Ok(stack.clone()),
    });
    Ok(Estate::new(roots.collect::<Result<_, _>>()?))
}

fn without(estate: &Estate, deleted: &BTreeSet<StackKey>) -> Result<Estate, NoPlan> {
    let stays = |stack: &Stack| !deleted.contains(&stack.root().key);
    for export in estate.exports.all.iter().filter(|export| !stays(&export.stack)) {
        let mut importers = estate.importers(export.name(), &export.stack)?;
        importers.retain(|(import, sure)| *sure == Match::Certain && stays(&import.stack));
        if !importers.is_empty() {
            let (stack, name) = (quoted(&export.stack.name), quoted(export.name()));
            let importers = series(importers.iter().map(|(import, _)| &import.stack.name));
            return Err(NoPlan(format!(
                "{stack} has to be deleted first, and cannot be while its export {name} is imported by {importers}"
            )));
        }
    }
    Ok(Estate::new(estate.roots.iter().filter(|root| stays(root)).cloned().collect()))
}
