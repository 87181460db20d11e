//! How long each page takes in one organization whose index has a million rows.
//!
//! The rows come from templates that the App takes in itself: 100 repositories of 140 stacks, each of which has 24 exports
//! and 24 imports. Of the imports, one in ten is of a name that nothing exports, and one in a hundred has an unknown part.

use std::time::{Duration, Instant};

use crate::browser::{Browser, OAUTH};
use crate::templates::{self, CONFIG, Files, exporter, importer};
use crate::world::World;

const REPOSITORIES: usize = 100;
const STACKS: usize = 140;
const NAMES: usize = 24;
const ROUNDS: usize = 9;

fn stack_name(repository: usize, stack: usize) -> String {
    format!("prod-service{}-part{}", repository % REPOSITORIES, stack % STACKS)
}

/// A rename gives the last 6 exports of each stack another ending.
fn export_name(repository: usize, stack: usize, index: usize, is_renamed: bool) -> String {
    let ending = if is_renamed || index < NAMES - 6 { "Arn" } else { "Former" };
    format!("{}-Output{index}{ending}", stack_name(repository, stack))
}

fn imported(repository: usize, stack: usize, index: usize) -> String {
    let name = export_name(repository + index % 7, stack + 1 + index / 2, index, true);
    match ((repository * STACKS + stack) * NAMES + index) % 1000 {
        1 => format!("{{'Fn::Sub': '${{Env}}{}${{Env}}'}}", &name[4..name.len() - 1]),
        number if number % 100 == 0 => format!("{{'Fn::Sub': '${{Env}}{}'}}", &name[4..]),
        number if number % 10 == 3 => format!("outside-{name}"),
        // Every stack imports from the same hub.
        _ if index == 1 => export_name(0, 0, 0, true),
        _ => name,
    }
}

fn files(repository: usize, is_renamed: bool) -> Files {
    let (mut files, mut config) = (Files::new(), "stacks:\n".to_owned());
    for stack in 0..STACKS {
        let template = |write: fn(&[&str]) -> String, name: &dyn Fn(usize) -> String| {
            let names: Vec<String> = (0..NAMES).map(name).collect();
            write(&names.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let importing = template(importer, &|index| imported(repository, stack, index));
        let exporting = template(exporter, &|index| export_name(repository, stack, index, is_renamed));
        let text = format!("Parameters:\n  Env: {{Type: String}}\n{importing}{}", &exporting["Resources:\n".len()..]);
        files.push((format!("infra/{stack}.yaml").leak(), text));
        config += &templates::placed(&format!("{stack}.yaml"), &stack_name(repository, stack)).replace("stacks:\n", "");
    }
    files.push((CONFIG, config));
    files
}

pub fn measure() {
    let world = World::with(&[super::QUIET, OAUTH[0], OAUTH[1]]);
    let repositories: Vec<i64> =
        (0..REPOSITORIES).map(|at| world.repository(&format!("acme/service-{at}"), true)).collect();
    for is_renamed in [false, true] {
        let mut slowest = Duration::ZERO;
        for (at, repository) in repositories.iter().enumerate() {
            let (files, start) = (files(at, is_renamed), Instant::now());
            world.land(*repository, files);
            slowest = slowest.max(start.elapsed());
        }
        println!(
            "the slowest push that {} took {slowest:.1?}",
            if is_renamed { "renames 840 exports" } else { "adds a repository" }
        );
    }
    let pull = world.propose(repositories[0], vec![("infra/0.yaml", exporter(&[]))]);
    world.expect(pull, "failure", &[]);
    // Autovacuum does this within minutes, and a benchmark would have to wait for it.
    world.server.sql("VACUUM ANALYZE");
    for table in ["links", "flows", "export_events"] {
        println!("{table}: {} rows", world.server.sql(&format!("SELECT count(*)::text FROM {table}")).concat());
    }

    let review = format!("/reviews/{}", world.server.sql("SELECT max(id)::text FROM reviews").concat());
    let hub = "repository=acme/service-0&stack=prod-service0-part0&account=111111111111&region=eu-west-1";
    let within = [
        "exports",
        "exports?page=6000",
        "exports?unused=true",
        "exports?unused=true&page=600",
        "exports?unused=true&q=nothing",
        "exports?q=nothing",
        "exports?q=output1",
        "exports?q=former",
        "exports?q=service-99",
        "export?name=prod-service5-part5-Output20Arn",
        "export?name=prod-service0-part0-Output0Arn",
        "graph",
        "graph?page=3000",
        "graph?q=nothing",
        "graph?q=service50-part5",
        &format!("graph?{hub}"),
        &format!("graph?{}", hub.replace("part0", "part9")),
        "repositories",
    ];
    let others =
        ["/orgs", "/repos/acme/service-0/reviews", "/repos/acme/service-0/findings", &review].map(str::to_owned);
    let mut browser = Browser::signed_in(&world, "member", &repositories);
    println!("milliseconds at the median and at most, of {ROUNDS} requests each");
    for path in within.iter().map(|path| format!("/orgs/acme/{path}")).chain(others) {
        let times = ["", "/api"].map(|prefix| {
            let mut time = |_| {
                let start = Instant::now();
                browser.get(&format!("{prefix}{path}")).expect(200, &[]);
                start.elapsed().as_millis()
            };
            let mut times: Vec<_> = (0..ROUNDS).map(&mut time).collect();
            times.sort_unstable();
            format!("{:>4} {:>4}", times[ROUNDS / 2], times[ROUNDS - 1])
        });
        println!("page {}   JSON {}   {path}", times[0], times[1]);
    }
}
