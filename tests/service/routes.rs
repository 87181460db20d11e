//! A built commit's check for an environment, and the commits that it says to deploy first.

use serde_json::json;

use crate::browser::{Browser, OAUTH};
use crate::deploying::{PRODUCTION, drop_export, let_go};
use crate::fake::MAINTAINER;
use crate::templates::{
    CONFIG, DELETED, Files, NETWORK, SHOP, TOPIC, base, both_placed, configured, exporter, importer, placed, project,
    rename, unrelated,
};
use crate::waivers::press;
use crate::world::{SYNTH, World, zipped};

#[test]
fn the_second_step_fails_and_names_the_first_until_that_is_live() {
    let world = World::with(&OAUTH);
    let (repository, deployed) = world.live();
    let first = world.land(repository, let_go());
    world.expect_deploy(&first, "success", &[]);
    world.land(repository, unrelated("between"));
    let second = world.land(repository, drop_export());
    let check = world.expect_route(&second, &[&first]);
    let names = [(&deployed, "DEPLOYED"), (&first, "FIRST"), (&second, "SECOND")];
    let text = names.iter().fold(check.text(), |text, (sha, name)| text.replace(*sha, name).replace(&sha[..7], name));
    insta::assert_snapshot!("route", text.replace(&world.hub().now().date_naive().to_string(), "TODAY"));

    let mut browser = Browser::signed_in(&world, "member", &[repository]);
    browser.get("/repos/acme/platform/reviews").expect(200, &["production", &deployed[..7], "3 commits", "goes first"]);
    let shown = browser.json("/api/repos/acme/platform/reviews")["environments"][0].take();
    assert_eq!((&shown["sha"], &shown["tip_sha"]), (&json!(deployed), &json!(second)));
    assert_eq!((&shown["commits_behind"], &shown["deploy_first"]), (&json!(3), &json!([first])));

    world.deploy(repository, &first);
    assert_eq!(world.expect_deploy(&second, "success", &[]).conclusions, ["failure", "success"]);
    browser.get("/repos/acme/platform/reviews").expect(200, &["2 commits", "No new error"]).lacks(&["goes first"]);

    world.push(repository, vec![(CONFIG, DELETED.to_owned())]);
    browser.get("/repos/acme/platform/reviews").lacks(&["production"]);
}

#[test]
fn the_route_has_the_fewest_commits_and_of_those_the_earliest() {
    let world = World::new();
    let (repository, _) = world.live_with(configured(project(&["a", "b", "c"], &["a", "b", "c"]), PRODUCTION));
    let land = |exports: &[&str], imports: &[&str]| world.land(repository, project(exports, imports));
    land(&["a", "b", "c"], &["a", "b"]);
    let one = land(&["a", "b", "c"], &["a"]);
    world.land(repository, unrelated("as good, but later"));
    world.expect_route(&land(&["a"], &["a"]), &[&one]);
    let two = land(&["a"], &[]);
    let tip = land(&[], &[]);
    world.expect_route(&tip, &[&one, &two]);

    world.deploy(repository, &one);
    world.expect_route(&tip, &[&two]);
    world.expect_deploy(&two, "success", &[]);
}

#[test]
fn a_route_passes_over_a_commit_that_loses_data_or_imports_what_nobody_exports() {
    let world = World::new();
    let table = || ("infra/data.yaml", "Resources:\n  Orders:\n    Type: AWS::DynamoDB::Table\n".to_owned());
    let (repository, _) = world.live_with(configured([base(), vec![table()]].concat(), PRODUCTION));
    world.land(repository, vec![(SHOP, importer(&["misspelt"]))]);
    world.land(repository, [let_go(), vec![("infra/data.yaml", exporter(&[]))]].concat());
    let restored = world.land(repository, vec![table()]);
    world.expect_route(&world.land(repository, drop_export()), &[&restored]);
    let loses = world.land(repository, vec![("infra/data.yaml", exporter(&[]))]);
    world.expect_deploy(&loses, "failure", &["does not save the data of `Orders`"]);
}

