//! Which templates are deployed as one. A nest is a root's template with those of its nested stacks.

use std::collections::BTreeSet;

use crate::analysis::eval::{Nesting, Stack};
use crate::analysis::seams::Estate;

/// Paths within an artifact.
pub type TemplatePaths = BTreeSet<String>;

/// What a tool synthesizes is left out: it writes parents and children to fit each other.
#[derive(Debug, Clone, Default)]
pub struct Nests(BTreeSet<TemplatePaths>);

impl Nests {
    pub(super) fn of(estate: &Estate) -> Self {
        let nest = |root: &Stack| {
            let (mut paths, mut stacks) = (TemplatePaths::new(), vec![root]);
            while let Some(stack) = stacks.pop() {
                paths.insert(stack.document().source.path.clone());
                stacks.extend(stack.nestings.iter().flat_map(Nesting::outcomes).map(AsRef::as_ref));
            }
            paths
        };
        Self(estate.roots.iter().filter(|root| !root.is_synthesized()).map(|root| nest(root)).collect())
    }

    /// Returns those of the paths that are templates, whether or not they nest any other.
    pub fn templates_among<'a>(&'a self, paths: &'a TemplatePaths) -> impl Iterator<Item = &'a String> {
        self.0.iter().flatten().filter(|path| paths.contains(*path))
    }

    /// Returns each nest of several templates that holds one of the paths.
    pub fn holding<'a>(&'a self, paths: &'a TemplatePaths) -> impl Iterator<Item = &'a TemplatePaths> {
        self.0.iter().filter(|nest| nest.len() > 1 && !nest.is_disjoint(paths))
    }
}
