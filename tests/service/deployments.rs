//! How the App learns which commit an environment runs.

use chrono::TimeDelta;
use serde_json::json;

use crate::deploying::{DEPLOY, PRODUCTION, drop_export, let_go};
use crate::fake::Fault;
use crate::templates::{TOPIC, base, configured, rename, safe, unrelated};
use crate::world::{SYNTH, World};

#[test]
fn neither_a_failed_deployment_nor_a_pull_requests_job_moves_an_environment() {
    let world = World::new();
    let (repository, _) = world.live();
    let (first, second) = (world.land(repository, let_go()), world.land(repository, drop_export()));
    world.report(world.deployment_of(repository, &first, "production"), "failure");
    world.report(world.deployment_of(repository, &first, "staging"), "success");
    let (heard, unheard) = (world.open(repository, unrelated("one")), world.open(repository, unrelated("two")));
    world.report(world.deployment(world.pull_run(heard, DEPLOY), "production"), "success");
    world.unheard(|| world.report(world.deployment(world.pull_run(unheard, DEPLOY), "production"), "success"));
    let branch = world.commit(repository, "feature", unrelated("three"));
    world.report(world.deployment(world.run(repository, "push", DEPLOY, "feature", &branch), "production"), "success");
    world.expect_route(&second, &[&first]);

    // Merging puts the jobs' commits on the branch.
    world.merge(heard);
    let tip = world.merge(unheard);
    assert_eq!(world.expect_route(&tip, &[&first]).conclusions, ["failure"]);
}

#[test]
fn a_job_of_the_merge_queue_or_of_a_branch_does_not_count_once_its_commit_is_on_main() {
    for (event, branch, is_heard) in [("merge_group", "gh-readonly-queue/main/pr-1", false), ("push", "feature", true)]
    {
        let world = World::new();
        let (repository, _) = world.live();
        let first = world.land(repository, let_go());
        let second = world.commit(repository, branch, drop_export());
        let job = || {
            world.report(
                world.deployment(world.run(repository, event, DEPLOY, branch, &second), "production"),
                "success",
            )
        };
        let _ = if is_heard { job() } else { world.unheard(job) };
        world.settle();

        world.hub().skew += TimeDelta::minutes(1);
        let push = ("main".to_owned(), second.clone(), world.hub().now());
        world.hub().repositories.get_mut(&repository).unwrap().pushes.push(push);
        world.finish(world.push_run(repository, "main", SYNTH));
        let says_so = world.expect_route(&second, &[&first]).text().contains("A later deployment does not count");
        assert_eq!(says_so, event == "push");
    }
}

#[test]
fn the_job_of_a_pull_request_that_was_merged_before_the_installation_does_not_count() {
    let world = World::new();
    let (repository, first, tip) = world.unheard(|| {
        let (repository, _) = world.live();
        let pull = world.open(repository, let_go());
        world.report(world.deployment(world.pull_run(pull, DEPLOY), "production"), "success");
        (repository, world.merge(pull), world.land(repository, drop_export()))
    });
    world.event("installation_repositories", repository, json!({ "action": "added" }));
    world.expect_route(&tip, &[&first]);
}

#[test]
fn the_newest_success_counts_however_late_its_webhook_and_a_rollback_moves_the_environment_back() {
    let world = World::new();
    let (repository, old) = world.live();
    let (first, second) = (world.land(repository, let_go()), world.land(repository, drop_export()));
    let late = world.unheard(|| world.report(world.deployment_of(repository, &old, "production"), "success"));
    let slow_rollback = world.deployment_of(repository, &old, "production");
    world.deploy(repository, &first);
    world.event("deployment_status", repository, late);
    world.expect_deploy(&second, "success", &[&first[..7]]);

    world.report(slow_rollback, "success");
    assert_eq!(world.expect_route(&second, &[&first]).conclusions, ["failure", "success", "failure"]);
}

