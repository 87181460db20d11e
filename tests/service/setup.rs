//! From an empty database to a first review, and what `doctor` says on the way.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::browser::{Browser, PUBLIC_URL, Page};
use crate::fake::people::CLIENT_SECRET;
use crate::fake::{Delivery, Fault, GitHub};
use crate::server::{SECRET, Server, eventually};
use crate::templates::{base, rename};
use crate::world::World;

const NO_CREDENTIALS: [(&str, &str); 3] =
    [("GITHUB_APP_ID", ""), ("GITHUB_PRIVATE_KEY", ""), ("GITHUB_WEBHOOK_SECRET", "")];
pub const ENCRYPTION: (&str, &str) = ("STACKSEAM_ENCRYPTION_KEY", "0123456789abcdef0123456789abcdef");

pub fn unregistered(github: &GitHub, settings: &[(&str, &str)]) -> Server {
    // The setup asks for the public address, and the fake stands in for a proxy that refuses that.
    let proxy = github.hub().blob_url.clone();
    let mut server =
        Server::new(&github.hub().api_url, &[&NO_CREDENTIALS, settings, &[("HTTPS_PROXY", &proxy)]].concat());
    server.start();
    server
}

pub fn link(server: &Server) -> String {
    server.printed().split_whitespace().find(|word| word.contains("/setup?token=")).unwrap().to_owned()
}

pub fn answer(browser: &mut Browser, link: &str, organization: &str, public_url: &str) -> Page {
    let token = link.split_once("token=").unwrap().1;
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.extend_pairs([("token", token), ("organization", organization), ("public_url", public_url)]);
    browser.get(&format!("/setup/confirm?{}", query.finish()))
}

/// Goes as far as the address to which GitHub sends the browser back.
pub fn create_app(browser: &mut Browser, link: &str) -> String {
    let page = answer(browser, link, "acme", PUBLIC_URL).expect(200, &["Merge queues"]);
    // A browser would stop at GitHub's redirect otherwise.
    assert!(page.headers("content-security-policy").all(|policy| policy.contains(PUBLIC_URL)), "{}", page.head);
    browser.post(&page.value_after("action="), &[("manifest", &page.value_after("name=\"manifest\""))]).location()
}

pub fn await_service(server: &Server) {
    eventually("the service to take over", || (server.get("/setup", &[]).0 == 410).then_some(()));
}

pub fn registered(settings: &[(&str, &str)]) -> World {
    let github = GitHub::start();
    let server = unregistered(&github, settings);
    let mut browser = Browser::new(&server.address, &github);
    let callback = create_app(&mut browser, &link(&server));
    assert_eq!(
        browser.get(&callback).location(),
        format!("{}/github-apps/stackseam/installations/new", github.hub().web_url())
    );
    await_service(&server);
    World::around(github, server)
}

#[track_caller]
fn doctor(server: &Server, settings: &[(&str, &str)], status: i32, words: &[&str]) -> String {
    let output = server.subcommand("doctor").envs(settings.iter().copied()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}{}", String::from_utf8_lossy(&output.stderr));
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
    text
}

#[test]
fn the_link_registers_an_app_that_reviews_at_once_and_after_a_restart() {
    let mut world = registered(&[("STACKSEAM_PUBLIC_URL", ""), ENCRYPTION]);
    let manifest = world.hub().people.manifest.clone();
    let least = json!({
        "actions": "read", "checks": "write", "contents": "read", "deployments": "read", "issues": "read", "merge_queues": "read",
        "metadata": "read", "pull_requests": "write",
    });
    assert_eq!((&manifest["default_permissions"], &manifest["public"]), (&least, &json!(false)));
    assert_eq!(manifest["hook_attributes"]["url"], format!("{PUBLIC_URL}/webhook"));
    let repository = world.project(base());
    let check = world.expect(world.propose(repository, rename()), "failure", &[]);

    let stored = world.server.sql("SELECT encode(content, 'escape') FROM registration").concat();
    let token = link(&world.server).split_once("token=").unwrap().1.to_owned();
    for secret in [SECRET, CLIENT_SECRET, "PRIVATE KEY", "code-", &token] {
        assert!(!stored.contains(secret) && !world.server.log().contains(secret), "{secret}");
    }
    assert!(world.server.stop(Signal::SIGTERM).success());
    world.start();
    assert_eq!(world.server.printed(), "");
    world.expect(world.propose(repository, rename()), "failure", &[]);
    let details = check.fields["details_url"].as_str().unwrap();
    Browser::signed_in(&world, "member", &[repository]).get(details).expect(200, &["export-renamed"]);
    doctor(&world.server, &[(ENCRYPTION.0, "")], 1, &["stored encrypted"]);
}

