//! Commits that several workflows build, or one workflow several times.

use serde_json::json;

use crate::fake::Tree;
use crate::templates::{
    CONFIG, Files, NETWORK, SHOP, TOPIC, base, both_placed, exporter, importer, project, rename, safe, unrelated,
};
use crate::world::{SYNTH, World, zipped};

const OTHER: &str = ".github/workflows/shop.yml";
const AUDIT: &str = "core-AuditArn";

fn with_workflows(files: Files) -> Files {
    [files, vec![(SYNTH, "on: push".to_owned()), (OTHER, "on: push".to_owned())]].concat()
}

/// `SYNTH` builds the network and `OTHER` the shop, under one name.
fn finish_own(world: &World, run: i64) {
    let file = if world.hub().runs[&run].workflow == SYNTH { "network" } else { "shop" };
    world.upload_part(run, "cdk.out", file);
    world.end(run, "success");
}

fn land_by(world: &World, repository: i64, files: Files, workflows: &[&'static str]) {
    world.commit(repository, "main", files);
    let runs: Vec<_> = workflows.iter().map(|workflow| world.push_run(repository, "main", workflow)).collect();
    runs.into_iter().for_each(|run| finish_own(world, run));
    world.settle();
}

fn split_project(world: &World, files: Files) -> i64 {
    let repository = world.repository("acme/platform", true);
    land_by(world, repository, with_workflows(files), &[SYNTH, OTHER]);
    repository
}

fn propose_by(world: &World, repository: i64, files: Files, workflow: &'static str) -> i64 {
    let pull = world.open(repository, files);
    finish_own(world, world.pull_run(pull, workflow));
    pull
}

#[test]
fn two_workflows_may_upload_one_name() {
    let world = World::new();
    let repository = split_project(&world, base());
    land_by(&world, repository, unrelated("shop only"), &[OTHER]);
    assert_eq!(world.indexed(), [format!("export {TOPIC}"), format!("import {TOPIC}")]);

    let pull = propose_by(&world, repository, unrelated("a change"), OTHER);
    assert_eq!(world.expect(pull, "success", &["synth.yml", "counts as unchanged"]).conclusions, ["success"]);

    let pull = world.open(repository, rename());
    let runs = [SYNTH, OTHER].map(|workflow| world.pull_run(pull, workflow));
    finish_own(&world, runs[1]);
    world.expect(pull, "in_progress", &[]);
    finish_own(&world, runs[0]);
    assert_eq!(world.expect(pull, "failure", &[TOPIC, "shop"]).conclusions, ["failure"]);
}

#[test]
fn a_new_workflow_does_not_take_the_place_of_another() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    world.commit(repository, "main", with_workflows(base()));
    let finish_as_template = |run, text: String, more: Tree| {
        world.upload(run, "cdk.out", zipped(&more.into_iter().chain([("template.yaml".to_owned(), text)]).collect()));
        world.end(run, "success");
    };
    let shop = [("shop.yaml".to_owned(), importer(&[TOPIC]))].into();
    finish_as_template(world.push_run(repository, "main", SYNTH), exporter(&[TOPIC]), shop);
    world.settle();
    let pull = world.open(repository, unrelated("a second service"));
    finish_as_template(world.pull_run(pull, OTHER), importer(&[]), Tree::new());
    world.expect(pull, "success", &["`template`: The base has the artifact", "counts as unchanged"]);
    assert_eq!(world.server.sql("SELECT name FROM pull_links WHERE kind = 'export'"), [""; 0]);
}

#[test]
fn a_renamed_workflow_is_known_by_its_stacks() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.open(repository, rename());
    world.finish(world.pull_run(pull, OTHER));
    world.expect(pull, "failure", &[TOPIC]);

    world.commit(repository, "main", project(&[AUDIT], &[]));
    world.finish(world.push_run(repository, "main", OTHER));
    assert_eq!(world.indexed(), [format!("export {AUDIT}")]);
}

