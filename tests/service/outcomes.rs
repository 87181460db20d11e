//! What the pages say of a finding's fate, of data that is old, and of a review that could not be made.

use serde_json::{Value, json};

use crate::browser::{Browser, OAUTH, column};
use crate::fake::MAINTAINER;
use crate::pages::details;
use crate::templates::{CONFIG, NETWORK, SHOP, TOPIC, base, exporter, rename, safe, unrelated};
use crate::world::{SYNTH, World};

const OVERVIEW: &str = "/repos/acme/platform/reviews";
const FINDINGS: &str = "/repos/acme/platform/findings";

fn project() -> (World, i64, Browser) {
    let world = World::with(&OAUTH);
    let repository = world.project(base());
    let browser = Browser::signed_in(&world, "member", &[repository]);
    (world, repository, browser)
}

fn newest_finding(world: &World, browser: &mut Browser) -> Value {
    world.settle();
    let finding = browser.json(&format!("/api{FINDINGS}"))["items"][0].take();
    json!([finding["state"], finding["unconfirmed_sha"]])
}

#[test]
fn a_finding_is_closed_or_merged_with_its_pull_request() {
    let (world, repository, mut browser) = project();
    let [closed, merged] = [(); 2].map(|()| world.propose(repository, rename()));
    world.expect(merged, "failure", &[]);
    world.set_open(closed, false);
    world.merge(merged);
    for (state, pull) in [("closed", closed), ("merged", merged)] {
        assert_eq!(column(&browser.json(&format!("/api{FINDINGS}?state={state}")), "pull_number"), json!([pull]));
    }
    let totals = json!({ "caught": 2, "fixed": 0, "waived": 0, "open": 0, "merged": 1, "merged_errors": 1, "closed": 1, "ended": 0 });
    assert_eq!(browser.json(&format!("/api{OVERVIEW}"))["totals"], totals);
    browser.get(FINDINGS).expect(200, &[">closed unmerged<", ">merged while failing<"]).lacks(&[">open</span>"]);
    browser.get(OVERVIEW).expect(200, &["<h2>Merged regardless", ">merged while failing<", "1 error"]);

    world.set_open(closed, true);
    assert_eq!(column(&browser.json(&format!("/api{FINDINGS}?state=open")), "pull_number"), json!([closed]));
}

#[test]
fn a_pull_request_that_is_merged_before_its_last_review_is_not_known_to_have_failed() {
    let (world, repository, mut browser) = project();
    let pull = world.propose(repository, rename());
    world.check(pull);
    world.push_to(pull, safe());
    world.merge(pull);
    let head = world.hub().head(pull);
    assert_eq!(newest_finding(&world, &mut browser), json!(["merged", head]));
    browser.get(FINDINGS).expect(200, &["Not known to be fixed"]).lacks(&["while failing"]);
}

#[test]
fn github_is_asked_about_a_pull_request_that_an_older_release_saw_close() {
    let (mut world, repository, mut browser) = project();
    let pull = world.propose(repository, rename());
    world.check(pull);
    world.merge(pull);
    world.server.sql("UPDATE pulls SET merged = NULL");
    browser.get(FINDINGS).expect(200, &[">closed or merged<"]);
    world.restart(&[]);
    assert_eq!(
        newest_finding(&world, &mut Browser::signed_in(&world, "member", &[repository])),
        json!(["merged", null])
    );
}

