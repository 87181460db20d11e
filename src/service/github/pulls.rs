//! Pull requests, and what the App posts in them.

use axum::http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::RepositoryApi;
use super::client::{Result, optional};
use super::common::{Identified, User, escaped};
use crate::service::ids::{CommitSha, PostId, PullNumber, RepositoryId};
use crate::service::model::{Pull, Repository, Time};

/// A pull request as the API and webhooks give it.
#[derive(Deserialize)]
pub struct PullRequest {
    number: PullNumber,
    title: String,
    state: PullState,
    user: Option<User>,
    head: Head,
    pub base: Base,
    created_at: Option<Time>,
    updated_at: Time,
    pub merged_at: Option<Time>,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PullState {
    Open,
    #[serde(other)]
    Closed,
}

#[derive(Deserialize)]
struct Head {
    sha: CommitSha,
    #[serde(rename = "ref")]
    branch: String,
    repo: Option<Identified<RepositoryId>>,
}

/// Its `sha` is left out: GitHub lets it go stale.
#[derive(Deserialize)]
pub struct Base {
    #[serde(rename = "ref")]
    branch: String,
    pub repo: Repository,
}

impl From<PullRequest> for Pull {
    fn from(pull: PullRequest) -> Self {
        Self {
            number: pull.number,
            title: pull.title,
            author: pull.user.map_or_else(|| "ghost".to_owned(), |user| user.login),
            open: pull.state == PullState::Open,
            merged: (pull.state != PullState::Open).then_some(pull.merged_at.is_some()),
            head_sha: pull.head.sha,
            head_branch: pull.head.branch,
            head_repository_id: pull.head.repo.map(|repo| repo.id),
            base_branch: pull.base.branch,
            former_base_branch: None,
            retargeted_at: None,
            opened_at: pull.created_at,
            merge_renewed_at: None,
            updated_at: pull.updated_at,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct ChangedFile {
    #[serde(rename = "filename")]
    pub path: String,
    #[serde(rename = "previous_filename")]
    pub previous_path: Option<String>,
    pub status: FileStatus,
    /// Binary and very large files have none.
    pub patch: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Removed,
    /// It was added, modified, renamed or copied.
    #[serde(other)]
    Present,
}

/// GitHub shows the base on the left of a diff.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum DiffSide {
    Left,
    Right,
}

/// A review, or a comment on a line.
#[derive(Debug, Deserialize)]
pub struct Post {
    pub id: PostId,
    pub body: Option<String>,
    pub user: Option<User>,
}

#[derive(Debug, Serialize)]
pub struct LineComment {
    pub path: String,
    pub body: String,
    pub line: usize,
    pub side: DiffSide,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_side: Option<DiffSide>,
}

impl RepositoryApi {
    /// Returns `None` for one that GitHub has deleted. A 404 does not prove that, but its absence from the list does.
    pub async fn pull(&self, number: PullNumber) -> Result<Option<PullRequest>> {
        match self.client.get(&self.route(format!("pulls/{number}"))).await {
            Err(error) if error.is(404) => {
                let open: Vec<PullRequest> = self.client.list(&self.route("pulls?state=open")).await?;
                Ok(open.into_iter().find(|pull| pull.number == number))
            }
            answer => answer.map(Some),
        }
    }

    /// Returns the open pull requests from a branch, a fork's included.
    pub async fn pulls_from(&self, owner: &str, branch: &str) -> Result<Vec<PullRequest>> {
        self.client.list(&self.route(format!("pulls?state=open&head={}:{}", escaped(owner), escaped(branch)))).await
    }

    /// Returns the hundred open pull requests that changed last.
    pub async fn recent_pulls(&self) -> Result<Vec<PullRequest>> {
        self.client.pages(&self.route("pulls?state=open&sort=updated&direction=desc"), |page| page, |_| false).await
    }

    pub async fn changed_files(&self, number: PullNumber) -> Result<Vec<ChangedFile>> {
        let files = self.client.list(&self.route(format!("pulls/{number}/files"))).await;
        // GitHub answers 422 when the diff is too large for it to make.
        Ok(optional(files, &[422])?.unwrap_or_default())
    }

    pub async fn reviews(&self, number: PullNumber) -> Result<Vec<Post>> {
        self.client.list(&self.route(format!("pulls/{number}/reviews"))).await
    }

    pub async fn line_comments(&self, number: PullNumber) -> Result<Vec<Post>> {
        self.client.list(&self.route(format!("pulls/{number}/comments"))).await
    }

    pub async fn post_review(
        &self,
        number: PullNumber,
        sha: &CommitSha,
        body: &str,
        comments: &[LineComment],
    ) -> Result<()> {
        // Without `event`, the review stays pending and nobody sees it.
        let review = json!({ "commit_id": sha, "event": "COMMENT", "body": body, "comments": comments });
        let route = self.route(format!("pulls/{number}/reviews"));
        self.client.write::<IgnoredAny>(Method::POST, &route, &review).await.map(drop)
    }

    pub async fn edit_review(&self, number: PullNumber, id: PostId, body: &str) -> Result<()> {
        self.put_body(Method::PUT, &format!("pulls/{number}/reviews/{id}"), body).await
    }

    pub async fn edit_line_comment(&self, id: PostId, body: &str) -> Result<()> {
        self.put_body(Method::PATCH, &format!("pulls/comments/{id}"), body).await
    }

    pub async fn post_comment(&self, number: PullNumber, body: &str) -> Result<()> {
        self.put_body(Method::POST, &format!("issues/{number}/comments"), body).await
    }

    async fn put_body(&self, method: Method, tail: &str, body: &str) -> Result<()> {
        self.client.write::<IgnoredAny>(method, &self.route(tail), &json!({ "body": body })).await.map(drop)
    }
}
