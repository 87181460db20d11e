//! Look-ups in a large index. `docs/operating.md` has the figures.

use nix::sys::signal::Signal;

use crate::fake::Fault;
use crate::templates::{CONFIG, NETWORK, exporter, placed};
use crate::world::World;

const FILL: &str = "
    INSERT INTO repositories (id, installation_id, full_name, private, default_branch, surveyed_at)
    SELECT 1000000 + n, id, 'acme/service-' || n, true, 'main', now() FROM installations, generate_series(0, 999) n;
    INSERT INTO links
    SELECT id, 1000000 + n / 1000, (ARRAY['export', 'import'])[n % 2 + 1], 'name-' || n::bigint * 7919 % 250000,
           '111111111111', 'eu-west-1', 'stack-' || n / 50, NULL, true
    FROM installations, generate_series(0, 999999) n;
    ANALYZE";

#[test]
#[ignore = "fills the index with a million rows"]
fn a_review_reads_only_its_own_names_among_a_million_rows() {
    const REVIEWS: u32 = 20;
    let mut world = World::with(&[("STACKSEAM_METRICS_TOKEN", "scrape")]);
    let names: Vec<_> = (0..200).map(|at| format!("name-{}", at * 1000 + 1)).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let repository = world.project(vec![(NETWORK, exporter(&names)), (CONFIG, placed("network.yaml", "network"))]);
    let seconds = |world: &World| -> f64 {
        let (_, text) = world.server.get("/metrics", &[("authorization", "Bearer scrape")]);
        text.lines().find_map(|line| line.strip_prefix("stackseam_review_seconds_sum ")).unwrap().parse().unwrap()
    };
    let milliseconds = |world: &World, conclusion| {
        let before = seconds(world);
        for _ in 0..REVIEWS {
            world.expect(world.propose(repository, vec![(NETWORK, exporter(&names[..199]))]), conclusion, &[]);
        }
        (seconds(world) - before) * 1000.0 / f64::from(REVIEWS)
    };
    let empty = milliseconds(&world, "success");
    world.server.sql(FILL);
    let full = milliseconds(&world, "failure");
    println!("a review takes {empty:.0} ms with an empty index and {full:.0} ms with a million rows");

    // Connections report their statistics as they close.
    world.server.stop(Signal::SIGTERM);
    // GitHub knows none of the made-up repositories, so the start must not get to compare lists.
    world.hub().faults.push(("GET /installation/repositories", "", Fault::RateLimit));
    world.start();
    let read = world
        .server
        .sql("SELECT (seq_tup_read + idx_tup_fetch)::text FROM pg_stat_user_tables WHERE relname = 'links'");
    let per_review = read[0].parse::<u32>().unwrap() / REVIEWS;
    println!("and reads {per_review} rows of it");
    assert!((800..5000).contains(&per_review));
}
