//! Which templates a head is compared with, and which runs count.

use crate::templates::{
    CONFIG, NETWORK, SHOP, TOPIC, base, exporter, importer, placed, project, rename, safe, unrelated,
};
use crate::world::{SYNTH, World, zipped};

const LINT: &str = ".github/workflows/lint.yml";
const AUDIT: &str = "core-AuditArn";

#[test]
fn a_stored_base_outlives_its_artifact() {
    let world = World::new();
    let repository = world.project(base());
    world.expire_artifacts();
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC]);
}

#[test]
fn an_unheard_base_is_fetched_and_an_expired_one_is_explained() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    world.unheard(|| world.land(repository, base()));
    world.expire_artifacts();
    let pull = world.propose(repository, rename());
    world.expect(pull, "neutral", &["No base", "expired"]);
    assert_eq!(world.posts(pull), []);

    world.unheard(|| world.finish(world.push_run(repository, "main", SYNTH)));
    world.rerequest(pull);
    world.expect(pull, "failure", &[TOPIC]);
}

#[test]
fn a_base_that_is_still_building_is_waited_for() {
    let world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    world.commit(repository, "main", base());
    let run = world.push_run(repository, "main", SYNTH);
    let pull = world.propose(repository, rename());
    world.expect(pull, "in_progress", &["Waiting for the templates of the base"]);
    world.finish(run);
    assert_eq!(world.check(pull).conclusions, ["failure"]);
}

#[test]
fn a_deploy_that_waits_for_approval_after_its_upload_holds_nothing_up() {
    let world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    world.commit(repository, "main", base());
    let run = world.push_run(repository, "main", SYNTH);
    world.upload(run, "templates", zipped(&world.built(run)));
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC]);
}

#[test]
fn an_ancestor_stands_in_for_a_commit_that_was_not_built() {
    let world = World::new();
    let repository = world.project(base());
    world.commit(repository, "main", unrelated("filtered out"));
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC, "nearest ancestor"]);
}

#[test]
fn what_lands_during_the_build_is_not_the_pull_requests_doing() {
    for keeps_no_activity in [false, true] {
        let world = World::new();
        world.hub().keeps_no_activity = keeps_no_activity;
        let repository = world.project(base());
        let pull = world.open(repository, unrelated("a change"));
        let run = world.pull_run(pull, SYNTH);
        world.land(repository, project(&[TOPIC, AUDIT], &[TOPIC, AUDIT]));
        world.finish(run);
        assert_eq!(world.check(pull).conclusions, ["success"]);
        assert_eq!(world.posts(pull), []);
    }
}

#[test]
fn a_merge_that_lags_the_tip_proves_no_error() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.open(repository, unrelated("a change"));
    let run = world.pull_run(pull, SYNTH);
    world.land(repository, project(&[TOPIC, AUDIT], &[TOPIC, AUDIT]));
    let now = world.hub().now();
    world.change_run(run, |run| run.created_at = now);
    world.finish(run);
    assert_eq!(world.expect(pull, "success", &["against each"]).conclusions, ["success"]);
    assert_eq!(world.posts(pull), []);
}

#[test]
fn an_unreadable_second_candidate_matters_only_to_a_head_with_findings() {
    for (head, conclusion, words) in [(rename(), "neutral", "could not be read"), (safe(), "success", "No new error")] {
        let world = World::new();
        let repository = world.project(base());
        world.land(repository, vec![(NETWORK, "AWSTemplateFormatVersion: [".to_owned())]);
        let pull = world.open(repository, [base(), head].concat());
        let run = world.pull_run(pull, SYNTH);
        world.land(repository, base());
        let now = world.hub().now();
        world.change_run(run, |run| run.created_at = now);
        world.finish(run);
        world.expect(pull, conclusion, &[words]);
    }
}

#[test]
fn a_stated_commit_settles_the_base_once_github_confirms_it() {
    let world = World::new();
    let repository = world.project(base());
    let old_tip = world.hub().tip(repository, "main").unwrap();
    let pull = world.open(repository, unrelated("a change"));
    let run = world.pull_run(pull, SYNTH);
    world.land(repository, project(&[TOPIC, AUDIT], &[TOPIC, AUDIT]));
    let later = world.hub().now() + chrono::TimeDelta::hours(1);
    world.change_run(run, |run| run.created_at = later);
    let finish_stating = |run, sha: String| {
        let mut files = world.built(run);
        files.insert("stackseam-commit".to_owned(), sha + "\n");
        world.upload(run, "templates", zipped(&files));
        world.end(run, "success");
    };
    let merge = world.hub().runs[&run].built.clone();
    finish_stating(run, merge);
    world.expect(pull, "success", &[&old_tip[..7]]);

    let liar = world.open(repository, rename());
    finish_stating(world.pull_run(liar, SYNTH), old_tip);
    world.expect(liar, "failure", &["was ignored"]);
}

