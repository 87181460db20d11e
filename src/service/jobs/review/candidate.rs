//! The commit that a check is about: the head of a pull request or of a merge group.

use anyhow::Result;
use chrono::TimeDelta;

use crate::service::ids::{CommitSha, PullNumber, RepositoryId};
use crate::service::jobs::branch::MERGE_LAG;
use crate::service::jobs::runs;
use crate::service::jobs::scope::Scope;
use crate::service::model::{MergeGroup, Pull, Subject, Time};
use crate::service::run::{Run, RunEvent};
use crate::service::store::pulls::PullSource;

/// GitHub keeps a test merge this long at most, unless a push renews it.
const OLDEST_MERGE: TimeDelta = TimeDelta::hours(12);

pub struct Candidate {
    pub kind: CandidateKind,
    pub open: bool,
    pub head_sha: CommitSha,
    pub head_branch: String,
    pub head_repository_id: Option<RepositoryId>,
    pub base_branch: String,
}

pub enum CandidateKind {
    Pull {
        number: PullNumber,
        former_target: Option<FormerTarget>,
        /// No test merge of this head is older.
        merged_since: Option<Time>,
    },
    MergeGroup {
        base_sha: CommitSha,
        adds: Option<PullNumber>,
    },
}

/// The branch that a pull request targeted before.
pub struct FormerTarget {
    pub branch: String,
    pub until: Time,
}

impl Candidate {
    pub fn of_pull(pull: Pull) -> Self {
        let former_target =
            pull.former_base_branch.zip(pull.retargeted_at).map(|(branch, until)| FormerTarget { branch, until });
        Self {
            kind: CandidateKind::Pull {
                number: pull.number,
                former_target,
                merged_since: pull.merge_renewed_at.or(pull.opened_at),
            },
            open: pull.open,
            head_sha: pull.head_sha,
            head_branch: pull.head_branch,
            head_repository_id: pull.head_repository_id,
            base_branch: pull.base_branch,
        }
    }

    fn of_group(group: MergeGroup, repository: RepositoryId) -> Self {
        Self {
            kind: CandidateKind::MergeGroup { adds: group.pull_number(), base_sha: group.base_sha },
            open: group.open,
            head_sha: group.head_sha,
            head_branch: group.head_branch,
            head_repository_id: Some(repository),
            base_branch: group.base_branch,
        }
    }

    /// Returns it as the last webhook or request had it.
    pub async fn stored(scope: &Scope<'_>, subject: &Subject) -> Result<Option<Self>> {
        Ok(match subject {
            Subject::Pull(number) => scope.store.pull(scope.id(), *number).await?.map(Self::of_pull),
            Subject::MergeGroup(sha) => {
                scope.store.merge_group(scope.id(), sha).await?.map(|group| Self::of_group(group, scope.id()))
            }
        })
    }

    /// Returns it as GitHub has it now. This also refreshes the repository's visibility, which decides what a review
    /// may name. GitHub has no such request for a merge group.
    pub async fn current(scope: &mut Scope<'_>, subject: &Subject) -> Result<Option<Self>> {
        if let Subject::Pull(number) = subject {
            let Some(pull) = scope.api.pull(*number).await? else { return Ok(None) };
            scope.repository.private = pull.base.repo.private;
            scope.store.save_pull(scope.id(), &pull.into(), PullSource::Api).await?;
        }
        Self::stored(scope, subject).await
    }

    pub fn subject(&self) -> Subject {
        match self.kind {
            CandidateKind::Pull { number, .. } => Subject::Pull(number),
            CandidateKind::MergeGroup { .. } => Subject::MergeGroup(self.head_sha.clone()),
        }
    }

    /// Returns its number if it is a pull request. Only a pull request has a diff, comments and a footprint.
    pub fn pull(&self) -> Option<PullNumber> {
        self.subject().pull()
    }

    /// Returns the pull request whose waivers and history it shares: itself, or the one that a merge group adds.
    pub fn originating_pull(&self) -> Option<PullNumber> {
        match self.kind {
            CandidateKind::Pull { number, .. } => Some(number),
            CandidateKind::MergeGroup { adds, .. } => adds,
        }
    }

    pub fn former_target(&self) -> Option<&FormerTarget> {
        match &self.kind {
            CandidateKind::Pull { former_target, .. } => former_target.as_ref(),
            CandidateKind::MergeGroup { .. } => None,
        }
    }

    /// Returns the earliest time as of which a run may have merged the target. A run that no push started, as on reopening
    /// or labelling, takes the test merge that is there.
    pub fn earliest_merge(&self, run_created_at: Time) -> Time {
        let since = if let CandidateKind::Pull { merged_since, .. } = self.kind { merged_since } else { None };
        since.unwrap_or(Time::MIN_UTC).clamp(run_created_at - OLDEST_MERGE, run_created_at) - MERGE_LAG
    }

    /// Returns the runs that built it: those of its own event, and those of pushes to its branch.
    pub async fn runs(&self, scope: &Scope<'_>) -> Result<Vec<Run>> {
        let own_event = match self.kind {
            CandidateKind::Pull { .. } => RunEvent::PullRequest,
            CandidateKind::MergeGroup { .. } => RunEvent::MergeGroup,
        };
        let mut runs = runs::of_commit(scope, &self.head_sha).await?;
        runs.retain(|run| {
            (run.event == own_event || run.is_push())
                && run.is_on(&self.head_branch)
                && run.head_repository.as_ref().map(|repository| repository.id) == self.head_repository_id
        });
        Ok(runs)
    }
}
