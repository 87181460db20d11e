//! Which commit a head was built on, and that commit's templates. Against any other commit, other people's changes
//! would look like the head's, in reverse.

use anyhow::Result;

use super::candidate::{Candidate, CandidateKind};
use super::remarks::Remark;
use crate::analysis::files::Bundle;
use crate::service::github::actions::{Run, RunEvent};
use crate::service::github::repos::Push;
use crate::service::ids::CommitSha;
use crate::service::job::Task;
use crate::service::jobs::branch::{self, MERGE_LAG, descends, merge_base};
use crate::service::jobs::scope::Scope;
use crate::service::jobs::snapshot::{self, Assembled, NoTemplates};
use crate::service::jobs::uploads::Upload;
use crate::service::store::checks::Check;
use crate::service::store::snapshots::Snapshot;

/// Beyond the commits that are stored, the artifacts of this many earlier ones are looked for.
const ANCESTORS_FETCHED: usize = 3;

/// The commit that a head was built on.
pub struct BaseCommit {
    pub branch: String,
    pub sha: CommitSha,
    /// The head may have been built on this commit instead.
    pub rival: Option<CommitSha>,
    pub checkout: Checkout,
}

/// What the head's run checked out.
#[derive(PartialEq, Eq)]
pub enum Checkout {
    Head,
    /// It is a merge with the base, so it holds the base's changes since the head branched off.
    UnknownMerge,
    /// It is such a merge, and the artifact says which.
    StatedMerge(CommitSha),
}

pub fn stated_commit(bundle: &Bundle) -> Option<CommitSha> {
    bundle.stated_commit().map(CommitSha::new)
}

