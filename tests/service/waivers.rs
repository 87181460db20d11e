//! Accepting a finding, and who may.

use serde_json::json;

use crate::fake::{Kind, MAINTAINER};
use crate::lifecycle::enqueue;
use crate::server::SECRET;
use crate::templates::{NETWORK, TOPIC, base, exporter, importer, project, rename, unrelated};
use crate::world::World;

fn comment(world: &World, pull: i64, login: &str, body: &str) {
    let (repository, id) = {
        let mut hub = world.hub();
        (hub.pulls[&pull].repository, hub.new_id())
    };
    let (issue, sender) = (json!({ "number": pull, "pull_request": {} }), json!({ "login": login, "type": "User" }));
    let comment = json!({ "id": id, "body": body, "created_at": chrono::Utc::now() });
    let payload = json!({ "action": "created", "issue": issue, "comment": comment, "sender": sender });
    world.event("issue_comment", repository, payload);
}

pub fn press(world: &World, pull: i64, login: &str) {
    let check = world.check(pull).fields;
    let (action, sender) =
        (json!({ "identifier": check["actions"][0]["identifier"] }), json!({ "login": login, "type": "User" }));
    let repository = world.hub().pulls[&pull].repository;
    let payload =
        json!({ "action": "requested_action", "check_run": check, "requested_action": action, "sender": sender });
    world.event("check_run", repository, payload);
}

fn fingerprint(world: &World, subject: &str) -> String {
    world.settle();
    world.server.sql(&format!("SELECT fingerprint FROM findings WHERE subject = '{subject}'")).remove(0)
}

#[test]
fn the_button_accepts_the_errors_through_later_pushes_and_the_merge_queue() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.propose(repository, rename());
    press(&world, pull, MAINTAINER);
    let check = world.expect(pull, "success", &["Waived by `maintainer`", TOPIC]);
    assert_eq!(check.fields["actions"], json!([]));
    assert!(world.posts_of(pull, Kind::Line)[0].body.contains("No longer reported"));
    assert_eq!(world.server.sql("SELECT state FROM findings"), ["waived"]);

    world.amend(pull, unrelated("more"));
    world.expect(pull, "success", &["Waived by `maintainer`"]);
    let entry = enqueue(&world, repository, pull, None);
    world.finish(entry.run);
    assert_eq!(world.checks_at(&entry.sha)[0].conclusions, ["success"]);
    world.expect(world.propose(repository, rename()), "failure", &[]);
}

#[test]
fn a_command_accepts_one_finding_and_its_reason_stays_text() {
    let world = World::new();
    let repository = world.project(project(&["one", "two"], &["one", "two"]));
    let pull = world.propose(repository, project(&["uno", "dos"], &["uno", "dos"]));
    let [one, two] = ["one", "two"].map(|subject| fingerprint(&world, subject));
    world.expect(pull, "failure", &[&one, &two]);
    comment(&world, pull, MAINTAINER, &format!("/stackseam waive {one} ask @team `<b>`"));
    world.expect(pull, "failure", &["`ask @team '<b>'`"]);
    comment(&world, pull, MAINTAINER, &format!("/stackseam waive {two} torn down by hand"));
    world.expect(pull, "success", &["torn down by hand"]);
    assert_eq!(world.posts_of(pull, Kind::Comment), []);
}

#[test]
fn anyone_else_is_refused_and_told_so_once() {
    let world = World::new();
    let pull = world.propose(world.project(base()), rename());
    press(&world, pull, "visitor");
    comment(&world, pull, "visitor", &format!("/stackseam waive {} please", fingerprint(&world, TOPIC)));
    assert_eq!(world.check(pull).conclusions, ["failure"]);
    let [reply] = &world.posts_of(pull, Kind::Comment)[..] else { panic!("not one reply") };
    assert!(reply.body.contains("write access"));
    assert_eq!(world.server.sql("SELECT login FROM waivers"), [""; 0]);
}

#[test]
fn a_mistaken_command_is_answered() {
    let world = World::new();
    let pull = world.propose(world.project(base()), rename());
    for body in [
        &format!("/stackseam waive {}", fingerprint(&world, TOPIC)),
        "/stackseam waive 0000 why",
        "see /stackseam waive",
    ] {
        comment(&world, pull, MAINTAINER, body);
        world.settle();
    }
    let [usage, unknown] = &world.posts_of(pull, Kind::Comment)[..] else { panic!("not two replies") };
    assert!(usage.body.contains("FINGERPRINT REASON") && unknown.body.contains("no finding `0000`"));
    assert_eq!(world.check(pull).conclusions, ["failure"]);
}

#[test]
fn a_waiver_lapses_when_the_finding_reaches_another_stack() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.propose(repository, vec![(NETWORK, exporter(&[]))]);
    press(&world, pull, MAINTAINER);
    world.expect(pull, "success", &["Waived"]);
    world.land(repository, vec![("infra/billing.yaml", importer(&[TOPIC]))]);
    world.expect(pull, "failure", &["billing"]);
    press(&world, pull, MAINTAINER);
    world.expect(pull, "success", &["Waived"]);
}

#[test]
fn a_waiver_holds_once_the_pull_request_has_caught_up_with_a_new_importer() {
    let world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    let pull = world.propose(repository, vec![(NETWORK, exporter(&[]))]);
    world.land(repository, base());
    world.expect(pull, "failure", &["on the target branch"]);
    press(&world, pull, MAINTAINER);
    world.expect(pull, "success", &["Waived"]);
    world.amend(pull, unrelated("more"));
    world.expect(pull, "success", &["Waived"]);
}

#[test]
fn a_waiver_that_arrives_again_or_late_does_not_reach_a_new_importer() {
    let world = World::new();
    let repository = world.project(base());
    let [pressed, commanded, late] = [(); 3].map(|()| world.propose(repository, vec![(NETWORK, exporter(&[]))]));
    let command = format!("/stackseam waive {} the shop is gone", fingerprint(&world, TOPIC));
    let first = world.hub().deliveries.len();
    press(&world, pressed, MAINTAINER);
    comment(&world, commanded, MAINTAINER, &command);
    let address = std::mem::replace(&mut world.hub().app_address, "127.0.0.1:0".to_owned());
    comment(&world, late, MAINTAINER, &command);
    world.hub().app_address = address;
    let requests = world.hub().deliveries[first..].to_vec();
    world.expect(commanded, "success", &["Waived"]);

    world.land(repository, vec![("infra/billing.yaml", importer(&[TOPIC]))]);
    for request in requests {
        assert_eq!(world.github.deliver(request, SECRET), 202);
    }
    for pull in [pressed, commanded, late] {
        world.expect(pull, "failure", &["billing"]);
    }
    assert_eq!(world.server.sql("SELECT array_to_string(consumers, ' ') FROM waivers"), ["shop"; 3]);
}
