//! A stored base stays until there is positive evidence against it.

use serde_json::json;

use crate::organization::{consumer, producer, removal};
use crate::templates::{
    CONFIG, DELETED, Files, NETWORK, SHOP, TOPIC, base, both_placed, configured, exporter, importer, placed, project,
    rename, safe, unrelated,
};
use crate::world::{SYNTH, World, zipped};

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

/// `main` becomes `trunk`, which starts no run.
fn rename_default_branch(world: &World, repository: i64) {
    {
        let mut hub = world.hub();
        hub.pulls.values_mut().for_each(|pull| "trunk".clone_into(&mut pull.base));
        let renamed = hub.repositories.get_mut(&repository).unwrap();
        renamed.default_branch = "trunk";
        renamed.pushes.iter_mut().filter(|push| push.0 == "main").for_each(|push| "trunk".clone_into(&mut push.0));
    }
    world.event("repository", repository, json!({ "action": "edited" }));
    world.settle();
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
    rename_default_branch(&world, repository);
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

#[test]
fn a_new_jobs_artifact_takes_the_place_of_no_skipped_one() {
    // Another environment has the same file names, and another service the usual one.
    for (path, name) in [("network.yaml", "templates-dev"), ("template.yaml", "templates-billing")] {
        let world = World::new();
        let repository = world.repository("acme/platform", true);
        let finish = |run, name, text: String| {
            world.upload(run, name, zipped(&[(path.to_owned(), text)].into()));
            world.end(run, "success");
        };
        world.commit(repository, "main", unrelated("prod"));
        finish(world.push_run(repository, "main", SYNTH), "templates-prod", exporter(&[TOPIC]));
        let pull = world.open(repository, unrelated("another"));
        finish(world.pull_run(pull, SYNTH), name, exporter(&["other-Arn"]));
        assert!(!world.expect(pull, "success", &["counts as unchanged"]).text().contains("export-renamed"));
        world.commit(repository, "main", unrelated("another"));
        finish(world.push_run(repository, "main", SYNTH), name, exporter(&["other-Arn"]));
        assert_eq!(world.indexed(), [format!("export {TOPIC}"), "export other-Arn".to_owned()]);
    }
}

#[test]
fn an_artifact_that_is_split_keeps_the_stacks_whose_jobs_have_not_run() {
    for config in [String::new(), both_placed()] {
        let world = World::new();
        let repository = world.project(configured(project(&[TOPIC, "spare"], &[TOPIC]), &config));
        let pull = world.open(repository, vec![(NETWORK, exporter(&["core-EventsArn", "spare"]))]);
        finish_jobs(&world, world.pull_run(pull, SYNTH), &["network"]);
        world.expect(pull, "failure", &[TOPIC, "counts as unchanged"]);

        land_jobs(&world, repository, vec![(NETWORK, exporter(&[TOPIC]))], &["network"]);
        assert_eq!(world.indexed(), [format!("export {TOPIC}"), format!("import {TOPIC}")]);
        world.expect(propose_removal(&world, repository), "failure", &[TOPIC]);
        land_jobs(&world, repository, unrelated("the shop's job runs"), &["shop"]);
        land_jobs(&world, repository, project(&[], &[]), &["network", "shop"]);
        assert_eq!(world.indexed(), [""; 0]);
    }
}

#[test]
fn a_stack_that_joins_another_artifact_leaves_nothing_behind() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    land_jobs(&world, repository, base(), &["network", "shop"]);
    for files in [unrelated("one job"), project(&[TOPIC], &[])] {
        world.commit(repository, "main", files);
        let run = world.push_run(repository, "main", SYNTH);
        world.upload_part(run, "templates-network", "");
        finish_jobs(&world, run, &[]);
    }
    assert_eq!(world.indexed(), [format!("export {TOPIC}")]);
}

#[test]
fn renaming_a_workflow_retires_none_of_its_skipped_jobs() {
    const RENAMED: &str = ".github/workflows/build.yml";
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    land_jobs(&world, repository, [base(), vec![(SYNTH, "on: push".to_owned())]].concat(), &["network", "shop"]);
    world.commit(repository, "main", vec![(SYNTH, DELETED.to_owned()), (RENAMED, "on: push".to_owned())]);
    for stacks in [&[][..], &["network"], &["network"]] {
        finish_jobs(&world, world.push_run(repository, "main", RENAMED), stacks);
        assert_eq!(world.indexed(), [format!("export {TOPIC}"), format!("import {TOPIC}")]);
        world.commit(repository, "main", unrelated("later"));
    }
}

#[test]
fn a_new_branch_carries_over_what_its_first_build_skips() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    land_jobs(&world, repository, base(), &["network", "shop"]);
    world.commit(repository, "release", unrelated("a release"));
    finish_jobs(&world, world.push_run(repository, "release", SYNTH), &["network"]);
    world.commit(repository, "fix", removal());
    let pull = world.open_from(repository, repository, "fix", "release");
    finish_jobs(&world, world.pull_run(pull, SYNTH), &["network"]);
    world.expect(pull, "failure", &[TOPIC, "shop"]);
}

#[test]
fn a_build_under_the_default_branchs_former_name_counts() {
    let world = World::new();
    let repository = world.project(base());
    world.commit(repository, "main", project(&[TOPIC], &[]));
    let run = world.push_run(repository, "main", SYNTH);
    rename_default_branch(&world, repository);
    world.finish(run);
    world.commit(repository, "drop", removal());
    let pull = world.open_from(repository, repository, "drop", "trunk");
    world.finish(world.pull_run(pull, SYNTH));
    assert_eq!(world.check(pull).conclusions, ["success"]);
}

#[test]
fn a_pull_request_that_is_open_during_the_rename_still_follows_its_target() {
    let world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    let pull = world.propose(repository, base());
    world.expect(pull, "success", &[]);
    rename_default_branch(&world, repository);
    world.commit(repository, "trunk", removal());
    world.finish(world.push_run(repository, "trunk", SYNTH));
    assert!(!world.expect(pull, "failure", &[TOPIC]).text().contains("Push a commit"));
}