#[test]
fn where_no_commit_helps_the_check_says_so_and_gives_the_plan() {
    let world = World::new();
    let (repository, _) = world.live();
    world.land(repository, unrelated("between"));
    world.expect_deploy(&world.land(repository, rename()), "failure", &["No safe route was found", "1. **"]);
}

#[test]
fn a_stack_that_left_the_templates_must_be_deleted_on_the_way() {
    let world = World::new();
    let (repository, _) = world.live();
    let first = world.land(repository, vec![(SHOP, DELETED.to_owned())]);
    let second = world.land(repository, drop_export());
    world.expect_route(&second, &[&first]);
    world.expect_deploy(&second, "failure", &["`shop` has left the templates"]);
}

#[test]
fn a_commit_that_a_force_push_discarded_is_never_advised() {
    let world = World::new();
    let (repository, deployed) = world.live();
    world.land(repository, let_go());
    world.land(repository, unrelated("discarded too"));
    let now = world.hub().now();
    world.hub().repositories.get_mut(&repository).unwrap().pushes.push(("main".to_owned(), deployed, now));
    let first = world.land(repository, let_go());
    world.expect_route(&world.land(repository, drop_export()), &[&first]);
}

#[test]
fn a_stop_that_is_built_again_with_other_templates_is_proven_again() {
    let world = World::new();
    let (repository, _) = world.live();
    let first = world.commit(repository, "main", let_go());
    let run = world.push_run(repository, "main", SYNTH);
    world.finish(run);
    let second = world.land(repository, unrelated("as good, but later"));
    world.expect_route(&world.land(repository, drop_export()), &[&first]);

    world.rerun(run);
    let mut files = world.built(run);
    files.insert("shop.yaml".to_owned(), importer(&[TOPIC]));
    world.upload(run, "templates", zipped(&files));
    world.end(run, "success");
    world.expect_route(&world.land(repository, vec![("README.md", "No template.".to_owned())]), &[&second]);
}

#[test]
fn the_commits_before_the_tip_are_judged_again_when_the_environment_moves_either_way() {
    let world = World::new();
    let (repository, old) = world.live();
    let (first, second) = (world.land(repository, let_go()), world.land(repository, drop_export()));
    world.land(repository, unrelated("the tip"));
    world.deploy(repository, &first);
    world.expect_deploy(&second, "success", &[]);
    world.deploy(repository, &old);
    world.expect_route(&second, &[&first]);
}

#[test]
fn an_environments_name_stays_text() {
    const NAME: &str = "<img src=x> @all & [a](b)?#%";
    let world = World::with(&OAUTH);
    let repository = world.repository("acme/platform", true);
    let old = world.land(repository, configured(base(), &format!("environments:\n  '{NAME}':\n")));
    world.report(world.deployment_of(repository, &old, NAME), "success");
    let (first, second) = (world.land(repository, let_go()), world.land(repository, drop_export()));
    let check = world.expect_deploy_to(NAME, &second, "failure", &[&format!("Deploy `{}` to `{NAME}`", &first[..7])]);
    assert!(!check.text().replace(&format!("`{NAME}`"), "").contains("<img"), "{}", check.text());
    let mut browser = Browser::signed_in(&world, "member", &[repository]);
    browser.get("/repos/acme/platform/reviews").expect(200, &["&lt;img src=x&gt; @all"]).lacks(&["<img src=x"]);
}

#[test]
fn a_stop_whose_run_failed_comes_with_a_caution() {
    let world = World::new();
    let (repository, _) = world.live();
    let first = world.commit(repository, "main", let_go());
    let run = world.push_run(repository, "main", SYNTH);
    world.upload(run, "templates", zipped(&world.built(run)));
    world.end(run, "failure");
    world.settle();
    let caution = format!("A run of `{}` failed", &first[..7]);
    let pull = world.propose(repository, drop_export());
    world.expect(pull, "success", &[&caution]);
    assert!(world.expect_route(&world.merge(pull), &[&first]).text().contains(&caution));
}

