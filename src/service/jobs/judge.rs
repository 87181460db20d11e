//! From a candidate's runs to its verdict, or to what is still missing for one.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;

use super::attribution::{Attributed, UNATTRIBUTED, attribute};
use super::base::{self, Choice, Found};
use super::build::{self, CONFIG_PATH, Upload};
use super::candidate::Candidate;
use super::{Scope, baseline, outside};
use crate::analysis::bundle::{Bundle, COMMIT_FILE, split_path};
use crate::analysis::config::{Config, Unreviewed};
use crate::analysis::report::{ARTIFACT_ABSENT, Language, Report, Severity};
use crate::analysis::side::{Context, Side};
use crate::analysis::text::{quoted, series};
use crate::analysis::{self, InputError};
use crate::service::github::actions::Run;
use crate::service::github::pulls::File;
use crate::service::github::repos::Content;
use crate::service::model::short;
use crate::service::publish::{Verdict, place};
use crate::service::store::checks::Check;
use crate::service::store::links::Footprint;
use crate::service::store::snapshots::Snapshot;

pub enum Outcome {
    /// For what, as the end of "Waiting for".
    Waiting(String),
    Done(Box<Verdict>),
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        Self::Done(Box::new(verdict))
    }
}

pub struct Judge<'a> {
    scope: &'a Scope<'a>,
    candidate: &'a Candidate,
    runs: &'a [Run],
    /// More runs may yet start.
    young: bool,
    unreviewed: Unreviewed,
    /// The pull request's diff, once something has needed it.
    files: Option<Vec<File>>,
}