#[test]
fn a_push_run_is_compared_with_the_merge_base() {
    let world = World::new();
    let repository = world.project(base());
    world.commit(repository, "topic", unrelated("a change"));
    world.land(repository, project(&[TOPIC, AUDIT], &[TOPIC, AUDIT]));
    world.finish(world.push_run(repository, "topic", SYNTH));
    world.settle();
    let pull = world.open_from(repository, repository, "topic", "main");
    assert_eq!(world.check(pull).conclusions, ["success"]);
}

#[test]
fn a_retargeted_pull_request_is_compared_with_what_it_was_built_on() {
    let world = World::new();
    let repository = world.project(base());
    world.commit(repository, "release", project(&[TOPIC, AUDIT], &[TOPIC, AUDIT]));
    world.finish(world.push_run(repository, "release", SYNTH));
    let pull = world.propose(repository, unrelated("a change"));
    world.expect(pull, "success", &[]);

    world.hub().pulls.get_mut(&pull).unwrap().base = "release".to_owned();
    world.pull_event(pull, "edited", serde_json::json!({ "base": { "ref": { "from": "main" } } }));
    world.expect(pull, "success", &["while this pull request targeted `main`"]);
    world.amend(pull, vec![(NETWORK, exporter(&[TOPIC, "core-Other"]))]);
    world.expect(pull, "failure", &[AUDIT]);
}

#[test]
fn a_config_that_landed_after_the_branch_point_describes_the_head_too() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.open(repository, unrelated("a change"));
    let named = "Resources:\n  T: { Type: AWS::SNS::Topic }\nOutputs:\n  A: { Value: !Ref T, Export: { Name: !Sub '${Env}-T' } }\n\
                 Parameters:\n  Env: { Type: String, Default: dev }\n";
    let config = placed("network.yaml", "network").replace(" }", ", parameters: { Env: prod } }");
    world.land(repository, vec![(NETWORK, named.to_owned()), (SHOP, importer(&["prod-T"])), (CONFIG, config)]);
    world.finish(world.pull_run(pull, SYNTH));
    assert_eq!(world.check(pull).conclusions, ["success"]);
    assert_eq!(world.posts(pull), []);
}

#[test]
fn a_lint_run_changes_no_verdict_and_a_second_attempt_replaces_the_first() {
    let world = World::new();
    let pull = world.open(world.project(base()), rename());
    let (lint, synth) = (world.pull_run(pull, LINT), world.pull_run(pull, SYNTH));
    world.end(lint, "success");
    world.expect(pull, "in_progress", &[]);
    world.upload(synth, "templates", b"PK damaged".to_vec());
    world.end(synth, "failure");
    world.expect(pull, "neutral", &["damaged"]);

    world.change_run(synth, |run| run.attempt = 2);
    world.finish(synth);
    world.settle();
    world.end(world.pull_run(pull, LINT), "success");
    assert_eq!(world.check(pull).conclusions, ["neutral", "failure"]);
}

#[test]
fn a_run_of_pull_request_target_is_no_head() {
    let world = World::new();
    let pull = world.open(world.project(base()), safe());
    let run = world.pull_run(pull, SYNTH);
    world.change_run(run, |run| run.event = "pull_request_target");
    world.finish(run);
    world.let_time_pass();
    world.expect(pull, "neutral", &["No workflow ran"]);
}

#[test]
fn two_workflows_make_one_side() {
    const OTHER: &str = ".github/workflows/shop.yml";
    let world = World::new();
    let finish_with = |run, file: &str| {
        world.upload_part(run, &format!("templates-{file}"), file);
        world.end(run, "success");
    };
    let repository = world.repository("acme/platform", true);
    world.commit(repository, "main", [base(), vec![(OTHER, "on: push".to_owned())]].concat());
    let runs = [SYNTH, OTHER].map(|workflow| world.push_run(repository, "main", workflow));
    finish_with(runs[0], "network");
    finish_with(runs[1], "shop");
    world.settle();
    // A path filter leaves the shop's workflow out, and its stack stays deployed.
    world.commit(repository, "main", unrelated("network only"));
    finish_with(world.push_run(repository, "main", SYNTH), "network");

    let pull = world.open(repository, rename());
    let runs = [SYNTH, OTHER].map(|workflow| world.pull_run(pull, workflow));
    finish_with(runs[1], "shop");
    world.expect(pull, "in_progress", &[]);
    finish_with(runs[0], "network");
    assert_eq!(world.check(pull).conclusions, ["failure"]);

    let pull = world.open(repository, safe());
    let runs = [SYNTH, OTHER].map(|workflow| world.pull_run(pull, workflow));
    finish_with(runs[0], "network");
    world.end(runs[1], "cancelled");
    world.expect(pull, "neutral", &["not reviewed", "shop.yml"]);
}