#[test]
fn a_stack_that_two_workflows_build_is_one_stack() {
    for config in [vec![], vec![(CONFIG, both_placed())]] {
        let world = World::new();
        let repository = world.repository("acme/platform", true);
        world.commit(repository, "main", with_workflows([base(), config].concat()));
        [SYNTH, OTHER]
            .map(|workflow| world.push_run(repository, "main", workflow))
            .into_iter()
            .for_each(|run| world.finish(run));
        world.settle();
        let pull = world.open(repository, safe());
        [SYNTH, OTHER].map(|workflow| world.pull_run(pull, workflow)).into_iter().for_each(|run| world.finish(run));
        assert_eq!(world.check(pull).conclusions, ["success"]);
        assert_eq!(world.posts(pull), []);

        let check = world.expect(world.propose(repository, rename()), "failure", &[TOPIC]);
        assert!(!check.text().contains("counts as unchanged"), "{}", check.text());
    }
}

/// One harmless branch, with pull requests to main and to a branch that has an export more.
fn two_targets(world: &World) -> (i64, [i64; 2]) {
    let repository = world.project(base());
    world.commit(repository, "release", project(&[TOPIC, AUDIT], &[TOPIC, AUDIT]));
    world.finish(world.push_run(repository, "release", SYNTH));
    world.commit(repository, "topic", unrelated("a change"));
    world.settle();
    (repository, ["release", "main"].map(|target| world.open_from(repository, repository, "topic", target)))
}

/// The conclusions that a pull request has had.
fn verdicts(world: &World, pull: i64) -> Vec<String> {
    world.settle();
    world.server.sql(&format!("SELECT conclusion FROM reviews WHERE pull_number = {pull} ORDER BY id"))
}

#[test]
fn each_target_is_compared_with_the_run_that_states_its_merge() {
    let world = World::new();
    let (repository, pulls) = two_targets(&world);
    for run in pulls.map(|pull| world.pull_run(pull, SYNTH)).into_iter().rev() {
        world.finish_stating(run);
        world.settle();
    }
    for (pull, target) in pulls.into_iter().zip(["release", "main"]) {
        assert_eq!(verdicts(&world, pull), ["success"]);
        let bases = world.server.sql(&format!("SELECT base_sha FROM reviews WHERE pull_number = {pull}"));
        assert_eq!(bases, [world.hub().tip(repository, target).unwrap()]);
    }
}

#[test]
fn runs_for_two_targets_that_state_nothing_give_way_to_a_push_run() {
    let world = World::new();
    let (repository, pulls) = two_targets(&world);
    pulls.map(|pull| world.pull_run(pull, SYNTH)).into_iter().for_each(|run| world.finish(run));
    assert_eq!(pulls.map(|pull| verdicts(&world, pull)), [["neutral"]; 2]);
    let head = world.hub().head(pulls[0]);
    assert!(world.checks_at(&head).iter().all(|check| check.text().contains("several targets")));

    world.finish(world.push_run(repository, "topic", SYNTH));
    assert_eq!(pulls.map(|pull| verdicts(&world, pull)), [["neutral", "success"]; 2]);
}

#[test]
fn a_closed_pull_request_casts_no_doubt_on_later_runs() {
    let world = World::new();
    let (_, [closed, open]) = two_targets(&world);
    let early = world.pull_run(closed, SYNTH);
    world.set_open(closed, false);
    let late = world.pull_run(open, SYNTH);
    world.finish(early);
    assert_eq!(verdicts(&world, open), [""; 0]);
    world.finish(late);
    assert_eq!(verdicts(&world, open), ["success"]);
}

