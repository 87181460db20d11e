//! Repositories that the App loses access to, or seems to.

use serde_json::json;

use crate::browser::{Browser, OAUTH};
use crate::fake::Fault;
use crate::organization::{consumer, never_shown, producer, removal};
use crate::templates::{TOPIC, base, both_placed, configured, rename, safe, unrelated};
use crate::world::World;

const NO_GRACE: (&str, &str) = ("STACKSEAM_GRACE_DAYS", "0");

fn shown(world: &World) -> Vec<String> {
    world.settle();
    world
        .server
        .sql("SELECT concat_ws(' ', full_name, 'hidden' || left(hidden_at::text, 0)) FROM repositories ORDER BY 1")
}

fn installation(world: &World, repository: i64) -> i64 {
    world.hub().repositories[&repository].installation
}

fn give_to(world: &World, repository: i64, installation: i64) {
    world.hub().installations.insert(installation);
    world.hub().repositories.get_mut(&repository).unwrap().installation = installation;
    world.event("installation_repositories", repository, json!({ "action": "added" }));
    world.settle();
}

/// `neighbour` stays in the installation.
fn take_away(world: &World, repository: i64, neighbour: i64) {
    world.hub().repositories.get_mut(&repository).unwrap().installation = 0;
    let payload = json!({ "action": "removed", "repositories_removed": [{ "id": repository }] });
    world.event("installation_repositories", neighbour, payload);
}

#[test]
fn a_mistyped_app_id_neither_deletes_nor_hides() {
    let mut world = World::with(&[NO_GRACE]);
    let repository = world.project(base());
    world.expire_artifacts();
    world.restart(&[("GITHUB_APP_ID", "2")]);
    let pull = world.propose(repository, rename());
    assert_eq!(shown(&world), ["acme/platform"]);

    world.restart(&[("GITHUB_APP_ID", "1")]);
    world.let_time_pass();
    world.expect(pull, "failure", &[TOPIC]);
}

#[test]
fn a_404_for_the_token_of_a_listed_installation_hides_nothing() {
    let mut world = World::with(&[NO_GRACE]);
    world.project(base());
    world.hub().faults.extend([("POST", "/access_tokens", Fault::Status(404)); 3]);
    world.restart(&[]);
    assert_eq!((shown(&world), world.indexed().len()), (vec!["acme/platform".to_owned()], 2));
    assert_eq!(world.hub().faults.len(), 0);
}

#[test]
fn a_new_app_takes_over_the_history_once_it_is_installed() {
    let mut world = World::with(&[NO_GRACE]);
    let repository = world.project(base());
    let pull = world.propose(repository, rename());
    world.expire_artifacts();
    world.hub().app_id = 2;
    world.hub().installations.clear();
    world.restart(&[("GITHUB_APP_ID", "2")]);
    assert_eq!(shown(&world), ["acme/platform hidden"]);

    give_to(&world, repository, 9000);
    assert_eq!(shown(&world), ["acme/platform"]);
    assert_eq!(world.server.sql("SELECT DISTINCT pull_number::text FROM reviews"), [pull.to_string()]);
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC]);
}

#[test]
fn a_removed_repository_is_hidden_at_once_and_comes_back_whole() {
    let world = World::with(&OAUTH);
    let (network, shop) = (producer(&world, true), consumer(&world, "acme/shop", true, &[TOPIC]));
    let (pull, own) = (world.propose(network, removal()), world.propose(shop, unrelated("a change")));
    world.expect(pull, "failure", &["acme/shop"]);
    let review = world.expect(own, "success", &[]).fields["details_url"].as_str().unwrap().to_owned();
    let mut browser = Browser::signed_in(&world, "member", &[network, shop]);
    browser.get(&review).expect(200, &[]);
    world.expire_artifacts();

    take_away(&world, shop, network);
    world.expect(pull, "success", &[]);
    browser.get(&review).expect(404, &[]);
    browser.get("/repos/acme/shop").expect(404, &[]);
    browser.get(&format!("/orgs/acme/export?name={TOPIC}")).expect(200, &[]).lacks(&["acme/shop", "prod-till"]);

    give_to(&world, shop, installation(&world, network));
    world.expect(pull, "failure", &["acme/shop"]);
    browser.get(&review).expect(200, &[]);
}

