//! The App under load: its memory, small reviews beside large ones, the cost of names and of a lagging environment, its
//! requests to GitHub, and its pages.
//!
//! `cargo bench --bench service` prints the figures of `docs/operating.md`. It reads memory from Linux's `/proc`.

#![allow(dead_code, reason = "the benchmark uses a part of the tests' fake GitHub")]

#[path = "../tests/service/browser.rs"]
mod browser;
#[path = "../tests/service/deploying.rs"]
mod deploying;
#[path = "../tests/service/fake/mod.rs"]
mod fake;
#[path = "service/pages.rs"]
mod pages;
#[path = "../tests/service/server.rs"]
mod server;
#[path = "../tests/service/templates.rs"]
mod templates;
#[path = "../tests/service/world.rs"]
mod world;

use std::io::Write;
use std::time::{Duration, Instant};

use deploying::{drop_export, let_go};
use server::eventually;
use templates::{CONFIG, Files, base, exporter, importer, rename, safe, unrelated};
use world::{SYNTH, World};

const QUIET: (&str, &str) = ("STACKSEAM_LOG", "info");

fn main() {
    let measures: [(&str, fn()); 5] =
        [("pages", pages::measure), ("requests", requests), ("lag", lag), ("names", names), ("memory", memory)];
    let chosen: Vec<String> = std::env::args().filter(|word| measures.iter().any(|(name, _)| name == word)).collect();
    for (name, measure) in measures {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            measure();
        }
    }
}

fn requests() {
    let world = World::with(&[QUIET]);
    let repository = world.project(base());
    for (kind, files) in [("clean", safe()), ("failing", rename())] {
        let before = world.requests(" /repos/");
        for _ in 0..20 {
            let pull = world.open(repository, files.clone());
            world.settle();
            world.finish(world.pull_run(pull, SYNTH));
            world.settle();
        }
        println!("a {kind} pull request: {:.1} requests", (world.requests(" /repos/") - before) as f64 / 20.0);
    }
}

/// Production is 500 commits behind, each with other templates, and one of them must be deployed first.
fn lag() {
    for (stacks, are_stored) in [(1, true), (1, false), (20, true)] {
        let world = World::with(&[QUIET]);
        let resources = |stack: usize| -> String {
            (0..200)
                .map(|at| {
                    format!("  Topic{stack}x{at}:\n    Type: AWS::SNS::Topic\n    Properties: {{DisplayName: t{at}}}\n")
                })
                .collect()
        };
        let estate =
            (1..stacks).map(|at| (&*format!("infra/{at}.yaml").leak(), format!("Resources:\n{}", resources(at))));
        let files = base().into_iter().chain(estate).collect();
        let (repository, _) = world.live_with(templates::configured(files, deploying::PRODUCTION));
        let mut commits = Vec::new();
        for number in 0..500 {
            let busy = ("infra/busy.yaml", format!("Resources:\n  Topic{number}:\n    Type: AWS::SNS::Topic\n"));
            commits.push(world.commit(
                repository,
                "main",
                [vec![busy], if number == 337 { let_go() } else { Vec::new() }].concat(),
            ));
            let build = || world.finish(world.push_run(repository, "main", SYNTH));
            if are_stored { (build(), world.settle()).0 } else { world.unheard(build) }
        }
        let push = |files: Files| {
            let (start, before) = (Instant::now(), world.requests(" /repos/"));
            let sha = world.land(repository, files);
            (sha, start.elapsed().as_secs_f64(), world.requests(" /repos/") - before)
        };
        let (passing, (tip, seconds, requests)) = (push(unrelated("one")).2, push(drop_export()));
        world.expect_route(&tip, &[&commits[337]]);
        let failing = push(unrelated("two")).2;
        push(vec![(CONFIG, templates::DELETED.to_owned())]);
        let plain = push(unrelated("three")).2;
        println!(
            "500 commits behind, {} stacks, stored: {are_stored}: a route in {seconds:.1} s and {requests} requests; a push that \
             changes no template takes {} further requests while the check passes, and {} while it fails",
            stacks + 2,
            passing - plain,
            failing - plain
        );
    }
}

/// Stacks of 200 names each, all in one account and region.
fn named_stacks(template: fn(&[&str]) -> String, kind: &str, count: usize) -> Files {
    let names: Vec<String> = (0..count).map(|at| format!("name-{at}")).collect();
    let (mut files, mut config) = (Files::new(), "stacks:\n".to_owned());
    for (at, names) in names.chunks(200).enumerate() {
        let stack = format!("{kind}-{at}");
        config += &templates::placed(&format!("{stack}.yaml"), &stack).replace("stacks:\n", "");
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        files.push((format!("infra/{stack}.yaml").leak(), template(&names)));
    }
    files.push((CONFIG, config));
    files
}

