//! The second stage: compares the head with its base, and makes one report of all that the base may have been.

use std::collections::BTreeSet;

use anyhow::Result;

use super::at_merge::AtMerge;
use super::compare::{Comparer, Comparison};
use super::context::ReviewContext;
use super::drift::Drift;
use super::obstacle::Obstacle;
use super::outside::Target;
use super::remarks::Remark;
use super::resolve::{Base, Resolved};
use super::stop::Stop;
use super::{base, environments, layers, rivals};
use crate::analysis::base_config::{self, Paths};
use crate::analysis::report::{Graph, Report, UncheckedCode, Waiver};
use crate::service::ids::CommitSha;
use crate::service::jobs::sides::Head;
use crate::service::jobs::snapshot::NoTemplates;
use crate::service::jobs::{carry_over, sides};
use crate::service::publish::WaitingFor;
use crate::service::run::Run;
use crate::service::store::checks::Check;
use crate::service::store::index_version::IndexVersion;
use crate::service::store::snapshots::Snapshot;

pub struct Judged {
    /// The head was compared with this commit, if with any.
    pub base: Option<CommitSha>,
    pub comparison: Comparison,
    pub remarks: Vec<Remark>,
    /// This says why some stacks that should have been reviewed were not.
    pub gap: Option<Remark>,
    /// The comparison saw other commits' templates as of this version.
    pub index_version: IndexVersion,
    /// These are the names of the head's artifacts.
    pub artifacts: Vec<String>,
}

pub async fn judge(review: &ReviewContext<'_>, mut resolved: Resolved, check: &mut Check) -> Result<Judged, Stop> {
    let mut judged = against_base(review, &mut resolved, check).await?;
    if let Some((sha, Base { snapshot, .. })) = judged.base.as_ref().zip(resolved.base) {
        let rival = match *sha == snapshot.sha {
            true => None,
            false => review.scope.store.snapshot(review.scope.id(), &snapshot.branch, sha).await?,
        };
        let Judged { comparison, remarks, .. } = &mut judged;
        remarks.extend(environments::warn(review, &resolved.head, &rival.unwrap_or(snapshot), comparison).await?);
    }
    Ok(judged)
}

