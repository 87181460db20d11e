//! A repository's files, commits, pushes and collaborators.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::api::RepositoryApi;
use super::client::{Error, Result, optional};
use super::common::escaped;
use super::pulls::ChangedFile;
use crate::service::ids::CommitSha;
use crate::service::model::{Repository, Time};

/// A branch's tip moved.
#[derive(Debug, Clone, Deserialize)]
pub struct Push {
    pub after: CommitSha,
    pub timestamp: Time,
}

/// What lies between two commits. GitHub lists up to 300 files and 250 commits.
pub struct Changes {
    pub files: Vec<ChangedFile>,
    pub messages: Vec<String>,
}

#[derive(Deserialize)]
struct Sha {
    sha: CommitSha,
}

/// What GitHub answers when asked for a file. The `answers` table holds this JSON form.
#[derive(Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
pub enum Content {
    /// The path is that of a folder or a submodule.
    NoFile,
    /// GitHub sends no file over 1 MiB this way.
    TooLarge,
    Text(String),
}

/// A file or a folder. The `answers` table holds this JSON form.
#[derive(Debug, Clone, serde::Serialize, Deserialize)]
pub struct TreeEntry {
    pub path: String,
    pub mode: String,
    /// It is the hash of the file's content, or of the folder's tree.
    pub sha: String,
}

#[derive(Deserialize)]
struct Tree {
    tree: Vec<TreeEntry>,
}

impl RepositoryApi {
    /// Returns `None` if the App can no longer see it.
    pub async fn describe(&self) -> Result<Option<Repository>> {
        optional(self.client.get(&self.root).await, &[404])
    }

    /// A file that is not there is an error, since its 404 is the same as that of a fault. `entries` tells what is there.
    pub async fn file(&self, reference: &str, path: &str) -> Result<Content> {
        #[derive(Deserialize)]
        struct File {
            encoding: String,
            content: String,
        }
        let steps: Vec<_> = path.split('/').map(escaped).collect();
        let route = self.route(format!("contents/{}?ref={}", steps.join("/"), escaped(reference)));
        match File::deserialize(self.client.get::<serde_json::Value>(&route).await?).ok() {
            None => Ok(Content::NoFile),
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
        let route = self.route(format!("git/trees/{}?recursive=1", escaped(reference)));
        // GitHub answers 409 for a repository without commits.
        let tree: Option<Tree> = optional(self.client.get(&route).await, &[409])?;
        Ok(tree.into_iter().flat_map(|listing| listing.tree).map(|entry| entry.path).collect())
    }

    /// Lists a tree, or the top folder of a commit.
    pub async fn entries(&self, sha: &str) -> Result<Vec<TreeEntry>> {
        self.client.get(&self.route(format!("git/trees/{}", escaped(sha)))).await.map(|listing: Tree| listing.tree)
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

    pub async fn parents(&self, sha: &CommitSha) -> Result<Vec<CommitSha>> {
        #[derive(Deserialize)]
        struct Commit {
            parents: Vec<Sha>,
        }
        let commit: Commit = self.client.get(&self.route(format!("git/commits/{}", escaped(sha.as_str())))).await?;
        Ok(commit.parents.into_iter().map(|parent| parent.sha).collect())
    }

    /// Returns a commit and up to 99 of its ancestors, newest first.
    pub async fn history(&self, sha: &CommitSha) -> Result<Vec<CommitSha>> {
        let route = self.route(format!("commits?sha={}", escaped(sha.as_str())));
        let commits = self.client.pages(&route, |page: Vec<Sha>| page, |_| false).await?;
        Ok(commits.into_iter().map(|commit| commit.sha).collect())
    }

    /// Returns `None` if the two share no history.
    pub async fn merge_base(&self, left: &CommitSha, right: &CommitSha) -> Result<Option<CommitSha>> {
        #[derive(Deserialize)]
        struct Comparison {
            merge_base_commit: Sha,
        }
        match self.client.get::<Comparison>(&self.comparison_route(left, right)).await {
            // Only the message tells this 404 from any other.
            Err(Error::Refused { message, .. }) if message.contains("No common ancestor") => Ok(None),
            answer => answer.map(|comparison| Some(comparison.merge_base_commit.sha)),
        }
    }

    /// Returns how many commits `head` has that `base` lacks.
    pub async fn commits_ahead(&self, head: &CommitSha, base: &CommitSha) -> Result<i64> {
        #[derive(Deserialize)]
        struct Comparison {
            ahead_by: i64,
        }
        self.client.get(&self.comparison_route(base, head)).await.map(|comparison: Comparison| comparison.ahead_by)
    }

    pub async fn changes(&self, base: &CommitSha, head: &CommitSha) -> Result<Changes> {
        #[derive(Deserialize)]
        struct Comparison {
            #[serde(default)]
            files: Vec<ChangedFile>,
            commits: Vec<Listed>,
        }
        #[derive(Deserialize)]
        struct Listed {
            commit: Commit,
        }
        #[derive(Deserialize)]
        struct Commit {
            message: String,
        }
        let route = self.route(format!("compare/{}...{}", escaped(base.as_str()), escaped(head.as_str())));
        let Comparison { files, commits } = self.client.get(&route).await?;
        Ok(Changes { files, messages: commits.into_iter().map(|listed| listed.commit.message).collect() })
    }

    fn comparison_route(&self, base: &CommitSha, head: &CommitSha) -> String {
        self.route(format!("compare/{}...{}?per_page=1", escaped(base.as_str()), escaped(head.as_str())))
    }

    pub async fn may_write(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            /// The maintain role and custom roles are given as the basic level that they include.
            permission: String,
        }
        let route = self.route(format!("collaborators/{}/permission", escaped(login)));
        Ok(matches!(self.client.get::<Access>(&route).await?.permission.as_str(), "admin" | "write"))
    }
}
