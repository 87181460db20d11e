//! Finds the file that a nested stack's URL stands for.

use serde_json::Value;

use super::Artifact;
use crate::analysis::bundle::{join_path, split_path};
use crate::analysis::template::Node;

/// `holder` is the path of the template that has the `resource`; unknown parts of `url` are written as in `Fn::Sub`.
pub fn nested_template(artifact: &Artifact, holder: &str, resource: Node<'_>, url: &str) -> Option<String> {
    let folder = split_path(holder).0;
    let present =
        |folder: &str, path: &str| join_path(folder, path).filter(|it| artifact.bundle.files.contains_key(it));
    let by_metadata = || present(folder, resource.get("Metadata")?.text_at("aws:asset:path")?);
    let by_prefix = || {
        // In reverse order, the longest prefix comes first.
        let mut prefixes = artifact.prefixes.iter().rev();
        prefixes.find_map(|(prefix, folder)| present(folder, url.strip_prefix(prefix)?.split('?').next()?))
    };
    let relative = || present(folder, url).filter(|_| !url.contains("://"));
    let by_hash = || {
        let hash = split_path(url).1.strip_suffix(".json").filter(|hash| hash.len() == 64)?;
        let files = artifact.bundle.files.range(folder.to_owned()..).take_while(|(path, _)| path.starts_with(folder));
        files.filter(|(path, source)| path.ends_with(".assets.json") && source.text.contains(hash)).find_map(
            |(path, source)| {
                let assets: Value = serde_json::from_str(&source.text).ok()?;
                present(split_path(path).0, assets["files"][hash]["source"]["path"].as_str()?)
            },
        )
    };
    by_metadata().or_else(by_prefix).or_else(relative).or_else(by_hash)
}