#[test]
fn nobody_without_a_live_link_claims_the_service() {
    let github = GitHub::start();
    let mut server = unregistered(&github, &[("STACKSEAM_PUBLIC_URL", "")]);
    let expired = link(&server);
    server.sql("UPDATE setup_tickets SET expires_at = now()");
    assert!(server.stop(Signal::SIGTERM).success());
    server.start();
    let mut browser = Browser::new(&server.address, &github);
    let link = link(&server).replace(&format!("http://{}", server.address), "");
    assert_eq!(server.get("/readyz", &[]).0, 200);
    browser.get("/").expect(503, &["Not set up"]);
    browser.get("/setup").expect(403, &[]);
    for wrong in ["/setup?token=guess", &expired[expired.find("/setup").unwrap()..]] {
        browser.get(wrong).expect(403, &[]);
        answer(&mut browser, wrong, "acme", PUBLIC_URL).expect(403, &[]).lacks(&["manifest"]);
    }
    browser.get(&link).expect(200, &["Organization"]);
    answer(&mut browser, &link, "acme/../x", PUBLIC_URL).expect(400, &["organization"]);
    answer(&mut browser, &link, "acme", "stackseam.example").expect(400, &["https://"]);

    let (first, second) = (create_app(&mut browser, &link), create_app(&mut browser, &link));
    let (with_code, state) = first.split_once("&state=").unwrap();
    browser.get(&format!("{with_code}&state=guess")).expect(403, &[]);
    // The state passes through GitHub, so it must not work as the link does.
    browser.get(&format!("/setup?token={state}")).expect(403, &[]);
    browser.get(&format!("/setup/callback?code=wrong&state={state}")).expect(502, &["Not Found"]);
    assert!(server.sql("SELECT 'row' FROM registration").is_empty());

    browser.get(&first).expect(303, &[]);
    for used in [&link, &first, &second] {
        assert!(matches!(browser.get(used).status, 403 | 410), "{used}");
    }
    await_service(&server);
    answer(&mut browser, &link, "acme", PUBLIC_URL).expect(410, &[]);
}

#[test]
fn instances_share_one_setup_and_a_later_key_encrypts_it() {
    let github = GitHub::start();
    let one = unregistered(&github, &[]);
    let database = one.database_url();
    let (other, mut idle) =
        (unregistered(&github, &[("DATABASE_URL", &database)]), unregistered(&github, &[("DATABASE_URL", &database)]));
    let callback = create_app(&mut Browser::new(&other.address, &github), &link(&one));
    Browser::new(&one.address, &github).get(&callback).expect(303, &[]);
    [&one, &other, &idle].into_iter().for_each(await_service);
    doctor(&other, &[], 1, &["unencrypted", "installed nowhere", "/github-apps/stackseam/installations/new"]);

    idle.stop(Signal::SIGTERM);
    await_service(&unregistered(&github, &[("DATABASE_URL", &database), ENCRYPTION]));
    assert_eq!(one.sql("SELECT (encrypted AND position('PRIVATE' IN content) = 0)::text FROM registration"), ["true"]);
}

