//! A parent and its child can each be edited safely, one by the pull request and one on the target since the build, and
//! yet not fit together. This puts the two edits together, file by file, and judges the nests in which they meet.

use std::cmp::Reverse;

use anyhow::Result;

use super::base_config;
use super::compare::Comparer;
use super::drift::Drift;
use super::remarks::Remark;
use super::resolve::Head;
use crate::analysis::report::{Finding, Report, Severity};
use crate::analysis::{Nests, TemplatePaths};
use crate::service::jobs::{edits, sides};
use crate::service::store::snapshots::Snapshot;

#[derive(Default)]
pub struct AtMerge {
    /// Waived ones are among them.
    errors: Vec<Finding>,
    /// The templates of the nests that could not be put together.
    unjudged: TemplatePaths,
}

impl AtMerge {
    /// `nests` are the head's.
    pub async fn judge(comparer: &Comparer<'_>, head: &Head, nests: &Nests, base: &Snapshot) -> Result<Self> {
        let scope = comparer.review.scope;
        let Some((target, inventory)) = comparer.target.ahead_of(base) else { return Ok(Self::default()) };
        let ours = edits::between(scope, &base.artifacts, &head.artifacts).await?;
        let theirs = edits::between(scope, &base.artifacts, &target.artifacts).await?;
        let edited = nests.holding(&ours).chain(inventory.nests.holding(&ours));
        let met: TemplatePaths = edited.filter(|nest| !nest.is_disjoint(&theirs)).flatten().cloned().collect();
        if met.is_empty() {
            return Ok(Self::default());
        }
        let contested = &(&ours & &theirs) & &edits::between(scope, &target.artifacts, &head.artifacts).await?;
        if nests.templates_among(&contested).chain(inventory.nests.templates_among(&contested)).next().is_some() {
            return Ok(Self { unjudged: met, ..Self::default() });
        }

        let mut merge = Snapshot { artifacts: head.artifacts.clone(), ..base.clone() };
        Drift { from: base.clone(), to: target.clone() }.apply(scope, &mut merge).await?;
        let [before, now] = [base, target].map(|side| sides::parse_config(side.config.as_deref()).unwrap_or_default());
        let config =
            if base_config::agree(&before, &head.config) { now.under(&head.config) } else { head.config.clone() };
        let Ok(comparison) = comparer.compare(&Head { artifacts: merge.artifacts, config }, Some(target)).await? else {
            return Ok(Self { unjudged: met, ..Self::default() });
        };
        let Report { findings, suppressed, .. } = comparison.report;
        let is_within = |finding: &Finding| finding.locations.iter().all(|location| met.contains(&location.file));
        let errors = findings.into_iter().chain(suppressed).filter(|finding| finding.severity == Severity::Error);
        Ok(Self { errors: errors.filter(is_within).collect(), ..Self::default() })
    }

    pub fn is_clean(&self) -> bool {
        self.errors.is_empty()
    }

    /// Keeps the errors that also hold if the head was built on another commit.
    pub fn confirm(&mut self, other: Self) {
        self.errors.retain(|error| other.errors.iter().any(|its| its.fingerprint == error.fingerprint));
        self.unjudged.extend(other.unjudged);
    }

    pub fn add_to(mut self, report: &mut Report) -> Option<Remark> {
        let is_known = |error: &Finding| {
            let mut known =
                report.findings.iter().filter(|one| one.severity == Severity::Error).chain(&report.suppressed);
            known.any(|one| one.fingerprint == error.fingerprint)
        };
        self.errors.retain(|error| !is_known(error));
        report.findings.retain(|one| self.errors.iter().all(|error| error.fingerprint != one.fingerprint));
        let (waived, open): (Vec<_>, Vec<_>) = self.errors.into_iter().partition(|error| error.waiver.is_some());
        let remark = match open.is_empty() {
            true => (!self.unjudged.is_empty()).then_some(Remark::NestsUnjudged(self.unjudged)),
            false => Some(Remark::FailsAtMerge(open.iter().map(|error| error.subject.clone()).collect())),
        };
        report.suppressed.extend(waived);
        report.findings.extend(open);
        report.findings.sort_by_key(|finding| Reverse(finding.severity));
        remark
    }
}
