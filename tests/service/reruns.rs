//! Runs that run again, check runs that expire, lists that lag and writes that are throttled.

use crate::fake::{Fault, Kind};
use crate::templates::{Files, TOPIC, base, project, rename, safe};
use crate::world::{SYNTH, World};

fn built(world: &World, files: Files) -> (i64, i64) {
    let pull = world.open(world.project(base()), files);
    let run = world.pull_run(pull, SYNTH);
    world.finish(run);
    world.settle();
    (pull, run)
}

#[test]
fn a_rerun_makes_the_check_pending_on_a_new_check_run() {
    let world = World::new();
    let pull = world.open(world.project(base()), rename());
    let run = world.pull_run(pull, SYNTH);
    world.end(run, "failure");
    let first = world.expect(pull, "neutral", &[]);
    world.rerun(run);
    assert_ne!(world.expect(pull, "in_progress", &["new build"]).id, first.id);
    world.finish(run);
    assert_eq!(world.expect(pull, "failure", &[TOPIC]).conclusions, ["failure"]);
    assert_eq!(world.posts_of(pull, Kind::Line).len(), 1);
}

#[test]
fn a_rerun_of_another_workflow_leaves_the_check_alone() {
    let world = World::new();
    let (pull, _) = built(&world, safe());
    let lint = world.pull_run(pull, ".github/workflows/lint.yml");
    world.end(lint, "failure");
    let first = world.expect(pull, "success", &[]);
    world.rerun(lint);
    assert_eq!(world.expect(pull, "success", &[]).id, first.id);
}

#[test]
fn cancelling_a_rerun_does_not_lift_a_failure() {
    let world = World::new();
    let (pull, run) = built(&world, rename());
    world.rerun(run);
    world.expect(pull, "in_progress", &[]);
    world.end(run, "cancelled");
    world.expect(pull, "failure", &["An earlier review of this commit found errors"]);
}

#[test]
fn a_rerun_brings_back_an_expired_check() {
    let world = World::new();
    let (pull, run) = built(&world, rename());
    for hears_the_start in [false, true] {
        world.hub().checks.clear();
        if hears_the_start {
            world.rerun(run)
        } else {
            world.unheard(|| world.rerun(run))
        }
        world.settle();
        world.finish(run);
        assert_eq!(world.expect(pull, "failure", &[TOPIC]).annotations.len(), 1);
    }
    assert_eq!(world.posts_of(pull, Kind::Line).len(), 1);
}

#[test]
fn a_run_that_the_lists_still_lack_counts() {
    let world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    let last = world.hub().new_id();
    world.hub().last_listed_run = Some(last);
    world.land(repository, base());
    world.expire_artifacts();
    assert_eq!(world.check(world.propose(repository, rename())).conclusions, ["failure"]);
}

#[test]
fn a_review_that_was_too_quick_is_posted_later_on_its_line() {
    let mut world = World::new();
    world.hub().faults.push(("POST", "/reviews", Fault::TooQuick));
    let (pull, _) = built(&world, rename());
    assert_eq!((world.requests("POST /repos/acme/platform/pulls"), world.posts(pull)), (1, Vec::new()));

    world.server.sql("UPDATE installations SET paused_until = now()");
    world.restart(&[]);
    world.let_time_pass();
    assert_eq!(world.posts_of(pull, Kind::Line).len(), 1);
}
