//! The commit that a check is about: the head of a pull request or of a merge group.

use anyhow::Result;

use super::Scope;
use crate::service::github::actions::Run;
use crate::service::model::{MergeGroup, Pull, Subject, Time};
use crate::service::store::pulls::Heard;

pub struct Candidate {
    pub subject: Subject,
    pub open: bool,
    /// For a merge group, the pull request that it adds.
    pub pull_number: Option<i64>,
    pub head_sha: String,
    head_branch: String,
    head_repository_id: Option<i64>,
    pub base_branch: String,
    /// The branch that it targeted before, and until when.
    pub retargeted: Option<(String, Time)>,
    /// A merge group's base, which GitHub states.
    pub queue_base: Option<String>,
}

impl From<Pull> for Candidate {
    fn from(pull: Pull) -> Self {
        Self {
            subject: Subject::Pull(pull.number),
            open: pull.open,
            pull_number: Some(pull.number),
            head_sha: pull.head_sha,
            head_branch: pull.head_branch,
            head_repository_id: pull.head_repository_id,
            base_branch: pull.base_branch,
            retargeted: pull.former_base_branch.zip(pull.retargeted_at),
            queue_base: None,
        }
    }
}

impl Candidate {
    fn of_group(group: MergeGroup, repository: i64) -> Self {
        Self {
            subject: Subject::MergeGroup(group.head_sha.clone()),
            open: group.open,
            pull_number: group.pull_number(),
            head_sha: group.head_sha,
            head_branch: group.head_branch,
            head_repository_id: Some(repository),
            base_branch: group.base_branch,
            retargeted: None,
            queue_base: Some(group.base_sha),
        }
    }

    /// As the last event or request had it.
    pub async fn stored(scope: &Scope<'_>, subject: &Subject) -> Result<Option<Self>> {
        Ok(match subject {
            Subject::Pull(number) => scope.store.pull(scope.id(), *number).await?.map(Self::from),
            Subject::MergeGroup(sha) => {
                scope.store.merge_group(scope.id(), sha).await?.map(|it| Self::of_group(it, scope.id()))
            }
        })
    }

    /// As GitHub has it now. This also refreshes the repository's visibility, which decides what a review may name.
    pub async fn current(scope: &mut Scope<'_>, subject: &Subject) -> Result<Option<Self>> {
        if let Subject::Pull(number) = subject {
            let Some(pull) = scope.api.pull(*number).await? else { return Ok(None) };
            scope.repository.private = pull.base.repo.private;
            scope.store.save_pull(scope.id(), &pull.into(), Heard::Api).await?;
        }
        Self::stored(scope, subject).await
    }

    /// The pull request to comment on. A merge group has none.
    pub fn conversation(&self) -> Option<i64> {
        self.pull_number.filter(|_| self.queue_base.is_none())
    }

    /// The runs that built it. One of `pull_request_target` may have checked out anything, so it never counts.
    pub async fn runs(&self, scope: &Scope<'_>) -> Result<Vec<Run>> {
        let own_event = if self.queue_base.is_some() { "merge_group" } else { "pull_request" };
        let mut runs = scope.api.runs_of(&self.head_sha).await?;
        runs.retain(|run| {
            let origin = run.head_repository.as_ref().map(|it| it.id);
            [own_event, "push"].contains(&run.event.as_str())
                && run.is_on(&self.head_branch)
                && origin == self.head_repository_id
        });
        Ok(runs)
    }

    /// For each other pull request from its branch, until when that one's runs merged another target than its own.
    pub async fn rivals(&self, scope: &Scope<'_>, runs: &[Run]) -> Result<Vec<Time>> {
        let merges: Vec<_> = runs.iter().filter(|run| run.event == "pull_request").collect();
        let Some((number, run)) = self.conversation().zip(merges.first()) else { return Ok(Vec::new()) };
        let is_other = |it: &Pull| it.number != number && it.head_repository_id == self.head_repository_id;
        let mut others = scope.store.pulls_from(scope.id(), &self.head_branch, &self.head_sha).await?;
        others.retain(is_other);
        // A workflow's second run may be that of a pull request whose event is still on its way.
        let ran_twice = merges.iter().any(|run| merges.iter().any(|it| it.path == run.path && it.id != run.id));
        if let Some(origin) = run.head_repository.as_ref().filter(|_| ran_twice && others.is_empty()) {
            let listed = scope.api.pulls_from(&origin.owner.login, &self.head_branch).await?;
            others.extend(listed.into_iter().map(Pull::from).filter(is_other));
        }
        let until = |other: Pull| match other.open {
            _ if other.base_branch == self.base_branch => {
                other.retargeted_at.max(self.retargeted.as_ref().map(|it| it.1))
            }
            true => Some(Time::MAX_UTC),
            false => Some(other.updated_at),
        };
        Ok(others.into_iter().filter_map(until).collect())
    }
}

/// A run from a fork names no pull request, and the event of the pull request itself may be late or lost.
pub async fn locate(scope: &Scope<'_>, owner: &str, branch: &str, sha: &str) -> Result<()> {
    for pull in scope.api.pulls_from(owner, branch).await?.into_iter().map(Pull::from) {
        if pull.head_sha == sha {
            scope.store.save_pull(scope.id(), &pull, Heard::Api).await?;
            scope.ask_for_review(Subject::Pull(pull.number)).await?;
        }
    }
    Ok(())
}
