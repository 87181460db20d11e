//! A repository's files, commits, pushes and collaborators.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::api::RepositoryApi;
use super::client::{Error, Result, optional};
use super::common::escaped;
use crate::service::ids::CommitSha;
use crate::service::model::{Repository, Time};

/// A branch's tip moved.
#[derive(Debug, Clone, Deserialize)]
pub struct Push {
    pub after: CommitSha,
    pub timestamp: Time,
}

#[derive(Deserialize)]
struct Sha {
    sha: CommitSha,
}

/// What GitHub answers when asked for a file. The `answers` table holds this JSON form.
#[derive(Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
pub enum Content {
    Absent,
    /// GitHub sends no file over 1 MiB this way.
    TooLarge,
    Text(String),
}

impl RepositoryApi {
    /// Returns `None` if the App can no longer see it.
    pub async fn describe(&self) -> Result<Option<Repository>> {
        optional(self.client.get(&self.root).await, &[404])
    }

    pub async fn file(&self, reference: &str, path: &str) -> Result<Content> {
        #[derive(Deserialize)]
        struct File {
            encoding: String,
            content: String,
        }
        let steps: Vec<_> = path.split('/').map(escaped).collect();
        let route = self.route(format!("contents/{}?ref={}", steps.join("/"), escaped(reference)));
        // A folder or a submodule comes in another shape.
        let answer = optional(self.client.get::<serde_json::Value>(&route).await, &[404])?;
        match answer.and_then(|answer| File::deserialize(answer).ok()) {
            None => Ok(Content::Absent),
            Some(file) if file.encoding != "base64" => Ok(Content::TooLarge),
            Some(file) => {
                let bytes =
                    BASE64_STANDARD.decode(file.content.replace('\n', "")).map_err(|error| Error::transport(&error))?;
                Ok(Content::Text(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
            }
        }
    }

    /// Returns the paths of a commit's files, as far as GitHub lists them in one answer.
    pub async fn paths(&self, reference: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Tree {
            tree: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            path: String,
        }
        let route = self.route(format!("git/trees/{}?recursive=1", escaped(reference)));
        let tree: Option<Tree> = optional(self.client.get(&route).await, &[404, 409])?;
        Ok(tree.into_iter().flat_map(|listing| listing.tree).map(|entry| entry.path).collect())
    }

    /// Returns a branch's pushes, newest first, back to one made before `since` if there is one within a thousand.
    /// The list is empty on a server that keeps no such log.
    pub async fn pushes(&self, branch: &str, since: Time) -> Result<Vec<Push>> {
        let route = self.route(format!("activity?ref={}", escaped(&format!("refs/heads/{branch}"))));
        let more = |all: &[Push]| all.len() < 1000 && all.last().is_some_and(|push| push.timestamp >= since);
        let pushes = optional(self.client.pages(&route, |page: Vec<Push>| page, more).await, &[404])?;
        Ok(pushes.into_iter().flatten().filter(|push| !push.after.is_null()).collect())
    }

    pub async fn tip(&self, branch: &str) -> Result<Option<CommitSha>> {
        #[derive(Deserialize)]
        struct Branch {
            commit: Sha,
        }
        let branch = self.client.get::<Branch>(&self.route(format!("branches/{}", escaped(branch)))).await;
        Ok(optional(branch, &[404])?.map(|branch| branch.commit.sha))
    }

    /// Returns none for a commit that the repository does not have.
    pub async fn parents(&self, sha: &CommitSha) -> Result<Vec<CommitSha>> {
        #[derive(Deserialize)]
        struct Commit {
            parents: Vec<Sha>,
        }
        let commit = self.client.get::<Commit>(&self.route(format!("git/commits/{}", escaped(sha.as_str())))).await;
        Ok(optional(commit, &[404, 422])?
            .into_iter()
            .flat_map(|commit| commit.parents)
            .map(|parent| parent.sha)
            .collect())
    }

    /// Returns a commit and up to 99 of its ancestors, newest first.
    pub async fn history(&self, sha: &CommitSha) -> Result<Vec<CommitSha>> {
        let route = self.route(format!("commits?sha={}", escaped(sha.as_str())));
        let commits = optional(self.client.pages(&route, |page: Vec<Sha>| page, |_| false).await, &[404, 422])?;
        Ok(commits.into_iter().flatten().map(|commit| commit.sha).collect())
    }

    pub async fn merge_base(&self, left: &CommitSha, right: &CommitSha) -> Result<Option<CommitSha>> {
        #[derive(Deserialize)]
        struct Comparison {
            merge_base_commit: Sha,
        }
        let route = self.route(format!("compare/{}...{}?per_page=1", escaped(left.as_str()), escaped(right.as_str())));
        Ok(optional(self.client.get::<Comparison>(&route).await, &[404])?
            .map(|comparison| comparison.merge_base_commit.sha))
    }

    pub async fn may_write(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            /// The maintain role and custom roles are given as the basic level that they include.
            permission: String,
        }
        let route = self.route(format!("collaborators/{}/permission", escaped(login)));
        let access = optional(self.client.get::<Access>(&route).await, &[404])?;
        Ok(access.is_some_and(|access| matches!(access.permission.as_str(), "admin" | "write")))
    }
}
