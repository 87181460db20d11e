//! Which commit a head is compared with. Against any other, other people's changes look like the head's, in reverse.

use anyhow::Result;
use chrono::TimeDelta;

use super::Scope;
use super::baseline::{self, Built, Trust};
use super::build::Upload;
use super::candidate::Candidate;
use crate::analysis::bundle::{Bundle, COMMIT_FILE};
use crate::analysis::text::quoted;
use crate::service::github::actions::Run;
use crate::service::github::repos::Push;
use crate::service::model::{Task, Time, short};
use crate::service::store::checks::Check;
use crate::service::store::snapshots::Snapshot;

/// How long after a push GitHub's test merge may still have the tip before it.
const MERGE_LAG: TimeDelta = TimeDelta::seconds(30);
/// Earlier commits whose artifacts are looked for, beyond those that are stored.
const ANCESTORS_FETCHED: usize = 3;

/// The latest runs for pushes to a branch, newest first, without those of forks.
pub async fn own_runs(scope: &Scope<'_>, branch: &str) -> Result<Vec<Run>> {
    let mut runs = scope.api.push_runs(branch).await?;
    runs.retain(|run| run.is_from(scope.id()) && run.is_on(branch));
    Ok(runs)
}

/// A branch's pushes, newest first, back to some time before `since`.
pub async fn pushes(scope: &Scope<'_>, branch: &str, since: Time) -> Result<Vec<Push>> {
    let pushes = scope.api.pushes(branch, since - MERGE_LAG).await?;
    if !pushes.is_empty() {
        return Ok(pushes);
    }
    // Without a log, the branch's own runs tell when it moved, though not of pushes that started none.
    let runs = own_runs(scope, branch).await?;
    let mut pushes: Vec<_> =
        runs.into_iter().map(|run| Push { after: run.head_sha, timestamp: run.created_at }).collect();
    if let Some(tip) = scope.api.tip(branch).await? {
        let history = scope.api.history(&tip).await?;
        pushes.retain(|push| history.contains(&push.after));
        if pushes.first().is_none_or(|push| push.after != tip) {
            pushes.insert(0, Push { after: tip, timestamp: chrono::Utc::now() });
        }
    }
    Ok(pushes)
}

/// The commit that a head was built on.
pub struct Choice {
    pub branch: String,
    pub sha: String,
    /// Another commit that it may have been built on.
    pub rival: Option<String>,
    /// The merge that was built, where the artifact states it.
    pub merge: Option<String>,
    /// What was built holds the base's changes since the head branched off.
    pub merged: bool,
    pub remarks: Vec<String>,
}

async fn merge_base(scope: &Scope<'_>, left: &str, right: &str) -> Result<Option<String>> {
    scope.store.remembered(scope.id(), &format!("merge base {left} {right}"), scope.api.merge_base(left, right)).await
}

/// Whether `head` holds `commit`.
pub async fn descends(scope: &Scope<'_>, head: &str, commit: &str) -> Result<bool> {
    Ok(merge_base(scope, commit, head).await?.as_deref() == Some(commit))
}

/// `target` is the log of the branch that the candidate targets now. `None`: the two share no history.
pub async fn choose(
    scope: &Scope<'_>,
    candidate: &Candidate,
    target: &[Push],
    uploads: &[Upload<'_>],
    bundles: &[Bundle],
) -> Result<Option<Choice>> {
    let head = candidate.head_sha.as_str();
    let mut choice = Choice {
        branch: candidate.base_branch.clone(),
        sha: String::new(),
        rival: None,
        merge: None,
        merged: false,
        remarks: Vec::new(),
    };
    if let Some(sha) = &candidate.queue_base {
        return Ok(Some(Choice { sha: sha.clone(), ..choice }));
    }
    let Some((upload, bundle)) =
        uploads.iter().zip(bundles).max_by_key(|(it, _)| (it.run.event != "push", it.run.created_at))
    else {
        return Ok(None);
    };
    let run = upload.run;
    let stated = bundle.stated_commit();
    if run.event == "push" || stated == Some(head) {
        let Some(tip) = target.first() else { return Ok(None) };
        return Ok(merge_base(scope, &tip.after, head).await?.map(|sha| Choice { sha, ..choice }));
    }

    // Changing a pull request's target starts no run, so the last one merged the former target.
    let former_log;
    let mut log = target;
    if let Some((former, _)) = candidate.retargeted.as_ref().filter(|(_, until)| run.created_at < *until) {
        former_log = pushes(scope, former, run.created_at).await?;
        log = &former_log;
        choice.branch.clone_from(former);
        choice.remarks.push(format!(
            "The templates were built while this pull request targeted {}. Push a commit to have them built on {}.",
            quoted(former),
            quoted(&candidate.base_branch)
        ));
    }
    choice.merged = true;
    if let Some(merge) = stated {
        if let Some(sha) = verified_parent(scope, merge, head, log).await? {
            choice.rival = fork_of_pushes(scope, uploads, &sha, head).await?;
            return Ok(Some(Choice { sha, merge: Some(merge.to_owned()), ..choice }));
        }
        let file = quoted(COMMIT_FILE);
        choice
            .remarks
            .push(format!("{file} names no merge of this head into {}, so it was ignored.", quoted(&choice.branch)));
    }
    let Some((sha, rival)) = tips_at(log, run) else {
        let Some(tip) = target.first() else { return Ok(None) };
        let branch = candidate.base_branch.clone();
        return Ok(merge_base(scope, &tip.after, head).await?.map(|sha| Choice { sha, branch, ..choice }));
    };
    choice.rival = fork_of_pushes(scope, uploads, sha, head).await?.or(rival.map(str::to_owned));
    Ok(Some(Choice { sha: sha.to_owned(), ..choice }))
}

/// What the artifacts of `push` runs were built on, if there are any and it is not what the others were.
async fn fork_of_pushes(scope: &Scope<'_>, uploads: &[Upload<'_>], base: &str, head: &str) -> Result<Option<String>> {
    if uploads.iter().all(|it| it.run.event != "push") {
        return Ok(None);
    }
    Ok(merge_base(scope, base, head).await?.filter(|fork| fork != base))
}

