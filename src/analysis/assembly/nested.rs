//! Finds the file that a nested stack's URL stands for.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Deserialize;

use super::artifact::Artifact;
use crate::analysis::files::{join_path, split_path};
use crate::analysis::template::Node;

/// `parent` is the path of the template that has the `resource`; unknown parts of `url` are written as in `Fn::Sub`.
pub fn nested_template(artifact: &Artifact, parent: &str, resource: Node<'_>, url: &str) -> Option<String> {
    let folder = split_path(parent).0;
    let present =
        |folder: &str, path: &str| join_path(folder, path).filter(|joined| artifact.bundle.files.contains_key(joined));
    let by_metadata = || present(folder, resource.get("Metadata")?.text_at("aws:asset:path")?);
    let by_prefix = || {
        // In reverse order, the longest prefix comes first.
        let mut prefixes = artifact.prefixes.iter().rev();
        prefixes.find_map(|(prefix, folder)| present(folder, url.strip_prefix(prefix)?.split('?').next()?))
    };
    let relative = || present(folder, url).filter(|_| !url.contains("://"));
    let by_hash = || {
        let hash = split_path(url).1.strip_suffix(".json").filter(|hash| hash.len() == 64)?;
        let paths = artifact.assets.get_or_init(|| assets(artifact)).get(hash)?;
        paths.iter().find(|path| split_path(path).0 == folder).or(paths.first()).cloned()
    };
    by_metadata().or_else(by_prefix).or_else(relative).or_else(by_hash)
}

/// The artifact's files that CDK's asset manifests list, by hash.
fn assets(artifact: &Artifact) -> HashMap<String, Vec<String>> {
    #[derive(Deserialize)]
    struct Manifest {
        files: BTreeMap<String, Asset>,
    }
    #[derive(Deserialize)]
    struct Asset {
        source: Origin,
    }
    #[derive(Deserialize)]
    struct Origin {
        path: Option<String>,
    }
    let (files, mut assets) = (&artifact.bundle.files, HashMap::<_, Vec<_>>::default());
    for (path, source) in files.iter().filter(|(path, _)| path.ends_with(".assets.json")) {
        for (hash, asset) in
            serde_json::from_str::<Manifest>(source.text()).into_iter().flat_map(|manifest| manifest.files)
        {
            let file = asset.source.path.and_then(|file| join_path(split_path(path).0, &file));
            if let Some(file) = file.filter(|file| files.contains_key(file)) {
                assets.entry(hash).or_default().push(file);
            }
        }
    }
    assets
}
