//! Tries remedies on the templates in memory until every step passes the same rules that found the fault.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::code::Snippet;
use super::keep::{Additions, keep};
use super::release::{Release, read_of};
use super::schedule::Schedule;
use crate::analysis::eval::{Fuel, Stack};
use crate::analysis::outside::{Foreign, Outside};
use crate::analysis::rules::catalogue::{EXPORT_REMOVED, EXPORT_RENAMED};
use crate::analysis::rules::{self, Case, Draft, Identity, Lock, Verdict, is_left_behind};
use crate::analysis::seams::{self, Estate, Match, Offer};
use crate::analysis::template::{Addition, Patch};
use crate::analysis::text::{quoted, series};

/// Each round follows a chain of replacements one stack further.
const MOST_ROUNDS: usize = 12;

/// What is done about the exports that stand in the way.
#[derive(Default)]
pub struct Remedies {
    /// Exported for one more deploy.
    pub kept: Vec<(Lock, Additions)>,
    /// Their importers let go beforehand.
    pub released: Vec<Lock>,
    /// Roots that left a CDK app, and are deleted beforehand.
    pub deleted: BTreeSet<Rc<str>>,
}

/// The estates between base and head. Every step from one to the next has passed.
pub struct Route {
    pub remedies: Remedies,
    pub releases: Vec<Release>,
    /// The base, once importers have let go.
    pub loosened: Option<Estate>,
    /// That, without the deleted stacks.
    pub thinned: Option<Estate>,
    /// The head with what is kept.
    pub target: Estate,
    /// The roots concerned, in the order in which they reach `target`.
    pub deploy: Vec<Rc<Stack>>,
    /// A plain deploy of everything keeps to that order.
    pub is_declared: bool,
}

impl Route {
    /// What is deployed when the step to `target` begins.
    pub fn start<'a>(&'a self, base: &'a Estate) -> &'a Estate {
        self.thinned.as_ref().or(self.loosened.as_ref()).unwrap_or(base)
    }
}

pub struct Search<'a> {
    pub case: Case<'a>,
    /// Errors that are not the plan's to mend.
    pub tolerated: HashSet<Identity>,
    /// The stacks whose exports differ between base and head.
    pub unsteady: &'a HashSet<Rc<str>>,
}

pub fn is_gone(draft: &Draft) -> bool {
    [EXPORT_RENAMED.id, EXPORT_REMOVED.id].contains(&draft.rule.id)
}

fn is_same(a: &Offer, b: &Offer) -> bool {
    a.name() == b.name() && a.stack.key() == b.stack.key()
}

