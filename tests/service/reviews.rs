//! What a review says, where, and how it follows later pushes.

use crate::fake::{Fault, Kind, Post};
use crate::templates::{CONFIG, NETWORK, TOPIC, base, rename, safe, unrelated};
use crate::world::{SYNTH, World, zipped};

#[test]
fn a_rename_fails_with_one_comment_that_the_fix_withdraws() {
    let world = World::new();
    let repository = world.project(base());
    let pull = world.open(repository, rename());
    let run = world.pull_run(pull, SYNTH);
    world.expect(pull, "in_progress", &["Waiting"]);

    world.finish(run);
    let check = world.expect(pull, "failure", &[TOPIC, "shop"]);
    let review = &world.server.sql("SELECT id::text FROM reviews")[0];
    assert_eq!(check.fields["details_url"], format!("https://stackseam.example/reviews/{review}"));
    assert_eq!(check.annotations.len(), 1);
    let [comment] = &world.posts_of(pull, Kind::Line)[..] else { panic!("not one comment") };
    assert!(comment.path == NETWORK && comment.body.contains(TOPIC), "{comment:?}");

    let posts = world.posts(pull).len();
    world.amend(pull, unrelated("again"));
    world.expect(pull, "failure", &[TOPIC]);
    world.rerequest(pull);
    let check = world.check(pull);
    assert_eq!((check.conclusions.len(), check.annotations.len()), (2, 1));
    assert_eq!(world.posts(pull).len(), posts);

    world.amend(pull, safe());
    world.expect(pull, "success", &[]);
    assert!(world.posts_of(pull, Kind::Line)[0].body.contains("No longer reported"));
    let fixed = world.server.sql("SELECT rule || ' ' || state || ' ' || fixed_sha FROM findings");
    assert_eq!(fixed, [format!("export-renamed fixed {}", world.hub().head(pull))]);

    world.amend(pull, rename());
    let [comment] = &world.posts_of(pull, Kind::Line)[..] else { panic!("not one comment") };
    assert!(!comment.body.contains("No longer reported"));
}

#[test]
fn a_safe_change_passes_in_silence_within_twelve_requests() {
    let world = World::new();
    let repository = world.project(base());
    let before = world.requests(" /repos/");
    let pull = world.open(repository, safe());
    world.settle();
    world.finish(world.pull_run(pull, SYNTH));
    assert_eq!(world.check(pull).conclusions, ["success"]);
    assert_eq!(world.posts(pull), []);
    assert!(world.requests(" /repos/") - before <= 12, "{:#?}", world.hub().requests);
}

#[test]
fn a_refused_line_comment_moves_to_the_reviews_body() {
    let world = World::new();
    let repository = world.project(base());
    world.hub().faults.push(("POST", "/reviews", Fault::Status(422)));
    let pull = world.propose(repository, rename());
    let [review] = &world.posts(pull)[..] else { panic!("not one post") };
    assert!(review.kind == Kind::Review && review.body.contains(TOPIC));

    world.amend(pull, safe());
    let [review] = &world.posts(pull)[..] else { panic!("not one post") };
    assert!(review.body.contains("No longer reported"));
}

#[test]
fn a_copy_of_the_marker_by_someone_else_is_left_alone() {
    let world = World::new();
    let pull = world.propose(world.project(base()), rename());
    let copy = Post { id: -1, author: "visitor", ..world.posts_of(pull, Kind::Line)[0].clone() };
    world.hub().posts.insert(0, copy.clone());
    world.amend(pull, safe());
    let comments = world.posts_of(pull, Kind::Line);
    assert_eq!(comments[0], copy);
    assert!(comments[1].body.contains("No longer reported"));
}

#[test]
fn bad_input_is_named_and_never_passes() {
    let world = World::with(&[("STACKSEAM_MAX_ARTIFACT_MIB", "1")]);
    let repository = world.project(base());
    let pull = world.propose(repository, vec![(NETWORK, "Resources:\n  A:\n    Type: [AWS::SNS::Topic\n".to_owned())]);
    world.expect(pull, "neutral", &["network.yaml:"]);
    let pull = world.propose(repository, vec![(CONFIG, "\nrulez: {}\n".to_owned())]);
    world.expect(pull, "failure", &["stackseam.yml:2", "rulez"]);

    let uploads = [
        (b"PK\x03\x04 cut short".to_vec(), "damaged"),
        (vec![0; 2 << 20], "1 MiB"),
        (zipped(&[].into()), "include-hidden-files"),
    ];
    for (bytes, cause) in uploads {
        let pull = world.open(repository, safe());
        let run = world.pull_run(pull, SYNTH);
        world.upload(run, "templates-prod", bytes);
        world.end(run, "success");
        world.expect(pull, "neutral", &[cause]);
    }
}

#[test]
fn the_target_branch_sets_the_policy() {
    let world = World::new();
    let repository = world.project(base());
    let lenient = (CONFIG, "rules: { export-renamed: off }\nunreviewed: failure\n".to_owned());
    let pull = world.propose(repository, [rename(), vec![lenient.clone()]].concat());
    world.expect(pull, "failure", &[TOPIC]);

    world.land(repository, vec![lenient]);
    world.expect(world.propose(repository, rename()), "success", &[]);
    let pull = world.open(repository, safe());
    world.end(world.pull_run(pull, SYNTH), "failure");
    world.expect(pull, "failure", &["No templates to review", "did not succeed"]);
}

#[test]
fn a_forks_pull_request_is_found_from_its_run_and_sets_no_baseline() {
    let world = World::new();
    let repository = world.project(base());
    let fork = world.fork(repository);
    world.commit(fork, "main", rename());
    let pull = world.unheard(|| world.open_from(repository, fork, "main", "main"));
    world.finish(world.pull_run(pull, SYNTH));
    world.expect(pull, "failure", &[TOPIC]);
    assert_eq!(world.server.sql("SELECT DISTINCT name FROM links WHERE kind = 'export'"), [TOPIC]);
}
