//! What a review is told of stacks beyond its artifacts: the target branch as it is now, the installation's other
//! repositories, and other open pull requests.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base::BaseCommit;
use super::context::ReviewContext;
use crate::analysis::Inventory;
use crate::analysis::outside::{Foreign, KEY_PREFIX, Link, LinkIndex, LinkKind, Outside, Pending};
use crate::analysis::report::{Origin, PullRequestRef};
use crate::service::jobs::audience::Audience;
use crate::service::jobs::{carry_over, sides};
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
    let mut audience = Audience::new(scope, review.is_strangers());
    let mut links = base.map(|base| target.gained(base, head)).unwrap_or_default();
    links.extend(audience.links_elsewhere(in_base, head).await?);
    let mut outside = Outside::new(links);
    outside.dropped_by_target = base.map(|base| target.lost(base, head)).unwrap_or_default();

    // The rule tells which of these the head truly drops or starts.
    let dropped = in_base.difference(head).filter(|link| link.kind == LinkKind::Export);
    let changes: Vec<_> =
        dropped.chain(head.difference(in_base).filter(|link| link.kind == LinkKind::Import)).collect();
    if let Some(own) = review.candidate.pull().filter(|_| !changes.is_empty()) {
        let had = LinkIndex::new(in_base);
        for Clash { repository, number, link } in scope.store.clashes(scope.pull_key(own), &changes).await? {
            let is_known = audience.may_know(&repository).await?;
            let pull_request =
                is_known.then_some(PullRequestRef { repository: repository.full_name, number: number.0 });
            let link = if is_known { Some(link) } else { audience.view_of_private(&had, link) };
            outside.pending.extend(link.map(|link| Pending { pull_request, link }));
        }
    }
    Ok(outside)
}
