//! A head that is safe on top of its base may still fail in an environment that does not run that base yet.

use std::cmp::Reverse;

use anyhow::Result;
use chrono::Utc;

use super::compare::Comparison;
use super::context::ReviewContext;
use super::remarks::Remark;
use crate::analysis::config::DeploymentEnvironment;
use crate::analysis::report::catalogue::ENVIRONMENT_BEHIND;
use crate::analysis::report::{Finding, Message, Report, Severity};
use crate::analysis::text::{digest, quoted};
use crate::service::github::checks::environment_check_name;
use crate::service::jobs::audience::Audience;
use crate::service::jobs::branch;
use crate::service::jobs::environment::{ANY_ENVIRONMENT_LAGS, Judge, Trip, environment_moves, errors};
use crate::service::jobs::sides::{self, Head};
use crate::service::store::snapshots::Snapshot;
use crate::service::store::waivers::{StoredWaiver, waiver_for};

/// Adds a warning for each error that the head adds to a deploy to an environment that lags behind `base`.
pub async fn warn(
    review: &ReviewContext<'_>,
    head: &Head,
    base: &Snapshot,
    own: &mut Comparison,
) -> Result<Vec<Remark>> {
    let ReviewContext { scope, candidate, .. } = *review;
    let (target, default_branch) = (&candidate.base_branch, &scope.repository.default_branch);
    let leads_there = |one: &&DeploymentEnvironment| target == default_branch || one.has_branch(target, default_branch);
    let environments: Vec<_> = head.config.environments.iter().filter(leads_there).collect();
    if environments.is_empty() {
        return Ok(Vec::new());
    }
    let before = sides::parse_config(base.config.as_deref()).unwrap_or_default();
    let config = match before.describes_alike(&head.config) {
        true => base.config.clone(),
        false => Some(format!("{:?}", head.config).into_bytes()),
    };
    let content = scope.store.content_of(config.as_deref(), &head.artifacts).await?;
    let base_content = scope.store.content(base).await?;
    if content == base_content {
        return Ok(Vec::new());
    }
    own.footprint.watched_names.insert(ANY_ENVIRONMENT_LAGS.to_owned());

    let (mut warnings, mut remarks) = (Vec::new(), Vec::new());
    for environment in environments {
        let stored = scope.store.environment(scope.id(), &environment.name).await?;
        let Some(stored) = stored.filter(|one| one.sha.is_some() && one.content.as_ref() != Some(&base_content)) else {
            continue;
        };
        let deployed = match stored.snapshot_id {
            Some(id) => scope.store.snapshot_by_id(id).await?,
            None => None,
        };
        let lag = Lag { review, head, content: &content, base, own: &own.report };
        let added = match deployed {
            Some(deployed) => lag.warnings(environment, &deployed).await?,
            None => None,
        };
        if added.as_ref().is_none_or(|added| !added.is_empty()) {
            own.footprint.watched_names.insert(environment_moves(&environment.name));
        }
        match added {
            Some(added) => warnings.extend(added),
            None => remarks.push(Remark::EnvironmentUnchecked(environment.name.clone())),
        }
    }
    let waivers = match candidate.originating_pull().filter(|_| !warnings.is_empty()) {
        Some(number) => scope.store.waivers(scope.id(), number).await?,
        None => Vec::new(),
    };
    add(warnings, head, &waivers, &mut own.report);
    Ok(remarks)
}

/// A head, with the review against its base.
struct Lag<'a> {
    review: &'a ReviewContext<'a>,
    head: &'a Head,
    content: &'a str,
    base: &'a Snapshot,
    own: &'a Report,
}

impl Lag<'_> {
    /// Returns `None` if the head cannot be compared with what the environment runs.
    async fn warnings(&self, environment: &DeploymentEnvironment, deployed: &Snapshot) -> Result<Option<Vec<Finding>>> {
        let Self { review, head, base, own, .. } = *self;
        let audience = Audience::new(review.scope, review.is_strangers());
        let mut judge = Judge::new(review.scope, environment, &head.config, deployed, audience).await?;
        let Ok(direct) = judge.compare(deployed, head).await? else { return Ok(None) };
        let own_errors = &errors(&own.findings) | &errors(&own.suppressed);
        let mut added = &errors(&direct.report.findings) - &own_errors;
        if !added.is_empty() {
            let Ok(without_head) = judge.compare_builds(deployed, base).await? else { return Ok(None) };
            added = &added - &errors(&without_head.report.findings);
        }
        // Against an environment that is ahead of the base, the head would seem to undo what has landed since.
        if added.is_empty() || branch::descends(review.scope, &deployed.sha, &base.sha).await? {
            return Ok(Some(Vec::new()));
        }
        let trip =
            Trip { head, content: self.content.to_owned(), last_build: base, direct: &direct.report, own_errors };
        let name = &environment.name;
        let route = trip.route(&mut judge).await?;
        let fix = match route.advice(name) {
            Some(advice) => [vec![advice, "This change can follow.".to_owned()], route.cautions(&direct.left_behind)]
                .concat()
                .join(" "),
            None => format!(
                "Bring {} up to the base, {}, before this change goes there. No sequence of built commits was found that \
                 does so safely; the check {} on the base says what stands in the way.",
                quoted(name),
                quoted(base.sha.short()),
                quoted(environment_check_name(name))
            ),
        };
        let is_added = |finding: &Finding| finding.severity == Severity::Error && added.contains(&finding.into());
        Ok(Some(direct.report.findings.into_iter().filter(is_added).map(|error| warning(error, name, &fix)).collect()))
    }
}

fn warning(error: Finding, environment: &str, fix: &str) -> Finding {
    let cause = format!("{} does not run the base yet, so deploying this there would fail.", quoted(environment));
    Finding {
        rule: ENVIRONMENT_BEHIND.id.to_owned(),
        severity: ENVIRONMENT_BEHIND.severity,
        fingerprint: digest([ENVIRONMENT_BEHIND.id, environment, &error.fingerprint]),
        message: Message::from(format!("{cause} ")) + error.message,
        cause: Some(cause.into()),
        fix: fix.to_owned(),
        edits: Vec::new(),
        suggestion: None,
        ..error
    }
}

/// The config and the pull request's waivers rule on these warnings as on any finding.
fn add(warnings: Vec<Finding>, head: &Head, waivers: &[StoredWaiver], report: &mut Report) {
    for mut warning in warnings {
        head.config.rule_on(&mut warning, Utc::now().date_naive(), |finding| waiver_for(waivers, finding));
        if warning.waiver.is_some() { report.suppressed.push(warning) } else { report.findings.push(warning) }
    }
    report.findings.sort_by_key(|finding| Reverse(finding.severity));
}
