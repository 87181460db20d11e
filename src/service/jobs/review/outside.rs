//! What a review is told of stacks beyond its artifacts: the target branch as it is now, the installation's other
//! repositories, and other open pull requests.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::context::ReviewContext;
use crate::analysis::outside::{Foreign, Link, LinkKind, Outside, Pending};
use crate::analysis::report::{Origin, PullRequestRef};
use crate::service::ids::RepositoryId;
use crate::service::jobs::scope::Scope;
use crate::service::model::Repository;
use crate::service::store::footprints::{Clash, Footprint};
use crate::service::store::links::Links;

/// Works out what the head does to names. If the head is partial, a stack that it lacks may only be in an artifact that
/// was not built, so that stack's links count as kept.
pub fn footprint(base: &Links, head: &Links, is_partial: bool) -> Footprint {
    let identity = |link: &Link| (link.kind, link.name.clone(), link.account.clone(), link.region.clone());
    let (had, has): (BTreeSet<_>, BTreeSet<_>) =
        (base.iter().map(identity).collect(), head.iter().map(identity).collect());
    let stacks: BTreeSet<_> = head.iter().map(|link| (&link.stack, &link.account, &link.region)).collect();
    let was_built = |link: &&Link| !is_partial || stacks.contains(&(&link.stack, &link.account, &link.region));
    let gone = || base.difference(head).filter(was_built);
    let dropped = gone().filter(|link| link.kind == LinkKind::Export && !has.contains(&identity(link)));
    let started = head.iter().filter(|link| link.kind == LinkKind::Import && !had.contains(&identity(link)));
    Footprint {
        changes: dropped.chain(started).map(|link| Link { value: None, ..link.clone() }).collect(),
        watched_names: gone().chain(head.difference(base)).map(|link| link.name.clone()).collect(),
    }
}

/// Returns what the target branch has gained since the base, but for exports and outputs that the head has too.
pub fn gained_by_target(target: &Links, base: &Links, head: &Links) -> Vec<Foreign> {
    let counts = |link: &&Link| matches!(link.kind, LinkKind::Import | LinkKind::Read) || !head.contains(link);
    let gained = target.difference(base).filter(counts);
    gained.map(|link| Foreign { origin: Origin::TargetBranch, link: link.clone() }).collect()
}

/// Looks up who else uses the names of these sides, in other repositories and in other open pull requests.
pub async fn look_up(review: &ReviewContext<'_>, base: &Links, head: &Links, footprint: &Footprint) -> Result<Outside> {
    let scope = review.scope;
    let mut outside = Outside::default();
    let mut audience = Audience { scope, is_public: BTreeMap::new() };
    let names: BTreeSet<_> = base.iter().chain(head).map(|link| link.name.as_str()).collect();
    for (repository, link) in
        scope.store.links_elsewhere(scope.installation, scope.id(), &Vec::from_iter(names)).await?
    {
        outside.links.push(if audience.may_know(&repository).await? {
            Foreign { origin: Origin::Repository(repository.full_name), link }
        } else {
            Foreign { origin: Origin::Hidden, link: concealed(link) }
        });
    }
    if let Some(own) = review.candidate.pull().filter(|_| !footprint.changes.is_empty()) {
        for Clash { repository, number, link } in scope.store.clashes(scope.pull_key(own), &footprint.changes).await? {
            outside.pending.push(if audience.may_know(&repository).await? {
                Pending {
                    pull_request: Some(PullRequestRef { repository: repository.full_name, number: number.0 }),
                    link,
                }
            } else {
                Pending { pull_request: None, link: concealed(link) }
            });
        }
    }
    Ok(outside)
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
