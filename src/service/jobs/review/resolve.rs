//! The first stage: finds the head's runs and its bases, and reads all that comparing them takes. It may have to wait.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;

use super::attribution::attribute;
use super::base::{self, BaseCommit, BaseTemplates};
use super::compare::{Base, BaseName, Inputs};
use super::context::ReviewContext;
use super::remarks::{Obstacle, Remark};
use super::{head, outside};
use crate::analysis::InputError;
use crate::analysis::config::{Config, Unreviewed};
use crate::service::github::actions::Run;
use crate::service::github::repos::Push;
use crate::service::ids::SnapshotId;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::sides::{self, PreparedSide, Reading};
use crate::service::jobs::snapshot::NoTemplates;
use crate::service::jobs::uploads::{self, Upload};
use crate::service::jobs::{branch, snapshot};
use crate::service::publish::WaitingFor;
use crate::service::store::checks::Check;
use crate::service::store::links::Links;
use crate::service::store::snapshots::Snapshot;

pub enum Resolution {
    Wait(WaitingFor),
    Unreviewed(Obstacle),
    Ready(Box<Ready>),
}

pub struct Ready {
    pub inputs: Inputs,
    pub caveats: Caveats,
    pub carry_over: Option<CarryOver>,
}

#[derive(Default)]
pub struct Caveats {
    pub remarks: Vec<Remark>,
    /// This says why some stacks that should have been reviewed were not.
    pub gap: Option<Remark>,
    /// The head may have been built on another commit, whose templates cannot be read for this reason.
    pub unreadable_rival: Option<InputError>,
}

/// A base that comes from several workflows, so that it may carry artifacts over from earlier commits.
pub struct CarryOver {
    base: Snapshot,
    workflows: BTreeSet<String>,
}

/// Also returns what the target branch's config says to conclude when something goes unreviewed.
pub async fn resolve(review: &ReviewContext<'_>, check: &mut Check) -> Result<(Resolution, Unreviewed)> {
    let ReviewContext { scope, candidate, runs, .. } = *review;
    let since = runs.iter().map(|run| run.created_at).min().unwrap_or_else(Utc::now);
    let target = branch::pushes(scope, &candidate.base_branch, since).await?;
    // The policy is the config at the target's tip, so that a pull request cannot excuse itself.
    let text = match target.first() {
        Some(tip) => sides::config_at(scope, &tip.after).await?,
        None => None,
    };
    let policy = match sides::parse_config(text.as_deref()) {
        Ok(policy) => policy,
        Err(error) => return Ok((Resolution::Unreviewed(Obstacle::UnreadablePolicy(error)), Unreviewed::default())),
    };
    let resolution = match make_ready(review, &target, &policy, check).await {
        Ok(ready) => Resolution::Ready(Box::new(ready)),
        Err(NotReady::Wait(what)) => Resolution::Wait(what),
        Err(NotReady::Unreviewed(obstacle)) => Resolution::Unreviewed(obstacle),
        Err(NotReady::Failed(error)) => return Err(error),
    };
    Ok((resolution, policy.unreviewed))
}

/// Whether to wait because an earlier commit is still building an artifact of the base. What that commit changed would
/// look like the head's doing until the base has it too. This costs a request, so it is asked only of a failing report.
pub async fn awaits_carry_over(scope: &Scope<'_>, carry_over: &CarryOver, check: &mut Check) -> Result<bool> {
    let is_provisional = snapshot::is_provisional(scope, &carry_over.base, &carry_over.workflows).await?;
    if is_provisional {
        base::set_awaited(scope, check, Some(&carry_over.base.sha)).await?;
    }
    Ok(is_provisional)
}

/// The ways out of `make_ready`, as an error so that `?` takes them.
enum NotReady {
    Wait(WaitingFor),
    Unreviewed(Obstacle),
    Failed(anyhow::Error),
}

impl From<Obstacle> for NotReady {
    fn from(obstacle: Obstacle) -> Self {
        Self::Unreviewed(obstacle)
    }
}

