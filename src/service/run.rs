//! A workflow run. The `runs` table holds its JSON form.

use serde::{Deserialize, Deserializer, Serialize};

use super::ids::{CommitSha, RepositoryId, RunId};
use super::model::Time;

/// GitHub names the branch of each merge group with this prefix.
pub const QUEUE_BRANCH: &str = "gh-readonly-queue/";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub run_attempt: Option<i64>,
    pub event: RunEvent,
    /// This is the path of the workflow's file. Older servers state none, and `named` makes up for that.
    #[serde(rename = "path", default, deserialize_with = "or_empty")]
    pub workflow: String,
    workflow_id: Option<i64>,
    pub status: Option<RunStatus>,
    pub conclusion: Option<RunConclusion>,
    /// For a `pull_request` run this is the pull request's head, although the run builds a merge.
    pub head_sha: CommitSha,
    pub head_branch: Option<String>,
    pub head_repository: Option<HeadRepository>,
    /// A re-run keeps this, as it keeps the commit that it builds.
    pub created_at: Time,
    pub updated_at: Time,
    /// A webhook told of it, and GitHub's list lacks it: the list lags, or the run was deleted.
    #[serde(skip)]
    pub is_unlisted: bool,
    /// It waits for the App's answer as a protection rule, so there is no use in waiting for it.
    #[serde(skip)]
    pub is_held: bool,
}

fn or_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// What started a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEvent {
    Push,
    PullRequest,
    MergeGroup,
    /// A run of any other event, such as `pull_request_target`, may have checked out anything, so it never counts.
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Completed,
    #[serde(other)]
    Unfinished,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunConclusion {
    Success,
    Skipped,
    Neutral,
    /// A run from a fork waits for a maintainer's approval.
    ActionRequired,
    /// It failed, was cancelled or timed out.
    #[serde(other)]
    Failed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeadRepository {
    pub id: RepositoryId,
    full_name: Option<String>,
}

impl HeadRepository {
    /// The payload's own `owner` may be null, so this comes from the repository's name.
    pub fn owner(&self) -> Option<&str> {
        Some(self.full_name.as_deref()?.split_once('/')?.0)
    }
}

impl Run {
    /// Gives a run without a path the one that its webhook has beside it, or else its workflow's id.
    pub fn named(mut self, path: Option<String>) -> Self {
        if self.workflow.is_empty() {
            self.workflow = path.unwrap_or_else(|| format!("workflow {}", self.workflow_id.unwrap_or_default()));
        }
        self
    }

    pub fn attempt(&self) -> i64 {
        self.run_attempt.unwrap_or(1)
    }

    /// Of two states of one run, the later one has the higher number.
    pub fn progress(&self) -> i64 {
        2 * self.attempt() + i64::from(self.is_done())
    }

    pub fn is_done(&self) -> bool {
        self.status == Some(RunStatus::Completed)
    }

    pub fn succeeded(&self) -> bool {
        self.conclusion == Some(RunConclusion::Success)
    }

    /// Whether it ended before it had done all that it was meant to.
    pub fn failed(&self) -> bool {
        use RunConclusion::{Neutral, Skipped, Success};
        self.is_done() && !matches!(self.conclusion, Some(Success | Skipped | Neutral))
    }

    /// A `push` run builds its commit alone, while the others build a merge with the target branch.
    pub fn is_push(&self) -> bool {
        self.event == RunEvent::Push
    }

    /// Whether it built a commit of that repository, and not of a fork.
    pub fn is_from(&self, repository: RepositoryId) -> bool {
        self.head_repository.as_ref().is_some_and(|head| head.id == repository)
    }

    pub fn is_on(&self, branch: &str) -> bool {
        self.head_branch.as_deref() == Some(branch)
    }
}
