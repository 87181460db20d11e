//! The files in a commit's `.github` folder.
//!
//! GitHub answers 404 both for a file that is not there and when it has a fault. So a file counts as absent only if the
//! listing of its folder lacks it. Listings and contents are cached by their hashes, so a commit costs one request.

use anyhow::Result;

use super::scope::Scope;
use crate::analysis::limits;
use crate::service::github::repos::{Content, TreeEntry};
use crate::service::ids::CommitSha;

const FOLDER: &str = ".github";
pub const CONFIG_PATH: &str = ".github/stackseam.yml";
pub const WORKFLOWS: &str = ".github/workflows/";
const SYMBOLIC_LINK: &str = "120000";

pub async fn find(scope: &Scope<'_>, commit: &CommitSha, path: &str) -> Result<Option<TreeEntry>> {
    let (mut tree, mut rest) = (commit.to_string(), path);
    loop {
        let is_top = rest == path;
        let list = async {
            let mut entries = scope.api.entries(&tree).await?;
            entries.retain(|entry| !is_top || entry.path.starts_with(FOLDER));
            anyhow::Ok(entries)
        };
        let entries = scope.cached(format!("entries {tree}"), list).await?;
        let below = |entry: &TreeEntry| rest.strip_prefix(&entry.path)?.strip_prefix('/');
        if let Some(entry) = entries.iter().find(|entry| entry.path == rest) {
            return Ok(Some(entry.clone()));
        }
        let Some(next) = entries.iter().find_map(|entry| Some((entry.sha.clone(), below(entry)?))) else {
            return Ok(None);
        };
        (tree, rest) = next;
    }
}

/// Returns the config's text at a commit.
pub async fn config_at(scope: &Scope<'_>, commit: &CommitSha) -> Result<Option<Vec<u8>>> {
    let Some(entry) = find(scope, commit, CONFIG_PATH).await? else { return Ok(None) };
    // A link keeps its hash when the file that it leads to changes.
    let version = if entry.mode == SYMBOLIC_LINK { commit.as_str() } else { &entry.sha };
    Ok(match scope.cached(format!("content {version}"), scope.api.file(commit.as_str(), CONFIG_PATH)).await? {
        Content::NoFile => None,
        Content::Text(text) => Some(text.into_bytes()),
        // These bytes stand in for the file, so that parsing refuses it for its size.
        Content::TooLarge => Some(vec![b' '; limits::CONFIG_BYTES + 1]),
    })
}
