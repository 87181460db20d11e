//! Workflow runs and their artifacts.

use aws_lc_rs::digest;
use http_body_util::BodyExt;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufWriter};

use super::client::optional;
use super::{Error, Repo, Result, User, escaped};
use crate::service::model::Time;

#[derive(Debug, Clone, Deserialize)]
pub struct Run {
    pub id: i64,
    pub run_attempt: Option<i64>,
    pub event: String,
    /// The workflow's file.
    pub path: String,
    pub status: Option<String>,
    pub conclusion: Option<String>,
    pub head_sha: String,
    pub head_branch: Option<String>,
    pub head_repository: Option<Origin>,
    /// A re-run keeps this, as it keeps the commit that it builds.
    pub created_at: Time,
    pub updated_at: Time,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Origin {
    pub id: i64,
    pub owner: User,
}

impl Run {
    pub fn is_done(&self) -> bool {
        self.status.as_deref() == Some("completed")
    }

    pub fn succeeded(&self) -> bool {
        self.conclusion.as_deref() == Some("success")
    }

    /// It ended before it had done all that it was meant to.
    pub fn broke_off(&self) -> bool {
        self.is_done() && !matches!(self.conclusion.as_deref(), Some("success" | "skipped" | "neutral"))
    }

    /// Whether it built a commit of that repository, and not of a fork.
    pub fn is_from(&self, repository: i64) -> bool {
        self.head_repository.as_ref().is_some_and(|it| it.id == repository)
    }

    pub fn is_on(&self, branch: &str) -> bool {
        self.head_branch.as_deref() == Some(branch)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Artifact {
    pub id: i64,
    pub name: String,
    pub size_in_bytes: u64,
    pub expired: bool,
    pub created_at: Option<Time>,
    /// `sha256:HEX`, from upload-artifact v4 on.
    pub digest: Option<String>,
}

pub enum Download {
    /// A file without a name, which goes when it is closed.
    File(std::fs::File),
    Expired,
    TooLarge,
}

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Vec<Run>,
}

impl Repo {
    pub async fn runs_of(&self, sha: &str) -> Result<Vec<Run>> {
        let route = self.route(format!("actions/runs?head_sha={}&exclude_pull_requests=true", escaped(sha)));
        self.client.pages(&route, |page: Runs| page.workflow_runs, |_| true).await
    }

    /// The latest hundred, newest first. They may include runs of tags and forks.
    pub async fn push_runs(&self, branch: &str) -> Result<Vec<Run>> {
        let route = format!("actions/runs?event=push&branch={}&exclude_pull_requests=true", escaped(branch));
        self.client.pages(&self.route(route), |page: Runs| page.workflow_runs, |_| false).await
    }

    pub async fn artifacts(&self, run: i64) -> Result<Vec<Artifact>> {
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
        let stated = artifact.digest.as_deref().and_then(|it| it.strip_prefix("sha256:"));
        anyhow::ensure!(stated.is_none_or(|it| it == found), "artifact {} does not match its digest", artifact.id);
        file.flush().await?;
        file.rewind().await?;
        Ok(Download::File(file.into_inner().into_std().await))
    }
}
