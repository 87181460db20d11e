//! Finds the pull requests that a run belongs to.

use anyhow::Result;

use super::scope::Scope;
use crate::service::ids::CommitSha;
use crate::service::model::{Pull, Subject};
use crate::service::store::pulls::PullSource;

/// A run from a fork names no pull request, and the webhook of the pull request itself may be late or lost.
pub async fn locate(scope: &Scope<'_>, owner: &str, branch: &str, sha: &CommitSha) -> Result<()> {
    for pull in scope.api.pulls_from(owner, branch).await?.into_iter().map(Pull::from) {
        if pull.head_sha == *sha {
            scope.store.save_pull(scope.id(), &pull, PullSource::Api).await?;
            scope.ask_for_review(Subject::Pull(pull.number)).await?;
        }
    }
    Ok(())
}
