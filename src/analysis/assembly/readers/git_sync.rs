//! The deployment files of CloudFormation's Git sync. Each has a template and values, and no name, account or region.

use super::declaration::{Declaration, Reading, text_of};
use crate::analysis::assembly::deployment::{Argument, Deployment, FileLine, Tool};
use crate::analysis::error::InputError;
use crate::analysis::files::split_path;
use crate::analysis::files::tools::{GIT_SYNC_KEY, is_surely_git_sync};
use crate::analysis::template::Kind;

pub fn read(reading: &mut Reading<'_>) -> Result<(), InputError> {
    let artifact = reading.artifact.clone();
    for (path, source) in artifact.bundle.files.iter().filter(|(_, source)| !source.is_on_disk()) {
        if !source.text().contains(GIT_SYNC_KEY) {
            continue;
        }
        let file = match artifact.document(path) {
            Ok(file) => file,
            Err(error) => {
                if is_surely_git_sync(source) {
                    reading.skip(path, error)?;
                }
                continue;
            }
        };
        let Some(wanted) = file.root().text_at(GIT_SYNC_KEY) else { continue };
        // The path starts at the repository's root, which may lie above the artifact or anywhere in it.
        let folder = split_path(path).0;
        let above = folder.rmatch_indices('/').map(|(slash, _)| &folder[..slash]);
        let mut roots = [""].into_iter().chain(above);
        // A deployment file may have its template's name.
        let is_another = |found: &String| found != path;
        let template = roots.find_map(|root| artifact.bundle.find(root, wanted).filter(is_another));
        let template = template.or_else(|| artifact.path_like(wanted).filter(is_another));

        let mut deployment = Deployment { is_complete: true, ..Deployment::new(Tool::GitSync, path) };
        deployment.stage = Some(folder.to_owned());
        for node in file
            .root()
            .get("parameters")
            .filter(|map| map.kind() == Kind::Map)
            .into_iter()
            .flat_map(|map| map.children())
        {
            let argument = Argument::new(Some(text_of(node)), Some(FileLine::of(node)));
            reading.spend(argument.cost(node.key()))?;
            deployment.arguments.insert(node.key().to_owned(), argument);
        }
        reading.declarations.push(Declaration::new(deployment, template.as_deref().unwrap_or(wanted)));
    }
    Ok(())
}
