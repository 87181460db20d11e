//! Finds the templates that no cloud assembly describes.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::assembly::artifact::Artifact;
use crate::analysis::assembly::root::Root;
use crate::analysis::error::InputError;
use crate::analysis::files::{split_path, without_extension};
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
        if assemblies.contains(folder)
            || is_stub
            || name.ends_with(".toml")
            || !template::may_be_template(source.text())
        {
            continue;
        }
        let document = artifact.document(path);
        if !artifact.is_past_limit()
            && let Some(error) = template::odd_space(path, source.text(), document.as_deref().ok())
        {
            return Err(source.illustrate(error.within(&artifact.bundle.name)));
        }
        match document {
            Ok(document) if template::is_template(&document) => {
                found.push(Root::new(path, without_extension(path), artifact, artifact_key, artifact.template(path)?));
            }
            Err(error) if artifact.is_past_limit() || template::meant_as_template(source) => {
                return Err(source.illustrate(error));
            }
            _ => {}
        }
    }
    Ok(found)
}
