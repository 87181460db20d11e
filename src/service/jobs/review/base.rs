//! Which commit a head was built on, and that commit's templates. Against any other commit, other people's changes
//! would look like the head's, in reverse.

use anyhow::Result;

use super::candidate::{Candidate, CandidateKind};
use super::remarks::Remark;
use crate::service::github::repos::Push;
use crate::service::ids::CommitSha;
use crate::service::jobs::branch::{self, descends, merge_base, parents};
use crate::service::jobs::scope::Scope;
use crate::service::jobs::snapshot::{self, Assembled, NoTemplates};
use crate::service::jobs::uploads::Upload;
use crate::service::jobs::{backfill, runs};
use crate::service::model::Time;
use crate::service::run::{Run, RunEvent};
use crate::service::store::checks::Check;
use crate::service::store::snapshots::Snapshot;

/// Beyond the commits that are stored, the artifacts of this many earlier ones are looked for.
const ANCESTORS_FETCHED: usize = 3;

/// The commit that a head was built on.
pub struct BaseCommit {
    pub branch: String,
    pub sha: CommitSha,
    /// The head may have been built on one of these instead. The oldest is first.
    pub rivals: Vec<CommitSha>,
    /// The run that built the head was created then.
    pub merged_at: Time,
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

/// `target` lists the pushes to the branch that the candidate targets now. Returns `None` if the two share no history.
pub async fn choose(
    scope: &Scope<'_>,
    candidate: &Candidate,
    target: &[Push],
    uploads: &[Upload<'_>],
    remarks: &mut Vec<Remark>,
) -> Result<Option<BaseCommit>> {
    let newest = uploads.iter().max_by_key(|upload| (!upload.run.is_push(), upload.run.created_at));
    let Some(Upload { run, artifact }) = newest else { return Ok(None) };
    let (head, merged_at, mut branch) = (&candidate.head_sha, run.created_at, candidate.base_branch.clone());
    let on_target = |sha, checkout| BaseCommit {
        branch: candidate.base_branch.clone(),
        sha,
        rivals: Vec::new(),
        merged_at,
        checkout,
    };
    let fork_point = async |checkout| {
        let Some(tip) = target.first() else { return anyhow::Ok(None) };
        Ok(merge_base(scope, &tip.after, head).await?.map(|sha| on_target(sha, checkout)))
    };
    if let CandidateKind::MergeGroup { base_sha, .. } = &candidate.kind {
        return Ok(Some(on_target(base_sha.clone(), Checkout::Head)));
    }
    let stated = scope.store.stated_commit(artifact.id).await?;
    if run.is_push() || stated.as_ref() == Some(head) {
        return fork_point(Checkout::Head).await;
    }

    // Changing a pull request's target starts no run, so the last run merged the former target.
    let former_pushes;
    let (earliest, mut pushes) = (candidate.earliest_merge(merged_at), target);
    if let Some(former) = candidate.former_target().filter(|former| merged_at < former.until) {
        former_pushes = branch::pushes(scope, &former.branch, earliest).await?;
        remarks.push(Remark::BuiltOnFormerTarget { former: former.branch.clone(), present: branch });
        (branch, pushes) = (former.branch.clone(), &former_pushes);
    }
    if let Some(merge) = stated {
        if let Some(sha) = verified_parent(scope, &merge, head, pushes).await? {
            let rivals = Vec::from_iter(base_of_pushes(scope, uploads, &sha, head).await?);
            return Ok(Some(BaseCommit { branch, sha, rivals, merged_at, checkout: Checkout::StatedMerge(merge) }));
        }
        remarks.push(Remark::CommitFileIgnored { branch: branch.clone() });
    }
    let mut tips = tips_between(pushes, earliest, merged_at);
    let Some(sha) = tips.pop() else { return fork_point(Checkout::UnknownMerge).await };
    let rivals = base_of_pushes(scope, uploads, &sha, head).await?.into_iter().chain(tips).collect();
    Ok(Some(BaseCommit { branch, sha, rivals, merged_at, checkout: Checkout::UnknownMerge }))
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

/// Returns the commit of the branch that a stated merge was made with. The pull request's own code wrote that statement,
/// so GitHub is asked whether the commit does merge the head into the branch, or into the test merge of that branch's own
/// pull request.
pub async fn verified_parent(
    scope: &Scope<'_>,
    merge: &CommitSha,
    head: &CommitSha,
    pushes: &[Push],
) -> Result<Option<CommitSha>> {
    let (Some(tip), Some(parent)) = (pushes.first(), merged_into(scope, merge, head).await?) else { return Ok(None) };
    let was_pushed = |sha: &CommitSha| pushes.iter().any(|push| push.after == *sha);
    if was_pushed(&parent) || descends(scope, &tip.after, &parent).await? {
        return Ok(Some(parent));
    }
    Ok(parents(scope, &parent).await?.into_iter().nth(1).filter(was_pushed))
}

/// Returns the first parent of `merge`, if `head` is its second.
pub async fn merged_into(scope: &Scope<'_>, merge: &CommitSha, head: &CommitSha) -> Result<Option<CommitSha>> {
    Ok(match parents(scope, merge).await?.as_slice() {
        [first, second] if second == head => Some(first.clone()),
        _ => None,
    })
}

/// Returns the commits that were the branch's tip at some time from `start` to `end`, oldest first.
pub fn tips_between(pushes: &[Push], start: Time, end: Time) -> Vec<CommitSha> {
    let mut tips = Vec::new();
    for push in pushes.iter().skip_while(|push| push.timestamp > end) {
        tips.insert(0, push.after.clone());
        if push.timestamp < start {
            break;
        }
    }
    tips.dedup();
    tips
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
    let stored = scope.store.snapshot(scope.id(), branch, sha).await?;
    // A snapshot that only carries artifacts over may have been made before the commit's run began.
    if let Some(snapshot) = stored.filter(|snapshot| snapshot.carried_over().count() < snapshot.artifacts.len()) {
        check.awaited_sha = None;
        return Ok(BaseTemplates::Exact(snapshot));
    }
    // This is stored before the runs are looked at, so that a run that ends in between still wakes this check.
    set_awaited(scope, check, Some(sha)).await?;
    let mut assembled = Assembled::Never(NoTemplates::NoRun);
    if scope.store.merge_group(scope.id(), sha).await?.is_some() {
        let runs = snapshot::own_runs(scope, branch, sha, RunEvent::MergeGroup).await?;
        assembled = snapshot::assemble(scope, branch, sha, &runs).await?;
    }
    let mut runs = Vec::new();
    if matches!(assembled, Assembled::Never(_)) {
        runs = runs::of_pushes(scope, branch).await?;
        let own = snapshot::own_runs(scope, branch, sha, RunEvent::Push).await?;
        backfill::sources(scope, branch, sha, &own, &runs).await?;
        assembled = backfill::commit(scope, branch, sha, &own).await?;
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
    let history = branch::history(scope, sha).await?;
    let stored = match backfill::nearest_stored(scope, branch, sha).await? {
        // A branch that was cut from the default branch starts with a commit that was built there.
        Some(snapshot) if snapshot.sha == *sha => return Ok(BaseTemplates::Exact(snapshot)),
        stored => stored,
    };
    let is_nearer = |ancestor: &&CommitSha| stored.as_ref().is_none_or(|snapshot| snapshot.sha != **ancestor);
    let has_run = |ancestor: &&CommitSha| runs.iter().any(|run| run.head_sha == **ancestor);
    let nearer: Vec<_> = history.iter().skip(1).take_while(is_nearer).filter(has_run).take(ANCESTORS_FETCHED).collect();
    for ancestor in nearer {
        let own = snapshot::own_runs(scope, branch, ancestor, RunEvent::Push).await?;
        match backfill::commit(scope, branch, ancestor, &own).await? {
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
