//! The files that differ between two builds, and the names by which an edit to a nest finds the pull requests that it meets.
//!
//! Two edits meet if one is to a template that the other has in an edited nest. So a pull request watches its edits under one
//! prefix and its nests under another, and a push announces its own the other way round.

use std::collections::BTreeSet;

use anyhow::Result;

use super::scope::Scope;
use crate::analysis::{ArtifactFile, ArtifactFiles, Nests};
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::derived_artifacts::Listing;

/// No export, output or key has a name that starts with a space.
const EDITED_BY_PULL: &str = " edited:";
const NESTED_BY_PULL: &str = " nested:";

/// One workflow may build pushes and another pull requests, so the name alone will do.
pub fn counterpart<'a>(artifact: &StoredArtifact, others: &'a [StoredArtifact]) -> Option<&'a StoredArtifact> {
    let namesake = others.iter().find(|other| other.is_namesake_of(artifact));
    namesake.or_else(|| others.iter().find(|other| other.name == artifact.name))
}

/// Returns the paths that were added, changed or deleted.
pub fn changed_paths<'a>(before: &'a Listing, after: &'a Listing) -> BTreeSet<&'a String> {
    before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect()
}

/// Returns the files that were added, changed or deleted. An artifact that `after` lacks counts as unchanged.
pub async fn between(scope: &Scope<'_>, before: &[StoredArtifact], after: &[StoredArtifact]) -> Result<ArtifactFiles> {
    let mut files = ArtifactFiles::new();
    for artifact in after {
        let old = match counterpart(artifact, before) {
            Some(old) if old.id == artifact.id => continue,
            Some(old) => scope.store.listing(old.id).await?,
            None => Listing::new(),
        };
        let new = scope.store.listing(artifact.id).await?;
        files.extend(changed_paths(&old, &new).into_iter().map(|path| ArtifactFile::new(&artifact.name, path)));
    }
    Ok(files)
}

fn watch(prefix: &str, file: &ArtifactFile) -> String {
    format!("{prefix}{}/{}", file.artifact, file.path)
}

pub fn watched(nests: &Nests, edited: &ArtifactFiles) -> Vec<String> {
    let own = nests.templates_among(edited).map(|file| watch(EDITED_BY_PULL, file));
    own.chain(nests.holding(edited).flatten().map(|file| watch(NESTED_BY_PULL, file))).collect()
}

pub fn announced(nests: &Nests, edited: &ArtifactFiles) -> Vec<String> {
    let own = edited.iter().map(|file| watch(NESTED_BY_PULL, file));
    own.chain(nests.holding(edited).flatten().map(|file| watch(EDITED_BY_PULL, file))).collect()
}
