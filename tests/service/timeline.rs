//! What became of each export, and at which commit.

use serde_json::{Value, json};

use crate::browser::{Browser, OAUTH, column};
use crate::templates::{
    CONFIG, DELETED, Files, NETWORK, SHOP, TOPIC, base, both_placed, exporter, project, rename, unrelated,
};
use crate::world::{SYNTH, World};

struct Story {
    world: World,
    repository: i64,
    browser: Browser,
}

impl Story {
    fn of(files: Files) -> Self {
        let world = World::with(&OAUTH);
        let repository = world.project(files);
        Self { browser: Browser::signed_in(&world, "member", &[repository]), world, repository }
    }

    fn land(&self, files: Files) -> String {
        self.world.land(self.repository, files)
    }

    /// Pushes to main, and returns the commit and its run, which has not ended.
    fn push(&self, files: Files) -> (String, i64) {
        (self.world.commit(self.repository, "main", files), self.world.push_run(self.repository, "main", SYNTH))
    }

    fn events(&mut self, name: &str) -> Value {
        self.world.settle();
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        self.browser.json(&format!("/api/orgs/acme/export?name={name}"))
    }

    /// Newest first.
    fn changes(&mut self, name: &str) -> Value {
        column(&self.events(name), "change")
    }

    /// The newest event, as its change, whether it is at its commit, that commit and the one after which it happened.
    fn dated(&mut self, name: &str) -> Value {
        let event = self.events(name)["items"][0].take();
        json!([event["change"], event["exact"], event["sha"], event["after_sha"]])
    }

    fn tip(&self) -> String {
        self.world.hub().tip(self.repository, "main").unwrap()
    }
}

/// The topic behind the first export gets a name, which replaces it.
fn named_topic(name: &str) -> Files {
    let named = format!("  Topic0:\n    Properties: {{TopicName: {name}}}\n");
    vec![(NETWORK, exporter(&[TOPIC]).replace("  Topic0:\n", &named))]
}

#[test]
fn a_search_finds_a_renamed_or_removed_export_with_its_successor_and_commit() {
    let mut story = Story::of(project(&[TOPIC, "core-SpareArn"], &[]));
    let renamed = story.land(project(&["core-EventsArn", "core-SpareArn"], &[]));
    let removed = story.land(project(&["core-EventsArn"], &[]));
    let found = story.browser.json("/api/orgs/acme/exports?q=topicarn");
    let gone = &found["gone"][0];
    assert_eq!(
        json!([found["items"], gone["former_name"], gone["name"], gone["sha"]]),
        json!([[], TOPIC, "core-EventsArn", renamed])
    );
    story
        .browser
        .get("/orgs/acme/exports?q=topicarn")
        .expect(200, &["renamed", "core-EventsArn", &renamed])
        .lacks(&["No export matches"]);
    story.browser.get("/orgs/acme/exports?q=core-").expect(200, &[">removed<", "core-SpareArn", &removed, "<td><a"]);
    story
        .browser
        .get(&format!("/orgs/acme/export?name={TOPIC}"))
        .expect(200, &["exports this name now", "core-EventsArn"]);

    story.land(project(&["core-EventsArn", "core-SpareArn"], &[]));
    assert_eq!(
        story.browser.json("/api/orgs/acme/exports?q=spare")["gone"],
        json!([]),
        "a name that has come back is not gone"
    );
    let mut outsider = Browser::signed_in(&story.world, "outsider", &[story.world.repository("acme/docs", true)]);
    assert_eq!(outsider.json("/api/orgs/acme/exports?q=core")["gone"], json!([]));
}

#[test]
fn the_first_commit_a_name_in_the_config_and_a_moved_file_are_no_events() {
    let mut story = Story::of(base());
    let first = story.tip();
    story.land(vec![(NETWORK, DELETED.to_owned()), ("infra/core/net.yaml", exporter(&[TOPIC]))]);
    story.land(vec![(CONFIG, both_placed().replace("network.yaml", "core/net.yaml"))]);
    story.world.push(story.repository, vec![(CONFIG, DELETED.to_owned())]);
    let last = story.tip();
    assert_eq!(story.changes(TOPIC), json!([]));
    story.browser.get(&format!("/orgs/acme/export?name={TOPIC}")).expect(200, &["no change", &first, &last]);
}

