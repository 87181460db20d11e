//! What the check and the comments look like, pinned whole. `upgrade.rs` pins the pages.

use insta::assert_snapshot;

use crate::templates::{CONFIG, NETWORK, SHOP, TOPIC, base, case, exporter, importer, placed, safe, unrelated};
use crate::waivers::press;
use crate::world::{SYNTH, World};

/// The check, its annotations and buttons, and every post, with the commits named by their part in the story.
fn shown(world: &World, pull: i64) -> String {
    let check = world.check(pull);
    let mut parts = vec![format!("=== check: {}\n{}", check.state(), check.text().trim_end())];
    for action in check.fields["actions"].as_array().unwrap() {
        parts.push(format!("=== button: {}", action["label"]));
    }
    for annotation in &check.annotations {
        let [path, title, message] = ["path", "title", "message"].map(|key| annotation[key].as_str().unwrap());
        parts.push(format!("=== annotation: {path}:{}\n{title}\n{message}", annotation["start_line"]));
    }
    parts.extend(world.posts(pull).iter().map(|post| format!("=== {:?} {}\n{}", post.kind, post.path, post.body)));
    let hub = world.hub();
    let (head, base) = (hub.head(pull), hub.tip(hub.pulls[&pull].repository, "main").unwrap());
    let today = chrono::Utc::now().date_naive().to_string();
    let names = [(&*head, "HEAD"), (&head[..7], "HEAD"), (&*base, "BASE"), (&base[..7], "BASE"), (&*today, "TODAY")];
    names.iter().fold(parts.join("\n\n"), |text, (real, name)| text.replace(real, name))
}

fn reviewed_case(folder: &str) -> (World, i64) {
    let world = World::new();
    let repository = world.project(case(&format!("{folder}/base")));
    let pull = world.propose(repository, case(&format!("{folder}/head")));
    (world, pull)
}

#[test]
fn a_library_bump_gets_a_plan_with_code() {
    let (world, pull) = reviewed_case("examples/library-bump");
    assert_snapshot!("library_bump", shown(&world, pull));
}

#[test]
fn a_plan_with_a_command_and_then_a_waiver() {
    let (world, pull) = reviewed_case("tests/cases/export-removed-with-its-import");
    assert_snapshot!("command", shown(&world, pull));
    press(&world, pull, crate::fake::MAINTAINER);
    assert_snapshot!("waived", shown(&world, pull));
}

#[test]
fn a_suggestion_beside_warnings_and_unchecked_parts() {
    let (world, pull) = reviewed_case("tests/cases/mixed");
    assert_snapshot!("mixed", shown(&world, pull));
}

#[test]
fn an_importer_in_another_repository() {
    let world = World::new();
    let (network, shop) = (world.repository("acme/network", true), world.repository("acme/shop", true));
    world.land(network, vec![(NETWORK, exporter(&[TOPIC])), (CONFIG, placed("network.yaml", "prod-network"))]);
    world.land(shop, vec![(SHOP, importer(&[TOPIC])), (CONFIG, placed("shop.yaml", "prod-till"))]);
    let pull = world.propose(network, vec![(NETWORK, exporter(&["new-name"]))]);
    assert_snapshot!("other_repository", shown(&world, pull));
}

#[test]
fn a_safe_change_and_one_without_templates() {
    let world = World::new();
    let repository = world.project(base());
    assert_snapshot!("safe", shown(&world, world.propose(repository, safe())));
    let pull = world.open(repository, unrelated("a change"));
    world.end(world.pull_run(pull, SYNTH), "failure");
    assert_snapshot!("no_templates", shown(&world, pull));
}