/// A failure of the input on its way to becoming a verdict, with its title.
#[derive(Debug, thiserror::Error)]
#[error("{0}: {1}")]
struct BadInput(&'static str, String);

fn blaming<T>(title: &'static str, outcome: Result<T, InputError>) -> Result<T> {
    Ok(outcome.map_err(|error| BadInput(title, error.to_string()))?)
}

const BAD_HEAD: &str = "The templates could not be read";
const BAD_BASE: &str = "The base's templates could not be read";

impl<'a> Judge<'a> {
    pub fn new(scope: &'a Scope<'a>, candidate: &'a Candidate, runs: &'a [Run], young: bool) -> Self {
        Self { scope, candidate, runs, young, unreviewed: Unreviewed::default(), files: None }
    }

    pub async fn judge(&mut self, check: &mut Check) -> Result<Outcome> {
        match self.decide(check).await.map_err(anyhow::Error::downcast) {
            Ok(outcome) => Ok(outcome),
            Err(Ok(BadInput(title, cause))) => Ok(Verdict::bad_input(self.unreviewed, title, &cause).into()),
            Err(Err(error)) => Err(error),
        }
    }

    fn is_building(&self) -> bool {
        self.runs.iter().any(|run| build::is_awaited(self.scope, run))
    }

    async fn decide(&mut self, check: &mut Check) -> Result<Outcome> {
        let Self { scope, candidate, runs, .. } = *self;
        let since = runs.iter().map(|run| run.created_at).min().unwrap_or_else(Utc::now);
        let target = base::pushes(scope, &candidate.base_branch, since).await?;
        let policy = match target.first() {
            Some(tip) => build::config_at(scope, &tip.after).await?,
            None => None,
        };
        let policy = blaming("The target branch's config could not be read", build::parse_config(policy.as_deref()))?;
        self.unreviewed = policy.unreviewed;

        let Attributed { uploads: all, lost, early } =
            attribute(scope, candidate, runs, &target, &policy, self.young).await?;
        if early {
            return Ok(Outcome::Waiting("the templates of this commit".to_owned()));
        }
        let uploads = build::choose(&all, &policy);
        if uploads.is_empty() && lost.is_some() && !self.is_building() {
            let title = "No run is known to be this pull request's";
            return Ok(Verdict::unreviewed(self.unreviewed, title, vec![UNATTRIBUTED.to_owned()]).into());
        }
        if uploads.is_empty() {
            return self.without_artifacts(&all, &policy).await;
        }
        let stored = build::fetch(scope, &uploads).await?;
        if let Some(fault) = stored.iter().find_map(|it| it.fault.clone()) {
            return Err(BadInput("An artifact could not be read", fault).into());
        }
        let bundles = blaming(BAD_HEAD, build::bundles(scope, &stored).await?)?;
        let (uploads, bundles) = without_repeated_pushes(uploads, bundles);

        let choice = base::choose(scope, candidate, &target, &uploads, &bundles).await?;
        let found = match &choice {
            Some(choice) => base::templates(scope, choice, check).await?,
            None => Found::Nothing(format!("This commit shares no history with {}.", quoted(&candidate.base_branch))),
        };
        let mut remarks = choice.iter().flat_map(|it| it.remarks.clone()).collect::<Vec<_>>();
        let base = match found {
            Found::Building => return Ok(Outcome::Waiting("the templates of the base".to_owned())),
            Found::Exact(snapshot) => Some(snapshot),
            Found::Ancestor(snapshot, cause) => {
                remarks.push(format!(
                    "{cause} Its nearest ancestor that has some, {}, stands in.",
                    quoted(short(&snapshot.sha))
                ));
                Some(snapshot)
            }
            Found::Nothing(cause) => {
                remarks.push(cause);
                None
            }
        };
        let head = Arc::new(self.head(bundles, &policy, choice.as_ref(), base.as_ref()).await?);
        let (report, footprint) = self.compare(base.as_ref(), &head).await?;
        let (Some(base), Some(choice)) = (base, choice) else {
            return Ok(Verdict::without_base(self.unreviewed, remarks, report).into());
        };

        let partial = is_partial(&report);
        // The runs of the push may have ended before those of the pull request exist.
        if partial && (self.is_building() || self.young && runs.iter().all(|run| run.event == "push")) {
            return Ok(Outcome::Waiting("the remaining artifacts of this commit".to_owned()));
        }
        // What an earlier commit changed would look like the head's doing until the base has it too.
        let mut workflows: BTreeSet<_> = uploads.iter().map(|it| it.run.path.as_str()).collect();
        workflows.extend(base.artifacts.iter().map(|it| it.workflow.as_str()));
        if report.fails() && workflows.len() > 1 && baseline::is_provisional(scope, &base, &workflows).await? {
            check.awaited_sha = Some(base.sha);
            scope.store.save_check(check).await?;
            return Ok(Outcome::Waiting("the templates of the base".to_owned()));
        }
        remarks.extend(new_artifacts(&base, &uploads));
        let mut compared = Compared { sha: base.sha, report, footprint };
        if let Some(rival) = choice.rival.as_ref().filter(|_| gravity(&compared.report) > (0, 0))
            && let Some(rival) = scope.store.snapshot(scope.id(), &choice.branch, rival).await?
            && rival.sha != compared.sha
            && !base::descends(scope, &candidate.head_sha, &choice.sha).await?
        {
            let (report, footprint) = self.compare(Some(&rival), &head).await?;
            remarks.extend(reconcile(&mut compared, Compared { sha: rival.sha, report, footprint }));
        }
        if let Some(number) = candidate.conversation() {
            scope.store.save_footprint(scope.installation, scope.id(), number, &compared.footprint).await?;
        }
        let broken = runs.iter().filter(|run| run.broke_off() || !run.is_done());
        let wanted: Vec<_> = all.iter().filter(|it| policy.wants_artifact(&it.artifact.name)).collect();
        let broken: Vec<_> = broken.filter(|run| !is_made_good(run, runs, &wanted, &uploads)).collect();
        let uploaders = if partial && !broken.is_empty() { build::uploaders(scope, runs).await? } else { Vec::new() };
        let verdict = Verdict::compared(compared.sha, remarks, compared.report);
        let cause = match broken.iter().find(|run| uploaders.contains(&run.path)) {
            _ if lost.is_some() => UNATTRIBUTED.to_owned(),
            Some(run) => format!(
                "The run of {} did not get to upload all its artifacts, so some stacks were not reviewed.",
                quoted(&run.path)
            ),
            None => return Ok(verdict.into()),
        };
        Ok(verdict.incomplete(self.unreviewed, cause).into())
    }

    async fn without_artifacts(&self, others: &[Upload<'_>], policy: &Config) -> Result<Outcome> {
        let builder_ran = !build::uploaders(self.scope, self.runs).await?.is_empty();
        // The runs of one event start together, so once one of them has ended no other is to come.
        let event_ran = self.runs.iter().any(|run| run.event != "push");
        if self.is_building() || self.young && !(event_ran && (builder_ran || self.no_builder_known().await?)) {
            return Ok(Outcome::Waiting("the templates of this commit".to_owned()));
        }
        let names: BTreeSet<_> = others.iter().map(|it| it.artifact.name.as_str()).collect();
        let event = if self.candidate.queue_base.is_some() { "merge_group" } else { "pull_request" };
        let mut remarks = vec![match self.runs.iter().find(|run| run.broke_off() || !run.is_done()) {
            Some(run) if run.conclusion.as_deref() == Some("action_required") => {
                format!("The run of {} waits for a maintainer's approval.", quoted(&run.path))
            }
            Some(run) if run.is_done() => {
                format!("The run of {} did not succeed, and uploaded no templates.", quoted(&run.path))
            }
            Some(run) => format!("The run of {} has stalled without uploading templates.", quoted(&run.path)),
            None if self.runs.is_empty() => {
                format!(
                    "No workflow ran for this commit. None does on a merge conflict, or if none is set to run on `{event}`."
                )
            }
            None => {
                format!("No run of this commit uploaded an artifact named like {}.", series(policy.artifact_patterns()))
            }
        }];
        remarks.extend((!names.is_empty()).then(|| format!("The runs did upload {}.", series(names))));
        Ok(Verdict::without_artifacts(self.unreviewed, remarks).into())
    }

    /// Whether the target branch has never had templates, so that no workflow is known to be missing.
    async fn no_builder_known(&self) -> Result<bool> {
        Ok(self.scope.store.baseline(self.scope.id(), &self.candidate.base_branch).await?.is_none())
    }

    /// The head's side, with the config of what was built.
    async fn head(
        &mut self,
        bundles: Vec<Bundle>,
        policy: &Config,
        choice: Option<&Choice>,
        base: Option<&Snapshot>,
    ) -> Result<Side> {
        let stated = choice.and_then(|it| it.merge.as_deref());
        let mut text = build::config_at(self.scope, stated.unwrap_or(&self.candidate.head_sha)).await?;
        // A merge has the base's config unless the pull request changes it, and the head's commit may predate that.
        if let Some((choice, base)) =
            choice.zip(base).filter(|(it, base)| it.merged && stated.is_none() && text != base.config)
        {
            let is_config =
                |file: &File| file.filename == CONFIG_PATH || file.previous_filename.as_deref() == Some(CONFIG_PATH);
            if !self.files().await?.iter().any(is_config) {
                text = if choice.sha == base.sha {
                    base.config.clone()
                } else {
                    build::config_at(self.scope, &choice.sha).await?
                };
            }
        }
        let config = blaming("The config could not be read", build::parse_config(text.as_deref()))?;
        Ok(Side { bundles, config: config.under(policy) })
    }

    async fn files(&mut self) -> Result<&[File]> {
        if let (None, Some(number)) = (&self.files, self.candidate.conversation()) {
            self.files = Some(self.scope.api.changed_files(number).await?);
        }
        Ok(self.files.as_deref().unwrap_or_default())
    }

    /// What to say on the pull request, and where.
    pub async fn remarks(&mut self, report: &Report) -> Result<Vec<place::Remark>> {
        if gravity(report) == (0, 0) {
            return Ok(Vec::new());
        }
        let changed = |it: &File| place::ChangedFile {
            path: it.filename.clone(),
            status: it.status.clone(),
            patch: it.patch.clone(),
        };
        Ok(place::remarks(report, &self.files().await?.iter().map(changed).collect::<Vec<_>>()))
    }

    async fn compare(&mut self, snapshot: Option<&Snapshot>, head: &Arc<Side>) -> Result<(Report, Footprint)> {
        // Only the analysis pairs artifacts, and it needs the footprint first. Their number is nearly always right.
        let complete = snapshot.is_none_or(|base| base.artifacts.len() <= head.bundles.len());
        let outcome = self.compare_as(snapshot, head, complete).await?;
        if complete && is_partial(&outcome.0) { self.compare_as(snapshot, head, false).await } else { Ok(outcome) }
    }

    /// `complete`: every artifact of the base has a partner in the head.
    async fn compare_as(
        &mut self,
        snapshot: Option<&Snapshot>,
        head: &Arc<Side>,
        complete: bool,
    ) -> Result<(Report, Footprint)> {
        let Self { scope, candidate, .. } = *self;
        let base = match snapshot {
            Some(snapshot) => Some(blaming(BAD_BASE, build::side(scope, snapshot).await?)?),
            None => None,
        };
        let sides = Arc::new((base, head.clone()));
        let both = sides.clone();
        let (base_links, head_links) =
            scope.app.compute(move || (both.0.as_ref().map(outside::links), outside::links(&both.1))).await?;
        let head_links = blaming(BAD_HEAD, head_links)?;
        let base_links = blaming(BAD_BASE, base_links.transpose())?.unwrap_or_default();
        let mut footprint = outside::footprint(&base_links, &head_links, complete);
        let outside = outside::gather(scope, candidate, snapshot, (&base_links, &head_links), &footprint).await?;

        let waivers = match candidate.pull_number {
            Some(number) => scope.store.waivers(scope.id(), number).await?,
            None => Vec::new(),
        };
        let mut context = Context { today: Utc::now().date_naive(), outside, ..Context::default() };
        context.waivers.extend(waivers.iter().map(|it| {
            let sentence =
                format!("Waived by {} on {}: {}", quoted(&it.login), it.created_at.date_naive(), quoted(&it.reason));
            (it.fingerprint.clone(), sentence)
        }));
        let analyse = async |context: Context| {
            let sides = sides.clone();
            blaming(BAD_HEAD, scope.app.compute(move || analysis::review(sides.0.as_ref(), &sides.1, &context)).await?)
        };
        let mut report = analyse(context.clone()).await?;

        // Both of these are rare, and cost less as a second pass than as a question before every first one.
        let (waived, language) = (context.waivers.len(), context.language);
        for finding in &report.suppressed {
            if waivers.iter().any(|it| it.fingerprint == finding.fingerprint && !it.covers(finding)) {
                context.waivers.remove(&finding.fingerprint);
            }
        }
        let mut edits =
            report.plan.iter().flat_map(|it| &it.edits).chain(report.findings.iter().flat_map(|it| &it.edits));
        if edits.any(|edit| edit.language == "typescript") || waived != context.waivers.len() {
            context.language = self.language().await?.unwrap_or(language);
        }
        if (waived, language) != (context.waivers.len(), context.language) {
            report = analyse(context).await?;
        }
        outside::add_subjects(&mut footprint, &report);
        Ok((report, footprint))
    }

    /// The CDK app's language: from the diff if that tells, else from the repository's `cdk.json`.
    async fn language(&mut self) -> Result<Option<Language>> {
        let Self { scope, candidate, .. } = *self;
        let changed: Vec<_> = self.files().await?.iter().map(|it| it.filename.as_str()).collect();
        if let Some(language) = place::language(&changed, None) {
            return Ok(Some(language));
        }
        let look = async {
            let paths = scope.api.paths(&candidate.head_sha).await?;
            let Some(path) = paths.iter().filter(|it| split_path(it).1 == "cdk.json").min_by_key(|it| it.len()) else {
                return anyhow::Ok((Vec::new(), None));
            };
            let beside = paths.iter().filter(|it| split_path(it).0 == split_path(path).0).cloned().collect();
            Ok((
                beside,
                if let Content::Text(text) = scope.api.file(&candidate.head_sha, path).await? {
                    Some(text)
                } else {
                    None
                },
            ))
        };
        let (paths, cdk_json) =
            scope.store.remembered(scope.id(), &format!("cdk app {}", candidate.head_sha), look).await?;
        Ok(place::language(&paths.iter().map(String::as_str).collect::<Vec<_>>(), cdk_json.as_deref()))
    }
}

fn gravity(report: &Report) -> (usize, usize) {
    (report.count(Severity::Error), report.count(Severity::Warning))
}

fn is_partial(report: &Report) -> bool {
    report.unchecked.iter().any(|it| it.code == ARTIFACT_ABSENT)
}

/// Whether another run of the workflow did all that this one, which broke off, was to do.
fn is_made_good(run: &Run, runs: &[Run], wanted: &[&Upload<'_>], chosen: &[Upload<'_>]) -> bool {
    let chosen: Vec<_> = chosen.iter().filter(|it| it.run.path == run.path).collect();
    let is_chosen = |upload: &&Upload<'_>| chosen.iter().any(|it| it.artifact.name == upload.artifact.name);
    match chosen.first() {
        Some(upload) => {
            upload.run.succeeded() && wanted.iter().copied().filter(|it| it.run.id == run.id).all(|it| is_chosen(&it))
        }
        None => runs.iter().any(|it| it.path == run.path && it.event == run.event && it.succeeded()),
    }
}

/// Where one workflow builds the head alone and another builds the same files from the merge, the merge counts.
fn without_repeated_pushes(uploads: Vec<Upload<'_>>, bundles: Vec<Bundle>) -> (Vec<Upload<'_>>, Vec<Bundle>) {
    let files = |bundle: &Bundle| -> (String, Vec<String>) {
        (bundle.name.clone(), bundle.files.keys().filter(|path| split_path(path).1 != COMMIT_FILE).cloned().collect())
    };
    let merged: Vec<_> =
        uploads.iter().zip(&bundles).filter(|(it, _)| it.run.event != "push").map(|(_, it)| files(it)).collect();
    uploads
        .into_iter()
        .zip(bundles)
        .filter(|(it, bundle)| it.run.event != "push" || !merged.contains(&files(bundle)))
        .unzip()
}

fn new_artifacts(base: &Snapshot, uploads: &[Upload<'_>]) -> Option<String> {
    let surplus = |name: &&String| {
        uploads.iter().filter(|it| it.artifact.name == **name).count()
            > base.artifacts.iter().filter(|it| it.name == **name).count()
    };
    let names: BTreeSet<_> = uploads.iter().map(|it| &it.artifact.name).filter(surplus).collect();
    (uploads.len() > base.artifacts.len())
        .then(|| format!("The base lacks an artifact {}, so stacks that are only there count as new.", series(names)))
}

struct Compared {
    sha: String,
    report: Report,
    footprint: Footprint,
}

/// The head was built on one of two commits. The wrong one adds findings, so the milder report is kept, and only what
/// holds against both stays an error.
fn reconcile(kept: &mut Compared, mut other: Compared) -> Option<String> {
    let before = gravity(&kept.report);
    if gravity(&other.report) < before {
        std::mem::swap(kept, &mut other);
    }
    let errors = other.report.findings.iter().filter(|it| it.severity == Severity::Error);
    let confirmed: BTreeSet<_> = errors.map(|it| &it.fingerprint).collect();
    let report = &mut kept.report;
    for finding in report.findings.iter_mut().filter(|it| !confirmed.contains(&it.fingerprint)) {
        finding.severity = finding.severity.min(Severity::Warning);
    }
    report.findings.sort_by_key(|it| std::cmp::Reverse(it.severity));
    (gravity(report) != before).then(|| {
        format!(
            "The build may have been on {} or on {}, so only what holds against both is an error. \
             A `stackseam-commit` file in the artifact removes this doubt.",
            quoted(short(&kept.sha)),
            quoted(short(&other.sha))
        )
    })
}
