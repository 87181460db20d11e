//! The head's config describes its stacks, and excuses nothing.

use crate::fake::MAINTAINER;
use crate::organization::{consumer, removal};
use crate::templates::{
    CONFIG, NETWORK, SHOP, TOPIC, base, both_placed, configured, exporter, importer, placed, safe, unrelated,
};
use crate::waivers::press;
use crate::world::World;

fn rearrangements() -> [String; 6] {
    [
        both_placed().replace("111111111111", "222222222222"),
        both_placed().replace("eu-west-1", "us-east-1"),
        both_placed().replace("prod-", "next-"),
        placed("shop.yaml", "prod-shop"),
        placed("network.yaml", "prod-network"),
        String::new(),
    ]
}

#[test]
fn no_config_of_the_heads_excuses_a_dropped_export() {
    let world = World::new();
    let repository = world.project(configured(base(), &both_placed()));
    let policies = ["rules: { export-removed: off }\n", "artifacts: [none]\n"].map(|policy| both_placed() + policy);
    for config in rearrangements().into_iter().chain(policies) {
        let check = world.check(world.propose(repository, configured(removal(), &config)));
        assert!(check.state() == "failure" && check.text().contains(TOPIC), "{config}\n{}", check.text());
    }
}

#[test]
fn a_config_that_only_describes_the_stacks_anew_passes() {
    let world = World::new();
    let repository = world.project(configured(base(), &both_placed()));
    for config in rearrangements() {
        let check = world.check(world.propose(repository, configured(safe(), &config)));
        assert_eq!(check.state(), "success", "{config}\n{}", check.text());
    }
}

#[test]
fn a_true_move_is_waived() {
    let world = World::new();
    let repository = world.project(configured(base(), &both_placed()));
    let moved = vec![(NETWORK, exporter(&["next-Arn"])), (SHOP, importer(&["next-Arn"]))];
    let pull = world.propose(repository, configured(moved, &both_placed().replace("111111111111", "222222222222")));
    world.expect(pull, "failure", &["If they truly move"]);
    press(&world, pull, MAINTAINER);
    world.expect(pull, "success", &["Waived"]);
}

#[test]
fn breaking_the_config_fails_and_mending_it_does_not() {
    let world = World::new();
    let repository = world.project(configured(base(), "unreviewed: failure"));
    world.expect(world.propose(repository, configured(safe(), "stacks: [")), "failure", &["config could not be read"]);
    world.push(repository, configured(Vec::new(), "stacks: ["));
    world.expect(world.propose(repository, unrelated("a change")), "failure", &["target branch's config"]);
    world.expect(world.propose(repository, configured(Vec::new(), "")), "neutral", &["target branch's config"]);
}

#[test]
fn stating_an_account_and_a_region_drops_no_export() {
    let world = World::new();
    let repository = world.project(vec![(NETWORK, exporter(&[TOPIC]))]);
    let imports = world.propose(consumer(&world, "acme/shop", true, &[]), vec![(SHOP, importer(&[TOPIC]))]);
    let states = world.propose(repository, vec![(CONFIG, placed("network.yaml", "network"))]);
    for pull in [imports, states] {
        let text = world.expect(pull, "success", &[]).text();
        assert!(!text.contains("export-clash"), "{text}");
    }
}

#[test]
fn leading_a_nested_template_astray_excuses_nothing() {
    let world = World::new();
    let root = "Resources:\n  Net:\n    Type: AWS::CloudFormation::Stack\n    Properties: { TemplateURL: 'https://modules.example/net.yaml' }\n";
    let config = |folder| format!("templates: {{ 'https://modules.example/': {folder}/ }}");
    let module = |exports| ("infra/modules/net.yaml", exporter(exports));
    let files = vec![("infra/root.yaml", root.to_owned()), module(&[TOPIC][..]), (SHOP, importer(&[TOPIC]))];
    let repository = world.project(configured(files, &config("modules")));
    world.expect(world.propose(repository, configured(vec![module(&[])], &config("elsewhere"))), "failure", &[TOPIC]);
}

#[test]
fn new_stacks_keep_their_own_accounts() {
    let world = World::new();
    let entry =
        |file: &str, account| placed(file, &file[..2]).replace("stacks:\n", "").replace("111111111111", account);
    let repository = world.project(configured(base(), &(both_placed() + &entry("gone.yaml", "111111111111"))));
    let files = vec![("infra/dev.yaml", exporter(&[TOPIC])), ("infra/qa.yaml", exporter(&[TOPIC]))];
    let config = both_placed() + &entry("dev.yaml", "222222222222") + &entry("qa.yaml", "333333333333");
    world.expect(world.propose(repository, configured(files, &config)), "success", &[]);
}
