//! What became of a repository's exports between two baselines.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::outside::{Link, LinkKind};
use crate::service::model::ExportChange;
use crate::service::store::links::ExportEvent;

/// A stack is known by its account, its region and its name.
type StackKey<'a> = (&'a Option<String>, &'a Option<String>, &'a str);

fn stack_key(link: &Link) -> StackKey<'_> {
    (&link.account, &link.region, &link.stack)
}

fn exports(links: &BTreeSet<Link>) -> BTreeMap<(StackKey<'_>, &str), &Link> {
    links
        .iter()
        .filter(|link| link.kind == LinkKind::Export)
        .map(|link| ((stack_key(link), link.name.as_str()), link))
        .collect()
}

/// A new name with the value of one that its stack dropped counts as a rename.
pub fn events<'a>(before: &'a BTreeSet<Link>, after: &'a BTreeSet<Link>) -> Vec<ExportEvent<'a>> {
    let (before, after) = (exports(before), exports(after));
    let mut gone: BTreeMap<_, Vec<&Link>> = BTreeMap::new();
    for (_, link) in before.iter().filter(|(key, _)| !after.contains_key(key)) {
        gone.entry((stack_key(link), &link.value)).or_default().push(link);
    }
    let mut events = Vec::new();
    for (key, &link) in &after {
        let (change, former) = match before.get(key) {
            Some(old) if old.value == link.value => continue,
            Some(_) => (ExportChange::Changed, None),
            None => {
                match gone.get_mut(&(stack_key(link), &link.value)).filter(|_| link.value.is_some()).and_then(Vec::pop)
                {
                    Some(old) => (ExportChange::Renamed, Some(old.name.as_str())),
                    None => (ExportChange::Added, None),
                }
            }
        };
        events.push(ExportEvent { change, link, former_name: former });
    }
    events.extend(gone.into_values().flatten().map(|link| ExportEvent {
        change: ExportChange::Removed,
        link,
        former_name: None,
    }));
    events
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exported(pairs: &[(&str, &str)]) -> BTreeSet<Link> {
        let link = |(name, value): &(&str, &str)| Link {
            kind: LinkKind::Export,
            name: (*name).to_owned(),
            account: None,
            region: None,
            stack: "network".to_owned(),
            value: Some((*value).to_owned()),
            certain: true,
        };
        pairs.iter().map(link).collect()
    }

    #[test]
    fn tells_the_four_changes_apart() {
        let before = exported(&[("kept", "${A}"), ("old", "${B}"), ("moving", "${C}"), ("dropped", "${D}")]);
        let after = exported(&[("kept", "${A}"), ("new", "${B}"), ("moving", "${E}"), ("fresh", "${F}")]);
        let seen: Vec<_> = events(&before, &after)
            .iter()
            .map(|event| (event.change, event.link.name.as_str(), event.former_name))
            .collect();
        let expected = [
            (ExportChange::Added, "fresh", None),
            (ExportChange::Changed, "moving", None),
            (ExportChange::Renamed, "new", Some("old")),
            (ExportChange::Removed, "dropped", None),
        ];
        assert_eq!(seen, expected);
    }
}
