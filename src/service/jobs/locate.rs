//! Finds the pull requests that a run belongs to.

use anyhow::Result;

use super::scope::Scope;
use crate::service::ids::CommitSha;
use crate::service::model::{Pull, Subject};
use crate::service::store::pulls::PullSource;

/// A run from a fork names no pull request, and the webhook of the pull request itself may be late or lost. `owner`
/// is empty if the run does not tell whose fork it is.
pub async fn locate(scope: &Scope<'_>, owner: &str, branch: &str, sha: &CommitSha) -> Result<()> {
    let pulls =
        if owner.is_empty() { scope.api.recent_pulls().await? } else { scope.api.pulls_from(owner, branch).await? };
    for pull in pulls.into_iter().map(Pull::from) {
        if pull.head_sha == *sha {
            scope.store.save_pull(scope.id(), &pull, PullSource::Api).await?;
            scope.ask_for_review(Subject::Pull(pull.number)).await?;
        }
    }
    Ok(())
}
