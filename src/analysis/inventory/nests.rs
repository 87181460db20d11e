//! Which templates are deployed as one. A nest is a root's template with those of its nested stacks.

use std::collections::BTreeSet;

use crate::analysis::eval::{Nesting, Stack};
use crate::analysis::seams::Estate;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ArtifactFile {
    pub artifact: String,
    pub path: String,
}

impl ArtifactFile {
    pub fn new(artifact: &str, path: &str) -> Self {
        Self { artifact: artifact.to_owned(), path: path.to_owned() }
    }
}

pub type ArtifactFiles = BTreeSet<ArtifactFile>;

/// What a tool synthesizes is left out: it writes parents and children to fit each other.
pub struct Nests(BTreeSet<ArtifactFiles>);

impl Nests {
    pub(super) fn of(estate: &Estate) -> Self {
        let nest = |root: &Stack| {
            let (mut files, mut stacks) = (ArtifactFiles::new(), vec![root]);
            while let Some(stack) = stacks.pop() {
                files.insert(ArtifactFile::new(&root.root().artifact.bundle.name, &stack.document().source.path));
                stacks.extend(stack.nestings.iter().flat_map(Nesting::outcomes).map(AsRef::as_ref));
            }
            files
        };
        Self(estate.roots.iter().filter(|root| !root.is_synthesized()).map(|root| nest(root)).collect())
    }

    /// Returns those of the files that are templates, whether or not they nest any other.
    pub fn templates_among<'a>(&'a self, files: &'a ArtifactFiles) -> impl Iterator<Item = &'a ArtifactFile> {
        self.0.iter().flatten().filter(|file| files.contains(*file))
    }

    /// Returns each nest of several templates that holds one of the files.
    pub fn holding<'a>(&'a self, files: &'a ArtifactFiles) -> impl Iterator<Item = &'a ArtifactFiles> {
        self.0.iter().filter(|nest| nest.len() > 1 && nest.iter().any(|file| files.contains(file)))
    }
}
