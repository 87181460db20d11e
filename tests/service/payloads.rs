//! Webhooks in the shapes that GitHub really sends.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::fake::Delivery;
use crate::server::SECRET;
use crate::templates::{TOPIC, base, rename};
use crate::world::{SYNTH, World, zipped};

const EVENTS: [&str; 13] = [
    "check_run",
    "check_suite",
    "deployment_status",
    "installation",
    "installation_repositories",
    "issue_comment",
    "merge_group",
    "public",
    "pull_request",
    "pull_request_review_comment",
    "push",
    "repository",
    "workflow_run",
];

#[test]
fn a_run_without_a_path_or_an_owner_is_read() {
    let world = World::new();
    let repository = world.project(base());
    let fork = world.fork(repository);
    world.commit(fork, "change", rename());
    let pull = world.unheard(|| world.open_from(repository, fork, "change", "main"));
    let run = world.pull_run(pull, SYNTH);
    world.upload(run, "templates", zipped(&world.built(run)));
    world.unheard(|| world.end(run, "success"));
    let mut body = world.hub().run_json(run);
    body.as_object_mut().unwrap().remove("path");
    body["head_repository"]["owner"] = Value::Null;
    world.event("workflow_run", repository, json!({ "action": "completed", "workflow_run": body }));
    world.expect(pull, "failure", &[TOPIC]);
}

/// `.ci/run` installs the package and sets the variable.
#[test]
#[ignore = "needs WEBHOOK_EXAMPLES, the folder of the npm package @octokit/webhooks-examples"]
fn every_published_example_is_read() {
    let folder = std::env::var("WEBHOOK_EXAMPLES").expect("WEBHOOK_EXAMPLES");
    let world = World::new();
    let mut read = BTreeMap::new();
    // There is an index for github.com, and one for each release of Enterprise Server.
    for index in
        std::fs::read_dir(folder).unwrap().flat_map(|entry| std::fs::read(entry.unwrap().path().join("index.json")))
    {
        for kind in serde_json::from_slice::<Vec<Value>>(&index).unwrap() {
            let Some(event) = EVENTS.into_iter().find(|event| kind["name"] == *event) else { continue };
            for mut payload in kind["examples"].as_array().unwrap().clone() {
                // An App's webhooks always name their installation.
                payload.as_object_mut().unwrap().entry("installation").or_insert(json!({ "id": 1 }));
                if event == "workflow_run" {
                    // The examples' runs were started by events that the App ignores.
                    payload["workflow_run"]["event"] = json!("pull_request");
                }
                // This fails on a payload that is not as expected.
                let status = world.github.deliver(Delivery { guid: 0, event, payload, status: 0 }, SECRET);
                assert!(status == 202 || status == 200 && event != "workflow_run", "{event}: {status}");
                *read.entry(event).or_insert(0) += 1;
                world.hub().deliveries.clear();
            }
        }
    }
    println!("{read:?}");
    assert_eq!(read.len(), EVENTS.len(), "{read:?}");
}
