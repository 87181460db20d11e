//! Settings, metrics, logs, retention and uninstalling.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::server::command;
use crate::templates::{TOPIC, base, project, rename};
use crate::world::World;

/// The tables that have rows, other than those about no customer.
fn filled_tables(world: &World) -> Vec<String> {
    world.settle();
    let tables = world.server.sql(
        "SELECT tablename::text FROM pg_tables
         WHERE schemaname = 'public' AND tablename NOT IN ('_sqlx_migrations', 'marks', 'job_starts') ORDER BY 1",
    );
    tables.into_iter().filter(|table| !world.server.sql(&format!("SELECT '' FROM {table}")).is_empty()).collect()
}

#[test]
fn a_bad_setting_is_named() {
    let cases: [(&[(&str, &str)], &str); 8] = [
        (&[("GITHUB_APP_ID", "1")], "GITHUB_PRIVATE_KEY"),
        (&[("GITHUB_APP_ID", "one")], "GITHUB_APP_ID"),
        (&[("GITHUB_APP_ID", "1"), ("GITHUB_PRIVATE_KEY", "hunter2"), ("GITHUB_WEBHOOK_SECRET", "s")], "RSA key"),
        (&[("STACKSEAM_WORKERS", "0")], "STACKSEAM_WORKERS"),
        (&[("STACKSEAM_GRACE_DAYS", "-1")], "STACKSEAM_GRACE_DAYS"),
        (&[("STACKSEAM_MEMORY_MIB", "64")], "at least 256"),
        (&[("GITHUB_API_URL", "github.example")], "GITHUB_API_URL"),
        (&[("DATABASE_URL", "mysql://user:hunter2@db")], "DATABASE_URL"),
    ];
    for (settings, named) in cases {
        let output = command().envs(settings.iter().copied()).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(named) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn metrics_need_the_token_and_logs_hold_no_secret() {
    let world = World::with(&[("STACKSEAM_METRICS_TOKEN", "scrape")]);
    world.expect(world.propose(world.project(base()), rename()), "failure", &[]);
    assert_eq!(world.server.get("/healthz", &[]).0, 200);
    assert_eq!(world.server.get("/metrics", &[]).0, 401);
    assert_eq!(world.server.get("/metrics", &[("authorization", "Bearer scrap")]).0, 401);
    let (_, text) = world.server.get("/metrics", &[("authorization", "Bearer scrape")]);
    for series in ["reviews_total{conclusion=\"failure\"} 1", "review_seconds_count 1", "queue_age_seconds 0"] {
        assert!(text.contains(&format!("stackseam_{series}\n")), "no {series} in {text}");
    }

    let log = world.server.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "concluded" && line["span"]["repository"] == "acme/platform"));
    for secret in ["ghs_", "sig=", "PRIVATE KEY", crate::server::SECRET, "Bearer", TOPIC] {
        assert!(!log.contains(secret), "the log holds {secret}");
    }
}

#[test]
fn without_a_grace_period_uninstalling_removes_that_installations_data_alone() {
    let mut world = World::with(&[("STACKSEAM_GRACE_DAYS", "0")]);
    let repository = world.project(base());
    world.propose(repository, rename());
    let other = world.repository("globex/platform", true);
    world.land(other, base());
    assert!(filled_tables(&world).len() > 12);
    let uninstall = |world: &World, repository| {
        let mut hub = world.hub();
        let installation = hub.repositories[&repository].installation;
        hub.installations.remove(&installation);
    };
    uninstall(&world, repository);
    world.event("installation", repository, json!({ "action": "deleted" }));
    world.settle();
    assert_eq!(
        world.server.sql("SELECT DISTINCT full_name FROM repositories JOIN links ON id = repository_id"),
        ["globex/platform"]
    );

    // This one goes while the service is down, and its event is lost.
    world.server.stop(Signal::SIGTERM);
    uninstall(&world, other);
    world.start();
    assert_eq!(filled_tables(&world), [""; 0]);
}

#[test]
fn retention_keeps_the_newest_baseline_and_what_is_open() {
    let mut world = World::with(&[("STACKSEAM_RETENTION_DAYS", "7")]);
    let repository = world.project(project(&["retired"], &[]));
    let newest = world.land(repository, base());
    let (closed, open) = (world.propose(repository, project(&[], &[])), world.propose(repository, rename()));
    world.settle();
    world.set_open(closed, false);
    world.settle();
    let stamps =
        ["pulls updated_at", "checks created_at", "reviews created_at", "snapshots built_at", "artifacts stored_at"];
    for (table, column) in stamps.iter().filter_map(|stamp| stamp.split_once(' ')) {
        world.server.sql(&format!("UPDATE {table} SET {column} = {column} - interval '8 days'"));
    }
    world.server.stop(Signal::SIGTERM);
    world.start();
    world.settle();
    assert_eq!(world.server.sql("SELECT sha FROM snapshots"), [newest]);
    assert_eq!(world.server.sql("SELECT pull_number::text FROM reviews"), [open.to_string()]);
    assert_eq!(world.server.sql("SELECT count(*)::text FROM files"), ["2"]);

    world.hub().artifacts.values_mut().for_each(|artifact| artifact.expired = true);
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC]);
}