#[test]
fn a_build_that_omits_the_stack_does_not_show_its_fault_fixed() {
    let world = World::with(&OAUTH);
    let repository = world.repository("acme/platform", true);
    let finish = |run, stacks: &[&str]| {
        stacks.iter().for_each(|stack| world.upload_part(run, &format!("templates-{stack}"), stack));
        world.end(run, "success");
        world.settle();
    };
    world.commit(repository, "main", base());
    finish(world.push_run(repository, "main", SYNTH), &["network", "shop"]);
    let mut browser = Browser::signed_in(&world, "member", &[repository]);
    // The first fault is in a stack that the base has, and the second in one that only its pull request has.
    let faulty = exporter(&["'no spaces'"]);
    let cases =
        [(NETWORK, "network", exporter(&[]), exporter(&[TOPIC])), ("infra/extra.yaml", "extra", faulty, exporter(&[]))];
    for (file, stack, faulty, mended) in cases {
        let pull = world.open(repository, vec![(file, faulty)]);
        let mut push = |files, stacks: &[&str]| {
            world.push_to(pull, files);
            finish(world.pull_run(pull, SYNTH), stacks);
            newest_finding(&world, &mut browser)
        };
        assert_eq!(push(unrelated("whole"), &[stack, "shop"]), json!(["open", null]), "{stack}");
        let partial = push(unrelated("in part"), &["shop"]);
        assert_eq!(partial, json!(["open", world.hub().head(pull)]), "{stack}");
        assert_eq!(push(vec![(file, mended)], &[stack]), json!(["fixed", null]), "{stack}");
    }
}

#[test]
fn a_macro_that_hides_the_stack_does_not_show_its_fault_fixed() {
    let (world, repository, mut browser) = project();
    let pull = world.propose(repository, vec![(NETWORK, exporter(&[]))]);
    world.check(pull);
    world.amend(pull, vec![(NETWORK, format!("Transform: Rewrite\n{}", exporter(&[])))]);
    let shown = newest_finding(&world, &mut browser);
    assert_eq!(shown, json!(["open", world.hub().head(pull)]));
}

#[test]
fn data_is_marked_as_old_while_builds_fail() {
    let (world, repository, mut browser) = project();
    let built = world.hub().tip(repository, "main").unwrap();
    let fail = |workflow| {
        let sha = world.commit(repository, "main", unrelated(workflow));
        world.end(world.push_run(repository, "main", workflow), "failure");
        world.settle();
        sha
    };
    fail(".github/workflows/lint.yml");
    browser.get(OVERVIEW).expect(200, &[&built]).lacks(&["is old"]);

    let failed = [fail(SYNTH), fail(SYNTH)];
    for path in [OVERVIEW, "/orgs/acme/repositories?in_doubt=true", &format!("/orgs/acme/export?name={TOPIC}")] {
        browser.get(path).expect(200, &["old", &built, &failed[1], "synth.yml</code> did not succeed"]);
    }
    browser.get("/orgs/acme/exports").expect(200, &[">old data<", "old or in doubt"]);
    browser.get("/orgs/acme/graph").expect(200, &["old or in doubt"]);
    let row = browser.json("/api/orgs/acme/repositories")["items"][0].take();
    assert_eq!(json!([row["indexed_sha"], row["failed_builds"][0]["sha"]]), json!([built, failed[1]]));

    let broken = world.land(repository, vec![(NETWORK, exporter(&[TOPIC]) + "  [")]);
    browser.get(OVERVIEW).expect(200, &[&built, &broken, "cannot be read", "network.yaml"]);
    // A failure that is heard of after a later success is past.
    world.commit(repository, "main", base());
    let late = world.push_run(repository, "main", SYNTH);
    let mended = world.land(repository, unrelated("mended"));
    world.end(late, "failure");
    world.settle();
    browser.get(OVERVIEW).expect(200, &[&mended]).lacks(&["is old"]);
    browser.get("/orgs/acme/exports").expect(200, &[]).lacks(&["old data", "in doubt"]);
}

