//! The direction of imports, for every module of the crate.
//!
//! An import counts between the two modules at which the paths of the user and the used part. So a use of
//! `analysis::eval::Stack` in `analysis::rules::types` is one of `eval` by `rules`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::graphmap::DiGraphMap;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// In each of these folders, a module uses only those before it. The lists of the crate and the analysis are complete.
const ORDERS: [(&str, &[&str]); 3] = [
    ("crate", &["analysis", "repository", "render", "service", "cli"]),
    (
        "crate::analysis",
        &[
            "limits",
            "text",
            "budget",
            "excerpt",
            "error",
            "report",
            "template",
            "schema",
            "files",
            "config",
            "base_config",
            "language",
            "assembly",
            "eval",
            "seams",
            "deploy",
            "outside",
            "rules",
            "plan",
            "side",
            "inventory",
            "compare",
            "timeline",
        ],
    ),
    (
        "crate::service",
        &[
            "ids",
            "model",
            "run",
            "job",
            "address",
            "settings",
            "secret",
            "metrics",
            "memory",
            "shutdown",
            "store",
            "github",
            "postgres",
            "app",
            "registration",
            "publish",
            "jobs",
            "http",
            "serve",
            "doctor",
            "amend",
        ],
    ),
];

type Module = Vec<String>;

/// The text of each module, up to its unit tests.
fn sources() -> BTreeMap<Module, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let module = |path: &Path| {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let steps = relative.iter().map(|step| step.to_str().unwrap()).filter(|step| !["mod", "lib"].contains(step));
        std::iter::once("crate").chain(steps).map(str::to_owned).collect::<Module>()
    };
    let code =
        |path: &Path| std::fs::read_to_string(path).unwrap().split("#[cfg(test)]\nmod tests {").take(1).collect();
    let files = files.filter(|path| !path.ends_with("tests.rs") && *path != root.join("main.rs"));
    files.map(|path| (module(&path), code(&path))).collect()
}

/// Every path in the tokens that starts with `crate` or `super`, also inside macros, with `use` trees spelled out.
fn paths(tokens: TokenStream, prefix: &[String], found: &mut Vec<Vec<String>>) {
    let (mut path, mut colons) = (prefix.to_vec(), if prefix.is_empty() { 0 } else { 2 });
    let finish = |path: &mut Vec<String>, found: &mut Vec<Vec<String>>| {
        let whole = std::mem::replace(path, prefix.to_vec());
        if whole.len() > prefix.len().max(1) && ["crate", "super"].contains(&whole[0].as_str()) {
            found.push(whole);
        }
    };
    for token in tokens {
        match &token {
            TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
            TokenTree::Group(tree) if colons == 2 && tree.delimiter() == Delimiter::Brace => {
                paths(tree.stream(), &std::mem::replace(&mut path, prefix.to_vec()), found);
            }
            TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
            other => {
                finish(&mut path, found);
                match other {
                    TokenTree::Ident(name) => path.push(name.to_string()),
                    TokenTree::Group(group) => paths(group.stream(), &[], found),
                    _ => {}
                }
            }
        }
        if !matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') {
            colons = 0;
        }
    }
    finish(&mut path, found);
}

/// Pairs of a module and one that it names.
fn uses(sources: &BTreeMap<Module, String>) -> BTreeSet<(&Module, Module)> {
    let mut uses = BTreeSet::new();
    for (user, text) in sources {
        let mut found = Vec::new();
        paths(text.parse().unwrap(), &[], &mut found);
        for path in found {
            let ups = path.iter().take_while(|step| *step == "super").count();
            let mut used = if ups > 0 { [&user[..user.len() - ups], &path[ups..]].concat() } else { path };
            while !sources.contains_key(&used) {
                used.pop();
            }
            uses.insert((user, used));
        }
    }
    uses
}

fn faults(sources: &BTreeMap<Module, String>) -> BTreeSet<String> {
    let (uses, mut faults) = (uses(sources), BTreeSet::new());
    let mut folders: BTreeMap<String, DiGraphMap<&str, ()>> = BTreeMap::new();
    for (user, used) in uses.iter().filter(|(user, used)| !used.starts_with(user)) {
        let (user_name, shared) =
            (user.join("::"), user.iter().zip(used).take_while(|(one, other)| one == other).count());
        let Some(sibling) = used.get(shared) else {
            faults.insert(format!("{user_name} uses {}, which contains it", used.join("::")));
            continue;
        };
        let folder = user[..shared].join("::");
        let order = ORDERS.iter().find(|(name, _)| *name == folder).map_or(&[][..], |(_, order)| order);
        let [from, to] = [&user[shared], sibling].map(|name| order.iter().position(|listed| listed == name));
        if from.zip(to).is_some_and(|(from, to)| from < to) {
            faults.insert(format!("{user_name} uses {sibling}, which comes after it"));
        }
        folders.entry(folder).or_default().add_edge(&user[shared], sibling, ());
    }
    for (folder, graph) in &folders {
        for mut cycle in petgraph::algo::kosaraju_scc(graph).into_iter().filter(|group| group.len() > 1) {
            cycle.sort_unstable();
            faults.insert(format!("in {folder}, {} use each other", cycle.join(" and ")));
        }
    }
    faults
}

#[test]
fn no_import_points_up_or_lies_on_a_cycle() {
    assert_eq!(faults(&sources()), BTreeSet::new());
}

#[test]
fn every_module_of_the_crate_and_the_analysis_has_its_place_in_the_order() {
    let sources = sources();
    for (folder, order) in &ORDERS[..2] {
        let children = sources.keys().filter_map(|module| module.split_last());
        let children = children.filter(|(_, parent)| parent.join("::") == *folder).map(|(name, _)| name.as_str());
        assert_eq!(children.collect::<BTreeSet<_>>(), order.iter().copied().collect());
    }
}

#[test]
fn the_guard_sees_each_kind_of_fault_however_the_path_is_written() {
    let with = |texts: [&str; 2]| {
        let modules =
            [("", ""), ("::analysis", ""), ("::cli", ""), ("::analysis::a", texts[0]), ("::analysis::b", texts[1])];
        let sources = modules
            .map(|(name, text)| (format!("crate{name}").split("::").map(str::to_owned).collect(), text.to_owned()));
        faults(&sources.into()).into_iter().collect::<Vec<_>>()
    };
    for upward in
        ["use crate::cli::run;", "use crate::{analysis::b, cli::{self, run}};", "html! { (crate::cli::run()) }"]
    {
        assert_eq!(with([upward, ""]), ["crate::analysis::a uses cli, which comes after it"], "{upward}");
    }
    assert_eq!(with(["use super::Side;", ""]), ["crate::analysis::a uses crate::analysis, which contains it"]);
    assert_eq!(
        with(["fn f(b: super::b::B) {}", "use crate::analysis::a::A;"]),
        ["in crate::analysis, a and b use each other"]
    );
    assert!(with(["use super::b; pub(super) fn f() { g(cli, \"crate::cli\") }", ""]).is_empty());
}

#[test]
fn the_analysis_has_no_network_database_or_clock() {
    for (module, text) in sources().iter().filter(|(module, _)| module.get(1).is_some_and(|name| name == "analysis")) {
        for word in ["tokio", "sqlx", "octocrab", "std::net", "async fn", "::now()"] {
            assert!(!text.contains(word), "{} has {word}", module.join("::"));
        }
    }
}