/// `target` lists the pushes to the branch that the candidate targets now. Returns `None` if the two share no history.
pub async fn choose(
    scope: &Scope<'_>,
    candidate: &Candidate,
    target: &[Push],
    uploads: &[Upload<'_>],
    bundles: &[Bundle],
    remarks: &mut Vec<Remark>,
) -> Result<Option<BaseCommit>> {
    let head = &candidate.head_sha;
    let on_target = |sha, checkout| BaseCommit { branch: candidate.base_branch.clone(), sha, rival: None, checkout };
    let fork_point = async |checkout| {
        let Some(tip) = target.first() else { return anyhow::Ok(None) };
        Ok(merge_base(scope, &tip.after, head).await?.map(|sha| on_target(sha, checkout)))
    };
    if let CandidateKind::MergeGroup { base_sha, .. } = &candidate.kind {
        return Ok(Some(on_target(base_sha.clone(), Checkout::Head)));
    }
    let newest = uploads.iter().zip(bundles).max_by_key(|(upload, _)| (!upload.run.is_push(), upload.run.created_at));
    let Some((Upload { run, .. }, bundle)) = newest else { return Ok(None) };
    let stated = stated_commit(bundle);
    if run.is_push() || stated.as_ref() == Some(head) {
        return fork_point(Checkout::Head).await;
    }

    // Changing a pull request's target starts no run, so the last run merged the former target.
    let former_pushes;
    let (mut branch, mut pushes) = (candidate.base_branch.clone(), target);
    if let Some(former) = candidate.former_target().filter(|former| run.created_at < former.until) {
        former_pushes = branch::pushes(scope, &former.branch, run.created_at).await?;
        remarks.push(Remark::BuiltOnFormerTarget { former: former.branch.clone(), present: branch });
        (branch, pushes) = (former.branch.clone(), &former_pushes);
    }
    if let Some(merge) = stated {
        if let Some(sha) = verified_parent(scope, &merge, head, pushes).await? {
            let rival = base_of_pushes(scope, uploads, &sha, head).await?;
            return Ok(Some(BaseCommit { branch, sha, rival, checkout: Checkout::StatedMerge(merge) }));
        }
        remarks.push(Remark::CommitFileIgnored { branch: branch.clone() });
    }
    let Some((tip, tip_before)) = tips_at(pushes, run) else { return fork_point(Checkout::UnknownMerge).await };
    let rival = base_of_pushes(scope, uploads, tip, head).await?.or(tip_before.cloned());
    Ok(Some(BaseCommit { branch, sha: tip.clone(), rival, checkout: Checkout::UnknownMerge }))
}

/// Returns what the artifacts of `push` runs were built on, if there are any and the others were built on another.
async fn base_of_pushes(
    scope: &Scope<'_>,
    uploads: &[Upload<'_>],
    base: &CommitSha,
    head: &CommitSha,
) -> Result<Option<CommitSha>> {
    if !uploads.iter().any(|upload| upload.run.is_push()) {
        return Ok(None);
    }
    Ok(merge_base(scope, base, head).await?.filter(|fork_point| fork_point != base))
}

/// Returns the first parent of a stated merge. The pull request's own code wrote that statement, so GitHub is asked
/// whether the commit does merge the head into the branch.
pub async fn verified_parent(
    scope: &Scope<'_>,
    merge: &CommitSha,
    head: &CommitSha,
    pushes: &[Push],
) -> Result<Option<CommitSha>> {
    let parents = scope.cached(format!("parents {merge}"), scope.api.parents(merge)).await?;
    let (Some(tip), [base, second]) = (pushes.first(), parents.as_slice()) else { return Ok(None) };
    let is_genuine =
        second == head && (pushes.iter().any(|push| push.after == *base) || descends(scope, &tip.after, base).await?);
    Ok(is_genuine.then(|| base.clone()))
}

/// Returns the branch's tip when the run began, and the tip before it if that was only just replaced.
pub fn tips_at<'a>(pushes: &'a [Push], run: &Run) -> Option<(&'a CommitSha, Option<&'a CommitSha>)> {
    let mut earlier = pushes.iter().skip_while(|push| push.timestamp > run.created_at);
    let tip = earlier.next()?;
    let before = earlier.find(|push| push.after != tip.after).filter(|_| run.created_at - tip.timestamp <= MERGE_LAG);
    Some((&tip.after, before.map(|push| &push.after)))
}

pub enum BaseTemplates {
    Exact(Snapshot),
    Building,
    /// The commit has none. Those of its nearest ancestor that has some stand in, if there is one.
    Missing {
        cause: NoTemplates,
        stand_in: Option<Snapshot>,
    },
}

/// Finds the templates of a base: in the store, or else in its runs' artifacts. While it lacks them, the check notes
/// the commit that it awaits.
pub async fn templates(scope: &Scope<'_>, base: &BaseCommit, check: &mut Check) -> Result<BaseTemplates> {
    let BaseCommit { branch, sha, .. } = base;
    if let Some(snapshot) = scope.store.snapshot(scope.id(), branch, sha).await? {
        check.awaited_sha = None;
        return Ok(BaseTemplates::Exact(snapshot));
    }
    // This is stored before the runs are looked at, so that a run that ends in between still wakes this check.
    set_awaited(scope, check, Some(sha)).await?;
    let mut assembled = Assembled::Never(NoTemplates::NoRun);
    if scope.store.merge_group(scope.id(), sha).await?.is_some() {
        assembled = snapshot::assemble(scope, branch, sha, RunEvent::MergeGroup).await?;
    }
    let mut runs = Vec::new();
    if matches!(assembled, Assembled::Never(_)) {
        runs = branch::push_runs(scope, branch).await?;
        assembled = backfill(scope, branch, sha, &runs).await?;
    }
    match assembled {
        Assembled::Ready(snapshot) => set_awaited(scope, check, None).await.map(|()| BaseTemplates::Exact(snapshot)),
        Assembled::NotYet => Ok(BaseTemplates::Building),
        Assembled::Never(cause) => nearest_ancestor(scope, base, &runs, cause, check).await,
    }
}

async fn nearest_ancestor(
    scope: &Scope<'_>,
    BaseCommit { branch, sha, .. }: &BaseCommit,
    runs: &[Run],
    cause: NoTemplates,
    check: &mut Check,
) -> Result<BaseTemplates> {
    let history = scope.cached(format!("history {sha}"), scope.api.history(sha)).await?;
    let stored = match scope.store.first_snapshot(scope.id(), branch, &history).await? {
        // A branch that was cut from the default branch starts with a commit that was built there.
        Some(snapshot) if snapshot.sha == *sha => return Ok(BaseTemplates::Exact(snapshot)),
        stored => stored,
    };
    let is_nearer = |ancestor: &&CommitSha| stored.as_ref().is_none_or(|snapshot| snapshot.sha != **ancestor);
    let has_run = |ancestor: &&CommitSha| runs.iter().any(|run| run.head_sha == **ancestor);
    let nearer: Vec<_> = history.iter().skip(1).take_while(is_nearer).filter(has_run).take(ANCESTORS_FETCHED).collect();
    for ancestor in nearer {
        match backfill(scope, branch, ancestor, runs).await? {
            Assembled::Ready(snapshot) => return Ok(BaseTemplates::Missing { cause, stand_in: Some(snapshot) }),
            Assembled::NotYet => {
                return set_awaited(scope, check, Some(ancestor)).await.map(|()| BaseTemplates::Building);
            }
            Assembled::Never(_) => {}
        }
    }
    Ok(BaseTemplates::Missing { cause, stand_in: stored })
}

/// The job that stores the awaited commit's templates asks for a new review of this check.
pub async fn set_awaited(scope: &Scope<'_>, check: &mut Check, sha: Option<&CommitSha>) -> Result<()> {
    check.awaited_sha = sha.cloned();
    scope.store.save_check(check).await
}

/// Fetches templates whose webhook the App never got. A `Baseline` job then decides whether they are the branch's
/// newest, because those jobs of one repository never run at once.
async fn backfill(scope: &Scope<'_>, branch: &str, sha: &CommitSha, runs: &[Run]) -> Result<Assembled> {
    snapshot::assemble_sources(scope, branch, sha, runs).await?;
    let assembled = snapshot::assemble(scope, branch, sha, RunEvent::Push).await?;
    if matches!(assembled, Assembled::Ready(_)) {
        scope.store.enqueue(&scope.job(Task::Baseline { branch: branch.to_owned(), sha: sha.clone() })).await?;
    }
    Ok(assembled)
}
