//! Which runs are a pull request's own, where its branch has pull requests to several targets. GitHub does not say, and
//! one target's merge compared with another target shows their difference as the pull request's doing.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base;
use super::context::ReviewContext;
use crate::analysis::config::Config;
use crate::service::github::repos::Push;
use crate::service::jobs::download;
use crate::service::jobs::uploads::{self, Upload};
use crate::service::model::{Pull, Time};
use crate::service::run::{Run, RunEvent};

#[derive(Default)]
pub struct Attributed<'a> {
    /// The uploads that may be another pull request's are left out.
    pub uploads: Vec<Upload<'a>>,
    /// Some workflow has none of its uploads left.
    pub lost_a_workflow: bool,
    /// The pull request's own run may be yet to come.
    pub awaits_own_run: bool,
}

/// How well a run's stated commit fits the target. The better fit sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It is the head alone, or its merge with the target's tip of the time.
    Exact,
    /// It is a merge with an earlier commit of the target, which the other target may share.
    Earlier,
}

/// `target` lists the pushes to the target branch.
pub async fn attribute<'a>(review: &ReviewContext<'a>, target: &[Push], policy: &Config) -> Result<Attributed<'a>> {
    let ReviewContext { scope, runs, .. } = *review;
    let listed = uploads::list(scope, runs).await?;
    let wanted = uploads::wanted(&listed, policy);
    let others = if wanted.is_empty() { Vec::new() } else { other_targets(review).await? };
    let in_doubt =
        |run: &Run| run.event == RunEvent::PullRequest && others.iter().any(|until| run.created_at <= *until);
    let workflows: BTreeSet<_> =
        wanted.iter().filter(|upload| in_doubt(upload.run)).map(|upload| &upload.run.workflow).collect();

    let mut attributed = Attributed::default();
    let mut own = BTreeSet::new();
    for workflow in workflows {
        let merges: Vec<_> =
            runs.iter().filter(|run| run.workflow == *workflow && run.event == RunEvent::PullRequest).collect();
        let mut fits = Vec::new();
        for run in merges.iter().filter(|run| in_doubt(run)) {
            let of_run: Vec<_> = listed.iter().filter(|upload| upload.run.id == run.id).cloned().collect();
            fits.extend(fit(review, target, run, &uploads::choose(&of_run, policy)).await?.map(|fit| (fit, run.id)));
        }
        let has_sure_run = wanted.iter().any(|upload| upload.run.workflow == *workflow && !in_doubt(upload.run));
        let best = fits.iter().map(|(fit, _)| *fit).min().filter(|fit| *fit == Fit::Exact || !has_sure_run);
        own.extend(fits.iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, run)| *run));
        if !has_sure_run && best != Some(Fit::Exact) {
            attributed.awaits_own_run |= review.expects_more_runs && merges.len() <= others.len()
                || runs.iter().any(|run| run.workflow == *workflow && uploads::is_awaited(scope, run));
            attributed.lost_a_workflow |= best.is_none();
        }
    }
    attributed.uploads =
        listed.into_iter().filter(|upload| !in_doubt(upload.run) || own.contains(&upload.run.id)).collect();
    Ok(attributed)
}

/// Returns, for each other pull request from the same branch, until when its runs merged a different target.
async fn other_targets(review: &ReviewContext<'_>) -> Result<Vec<Time>> {
    let ReviewContext { scope, candidate, runs, .. } = *review;
    let merges: Vec<_> = runs.iter().filter(|run| run.event == RunEvent::PullRequest).collect();
    let Some((number, run)) = candidate.pull().zip(merges.first()) else { return Ok(Vec::new()) };
    let is_other = |pull: &Pull| pull.number != number && pull.head_repository_id == candidate.head_repository_id;
    let mut others = scope.store.pulls_from(scope.id(), &candidate.head_branch, &candidate.head_sha).await?;
    others.retain(is_other);
    // A workflow's second run may be that of a pull request whose webhook is still on its way.
    let ran_twice =
        merges.iter().any(|run| merges.iter().any(|other| other.workflow == run.workflow && other.id != run.id));
    let owner = run.head_repository.as_ref().and_then(|repository| repository.owner());
    if let Some(owner) = owner.filter(|_| ran_twice && others.is_empty()) {
        let listed = scope.api.pulls_from(owner, &candidate.head_branch).await?;
        others.extend(listed.into_iter().map(Pull::from).filter(is_other));
    }
    let until = |other: Pull| match other.open {
        _ if other.base_branch == candidate.base_branch => {
            other.retargeted_at.max(candidate.former_target().map(|former| former.until))
        }
        true => Some(Time::MAX_UTC),
        false => Some(other.updated_at),
    };
    Ok(others.into_iter().filter_map(until).collect())
}

async fn fit(review: &ReviewContext<'_>, target: &[Push], run: &Run, of_run: &[Upload<'_>]) -> Result<Option<Fit>> {
    let (scope, head) = (review.scope, &review.candidate.head_sha);
    let mut stated = None;
    for artifact in download::fetch(scope, of_run).await? {
        stated = stated.or(scope.store.stated_commit(artifact.id).await?);
    }
    let Some(stated) = stated else { return Ok(None) };
    if stated == *head {
        return Ok(Some(Fit::Exact));
    }
    let parent = base::verified_parent(scope, &stated, head, target).await?;
    Ok(parent.map(|parent| match base::tips_between(target, run.created_at, run.created_at).last() {
        Some(tip) if *tip == parent => Fit::Exact,
        _ => Fit::Earlier,
    }))
}
