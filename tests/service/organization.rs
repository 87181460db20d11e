//! Other repositories, and pull requests that clash.

use serde_json::json;

use crate::templates::{CONFIG, Files, NETWORK, SHOP, TOPIC, exporter, importer, placed, project, unrelated};
use crate::world::{SYNTH, World};

pub fn producer(world: &World, private: bool) -> i64 {
    let repository = world.repository("acme/network", private);
    world.land(repository, vec![(NETWORK, exporter(&[TOPIC])), (CONFIG, placed("network.yaml", "prod-network"))]);
    repository
}

pub fn consumer(world: &World, name: &str, private: bool, imports: &[&str]) -> i64 {
    let repository = world.repository(name, private);
    world.land(repository, vec![(SHOP, importer(imports)), (CONFIG, placed("shop.yaml", "prod-till"))]);
    repository
}

pub fn removal() -> Files {
    vec![(NETWORK, exporter(&[]))]
}

#[track_caller]
pub fn never_shown(world: &World, pull: i64, words: &[&str]) {
    let written = format!("{:?} {:?}", world.check(pull), world.posts(pull));
    for word in words {
        assert!(!written.contains(word), "{word:?} is in {written}");
    }
}

#[test]
fn an_importer_elsewhere_fails_a_removal_until_it_lets_go() {
    let world = World::new();
    let network = producer(&world, true);
    let shop = consumer(&world, "acme/shop", true, &[]);
    let (pull, bystander) = (world.propose(network, removal()), world.propose(network, unrelated("a change")));
    world.expect(pull, "success", &[TOPIC]);

    let looks = || world.requests(&format!("/pulls/{bystander}"));
    let before = looks();
    world.land(shop, vec![(SHOP, importer(&[TOPIC]))]);
    world.expect(pull, "failure", &[TOPIC, "acme/shop", "prod-till"]);
    world.land(shop, vec![(SHOP, importer(&[]))]);
    world.expect(pull, "success", &[]);
    assert_eq!(looks(), before);
}

#[test]
fn nothing_crosses_installations() {
    let world = World::new();
    consumer(&world, "globex/shop", false, &[TOPIC]);
    let pull = world.propose(producer(&world, false), removal());
    world.expect(pull, "success", &[]);
    never_shown(&world, pull, &["globex", "prod-till"]);
}

#[test]
fn a_public_pull_request_names_no_private_repository_even_one_made_so_unheard() {
    let world = World::new();
    let network = producer(&world, false);
    let shop = consumer(&world, "acme/skunkworks", false, &[TOPIC]);
    world.expect(world.propose(network, removal()), "failure", &["acme/skunkworks"]);

    world.hub().repositories.get_mut(&shop).unwrap().private = true;
    let pull = world.propose(network, removal());
    world.expect(pull, "failure", &[TOPIC]);
    never_shown(&world, pull, &["skunkworks", "prod-till", "shop.yaml"]);
}

#[test]
fn installing_fills_the_index_and_reviews_what_is_open() {
    let world = World::new();
    let (shop, open) = world.unheard(|| {
        let shop = consumer(&world, "acme/shop", true, &[TOPIC]);
        (shop, world.propose(shop, unrelated("a change")))
    });
    world.event("installation", shop, json!({ "action": "created" }));
    world.expect(open, "success", &[]);
    let network = producer(&world, true);
    world.expect(world.propose(network, removal()), "failure", &["acme/shop"]);

    world.hub().repositories.get_mut(&shop).unwrap().installation = 0;
    world.event(
        "installation_repositories",
        network,
        json!({ "action": "removed", "repositories_removed": [{ "id": shop }] }),
    );
    world.expect(world.propose(network, removal()), "success", &[]);
}

#[test]
fn two_green_pull_requests_that_clash_are_both_warned_until_one_closes() {
    let world = World::new();
    let network = producer(&world, true);
    let shop = consumer(&world, "acme/shop", true, &[]);
    let drops = world.propose(network, removal());
    world.settle();
    let imports = world.propose(shop, vec![(SHOP, importer(&[TOPIC]))]);
    world.expect(drops, "success", &["export-clash", &format!("acme/shop#{imports}")]);
    world.expect(imports, "success", &["export-clash", &format!("acme/network#{drops}")]);

    world.set_open(drops, false);
    assert!(!world.check(imports).text().contains("export-clash"));
}

#[test]
fn a_clash_with_a_private_pull_request_names_nothing() {
    let world = World::new();
    let network = producer(&world, false);
    world.propose(consumer(&world, "acme/skunkworks", true, &[]), vec![(SHOP, importer(&[TOPIC]))]);
    let drops = world.propose(network, removal());
    world.expect(drops, "success", &["export-clash"]);
    never_shown(&world, drops, &["skunkworks", "prod-till"]);
}

