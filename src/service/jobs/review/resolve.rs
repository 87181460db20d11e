//! The first stage: finds the head's artifacts and the commit that they were built on. It may have to wait for either.

use anyhow::Result;

use super::attribution::attribute;
use super::base::{self, BaseCommit, BaseTemplates, Checkout};
use super::context::ReviewContext;
use super::head;
use super::layers::{self, Layer};
use super::obstacle::Obstacle;
use super::remarks::Remark;
use super::stop::Stop;
use crate::analysis::config::Config;
use crate::service::github::repos::Push;
use crate::service::jobs::sides::Head;
use crate::service::jobs::uploads::{self, Upload};
use crate::service::jobs::{carry_over, download, sides, tree};
use crate::service::publish::WaitingFor;
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::checks::Check;
use crate::service::store::snapshots::Snapshot;

pub struct Resolved {
    pub head: Head,
    pub base: Option<Base>,
    pub remarks: Vec<Remark>,
    /// The runs of some workflow were left out, since they may be another pull request's.
    pub lost_a_workflow: bool,
    /// This workflow failed or stalled, so an artifact that the head lacks may be one that it was to upload.
    pub unfinished_workflow: Option<String>,
}

pub struct Base {
    pub commit: BaseCommit,
    /// It is that of the commit, or of its nearest ancestor that has one.
    pub snapshot: Snapshot,
    /// The target is the branch of another pull request.
    pub layer: Option<Layer>,
}