#[test]
fn doctor_passes_a_sound_service_and_says_how_to_mend_each_fault() {
    let mut world = registered(&[]);
    let repository = world.project(base());
    let (server, sound) = (&world.server, world.hub().people.manifest.clone());
    let text = doctor(server, &[], 0, &["database", "credentials", "permissions", "events", "deliveries"]);
    assert!(text.lines().all(|line| line.starts_with("ok ")), "{text}");
    assert_eq!(server.get("/readyz", &[]).0, 200);

    world.hub().people.manifest["default_permissions"]["checks"] = json!("read");
    world.hub().people.manifest["default_events"] = json!(["push"]);
    doctor(
        server,
        &[],
        1,
        &["lacks Checks (write)", "workflow_run", "/organizations/acme/settings/apps/stackseam/permissions"],
    );
    world.hub().people.manifest = sound;
    world.hub().people.accepted = Some(json!({ "metadata": "read" }));
    doctor(server, &[], 1, &["acme has not accepted Actions (read)", "/settings/installations/"]);
    world.hub().people.accepted = None;
    doctor(
        server,
        &[("DATABASE_URL", &server.database_url().replace("/postgres?", "/absent?"))],
        1,
        &["\"absent\" does not exist"],
    );
    doctor(server, &[("GITHUB_APP_ID", "1")], 1, &["settings", "GITHUB_PRIVATE_KEY"]);

    // Stopped, the service neither asks for a failed delivery again nor uses up the fault.
    world.expect(world.propose(repository, rename()), "failure", &[]);
    world.server.stop(Signal::SIGTERM);
    world.hub().faults.push(("GET /app", "/app", Fault::Status(401)));
    doctor(&world.server, &[], 1, &["401", "clock"]);
    world.hub().deliveries.push(Delivery { guid: 0, event: "ping", payload: json!({}), status: 401 });
    doctor(&world.server, &[], 1, &["webhook secret differs"]);
    assert_eq!(world.server.postgres(), None);
}

#[test]
fn the_manifest_asks_to_write_deployments_only_for_the_gate() {
    let github = GitHub::start();
    let server = unregistered(&github, &[]);
    let link = link(&server);
    let fields = [("token", link.split_once("token=").unwrap().1), ("public_url", PUBLIC_URL), ("gate", "on")];
    for (fields, level) in [(&fields[..2], "read"), (&fields[..], "write")] {
        let page = Browser::new(&server.address, &github).post("/setup", fields).expect(200, &["deployment_status"]);
        let manifest: serde_json::Value = serde_json::from_str(&page.value_after("name=\"manifest\"")).unwrap();
        assert_eq!(manifest["default_permissions"]["deployments"], level);
        assert_eq!(manifest["default_events"].to_string().contains("deployment_protection_rule"), level == "write");
    }
}

#[test]
fn doctor_explains_the_permission_for_environments_and_never_fails_on_it() {
    let world = registered(&[]);
    world.project(base());
    doctor(&world.server, &[], 0, &["as a protection rule the App would need Deployments (write)"]);

    let accepted = world.hub().people.manifest["default_permissions"].clone();
    world.hub().people.accepted = Some(accepted);
    world.hub().people.manifest["default_permissions"]["deployments"] = json!("write");
    let words = ["and no more", "not hear of deployment_protection_rule", "acme has not accepted Deployments (write)"];
    doctor(&world.server, &[], 0, &words);

    world.hub().people.manifest["default_permissions"].as_object_mut().unwrap().remove("deployments");
    doctor(&world.server, &[], 0, &["lacks Deployments (read), so a config's `environments` get no check"]);
}

#[test]
fn doctor_reads_an_app_that_an_enterprise_owns() {
    let world = registered(&[]);
    world.hub().people.app_owner = json!({ "id": 7, "slug": "globex", "name": "Globex" });
    world.hub().people.manifest["default_events"] = json!([]);
    doctor(&world.server, &[], 1, &["GitHub accepts them", "/enterprises/globex/settings/apps/stackseam"]);
}

#[test]
fn doctor_makes_no_database_where_there_is_none() {
    let server = Server::new(&GitHub::start().hub().api_url, &NO_CREDENTIALS);
    doctor(&server, &[], 1, &["holds no private Postgres", "open the link"]);
    // Had the first run made one, this run would find it.
    doctor(&server, &[], 1, &["holds no private Postgres"]);
}
