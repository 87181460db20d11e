//! Templates that have one path in two artifacts. They are two builds of one app, or two stacks that need two labels.

use std::collections::{BTreeMap, BTreeSet};

use super::root::Root;
use crate::analysis::files::split_path;
use crate::analysis::template::Node;

/// How many earlier templates of its path one is compared with.
const MOST_COMPARED: usize = 50;

/// Puts the artifact's name in front of a label that another artifact uses for another stack.
pub fn tell_apart(templates: &mut [Root]) {
    let mut by_label: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    if templates.windows(2).any(|two| two[0].artifact_key != two[1].artifact_key) {
        (0..templates.len()).for_each(|index| by_label.entry(templates[index].label.clone()).or_default().push(index));
    }
    by_label.retain(|_, namesakes| namesakes.len() > 1);
    // Two artifacts are builds of one app if at least half of the templates that they share are alike.
    let mut balance: BTreeMap<(usize, usize), isize> = BTreeMap::new();
    for namesakes in by_label.values() {
        let outlines: Vec<_> =
            namesakes.iter().map(|index| (&templates[*index], Outline::of(&templates[*index]))).collect();
        for (position, (later, outline)) in outlines.iter().enumerate() {
            for (earlier, other) in outlines[..position].iter().take(MOST_COMPARED) {
                *balance.entry((earlier.artifact_key, later.artifact_key)).or_default() += outline.likeness(other);
            }
        }
    }
    for namesakes in by_label.values() {
        // Each template stands for the app of the first artifact that is a build like its own.
        let app_of = |index: &usize| {
            let own = templates[*index].artifact_key;
            let is_same_app = |other: &&usize| {
                let other = templates[**other].artifact_key;
                other == own || balance.get(&(other, own)).is_some_and(|balance| *balance >= 0)
            };
            *namesakes.iter().take(MOST_COMPARED).find(is_same_app).unwrap_or(index)
        };
        let apps: Vec<_> = namesakes.iter().map(app_of).collect();
        let firsts: BTreeSet<_> = apps.iter().copied().collect();
        if firsts.len() > 1 {
            let prefixes = distinct_names(firsts.iter().map(|first| &templates[*first]).collect());
            let prefixes: BTreeMap<_, _> = firsts.into_iter().zip(prefixes).collect();
            for (index, app) in namesakes.iter().zip(apps) {
                templates[*index].label = format!("{}/{}", prefixes[&app], templates[*index].label);
            }
        }
    }
}

/// For each root, the shortest name that tells its artifact from the others'.
fn distinct_names(roots: Vec<&Root>) -> Vec<String> {
    let container = |root: &Root| {
        let name = root.artifact.bundle.name.as_str();
        name.strip_suffix(root.path()).unwrap_or(name).trim_end_matches(".zip").trim_end_matches('/').to_owned()
    };
    let last_step = |root: &Root| split_path(&container(root)).1.to_owned();
    let workflow = |root: &Root| split_path(root.artifact.bundle.workflow.as_deref().unwrap_or_default()).1.to_owned();
    let namings: [&dyn Fn(&Root) -> String; 3] = [&last_step, &workflow, &container];
    let mut named = namings.iter().map(|naming| roots.iter().map(|root| naming(root)).collect::<Vec<_>>());
    let are_distinct = |names: &Vec<String>| names.iter().collect::<BTreeSet<_>>().len() == names.len();
    named
        .find(are_distinct)
        .unwrap_or_else(|| roots.iter().map(|root| format!("{}-{}", container(root), root.artifact_key + 1)).collect())
}

/// What stays the same from one build of a template to another.
struct Outline<'a> {
    entries: BTreeSet<(&'a str, Option<&'a str>)>,
    /// The names as they are written.
    exports: BTreeSet<String>,
    imports: BTreeSet<String>,
}

impl<'a> Outline<'a> {
    fn of(root: &'a Root) -> Self {
        let names = root.document.section("Outputs").filter_map(|output| output.get("Export")?.get("Name"));
        let (exports, mut imports) = (names.map(|name| name.to_json().to_string()).collect(), BTreeSet::new());
        let mut last = None;
        root.document.root().walk(&mut |node| {
            if node.key() == "Fn::ImportValue" && !last.is_some_and(|outer: Node<'_>| outer.contains(node.id())) {
                imports.insert(node.to_json().to_string());
                last = Some(node);
            }
        });
        Self { entries: entries(root), exports, imports }
    }

    /// 1 if the two are alike, -1 if they are not, and 0 if one has nothing to go by.
    fn likeness(&self, other: &Self) -> isize {
        let shared = self.entries.intersection(&other.entries).count();
        let are_linked = !self.imports.is_disjoint(&other.exports) || !self.exports.is_disjoint(&other.imports);
        let is_like = self.imports.is_empty() == other.imports.is_empty()
            && 3 * shared >= 2 * self.entries.len().max(other.entries.len());
        match is_like && !are_linked {
            _ if self.entries.is_empty() || other.entries.is_empty() => 0,
            true => 1,
            false => -1,
        }
    }
}

/// The ids of a template's resources, each with its type, and of its outputs.
pub fn entries(root: &Root) -> BTreeSet<(&str, Option<&str>)> {
    let entries = root.document.section("Resources").chain(root.document.section("Outputs"));
    entries.map(|entry| (entry.key(), entry.text_at("Type"))).collect()
}
