//! Workflow runs and their artifacts.

use aws_lc_rs::digest;
use http_body_util::BodyExt;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufWriter};

use super::api::RepositoryApi;
use super::client::{Error, Result, optional};
use super::common::{User, escaped};
use crate::service::ids::{ArtifactId, CommitSha, RepositoryId, RunId};
use crate::service::model::Time;

#[derive(Debug, Clone, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub run_attempt: Option<i64>,
    pub event: RunEvent,
    /// This is the path of the workflow's file.
    #[serde(rename = "path")]
    pub workflow: String,
    pub status: Option<RunStatus>,
    pub conclusion: Option<RunConclusion>,
    /// For a `pull_request` run this is the pull request's head, although the run builds a merge.
    pub head_sha: CommitSha,
    pub head_branch: Option<String>,
    pub head_repository: Option<HeadRepository>,
    /// A re-run keeps this, as it keeps the commit that it builds.
    pub created_at: Time,
    pub updated_at: Time,
}

/// What started a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEvent {
    Push,
    PullRequest,
    MergeGroup,
    /// A run of any other event, such as `pull_request_target`, may have checked out anything, so it never counts.
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Completed,
    #[serde(other)]
    Unfinished,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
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

#[derive(Debug, Clone, Deserialize)]
pub struct HeadRepository {
    pub id: RepositoryId,
    pub owner: User,
}

impl Run {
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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Artifact {
    pub id: ArtifactId,
    pub name: String,
    pub size_in_bytes: u64,
    pub expired: bool,
    pub created_at: Option<Time>,
    /// From upload-artifact v4 on, GitHub gives this as `sha256:HEX`.
    pub digest: Option<String>,
}

pub enum Download {
    /// The file has no name, so it is deleted when it is closed.
    File(std::fs::File),
    Expired,
    TooLarge,
}

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Vec<Run>,
}

impl RepositoryApi {
    pub async fn runs_of(&self, sha: &CommitSha) -> Result<Vec<Run>> {
        let route = self.route(format!("actions/runs?head_sha={}&exclude_pull_requests=true", escaped(sha.as_str())));
        self.client.pages(&route, |page: Runs| page.workflow_runs, |_| true).await
    }

    /// Returns the latest hundred, newest first. They may include runs of tags and forks.
    pub async fn push_runs(&self, branch: &str) -> Result<Vec<Run>> {
        let route = format!("actions/runs?event=push&branch={}&exclude_pull_requests=true", escaped(branch));
        self.client.pages(&self.route(route), |page: Runs| page.workflow_runs, |_| false).await
    }

    pub async fn artifacts(&self, run: RunId) -> Result<Vec<Artifact>> {
        #[derive(Deserialize)]
        struct Page {
            artifacts: Vec<Artifact>,
        }
        let route = self.route(format!("actions/runs/{run}/artifacts"));
        let artifacts = self.client.pages(&route, |page: Page| page.artifacts, |_| true).await;
        Ok(optional(artifacts, &[404])?.unwrap_or_default())
    }

    /// Streams an artifact to disk, and stops at `limit` bytes.
    pub async fn download(&self, artifact: &Artifact, limit: u64) -> anyhow::Result<Download> {
        if artifact.size_in_bytes > limit {
            return Ok(Download::TooLarge);
        }
        let route = self.route(format!("actions/artifacts/{}/zip", artifact.id));
        let Some(response) = optional(self.client.open(&route).await, &[404, 410])? else {
            return Ok(Download::Expired);
        };
        let mut body = response.into_body();
        let mut file = BufWriter::with_capacity(1 << 18, tokio::fs::File::from_std(tempfile::tempfile()?));
        let (mut size, mut hash) = (0, digest::Context::new(&digest::SHA256));
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame.map_err(|error| Error::transport(&error))?.into_data() else { continue };
            size += data.len() as u64;
            if size > limit {
                return Ok(Download::TooLarge);
            }
            hash.update(&data);
            file.write_all(&data).await?;
        }
        let found: String = hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let stated = artifact.digest.as_deref().and_then(|digest| digest.strip_prefix("sha256:"));
        anyhow::ensure!(
            stated.is_none_or(|stated| stated == found),
            "artifact {} does not match its digest",
            artifact.id
        );
        file.flush().await?;
        file.rewind().await?;
        Ok(Download::File(file.into_inner().into_std().await))
    }
}