async fn against_base(review: &ReviewContext<'_>, resolved: &mut Resolved, check: &mut Check) -> Result<Judged, Stop> {
    let ReviewContext { scope, candidate, runs, .. } = *review;
    let mut remarks = std::mem::take(&mut resolved.remarks);
    let Resolved { head, base, lost_a_workflow, unfinished_workflow, .. } = &*resolved;
    let index_version = scope.store.index_version(scope.installation).await?;
    let baseline = match base.as_ref().and_then(|base| base.layer.as_ref()?.rebuilt.clone()) {
        // A merge group is built on the tip or on the groups ahead of it, so no baseline is ever beyond its base.
        None if candidate.pull().is_none() => None,
        None => scope.store.baseline(scope.id(), &candidate.base_branch).await?,
        rebuilt => rebuilt,
    };
    let snapshots = base.iter().map(|base| &base.snapshot).chain(&baseline);
    let sides: Vec<_> =
        [&head.artifacts].into_iter().chain(snapshots.map(|one| &one.artifacts)).map(Vec::as_slice).collect();
    let admit =
        async || -> Result<_, Stop> { Ok(sides::admit(scope, &sides, 2).await?.map_err(Obstacle::UnreadableHead)?) };
    let admission = admit().await?;

    let waivers = match candidate.originating_pull() {
        Some(number) => scope.store.waivers(scope.id(), number).await?,
        None => Vec::new(),
    };
    let has_moved = |now: &Snapshot| base.as_ref().is_some_and(|base| base.snapshot.sha != now.sha);
    let target =
        Target::new(review, baseline.clone().filter(has_moved), base.as_ref().map(|base| &base.commit)).await?;
    let mut comparer = Comparer { review, target, waivers: waivers.into() };
    let Some(base) = base else { return alone(&comparer, head, remarks, index_version).await };
    let mut shown = match against(&comparer, head, &base.snapshot).await? {
        Err(Obstacle::UnreadableBase(error)) if error.is_about_no_templates() => {
            let (branch, sha, cause) =
                (base.snapshot.branch.clone(), base.snapshot.sha.clone(), NoTemplates::NoneInArtifacts);
            remarks.push(Remark::BaseLacksTemplates { branch, sha, cause, stand_in: None });
            return alone(&comparer, head, remarks, index_version).await;
        }
        outcome => outcome?,
    };

    let is_partial = shown.comparison.report.unchecked.iter().any(|entry| entry.code == UncheckedCode::ArtifactAbsent);
    // The runs of the push may have ended before those of the pull request exist.
    if is_partial && (review.is_building() || review.expects_more_runs && runs.iter().all(Run::is_push)) {
        return Err(WaitingFor::RemainingArtifacts.into());
    }
    if awaits_carry_over(review, head, &base.snapshot, &shown.comparison, check).await? {
        return Err(WaitingFor::BaseTemplates.into());
    }
    let nests = &shown.comparison.nests;
    // A stacked pull request's base is put together from several commits, so its files do not show who edited what.
    let mut at_merge = match base.layer {
        Some(_) => AtMerge::default(),
        None => AtMerge::judge(&comparer, head, nests, &base.snapshot).await?,
    };
    // Another base can only make a report milder, so it does not matter to a clean one.
    if rivals::needs_attention(&shown.comparison.report) || at_merge.has_errors() {
        // Downloading a rival takes an admission of its own.
        drop(admission);
        let rivals = rivals::snapshots(scope, base, &candidate.head_sha).await?;
        let _admission = admit().await?;
        if !rivals.is_empty() && !comparer.target.has_baseline() {
            comparer.target = Target::new(review, baseline.clone(), Some(&base.commit)).await?;
        }
        for rival in &rivals {
            if at_merge.has_errors() {
                at_merge.confirm(AtMerge::judge(&comparer, head, nests, rival).await?);
            }
        }
        remarks.extend(weigh_rivals(&comparer, head, rivals, &mut shown).await?);
        remarks.extend(discount_trunk(&comparer, head, base, &mut shown.comparison.report).await?);
    }
    remarks.extend(at_merge.add_to(&mut shown.comparison.report));
    let Comparison { report, released, .. } = &shown.comparison;
    let mended: BTreeSet<_> = report.findings.iter().filter_map(|one| released.get(&one.subject).cloned()).collect();
    remarks.extend((!mended.is_empty()).then_some(Remark::ReleasedOnTarget(mended)));
    remarks.extend(shown.is_as_placed_before.then_some(Remark::PlacedAsBefore));
    remarks.extend(
        (review.is_strangers() && !shown.comparison.footprint.watched_names.is_empty())
            .then_some(Remark::PrivateNamesUnchecked),
    );
    shown.comparison.footprint.watched_names.extend(at_merge.watches);
    let gap = match lost_a_workflow {
        true => Some(Remark::UnattributedRuns),
        false => {
            unfinished_workflow.clone().filter(|_| is_partial).map(|workflow| Remark::UnfinishedUpload { workflow })
        }
    };
    Ok(Judged {
        base: Some(shown.sha),
        comparison: shown.comparison,
        remarks,
        gap,
        index_version,
        artifacts: head.names(),
    })
}

async fn alone(
    comparer: &Comparer<'_>,
    head: &Head,
    remarks: Vec<Remark>,
    index_version: IndexVersion,
) -> Result<Judged, Stop> {
    let comparison = comparer.compare(head, None).await??;
    Ok(Judged { base: None, comparison, remarks, gap: None, index_version, artifacts: head.names() })
}

/// A comparison with a commit.
struct Against {
    sha: CommitSha,
    comparison: Comparison,
    /// The head fails only with its stacks where this commit's config has them, and that is the report.
    is_as_placed_before: bool,
}

