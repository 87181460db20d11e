//! A verdict follows what lands after it, whether or not it had a finding.

use crate::organization::{consumer, producer, removal};
use crate::templates::{
    CONFIG, Files, NETWORK, SHOP, TOPIC, base, both_placed, configured, exporter, importer, placed, project, unrelated,
};
use crate::world::{SYNTH, World};

const PARAMETER: &str = "Resources:
  Topic: { Type: AWS::SNS::Topic }
  Key: { Type: AWS::SSM::Parameter, Properties: { Name: /core/topic, Type: String, Value: !Ref Topic } }
";
const READER: &str = "Resources:
  Queue: { Type: AWS::SQS::Queue, Properties: { Tags: [{ Key: topic, Value: '{{resolve:ssm:/core/topic}}' }] } }
";

fn with_places(files: Files) -> Files {
    configured(files, &both_placed())
}

#[test]
fn a_new_import_fails_once_the_target_drops_its_export_and_until_it_is_back() {
    let world = World::new();
    let repository = world.project(with_places(project(&[TOPIC], &[])));
    let pull = world.propose(repository, vec![(SHOP, importer(&[TOPIC]))]);
    world.expect(pull, "success", &[]);
    world.land(repository, removal());
    world.expect(pull, "failure", &["import-unresolved", TOPIC]);
    world.amend(pull, unrelated("built on the drop"));
    world.expect(pull, "failure", &["import-unresolved", TOPIC]);

    // For one that is opened later, the export may as well be out of sight.
    world.commit(repository, "main", unrelated("later"));
    world.expect(world.propose(repository, vec![(SHOP, importer(&[TOPIC]))]), "success", &["import-unresolved"]);
    world.land(repository, vec![(NETWORK, exporter(&[TOPIC]))]);
    world.expect(pull, "success", &[]);
}

#[test]
fn an_export_that_moves_to_another_repository_is_not_dropped() {
    let world = World::new();
    let repository = world.project(with_places(project(&[TOPIC], &[])));
    let pull = world.propose(repository, vec![(SHOP, importer(&[TOPIC]))]);
    world.land(repository, removal());
    world.expect(pull, "failure", &[]);
    producer(&world, true);
    world.expect(pull, "success", &[]);
}

#[test]
fn a_new_reader_fails_once_the_target_drops_its_key() {
    let world = World::new();
    let repository = world.project(with_places(vec![(NETWORK, PARAMETER.to_owned()), (SHOP, importer(&[]))]));
    let pull = world.propose(repository, vec![(SHOP, READER.to_owned())]);
    world.expect(pull, "success", &[]);
    world.land(repository, removal());
    world.expect(pull, "failure", &["/core/topic"]);
}

#[test]
fn a_replacement_is_judged_again_when_its_export_gains_an_importer() {
    let world = World::new();
    let network = producer(&world, true);
    let replaced = exporter(&[TOPIC]).replacen("::Topic\n", "::Topic\n    Properties: { TopicName: events }\n", 1);
    let pull = world.propose(network, vec![(NETWORK, replaced)]);
    world.expect(pull, "success", &[]);
    consumer(&world, "acme/shop", true, &[TOPIC]);
    world.expect(pull, "failure", &["export-value-changed", "acme/shop"]);
}

#[test]
fn a_replacement_is_judged_again_when_its_key_gains_a_reader() {
    let world = World::new();
    let network = producer(&world, true);
    world.land(network, vec![(NETWORK, PARAMETER.to_owned())]);
    let replaced = PARAMETER.replace("::Topic }", "::Topic, Properties: { TopicName: events } }");
    let pull = world.propose(network, vec![(NETWORK, replaced)]);
    assert!(!world.expect(pull, "success", &[]).text().contains("reader-stale"));
    world.land(consumer(&world, "acme/shop", true, &[]), vec![(SHOP, READER.to_owned())]);
    world.expect(pull, "success", &["reader-stale", "acme/shop"]);
}

#[test]
fn a_new_export_fails_once_another_repository_takes_its_name() {
    let world = World::new();
    let shop = consumer(&world, "acme/shop", true, &[]);
    let pull = world.propose(shop, vec![(SHOP, exporter(&[TOPIC]))]);
    world.expect(pull, "success", &[]);
    producer(&world, true);
    world.expect(pull, "failure", &["export-duplicate"]);
}

#[test]
fn a_config_that_lands_without_a_build_applies_to_what_is_open() {
    let world = World::new();
    let repository = world.project(configured(base(), "rules: { export-removed: off }"));
    let pull = world.propose(repository, removal());
    world.expect(pull, "success", &[]);
    world.push(repository, vec![(CONFIG, String::new())]);
    world.expect(pull, "failure", &[TOPIC]);
}

#[test]
fn a_config_that_lands_without_a_build_describes_the_stored_templates() {
    let world = World::new();
    let (network, shop) = (producer(&world, true), world.repository("acme/shop", true));
    world.land(shop, vec![(SHOP, importer(&[TOPIC]))]);
    let pull = world.propose(network, removal());
    world.expect(pull, "success", &[]);
    world.push(shop, vec![(CONFIG, placed("shop.yaml", "till"))]);
    world.expect(pull, "failure", &["acme/shop"]);
}

#[test]
fn a_value_that_the_targets_config_corrected_is_not_the_pull_requests_doing() {
    let named = "Parameters: { Env: { Type: String } }\n".to_owned() + &exporter(&["!Sub '${Env}-Arn'"]);
    let config =
        |value| placed("network.yaml", "network").replace(" }", &format!(", parameters: {{ Env: {value} }} }}"));
    for is_heard in [false, true] {
        let world = World::new();
        let repository = world.project(configured(vec![(NETWORK, named.clone())], &config("prd")));
        let correct = || world.push(repository, configured(Vec::new(), &config("prod")));
        drop(if is_heard { correct() } else { world.unheard(correct) });
        let pull = world.propose(repository, unrelated("a change"));
        assert_eq!((world.check(pull).state(), world.posts(pull)), ("success", Vec::new()));
    }
}

#[test]
fn a_release_branchs_first_build_counts_as_a_change() {
    let world = World::new();
    let repository = world.project(with_places(project(&[TOPIC], &[])));
    world.commit(repository, "release", unrelated("a release"));
    world.commit(repository, "fix", base());
    let pull = world.open_from(repository, repository, "fix", "release");
    world.finish(world.pull_run(pull, SYNTH));
    world.expect(pull, "success", &[]);
    world.commit(repository, "release", removal());
    world.finish(world.push_run(repository, "release", SYNTH));
    world.expect(pull, "failure", &["import-unresolved"]);
}

#[test]
fn a_removal_is_told_to_catch_up_once_its_importer_has_let_go() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.propose(repository, removal());
    world.land(repository, project(&[TOPIC], &[]));
    world.expect(pull, "failure", &["Update this branch to have that counted"]);
    world.amend(pull, unrelated("caught up"));
    world.expect(pull, "success", &[]);
}