impl Search<'_> {
    /// The errors of one step.
    fn errors(&self, from: &Estate, to: &Estate, outside: &Outside) -> Vec<Draft> {
        let case = Case { base: from, head: to, outside };
        let is_in =
            |estate: &Estate, stack: &Rc<Stack>| estate.stack(stack.key()).is_some_and(|it| Rc::ptr_eq(it, stack));
        let edited: Vec<_> =
            to.stacks.iter().filter(|it| !is_in(self.case.base, it) && !is_in(self.case.head, it)).cloned().collect();
        let mut verdict = Verdict::default();
        // What the review has already found in order between these very stacks needs no second look.
        let is_settled = |old: &&Rc<Stack>| {
            std::ptr::eq(from, self.case.base)
                && !self.unsteady.contains(old.key())
                && to.stack(old.key()).is_some_and(|new| is_in(self.case.head, new))
        };
        let open: Vec<_> = from.stacks.iter().filter(|old| !is_settled(old)).cloned().collect();
        rules::export_changes(case, &open, &mut verdict);
        if !std::ptr::eq(to, self.case.head) {
            rules::standing_errors(case, &edited, &mut verdict);
        }
        verdict.errors().filter(|draft| !self.tolerated.contains(&draft.identity())).cloned().collect()
    }

    fn must_pass(&self, from: &Estate, to: &Estate, outside: &Outside) -> Result<(), String> {
        self.errors(from, to, outside).first().map_or(Ok(()), |draft| Err(refusal(draft)))
    }

    /// The step that edits the base, whose own faults are not the plan's.
    fn must_loosen(&self, loosened: &Estate) -> Result<(), String> {
        let Case { base, outside, .. } = self.case;
        let mut own = Verdict::default();
        rules::standing_errors(Case { head: base, ..self.case }, &base.stacks, &mut own);
        let own: HashSet<_> = own.errors().map(Draft::identity).collect();
        let errors = self.errors(base, loosened, outside);
        errors.iter().find(|draft| !own.contains(&draft.identity())).map_or(Ok(()), |draft| Err(refusal(draft)))
    }

    /// The other repositories, once they have let go of these exports.
    fn without<'l>(&self, locks: impl Iterator<Item = &'l Lock>) -> Outside {
        let gone: Vec<&Foreign> = locks.flat_map(|lock| &lock.foreign).collect();
        let links = self.case.outside.links.iter().filter(|it| !gone.iter().any(|other| other.link == it.link));
        Outside { links: links.cloned().collect(), pending: Vec::new() }
    }

    /// The roots that the locks concern and that they wait for, in order.
    fn deploy<'l>(
        &self,
        locks: impl Iterator<Item = &'l Lock>,
        needed: &Schedule,
        whole: &Schedule,
        gone: &BTreeSet<Rc<str>>,
    ) -> Option<Vec<Rc<Stack>>> {
        let stacks = locks.flat_map(|it| {
            it.holders.iter().map(|it| &it.stack).chain([&it.offer.stack]).chain(it.claimant.iter().map(|it| &it.stack))
        });
        let keys = stacks.map(|stack| stack.root().key.clone()).filter(|key| !gone.contains(key)).collect();
        let find = |key: &Rc<str>| self.case.head.stack(key).or_else(|| self.case.base.stack(key)).cloned();
        whole.sorted(&needed.closure(keys))?.iter().map(find).collect()
    }

    /// One deploy of the head as it is, with every importer before its exporter.
    pub fn reorder(&self, locks: &[&Lock]) -> Option<Vec<Rc<Stack>>> {
        let Case { base, head, outside } = self.case;
        let mut schedule = Schedule::needed(base, head, &[]);
        for lock in locks {
            lock.holders.iter().for_each(|holder| schedule.add(&holder.stack, &lock.offer.stack));
            lock.claimant.iter().for_each(|claimant| schedule.add(&lock.offer.stack, &claimant.stack));
        }
        let deploy = self.deploy(locks.iter().copied(), &schedule, &schedule, &BTreeSet::new())?;
        let mut ordered = Estate::new(head.roots.clone());
        ordered.order = schedule.order();
        self.errors(base, &ordered, outside).is_empty().then_some(deploy)
    }

    pub fn route(&self, errors: &[&Draft]) -> Result<Route, String> {
        let mut remedies = Remedies::default();
        let mut errors: Vec<Draft> = errors.iter().map(|draft| (*draft).clone()).collect();
        for _ in 0..MOST_ROUNDS {
            self.escalate(&mut remedies, &errors)?;
            let route = self.attempt(remedies)?;
            let start = route.start(self.case.base);
            let Remedies { kept, released, .. } = &route.remedies;
            errors = self.errors(start, &route.target, &self.without(released.iter()));
            if errors.is_empty() {
                if let Some(loosened) = &route.loosened {
                    self.must_loosen(loosened)?;
                }
                if !kept.is_empty() {
                    self.must_pass(
                        &route.target,
                        self.case.head,
                        &self.without(released.iter().chain(kept.iter().map(|it| &it.0))),
                    )?;
                }
                return Ok(route);
            }
            remedies = route.remedies;
        }
        Err(format!("the replacements reach through more than {MOST_ROUNDS} stacks, one after the other"))
    }

    /// Keeps an export where that may help, and has its importers let go where it does not.
    fn escalate(&self, remedies: &mut Remedies, errors: &[Draft]) -> Result<(), String> {
        if let Some(other) = errors.iter().find(|draft| draft.lock.is_none()) {
            if remedies.kept.is_empty() {
                return Err(refusal(other));
            }
            remedies.released.extend(remedies.kept.drain(..).map(|(lock, _)| lock));
            return Ok(());
        }
        let mut progress = false;
        for (draft, lock) in errors.iter().filter_map(|draft| Some((draft, draft.lock.as_ref()?))) {
            let left: Vec<_> = lock
                .holders
                .iter()
                .map(|it| &it.stack)
                .chain([&lock.offer.stack])
                .filter(|it| is_left_behind(self.case, it))
                .collect();
            left.iter().for_each(|stack| progress |= remedies.deleted.insert(stack.root().key.clone()));
            if remedies.released.iter().any(|it| is_same(&it.offer, &lock.offer)) {
                continue;
            }
            progress = true;
            if let Some(place) = remedies.kept.iter().position(|it| is_same(&it.0.offer, &lock.offer)) {
                remedies.released.push(remedies.kept.remove(place).0);
                continue;
            }
            // An export that is only removed needs no keeping for importers that this change does not deploy.
            let worth_keeping =
                lock.holders.len() > left.len() || draft.rule.id == EXPORT_RENAMED.id && !lock.foreign.is_empty();
            match (is_gone(draft) && worth_keeping).then(|| keep(&lock.offer, self.case.head)).flatten() {
                Some(additions) => remedies.kept.push((lock.clone(), additions)),
                None => remedies.released.push(lock.clone()),
            }
        }
        if progress { Ok(()) } else { Err(refusal(&errors[0])) }
    }

    fn attempt(&self, remedies: Remedies) -> Result<Route, String> {
        let Case { base, head, .. } = self.case;
        let releases = self.releases(&remedies);
        let patch = |it: &Release| {
            (it.importer.key().clone(), Patch { additions: Vec::new(), replacements: it.replacements.clone() })
        };
        let loosened =
            (!releases.is_empty()).then(|| patched(base, releases.iter().map(patch).collect())).transpose()?;
        let before = loosened.as_ref().unwrap_or(base);
        let thinned = (!remedies.deleted.is_empty()).then(|| thinned(before, &remedies.deleted)).transpose()?;
        let start = thinned.as_ref().unwrap_or(before);
        let mut target = patched(head, self.additions(&remedies))?;
        let mut needed =
            Schedule::needed(start, &target, &remedies.released.iter().map(|it| it.offer.name()).collect::<Vec<_>>());
        for lock in remedies.released.iter().filter(|it| start.stack(it.offer.stack.key()).is_some()) {
            lock.claimant.iter().for_each(|claimant| needed.add(&lock.offer.stack, &claimant.stack));
        }
        let whole = needed.clone().with_declared(head);
        let locks = || remedies.released.iter().chain(remedies.kept.iter().map(|it| &it.0));
        // Where the declared order is the obstacle, a command sets it aside.
        let (deploy, schedule) = [&whole, &needed]
            .into_iter()
            .find_map(|schedule| Some((self.deploy(locks(), &needed, schedule, &remedies.deleted)?, schedule)))
            .ok_or("the stacks concerned each need another's new export first")?;
        let is_declared = needed.is_declared(head, &deploy);
        target.order = schedule.order();
        Ok(Route { remedies, releases, loosened, thinned, target, deploy, is_declared })
    }

    fn releases(&self, remedies: &Remedies) -> Vec<Release> {
        let mut releases: BTreeMap<Rc<str>, Release> = BTreeMap::new();
        for lock in &remedies.released {
            // A later round's lock points into templates that were patched.
            let importers = self.case.base.importers(lock.offer.name(), &lock.offer.stack);
            for (holder, _) in importers
                .iter()
                .filter(|(it, sure)| *sure == Match::Certain && !remedies.deleted.contains(&it.stack.root().key))
            {
                let new = || Release { importer: holder.stack.clone(), replacements: Vec::new() };
                releases
                    .entry(holder.stack.key().clone())
                    .or_insert_with(new)
                    .replacements
                    .push((holder.import().node, read_of(&lock.offer)));
            }
        }
        releases.into_values().collect()
    }

    /// What is pasted into a template reaches every stack that is made from it.
    fn additions(&self, remedies: &Remedies) -> HashMap<Rc<str>, Patch> {
        let mut by_template: HashMap<_, Patch> = HashMap::default();
        let template = |stack: &Stack| (stack.root().artifact_key, stack.document().source.path.clone());
        for (stack, snippet) in remedies.kept.iter().flat_map(|it| &it.1) {
            let (section, id, body) = match snippet.clone() {
                Snippet::Output { id, body } => ("Outputs", id, body),
                Snippet::Resource { id, body } => ("Resources", id, body),
                Snippet::Override { .. } => continue,
            };
            by_template.entry(template(stack)).or_default().additions.push(Addition { section, id, body });
        }
        self.case
            .head
            .stacks
            .iter()
            .filter_map(|it| Some((it.key().clone(), by_template.get(&template(it))?.clone())))
            .collect()
    }
}

