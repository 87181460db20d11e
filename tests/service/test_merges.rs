//! Heads that were built on something other than the target's tip.

use chrono::TimeDelta;

use crate::templates::{Files, NETWORK, TOPIC, base, exporter, importer, project, rename, unrelated};
use crate::world::{SYNTH, World};

const AUDIT: &str = "core-AuditArn";

fn audit(exports: &[&str], imports: &[&str]) -> Files {
    vec![("infra/audit.yaml", exporter(exports)), ("infra/ledger.yaml", importer(imports))]
}

/// Opens a pull request, lets `meanwhile` land while it is closed, and reopens it hours later. GitHub keeps its first
/// test merge only if `keeps_merge`.
fn reopened(world: &World, start: Files, change: Files, meanwhile: Files, keeps_merge: bool) -> i64 {
    let repository = world.project(start);
    let pull = world.open(repository, change);
    let first = world.pull_run(pull, SYNTH);
    world.finish(first);
    world.settle();
    world.set_open(pull, false);
    world.land(repository, meanwhile);
    world.hub().skew += TimeDelta::hours(3);
    world.set_open(pull, true);
    let (second, old_merge) = (world.pull_run(pull, SYNTH), world.hub().runs[&first].built.clone());
    if keeps_merge {
        world.change_run(second, |run| run.built = old_merge);
    }
    world.finish(second);
    pull
}

#[test]
fn a_run_on_an_old_test_merge_has_not_removed_what_landed_since() {
    let world = World::new();
    let pull =
        reopened(&world, [base(), audit(&[], &[])].concat(), unrelated("a change"), audit(&[AUDIT], &[AUDIT]), true);
    world.expect(pull, "success", &["against each"]);
    assert_eq!(world.posts(pull), []);
}

#[test]
fn a_head_that_fails_against_each_base_in_another_way_fails() {
    for keeps_merge in [false, true] {
        let world = World::new();
        let pull = reopened(&world, base(), vec![(NETWORK, exporter(&[]))], project(&[AUDIT], &[AUDIT]), keeps_merge);
        world.expect(pull, "failure", &["against each"]);
    }
}

#[test]
fn a_push_renews_the_test_merge_so_an_older_tip_excuses_nothing() {
    let world = World::new();
    let repository = world.project([base(), audit(&[], &[])].concat());
    let pull = world.propose(repository, unrelated("a change"));
    world.land(repository, audit(&[AUDIT], &[AUDIT]));
    world.amend(pull, vec![("infra/audit.yaml", exporter(&[]) + "# Emptied.\n")]);
    world.expect(pull, "failure", &[AUDIT]);
}

#[test]
fn an_upper_layer_is_not_blamed_for_what_the_trunk_did() {
    for (states_commit, builds_pushes) in [(true, false), (false, false), (true, true), (false, true)] {
        let world = World::new();
        let finish = |run| if states_commit { world.finish_stating(run) } else { world.finish(run) };
        let repository = world.project([base(), audit(&[AUDIT], &[AUDIT])].concat());
        let lower_head = world.commit(repository, "lower", unrelated("the lower layer"));
        if builds_pushes {
            finish(world.push_run(repository, "lower", SYNTH));
        }
        world.land(repository, audit(&[AUDIT], &[]));
        world.land(repository, audit(&[], &[]));
        world.hub().skew += TimeDelta::minutes(2);
        let lower = world.pull_run(world.open_from(repository, repository, "lower", "main"), SYNTH);
        finish(lower);

        let stack = |branch: &str, files| {
            let now = world.hub().now();
            world.hub().repositories.get_mut(&repository).unwrap().pushes.push((
                branch.to_owned(),
                lower_head.clone(),
                now,
            ));
            let head = world.commit(repository, branch, files);
            let pull = world.open_from(repository, repository, branch, "lower");
            let (run, below) = (world.pull_run(pull, SYNTH), world.hub().runs[&lower].built.clone());
            let merge = world.hub().merge(&below, &head);
            world.change_run(run, |run| run.built = merge);
            finish(run);
            pull
        };
        let harmless = stack("harmless", vec![("infra/reports.yaml", importer(&[]))]);
        assert_eq!(world.check(harmless).conclusions, ["success"], "{states_commit} {builds_pushes}");
        let text = world.expect(stack("breaking", rename()), "failure", &[TOPIC]).text();
        assert!(!text.contains(AUDIT), "{text}");
    }
}
