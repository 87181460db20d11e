//! The commits to deploy first, where a head cannot go to an environment at once.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::Utc;

use super::builds::{self, Between, Build};
use super::judge::{Fault, Judge, errors};
use super::search::{Search, Way};
use super::uploaded;
use crate::analysis::report::catalogue::{DATA_LOSS, IMPORT_UNRESOLVED};
use crate::analysis::report::{Finding, Report, Severity};
use crate::analysis::text::{agreeing, digest, quoted, series};
use crate::service::ids::CommitSha;
use crate::service::jobs::sides::Head;
use crate::service::jobs::{branch, snapshot};
use crate::service::run::RunEvent;
use crate::service::store::snapshots::Snapshot;

/// A search makes as many comparisons as this much text allows, within the bounds below.
const BYTES_COMPARED: u64 = 2 << 30;
const FEWEST_COMPARISONS: u64 = 150;
const MOST_COMPARISONS: u64 = 3000;
/// It samples as many stored builds as this much text allows.
const BYTES_SAMPLED: u64 = 32 << 20;
const MOST_SAMPLES: u64 = 512;
/// It asks GitHub for the templates of no more commits than this.
const MOST_FETCHED: usize = 100;
/// It begins again no more often, after a route has led through a commit that a force push has discarded.
const MOST_DETOURS: usize = 5;

#[derive(Default)]
pub struct Route {
    /// These are deployed first, one at a time. There are none if no route was found.
    pub stops: Vec<CommitSha>,
    /// A run of each of these stops failed.
    failed: Vec<CommitSha>,
}

impl Route {
    /// Returns the sentence that says what to do, if there is a route.
    pub fn advice(&self, environment: &str) -> Option<String> {
        let (first, later) = self.stops.split_first()?;
        let later: String = later.iter().map(|stop| format!(", then {}", quoted(stop.short()))).collect();
        let each = if later.is_empty() { "" } else { ", each as a deploy of its own" };
        Some(format!("Deploy {} to {} first{later}{each}.", quoted(first.short()), quoted(environment)))
    }

    /// Returns sentences on what the proof of the route leaves to the reader.
    pub fn cautions(&self, left_behind: &BTreeSet<String>) -> Vec<String> {
        let mut cautions = Vec::new();
        // The later steps are judged without the stacks that the earlier ones drop, and a deploy may leave those standing.
        if !left_behind.is_empty() {
            let [has, it] = [["has", "have"], ["it", "them"]].map(|[one, many]| agreeing(left_behind.len(), one, many));
            cautions.push(format!(
                "{} {has} left the templates, which deletes no stack. Delete {it} after the deploy that drops {it}, and \
                 before the next.",
                series(left_behind)
            ));
        }
        if !self.failed.is_empty() {
            let failed = series(self.failed.iter().map(CommitSha::short));
            cautions.push(format!(
                "A run of {failed} failed, and only the templates were judged. See why before you deploy."
            ));
        }
        cautions
    }
}

/// A head that is to go to an environment, and cannot at once.
pub struct Trip<'a> {
    pub head: &'a Head,
    /// Heads with the same templates and config have the same.
    pub content: String,
    /// The route may stop at the builds up to this one. It is the head's own, or a pull request's base.
    pub last_build: &'a Snapshot,
    /// This is the report on deploying the head at once.
    pub direct: &'a Report,
    /// No earlier deploy can help with these, since the head has them against its own base too.
    pub own_errors: BTreeSet<Fault>,
}

impl Trip<'_> {
    pub async fn route(&self, judge: &mut Judge<'_>) -> Result<Route> {
        let (scope, deployed) = (judge.scope, judge.deployed);
        let Between { mut builds, is_rollback, failed } = builds::between(scope, deployed, self.last_build).await?;
        let before_head =
            builds.iter().rposition(|build| build.content.as_ref() != Some(&self.content)).map_or(0, |last| last + 1);
        // A commit that is built again raises this. An old one that a search fetches does not, nor does a later push.
        let uploads = builds.iter().take(before_head + 1).filter_map(|build| build.newest_artifact);
        let last_upload = uploads.chain(deployed.artifacts.iter().map(|artifact| artifact.id)).max();
        builds.truncate(before_head);
        let deployed_content = scope.store.content(deployed).await?;
        let newest = if is_rollback { &deployed.sha } else { &self.last_build.sha };
        for _ in 0..MOST_DETOURS {
            // A push that changes no template asks the same question, and so costs no search.
            let question = format!("route {last_upload:?} {}", self.digest(judge, &deployed_content, &builds));
            let stops = scope.cached(question, Box::pin(self.search(judge, &deployed_content, builds.clone()))).await?;
            let mut newest_first = stops.clone();
            if !is_rollback {
                newest_first.reverse();
            }
            let Some(discarded) = first_discarded(judge, newest, &newest_first).await? else {
                return Ok(Route {
                    failed: stops.iter().filter(|stop| failed.contains(stop)).cloned().collect(),
                    stops,
                });
            };
            let start = builds.iter().position(|build| build.sha == *discarded).unwrap_or_default();
            builds.remove(start);
            while start < builds.len() && !branch::descends(scope, newest, &builds[start].sha).await? {
                builds.remove(start);
            }
        }
        Ok(Route::default())
    }

    /// Stands for all that a search depends on. The day is part of it, since an `ignore` may lapse.
    fn digest(&self, judge: &Judge<'_>, deployed_content: &str, builds: &[Build]) -> String {
        let faults = (errors(&self.direct.findings), &self.own_errors, judge.waiver_count());
        let setting = format!("{:?}", (Utc::now().date_naive(), &judge.environment.name, judge.policy, faults));
        let ends = [env!("CARGO_PKG_VERSION"), &setting, deployed_content, &self.content];
        digest(ends.into_iter().chain(builds.iter().map(|build| build.sha.as_str())))
    }

    async fn search(
        &self,
        judge: &mut Judge<'_>,
        deployed_content: &str,
        mut builds: Vec<Build>,
    ) -> Result<Vec<CommitSha>> {
        let content = Some(deployed_content.to_owned());
        builds.insert(0, Build { sha: judge.deployed.sha.clone(), content, newest_artifact: None });
        builds.dedup_by(|later, earlier| later.content.is_some() && later.content == earlier.content);
        let bytes = judge.scope.store.size_of(&self.head.artifacts).await?.bytes.max(1);
        let stored: Vec<_> = (1..builds.len()).filter(|place| builds[*place].content.is_some()).collect();
        let stride = stored.len().div_ceil((BYTES_SAMPLED / bytes).clamp(1, MOST_SAMPLES) as usize).max(1);
        let samples: Vec<_> = stored.into_iter().step_by(stride).collect();
        let comparisons = (BYTES_COMPARED / bytes).clamp(FEWEST_COMPARISONS, MOST_COMPARISONS) as usize;

        let snapshots = BTreeMap::from([(0, Some(judge.deployed.clone()))]);
        let mut way = Builds { trip: self, judge, builds: &builds, snapshots, fetched: 0 };
        let places = Search::new(&mut way, builds.len(), comparisons).run(&samples).await?;
        Ok(places.into_iter().flatten().map(|place| builds[place].sha.clone()).collect())
    }

    /// A stop must not bring a danger that the deploy would not have had without it: it must lose no other data, and
    /// import nothing else that no stack exports.
    fn stands_in_the_way(&self, finding: &Finding) -> bool {
        let is_new = || self.direct.findings.iter().all(|direct| direct.fingerprint != finding.fingerprint);
        match finding.severity {
            Severity::Error => !self.own_errors.contains(&finding.into()),
            Severity::Warning => [DATA_LOSS.id, IMPORT_UNRESOLVED.id].contains(&finding.rule.as_str()) && is_new(),
            Severity::Note => false,
        }
    }
}

