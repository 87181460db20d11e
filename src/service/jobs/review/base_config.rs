//! The head's stacks as the base's config places them.
//!
//! A config describes stacks and deploys none. A pull request that gives a stack another name, account or region there
//! may well be deployed over the old stack all the same, so it must pass that way too.

use std::collections::BTreeMap;

use crate::analysis::config::StackConfig;

/// The files of a side's artifacts.
pub struct Paths(pub Vec<String>);

impl Paths {
    /// The config may give a template's path with more folders or fewer than the artifact does.
    fn have(&self, template: &str) -> bool {
        self.0.iter().any(|path| ends_with(path, template) || ends_with(template, path))
    }
}

fn ends_with(path: &str, end: &str) -> bool {
    path.strip_suffix(end.trim_start_matches("./")).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

fn place(entry: &StackConfig) -> (&String, &Option<String>, &Option<String>, &Option<String>) {
    (&entry.template, &entry.name, &entry.account, &entry.region)
}

/// Whether the two configs name the same stacks and put them in the same places.
pub fn agree(base: &[StackConfig], head: &[StackConfig]) -> bool {
    let [mut base, mut head] = [base, head].map(|entries| entries.iter().map(place).collect::<Vec<_>>());
    base.sort();
    head.sort();
    base == head
}

/// Returns the head's entries, with each stack where the base has it. Its other keys stay the head's.
pub fn placed_as_before(base: &[StackConfig], head: &[StackConfig], paths: [&Paths; 2]) -> Vec<StackConfig> {
    let [in_base, in_head] = paths;
    let mut free: Vec<_> = head.iter().collect();
    let mut partners = vec![None; base.len()];
    let ways: [&dyn Fn(&StackConfig, &StackConfig) -> bool; 4] = [
        &|old, new| place(old) == place(new),
        &|old, new| old.name.is_some() && old.name == new.name && old.template == new.template,
        &|old, new| old.name.is_some() && old.name == new.name && !in_head.have(&old.template),
        &|old, new| old.template == new.template,
    ];
    for is_same in ways {
        for (old, partner) in base.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = free.iter().position(|new| is_same(old, new)).map(|place| free.remove(place));
        }
    }
    let pairs = || base.iter().zip(partners.iter().copied());
    let mut entries: Vec<_> =
        pairs().map(|(old, new)| new.map_or_else(|| old.clone(), |new| moved_back(old, new))).collect();

    // A template without an entry is paired by its content, so it is left bare if it may be one that has lost its entry.
    let has_orphan = pairs().any(|(old, new)| new.is_none() && !in_head.have(&old.template));
    for new in &free {
        let is_only_entry = || head.iter().filter(|other| other.template == new.template).count() == 1;
        if base.iter().any(|old| old.template == new.template) || !in_base.have(&new.template) && !has_orphan {
            entries.push((*new).clone());
        } else if is_only_entry() {
            entries.push(StackConfig { name: None, account: None, region: None, ..(*new).clone() });
        }
    }
    let former_names: BTreeMap<_, _> =
        pairs().filter_map(|(old, new)| new?.name.as_ref().zip(old.name.as_ref())).collect();
    for name in entries.iter_mut().flat_map(|entry| &mut entry.depends_on) {
        *name = former_names.get(name).map_or_else(|| name.clone(), |former| (*former).clone());
    }
    entries
}

/// A stack that moves may get other parameters for its new place, and those are not meant for the old one.
fn moved_back(old: &StackConfig, new: &StackConfig) -> StackConfig {
    let mut entry =
        StackConfig { name: old.name.clone(), account: old.account.clone(), region: old.region.clone(), ..new.clone() };
    let differs = |was: &Option<String>, is: &Option<String>| was.is_some() && was != is;
    if differs(&old.name, &new.name) || differs(&old.account, &new.account) || differs(&old.region, &new.region) {
        entry.parameters.extend(old.parameters.clone());
        entry.parameters_file = old.parameters_file.clone().or(entry.parameters_file);
    }
    entry
}
