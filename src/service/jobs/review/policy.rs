//! The config that a head is held to. It is the one at the target's tip, so that a pull request cannot excuse itself.

use anyhow::Result;

use super::candidate::Candidate;
use super::obstacle::Obstacle;
use crate::analysis::config::{Config, Unreviewed};
use crate::service::ids::CommitSha;
use crate::service::jobs::scope::Scope;
use crate::service::jobs::sides::parse_config;
use crate::service::jobs::{branch, tree};

pub struct Policy {
    /// Without one, nothing is reviewed.
    pub config: Result<Config, Obstacle>,
    pub unreviewed: Unreviewed,
}

pub async fn at(scope: &Scope<'_>, candidate: &Candidate, tip: &CommitSha) -> Result<Policy> {
    let text = tree::config_at(scope, tip).await?;
    let own = tree::config_at(scope, &candidate.head_sha).await?;
    let is_own_change = async || {
        let Some(fork_point) = branch::merge_base(scope, tip, &candidate.head_sha).await? else { return Ok(true) };
        anyhow::Ok(tree::config_at(scope, &fork_point).await? != own)
    };
    Ok(match (parse_config(text.as_deref()), parse_config(own.as_deref())) {
        (Ok(_), Err(error)) if is_own_change().await? => {
            Policy { config: Err(Obstacle::UnreadableConfig(error)), unreviewed: Unreviewed::Failure }
        }
        (Ok(config), _) => Policy { unreviewed: config.unreviewed, config: Ok(config) },
        (Err(error), own) => {
            // A broken config does not relax the last one that could be read, except for the change that mends it.
            let mends_it = own.is_ok() && is_own_change().await?;
            let baseline = scope.store.baseline(scope.id(), &candidate.base_branch).await?.filter(|_| !mends_it);
            let last = baseline.and_then(|baseline| parse_config(baseline.config.as_deref()).ok());
            Policy { config: Err(Obstacle::UnreadablePolicy(error)), unreviewed: last.unwrap_or_default().unreviewed }
        }
    })
}