#[test]
fn a_name_that_the_config_completes_keeps_its_story() {
    let outputs = |names: &[&str]| vec![(NETWORK, exporter(names))];
    let mut story = Story::of(outputs(&[TOPIC]));
    story.land(outputs(&[TOPIC, "!Sub '${AWS::StackName}-Vpc'"]));
    story.land(vec![(CONFIG, "stacks: [{template: network.yaml, name: prod}]".to_owned())]);
    assert_eq!(story.changes("prod-Vpc"), json!(["described", "added"]));
    assert_eq!(story.events("${AWS::StackName}-Vpc")["items"][0]["name"], "prod-Vpc");
}

#[test]
fn an_export_that_passes_to_another_stack_has_moved() {
    let mut story = Story::of(project(&[TOPIC], &[]));
    let sha = story.land(vec![(NETWORK, exporter(&[])), (SHOP, exporter(&[TOPIC]))]);
    let events = story.events(TOPIC);
    assert_eq!(
        ["change", "former_stack", "stack", "sha"].map(|key| column(&events, key)[0].take()),
        ["moved", "network", "shop", &sha]
    );
    assert_eq!(column(&events, "change"), json!(["moved"]));
}

#[test]
fn replacing_the_resource_behind_an_export_changes_it() {
    let mut story = Story::of(named_topic("old"));
    let before =
        story.land(vec![(NETWORK, named_topic("old")[0].1.replace("{TopicName", "{DisplayName: new, TopicName"))]);
    assert_eq!(story.changes(TOPIC), json!([]), "an update in place keeps the value");
    let sha = story.land(named_topic("new"));
    assert_eq!(story.dated(TOPIC), json!(["changed", true, sha, before]));
    story.browser.get(&format!("/orgs/acme/export?name={TOPIC}")).expect(200, &[">changed<", "TopicName", "At <a"]);
}

#[test]
fn a_change_in_a_commit_whose_build_fails_has_a_range() {
    let mut story = Story::of(named_topic("old"));
    let before = story.tip();
    story.world.end(story.push(named_topic("new")).1, "failure");
    let after = story.land(unrelated("the build is mended"));
    assert_eq!(story.dated(TOPIC), json!(["changed", false, after, before]));
    let range = format!("/compare/{before}...{after}");
    story.browser.get(&format!("/orgs/acme/export?name={TOPIC}")).expect(200, &["one of the commits", &range]);
}

#[test]
fn a_change_in_a_commit_whose_build_ends_late_gets_its_own_commit() {
    let mut story = Story::of(named_topic("old"));
    let before = story.tip();
    let (late, run) = story.push(named_topic("new"));
    let next = story.land(unrelated("a quick one"));
    assert_eq!(story.dated(TOPIC), json!(["changed", false, next, before]));
    story.world.finish(run);
    assert_eq!(story.dated(TOPIC), json!(["changed", true, late, before]));
    assert_eq!(story.changes(TOPIC), json!(["changed"]));
}

#[test]
fn a_change_that_the_previous_release_indexes_in_a_rolling_deploy_is_told_once() {
    let mut story = Story::of(named_topic("old"));
    let before = story.tip();
    let changed = story.land(named_topic("new"));
    story.world.settle();
    story
        .world
        .server
        .sql(&format!("UPDATE snapshots SET pushed_at = NULL, timeline_version = 0 WHERE sha = '{changed}'"));
    story.world.server.sql("UPDATE export_events SET kind = NULL, after_sha = NULL, exact = false");
    story.land(unrelated("the deploy is over"));
    assert_eq!(story.dated(TOPIC), json!(["changed", true, changed, before]));
    assert_eq!(story.changes(TOPIC), json!(["changed"]));
}

#[test]
fn a_change_in_an_artifact_that_some_commits_skipped_may_be_in_any_of_them() {
    let world = World::with(&OAUTH);
    let repository = world.repository("acme/platform", true);
    let mut story = Story { browser: Browser::signed_in(&world, "member", &[repository]), world, repository };
    let build = |story: &Story, files, stacks: &[&str]| {
        let (sha, run) = story.push(files);
        stacks.iter().for_each(|stack| story.world.upload_part(run, &format!("templates-{stack}"), stack));
        story.world.end(run, "success");
        story.world.settle();
        sha
    };
    build(&story, base(), &["shop"]);
    let before = build(&story, named_topic("old"), &["network", "shop"]);
    assert_eq!(story.changes(TOPIC), json!(["first_seen"]));
    build(&story, named_topic("new"), &["shop"]);
    let after = build(&story, unrelated("a full build"), &["network", "shop"]);
    assert_eq!(story.dated(TOPIC), json!(["changed", false, after, before]));

    story.world.push(repository, vec![(CONFIG, "artifacts: [templates-shop]".to_owned())]);
    let retired = story.events(TOPIC)["items"][0].take();
    assert_eq!(json!([retired["change"], retired["certain"]]), json!(["removed", false]));
}

