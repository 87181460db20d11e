//! What the store, the GitHub client and the jobs pass between them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub type Time = DateTime<Utc>;

/// A repository as GitHub describes it.
#[derive(Debug, Clone, PartialEq, Deserialize, sqlx::FromRow)]
pub struct Repository {
    pub id: i64,
    pub full_name: String,
    pub private: bool,
    pub default_branch: String,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Pull {
    pub number: i64,
    pub title: String,
    pub author: String,
    pub open: bool,
    pub head_sha: String,
    pub head_branch: String,
    pub head_repository_id: Option<i64>,
    pub base_branch: String,
    /// GitHub tells of these two only in the event; the store remembers them.
    pub former_base_branch: Option<String>,
    pub retargeted_at: Option<Time>,
    pub updated_at: Time,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct MergeGroup {
    pub head_sha: String,
    pub head_branch: String,
    pub base_sha: String,
    pub base_branch: String,
    pub open: bool,
}

impl MergeGroup {
    /// The pull request that this group adds. Its branch is `gh-readonly-queue/BASE/pr-NUMBER-SHA`.
    pub fn pull_number(&self) -> Option<i64> {
        self.head_branch.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
    }
}

/// What gets a check.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Pull(i64),
    /// By its head commit.
    MergeGroup(String),
}

impl Subject {
    /// The `pull_number` of its checks.
    pub fn number(&self) -> i64 {
        match self {
            Self::Pull(number) => *number,
            Self::MergeGroup(_) => 0,
        }
    }

    pub fn of_check(number: i64, sha: String) -> Self {
        if number == 0 { Self::MergeGroup(sha) } else { Self::Pull(number) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

/// What someone asked to have waived.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Plea {
    /// The check's button: every error of that review.
    Review(i64),
    /// A comment, and what follows `/stackseam` in it.
    Command { comment: i64, words: String },
}

/// Work to do. Jobs wait in the database across upgrades, so a variant's JSON form stays readable.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub enum Job {
    /// Ask again for the webhooks that did not arrive.
    CatchUp,
    /// Apply the retention, and look for installations that came or went unheard.
    Upkeep,
    /// Bring an installation's list of repositories up to date.
    Sync {
        installation: i64,
    },
    Uninstall {
        installation: i64,
    },
    Repository {
        installation: i64,
        repository: i64,
        task: Task,
    },
}

/// Work in one repository.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Find the baseline and the open pull requests of a repository that is new to the App.
    Survey,
    /// Store the templates of a pushed commit.
    Baseline {
        branch: String,
        sha: String,
    },
    /// Find the pull requests of a run that names none.
    Locate {
        owner: String,
        branch: String,
        sha: String,
    },
    Review(Subject),
    /// Conclude a check whose review keeps failing.
    Abandon {
        subject: Subject,
        cause: String,
    },
    Waive {
        pull: i64,
        login: String,
        plea: Plea,
    },
}

impl Job {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::CatchUp => "catch_up",
            Self::Upkeep => "upkeep",
            Self::Sync { .. } => "sync",
            Self::Uninstall { .. } => "uninstall",
            Self::Repository { task, .. } => match task {
                Task::Survey => "survey",
                Task::Baseline { .. } => "baseline",
                Task::Locate { .. } => "locate",
                Task::Review(_) => "review",
                Task::Abandon { .. } => "abandon",
                Task::Waive { .. } => "waive",
            },
        }
    }

    pub fn installation(&self) -> Option<i64> {
        match self {
            Self::CatchUp | Self::Upkeep => None,
            Self::Sync { installation } | Self::Uninstall { installation } | Self::Repository { installation, .. } => {
                Some(*installation)
            }
        }
    }
}

/// The first characters of a commit's id, as GitHub shows it.
pub fn short(sha: &str) -> &str {
    sha.get(..7).unwrap_or(sha)
}