#[test]
fn the_check_names_the_artifacts_that_the_commit_did_not_upload() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    let build = |files, parts: &[&str]| {
        let sha = world.commit(repository, "main", files);
        let run = world.push_run(repository, "main", SYNTH);
        parts.iter().for_each(|part| world.upload_part(run, &format!("templates-{part}"), part));
        world.end(run, "success");
        world.settle();
        sha
    };
    world.deploy(repository, &build(configured(base(), PRODUCTION), &["network", "shop"]));
    world.expect_deploy(&build(let_go(), &["shop"]), "success", &["did not upload `templates-network`"]);
}

#[test]
fn each_environment_is_judged_by_its_own_commit_and_stacks() {
    let world = World::new();
    let environments =
        "environments:\n  production: { stacks: prod-* }\n  tools: { stacks: [tool-*] }\n  staging: {}\n";
    let (repository, old) = world.live_with(configured(base(), &(both_placed() + environments)));
    let first = world.land(repository, let_go());
    world.report(world.deployment_of(repository, &old, "tools"), "success");
    world.report(world.deployment_of(repository, &first, "staging"), "success");
    let second = world.land(repository, drop_export());
    world.expect_route(&second, &[&first]);
    world.expect_deploy_to("staging", &second, "success", &[]);
    world.expect_deploy_to("tools", &second, "success", &["No stack matches"]);
}

#[test]
fn an_importer_in_another_repository_stops_the_deploy() {
    let world = World::new();
    let network = vec![(NETWORK, exporter(&[TOPIC]))];
    let (repository, _) = world.live_with(configured(network, &(placed("network.yaml", "prod-network") + PRODUCTION)));
    let shop = world.repository("acme/shop", true);
    world.land(shop, vec![(SHOP, importer(&[TOPIC])), (CONFIG, placed("shop.yaml", "prod-till"))]);
    world.expect_deploy(&world.land(repository, drop_export()), "failure", &["`prod-till in acme/shop`"]);
}

#[test]
fn an_error_that_was_waived_in_a_merged_pull_request_does_not_stop_the_deploy() {
    let world = World::new();
    let (repository, _) = world.live();
    let [closed, merged] = [(); 2].map(|()| world.propose(repository, rename()));
    press(&world, closed, MAINTAINER);
    world.settle();
    world.set_open(closed, false);
    world.expect_deploy(&world.land(repository, rename()), "failure", &[]);

    world.land(repository, base());
    press(&world, merged, MAINTAINER);
    world.settle();
    world.expect_deploy(&world.merge(merged), "success", &["Waived by `maintainer`"]);
}

/// Each has templates of its own.
fn busy(number: usize) -> Files {
    vec![("infra/busy.yaml", format!("Resources:\n  Queue{number}:\n    Type: AWS::SQS::Queue\n"))]
}

#[test]
fn five_hundred_commits_behind_few_builds_are_fetched_and_a_plain_push_costs_few_requests() {
    let world = World::new();
    let (repository, _) = world.live();
    let mut commits = Vec::new();
    for number in 0..500 {
        let step = match number {
            137 => let_go(),
            400 => drop_export(),
            _ => Vec::new(),
        };
        commits.push(world.commit(repository, "main", [busy(number), step].concat()));
        world.unheard(|| world.finish(world.push_run(repository, "main", SYNTH)));
    }
    world.expect_route(&world.land(repository, unrelated("the tip")), &[&commits[137]]);
    assert!(world.requests("/zip") < 40, "{}", world.requests("/zip"));

    let cost = |text| {
        let before = world.requests("/repos/");
        world.land(repository, unrelated(text));
        world.requests("/repos/") - before
    };
    let with_environment = cost("one");
    world.land(repository, vec![(CONFIG, DELETED.to_owned())]);
    let further = with_environment - cost("two");
    assert!(further <= 5, "{further}");
}
