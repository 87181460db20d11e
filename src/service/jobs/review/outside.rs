//! What a review is told of stacks beyond its artifacts: the target branch as it is now, the installation's other
//! repositories, and other open pull requests.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::base::BaseCommit;
use super::context::ReviewContext;
use crate::analysis::Inventory;
use crate::analysis::outside::{Foreign, KEY_PREFIX, Link, LinkIndex, LinkKind, Outside, Pending};
use crate::analysis::report::{Origin, PullRequestRef};
use crate::service::ids::RepositoryId;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::{carry_over, sides};
use crate::service::model::Repository;
use crate::service::store::footprints::Clash;
use crate::service::store::links::Links;
use crate::service::store::snapshots::Snapshot;

/// The target branch as it is now. The head will be merged into that, whichever commit it was built on.
pub struct Target {
    /// It is left out where no comparison needs it.
    baseline: Option<(Snapshot, Inventory)>,
    /// The head was built on this branch, and not on a former target.
    is_built_on: bool,
    /// The branch has lost these since the pull request was opened.
    dropped: Vec<Link>,
}

impl Target {
    pub async fn new(
        review: &ReviewContext<'_>,
        baseline: Option<Snapshot>,
        base: Option<&BaseCommit>,
    ) -> Result<Self> {
        let ReviewContext { scope, candidate, .. } = *review;
        let is_built_on = base.is_some_and(|commit| commit.branch == candidate.base_branch);
        let mut target = Self { baseline: None, is_built_on, dropped: Vec::new() };
        if let Some(snapshot) = baseline
            && let Ok(prepared) = sides::prepare_snapshot(scope, &snapshot).await?
        {
            target.baseline = Some((snapshot, prepared.inventory));
        }
        if let Some(number) = candidate.originating_pull()
            && let Some(opened_at) = scope.store.pull(scope.id(), number).await?.and_then(|pull| pull.opened_at)
        {
            target.dropped = scope.store.dropped_since(scope.id(), &candidate.base_branch, opened_at).await?;
        }
        Ok(target)
    }

    pub fn has_baseline(&self) -> bool {
        self.baseline.is_some()
    }

    /// Returns what the branch has now, if it has moved on since this base.
    fn since(&self, base: &Snapshot) -> Option<(&Snapshot, &Inventory)> {
        let (snapshot, inventory) = self.baseline.as_ref()?;
        let is_later = snapshot.built_at >= base.built_at || snapshot.branch != base.branch;
        (snapshot.sha != base.sha && is_later).then_some((snapshot, inventory))
    }

    /// As `since`, but only if the head was built on this branch.
    pub fn ahead_of(&self, base: &Snapshot) -> Option<(&Snapshot, &Inventory)> {
        self.since(base).filter(|_| self.is_built_on)
    }

    /// Returns what the branch has gained since the base, but for exports and outputs that the head has too.
    fn gained(&self, (snapshot, base): Base<'_>, head: &Links) -> Vec<Foreign> {
        let Some((_, now)) = self.since(snapshot) else { return Vec::new() };
        let gained = now.links.difference(&base.links).filter(|link| !link.provides() || !head.contains(link));
        gained.map(|link| Foreign { origin: Origin::TargetBranch, link: link.clone() }).collect()
    }

    /// Returns what the head takes, and the branch had in the base or while the pull request was open, and has no more.
    fn lost(&self, (snapshot, base): Base<'_>, head: &Links) -> Vec<Link> {
        let later = self.ahead_of(snapshot);
        let retires = later.is_some_and(|(later, _)| carry_over::retires(snapshot, later));
        let now = later.map_or(base, |(_, now)| now);
        let (offered, taken) = (LinkIndex::new(&now.links), LinkIndex::new(head));
        let taker = |link: &Link| if link.kind == LinkKind::Export { LinkKind::Import } else { LinkKind::Read };
        let since_base = base.links.difference(&now.links).map(|link| (link, !retires));
        let lost = since_base.chain(self.dropped.iter().map(|link| (link, true)));
        lost.filter(|(link, _)| link.provides() && offered.lacks(link) && taken.find(taker(link), link).is_some())
            .map(|(link, is_proven)| Link { certain: is_proven && now.surely_drops(link), ..link.clone() })
            .collect()
    }