#[test]
fn hidden_data_goes_when_the_grace_period_is_over() {
    let mut world = World::with(&[("STACKSEAM_GRACE_DAYS", "3")]);
    let (network, shop) = (producer(&world, true), consumer(&world, "acme/shop", true, &[TOPIC]));
    take_away(&world, shop, network);
    world.hub().installations.clear();
    world.event("installation", network, json!({ "action": "deleted" }));
    for left in [vec!["acme/network hidden", "acme/shop hidden"], vec![]] {
        world.settle();
        world.server.sql("UPDATE repositories SET hidden_at = hidden_at - interval '2 days'");
        world.restart(&[]);
        assert_eq!(shown(&world), left);
    }
    assert_eq!(world.server.sql("SELECT 'row' FROM installations UNION ALL SELECT 'row' FROM files"), [""; 0]);
}

#[test]
fn a_transfer_posts_nothing_twice_and_shows_nothing_of_the_former_installation() {
    let world = World::with(&OAUTH);
    let other = world.repository("globex/site", true);
    let (network, shop) = (producer(&world, true), consumer(&world, "acme/shop", true, &[TOPIC]));
    world.land(network, configured(base(), &both_placed()));
    let pull = world.propose(network, removal());
    let review = world.expect(pull, "failure", &["acme/shop"]).fields["details_url"].as_str().unwrap().to_owned();
    let posts = |world: &World| world.posts(pull).iter().map(|post| post.id).collect::<Vec<_>>();
    let before = posts(&world);
    world.expire_artifacts();

    "globex/network".clone_into(&mut world.hub().repositories.get_mut(&network).unwrap().full_name);
    take_away(&world, network, shop);
    give_to(&world, network, installation(&world, other));
    world.amend(pull, unrelated("moved"));
    world.expect(pull, "failure", &[TOPIC]);
    assert_eq!(posts(&world), before);
    never_shown(&world, pull, &["acme/shop", "prod-till"]);
    let mut browser = Browser::signed_in(&world, "member", &[network, other, shop]);
    browser.get(&review).expect(200, &["another repository"]).lacks(&["acme/shop", "prod-till"]);
}

#[test]
fn comments_that_outlive_the_stored_data_are_not_repeated_and_are_withdrawn() {
    let world = World::with(&[NO_GRACE]);
    let (neighbour, repository) = (world.repository("acme/site", true), world.project(base()));
    let [stays, mended] = [(); 2].map(|()| world.propose(repository, rename()));
    let before = world.posts(stays);
    take_away(&world, repository, neighbour);
    assert_eq!(shown(&world), ["acme/site"]);
    world.unheard(|| world.amend(mended, safe()));
    world.hub().pulls.values_mut().for_each(|pull| pull.created_at -= chrono::TimeDelta::hours(1));
    world.hub().checks.clear();

    give_to(&world, repository, installation(&world, neighbour));
    world.expect(stays, "failure", &[]);
    assert_eq!(world.posts(stays), before);
    assert!(world.posts(mended).iter().any(|post| post.body.contains("No longer reported")));
}

#[test]
fn a_comment_that_a_transfer_withdraws_does_not_repeat_its_text() {
    let world = World::new();
    let other = world.repository("globex/site", true);
    let (network, shop) = (producer(&world, true), consumer(&world, "acme/shop", true, &[TOPIC]));
    let pull = world.propose(network, removal());
    assert!(format!("{:?}", world.posts(pull)).contains("acme/shop"));
    take_away(&world, network, shop);
    give_to(&world, network, installation(&world, other));
    world.expect(pull, "success", &[]);
    assert!(!format!("{:?}", world.posts(pull)).contains("acme/shop"));
}