/// The pull request wrote the statement, so GitHub is asked whether that commit merges the head into the branch.
pub async fn verified_parent(scope: &Scope<'_>, merge: &str, head: &str, log: &[Push]) -> Result<Option<String>> {
    let parents = scope.store.remembered(scope.id(), &format!("parents {merge}"), scope.api.parents(merge)).await?;
    let (Some(tip), [base, second]) = (log.first(), parents.as_slice()) else { return Ok(None) };
    let genuine =
        second == head && (log.iter().any(|push| push.after == *base) || descends(scope, &tip.after, base).await?);
    Ok(genuine.then(|| base.clone()))
}

/// The branch's tip when the run began, and the tip before it if that was only just replaced.
pub fn tips_at<'a>(log: &'a [Push], run: &Run) -> Option<(&'a str, Option<&'a str>)> {
    let mut earlier = log.iter().skip_while(|push| push.timestamp > run.created_at);
    let tip = earlier.next()?;
    let rival = earlier.find(|push| push.after != tip.after).filter(|_| run.created_at - tip.timestamp <= MERGE_LAG);
    Some((&tip.after, rival.map(|push| push.after.as_str())))
}

pub enum Found {
    Exact(Snapshot),
    /// An earlier commit's, and why the right one has none.
    Ancestor(Snapshot, String),
    Building,
    Nothing(String),
}

/// The templates of the chosen commit: stored, else downloaded, else those of its nearest ancestor that has some.
pub async fn templates(scope: &Scope<'_>, choice: &Choice, check: &mut Check) -> Result<Found> {
    let (branch, sha) = (choice.branch.as_str(), choice.sha.as_str());
    if let Some(snapshot) = scope.store.snapshot(scope.id(), branch, sha).await? {
        check.awaited_sha = None;
        return Ok(Found::Exact(snapshot));
    }
    // Written before looking, so that a run that ends in between still wakes this check.
    check.awaited_sha = Some(sha.to_owned());
    scope.store.save_check(check).await?;
    let mut built = Built::Never(String::new());
    if scope.store.merge_group(scope.id(), sha).await?.is_some() {
        built = baseline::assemble(scope, branch, sha, Trust::Queue).await?;
    }
    let mut runs = Vec::new();
    if matches!(built, Built::Never(_)) {
        runs = own_runs(scope, branch).await?;
        built = backfill(scope, branch, sha, &runs).await?;
    }
    let cause = match built {
        Built::Ready(snapshot) => {
            check.awaited_sha = None;
            scope.store.save_check(check).await?;
            return Ok(Found::Exact(snapshot));
        }
        Built::NotYet => return Ok(Found::Building),
        Built::Never(cause) => format!("{} at {} has no templates: {cause}.", quoted(branch), quoted(short(sha))),
    };

    let history = scope.store.remembered(scope.id(), &format!("history {sha}"), scope.api.history(sha)).await?;
    let stored = scope.store.first_snapshot(scope.id(), branch, &history).await?;
    let nearer: Vec<_> =
        history.iter().skip(1).take_while(|it| stored.as_ref().is_none_or(|known| known.sha != **it)).collect();
    if !nearer.is_empty() && stored.as_ref().is_none_or(|it| it.sha != sha) {
        for ancestor in
            nearer.into_iter().filter(|it| runs.iter().any(|run| run.head_sha == **it)).take(ANCESTORS_FETCHED)
        {
            match backfill(scope, branch, ancestor, &runs).await? {
                Built::Ready(snapshot) => return Ok(Found::Ancestor(snapshot, cause)),
                Built::NotYet => {
                    check.awaited_sha = Some(ancestor.clone());
                    scope.store.save_check(check).await?;
                    return Ok(Found::Building);
                }
                Built::Never(_) => {}
            }
        }
    }
    Ok(match stored {
        Some(snapshot) if snapshot.sha == sha => Found::Exact(snapshot),
        Some(snapshot) => Found::Ancestor(snapshot, cause),
        None => Found::Nothing(cause),
    })
}

/// Fetches templates that the App did not hear of. Whether they are the baseline is left to that job's lane.
async fn backfill(scope: &Scope<'_>, branch: &str, sha: &str, runs: &[Run]) -> Result<Built> {
    baseline::assemble_sources(scope, branch, sha, runs).await?;
    let built = baseline::assemble(scope, branch, sha, Trust::Pushes).await?;
    if matches!(built, Built::Ready(_)) {
        scope.store.enqueue(&scope.job(Task::Baseline { branch: branch.to_owned(), sha: sha.to_owned() })).await?;
    }
    Ok(built)
}