    /// Returns the names that some stack has stopped importing or reading on the branch since the base.
    pub fn released(&self, (snapshot, base): Base<'_>) -> BTreeSet<String> {
        let later = self.ahead_of(snapshot);
        let gone = later.into_iter().flat_map(|(_, now)| base.links.difference(&now.links));
        gone.filter(|link| !link.provides()).map(|link| link.name.trim_start_matches(KEY_PREFIX).to_owned()).collect()
    }
}

pub type Base<'a> = (&'a Snapshot, &'a Inventory);

/// Looks up who else uses the names of these sides.
pub async fn look_up(
    review: &ReviewContext<'_>,
    target: &Target,
    base: Option<Base<'_>>,
    head: &Links,
) -> Result<Outside> {
    let (scope, none) = (review.scope, Links::new());
    let in_base = base.map_or(&none, |(_, inventory)| &inventory.links);
    let had = LinkIndex::new(in_base);
    let mut audience = Audience { scope, is_public: BTreeMap::new() };
    let of_private =
        |link: Link| if review.is_strangers() { known_to_base(&had, link) } else { Some(link) }.map(concealed);

    let mut links = base.map(|base| target.gained(base, head)).unwrap_or_default();
    let names: BTreeSet<_> = in_base.iter().chain(head).map(|link| link.name.as_str()).collect();
    for (repository, link) in
        scope.store.links_elsewhere(scope.installation, scope.id(), &Vec::from_iter(names)).await?
    {
        links.extend(match audience.may_know(&repository).await? {
            true => Some(Foreign { origin: Origin::Repository(repository.full_name), link }),
            false => of_private(link).map(|link| Foreign { origin: Origin::Hidden, link }),
        });
    }
    let mut outside = Outside::new(links);
    outside.dropped_by_target = base.map(|base| target.lost(base, head)).unwrap_or_default();

    // The rule tells which of these the head truly drops or starts.
    let dropped = in_base.difference(head).filter(|link| link.kind == LinkKind::Export);
    let changes: Vec<_> =
        dropped.chain(head.difference(in_base).filter(|link| link.kind == LinkKind::Import)).collect();
    if let Some(own) = review.candidate.pull().filter(|_| !changes.is_empty()) {
        for Clash { repository, number, link } in scope.store.clashes(scope.pull_key(own), &changes).await? {
            let is_known = audience.may_know(&repository).await?;
            let pull_request =
                is_known.then_some(PullRequestRef { repository: repository.full_name, number: number.0 });
            let link = if is_known { Some(link) } else { of_private(link) };
            outside.pending.extend(link.map(|link| Pending { pull_request, link }));
        }
    }
    Ok(outside)
}

/// Cuts a private repository's link down to what the base has too. Any more would let a stranger test guesses at its
/// name, its account or its region.
fn known_to_base(base: &LinkIndex<'_>, link: Link) -> Option<Link> {
    let kinds = [LinkKind::Export, LinkKind::Import, LinkKind::Output, LinkKind::Read];
    let known = kinds.into_iter().find_map(|kind| base.find(kind, &link))?;
    let (has_account, has_region) = (known.account.is_some(), known.region.is_some());
    Some(Link { account: link.account.filter(|_| has_account), region: link.region.filter(|_| has_region), ..link })
}

fn concealed(link: Link) -> Link {
    Link { stack: String::new(), value: None, ..link }
}

/// The readers of a check. Those of a public repository may be told only of other public ones.
struct Audience<'a> {
    scope: &'a Scope<'a>,
    is_public: BTreeMap<RepositoryId, bool>,
}

impl Audience<'_> {
    async fn may_know(&mut self, other: &Repository) -> Result<bool> {
        let Scope { app, installation, repository, .. } = self.scope;
        if repository.private || other.id == repository.id {
            return Ok(true);
        }
        Ok(match self.is_public.entry(other.id) {
            _ if other.private => false,
            Entry::Occupied(known) => *known.get(),
            // The other repository may have been made private since the App last heard of it.
            Entry::Vacant(slot) => {
                let current = app.github.repository(*installation, &other.full_name)?.describe().await?;
                *slot.insert(current.is_some_and(|current| current.id == other.id && !current.private))
            }
        })
    }
}
