//! A database that release fca6405 wrote opens whole. The snapshots here also pin what the pages look like.

use insta::assert_snapshot;
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::browser::{Browser, OAUTH, column};
use crate::fake::{self, GitHub};
use crate::server::{RUNTIME, Server, eventually};
use crate::world::World;

const INSTALLATION: i64 = 406;
const NETWORK: i64 = 1;
const VAULT: i64 = 3;
const STORAGE: i64 = 5;
const SITE: i64 = 7;
const REVIEWS: std::ops::RangeInclusive<i64> = 1..=10;
/// The dump has the released checksums, so an edit to a released migration fails the start of the service.
const RESTORE: &str = concat!("DELETE FROM _sqlx_migrations;\n", include_str!("fixtures/fca6405.sql"));

/// The service on the released database. Dropping the second server ends the Postgres that holds it.
fn upgraded() -> (World, Server) {
    upgraded_after("")
}

/// `change` is SQL that runs on the released database before the upgrade.
fn upgraded_after(change: &'static str) -> (World, Server) {
    let host = World::new().server;
    host.sql("CREATE DATABASE released");
    let url = host.database_url().replace("/postgres?", "/released?");
    RUNTIME.block_on(async {
        let pool = PgPool::connect(&url).await.unwrap();
        graphile_worker::WorkerUtils::new(pool.clone(), "stackseam_queue").migrate().await.unwrap();
        let mut migrator = sqlx::migrate!();
        migrator.migrations.to_mut().truncate(2);
        migrator.run(&pool).await.unwrap();
        sqlx::raw_sql(RESTORE).execute(&pool).await.unwrap();
        sqlx::raw_sql(change).execute(&pool).await.unwrap();
    });

    let github = GitHub::start();
    github.hub().installations.insert(INSTALLATION);
    for (id, name) in [(NETWORK, "network"), (VAULT, "vault"), (STORAGE, "storage"), (SITE, "site")] {
        let repository = fake::Repository::new(INSTALLATION, &format!("acme/{name}"), id != SITE);
        github.hub().repositories.insert(id, repository);
    }
    let settings = [OAUTH[0], OAUTH[1], ("DATABASE_URL", &url), ("STACKSEAM_RETENTION_DAYS", "60000")];
    let server = Server::new(&github.hub().api_url, &settings);
    let mut world = World::around(github, server);
    world.start();
    world.settle();
    (world, host)
}

/// A page's main part, with a line for each block.
fn page(world: &World, browser: &mut Browser, path: &str) -> String {
    let body = browser.get(path).expect(200, &[]).body.replace(&world.hub().web_url(), "GITHUB");
    let main = &body[body.find("<main").unwrap()..body.find("</main>").unwrap()];
    let blocks = ["<h", "<p", "<li", "<tr", "<td", "<div", "<dt", "<fig", "<article", "<nav", "<span class=\"line"];
    blocks.iter().fold(main.to_owned(), |text, tag| text.replace(tag, &format!("\n{tag}")))
}

#[test]
fn every_review_reads_back_whole() {
    let (world, _host) = upgraded();
    let mut browser = Browser::signed_in(&world, "owner", &[NETWORK, VAULT, STORAGE, SITE]);
    let mut reviews = Vec::new();
    for id in REVIEWS {
        let review = browser.json(&format!("/api/reviews/{id}"));
        let stored = world.server.sql(&format!("SELECT coalesce(report::text, 'null') FROM reviews WHERE id = {id}"));
        assert_eq!(review["report"], serde_json::from_str::<Value>(&stored[0]).unwrap(), "review {id}");
        browser.get(&format!("/reviews/{id}")).expect(200, &[]);
        reviews.push(review);
    }
    assert_snapshot!("reviews", format!("{:#}", Value::from(reviews)));

    let lists = [
        "/orgs",
        "/orgs/acme/exports",
        "/orgs/acme/export?name=core-TopicArn",
        "/orgs/acme/graph",
        "/orgs/acme/repositories",
        "/repos/acme/network/findings",
        "/repos/acme/storage/reviews",
    ];
    let routes = lists.map(|path| {
        let mut data = browser.json(&format!("/api{path}"));
        // The chart's weeks end with the present one.
        data.as_object_mut().unwrap().remove("weeks");
        format!("=== {path}\n{data:#}")
    });
    assert_snapshot!("routes", routes.join("\n"));
    let paths = ["/reviews/2", "/reviews/5", "/reviews/6", "/reviews/8", "/reviews/9"].iter().chain(&lists[..6]);
    let pages: Vec<_> = paths.map(|path| format!("=== {path}\n{}", page(&world, &mut browser, path))).collect();
    assert_snapshot!("pages", pages.join("\n\n"));
}

