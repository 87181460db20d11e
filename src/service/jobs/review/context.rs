//! What the stages of one review share.

use anyhow::Result;
use tokio::sync::OnceCell;

use super::candidate::Candidate;
use crate::service::github::pulls::ChangedFile;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::uploads;
use crate::service::run::Run;

pub struct ReviewContext<'a> {
    pub scope: &'a Scope<'a>,
    pub candidate: &'a Candidate,
    pub runs: &'a [Run],
    /// The check is so young that GitHub may yet start more runs for its commit.
    pub expects_more_runs: bool,
    changed_files: OnceCell<Vec<ChangedFile>>,
}

impl<'a> ReviewContext<'a> {
    pub fn new(scope: &'a Scope<'a>, candidate: &'a Candidate, runs: &'a [Run], expects_more_runs: bool) -> Self {
        Self { scope, candidate, runs, expects_more_runs, changed_files: OnceCell::new() }
    }

    /// Whether any of the head's runs is under way.
    pub fn is_building(&self) -> bool {
        self.runs.iter().any(|run| uploads::is_awaited(self.scope, run))
    }

    /// Whether anyone at all may have written the head: it comes from a fork of a public repository.
    pub fn is_strangers(&self) -> bool {
        !self.scope.repository.private && self.candidate.head_repository_id != Some(self.scope.id())
    }

    /// Returns the pull request's diff. Most reviews never need it, so it is fetched on first use.
    pub async fn changed_files(&self) -> Result<&[ChangedFile]> {
        let Some(number) = self.candidate.pull() else { return Ok(&[]) };
        Ok(self.changed_files.get_or_try_init(|| self.scope.api.changed_files(number)).await?)
    }
}
