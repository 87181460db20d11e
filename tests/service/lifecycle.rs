//! Every check ends: superseded heads, closed pull requests, missing artifacts and merge queues.

use serde_json::json;

use crate::templates::{NETWORK, SHOP, TOPIC, base, configured, exporter, importer, project, rename, safe, unrelated};
use crate::world::{SYNTH, World};

#[test]
fn a_superseded_head_is_cancelled_and_its_late_run_posts_nothing() {
    let world = World::new();
    let pull = world.open(world.project(base()), rename());
    let (old_head, old_run) =
        (world.check(pull).fields["head_sha"].as_str().unwrap().to_owned(), world.pull_run(pull, SYNTH));
    world.amend(pull, safe());
    world.finish(old_run);
    world.expect(pull, "success", &[]);
    assert_eq!(world.checks_at(&old_head)[0].conclusions, ["cancelled"]);
    assert_eq!(world.posts(pull), []);
}

#[test]
fn a_closed_pull_request_is_left_alone_until_it_is_reopened() {
    let world = World::new();
    let pull = world.open(world.project(base()), rename());
    let run = world.pull_run(pull, SYNTH);
    world.expect(pull, "in_progress", &[]);
    world.set_open(pull, false);
    world.finish(run);
    world.expect(pull, "cancelled", &["closed"]);
    assert_eq!(world.posts(pull), []);

    world.set_open(pull, true);
    world.expect(pull, "failure", &[TOPIC]);
}

#[test]
fn a_check_whose_artifact_never_comes_says_what_to_add() {
    let world = World::new();
    let repository = world.project(base());
    let [conflicted, stalled, misnamed] = [(); 3].map(|()| world.open(repository, safe()));
    world.pull_run(stalled, SYNTH);
    let run = world.pull_run(misnamed, SYNTH);
    world.upload(run, "build-output", Vec::new());
    world.end(run, "success");
    world.expect(misnamed, "neutral", &["build-output", "cdk.out*", "actions/upload-artifact"]);
    world.expect(conflicted, "in_progress", &[]);

    world.let_time_pass();
    world.expect(conflicted, "neutral", &["merge conflict", "actions/upload-artifact"]);
    world.expect(stalled, "neutral", &["stalled"]);
}

#[test]
fn a_repository_without_stacks_gets_no_check() {
    let world = World::new();
    let repository = world.repository("acme/handbook", true);
    world.commit(repository, "main", unrelated("prose"));
    let pull = world.open(repository, unrelated("more prose"));
    world.end(world.pull_run(pull, SYNTH), "success");
    world.let_time_pass();
    world.settle();
    assert_eq!(world.hub().checks.len(), 0);

    let pull = world.open(repository, base());
    world.end(world.pull_run(pull, SYNTH), "success");
    world.expect(pull, "neutral", &["actions/upload-artifact"]);

    let commits = json!([{ "added": ["app/cdk.json"] }]);
    world.event("push", repository, json!({ "ref": "refs/heads/main", "deleted": false, "commits": commits }));
    let pull = world.open(repository, unrelated("now with an app"));
    world.end(world.pull_run(pull, SYNTH), "success");
    world.expect(pull, "neutral", &["actions/upload-artifact"]);
}

#[test]
fn a_pass_does_not_hide_the_failure_of_another_pull_request_with_that_head() {
    let world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    world.commit(repository, "topic", project(&[], &[]));
    world.commit(repository, "release", unrelated("a release"));
    world.finish(world.push_run(repository, "release", SYNTH));
    world.land(repository, base());
    world.finish(world.push_run(repository, "topic", SYNTH));
    let failing = world.open_from(repository, repository, "topic", "main");
    world.expect(failing, "failure", &[TOPIC]);
    world.open_from(repository, repository, "topic", "release");
    let head = world.hub().head(failing);
    let states = || world.checks_at(&head).iter().map(|check| check.state().to_owned()).collect::<Vec<_>>();
    assert_eq!(states(), ["failure", "failure"]);

    world.set_open(failing, false);
    assert_eq!(states(), ["failure", "success"]);
}

#[test]
fn a_twin_neither_hides_an_unreviewed_head_nor_passes_while_that_waits() {
    let world = World::new();
    let repository = world.project(configured(base(), "unreviewed: failure"));
    world.commit(repository, "sandbox", configured(project(&[], &[]), ""));
    world.finish(world.push_run(repository, "sandbox", SYNTH));
    let first = world.open(repository, rename());
    let (run, fork) = (world.pull_run(first, SYNTH), world.fork(repository));
    let branch = world.hub().pulls[&first].branch.clone();
    let head = world.hub().head(first);
    let twin = world.open_from(repository, fork, &branch, "sandbox");
    world.finish(world.pull_run(twin, SYNTH));
    let newest = || world.checks_at(&head).pop().unwrap().state().to_owned();
    assert_eq!(newest(), "in_progress");
    world.end(run, "failure");
    assert_eq!(newest(), "failure");
    world.set_open(twin, false);
    assert_eq!(newest(), "failure");
}