#[test]
fn merging_one_of_two_clashing_pull_requests_fails_the_other_without_a_new_build() {
    let world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    let drops = world.propose(repository, removal());
    world.expect(drops, "success", &[]);
    world.land(repository, vec![(SHOP, importer(&[TOPIC]))]);
    world.expect(drops, "failure", &[TOPIC, "shop"]);
}

#[test]
fn an_exports_timeline_follows_the_default_branch_in_the_order_of_its_pushes() {
    let world = World::new();
    let repository = world.project(project(&["first"], &[]));
    world.commit(repository, "main", project(&["overtaken"], &[]));
    let slow = world.push_run(repository, "main", SYNTH);
    let renamed = world.land(repository, project(&["second"], &[]));
    world.finish(slow);
    // A tag may be called `main` too.
    let tagged = world.commit(repository, "side", project(&["tagged"], &[]));
    world.finish(world.run(repository, "push", SYNTH, "main", &tagged));
    world.settle();
    let timeline =
        world.server.sql("SELECT concat_ws(' ', change, former_name, name) FROM export_events ORDER BY happened_at");
    assert_eq!(timeline, ["renamed first overtaken", "renamed overtaken second"]);
    assert_eq!(world.server.sql("SELECT sha FROM snapshots JOIN baselines ON id = snapshot_id"), [renamed]);
}

#[test]
fn a_repository_that_is_made_public_stops_naming_private_ones() {
    let world = World::new();
    let network = producer(&world, true);
    consumer(&world, "acme/skunkworks", true, &[TOPIC]);
    let pull = world.propose(network, removal());
    world.expect(pull, "failure", &["acme/skunkworks"]);
    world.hub().repositories.get_mut(&network).unwrap().private = false;
    world.event("repository", network, json!({ "action": "publicized" }));
    let check = world.expect(pull, "failure", &["another repository"]);
    let shown = format!("{} {:?}", check.fields["output"]["summary"], world.posts(pull));
    assert!(!shown.contains("skunkworks"), "{shown}");
}

#[test]
fn the_plan_says_which_repository_moves_when() {
    let world = World::new();
    let network = producer(&world, true);
    consumer(&world, "acme/shop", true, &[TOPIC]);
    let in_order = |files: Files, steps: &[&str]| {
        let text = world.expect(world.propose(network, files), "failure", steps).text();
        let places: Vec<_> = steps.iter().map(|step| text.find(step)).collect();
        assert!(places.is_sorted(), "{text}");
    };
    in_order(removal(), &["Have `prod-till in acme/shop` stop importing", "Deploy this change"]);
    in_order(
        vec![(NETWORK, exporter(&["new-name"]))],
        &["with the old export kept", "Have `prod-till in acme/shop` move on from", "remove the code that keeps"],
    );
}

#[test]
fn a_fork_learns_nothing_by_guessing_a_private_name() {
    let world = World::new();
    producer(&world, true);
    world.propose(
        consumer(&world, "acme/skunkworks", true, &["moonshot-Arn"]),
        vec![(SHOP, importer(&["pending-Arn"]))],
    );
    let samples = consumer(&world, "acme/samples", false, &[]);
    let fork = world.fork(samples);
    let answer = |text: String, name: &str| {
        let branch = format!("guess-{}", world.hub().new_id());
        let head = world.commit(fork, &branch, vec![(SHOP, text)]);
        let pull = world.open_from(samples, fork, &branch, "main");
        world.finish(world.pull_run(pull, SYNTH));
        let text = world.check(pull).text().replace(name, "NAME").replace(&head[..7], "HEAD");
        world.set_open(pull, false);
        // Fingerprints follow from the name.
        text.split('`').filter(|part| !part.chars().all(|digit| digit.is_ascii_hexdigit())).collect::<String>()
    };
    for guess in [importer, exporter] {
        let wrong = answer(guess(&["starshot-Arn"]), "starshot-Arn");
        assert!(wrong.contains("were not looked up in private"), "{wrong}");
        for right in [TOPIC, "moonshot-Arn", "pending-Arn"] {
            assert_eq!(answer(guess(&[right]), right), wrong);
        }
    }
}

#[test]
fn a_fork_still_cannot_drop_what_a_private_repository_imports() {
    let world = World::new();
    let network = producer(&world, false);
    consumer(&world, "acme/skunkworks", true, &[TOPIC]);
    let fork = world.fork(network);
    world.commit(fork, "drop", removal());
    let pull = world.open_from(network, fork, "drop", "main");
    world.finish(world.pull_run(pull, SYNTH));
    world.expect(pull, "failure", &[TOPIC]);
    never_shown(&world, pull, &["skunkworks", "prod-till"]);
}