#[test]
fn deployments_from_before_the_installation_are_looked_up_in_any_order_and_case() {
    let world = World::new();
    world.hub().deployments.are_listed_oldest_first = true;
    let (repository, first, second) = world.unheard(|| {
        let repository = world.repository("acme/platform", true);
        let deploy = |sha: &str, state| world.report(world.deployment_of(repository, sha, "Production"), state);
        let start = world.land(repository, configured([base(), let_go()].concat(), PRODUCTION));
        (0..4).for_each(|_| drop(deploy(&start, "success")));
        deploy(&world.land(repository, base()), "success");
        let first = world.land(repository, let_go());
        deploy(&first, "failure");
        (repository, first, world.land(repository, drop_export()))
    });
    world.event("installation_repositories", repository, json!({ "action": "added" }));
    assert_eq!(world.expect_route(&second, &[&first]).conclusions, ["failure"]);
    assert!(world.checks_at(&first).iter().all(|check| check.state() == "success"));
}

#[test]
fn a_deployment_that_went_unheard_is_found_at_the_next_start() {
    let mut world = World::new();
    let (repository, _) = world.live();
    let (first, second) = (world.land(repository, let_go()), world.land(repository, drop_export()));
    world.unheard(|| world.deploy(repository, &first));
    world.expect_route(&second, &[&first]);
    world.restart(&[]);
    world.expect_deploy(&second, "success", &[]);
}

#[test]
fn with_no_deployment_the_check_is_neutral_and_pull_requests_are_as_ever() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    let sha = world.land(repository, configured(base(), PRODUCTION));
    world.expect_deploy(&sha, "neutral", &["no successful deployment of a commit of `main`"]);
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC]);
    let pull = world.propose(repository, safe());
    assert!(!world.expect(pull, "success", &[]).text().contains("production") && world.posts(pull).is_empty());
}

#[test]
fn without_the_permission_there_is_no_check_until_it_is_accepted() {
    let world = World::new();
    world.hub().deployments.are_forbidden = true;
    let (repository, _) = world.live();
    let first = world.land(repository, let_go());
    let pull = world.propose(repository, drop_export());
    assert!(!world.expect(pull, "success", &[]).text().contains("production") && world.checks_at(&first).is_empty());

    world.hub().deployments.are_forbidden = false;
    world.event("installation", repository, json!({ "action": "new_permissions_accepted" }));
    world.expect_deploy(&first, "success", &[]);
    world.expect(pull, "success", &["environment-behind", &first[..7]]);
}

#[test]
fn a_success_that_github_no_longer_tells_and_a_destroyed_environment_are_unknown() {
    let world = World::new();
    let (repository, _) = world.live();
    let first = world.land(repository, let_go());
    world.unheard(|| world.report(world.deployment_of(repository, &first, "production"), "inactive"));
    let second = world.land(repository, drop_export());
    world.expect_deploy(&second, "neutral", &["is inactive"]);

    let transient = world.deploy(repository, &first);
    world.expect_deploy(&second, "success", &[]);
    world.hub().deployments.all.get_mut(&transient).unwrap().transient = true;
    world.report(transient, "inactive");
    world.expect_deploy(&world.land(repository, unrelated("later")), "neutral", &["is inactive"]);
}

#[test]
fn an_earlier_build_stands_in_only_for_a_commit_that_needed_none() {
    let world = World::new();
    let (repository, old) = world.live();
    let unbuilt = world.push(repository, unrelated("docs"));
    let broken = world.commit(repository, "main", let_go());
    world.end(world.push_run(repository, "main", SYNTH), "failure");
    let after_broken = world.push(repository, unrelated("more docs"));
    let (first, second) = (world.land(repository, unrelated("again")), world.land(repository, drop_export()));
    world.deploy(repository, &unbuilt);
    world.expect_route(&second, &[&first]);
    world.expect_deploy(&second, "failure", &[&format!("`{}` stands in", &old[..7])]);
    for sha in [broken, after_broken] {
        world.deploy(repository, &sha);
        world.expect_deploy(&second, "neutral", &["did not get to upload"]);
    }
    world.expect(world.propose(repository, safe()), "success", &["deployed to `production` is unchecked"]);
}

