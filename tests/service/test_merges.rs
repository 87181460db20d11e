//! Heads that were built on something other than the target's tip.

use chrono::TimeDelta;

use crate::templates::{Files, NETWORK, SHOP, TOPIC, base, exporter, importer, project, unrelated};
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
fn a_candidate_that_the_app_never_heard_of_is_fetched() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    let (pull, first) = world.unheard(|| {
        world.land(repository, [base(), audit(&[], &[])].concat());
        let pull = world.open(repository, unrelated("a change"));
        (pull, world.pull_run(pull, SYNTH))
    });
    let old_merge = world.hub().runs.remove(&first).unwrap().built;
    world.land(repository, audit(&[AUDIT], &[AUDIT]));
    world.hub().skew += TimeDelta::hours(1);
    world.set_open(pull, true);
    let run = world.pull_run(pull, SYNTH);
    world.change_run(run, |run| run.built = old_merge);
    world.finish(run);
    assert_eq!(world.check(pull).conclusions, ["success"]);
}

/// A branch `lower` with a pull request, cut from main before the trunk's changes landed.
struct Stack {
    world: World,
    repository: i64,
    lower: i64,
    states_commits: bool,
}

impl Stack {
    fn all_kinds(start: &Files, trunk: &[Files]) -> impl Iterator<Item = Self> {
        [(true, false), (false, false), (true, true), (false, true)].into_iter().map(
            |(states_commits, builds_pushes)| {
                let world = World::new();
                let repository = world.project(start.clone());
                world.commit(repository, "lower", unrelated("the lower layer"));
                if builds_pushes {
                    world.finish(world.push_run(repository, "lower", SYNTH));
                }
                let lower = world.open_from(repository, repository, "lower", "main");
                let stack = Self { world, repository, lower, states_commits };
                stack.finish(stack.world.pull_run(lower, SYNTH));
                trunk.iter().for_each(|files| drop(stack.world.land(repository, files.clone())));
                println!("states_commits: {states_commits}, builds_pushes: {builds_pushes}");
                stack
            },
        )
    }

    fn finish(&self, run: i64) {
        if self.states_commits { self.world.finish_stating(run) } else { self.world.finish(run) }
    }

    /// Opens an upper layer, which is built on the lower one's merge with the trunk of today.
    fn propose(&self, files: Files) -> i64 {
        let Self { world, repository, .. } = self;
        let (branch, below) = {
            let mut hub = world.hub();
            let (branch, head, tip, now) = (
                format!("upper-{}", hub.new_id()),
                hub.head(self.lower),
                hub.tip(*repository, "main").unwrap(),
                hub.now(),
            );
            hub.repositories.get_mut(repository).unwrap().pushes.push((branch.clone(), head.clone(), now));
            (branch, hub.merge(&tip, &head))
        };
        let head = world.commit(*repository, &branch, files);
        let pull = world.open_from(*repository, *repository, &branch, "lower");
        let run = world.pull_run(pull, SYNTH);
        let merge = world.hub().merge(&below, &head);
        world.change_run(run, |run| run.built = merge);
        self.finish(run);
        pull
    }
}

#[test]
fn an_upper_layer_is_judged_on_the_trunk_that_it_was_built_on() {
    let start = [project(&[TOPIC, "spare"], &[TOPIC]), audit(&[AUDIT], &[AUDIT])].concat();
    let trunk = [audit(&[AUDIT], &[]), audit(&[], &[]), vec![(SHOP, importer(&["spare"]))]];
    for stack in Stack::all_kinds(&start, &trunk) {
        let world = &stack.world;
        let harmless = stack.propose(vec![("infra/reports.yaml", importer(&[]))]);
        assert_eq!(
            (world.check(harmless).conclusions, world.posts(harmless)),
            (vec!["success".to_owned()], Vec::new())
        );
        world.expect(stack.propose(vec![(NETWORK, exporter(&["other", "spare"]))]), "success", &[]);
        let text = world.expect(stack.propose(vec![(NETWORK, exporter(&[TOPIC]))]), "failure", &["spare"]).text();
        assert!(!text.contains(AUDIT), "{text}");
    }
}

#[test]
fn an_upper_layer_follows_what_the_lower_one_drops() {
    for stack in Stack::all_kinds(&project(&[TOPIC], &[]), &[]).take(2) {
        let upper = stack.propose(base());
        stack.world.expect(upper, "success", &[]);
        stack.world.push_to(stack.lower, vec![(NETWORK, exporter(&[]))]);
        stack.finish(stack.world.pull_run(stack.lower, SYNTH));
        stack.world.expect(upper, "failure", &["import-unresolved"]);
    }
}
