//! The App as a deployment protection rule.

use chrono::TimeDelta;
use nix::sys::signal::Signal;

use crate::deploying::{DEPLOY, PRODUCTION, drop_export, let_go};
use crate::fake::Fault;
use crate::server::eventually;
use crate::templates::{NETWORK, TOPIC, base, configured, exporter, project, unrelated};
use crate::world::{SYNTH, World, zipped};

/// Waits for the answer, with no pause between the App's attempts.
#[track_caller]
fn expect(world: &World, deployment: i64, state: &str, words: &[&str]) {
    let (ruling, comment) = eventually("the App's answer", || {
        world.server.sql("UPDATE stackseam_queue._private_jobs SET run_at = now() WHERE key LIKE 'gate:%'");
        world.hub().deployments.all[&deployment].ruling.clone()
    });
    assert_eq!(ruling, state, "{comment}");
    for word in words {
        assert!(comment.contains(word), "no {word:?} in:\n{comment}");
    }
}

fn request(world: &World, repository: i64, sha: &str) -> i64 {
    world.ask_gate(world.deployment_of(repository, sha, "production"))
}

/// Production lacks both steps of retiring an export. Returns the repository and the two commits.
fn two_steps(world: &World) -> (i64, String, String) {
    let (repository, _) = world.live();
    (repository, world.land(repository, let_go()), world.land(repository, drop_export()))
}

#[test]
fn it_rejects_the_second_step_and_approves_the_two_in_order() {
    let world = World::new();
    let (repository, first, second) = two_steps(&world);
    expect(&world, request(&world, repository, &second), "rejected", &[&first[..7], "core-TopicArn"]);
    for step in [&first, &second] {
        let deployment = request(&world, repository, step);
        expect(&world, deployment, "approved", &[]);
        // The next request may come before this webhook does.
        world.unheard(|| world.report(deployment, "success"));
    }
}

#[test]
fn a_rollback_that_would_fail_is_rejected_with_the_way_back() {
    let world = World::new();
    let (repository, old) = world.live_with(configured(project(&["a"], &["a"]), PRODUCTION));
    let both = world.land(repository, project(&["a", "b"], &["a"]));
    world.deploy(repository, &world.land(repository, project(&["a", "b"], &["b"])));
    expect(&world, request(&world, repository, &old), "rejected", &[&format!("Deploy `{}`", &both[..7])]);
}

#[test]
fn what_it_cannot_judge_it_approves_with_the_cause() {
    let world = World::new();
    let (repository, _, second) = two_steps(&world);
    let unnamed = world.ask_gate(world.deployment_of(repository, &second, "preview"));
    expect(&world, unnamed, "approved", &["not judged", "has no `preview`"]);
    let pull = world.open(repository, unrelated("a change"));
    let for_secrets = world.ask_gate(world.deployment(world.pull_run(pull, DEPLOY), "production"));
    expect(&world, for_secrets, "approved", &["not judged"]);
    let elsewhere = world.commit(repository, "feature", unrelated("a branch"));
    expect(&world, request(&world, repository, &elsewhere), "approved", &["none of the environment's branches"]);
}

#[test]
fn it_reads_the_templates_of_the_very_run_that_waits() {
    let world = World::new();
    let (repository, first, _) = two_steps(&world);
    let sha = world.commit(repository, "main", unrelated("built and deployed by one run"));
    let run = world.push_run(repository, "main", SYNTH);
    world.run_event(run, "requested");
    world.upload(run, "templates", zipped(&world.built(run)));
    expect(&world, world.ask_gate(world.deployment(run, "production")), "rejected", &[&first[..7]]);
    world.expect_route(&sha, &[&first]);

    world.commit(repository, "main", unrelated("uploaded only by the job that waits"));
    let deployment = world.ask_gate(world.deployment(world.push_run(repository, "main", SYNTH), "production"));
    expect(&world, deployment, "approved", &["did not get to upload"]);
}

#[test]
fn the_config_of_the_commit_that_waits_counts_if_that_is_the_newest() {
    let world = World::new();
    let (repository, ..) = two_steps(&world);
    world.hub().skew += TimeDelta::seconds(1);
    world.commit(
        repository,
        "main",
        configured(Vec::new(), &format!("{PRODUCTION}rules:\n  export-removed: warning\n")),
    );
    let run = world.push_run(repository, "main", SYNTH);
    world.upload(run, "templates", zipped(&world.built(run)));
    expect(&world, world.ask_gate(world.deployment(run, "production")), "approved", &["1 warning"]);
}

