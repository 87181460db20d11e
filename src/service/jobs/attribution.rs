//! Which runs are a pull request's own, where its branch has pull requests to several targets. GitHub does not say, and
//! one target's merge compared with another target shows their difference as the pull request's doing.

use std::collections::BTreeSet;

use anyhow::Result;

use super::build::{self, Upload};
use super::candidate::Candidate;
use super::{Scope, base};
use crate::analysis::bundle::Bundle;
use crate::analysis::config::Config;
use crate::service::github::actions::Run;
use crate::service::github::repos::Push;

pub const UNATTRIBUTED: &str = "This branch has pull requests to several targets, and nothing shows which `pull_request` \
    run built this one. Write `git rev-parse HEAD` to a file `stackseam-commit` in the artifact, or run the workflow on \
    `push` too.";

#[derive(Default)]
pub struct Attributed<'a> {
    /// Without those that may be another pull request's.
    pub uploads: Vec<Upload<'a>>,
    /// A workflow none of whose uploads is left.
    pub lost: Option<&'a str>,
    /// The pull request's own run may be yet to come.
    pub early: bool,
}

/// How well a run's stated commit fits the target, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The head alone, or its merge with the target's tip of the time.
    Exact,
    /// A merge with an earlier commit of the target, which the other target may share.
    Earlier,
}

pub async fn attribute<'a>(
    scope: &Scope<'_>,
    candidate: &Candidate,
    runs: &'a [Run],
    target: &[Push],
    policy: &Config,
    young: bool,
) -> Result<Attributed<'a>> {
    let uploads = build::uploads(scope, runs).await?;
    let wanted: Vec<_> = uploads.iter().filter(|it| policy.wants_artifact(&it.artifact.name)).cloned().collect();
    let rivals = if wanted.is_empty() { Vec::new() } else { candidate.rivals(scope, runs).await? };
    let in_doubt = |run: &Run| run.event == "pull_request" && rivals.iter().any(|until| run.created_at <= *until);
    let workflows: BTreeSet<_> = wanted.iter().filter(|it| in_doubt(it.run)).map(|it| it.run.path.as_str()).collect();

    let mut attributed = Attributed::default();
    let mut own = BTreeSet::new();
    for workflow in workflows {
        let merges: Vec<_> = runs.iter().filter(|run| run.path == workflow && run.event == "pull_request").collect();
        let mut fits = Vec::new();
        for run in merges.iter().filter(|run| in_doubt(run)) {
            let of_run: Vec<_> = wanted.iter().filter(|it| it.run.id == run.id).cloned().collect();
            let fit = fit(scope, candidate, target, run, &build::choose(&of_run, policy)).await?;
            fits.extend(fit.map(|fit| (fit, run.id)));
        }
        let has_other = wanted.iter().any(|it| it.run.path == workflow && !in_doubt(it.run));
        let best = fits.iter().map(|(fit, _)| *fit).min().filter(|fit| *fit == Fit::Exact || !has_other);
        own.extend(fits.iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, run)| *run));
        if !has_other && best != Some(Fit::Exact) {
            attributed.early |= young && merges.len() <= rivals.len()
                || runs.iter().any(|run| run.path == workflow && build::is_awaited(scope, run));
            attributed.lost = attributed.lost.or(best.is_none().then_some(workflow));
        }
    }
    attributed.uploads = uploads.into_iter().filter(|it| !in_doubt(it.run) || own.contains(&it.run.id)).collect();
    Ok(attributed)
}

async fn fit(
    scope: &Scope<'_>,
    candidate: &Candidate,
    target: &[Push],
    run: &Run,
    uploads: &[Upload<'_>],
) -> Result<Option<Fit>> {
    let mut stored = build::fetch(scope, uploads).await?;
    stored.retain(|it| it.fault.is_none());
    let bundles = build::bundles(scope, &stored).await?.unwrap_or_default();
    let Some(stated) = bundles.iter().find_map(Bundle::stated_commit) else { return Ok(None) };
    if stated == candidate.head_sha {
        return Ok(Some(Fit::Exact));
    }
    let parent = base::verified_parent(scope, stated, &candidate.head_sha, target).await?;
    Ok(parent.map(|parent| match base::tips_at(target, run) {
        Some((tip, _)) if tip == parent => Fit::Exact,
        _ => Fit::Earlier,
    }))
}