impl From<anyhow::Error> for NotReady {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

async fn make_ready(
    review: &ReviewContext<'_>,
    target: &[Push],
    policy: &Config,
    check: &mut Check,
) -> Result<Ready, NotReady> {
    let ReviewContext { scope, candidate, runs, .. } = *review;

    // Find the head's artifacts.
    let attributed = attribute(review, target, policy).await?;
    let chosen = uploads::choose(&attributed.uploads, policy);
    if attributed.awaits_own_run {
        return Err(NotReady::Wait(WaitingFor::HeadTemplates));
    } else if chosen.is_empty() && attributed.lost_a_workflow && !review.is_building() {
        return Err(Obstacle::UnattributedRuns.into());
    } else if chosen.is_empty() && head::may_yet_upload(review).await? {
        return Err(NotReady::Wait(WaitingFor::HeadTemplates));
    } else if chosen.is_empty() {
        return Err(head::no_artifacts(review, &attributed.uploads, policy).into());
    }
    let stored = uploads::fetch(scope, &chosen).await?;
    if let Some(fault) = stored.iter().find_map(|artifact| artifact.fault.clone()) {
        return Err(Obstacle::UnreadableArtifact { fault }.into());
    }
    let bundles = sides::bundles(scope, &stored).await?.map_err(Obstacle::UnreadableHead)?;
    let (chosen, bundles) = head::without_repeated_pushes(chosen, bundles);

    // Find the commit that they were built on, and read the head under the config that it was built with.
    let mut caveats = Caveats::default();
    let commit = base::choose(scope, candidate, target, &chosen, &bundles, &mut caveats.remarks).await?;
    let mut built_on = base_snapshot(review, commit.as_ref(), check, &mut caveats.remarks).await?;
    let config = head::config_text(review, commit.as_ref(), built_on.as_ref()).await?;
    let config = sides::parse_config(config.as_deref()).map_err(Obstacle::UnreadableConfig)?;
    let head = sides::prepare(scope, bundles, config.under(policy)).await?.map_err(Obstacle::UnreadableHead)?;
    head.side.require_templates().map_err(Obstacle::UnreadableHead)?;
    let head = Arc::new(head);

    // List the bases. A new kind of base is added here.
    let mut reader = BaseReader { review, head: &head, prepared: BTreeMap::new() };
    let (mut bases, mut carry_over) = (Vec::new(), None);
    if let Some(snapshot) = &built_on
        && reader.prepare(snapshot).await?.is_ok_and(|base| base.side.require_templates().is_err())
    {
        let (branch, sha) = (snapshot.branch.clone(), snapshot.sha.clone());
        caveats.remarks.push(Remark::BaseLacksTemplates {
            branch,
            sha,
            cause: NoTemplates::NoneInArtifacts,
            stand_in: None,
        });
        built_on = None;
    }
    if let Some((commit, built_on)) = commit.zip(built_on) {
        let base = reader.read(BaseName::BuiltOn(built_on.sha.clone()), &built_on).await?;
        let base = base.map_err(Obstacle::UnreadableBase)?;
        // The runs of the push may have ended before those of the pull request exist.
        let may_get_more = review.is_building() || review.expects_more_runs && runs.iter().all(Run::is_push);
        if base.head_is_partial && may_get_more {
            return Err(NotReady::Wait(WaitingFor::RemainingArtifacts));
        }
        if attributed.lost_a_workflow {
            caveats.gap = Some(Remark::UnattributedRuns);
        } else if base.head_is_partial {
            let run = head::unfinished_upload(review, &uploads::wanted(&attributed.uploads, policy), &chosen).await?;
            caveats.gap = run.map(|run| Remark::UnfinishedUpload { workflow: run.workflow.clone() });
        }
        caveats.remarks.extend(new_artifacts(&built_on, &chosen));
        bases.push(base);
        if let Some(rival) = rival_snapshot(review, &commit, &built_on).await? {
            match reader.read(BaseName::Rival(rival.sha.clone()), &rival).await? {
                Ok(base) if base.side.as_ref().is_some_and(|base| base.side.require_templates().is_err()) => {}
                Ok(base) => bases.push(base),
                Err(error) => caveats.unreadable_rival = Some(error),
            }
        }
        carry_over = carry_over_of(built_on, &chosen);
    } else {
        bases.push(reader.empty().await?);
    }

    let waivers = match candidate.originating_pull() {
        Some(number) => scope.store.waivers(scope.id(), number).await?,
        None => Vec::new(),
    };
    Ok(Ready { inputs: Inputs { head, bases, waivers, today: Utc::now().date_naive() }, caveats, carry_over })
}

async fn base_snapshot(
    review: &ReviewContext<'_>,
    commit: Option<&BaseCommit>,
    check: &mut Check,
    remarks: &mut Vec<Remark>,
) -> Result<Option<Snapshot>, NotReady> {
    let Some(commit) = commit else {
        // What has been noted so far concerns a base, and there is none.
        *remarks = vec![Remark::NoSharedHistory { branch: review.candidate.base_branch.clone() }];
        return Ok(None);
    };
    match base::templates(review.scope, commit, check).await? {
        BaseTemplates::Exact(snapshot) => Ok(Some(snapshot)),
        BaseTemplates::Building => Err(NotReady::Wait(WaitingFor::BaseTemplates)),
        BaseTemplates::Missing { cause, stand_in } => {
            remarks.push(Remark::BaseLacksTemplates {
                branch: commit.branch.clone(),
                sha: commit.sha.clone(),
                cause,
                stand_in: stand_in.as_ref().map(|snapshot| snapshot.sha.clone()),
            });
            Ok(stand_in)
        }
    }
}

/// A head that already holds the chosen commit was built with it, whichever tip the run merged.
async fn rival_snapshot(
    review: &ReviewContext<'_>,
    commit: &BaseCommit,
    built_on: &Snapshot,
) -> Result<Option<Snapshot>> {
    let ReviewContext { scope, candidate, .. } = *review;
    if let Some(rival) = commit.rival.as_ref().filter(|rival| **rival != built_on.sha)
        && let Some(snapshot) = scope.store.snapshot(scope.id(), &commit.branch, rival).await?
        && !branch::descends(scope, &candidate.head_sha, &commit.sha).await?
    {
        return Ok(Some(snapshot));
    }
    Ok(None)
}

fn new_artifacts(base: &Snapshot, chosen: &[Upload<'_>]) -> Option<Remark> {
    let is_new = |name: &&String| {
        chosen.iter().filter(|upload| upload.artifact.name == **name).count()
            > base.artifacts.iter().filter(|artifact| artifact.name == **name).count()
    };
    let names = chosen.iter().map(|upload| &upload.artifact.name).filter(is_new);
    (chosen.len() > base.artifacts.len()).then(|| Remark::BaseLacksArtifacts(names.cloned().collect()))
}

fn carry_over_of(base: Snapshot, chosen: &[Upload<'_>]) -> Option<CarryOver> {
    let mut workflows: BTreeSet<_> = chosen.iter().map(|upload| upload.run.workflow.clone()).collect();
    workflows.extend(base.artifacts.iter().map(|artifact| artifact.workflow.clone()));
    (workflows.len() > 1).then_some(CarryOver { base, workflows })
}

/// Turns snapshots of the target branch into bases for one head. It reads and evaluates each snapshot once.
struct BaseReader<'a> {
    review: &'a ReviewContext<'a>,
    head: &'a Arc<PreparedSide>,
    prepared: BTreeMap<SnapshotId, Arc<PreparedSide>>,
}

impl BaseReader<'_> {
    async fn read(&mut self, name: BaseName, snapshot: &Snapshot) -> Reading<Base> {
        let (review, head) = (self.review, self.head);
        let ReviewContext { scope, candidate, .. } = *review;
        let side = match self.prepare(snapshot).await? {
            Ok(side) => side,
            Err(error) => return Ok(Err(error)),
        };
        let sides = (head.clone(), side.clone());
        let head_is_partial = scope.app.compute(move || sides.0.side.lacks_artifacts_of(&sides.1.side)).await?;
        let footprint = outside::footprint(&side.links, &head.links, head_is_partial);
        if let Some(number) = candidate.pull().filter(|_| !footprint.watched_names.is_empty()) {
            scope.store.watch(scope.pull_key(number), &footprint.watched_names).await?;
        }
        let mut outside = outside::look_up(review, &side.links, &head.links, &footprint).await?;
        // The head will be merged into the target as it is now, which may have moved on since this base.
        if let Some(target) = scope.store.baseline(scope.id(), &candidate.base_branch).await?
            && target.sha != snapshot.sha
            && (target.built_at >= snapshot.built_at || target.branch != snapshot.branch)
            && let Ok(target) = self.prepare(&target).await?
        {
            outside.links.splice(..0, outside::gained_by_target(&target.links, &side.links, &head.links));
        }
        Ok(Ok(Base { name, side: Some(side), head_is_partial, outside, footprint }))
    }

    async fn empty(&self) -> Result<Base> {
        let footprint = outside::footprint(&Links::new(), &self.head.links, false);
        let outside = outside::look_up(self.review, &Links::new(), &self.head.links, &footprint).await?;
        Ok(Base { name: BaseName::Empty, side: None, head_is_partial: false, outside, footprint })
    }

    async fn prepare(&mut self, snapshot: &Snapshot) -> Reading<Arc<PreparedSide>> {
        if let Some(side) = self.prepared.get(&snapshot.id) {
            return Ok(Ok(side.clone()));
        }
        let side = sides::prepare_snapshot(self.review.scope, snapshot).await?.map(Arc::new);
        self.prepared.extend(side.iter().map(|side| (snapshot.id, side.clone())));
        Ok(side)
    }
}
