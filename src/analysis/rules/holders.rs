//! Who still imports an export of the base at the moment when its stack deploys.

use std::collections::BTreeSet;

use super::{Case, Draft, Lock, foreign};
use crate::analysis::bundle::split_path;
use crate::analysis::eval::{Stack, Value, names};
use crate::analysis::outside::{Foreign, LinkKind};
use crate::analysis::report::Which;
use crate::analysis::seams::{Match, Offer, Use};
use crate::analysis::text::{agreeing, series};

/// A finding points at no more importers than this; it names them all.
const MOST_PLACES: usize = 10;

pub struct Holders<'a> {
    /// Only the surest kind: the certain ones, or else the possible ones.
    local: Vec<&'a Use>,
    foreign: Vec<&'a Foreign>,
    pub surety: Match,
    /// There are importers, and each lets go in time.
    pub released: bool,
}

impl<'a> Holders<'a> {
    pub fn of(case: Case<'a>, offer: &Offer) -> Self {
        let importers = case.base.importers(offer.name(), &offer.stack);
        // A name with unknown parts that happens to fit a generated one says nothing.
        let importers =
            importers.into_iter().filter(|(it, _)| !offer.is_generated() || it.import().name == *offer.name());
        let mut known = foldhash::HashMap::default();
        let mut rate = |holder: &'a Use| {
            let still = *known.entry(holder.stack.key()).or_insert_with(|| still_imports(case, offer, &holder.stack));
            holds(case, offer, holder, still)
        };
        let rated: Vec<_> = importers.map(|(it, sure)| (it, sure.min(rate(it)))).collect();
        let mut foreign = foreign::matching(case.outside, LinkKind::Import, offer.name(), &offer.stack);
        foreign.retain(|(it, _)| !rated.iter().any(|(local, _)| foreign::is_same_stack(it, &local.stack)));
        let surety = rated.iter().map(|it| it.1).chain(foreign.iter().map(|it| it.1)).max();
        let surest = |sure: Match| sure != Match::No && Some(sure) == surety;
        Self {
            local: rated.iter().filter(|it| surest(it.1)).map(|it| it.0).collect(),
            foreign: foreign.iter().filter(|it| surest(it.1)).map(|it| it.0).collect(),
            surety: surety.unwrap_or(Match::No),
            released: surety == Some(Match::No),
        }
    }

    pub fn names(&self) -> Vec<String> {
        let local: BTreeSet<_> = self.local.iter().map(|it| it.stack.name.clone()).collect();
        let foreign: BTreeSet<_> = self.foreign.iter().map(|it| foreign::label(it)).collect();
        local.into_iter().chain(foreign).collect()
    }

    /// Says who holds the export.
    pub fn sentence(&self) -> String {
        let names = self.names();
        match self.surety {
            Match::Certain => {
                format!("As deployed, {} still {} it.", series(&names), agreeing(names.len(), "imports", "import"))
            }
            Match::Possible => {
                format!("The deploy fails if {} {} it.", series(&names), agreeing(names.len(), "imports", "import"))
            }
            Match::No => "No stack in sight imports it; the deploy fails if one elsewhere does.".to_owned(),
        }
    }

    /// Whether every holder has left its CDK app, and so never lets go.
    pub fn are_left_behind(&self, case: Case<'_>) -> bool {
        self.foreign.is_empty() && self.local.iter().all(|it| is_left_behind(case, &it.stack))
    }

    /// The holders whose head goes on importing the name.
    pub fn staying(&self, case: Case<'_>, offer: &Offer) -> BTreeSet<&'a str> {
        let mut seen = BTreeSet::new();
        self.local
            .iter()
            .filter(|it| seen.insert(it.stack.key()) && still_imports(case, offer, &it.stack) == Match::Certain)
            .map(|it| &*it.stack.name)
            .collect()
    }

    /// Adds the holders to a finding, and lowers it unless they are certain.
    pub fn attach(&self, mut draft: Draft, offer: &Offer, claimant: Option<&Offer>) -> Draft {
        for holder in self.local.iter().take(MOST_PLACES) {
            draft = draft.on(Which::Base, &holder.stack, holder.import().node, "the import");
        }
        draft.consumers = self.names();
        draft.links.extend(draft.consumers.iter().map(|name| (offer.stack.clone(), name.clone())));
        let certain = self.surety == Match::Certain;
        draft.lock = Some(Lock {
            offer: offer.clone(),
            holders: self.local.iter().filter(|_| certain).map(|it| (*it).clone()).collect(),
            foreign: self.foreign.iter().filter(|_| certain).map(|it| (*it).clone()).collect(),
            claimant: claimant.cloned(),
        });
        draft
    }
}

