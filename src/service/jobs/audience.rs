//! What the readers of a check may be told of the installation's other repositories.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::scope::Scope;
use crate::analysis::outside::{Foreign, Link, LinkIndex, LinkKind};
use crate::analysis::report::Origin;
use crate::service::ids::RepositoryId;
use crate::service::model::Repository;
use crate::service::store::links::Links;

/// The readers of a check. Those of a public repository may be told only of other public ones.
pub struct Audience<'a> {
    scope: &'a Scope<'a>,
    /// Anyone at all may have written the head.
    is_strangers: bool,
    is_public: BTreeMap<RepositoryId, bool>,
}

impl<'a> Audience<'a> {
    pub fn new(scope: &'a Scope<'a>, is_strangers: bool) -> Self {
        Self { scope, is_strangers, is_public: BTreeMap::new() }
    }

    /// Looks up who uses the names of these sides in other repositories.
    pub async fn links_elsewhere(&mut self, base: &Links, head: &Links) -> Result<Vec<Foreign>> {
        let (scope, had, mut links) = (self.scope, LinkIndex::new(base), Vec::new());
        let names: BTreeSet<_> = base.iter().chain(head).map(|link| link.name.as_str()).collect();
        for (repository, link) in
            scope.store.links_elsewhere(scope.installation, scope.id(), &Vec::from_iter(names)).await?
        {
            links.extend(match self.may_know(&repository).await? {
                true => Some(Foreign { origin: Origin::Repository(repository.full_name), link }),
                false => self.view_of_private(&had, link).map(|link| Foreign { origin: Origin::Hidden, link }),
            });
        }
        Ok(links)
    }

    pub async fn may_know(&mut self, other: &Repository) -> Result<bool> {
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

    /// Returns as much of a link as may be used when its repository must not be known.
    pub fn view_of_private(&self, base: &LinkIndex<'_>, link: Link) -> Option<Link> {
        let link = if self.is_strangers { known_to_base(base, link)? } else { link };
        Some(Link { stack: String::new(), value: None, output: None, ..link })
    }
}

/// Cuts a private repository's link down to what the base has too. Any more would let a stranger test guesses at its
/// name, its account or its region.
fn known_to_base(base: &LinkIndex<'_>, link: Link) -> Option<Link> {
    let kinds = [LinkKind::Export, LinkKind::Import, LinkKind::Output, LinkKind::Read];
    let known = kinds.into_iter().find_map(|kind| base.find(kind, &link))?;
    let (has_account, has_region) = (known.account.is_some(), known.region.is_some());
    Some(Link { account: link.account.filter(|_| has_account), region: link.region.filter(|_| has_region), ..link })
}
