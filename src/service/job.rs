//! What a queued job says. Jobs wait in Postgres across upgrades, so the JSON form of these types never changes.

use serde::{Deserialize, Serialize};

use super::ids::{CommitSha, InstallationId, PostId, PullNumber, RepositoryId, ReviewId, RunId};
use super::model::{Subject, Time};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub enum Job {
    /// Asks GitHub again for the webhooks that did not arrive.
    CatchUp,
    /// Applies the retention, and looks for installations that came or went and for rows of an older version.
    Upkeep,
    /// Brings an installation's list of repositories up to date.
    Sync { installation: InstallationId },
    /// Hides an installation's data, and deletes what has been hidden for the grace period.
    Uninstall { installation: InstallationId },
    /// Does a task in one repository.
    Repository { installation: InstallationId, repository: RepositoryId, task: Task },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Finds the baseline and the open pull requests of a repository that is new to the App.
    Survey,
    /// Stores the templates of a pushed commit.
    Baseline { branch: String, sha: CommitSha },
    /// Rebuilds the repository's rows in the index from its stored templates.
    Reindex,
    /// Compares the default branch's snapshots that the timeline does not show yet.
    Timeline,
    /// Finds the pull requests of a run that names none.
    Locate { owner: String, branch: String, sha: CommitSha },
    /// Brings a check up to date.
    Review(Subject),
    /// Has the check of a review that keeps failing say so.
    Abandon {
        subject: Subject,
        cause: String,
        /// The cause is an outage of GitHub.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        outage: bool,
    },
    /// Records a waiver, if the person has write access.
    Waive {
        pull: PullNumber,
        login: String,
        #[serde(rename = "plea")]
        request: WaiverRequest,
    },
    /// Learns what an environment runs, and brings a commit's check for it up to date. Without a commit, that is the tip.
    Environment { name: String, commit: Option<CommitSha> },
    /// Approves or rejects a deployment that waits for the App.
    Gate(GateRequest),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateRequest {
    pub run: RunId,
    pub environment: String,
    /// There is none for a pull request's job, or if GitHub did not say.
    pub sha: Option<CommitSha>,
    pub requested_at: Time,
    /// Judging it has failed this often.
    pub failures: u32,
    /// GitHub has refused the answer this often.
    pub refusals: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaiverRequest {
    /// The check's button asks to waive every error of the review that the check showed.
    #[serde(rename = "review")]
    Button(ReviewId),
    /// A comment asks to waive one finding. `words` is what follows `/stackseam` in it.
    Command {
        comment: PostId,
        words: String,
        /// A job that an older release queued has none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        written_at: Option<Time>,
    },
}

impl Job {
    /// Returns the name under which logs and metrics show the job.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::CatchUp => "catch_up",
            Self::Upkeep => "upkeep",
            Self::Sync { .. } => "sync",
            Self::Uninstall { .. } => "uninstall",
            Self::Repository { task, .. } => match task {
                Task::Survey => "survey",
                Task::Baseline { .. } => "baseline",
                Task::Reindex => "reindex",
                Task::Timeline => "timeline",
                Task::Locate { .. } => "locate",
                Task::Review(_) => "review",
                Task::Abandon { .. } => "abandon",
                Task::Waive { .. } => "waive",
                Task::Environment { .. } => "environment",
                Task::Gate(_) => "gate",
            },
        }
    }

    pub fn installation(&self) -> Option<InstallationId> {
        match self {
            Self::CatchUp | Self::Upkeep => None,
            Self::Sync { installation } | Self::Uninstall { installation } | Self::Repository { installation, .. } => {
                Some(*installation)
            }
        }
    }
}

impl Task {
    /// Returns the pull request that the task is about, if it is about one.
    pub fn pull(&self) -> Option<PullNumber> {
        match self {
            Self::Review(subject) | Self::Abandon { subject, .. } => subject.pull(),
            Self::Waive { pull, .. } => Some(*pull),
            Self::Survey | Self::Baseline { .. } | Self::Reindex | Self::Timeline | Self::Locate { .. } => None,
            Self::Environment { .. } | Self::Gate(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The order of the fields counts too: the queue merges equal jobs by a digest of this text.
    #[test]
    fn every_job_keeps_its_stored_form() {
        let (installation, pull, sha) = (InstallationId(1), PullNumber(3), || CommitSha::new("abc"));
        let waive = |request| Task::Waive { pull, login: "ann".into(), request };
        let tasks = [
            (Task::Survey, r#""survey""#),
            (Task::Baseline { branch: "main".into(), sha: sha() }, r#"{"baseline":{"branch":"main","sha":"abc"}}"#),
            (Task::Reindex, r#""reindex""#),
            (Task::Timeline, r#""timeline""#),
            (
                Task::Locate { owner: "ann".into(), branch: "fix".into(), sha: sha() },
                r#"{"locate":{"owner":"ann","branch":"fix","sha":"abc"}}"#,
            ),
            (Task::Review(Subject::Pull(pull)), r#"{"review":{"pull":3}}"#),
            (Task::Review(Subject::MergeGroup(sha())), r#"{"review":{"merge_group":"abc"}}"#),
            (
                Task::Abandon { subject: Subject::Pull(pull), cause: "why".into(), outage: false },
                r#"{"abandon":{"subject":{"pull":3},"cause":"why"}}"#,
            ),
            (waive(WaiverRequest::Button(ReviewId(4))), r#"{"waive":{"pull":3,"login":"ann","plea":{"review":4}}}"#),
            (
                waive(WaiverRequest::Command { comment: PostId(5), words: "waive".into(), written_at: None }),
                r#"{"waive":{"pull":3,"login":"ann","plea":{"command":{"comment":5,"words":"waive"}}}}"#,
            ),
            (
                Task::Environment { name: "live".into(), commit: None },
                r#"{"environment":{"name":"live","commit":null}}"#,
            ),
            (
                Task::Gate(GateRequest {
                    run: RunId(6),
                    environment: "live".into(),
                    sha: Some(sha()),
                    requested_at: Time::UNIX_EPOCH,
                    failures: 0,
                    refusals: 0,
                }),
                r#"{"gate":{"run":6,"environment":"live","sha":"abc","requested_at":"1970-01-01T00:00:00Z","failures":0,"refusals":0}}"#,
            ),
        ];
        let in_repository = tasks.map(|(task, stored)| {
            let job = Job::Repository { installation, repository: RepositoryId(2), task };
            (job, format!(r#"{{"job":"repository","installation":1,"repository":2,"task":{stored}}}"#))
        });
        let others = [
            (Job::CatchUp, r#"{"job":"catch_up"}"#),
            (Job::Upkeep, r#"{"job":"upkeep"}"#),
            (Job::Sync { installation }, r#"{"job":"sync","installation":1}"#),
            (Job::Uninstall { installation }, r#"{"job":"uninstall","installation":1}"#),
        ];
        for (job, stored) in others.map(|(job, stored)| (job, stored.to_owned())).into_iter().chain(in_repository) {
            assert_eq!(serde_json::to_string(&job).unwrap(), stored);
            assert_eq!(format!("{:?}", serde_json::from_str::<Job>(&stored).unwrap()), format!("{job:?}"));
        }
    }
}
