//! What became of a repository's exports between two baselines.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::outside::{Link, LinkKind};
use crate::service::store::links::ExportEvent;

type Place<'a> = (&'a Option<String>, &'a Option<String>, &'a str);

fn place(link: &Link) -> Place<'_> {
    (&link.account, &link.region, &link.stack)
}

fn exports(links: &BTreeSet<Link>) -> BTreeMap<(Place<'_>, &str), &Link> {
    links.iter().filter(|it| it.kind == LinkKind::Export).map(|it| ((place(it), it.name.as_str()), it)).collect()
}

pub fn events<'a>(before: &'a BTreeSet<Link>, after: &'a BTreeSet<Link>) -> Vec<ExportEvent<'a>> {
    let (before, after) = (exports(before), exports(after));
    let mut gone: BTreeMap<_, Vec<&Link>> = BTreeMap::new();
    for (_, link) in before.iter().filter(|(key, _)| !after.contains_key(key)) {
        gone.entry((place(link), &link.value)).or_default().push(link);
    }
    let mut events = Vec::new();
    for (key, &link) in &after {
        let (change, former) = match before.get(key) {
            Some(old) if old.value == link.value => continue,
            Some(_) => ("changed", None),
            None => match gone.get_mut(&(place(link), &link.value)).filter(|_| link.value.is_some()).and_then(Vec::pop)
            {
                Some(old) => ("renamed", Some(old.name.as_str())),
                None => ("added", None),
            },
        };
        events.push(ExportEvent { change, link, former_name: former });
    }
    events.extend(gone.into_values().flatten().map(|link| ExportEvent { change: "removed", link, former_name: None }));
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
        let seen: Vec<_> =
            events(&before, &after).iter().map(|it| (it.change, it.link.name.as_str(), it.former_name)).collect();
        let expected = [
            ("added", "fresh", None),
            ("changed", "moving", None),
            ("renamed", "new", Some("old")),
            ("removed", "dropped", None),
        ];
        assert_eq!(seen, expected);
    }
}
