//! Artifacts that are large, alone or together. `benches/service.rs` measures the memory itself.

use std::io::Write;

use crate::server::eventually;
use crate::templates::{TOPIC, base, exporter, rename, safe};
use crate::world::{SYNTH, World};

/// A zip of templates that blank lines fill to a MiB each. They are stored, since an unoptimized build deflates slowly.
fn padded(mebibytes: usize) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut text = exporter(&[]).into_bytes();
    text.resize(1 << 20, b'\n');
    for at in 0..mebibytes {
        zip.start_file(format!("filler-{at}.yaml"), options).unwrap();
        zip.write_all(&text).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn stored(world: &World) -> Vec<String> {
    world.server.sql("SELECT name FROM artifacts WHERE name LIKE 'templates-%' ORDER BY 1")
}

#[test]
fn artifacts_are_refused_as_soon_as_their_sum_passes_the_limit() {
    let world = World::new();
    let pull = world.open(world.project(base()), safe());
    let run = world.pull_run(pull, SYNTH);
    world.upload(run, "templates-a", padded(1));
    world.end(run, "success");
    world.settle();
    // The first artifact stands for one that leaves 2 MiB of the limit.
    world.server.sql("UPDATE artifacts SET bytes = 254 << 20 WHERE name = 'templates-a'");
    let downloads = world.requests("/zip");
    ["templates-b", "templates-c", "templates-d"]
        .into_iter()
        .zip([1, 2, 1])
        .for_each(|(name, size)| world.upload(run, name, padded(size)));
    world.change_run(run, |run| run.attempt = 2);
    world.end(run, "success");
    world.expect(pull, "neutral", &["templates-c", "256 MiB"]);
    assert_eq!(stored(&world), ["templates-a", "templates-b"]);
    assert_eq!(world.requests("/zip") - downloads, 2);
}

#[test]
fn a_review_that_could_never_fit_names_the_setting_and_works_once_that_is_raised() {
    let mut world = World::with(&[("STACKSEAM_MEMORY_MIB", "256")]);
    let repository = world.project(base());
    world.server.sql("UPDATE artifacts SET bytes = 100 << 20");
    let pull = world.propose(repository, rename());
    world.expect(pull, "neutral", &["STACKSEAM_MEMORY_MIB is 256"]);
    world.restart(&[("STACKSEAM_MEMORY_MIB", "")]);
    world.rerequest(pull);
    world.expect(pull, "failure", &[TOPIC]);
}

#[test]
fn large_reviews_that_fit_only_one_at_a_time_all_end() {
    let world = World::with(&[("STACKSEAM_MEMORY_MIB", "256")]);
    let repository = world.project(base());
    world.server.sql("UPDATE artifacts SET bytes = 10 << 20");
    let pulls = [(); 4].map(|()| world.open(repository, rename()));
    pulls.map(|pull| world.pull_run(pull, SYNTH)).into_iter().for_each(|run| world.finish(run));
    for pull in pulls {
        eventually("its turn", || (world.check(pull).state() != "in_progress").then_some(()));
        assert_eq!(world.check(pull).conclusions, ["failure"]);
    }
}