fn refusal(draft: &Draft) -> String {
    format!(
        "the steps that were tried still end in `{}` for {} of {}",
        draft.rule.id,
        quoted(&draft.subject),
        quoted(draft.stack_name())
    )
}

/// The estate with patches applied, by the key of the stack.
fn patched(estate: &Estate, patches: HashMap<Rc<str>, Patch>) -> Result<Estate, String> {
    let mut by_root: HashMap<Rc<str>, HashMap<Rc<str>, Patch>> = HashMap::default();
    for (key, patch) in patches {
        if let Some(stack) = estate.stack(&key) {
            by_root.entry(stack.root().key.clone()).or_default().insert(key, patch);
        }
    }
    let fuel = Fuel::full();
    let roots = estate.roots.iter().map(|stack| match by_root.remove(stack.key()) {
        Some(patches) => seams::evaluate(crate::analysis::assembly::Root { patches, ..stack.root().clone() }, &fuel),
        None => Ok(stack.clone()),
    });
    Ok(Estate::new(
        roots.collect::<Result<_, _>>().map_err(|error| format!("a step goes past a limit: {}", quoted(error)))?,
    ))
}

fn thinned(estate: &Estate, deleted: &BTreeSet<Rc<str>>) -> Result<Estate, String> {
    let stays = |stack: &Stack| !deleted.contains(&stack.root().key);
    for offer in estate.exports.all.iter().filter(|offer| !stays(&offer.stack)) {
        let importers = estate.importers(offer.name(), &offer.stack);
        let holders: Vec<_> = importers
            .iter()
            .filter(|(it, sure)| *sure == Match::Certain && stays(&it.stack))
            .map(|it| &it.0.stack.name)
            .collect();
        if !holders.is_empty() {
            let (stack, name) = (quoted(&offer.stack.name), quoted(offer.name()));
            return Err(format!(
                "{stack} has to be deleted first, and cannot be while its export {name} is imported by {}",
                series(holders)
            ));
        }
    }
    Ok(Estate::new(estate.roots.iter().filter(|root| stays(root)).cloned().collect()))
}
