//! A file that was a template and is emptied or no longer recognised cannot be deployed, so its stack stays as it was.
//! For the index and the timeline, the snapshot before lends its version of that file. Reviews compare what was uploaded.

use anyhow::Result;

use super::scope::Scope;
use crate::analysis::files::{COMMIT_FILE, MANIFEST, file_name, split_path};
use crate::analysis::template::describes_stack;
use crate::service::store::artifacts::StoredArtifact;
use crate::service::store::snapshots::Snapshot;

/// `earlier` is the completed snapshot before this one.
pub async fn completed(scope: &Scope<'_>, snapshot: &Snapshot, earlier: Option<&Snapshot>) -> Result<Snapshot> {
    let mut completed = snapshot.clone();
    for artifact in &mut completed.artifacts {
        let mut lenders = earlier.iter().flat_map(|earlier| &earlier.artifacts);
        if let Some(lender) = lenders.find(|old| old.is_namesake_of(artifact) && old.id != artifact.id) {
            *artifact = with_loans(scope, artifact.clone(), lender).await?;
        }
    }
    Ok(completed)
}

async fn with_loans(
    scope: &Scope<'_>,
    mut artifact: StoredArtifact,
    lender: &StoredArtifact,
) -> Result<StoredArtifact> {
    let (before, mut files) = (scope.store.listing(lender.id).await?, scope.store.listing(artifact.id).await?);
    let other_files = scope.store.other_files(artifact.id).await?;
    // An artifact that loses every template at once has more often been uploaded from a wrong path.
    let is_empty = files.keys().all(|path| file_name(path) == COMMIT_FILE);
    let changed: Vec<_> = before.iter().filter(|(path, hash)| files.get(*path) != Some(hash)).collect();
    for (path, hash) in changed {
        // A cloud assembly's manifest says which stacks there are.
        let is_listed = before.contains_key(&format!("{}{MANIFEST}", split_path(path).0));
        let is_lost = match files.contains_key(path) {
            _ if file_name(path) == COMMIT_FILE => false,
            _ if is_empty => true,
            _ if is_listed => false,
            true => !is_template(scope, &artifact, path).await? && is_template(scope, lender, path).await?,
            false => other_files.contains(path) && is_template(scope, lender, path).await?,
        };
        if is_lost {
            artifact.lent_files.push(path.clone());
            files.insert(path.clone(), hash.clone());
        }
    }
    if artifact.lent_files.is_empty() { Ok(artifact) } else { scope.store.derive_artifact(artifact, &files).await }
}

async fn is_template(scope: &Scope<'_>, artifact: &StoredArtifact, path: &str) -> Result<bool> {
    let file = scope.store.file_of(artifact.id, path).await?;
    scope.app.compute(move || Ok(describes_stack(&file.unpack()?))).await?
}