/// Returns the first of these commits that is no ancestor of the one before it. Only the first link of that chain is new
/// at a push, so the others cost no request.
async fn first_discarded<'a>(
    judge: &Judge<'_>,
    mut newer: &'a CommitSha,
    newest_first: &'a [CommitSha],
) -> Result<Option<&'a CommitSha>> {
    for commit in newest_first {
        if !branch::descends(judge.scope, newer, commit).await? {
            return Ok(Some(commit));
        }
        newer = commit;
    }
    Ok(None)
}

/// The way as the store and GitHub have it. The place after the last build is the head's.
struct Builds<'a, 'j> {
    trip: &'a Trip<'a>,
    judge: &'a mut Judge<'j>,
    builds: &'a [Build],
    snapshots: BTreeMap<usize, Option<Snapshot>>,
    fetched: usize,
}

impl Builds<'_, '_> {
    async fn snapshot(&mut self, place: usize) -> Result<Option<Snapshot>> {
        if let Some(known) = self.snapshots.get(&place) {
            return Ok(known.clone());
        }
        let (scope, branch, Build { sha, content, .. }) =
            (self.judge.scope, &self.trip.last_build.branch, &self.builds[place]);
        if content.is_none() && self.fetched < MOST_FETCHED {
            let fetch = async {
                self.fetched += 1;
                let own = snapshot::own_runs(scope, branch, sha, RunEvent::Push).await?;
                uploaded::fetch(scope, branch, sha, &own).await.map(drop)
            };
            // Once is enough: templates that come later come with a webhook.
            scope.cached(format!("fetched {branch} {sha}"), fetch).await?;
        }
        let snapshot = scope.store.snapshot(scope.id(), branch, sha).await?;
        Ok(self.snapshots.entry(place).or_insert(snapshot).clone())
    }

    /// Returns `None` if either side cannot be read.
    async fn in_the_way(&mut self, from: usize, to: usize) -> Result<Option<Vec<Finding>>> {
        let head = if to < self.builds.len() { Some(self.snapshot(to).await?) } else { None };
        let judged = match (self.snapshot(from).await?, head) {
            (Some(base), None) => self.judge.compare(&base, self.trip.head).await?.ok(),
            (Some(base), Some(Some(head))) => self.judge.compare_builds(&base, &head).await?.ok(),
            _ => None,
        };
        Ok(judged
            .map(|judged| judged.report.findings.into_iter().filter(|one| self.trip.stands_in_the_way(one)).collect()))
    }
}

impl Way for Builds<'_, '_> {
    /// Templates that cannot be read are an obstacle without a fault.
    type Obstacle = Option<Fault>;

    async fn is_built(&mut self, place: usize) -> Result<bool> {
        Ok(self.snapshot(place).await?.is_some())
    }

    async fn obstacles(&mut self, from: usize, to: usize) -> Result<BTreeSet<Option<Fault>>> {
        let Some(mut findings) = self.in_the_way(from, to).await? else { return Ok(BTreeSet::from([None])) };
        // Only the data that the environment has now is at stake, and not that of a resource which a stop creates.
        let is_loss = |finding: &Finding| finding.rule == DATA_LOSS.id && finding.severity == Severity::Warning;
        if from > 0 && findings.iter().any(is_loss) {
            let from_start = self.in_the_way(0, to).await?.unwrap_or_default();
            findings.retain(|one| !is_loss(one) || from_start.iter().any(|other| other.fingerprint == one.fingerprint));
        }
        Ok(findings.iter().map(|finding| Some(finding.into())).collect())
    }
}