async fn against(comparer: &Comparer<'_>, head: &Head, base: &Snapshot) -> Result<Result<Against, Obstacle>> {
    let mut own = match comparer.compare(head, Some(base)).await? {
        Ok(comparison) => Against { sha: base.sha.clone(), comparison, is_as_placed_before: false },
        Err(obstacle) => return Ok(Err(obstacle)),
    };
    let before = sides::parse_config(base.config.as_deref()).unwrap_or_default();
    if own.comparison.report.fails() || base_config::agree(&before, &head.config) {
        return Ok(Ok(own));
    }
    let store = comparer.review.scope.store;
    let paths = [Paths(store.paths_of(&base.artifacts).await?), Paths(store.paths_of(&head.artifacts).await?)];
    let config = base_config::placed_as_before(&before, &head.config, paths.each_ref());
    let Comparison { report, footprint, .. } =
        match comparer.compare(&Head { artifacts: head.artifacts.clone(), config }, Some(base)).await? {
            Ok(comparison) => comparison,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
    own.comparison.footprint.watched_names.extend(footprint.watched_names);
    if report.fails() {
        (own.comparison.report, own.is_as_placed_before) = (report, true);
    } else {
        let suppressed = &mut own.comparison.report.suppressed;
        let known: BTreeSet<_> = suppressed.iter().map(|finding| finding.fingerprint.clone()).collect();
        let accepted = report.suppressed.into_iter().filter(|one| matches!(one.waiver, Some(Waiver::Accepted { .. })));
        suppressed.extend(accepted.filter(|finding| !known.contains(&finding.fingerprint)));
    }
    Ok(Ok(own))
}

/// Whether to wait because an earlier commit is still building an artifact of the base. Until the base has it, what that
/// commit changed looks like the head's doing, and what it started to import is unseen. This costs a request, so it is
/// asked only if the base may carry artifacts over, and that could change the verdict.
async fn awaits_carry_over(
    review: &ReviewContext<'_>,
    head: &Head,
    base: &Snapshot,
    comparison: &Comparison,
    check: &mut Check,
) -> Result<bool> {
    let workflows: BTreeSet<_> = head.artifacts.iter().chain(&base.artifacts).map(|one| one.workflow.clone()).collect();
    let may_matter = match base.carried_over().next() {
        Some(_) => comparison.report.fails() || !comparison.footprint.watched_names.is_empty(),
        None => comparison.report.fails() && workflows.len() > 1,
    };
    let is_provisional =
        may_matter && base.id.is_some() && carry_over::is_provisional(review.scope, base, &workflows).await?;
    if is_provisional {
        base::set_awaited(review.scope, check, Some(&base.sha)).await?;
    }
    Ok(is_provisional)
}

/// Leaves the mildest comparison in `shown`. So the head fails only if it fails against each commit that it may have been
/// built on.
async fn weigh_rivals(
    comparer: &Comparer<'_>,
    head: &Head,
    snapshots: Vec<Snapshot>,
    shown: &mut Against,
) -> Result<Option<Remark>, Stop> {
    let (before, mut shared) = (rivals::gravity(&shown.comparison.report), rivals::errors(&shown.comparison.report));
    let (mut tried, mut unreadable) = (vec![shown.sha.clone()], None);
    for snapshot in snapshots {
        let mut rival = match against(comparer, head, &snapshot).await? {
            Ok(rival) => rival,
            Err(Obstacle::UnreadableBase(error)) if error.is_about_no_templates() => continue,
            Err(obstacle) => {
                unreadable = Some(obstacle);
                continue;
            }
        };
        tried.push(rival.sha.clone());
        shared = &shared & &rivals::errors(&rival.comparison.report);
        if rivals::gravity(&rival.comparison.report) < rivals::gravity(&shown.comparison.report) {
            std::mem::swap(shown, &mut rival);
        }
        shown.comparison.footprint.watched_names.extend(rival.comparison.footprint.watched_names);
        if !shown.comparison.report.fails() {
            break;
        }
    }
    let report = &mut shown.comparison.report;
    if let Some(obstacle) = unreadable.filter(|_| report.fails()) {
        return Err(obstacle.into());
    }
    let fails_in_several_ways = report.fails() && shared.is_empty();
    rivals::keep_errors(report, &shared);
    Ok((fails_in_several_ways || rivals::gravity(report) != before).then_some(Remark::SeveralPossibleBases(tried)))
}

/// Takes out of a stacked pull request's report what the trunk's own changes give. The base has most of those, but none in
/// a file that the lower layer changes too.
async fn discount_trunk(
    comparer: &Comparer<'_>,
    head: &Head,
    base: &Base,
    report: &mut Report,
) -> Result<Option<Remark>> {
    let Some(layer) = &base.layer else { return Ok(None) };
    let mut remark = None;
    for Drift { from, to } in layers::drifts(comparer.review.scope, layer, &base.commit).await? {
        let Ok(trunk) = Head::of(&to, &head.config) else { continue };
        let Ok(drift) = comparer.compare(&trunk, Some(&from)).await? else { continue };
        let of_trunk: BTreeSet<_> = drift.report.findings.iter().map(|finding| &finding.fingerprint).collect();
        let count = report.findings.len();
        report.findings.retain(|finding| !of_trunk.contains(&finding.fingerprint));
        if report.findings.len() < count {
            // The plan would undo the trunk's changes too.
            (report.plan, report.graph) = (Vec::new(), Graph::default());
            remark = Some(Remark::TrunkMoved { branch: to.branch, from: from.sha, to: to.sha });
        }
    }
    Ok(remark)
}