#[test]
fn a_released_review_names_no_repository_that_its_reader_cannot_read() {
    let (world, _host) = upgraded();
    let mut browser = Browser::signed_in(&world, "member", &[NETWORK]);
    let mut shown = Vec::new();
    for path in ["/reviews/2", "/reviews/4", "/reviews/5", "/repos/acme/network/findings"] {
        browser.get(path).expect(200, &["another repository"]).lacks(&["vault", "prod-till"]);
        shown.push(format!("=== {path}\n{:#}", browser.json(&format!("/api{path}"))));
    }
    let shown = shown.join("\n");
    assert!(!shown.contains("vault") && !shown.contains("prod-till"), "{shown}");
    assert_snapshot!("concealed", shown);
}

#[test]
fn the_waivers_that_were_queued_are_recorded() {
    let (world, _host) = upgraded();
    world.server.sql("UPDATE stackseam_queue._private_jobs SET run_at = now() WHERE key LIKE 'waive:%'");
    let waivers = eventually("the two jobs", || {
        let waivers = world.server.sql("SELECT concat_ws(': ', pull_number, reason) FROM waivers ORDER BY pull_number");
        (waivers.len() >= 3).then_some(waivers)
    });
    assert_eq!(
        waivers,
        ["40: agreed with the till team", "55: the other one goes first", "68: accepted with the check's button"]
    );
}

#[test]
fn the_released_index_is_rebuilt_from_the_released_templates() {
    let (world, _host) = upgraded_after("CREATE TABLE released_links AS TABLE links; DELETE FROM links");
    let released = "installation_id, repository_id, kind, name, account, region, stack, value, certain";
    let rows = |table: &str| world.server.sql(&format!("SELECT ({released})::text FROM {table} ORDER BY 1"));
    assert_eq!(rows("links").len(), 18);
    assert_eq!(rows("links"), rows("released_links"));
    assert_eq!(world.server.sql("SELECT count(*)::text FROM repositories WHERE links_version = 0"), ["0"]);
}

const EVENTS: &str =
    "SELECT concat_ws(' ', left(sha, 7), coalesce(kind, change), former_name, name, left(after_sha, 7))
                      FROM export_events ORDER BY happened_at, name COLLATE \"C\"";

#[test]
fn the_released_timeline_is_rebuilt_where_its_templates_are_stored() {
    // Without the config, the first commit's stack had no name. The release told naming it as a removal and an addition.
    let (world, _host) = upgraded_after(
        "UPDATE snapshots SET config = NULL WHERE id = 1;
         UPDATE export_events SET change = 'added', former_name = NULL WHERE id = 3;
         INSERT INTO export_events (installation_id, repository_id, change, name, stack, sha, happened_at)
         SELECT 406, 1, 'removed', 'core-FormerArn', 'network', sha, happened_at FROM export_events WHERE id = 3",
    );
    assert_eq!(
        world.server.sql(EVENTS),
        [
            "000000d added core-SpareArn 0000009",
            "000000d renamed core-FormerArn core-TopicArn 0000009",
            "0000066 first_seen dns-Topic 0000015"
        ]
    );
    assert_eq!(world.requests("/zip"), 0);
}

#[test]
fn released_events_whose_templates_are_gone_stay() {
    let (world, _host) = upgraded_after(
        "DELETE FROM snapshots WHERE id = 1;
         INSERT INTO export_events (installation_id, repository_id, change, name, stack, sha, happened_at)
         VALUES (406, 5, 'changed', 'storage-QueueArn', 'storage', 'expired', '2026-12-26 17:30:00+00')",
    );
    let kept = [
        "0000009 first_seen core-FormerArn",
        "000000d added core-SpareArn",
        "000000d renamed core-FormerArn core-TopicArn",
        "expired changed storage-QueueArn",
    ];
    assert_eq!(world.server.sql(EVENTS), [&kept[..], &["0000066 added dns-Topic"]].concat());
    let mut browser = Browser::signed_in(&world, "owner", &[NETWORK]);
    browser.get("/orgs/acme/export?name=core-TopicArn").expect(200, &["At or before", "runs from"]);
}

