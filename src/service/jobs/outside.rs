//! What a review is told of stacks beyond its artifacts: the target branch as it is now, the installation's other
//! repositories, and other open pull requests.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::candidate::Candidate;
use super::{Scope, build};
use crate::analysis::outside::{Foreign, Link, LinkKind, Origin, Outside, Pending};
use crate::analysis::report::Report;
use crate::analysis::side::Side;
use crate::analysis::{self, InputError};
use crate::service::model::Repository;
use crate::service::store::links::{Footprint, as_indexed};
use crate::service::store::snapshots::Snapshot;

pub type Links = BTreeSet<Link>;

pub fn links(side: &Side) -> Result<Links, InputError> {
    Ok(analysis::links(side)?.into_iter().map(as_indexed).collect())
}

pub async fn links_of(scope: &Scope<'_>, snapshot: &Snapshot) -> Result<Result<Links, InputError>> {
    let side = build::side(scope, snapshot).await?;
    scope.app.compute(move || links(&side?)).await
}

/// What the head does to names. A stack that it lacks may only be in an artifact that was not built, so where
/// `complete` is false that stack's links count as kept.
pub fn footprint(base: &Links, head: &Links, complete: bool) -> Footprint {
    let identity = |link: &Link| (link.kind, link.name.clone(), link.account.clone(), link.region.clone());
    let (had, has): (BTreeSet<_>, BTreeSet<_>) =
        (base.iter().map(identity).collect(), head.iter().map(identity).collect());
    let stacks: BTreeSet<_> = head.iter().map(|link| (&link.stack, &link.account, &link.region)).collect();
    let gone = || base.difference(head).filter(|it| complete || stacks.contains(&(&it.stack, &it.account, &it.region)));
    let dropped = gone().filter(|link| link.kind == LinkKind::Export && !has.contains(&identity(link)));
    let started = head.iter().filter(|link| link.kind == LinkKind::Import && !had.contains(&identity(link)));
    Footprint {
        changes: dropped.chain(started).map(|link| Link { value: None, ..link.clone() }).collect(),
        names: gone().chain(head.difference(base)).map(|link| link.name.clone()).collect(),
    }
}

/// An export whose resource is replaced keeps its link, so only a finding shows that it is touched.
pub fn add_subjects(footprint: &mut Footprint, report: &Report) {
    let about_exports = report
        .findings
        .iter()
        .chain(&report.suppressed)
        .filter(|it| it.rule.starts_with("export-") || it.rule.starts_with("import-"));
    footprint.names.extend(about_exports.map(|finding| finding.subject.clone()));
}

pub async fn gather(
    scope: &Scope<'_>,
    candidate: &Candidate,
    base: Option<&Snapshot>,
    (base_links, head_links): (&Links, &Links),
    footprint: &Footprint,
) -> Result<Outside> {
    if let Some(number) = candidate.conversation().filter(|_| base.is_some() && !footprint.names.is_empty()) {
        scope.store.watch(scope.installation, scope.id(), number, &footprint.names).await?;
    }
    let mut outside = Outside::default();
    let baseline = scope.store.baseline(scope.id(), &candidate.base_branch).await?;
    if let Some((baseline, base)) = baseline.zip(base)
        && baseline.sha != base.sha
        && (baseline.built_at >= base.built_at || baseline.branch != base.branch)
    {
        let newest = links_of(scope, &baseline).await?.unwrap_or_default();
        let is_news =
            |link: &&Link| matches!(link.kind, LinkKind::Import | LinkKind::Read) || !head_links.contains(link);
        let news = newest.difference(base_links).filter(is_news);
        outside.links.extend(news.map(|link| Foreign { origin: Origin::TargetBranch, link: link.clone() }));
    }

    let mut audience = Audience { scope, public: BTreeMap::new() };
    let names: BTreeSet<_> = base_links.iter().chain(head_links).map(|link| link.name.as_str()).collect();
    for seen in scope.store.links_elsewhere(scope.installation, scope.id(), &Vec::from_iter(names)).await? {
        outside.links.push(if audience.may_know(&seen.repository).await? {
            Foreign { origin: Origin::Repository(seen.repository.full_name), link: seen.link }
        } else {
            Foreign { origin: Origin::Hidden, link: concealed(seen.link) }
        });
    }
    if let Some(number) = candidate.conversation().filter(|_| !footprint.changes.is_empty()) {
        let changes = Vec::from_iter(&footprint.changes);
        for seen in scope.store.clashes(scope.installation, scope.id(), number, &changes).await? {
            outside.pending.push(match seen.pull_number {
                Some(other) if audience.may_know(&seen.repository).await? => {
                    Pending { pull_request: Some(format!("{}#{other}", seen.repository.full_name)), link: seen.link }
                }
                _ => Pending { pull_request: None, link: concealed(seen.link) },
            });
        }
    }
    Ok(outside)
}

fn concealed(link: Link) -> Link {
    Link { stack: String::new(), value: None, ..link }
}

/// The readers of a review.
struct Audience<'a> {
    scope: &'a Scope<'a>,
    public: BTreeMap<i64, bool>,
}

impl Audience<'_> {
    async fn may_know(&mut self, other: &Repository) -> Result<bool> {
        let Scope { app, installation, repository, .. } = self.scope;
        if repository.private || other.id == repository.id {
            return Ok(true);
        }
        // It may have been made private since the App last heard of it.
        Ok(match self.public.entry(other.id) {
            _ if other.private => false,
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                let now = app.github.repository(*installation, &other.full_name)?.describe().await?;
                *slot.insert(now.is_some_and(|it| it.id == other.id && !it.private))
            }
        })
    }
}