/// `cdk deploy` does not delete a stack that leaves the app.
pub fn is_left_behind(case: Case<'_>, stack: &Stack) -> bool {
    stack.root().cdk().is_some() && case.head.stack(&stack.root().key).is_none()
}

fn still_imports(case: Case<'_>, offer: &Offer, importer: &Stack) -> Match {
    let Some(now) = case.head.stack(importer.key()) else { return Match::No };
    let rate = |name: &Value| match name {
        _ if name == offer.name() => Match::Certain,
        _ if names::ends_differ(name, offer.name()) => Match::No,
        _ if names::is_telling(name) && case.head.afford(10) && !names::differ(name, offer.name()) => Match::Possible,
        _ => Match::No,
    };
    let imports =
        now.survey.imports.iter().take_while(|_| case.head.afford(1)).filter(|it| it.holder.section != "Conditions");
    let surest = imports.map(|it| rate(&it.name)).max().unwrap_or(Match::No).min(case.head.together(now, &offer.stack));
    if now.macro_name.is_some() { surest.max(Match::Possible) } else { surest }
}

/// Two stacks that export one name are deployed apart, as an app's stages are. An importer goes with the one in its
/// own folder. Otherwise the templates do not say with which.
fn has_other_source(case: Case<'_>, offer: &Offer, importer: &Stack) -> bool {
    let is_near = |stack: &Stack| {
        let (a, b) = (stack.root(), importer.root());
        a.artifact_key == b.artifact_key && split_path(a.path()).0 == split_path(b.path()).0
    };
    let stays = |rival: &Offer| case.head.has_export(&rival.stack, offer.name());
    case.base.exports.named(offer.name()).filter(|it| it.stack.key() != offer.stack.key()).any(|rival| {
        case.base.together(&rival.stack, importer) == Match::Certain
            && match (is_near(&offer.stack), is_near(&rival.stack)) {
                (true, false) => false,
                (false, true) => true,
                _ => stays(rival),
            }
    })
}

fn holds(case: Case<'_>, offer: &Offer, holder: &Use, still: Match) -> Match {
    let (exporter, importer) = (&offer.stack, &holder.stack);
    let as_written = holder.import().guard.is_true() && !importer.may_rewrite(holder.import().node);
    let sure = if as_written && !has_other_source(case, offer, importer) { Match::Certain } else { Match::Possible };
    let stays = |stack: &Stack| case.head.stack(stack.key()).is_some();
    let one_root = exporter.root().key == importer.root().key;
    match still {
        _ if is_left_behind(case, importer) => sure,
        Match::Certain => sure,
        // Deleted together, they go in whichever order works.
        _ if !stays(exporter) && !stays(importer) => {
            if one_root {
                Match::No
            } else {
                Match::Possible
            }
        }
        // A nested stack is deleted last, when all others are updated.
        _ if one_root && !stays(importer) => sure,
        Match::No if one_root && (!stays(exporter) || exporter.key() == importer.key()) => Match::Possible,
        still if case.head.precedes(importer, exporter, None) => still,
        _ => sure,
    }
}
