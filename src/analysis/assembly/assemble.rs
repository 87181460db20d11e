//! Runs every reader over the artifacts of a side.

use std::sync::Arc;

use super::artifact::Artifact;
use super::readers::declared::{self, NestedPaths};
use super::readers::{cdk, plain};
use super::root::{Assembly, check_size};
use crate::analysis::config::Config;
use crate::analysis::error::InputError;
use crate::analysis::files::Bundle;

pub fn assemble(bundles: Vec<Bundle>, config: &Config, nested_paths: NestedPaths<'_>) -> Result<Assembly, InputError> {
    let mut assembly = Assembly::default();
    let side_nodes = Arc::default();
    let mut templates = Vec::new();
    for (number, bundle) in bundles.into_iter().enumerate() {
        let artifact = Arc::new(Artifact::new(bundle, config.templates.clone(), Arc::clone(&side_nodes)));
        let assembly_folders = cdk::add_stacks(&artifact, number, &mut assembly.roots)?;
        templates.extend(plain::templates(&artifact, number, &assembly_folders)?);
        check_size(assembly.roots.iter().chain(&templates))?;
    }
    declared::add_stacks(templates, &config.stacks, nested_paths, &mut assembly);
    check_size(&assembly.roots)?;
    Ok(assembly)
}
