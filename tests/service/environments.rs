//! What a pull request is told of an environment that lags behind its base.

use serde_json::json;

use crate::browser::{Browser, OAUTH};
use crate::deploying::{PRODUCTION, drop_export, let_go};
use crate::fake::Kind;
use crate::templates::{CONFIG, TOPIC, base, configured, project, rename, safe, unrelated};
use crate::world::World;

#[test]
fn the_warning_names_the_commit_to_deploy_first_and_follows_the_environment() {
    let world = World::with(&OAUTH);
    let (repository, old) = world.live();
    let first = world.land(repository, let_go());
    let later = world.land(repository, unrelated("later"));
    let pull = world.propose(repository, drop_export());
    let advice = format!("Deploy `{}` to `production` first.", &first[..7]);
    let check = world.expect(pull, "success", &["environment-behind", &advice, TOPIC]);
    let standing =
        || world.posts(pull).iter().any(|post| post.body.contains(&advice) && !post.body.contains("No longer"));
    assert!(standing() && world.posts_of(pull, Kind::Line).len() == 2);

    let review = check.fields["details_url"].as_str().unwrap().rsplit('/').next().unwrap();
    let report =
        Browser::signed_in(&world, "member", &[repository]).json(&format!("/api/reviews/{review}"))["report"].take();
    let warning =
        report["findings"].as_array().unwrap().iter().find(|one| one["rule"] == "environment-behind").unwrap();
    assert_eq!((&warning["severity"], &warning["deployment_environment"]), (&json!("warning"), &json!("production")));

    world.deploy(repository, &later);
    let check = world.expect(pull, "success", &[]);
    assert!(!format!("{} {:?}", check.text(), check.annotations).contains("production") && !standing());

    world.deploy(repository, &old);
    world.expect(pull, "success", &[&advice]);
    assert!(standing());
}

#[test]
fn only_what_the_pull_request_adds_is_its_warning() {
    let world = World::new();
    let (repository, _) = world.live_with(configured(project(&["a", "b"], &["a", "b"]), PRODUCTION));
    world.land(repository, project(&["a", "b"], &["a"]));
    world.land(repository, project(&["a"], &["a"]));
    let innocent = world.propose(repository, project(&["a", "c"], &["a"]));
    assert!(!world.expect(innocent, "success", &[]).text().contains("production") && world.posts(innocent).is_empty());
    let faulty = world.propose(repository, project(&["renamed"], &["renamed"]));
    assert!(!world.expect(faulty, "failure", &[]).text().contains("production"));
}

#[test]
fn an_environment_that_is_ahead_of_the_base_gives_no_warning() {
    let world = World::new();
    let (repository, _) = world.live_with(configured(project(&[TOPIC], &[]), PRODUCTION));
    let pull = world.propose(repository, drop_export());
    world.deploy(repository, &world.land(repository, base()));
    world.rerequest(pull);
    assert!(!world.check(pull).text().contains("production"), "{}", world.check(pull).text());
}

#[test]
fn a_move_to_a_commit_that_still_lags_can_bring_the_warning() {
    let world = World::new();
    let (repository, _) = world.live_with(configured(project(&[TOPIC], &[]), PRODUCTION));
    let (imports, first) = (world.land(repository, base()), world.land(repository, let_go()));
    let pull = world.propose(repository, drop_export());
    assert!(!world.expect(pull, "success", &[]).text().contains("production"));
    world.deploy(repository, &imports);
    world.expect(pull, "success", &["environment-behind", &first[..7]]);
}

#[test]
fn a_deploy_of_the_tip_reviews_no_pull_request_without_a_warning_again() {
    let world = World::new();
    let (repository, _) = world.live();
    let pull = world.propose(repository, rename());
    let tip = world.land(repository, safe());
    let before = world.requests(&format!("/pulls/{pull}"));
    world.deploy(repository, &tip);
    assert_eq!(world.requests(&format!("/pulls/{pull}")), before);
}

#[test]
fn the_targets_config_rules_on_the_warning_and_the_heads_cannot() {
    let world = World::new();
    let (repository, _) = world.live();
    world.land(repository, let_go());
    let pull = world.propose(repository, configured(drop_export(), "rules: { environment-behind: off }\n"));
    world.expect(pull, "success", &["does not run the base yet"]);
    world.push(repository, vec![(CONFIG, format!("{PRODUCTION}rules: {{ environment-behind: error }}\n"))]);
    world.expect(pull, "failure", &["does not run the base yet"]);
}
