//! A stored base stays until there is positive evidence against it.

use serde_json::json;

use crate::organization::{consumer, producer, removal};
use crate::templates::{
    CONFIG, DELETED, Files, NETWORK, SHOP, TOPIC, base, exporter, importer, placed, rename, safe, unrelated,
};
use crate::world::{SYNTH, World};

/// One workflow has a job for each stack, and only these jobs run.
fn finish_jobs(world: &World, run: i64, stacks: &[&str]) {
    stacks.iter().for_each(|stack| world.upload_part(run, &format!("templates-{stack}"), stack));
    world.end(run, "success");
    world.settle();
}

fn land_jobs(world: &World, repository: i64, files: Files, stacks: &[&str]) -> String {
    let sha = world.commit(repository, "main", files);
    finish_jobs(world, world.push_run(repository, "main", SYNTH), stacks);
    sha
}

fn propose_removal(world: &World, repository: i64) -> i64 {
    let pull = world.open(repository, removal());
    finish_jobs(world, world.pull_run(pull, SYNTH), &["network"]);
    pull
}

#[test]
fn a_skipped_jobs_artifact_is_carried_over_until_the_config_excludes_it() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    let first = land_jobs(&world, repository, base(), &["network", "shop"]);
    land_jobs(&world, repository, safe(), &["network"]);
    land_jobs(&world, repository, unrelated("again"), &["network"]);
    let pull = propose_removal(&world, repository);
    world.expect(pull, "failure", &[TOPIC, &format!("`templates-shop` from `{}`", &first[..7])]);

    world.push(repository, vec![(SHOP, DELETED.to_owned()), (CONFIG, "artifacts: ['!templates-shop']".to_owned())]);
    assert!(!world.indexed().contains(&format!("import {TOPIC}")));
    world.expect(propose_removal(&world, repository), "success", &[]);
    world.expect(pull, "success", &[]);
}

#[test]
fn a_skipped_jobs_artifact_is_found_in_a_history_that_the_app_never_heard_of() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    world.unheard(|| {
        land_jobs(&world, repository, base(), &["network", "shop"]);
        (0..12).for_each(|at| drop(land_jobs(&world, repository, unrelated(&at.to_string()), &["network"])));
    });
    world.expect(propose_removal(&world, repository), "failure", &[TOPIC, "shop"]);
}

#[test]
fn an_artifact_that_changes_its_name_leaves_nothing_behind() {
    let world = World::new();
    let repository = world.project(base());
    world.commit(repository, "main", vec![(SHOP, importer(&[]))]);
    finish_jobs(&world, world.push_run(repository, "main", SYNTH), &["network", "shop"]);
    assert_eq!(world.indexed(), [format!("export {TOPIC}")]);
}

#[test]
fn a_repository_retires_its_imports_by_its_config_or_by_deleting_its_workflow() {
    let emptied = placed("shop.yaml", "prod-till") + "artifacts: []\n";
    for retirement in [(CONFIG, emptied), (SYNTH, DELETED.to_owned())] {
        let world = World::new();
        let (network, shop) = (producer(&world, true), consumer(&world, "acme/shop", true, &[TOPIC]));
        world.land(shop, vec![(SYNTH, "on: push".to_owned())]);
        let pull = world.propose(network, removal());
        // Deleting a template deletes no stack.
        world.push(shop, vec![(SHOP, DELETED.to_owned())]);
        world.end(world.push_run(shop, "main", SYNTH), "success");
        world.expect(pull, "failure", &["acme/shop"]);

        world.push(shop, vec![retirement]);
        world.expect(pull, "success", &[]);
    }
}

#[test]
fn the_base_outlasts_any_number_of_commits_without_a_build() {
    let world = World::new();
    let repository = world.project(base());
    world.expire_artifacts();
    (0..120).for_each(|at| drop(world.commit(repository, "main", unrelated(&at.to_string()))));
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC, "nearest ancestor"]);
}

#[test]
fn the_base_and_the_index_follow_a_renamed_default_branch() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    land_jobs(&world, repository, base(), &["network", "shop"]);
    world.expire_artifacts();
    {
        let mut hub = world.hub();
        let renamed = hub.repositories.get_mut(&repository).unwrap();
        renamed.default_branch = "trunk";
        renamed.pushes.iter_mut().for_each(|push| "trunk".clone_into(&mut push.0));
    }
    world.event("repository", repository, json!({ "action": "edited" }));
    let propose = |branch| {
        world.commit(repository, branch, removal());
        let pull = world.open_from(repository, repository, branch, "trunk");
        finish_jobs(&world, world.pull_run(pull, SYNTH), &["network"]);
        pull
    };
    world.expect(propose("before"), "failure", &[TOPIC]);

    world.commit(repository, "trunk", vec![(NETWORK, exporter(&[TOPIC, "core-AuditArn"]))]);
    finish_jobs(&world, world.push_run(repository, "trunk", SYNTH), &["network"]);
    assert_eq!(world.indexed().len(), 3);
    world.expect(propose("after"), "failure", &[TOPIC]);
}