/// A pull request's entry in the merge queue.
pub struct Entry {
    pub sha: String,
    pub run: i64,
    payload: serde_json::Value,
}

pub fn enqueue(world: &World, repository: i64, pull: i64, behind: Option<&Entry>) -> Entry {
    let (base, sha) = {
        let mut hub = world.hub();
        let (base, head) =
            (behind.map_or_else(|| hub.tip(repository, "main").unwrap(), |group| group.sha.clone()), hub.head(pull));
        (base.clone(), hub.merge(&base, &head))
    };
    let branch = format!("gh-readonly-queue/main/pr-{pull}-{base}");
    let payload = json!({ "head_sha": sha, "head_ref": format!("refs/heads/{branch}"), "base_sha": base, "base_ref": "refs/heads/main" });
    world.event("merge_group", repository, json!({ "action": "checks_requested", "merge_group": payload }));
    Entry { run: world.run(repository, "merge_group", SYNTH, &branch, &sha), sha, payload }
}

#[test]
fn a_merge_group_is_compared_with_the_group_ahead_of_it() {
    let world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    let imports = world.unheard(|| world.open(repository, base()));
    let drops = world.unheard(|| world.open(repository, project(&[], &[])));
    let first = enqueue(&world, repository, imports, None);
    let second = enqueue(&world, repository, drops, Some(&first));
    let third = enqueue(&world, repository, imports, Some(&second));
    world.finish(second.run);
    assert_eq!(world.checks_at(&second.sha)[0].state(), "in_progress");

    world.finish(first.run);
    assert_eq!(world.checks_at(&first.sha)[0].conclusions, ["success"]);
    assert_eq!(world.checks_at(&second.sha)[0].conclusions, ["failure"]);
    assert_eq!(world.hub().posts, []);

    world.event("merge_group", repository, json!({ "action": "destroyed", "merge_group": third.payload }));
    assert_eq!(world.checks_at(&third.sha)[0].conclusions, ["cancelled"]);
    assert_eq!(world.server.sql("SELECT kind FROM links WHERE kind = 'import'"), [""; 0]);
}

#[test]
fn a_merge_group_may_import_from_the_one_ahead_while_an_earlier_one_lands() {
    let world = World::new();
    let repository = world.project(project(&[], &[]));
    let changes = [unrelated("first"), vec![(NETWORK, exporter(&[TOPIC]))], vec![(SHOP, importer(&[TOPIC]))]];
    let [lands, exports, imports] = changes.map(|files| world.unheard(|| world.open(repository, files)));
    let first = enqueue(&world, repository, lands, None);
    let second = enqueue(&world, repository, exports, Some(&first));
    let third = enqueue(&world, repository, imports, Some(&second));
    world.finish(first.run);
    world.finish(second.run);
    world.land(repository, unrelated("first"));
    world.finish(third.run);
    assert_eq!(world.checks_at(&third.sha)[0].conclusions, ["success"]);
}

#[test]
fn a_check_that_lost_its_job_in_a_suspension_ends_afterwards() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.open(repository, rename());
    world.expect(pull, "in_progress", &[]);
    world.server.sql("DELETE FROM stackseam_queue._private_jobs");
    world.unheard(|| world.finish(world.pull_run(pull, SYNTH)));
    world.event("installation", repository, json!({ "action": "unsuspend" }));
    world.expect(pull, "failure", &[TOPIC]);
}

#[test]
fn a_late_event_of_the_same_second_does_not_cancel_the_real_head() {
    let world = World::new();
    let pull = world.open(world.project(base()), rename());
    let mut late = world.hub().deliveries.last().unwrap().clone();
    world.push_to(pull, safe());
    world.expect(pull, "in_progress", &[]);
    late.payload["pull_request"]["updated_at"] = world.hub().pull_json(pull)["updated_at"].clone();
    assert_eq!(world.github.deliver(late, crate::server::SECRET), 202);
    assert_eq!(world.expect(pull, "in_progress", &[]).conclusions, [""; 0]);
}

#[test]
fn a_late_event_of_a_former_installation_takes_no_history() {
    let world = World::new();
    let pull = world.propose(world.project(base()), rename());
    world.expect(pull, "failure", &[]);
    let mut late = world.hub().deliveries.last().unwrap().clone();
    late.payload["installation"]["id"] = json!(1);
    assert_eq!(world.github.deliver(late, crate::server::SECRET), 202);
    world.settle();
    assert_eq!(world.server.sql("SELECT conclusion FROM reviews"), ["failure"]);
}
