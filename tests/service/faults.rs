//! Nothing lost and nothing doubled, whatever fails.

use nix::sys::signal::{Signal, kill};

use crate::fake::{Fault, Kind};
use crate::server::{SECRET, eventually};
use crate::templates::{TOPIC, base, configured, project, rename, safe};
use crate::world::{SYNTH, World};

#[track_caller]
fn fails_once(world: &World, pull: i64) {
    assert_eq!(world.expect(pull, "failure", &[TOPIC]).annotations.len(), 1);
    assert_eq!(world.posts_of(pull, Kind::Line).len(), 1);
}

/// Opens a pull request whose review is held in the middle of its download.
fn stalled_review(world: &World) -> i64 {
    let repository = world.project(base());
    let downloads = world.requests("/blob/");
    let pull = world.open(repository, rename());
    world.settle();
    world.hub().downloads_stall = true;
    world.finish(world.pull_run(pull, SYNTH));
    eventually("the download", || (world.requests("/blob/") > downloads).then_some(()));
    pull
}

#[test]
fn a_forged_webhook_is_refused_and_a_repeated_one_changes_nothing() {
    let world = World::new();
    let pull = world.propose(world.project(base()), rename());
    fails_once(&world, pull);
    let deliveries = world.hub().deliveries.clone();
    let requests = world.requests(" /repos/");
    for delivery in deliveries.clone() {
        assert_eq!(world.github.deliver(delivery, "another secret"), 401);
    }
    world.settle();
    assert_eq!(world.requests(" /repos/"), requests);

    for delivery in deliveries.into_iter().rev() {
        assert_eq!(world.github.deliver(delivery, SECRET), 202);
    }
    fails_once(&world, pull);
    assert_eq!(world.server.sql("SELECT conclusion FROM reviews"), ["failure"]);
}

#[test]
fn errors_and_lost_answers_double_nothing() {
    let world = World::new();
    let repository = world.project(base());
    world.hub().faults.push(("POST", "/check-runs", Fault::LostAnswer));
    let pull = world.open(repository, rename());
    world.expect(pull, "in_progress", &[]);
    world.hub().faults.extend([
        ("GET", "/artifacts", Fault::Status(500)),
        ("GET", "/zip", Fault::Status(503)),
        ("PATCH", "", Fault::LostAnswer),
        ("POST", "/reviews", Fault::LostAnswer),
    ]);
    world.finish(world.pull_run(pull, SYNTH));
    fails_once(&world, pull);
    assert_eq!(world.hub().faults.len(), 0);
}

#[test]
fn a_rate_limit_pauses_that_installation_alone() {
    let mut world = World::new();
    let limited = world.project(base());
    let other = world.repository("globex/platform", true);
    world.land(other, base());
    world.hub().faults.push(("GET /repos/acme", "", Fault::RateLimit));
    let first = world.open(limited, safe());
    world.settle();
    let requests = world.requests("/repos/acme");
    // The pause is in the database, so another process honours it too.
    world.server.stop(Signal::SIGTERM);
    world.start();
    world.finish(world.pull_run(first, SYNTH));
    fails_once(&world, world.propose(other, rename()));
    assert_eq!(world.requests("/repos/acme"), requests);

    world.server.sql("UPDATE installations SET paused_until = now()");
    world.let_time_pass();
    world.expect(first, "success", &[]);
}

#[test]
fn a_review_that_keeps_failing_ends_its_check_with_the_cause() {
    let world = World::new();
    let repository = world.project(base());
    world.hub().faults.extend([("GET", "/artifacts", Fault::Status(403)); 20]);
    let pull = world.propose(repository, safe());
    world.expect(pull, "neutral", &["could not finish", "403"]);

    world.hub().faults.clear();
    world.rerequest(pull);
    world.expect(pull, "success", &[]);
}

/// Spares the test the time for which a dead worker's jobs stay locked.
fn crash_and_restart(world: &mut World, sql: &str) {
    world.server.stop(Signal::SIGKILL);
    world.hub().downloads_stall = false;
    world.server.sql("UPDATE stackseam_queue._private_workers SET last_heartbeat_at = now() - interval '1 hour'");
    world.server.sql(sql);
    world.start();
}

#[test]
fn a_review_survives_kill_9() {
    let mut world = World::new();
    let pull = stalled_review(&world);
    crash_and_restart(&mut world, "");
    fails_once(&world, pull);
}

#[test]
fn a_job_that_keeps_killing_its_process_is_given_up_on() {
    let mut world = World::new();
    let pull = stalled_review(&world);
    crash_and_restart(&mut world, "UPDATE job_starts SET starts = 3");
    world.expect(pull, "neutral", &["could not finish", "died"]);
}