#[test]
fn it_waits_for_another_runs_templates_but_not_for_ever() {
    let world = World::new();
    let (repository, first, _) = two_steps(&world);
    let start = |text| {
        let sha = world.commit(repository, "main", unrelated(text));
        (world.push_run(repository, "main", SYNTH), world.deployment_of(repository, &sha, "production"))
    };
    let (run, deployment) = start("still building");
    world.ask_gate(deployment);
    world.settle();
    assert_eq!(world.hub().deployments.all[&deployment].ruling, None);
    world.finish(run);
    expect(&world, deployment, "rejected", &[&first[..7]]);

    let (_, deployment) = start("stuck");
    world.hub().deployments.all.get_mut(&deployment).unwrap().created_at -= TimeDelta::hours(1);
    expect(&world, world.ask_gate(deployment), "approved", &["still being built"]);
}

#[test]
fn it_gives_the_run_that_builds_a_fresh_push_time_to_appear() {
    let world = World::new();
    let (repository, _) = world.live();
    world.commit(repository, "main", vec![("lib/stack.ts", "drops the export".to_owned())]);
    let deployment = world.ask_gate(world.deployment(world.push_run(repository, "main", DEPLOY), "production"));
    world.settle();
    assert_eq!(world.hub().deployments.all[&deployment].ruling, None);
    let run = world.push_run(repository, "main", SYNTH);
    let mut files = world.built(run);
    files.insert("network.yaml".to_owned(), exporter(&[]));
    world.upload(run, "templates", zipped(&files));
    world.end(run, "success");
    expect(&world, deployment, "rejected", &[TOPIC]);

    let prose = world.commit(repository, "main", unrelated("needs no build"));
    expect(&world, request(&world, repository, &prose), "rejected", &[&format!("`{}` has no build", &prose[..7])]);
}

#[test]
fn each_stage_of_a_run_is_judged_by_what_the_run_has_uploaded_until_then() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    let upload = |run, part| world.upload_part(run, &format!("templates-{part}"), part);
    let start = |files| {
        let (sha, run) = (world.commit(repository, "main", files), world.push_run(repository, "main", SYNTH));
        upload(run, "shop");
        (sha, run)
    };
    let build = |files| {
        let (sha, run) = start(files);
        upload(run, "network");
        world.end(run, "success");
        world.settle();
        sha
    };
    let old = build(configured(base(), &format!("{PRODUCTION}  staging:\n    stacks: shop\n")));
    world.deploy(repository, &old);
    world.report(world.deployment_of(repository, &old, "staging"), "success");
    build(drop_export());

    let (_, run) = start(vec![(NETWORK, exporter(&[TOPIC]))]);
    expect(&world, world.ask_gate(world.deployment(run, "staging")), "approved", &["did not upload"]);
    world.settle();
    upload(run, "network");
    // GitHub sends a status too, which may come after the request.
    world.hub().deployments.sends_no_status = true;
    expect(&world, world.ask_gate(world.deployment(run, "production")), "approved", &["No new error"]);
}

#[test]
fn a_failing_search_for_a_route_lets_no_failing_deploy_through() {
    let world = World::new();
    let (repository, _, second) = two_steps(&world);
    world.hub().faults.extend([("GET", "/actions/runs", Fault::Status(404)); 20]);
    expect(&world, request(&world, repository, &second), "rejected", &[TOPIC]);
}

#[test]
fn a_refused_answer_is_sent_again_while_the_run_waits() {
    let world = World::new();
    let (repository, first, _) = two_steps(&world);
    world.hub().faults.push(("POST", "/deployment_protection_rule", Fault::Status(422)));
    let deployment = request(&world, repository, &first);
    expect(&world, deployment, "approved", &[]);

    world.ask_gate(deployment);
    world.settle();
    assert!(world.server.sql("SELECT key FROM stackseam_queue._private_jobs WHERE key LIKE 'gate:%'").is_empty());
}

#[test]
fn it_answers_through_faults_of_githubs_and_after_a_restart() {
    let mut world = World::new();
    let (repository, first, second) = two_steps(&world);
    let answers = [Fault::Status(502), Fault::LostAnswer].map(|fault| ("POST", "/deployment_protection_rule", fault));
    world.hub().faults.extend(answers.into_iter().chain([("GET", "/deployments", Fault::Status(404))]));
    expect(&world, request(&world, repository, &second), "rejected", &[&first[..7]]);
    world.settle();

    world.server.stop(Signal::SIGKILL);
    let missed = request(&world, repository, &second);
    world.start();
    expect(&world, missed, "rejected", &[&first[..7]]);

    world.settle();
    world.hub().faults.extend([("GET", "/deployments", Fault::Status(404)); 7]);
    expect(&world, request(&world, repository, &second), "approved", &["failed again and again"]);
}
