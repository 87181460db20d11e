//! What the store, the GitHub client and the jobs pass between them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::ids::{CommitSha, DeploymentId, PullNumber, RepositoryId, StatusId};

pub type Time = DateTime<Utc>;

/// A repository as GitHub describes it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Repository {
    pub id: RepositoryId,
    pub full_name: String,
    pub private: bool,
    pub default_branch: String,
}

#[derive(Debug, Clone)]
pub struct Pull {
    pub number: PullNumber,
    pub title: String,
    pub author: String,
    pub open: bool,
    /// An open one has none, and nor has a row that an older release closed until it is looked at again.
    pub merged: Option<bool>,
    pub head_sha: CommitSha,
    pub head_branch: String,
    /// GitHub gives none once the fork is deleted.
    pub head_repository_id: Option<RepositoryId>,
    pub base_branch: String,
    /// GitHub tells of a change of target only in the event, so the store remembers this and `retargeted_at`.
    pub former_base_branch: Option<String>,
    pub retargeted_at: Option<Time>,
    /// As with `merged`, an older release stored none.
    pub opened_at: Option<Time>,
    /// The head was pushed then, or the pull request opened with it. Only a webhook tells this.
    pub merge_renewed_at: Option<Time>,
    pub updated_at: Time,
}

#[derive(Debug, Clone)]
pub struct MergeGroup {
    pub head_sha: CommitSha,
    pub head_branch: String,
    pub base_sha: CommitSha,
    pub base_branch: String,
    pub open: bool,
}

impl MergeGroup {
    /// Returns the pull request that this group adds. GitHub states it only in the name of the group's branch, which
    /// is `gh-readonly-queue/BASE/pr-NUMBER-SHA`.
    pub fn pull_number(&self) -> Option<PullNumber> {
        self.head_branch.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
    }
}

/// A deployment that has succeeded.
#[derive(Debug, Clone)]
pub struct Deployment {
    pub id: DeploymentId,
    pub environment: String,
    pub sha: CommitSha,
    pub succeeded_at: Time,
    pub status_id: StatusId,
    /// GitHub no longer tells whether it succeeded, or has its environment as destroyed.
    pub in_doubt: bool,
    /// A pull request's job made it, perhaps only to get the environment's secrets.
    pub is_of_pull: bool,
}

/// What gets a check. Queued jobs hold its JSON form, which must therefore stay readable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Pull(PullNumber),
    /// A merge group has no id, so it is known by its head commit.
    MergeGroup(CommitSha),
}

impl Subject {
    pub fn pull(&self) -> Option<PullNumber> {
        match self {
            Self::Pull(number) => Some(*number),
            Self::MergeGroup(_) => None,
        }
    }
}

/// How a review ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Conclusion {
    Success,
    Failure,
    Neutral,
}

impl Conclusion {
    pub fn name(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Neutral => "neutral",
        }
    }
}

/// What has become of a finding. Only the first three are stored, and `outcome_of` in the schema derives the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum FindingState {
    Open,
    Fixed,
    /// A person or the config has accepted it.
    Waived,
    /// Its pull request was merged with it.
    Merged,
    /// Its pull request was closed without a merge.
    Closed,
    /// Its pull request is no longer open, and GitHub has not told whether it was merged.
    Ended,
}

impl FindingState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Fixed => "fixed",
            Self::Waived => "waived",
            Self::Merged => "merged",
            Self::Closed => "closed",
            Self::Ended => "ended",
        }
    }
}

/// What makes a repository's templates, where one of its files tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum BuildTool {
    Cdk,
    Serverless,
    Sam,
}