#[test]
fn a_finding_that_the_release_took_for_fixed_without_its_stack_is_open_again() {
    // Review 10 lacks the stack `dns`.
    let (world, _host) = upgraded_after(
        "INSERT INTO findings (repository_id, pull_number, fingerprint, rule, severity, stack, subject, message, state,
             review_id, appeared_sha, fixed_sha, fixed_at)
         SELECT 5, 109, stack, 'export-removed', 'error', stack, 'a', 'A fault.', 'fixed', 6, 'a', 'b', now()
         FROM unnest('{dns,dns/Zone,storage}'::text[]) AS stack;
         UPDATE pulls SET open = false WHERE number = 68",
    );
    let mut browser = Browser::signed_in(&world, "owner", &[STORAGE]);
    let findings = browser.json("/api/repos/acme/storage/findings");
    assert_eq!(column(&findings, "stack"), json!(["dns", "dns/Zone", "storage", "storage"]));
    assert_eq!(column(&findings, "state"), json!(["open", "open", "fixed", "ended"]));
}

#[test]
fn released_reviews_are_marked_partial_and_released_footprints_stay() {
    let (world, _host) = upgraded();
    assert_eq!(world.server.sql("SELECT pull_number::text FROM reviews WHERE partial"), ["109"]);
    assert_eq!(world.server.sql("SELECT DISTINCT footprint_version::text FROM pulls"), ["1"]);
    assert_eq!(world.server.sql("SELECT count(*)::text FROM pull_links"), ["24"]);
}

#[test]
fn released_rows_get_what_the_later_schemas_add() {
    let (world, _host) = upgraded();
    let count = |rows: &str| world.server.sql(&format!("SELECT count(*)::text FROM {rows}")).remove(0);
    assert_eq!(count("repositories WHERE hidden_at IS NULL"), "4");
    assert_eq!(world.server.sql("SELECT app_id::text FROM installations"), ["1"]);
    let in_snapshots =
        "snapshot_artifacts JOIN artifacts ON artifacts.id = artifact_id JOIN snapshots ON snapshots.id = snapshot_id";
    assert_ne!(count(in_snapshots), "0");
    assert_eq!(count(&format!("{in_snapshots} WHERE built_for = sha")), count(in_snapshots));
    assert_eq!(
        count("checks JOIN reviews ON id = review_id WHERE own_conclusion = conclusion"),
        count("checks WHERE review_id IS NOT NULL")
    );
    assert_eq!(count("environments"), "0");
    let contents =
        "SELECT DISTINCT content_of(config, ARRAY(SELECT artifact_id FROM snapshot_artifacts WHERE snapshot_id = id))";
    assert_eq!(count(&format!("({contents} FROM snapshots) contents")), count("snapshots"));
    assert_eq!(count("answers WHERE question NOT LIKE 'entries %'"), "0");
    assert_eq!(world.server.sql("SELECT sum(export_count) || ' ' || sum(import_count) FROM repositories"), ["8 5"]);
}

#[test]
fn a_released_timeline_gives_the_exports_that_a_branch_dropped() {
    let (world, _host) =
        upgraded_after("UPDATE export_events SET change = 'renamed', former_name = 'former' WHERE id = 1");
    let drops = world.server.sql("SELECT concat_ws(' ', branch, name, certain) FROM dropped_links");
    assert!(drops.contains(&"main former f".to_owned()), "{drops:?}");
}

/// The dump's statements name exactly the columns that the release knows, as the release's own inserts do.
#[test]
fn the_release_can_still_write_its_rows_into_the_new_schema() {
    let host = World::new().server;
    host.sql("CREATE DATABASE migrated");
    let reviews: i64 = RUNTIME.block_on(async {
        let pool = PgPool::connect(&host.database_url().replace("/postgres?", "/migrated?")).await.unwrap();
        graphile_worker::WorkerUtils::new(pool.clone(), "stackseam_queue").migrate().await.unwrap();
        sqlx::migrate!().run(&pool).await.unwrap();
        sqlx::raw_sql(RESTORE).execute(&pool).await.unwrap();
        sqlx::query_scalar("SELECT count(*) FROM public.reviews").fetch_one(&pool).await.unwrap()
    });
    assert_eq!(reviews, *REVIEWS.end());
}