#[test]
fn no_build_stands_in_for_a_commit_that_may_have_changed_a_template_unseen() {
    let world = World::new();
    let (repository, _) = world.live();
    let expect = |sha: &str, state, words| {
        let tip = world.land(repository, unrelated(sha));
        world.deploy(repository, sha);
        world.expect_deploy(&tip, state, &[words]);
    };
    let program = |text: &str| vec![("lib/stack.ts", text.to_owned())];
    let skip = |sha: &str| world.hub().commits.get_mut(sha).unwrap().message = "Release [Skip CI]";

    expect(&world.commit(repository, "main", program("a path filter let it by")), "success", "stands in");
    expect(&world.commit(repository, "main", let_go()), "neutral", "no run built them");

    skip(&world.commit(repository, "main", program("skipped")));
    expect(&world.commit(repository, "main", unrelated("after it")), "neutral", "no run built them");
    let changelog = world.commit(repository, "main", unrelated("only prose"));
    skip(&changelog);
    expect(&changelog, "success", "stands in");

    let in_the_middle = world.commit(repository, "main", program("pushed with the next commit"));
    world.land(repository, unrelated("the end of that push"));
    world.hub().repositories.get_mut(&repository).unwrap().pushes.retain(|push| push.1 != in_the_middle);
    expect(&in_the_middle, "neutral", "no run built them");
}

#[test]
fn a_new_installation_is_surveyed_even_if_the_app_came_upon_it_before_its_webhook() {
    let world = World::new();
    let (repository, _) = world.live();
    let (first, second) = world.unheard(|| (world.land(repository, let_go()), world.land(repository, drop_export())));
    world.event("installation", repository, json!({ "action": "created" }));
    world.expect_route(&second, &[&first]);
}

#[test]
fn expired_templates_of_the_deployed_commit_are_no_error() {
    let world = World::new();
    let repository = world.unheard(|| world.live().0);
    world.expire_artifacts();
    world.expect_deploy(&world.land(repository, rename()), "neutral", &["has expired"]);
}

#[test]
fn an_environment_of_another_branch_counts_only_that_branchs_commits() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    let config = "environments:\n  production:\n    branches: rel*\n";
    world.land(repository, configured(base(), config));
    let release = |files| {
        let sha = world.commit(repository, "release", files);
        world.finish(world.push_run(repository, "release", SYNTH));
        world.settle();
        sha
    };
    world.deploy(repository, &release(unrelated("hotfix")));
    let (first, second) = (world.land(repository, let_go()), world.land(repository, drop_export()));
    world.deploy(repository, &first);
    world.expect_route(&second, &[&first]);

    let (first, last) = (release(let_go()), release(drop_export()));
    world.expect_route(&last, &[&first]);
    world.deploy(repository, &first);
    world.expect_deploy(&last, "success", &[]);
    world.expect_deploy(&second, "success", &[]);
}

#[test]
fn a_fault_of_githubs_leaves_one_check_and_a_rerun_writes_it_anew() {
    let world = World::new();
    let (repository, _) = world.live();
    let faults = [("GET", "/deployments", Fault::Status(404)), ("POST", "/check-runs", Fault::LostAnswer)];
    world.hub().faults.extend(faults);
    let sha = world.land(repository, let_go());
    let check = world.expect_deploy(&sha, "success", &[]);

    world.land(repository, unrelated("later"));
    world.hub().checks.retain(|other| other.id != check.id);
    world.event("check_run", repository, json!({ "action": "rerequested", "check_run": check.fields }));
    world.expect_deploy(&sha, "success", &[]);
}

#[test]
fn retention_spares_what_an_environment_runs_and_the_way_to_the_tip() {
    let mut world = World::with(&[("STACKSEAM_RETENTION_DAYS", "7")]);
    world.hub().skew -= TimeDelta::days(400);
    let repository = world.project(safe());
    let deployed = world.land(repository, configured(base(), PRODUCTION));
    world.deploy(repository, &deployed);
    let (first, second) = (world.land(repository, let_go()), world.land(repository, drop_export()));
    world.expire_artifacts();
    world.server.sql("UPDATE artifacts SET stored_at = now() - interval '400 days'; DELETE FROM answers");
    world.hub().deployments.all.clear();
    world.hub().skew = TimeDelta::zero();
    world.restart(&[]);
    let kept = || world.server.sql("SELECT sha FROM snapshots ORDER BY built_at");
    assert_eq!(kept(), [&*deployed, &first, &second]);
    let tip = world.land(repository, unrelated("a year later"));
    world.expect_route(&tip, &[&first]);

    world.deploy(repository, &tip);
    world.restart(&[]);
    assert_eq!(world.server.sql("SELECT sha FROM snapshots"), [tip]);
}