#[test]
fn a_template_that_is_emptied_or_no_longer_recognised_is_in_doubt_until_it_returns_or_goes() {
    let mut story = Story::of(base());
    let lost = ["", "Resource:\n  Topic0:\n    Type: AWS::SNS::Topic\n", "AWSTemplateFormatVersion: '2010-09-09'\n"];
    for text in lost {
        story.land(vec![(NETWORK, text.to_owned())]);
        story.land(unrelated(text));
        let events = story.events(TOPIC);
        assert_eq!(
            (&events["items"][0]["change"], &events["exports"][0]["doubted_file"]),
            (&json!("doubted"), &json!("network.yaml"))
        );
        for path in [&format!("/orgs/acme/export?name={TOPIC}"), "/repos/acme/platform/reviews"] {
            story
                .browser
                .get(path)
                .expect(200, &["is in doubt", "network.yaml", "no longer recognised"])
                .lacks(&[">removed"]);
        }
        story.browser.get("/orgs/acme/exports").expect(200, &["template in doubt", "old or in doubt"]);
        story.land(base());
        story.browser.get("/orgs/acme/exports").expect(200, &[]).lacks(&["in doubt"]);
    }
    assert_eq!(story.changes(TOPIC), json!(["restored", "doubted"].repeat(3)));

    // The stack of an emptied importer is still deployed, too.
    story.land(vec![(SHOP, String::new())]);
    assert_eq!(story.events(TOPIC)["exports"][0]["importers"][0]["certain"], false);
    story.land(vec![(SHOP, DELETED.to_owned())]);
    assert_eq!(story.events(TOPIC)["exports"][0]["importers"], json!([]));
}

#[test]
fn an_artifact_that_loses_all_its_templates_puts_them_in_doubt() {
    let mut story = Story::of(base());
    story.land(vec![(NETWORK, DELETED.to_owned()), (SHOP, DELETED.to_owned())]);
    assert_eq!(story.changes(TOPIC), json!(["doubted"]));
    story.browser.get("/repos/acme/platform/reviews").expect(200, &["correct the upload"]);
}

#[test]
fn the_retention_keeps_the_former_names_of_a_live_export_and_the_reviews_of_an_open_pull_request() {
    let mut story = Story::of(project(&[], &[]));
    story.land(project(&["first", "dropped"], &[]));
    for name in ["second", "third", TOPIC] {
        story.land(project(&[name], &[]));
    }
    story.land(base());
    let [open, closed] = [(); 2].map(|()| story.world.propose(story.repository, rename()));
    story.world.check(open);
    story.world.amend(open, unrelated("another push"));
    story.world.check(open);
    story.world.set_open(closed, false);
    story.world.settle();
    story.land(vec![(SHOP, String::new())]);
    let reviews = column(&story.browser.json("/api/repos/acme/platform/reviews"), "pull_number");
    let kept: Vec<_> = reviews.as_array().unwrap().iter().filter(|number| **number == open).collect();
    assert!(kept.len() > 1);
    let age = [
        ("reviews", "created_at"),
        ("checks", "created_at"),
        ("pulls", "updated_at"),
        ("export_events", "happened_at"),
        ("snapshots", "built_at"),
        ("artifacts", "stored_at"),
    ];
    let age = age.map(|(table, time)| format!("UPDATE {table} SET {time} = {time} - interval '200 days';"));
    story.world.server.sql(&age.concat());
    story.world.restart(&[]);

    let mut browser = Browser::signed_in(&story.world, "member", &[story.repository]);
    let events = browser.json(&format!("/api/orgs/acme/export?name={TOPIC}"));
    assert_eq!(column(&events, "name"), json!([TOPIC, "third", "second", "first"]));
    browser.get("/orgs/acme/export?name=dropped").expect(404, &[]);
    assert_eq!(column(&browser.json("/api/repos/acme/platform/reviews"), "pull_number"), json!(kept));
    story.world.server.sql("UPDATE repositories SET surveyed_at = NULL");
    story.world.event("installation_repositories", story.repository, json!({ "action": "added" }));
    story.world.settle();
    browser.get("/orgs/acme/exports").expect(200, &["old or in doubt"]);
    story.land(unrelated("the lent template has outlived its own artifact"));
    assert_eq!(
        browser.json(&format!("/api/orgs/acme/export?name={TOPIC}"))["exports"][0]["importers"][0]["stack"],
        "shop"
    );
}
