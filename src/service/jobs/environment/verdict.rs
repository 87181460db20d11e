//! Whether a built commit can go to an environment now, in the words of a check.

use std::collections::BTreeSet;

use anyhow::Result;

use super::judge::{Judge, Judged};
use super::route::{Route, Trip};
use super::running::Running;
use super::unknown::Unknown;
use crate::analysis::config::{Config, DeploymentEnvironment, Unreviewed};
use crate::analysis::report::catalogue::DATA_LOSS;
use crate::analysis::report::{Report, Severity, UncheckedCode};
use crate::analysis::text::{counted, quoted, series};
use crate::service::ids::CommitSha;
use crate::service::jobs::audience::Audience;
use crate::service::jobs::language;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::sides::Head;
use crate::service::publish::Verdict;
use crate::service::store::snapshots::Snapshot;

pub struct Deployability {
    pub verdict: Verdict,
    /// These commits must be deployed first.
    pub route: Vec<CommitSha>,
}

impl Deployability {
    pub fn unjudged(title: &str, cause: String) -> Self {
        Self { verdict: Verdict::unreviewed(Unreviewed::Neutral, title, vec![cause]), route: Vec::new() }
    }

    pub fn unknown(cause: &Unknown) -> Self {
        Self::unjudged("What runs there is unknown", cause.to_string())
    }
}

/// Only with `advises` does it ask GitHub for what a route and the fixes need.
pub async fn judge(
    scope: &Scope<'_>,
    policy: &Config,
    environment: &DeploymentEnvironment,
    running: &Running,
    build: &Snapshot,
    advises: bool,
) -> Result<Deployability> {
    let unreadable = |error| Ok(Deployability::unjudged("The templates could not be read", quoted(error)));
    let head = match Head::of(build, policy) {
        Ok(head) => head,
        Err(error) => return unreadable(error),
    };
    let mut judge = Judge::new(scope, environment, policy, &running.snapshot, Audience::new(scope, false)).await?;
    let Judged { mut report, left_behind } = match judge.compare(&running.snapshot, &head).await? {
        Ok(judged) => judged,
        Err(error) => return unreadable(error),
    };
    let (mut remarks, mut stops) = (Vec::new(), Vec::new());
    if advises && report.fails() {
        let content = scope.store.content(build).await?;
        let trip = Trip { head: &head, content, last_build: build, direct: &report, own_errors: BTreeSet::new() };
        let route = trip.route(&mut judge).await?;
        remarks = advice(&route, &environment.name, &mut report, &left_behind);
        stops = route.stops;
    }
    if advises
        && report.languages_mut().next().is_some()
        && let Some(language) = language::at(scope, &build.sha).await?
    {
        report.languages_mut().for_each(|written_in| *written_in = language);
    }
    remarks.extend(what_runs(&environment.name, running, build));

    let has_no_stacks = report.stacks == 0 && report.findings.is_empty();
    let mut verdict = Verdict::compared(running.deployment.sha.clone(), remarks, report);
    match stops.as_slice() {
        [] if has_no_stacks => "No stack matches this environment's globs in the config".clone_into(&mut verdict.title),
        [] => {}
        [stop] => verdict.title = format!("The deploy will fail unless {} goes first", stop.short()),
        stops => verdict.title = format!("The deploy will fail unless {} go first", counted(stops.len(), "commit")),
    }
    Ok(Deployability { verdict, route: stops })
}

/// A route needs no edit, so it takes the place of the report's plan and fixes.
fn advice(route: &Route, environment: &str, report: &mut Report, left_behind: &BTreeSet<String>) -> Vec<String> {
    let Some(advice) = route.advice(environment) else {
        let none = "No safe route was found through the built commits since the deployed one. The findings say what to change.";
        return vec![none.to_owned()];
    };
    report.plan.clear();
    report.unchecked.retain(|entry| entry.code != UncheckedCode::NoPlan);
    for error in report.findings.iter_mut().filter(|finding| finding.severity == Severity::Error) {
        (error.fix, error.edits) = (advice.clone(), Vec::new());
    }
    let mut remarks = vec![format!("{advice} This commit can follow: no step of that route has an error.")];
    remarks.extend(route.cautions(left_behind));
    let losses = report.findings.iter().filter(|finding| finding.rule == DATA_LOSS.id).map(|loss| &loss.subject);
    if losses.clone().next().is_some() {
        remarks.push(format!("The route does not save the data of {}. Settle `data-loss` first.", series(losses)));
    }
    remarks
}

pub fn stand_in(sha: &CommitSha, build: &Snapshot) -> Option<String> {
    let [own, other] = [sha, &build.sha].map(|sha| quoted(sha.short()));
    (*sha != build.sha)
        .then(|| format!("{own} has no build and no sign of a changed template, so {other} stands in for it."))
}

fn what_runs(environment: &str, running: &Running, build: &Snapshot) -> Vec<String> {
    let Running { deployment, snapshot, .. } = running;
    let (name, sha, day) = (quoted(environment), quoted(deployment.sha.short()), deployment.succeeded_at.date_naive());
    let mut remarks = vec![format!("When this was judged, {name} ran {sha}, deployed on {day}.")];
    remarks.extend(stand_in(&deployment.sha, snapshot));
    let mut new: BTreeSet<_> = build.artifacts.iter().map(|artifact| &artifact.name).collect();
    new.retain(|name| snapshot.artifacts.iter().all(|artifact| artifact.name != **name));
    if !new.is_empty() {
        remarks.push(format!("It lacks an artifact {}, so stacks that are only there count as new.", series(new)));
    }
    let carried: Vec<_> = build.carried_over().map(|(artifact, _)| &artifact.name).collect();
    if !carried.is_empty() {
        remarks
            .push(format!("This commit's runs did not upload {}, so an earlier build's stands in.", series(carried)));
    }
    if running.is_overtaken {
        remarks.push(
            "A later deployment does not count: its commit was on none of the environment's `branches`.".to_owned(),
        );
    }
    remarks
}
