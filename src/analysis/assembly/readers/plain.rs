//! Finds the templates that no cloud assembly describes.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::assembly::artifact::Artifact;
use crate::analysis::assembly::root::Root;
use crate::analysis::error::InputError;
use crate::analysis::files::split_path;
use crate::analysis::template;

/// Every template outside the assemblies' folders, as a stack named after its path.
pub fn templates(
    artifact: &Arc<Artifact>,
    artifact_key: usize,
    assemblies: &BTreeSet<&str>,
) -> Result<Vec<Root>, InputError> {
    let files = &artifact.bundle.files;
    let mut found = Vec::new();
    for (path, source) in files {
        let (folder, name) = split_path(path);
        // Serverless Framework deploys a stub first, then the real template to the same stack.
        let is_stub = name == "cloudformation-template-create-stack.json"
            && files.contains_key(&format!("{folder}cloudformation-template-update-stack.json"));
        if assemblies.contains(folder) || is_stub || !template::may_be_template(source.text()) {
            continue;
        }
        match artifact.document(path) {
            Ok(document) if template::is_template(&document) => {
                let label = &path[..folder.len() + name.rfind('.').filter(|dot| *dot > 0).unwrap_or(name.len())];
                found.push(Root::new(path, label, artifact, artifact_key, artifact.template(path)?));
            }
            Err(error) if artifact.is_past_limit() || template::meant_as_template(source) => {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(found)
}