#[test]
fn a_waivers_reason_is_shown_as_typed() {
    let (world, repository, mut browser) = project();
    let pull = world.propose(repository, rename());
    world.check(pull);
    let fingerprint = browser.json(&format!("/api{FINDINGS}"))["items"][0]["fingerprint"].as_str().unwrap().to_owned();
    let reason = format!("{}`shop` lets go in feature/foo", "A long story. ".repeat(30));
    let comment = json!({ "id": 1, "body": format!("/stackseam waive {fingerprint} {reason}") });
    let event = json!({ "action": "created", "comment": comment, "pull_request": { "number": pull }, "sender": { "login": MAINTAINER } });
    world.event("pull_request_review_comment", repository, event);
    for path in [&details(&world, pull), FINDINGS, OVERVIEW] {
        browser.get(path).expect(200, &[&format!(">{reason}</q>")]).lacks(&["another repository"]);
    }

    world.land(
        repository,
        vec![(CONFIG, "ignore: [{rule: export-renamed, reason: 'see `x` in acme/vault'}]".to_owned())],
    );
    browser.get(&details(&world, world.propose(repository, rename()))).expect(200, &[">see `x` in acme/vault</q>"]);
}

#[test]
fn a_parsers_error_is_explained_with_its_lines() {
    let (world, repository, mut browser) = project();
    let cases = [
        (NETWORK, exporter(&[TOPIC]).replace("    Value", "\tValue"), "network.yaml", "Value: !Ref Topic0", "a tab"),
        (
            "infra/a.json",
            "{\n \"Resources\": {\n  \"T\": {\"Type\": \"AWS::SNS::Topic\"},\n }\n}".to_owned(),
            "a.json:4",
            "AWS::SNS::Topic",
            "surplus comma",
        ),
        (
            SHOP,
            "Resources:\n  Queue:\n    Type: AWS::SQS::Queue\nOutputs: none\n".to_owned(),
            "shop.yaml:4",
            "Outputs: none",
            "must be a map",
        ),
        (CONFIG, "rules: {}\nstaks: []\n".to_owned(), "stackseam.yml:2", "staks: []", "unknown field"),
    ];
    for (file, text, place, line, words) in cases {
        let review = details(&world, world.propose(repository, vec![(file, text)]));
        browser
            .get(&review)
            .expect(200, &[place, line, words, "class=\"line hit\"", "Correct the file and push again"]);
        assert!(browser.json(&format!("/api{review}"))["unreadable"]["lines"].to_string().contains(line), "{file}");
    }
}

#[test]
fn an_empty_page_gives_its_cause_and_the_step_for_the_repositorys_tool() {
    let world = World::with(&OAUTH);
    let tools = [
        ("cdk.json", "cdk synth", "serverless package"),
        ("samconfig.toml", "For SAM", "cdk"),
        ("serverless.yml", "include-hidden-files", "cdk"),
        ("vpc.cfn.yaml", "For plain templates", "For SAM"),
    ];
    let repositories = tools.map(|(file, ..)| {
        let repository = world.unheard(|| world.repository(&format!("acme/{file}"), true));
        world.commit(repository, "main", vec![(file, String::new())]);
        repository
    });
    world.event("installation_repositories", repositories[0], json!({ "action": "added" }));
    world.settle();
    let mut browser = Browser::signed_in(&world, "member", &repositories);
    for (file, fitting, other) in tools {
        browser.get(&format!("/repos/acme/{file}/reviews")).expect(200, &["no push to", fitting]).lacks(&[other]);
    }
    for page in ["exports", "exports?unused=true", "graph"] {
        browser.get(&format!("/orgs/acme/{page}")).expect(200, &["No repository uploads its templates yet"]);
    }

    let sam = repositories[1];
    world.end(world.push_run(sam, "main", SYNTH), "success");
    let pull = world.open(sam, unrelated("a change"));
    world.end(world.pull_run(pull, SYNTH), "success");
    world.expect(pull, "neutral", &["For SAM"]);
    browser.get(&details(&world, pull)).expect(200, &["For SAM"]).lacks(&["cdk synth"]);
    browser.get("/repos/acme/samconfig.toml/reviews").expect(200, &["uploaded no artifact"]);

    world.land(repositories[0], vec![(NETWORK, exporter(&[]))]);
    browser.get("/orgs/acme/exports").expect(200, &["No output in the uploaded templates"]).lacks(&["upload-artifact"]);
    browser
        .get("/repos/acme/cdk.json/reviews")
        .expect(200, &["The next pull request gets one"])
        .lacks(&["upload-artifact"]);
}