/// `target` lists the pushes to the target branch.
pub async fn resolve(
    review: &ReviewContext<'_>,
    target: &[Push],
    policy: &Config,
    check: &mut Check,
) -> Result<Resolved, Stop> {
    let ReviewContext { scope, candidate, .. } = *review;
    if head::is_rebuilding(review).await? {
        return Err(WaitingFor::Rebuild.into());
    }
    let attributed = attribute(review, target, policy).await?;
    let chosen = uploads::choose(&attributed.uploads, policy);
    if attributed.awaits_own_run {
        return Err(WaitingFor::HeadTemplates.into());
    } else if chosen.is_empty() && attributed.lost_a_workflow && !review.is_building() {
        return Err(Obstacle::UnattributedRuns.into());
    } else if chosen.is_empty() && head::may_yet_upload(review).await? {
        return Err(WaitingFor::HeadTemplates.into());
    } else if chosen.is_empty() {
        return Err(head::no_artifacts(review, &attributed.uploads, policy).into());
    }
    let stored = download::fetch(scope, &chosen).await?;
    if let Some(fault) = stored.iter().find_map(|artifact| artifact.fault.clone()) {
        return Err(Obstacle::UnreadableArtifact { fault }.into());
    }
    let (chosen, artifacts): (Vec<Upload<'_>>, _) = head::without_repeated_pushes(scope, chosen, stored).await?;
    let unfinished = head::unfinished_upload(review, &uploads::wanted(&attributed.uploads, policy), &chosen).await?;

    let mut remarks = Vec::new();
    let mut base = match base::choose(scope, candidate, target, &chosen, &mut remarks).await? {
        Some(commit) => find_templates(review, commit, policy, check, &mut remarks).await?,
        None => {
            // What has been noted so far concerns a base, and there is none.
            remarks = vec![Remark::NoSharedHistory { branch: candidate.base_branch.clone() }];
            None
        }
    };
    if let Some(Base { commit, snapshot, layer: Some(layer) }) = &mut base {
        for drift in layers::drifts(scope, layer, commit).await? {
            if matches!(commit.checkout, Checkout::StatedMerge(_)) || drift.shows_in(scope, &artifacts).await? {
                drift.apply(scope, snapshot).await?;
                break;
            }
        }
    }
    let text = head::config_text(review, base.as_ref().map(|base| (&base.commit, &base.snapshot))).await?;
    let config = sides::parse_config(text.as_deref()).map_err(|error| match &base {
        Some(base) if base.snapshot.config != text => Obstacle::UnreadableConfig(error),
        _ => Obstacle::UnreadableBase(error),
    })?;
    if let Some(Base { snapshot, .. }) = &base {
        remarks.extend(new_artifacts(snapshot, &artifacts).into_iter().chain(carried_over(snapshot)));
    }
    Ok(Resolved {
        head: Head { artifacts, config: config.under(policy) },
        base,
        remarks,
        lost_a_workflow: attributed.lost_a_workflow,
        unfinished_workflow: unfinished.map(|run| run.workflow.clone()),
    })
}

async fn find_templates(
    review: &ReviewContext<'_>,
    mut commit: BaseCommit,
    policy: &Config,
    check: &mut Check,
    remarks: &mut Vec<Remark>,
) -> Result<Option<Base>, Stop> {
    let (scope, target) = (review.scope, &review.candidate.base_branch);
    if commit.branch != *target && scope.store.is_copy(scope.id(), &commit.branch, target).await? {
        // Renaming the default branch changes the target of its pull requests.
        commit.branch.clone_from(target);
        remarks.retain(|remark| !matches!(remark, Remark::BuiltOnFormerTarget { .. }));
    }
    let (cause, snapshot) = match base::templates(scope, &commit, check).await? {
        BaseTemplates::Exact(snapshot) => (None, Some(snapshot)),
        BaseTemplates::Building => return Err(WaitingFor::BaseTemplates.into()),
        BaseTemplates::Missing { cause, mut stand_in } => {
            // Where nothing needed building, the commit's config describes its ancestor's templates.
            if let Some(stand_in) = stand_in.as_mut().filter(|_| cause.is_unbuilt()) {
                let text = tree::config_at(scope, &commit.sha).await?;
                if sides::parse_config(text.as_deref()).is_ok() {
                    stand_in.config = text;
                }
            }
            (Some(cause), stand_in)
        }
    };
    let mut layer = layers::below(scope, &commit).await?;
    // A branch that no push has built may have been built for its own pull request.
    if let Some(layer) = layer.as_mut().filter(|_| snapshot.as_ref().is_none_or(|found| found.branch != commit.branch))
        && let Some(snapshot) = layers::base(scope, layer, &commit.sha, policy).await?
    {
        remarks.push(Remark::BaseIsBuildOf(layer.pull.number));
        return Ok(Some(Base { commit, snapshot, layer: Some(layer.clone()) }));
    }
    remarks.extend(cause.map(|cause| Remark::BaseLacksTemplates {
        branch: commit.branch.clone(),
        sha: commit.sha.clone(),
        cause,
        stand_in: snapshot.as_ref().map(|snapshot| snapshot.sha.clone()),
    }));
    Ok(snapshot.map(|snapshot| Base { commit, snapshot: without_retired(snapshot, policy), layer }))
}

/// The target may have retired an artifact since the base, and the head's namesake is left out then too. If it wants none
/// of them, it has only changed their names.
fn without_retired(mut base: Snapshot, policy: &Config) -> Snapshot {
    let is_wanted = |artifact: &StoredArtifact| policy.wants_artifact(&artifact.name);
    if base.artifacts.iter().any(is_wanted) {
        base.artifacts.retain(is_wanted);
    }
    base
}

fn new_artifacts(base: &Snapshot, head: &[StoredArtifact]) -> Option<Remark> {
    let count = |artifacts: &[StoredArtifact], name: &str| artifacts.iter().filter(|one| one.name == name).count();
    let mut new = carry_over::lacking(head, &base.artifacts);
    new.retain(|artifact| count(head, &artifact.name) > count(&base.artifacts, &artifact.name));
    let names = new.into_iter().map(|artifact| artifact.name);
    (head.len() > base.artifacts.len()).then(|| Remark::BaseLacksArtifacts(names.collect()))
}

fn carried_over(base: &Snapshot) -> Option<Remark> {
    let carried: Vec<_> = base.carried_over().map(|(artifact, sha)| (artifact.name.clone(), sha.clone())).collect();
    (!carried.is_empty()).then_some(Remark::CarriedOver(carried))
}