#[test]
fn sigterm_lets_the_running_review_end() {
    let mut world = World::new();
    let pull = stalled_review(&world);
    world.server.signal(Signal::SIGTERM);
    eventually("the signal to be seen", || world.server.log().contains("stopping").then_some(()));
    world.hub().downloads_stall = false;
    assert!(world.server.wait().success());
    assert_eq!(world.server.postgres(), None);
    let (head, checks) = {
        let hub = world.hub();
        (hub.head(pull), hub.checks.clone())
    };
    assert_eq!((checks[0].fields["head_sha"].as_str(), checks[0].state()), (Some(head.as_str()), "failure"));
}

#[test]
fn a_review_survives_a_restart_of_postgres() {
    let world = World::new();
    let pull = stalled_review(&world);
    let postgres = world.server.postgres().unwrap();
    kill(postgres, Signal::SIGQUIT).unwrap();
    eventually("Postgres to end", || (world.server.postgres() != Some(postgres)).then_some(()));
    world.hub().downloads_stall = false;
    eventually("the service to be ready again", || (world.server.get("/readyz", &[]).0 == 200).then_some(()));
    fails_once(&world, pull);
}

#[test]
fn webhooks_missed_during_downtime_are_asked_for_again() {
    let mut world = World::new();
    let repository = world.project(base());
    world.server.stop(Signal::SIGTERM);
    let pull = world.propose(repository, rename());
    let sent = world.hub().deliveries.len();
    world.start();
    let arrived = || world.hub().deliveries[sent..].iter().filter(|delivery| delivery.status == 202).count();
    eventually("both redeliveries", || (arrived() == 2).then_some(()));
    fails_once(&world, pull);
    assert_eq!(world.requests("/attempts"), 2);
}

#[test]
fn a_webhook_that_failed_many_times_is_still_asked_for() {
    let mut world = World::new();
    let repository = world.project(base());
    world.settle();
    let heard = world.hub().deliveries.len();
    world.hub().app_address = "127.0.0.1:0".to_owned();
    let pull = world.propose(repository, rename());
    let guids: Vec<_> = world.hub().deliveries[heard..].iter().map(|delivery| delivery.guid).collect();
    for guid in guids {
        world.server.sql(&format!("INSERT INTO redeliveries VALUES ('{guid}', 20, now() - interval '61 minutes')"));
    }
    world.server.stop(Signal::SIGTERM);
    world.start();
    eventually("both requests", || {
        (world.server.sql("SELECT guid FROM redeliveries WHERE requests = 21").len() == 2).then_some(())
    });
    let head = world.hub().head(pull);
    eventually("the check", || world.checks_at(&head).iter().find(|check| check.state() == "failure").map(drop));
}

#[test]
fn a_commit_that_is_replaced_during_its_review_gets_no_comment() {
    let world = World::new();
    let pull = stalled_review(&world);
    world.push_to(pull, base());
    world.hub().downloads_stall = false;
    world.expect(pull, "in_progress", &[]);
    assert_eq!(world.posts(pull), []);
}

#[test]
fn a_review_recovers_by_itself_from_an_outage_that_outlasts_its_attempts() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.open(repository, rename());
    world.expect(pull, "in_progress", &[]);
    world.hub().outage = Some("GET /repos/acme/platform/actions");
    world.finish(world.pull_run(pull, SYNTH));
    world.expect(pull, "in_progress", &["Waiting for GitHub"]);

    world.hub().outage = None;
    world.let_time_pass();
    fails_once(&world, pull);
    assert_eq!(world.check(pull).conclusions, ["failure"]);
}

#[test]
fn a_baseline_is_stored_after_an_outage_that_outlasts_its_attempts() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    world.hub().outage = Some("GET /repos/");
    world.land(repository, base());
    assert_eq!(world.indexed(), [""; 0]);
    world.hub().outage = None;
    world.let_time_pass();
    assert_eq!(world.indexed().len(), 2);
}

#[test]
fn a_passing_404_changes_no_verdict() {
    let world = World::new();
    // The config makes an error of a warning, so a review that misses it passes.
    let repository = world.project(configured(project(&[TOPIC], &[]), "rules: { export-removed: error }"));
    let reads = [
        ("GET /repos/acme/platform/actions/runs", "/runs"),
        ("GET /repos/acme/platform/actions/runs", "/artifacts"),
        ("GET /repos/acme/platform/actions/artifacts", "/zip"),
        ("GET /repos/acme/platform/activity", ""),
        ("GET /repos/acme/platform/git/trees", ""),
        ("GET /repos/acme/platform/contents", ""),
        ("GET /repos/acme/platform/pulls", ""),
        ("GET /repos/acme/platform/pulls", "/files"),
        ("PATCH /repos/acme/platform/check-runs", ""),
    ];
    for (start, end) in reads {
        let pull = world.open(repository, project(&[], &[]));
        world.settle();
        world.server.sql("DELETE FROM answers");
        world.hub().faults.push((start, end, Fault::Status(404)));
        world.finish(world.pull_run(pull, SYNTH));
        assert_eq!(world.check(pull).conclusions, ["failure"], "{start} {end}");
        assert_eq!(world.hub().faults.len(), 0, "{start} {end}");
    }
}
