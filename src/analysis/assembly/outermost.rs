//! Tells the templates that are root stacks from those that another nests.

use std::collections::{BTreeMap, BTreeSet};

use super::guess::{Evidence, Guess};
use super::root::Root;

/// What a root's template leads to, under any condition and at any depth.
#[derive(Debug, Clone, Default)]
pub struct Discovery {
    pub paths: BTreeSet<String>,
    /// Also those that do not hold.
    pub guesses: BTreeMap<Guess, Evidence>,
}

/// Only evaluation can discover, and that is a later layer.
pub type Discover<'a> = &'a dyn Fn(&Root) -> Discovery;

/// The templates that no root leads to, and the guesses of all roots. Of templates that nest only each other, the first
/// stays.
pub fn outermost(
    templates: Vec<Root>,
    declared: &[Root],
    discover: Discover<'_>,
) -> (Vec<Root>, BTreeMap<Guess, Evidence>) {
    let identity = |root: &Root| (root.artifact_key, root.path().to_owned());
    let reached_by = |root: &Root, found: &Discovery| -> Vec<_> {
        found.paths.iter().filter(|path| *path != root.path()).map(|path| (root.artifact_key, path.clone())).collect()
    };
    let (mut reached, mut guesses) = (BTreeSet::new(), BTreeMap::new());
    for root in declared {
        let found = discover(root);
        reached.extend(reached_by(root, &found));
        guesses.extend(found.guesses);
    }

    // A template that is tried by itself lacks the prefix that its parent passes, so what it finds counts only if it
    // turns out to be a root.
    let (mut nested, mut tried) = (reached.clone(), Vec::new());
    for template in &templates {
        let found = (!nested.contains(&identity(template))).then(|| discover(template));
        nested.extend(found.iter().flat_map(|found| reached_by(template, found)));
        tried.push(found);
    }
    let mut order: Vec<_> = (0..templates.len()).collect();
    order.sort_by_cached_key(|index| (nested.contains(&identity(&templates[*index])), tried[*index].is_none()));
    let mut stays = vec![false; templates.len()];
    for index in order {
        let template = &templates[index];
        if !reached.contains(&identity(template)) {
            let found = tried[index].take().unwrap_or_else(|| discover(template));
            reached.extend(reached_by(template, &found));
            guesses.extend(found.guesses);
            stays[index] = true;
        }
    }
    (templates.into_iter().zip(stays).filter_map(|(template, stays)| stays.then_some(template)).collect(), guesses)
}