#[test]
fn a_whole_push_run_goes_before_a_cancelled_merge() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    let finish_both = |run| {
        world.upload_part(run, "templates-network", "network");
        world.upload_part(run, "templates-shop", "shop");
        world.end(run, "success");
    };
    world.commit(repository, "main", base());
    finish_both(world.push_run(repository, "main", SYNTH));
    world.commit(repository, "topic", vec![(NETWORK, exporter(&["core-EventsArn"]))]);
    let pull = world.open_from(repository, repository, "topic", "main");
    let (push, merge) = (world.push_run(repository, "topic", SYNTH), world.pull_run(pull, SYNTH));
    world.upload_part(merge, "templates-shop", "shop");
    world.end(merge, "cancelled");
    finish_both(push);
    assert_eq!(world.expect(pull, "failure", &[TOPIC]).conclusions, ["failure"]);

    // A push run that uploads nothing makes up for nothing.
    world.push_to(pull, unrelated("again"));
    let (push, merge) = (world.push_run(repository, "topic", SYNTH), world.pull_run(pull, SYNTH));
    world.end(push, "success");
    world.upload_part(merge, "templates-shop", "shop");
    world.end(merge, "cancelled");
    world.expect(pull, "neutral", &["not reviewed", "synth.yml"]);
}

#[test]
fn a_partial_review_waits_for_the_pull_requests_runs_and_reopens_for_a_late_one() {
    let world = World::new();
    let repository = split_project(&world, base());
    world.commit(repository, "topic", vec![(NETWORK, exporter(&[]))]);
    finish_own(&world, world.push_run(repository, "topic", OTHER));
    world.settle();
    let pull = world.open_from(repository, repository, "topic", "main");
    world.expect(pull, "in_progress", &["remaining artifacts"]);
    world.let_time_pass();
    world.expect(pull, "success", &["counts as unchanged"]);

    let run = world.pull_run(pull, SYNTH);
    world.run_event(run, "requested");
    world.expect(pull, "in_progress", &["remaining artifacts"]);
    finish_own(&world, run);
    world.expect(pull, "failure", &[TOPIC]);
}

#[test]
fn a_slow_build_reaches_the_commits_that_overtook_it() {
    let world = World::new();
    let repository = split_project(&world, project(&[TOPIC, AUDIT], &[TOPIC]));
    world.commit(repository, "main", vec![(SHOP, importer(&[AUDIT]))]);
    let slow = world.push_run(repository, "main", OTHER);
    land_by(&world, repository, unrelated("one"), &[SYNTH]);
    land_by(&world, repository, unrelated("two"), &[SYNTH]);
    // Safe, since the slow commit has dropped the import.
    let pull = world.open(repository, vec![(NETWORK, exporter(&["core-EventsArn", AUDIT]))]);
    [SYNTH, OTHER].map(|workflow| world.pull_run(pull, workflow)).into_iter().for_each(|run| finish_own(&world, run));
    let alone = propose_by(&world, repository, vec![(NETWORK, exporter(&["core-OtherArn", AUDIT]))], SYNTH);
    world.expect(alone, "in_progress", &["templates of the base"]);

    finish_own(&world, slow);
    assert_eq!(world.indexed(), [format!("export {AUDIT}"), format!("export {TOPIC}"), format!("import {AUDIT}")]);
    assert_eq!(world.check(pull).conclusions, ["success"]);
    assert_eq!(world.check(alone).conclusions, ["success"]);
}

/// The shop's workflow last ran two commits ago, and the App has heard of none of them.
fn unheard_history(world: &World, repository: i64) {
    world.unheard(|| {
        land_by(world, repository, with_workflows(project(&[TOPIC], &[])), &[SYNTH, OTHER]);
        land_by(world, repository, base(), &[OTHER]);
        land_by(world, repository, unrelated("one"), &[SYNTH]);
        land_by(world, repository, unrelated("two"), &[SYNTH]);
    });
}

#[test]
fn the_survey_finds_every_workflows_newest_artifact() {
    let world = World::new();
    let repository = world.unheard(|| world.repository("acme/platform", true));
    unheard_history(&world, repository);
    world.event("installation_repositories", repository, json!({ "action": "added" }));
    assert_eq!(world.indexed(), [format!("export {TOPIC}"), format!("import {TOPIC}")]);
}

#[test]
fn a_fetched_base_has_every_workflows_newest_artifact() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    unheard_history(&world, repository);
    let pull = propose_by(&world, repository, vec![(NETWORK, exporter(&[]))], SYNTH);
    assert_eq!(world.expect(pull, "failure", &[TOPIC, "shop"]).conclusions, ["failure"]);
}