/// One repository exports the names and another imports them all. A pull request in each is reviewed.
fn names() {
    for count in [1_000, 10_000, 100_000] {
        let world = World::with(&[QUIET]);
        let sides = [(exporter as fn(&[&str]) -> String, "network"), (importer, "shop")].map(|(template, kind)| {
            let repository = world.repository(&format!("acme/{kind}"), true);
            world.land(repository, named_stacks(template, kind, count));
            repository
        });
        let before = cpu_seconds(&world);
        let rounds = 100_000 / count.max(5_000);
        for repository in sides.repeat(rounds) {
            world.expect(world.propose(repository, unrelated("a change")), "success", &[]);
        }
        let each = (cpu_seconds(&world) - before) / (2 * rounds) as f64;
        println!("{count} names: {each:.3} CPU seconds a review, with a peak of {} MiB", peak_mebibytes(&world));
    }
}

/// A zip of stacks with 200 resources each. Every stack imports the export of the one before it, and the first's is named so.
fn large_artifact(stacks: usize, first_export: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let export = |stack: usize| if stack == 0 { first_export.to_owned() } else { format!("queue-{stack}") };
    for stack in 0..stacks {
        let upstream = stack
            .checked_sub(1)
            .map_or("\"none\"".to_owned(), |at| format!(r#"{{"Fn::ImportValue": "{}"}}"#, export(at)));
        let resource = |at: usize| {
            let value = if at == 0 { upstream.as_str() } else { r#"{"Fn::GetAtt": ["Queue0", "Arn"]}"# };
            let tags: Vec<String> =
                (0..3).map(|tag| format!(r#"{{"Key": "tag-{tag}", "Value": "service-{stack}-queue-{at}"}}"#)).collect();
            format!(
                r#""Queue{at}": {{"Type": "AWS::SQS::Queue", "Properties": {{"VisibilityTimeout": 60,
                  "Tags": [{{"Key": "upstream", "Value": {value}}}, {}]}},
                  "Metadata": {{"aws:cdk:path": "App/Stack{stack}/Queue{at}/Resource"}}}}"#,
                tags.join(",\n                    ")
            )
        };
        let resources = (0..200).map(resource).collect::<Vec<_>>().join(",\n");
        let output = format!(r#"{{"Value": {{"Ref": "Queue0"}}, "Export": {{"Name": "{}"}}}}"#, export(stack));
        zip.start_file(format!("stack-{stack}.json"), options).unwrap();
        write!(zip, r#"{{"Resources": {{{resources}}}, "Outputs": {{"Url": {output}}}}}"#).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Several organizations have a large review due at once, and another has one small review after the other meanwhile.
fn memory() {
    for (setting, stacks, at_once) in [("", 2000, 1), ("", 2000, 4), ("512", 200, 8)] {
        let world = World::with(&[QUIET, ("STACKSEAM_MEMORY_MIB", setting), ("STACKSEAM_WORKERS", "16")]);
        let (old, new) = (large_artifact(stacks, "first"), large_artifact(stacks, "renamed"));
        let small = world.project(base());
        let prepare = |at: usize| {
            let repository = world.repository(&format!("team{at}/estate"), true);
            world.commit(repository, "main", unrelated("an estate"));
            let run = world.push_run(repository, "main", SYNTH);
            world.upload(run, "templates", old.clone());
            world.end(run, "success");
            let pull = world.open(repository, unrelated("a rename"));
            let run = world.pull_run(pull, SYNTH);
            world.upload(run, "templates", new.clone());
            world.settle();
            (pull, run)
        };
        let large: Vec<(i64, i64)> = (0..at_once).map(prepare).collect();
        let start = Instant::now();
        large.iter().for_each(|(_, run)| world.end(*run, "success"));
        let mut waits: Vec<Duration> = Vec::new();
        while !large.iter().all(|(pull, _)| has_verdict(&world, *pull)) {
            let (began, pull) = (Instant::now(), world.propose(small, safe()));
            eventually("a small review", || has_verdict(&world, pull).then_some(()));
            waits.push(began.elapsed());
            std::thread::sleep(Duration::from_millis(250));
        }
        let seconds = start.elapsed().as_secs_f64();
        large.iter().for_each(|(pull, _)| drop(world.expect(*pull, "failure", &["first"])));
        waits.sort();
        println!(
            "{at_once} x {stacks} stacks ({} MiB a side), STACKSEAM_MEMORY_MIB={setting}: {seconds:.0} s, with a peak of {} MiB; \
             {} small reviews beside them took {:.2?} at the median and {:.2?} at most",
            old.len() >> 20,
            peak_mebibytes(&world),
            waits.len(),
            waits[waits.len() / 2],
            waits[waits.len() - 1],
        );
    }
}

fn has_verdict(world: &World, pull: i64) -> bool {
    let id = format!("pull-{pull}");
    world.hub().checks.iter().any(|check| check.fields["external_id"] == id && !check.conclusions.is_empty())
}

fn process_file(world: &World, name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{}/{name}", world.server.pid())).unwrap()
}

fn peak_mebibytes(world: &World) -> u64 {
    let status = process_file(world, "status");
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
}

/// The user and system time of the service alone. Linux counts them in hundredths of a second.
fn cpu_seconds(world: &World) -> f64 {
    process_file(world, "stat").split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}
