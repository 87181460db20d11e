//! A module uses only those before it.

use std::path::Path;

const CRATE: [&str; 4] = ["analysis", "render", "service", "cli"];
const ANALYSIS: [&str; 9] = ["template", "schema", "bundle", "assembly", "eval", "seams", "rules", "plan", "review"];

/// The text of each source file of a module, up to its unit tests.
fn sources(module: &str) -> Vec<(String, String)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module);
    let files = walkdir::WalkDir::new(if path.is_dir() { path } else { path.with_extension("rs") });
    let files = files.into_iter().map(|entry| entry.unwrap().into_path());
    let files = files.filter(|path| path.extension().is_some_and(|it| it == "rs"));
    let code =
        |path: &Path| std::fs::read_to_string(path).unwrap().split("#[cfg(test)]\nmod tests {").take(1).collect();
    files.map(|path| (path.display().to_string(), code(&path))).collect()
}

/// Whether a path that starts with `parent::` goes on to `module`, also inside braces.
fn names(text: &str, parent: &str, module: &str) -> bool {
    text.split(&format!("{parent}::")).skip(1).any(|rest| {
        let items = rest.trim_start_matches('{').split(';').next().unwrap();
        let count = if rest.starts_with('{') { usize::MAX } else { 1 };
        items
            .split(',')
            .take(count)
            .any(|item| item.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next() == Some(module))
    })
}

#[test]
fn the_guard_sees_each_way_to_name_a_module() {
    assert!(
        ["use crate::cli::run;", "use crate::{analysis,\n cli};", "crate::cli::run()"]
            .iter()
            .all(|it| names(it, "crate", "cli"))
    );
    assert!(!names("use crate::client; f(crate::analysis, cli)", "crate", "cli"));
}

#[test]
fn modules_use_only_those_before_them() {
    for (folder, parents, order) in [("", &["crate"][..], &CRATE[..]), ("analysis/", &["analysis", "super"], &ANALYSIS)]
    {
        for (place, module) in order.iter().enumerate() {
            for (path, text) in sources(&format!("{folder}{module}")) {
                for later in &order[place + 1..] {
                    assert!(!parents.iter().any(|parent| names(&text, parent, later)), "{path} uses {later}");
                }
            }
        }
    }
}

#[test]
fn the_analysis_has_no_network_database_or_clock() {
    for (path, text) in sources("analysis") {
        for word in ["tokio", "sqlx", "octocrab", "std::net", "async fn", "::now()"] {
            assert!(!text.contains(word), "{path} has {word}");
        }
    }
}
