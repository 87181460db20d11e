//! Pull requests, and what the App posts in them.

use axum::http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::optional;
use super::{Id, Repo, Result, User, escaped};
use crate::service::model::{Pull, Repository, Time};

/// A pull request as the API and webhooks give it.
#[derive(Deserialize)]
pub struct PullRequest {
    number: i64,
    title: String,
    state: String,
    user: Option<User>,
    head: Head,
    pub base: Base,
    updated_at: Time,
}

#[derive(Deserialize)]
struct Head {
    sha: String,
    #[serde(rename = "ref")]
    branch: String,
    repo: Option<Id>,
}

/// Its `sha` is left out: GitHub lets it go stale.
#[derive(Deserialize)]
pub struct Base {
    #[serde(rename = "ref")]
    branch: String,
    pub repo: Repository,
}

impl From<PullRequest> for Pull {
    fn from(it: PullRequest) -> Self {
        Self {
            number: it.number,
            title: it.title,
            author: it.user.map_or_else(|| "ghost".to_owned(), |user| user.login),
            open: it.state == "open",
            head_sha: it.head.sha,
            head_branch: it.head.branch,
            head_repository_id: it.head.repo.map(|repo| repo.id),
            base_branch: it.base.branch,
            former_base_branch: None,
            retargeted_at: None,
            updated_at: it.updated_at,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct File {
    pub filename: String,
    pub previous_filename: Option<String>,
    pub status: String,
    /// Binary and very large files have none.
    pub patch: Option<String>,
}

/// A review, or a comment on a line.
#[derive(Debug, Deserialize)]
pub struct Post {
    pub id: i64,
    pub body: Option<String>,
    pub user: Option<User>,
}

#[derive(Debug, Serialize)]
pub struct LineComment {
    pub path: String,
    pub body: String,
    pub line: usize,
    pub side: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_side: Option<&'static str>,
}

impl Repo {
    pub async fn pull(&self, number: i64) -> Result<Option<PullRequest>> {
        optional(self.client.get(&self.route(format!("pulls/{number}"))).await, &[404])
    }

    /// The open pull requests from a branch, a fork's included.
    pub async fn pulls_from(&self, owner: &str, branch: &str) -> Result<Vec<PullRequest>> {
        self.client.list(&self.route(format!("pulls?state=open&head={}:{}", escaped(owner), escaped(branch)))).await
    }

    /// The hundred open pull requests that changed last.
    pub async fn recent_pulls(&self) -> Result<Vec<PullRequest>> {
        self.client.pages(&self.route("pulls?state=open&sort=updated&direction=desc"), |page| page, |_| false).await
    }

    pub async fn changed_files(&self, number: i64) -> Result<Vec<File>> {
        let files = self.client.list(&self.route(format!("pulls/{number}/files"))).await;
        // 422: the diff is too large for GitHub to make.
        Ok(optional(files, &[422])?.unwrap_or_default())
    }

    pub async fn reviews(&self, number: i64) -> Result<Vec<Post>> {
        self.client.list(&self.route(format!("pulls/{number}/reviews"))).await
    }

    pub async fn line_comments(&self, number: i64) -> Result<Vec<Post>> {
        self.client.list(&self.route(format!("pulls/{number}/comments"))).await
    }

    pub async fn post_review(&self, number: i64, sha: &str, body: &str, comments: &[LineComment]) -> Result<()> {
        // Without `event`, the review stays pending and nobody sees it.
        let review = json!({ "commit_id": sha, "event": "COMMENT", "body": body, "comments": comments });
        let route = self.route(format!("pulls/{number}/reviews"));
        self.client.write::<IgnoredAny>(Method::POST, &route, &review).await.map(drop)
    }

    pub async fn edit_review(&self, number: i64, id: i64, body: &str) -> Result<()> {
        self.put_body(Method::PUT, &format!("pulls/{number}/reviews/{id}"), body).await
    }

    pub async fn edit_line_comment(&self, id: i64, body: &str) -> Result<()> {
        self.put_body(Method::PATCH, &format!("pulls/comments/{id}"), body).await
    }

    pub async fn post_comment(&self, number: i64, body: &str) -> Result<()> {
        self.put_body(Method::POST, &format!("issues/{number}/comments"), body).await
    }

    async fn put_body(&self, method: Method, tail: &str, body: &str) -> Result<()> {
        self.client.write::<IgnoredAny>(method, &self.route(tail), &json!({ "body": body })).await.map(drop)
    }
}
