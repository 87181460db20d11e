//! What the pages show, and to whom.

use serde_json::json;

use crate::browser::{Browser, OAUTH, PUBLIC_URL, column};
use crate::fake::MAINTAINER;
use crate::templates::{CONFIG, NETWORK, SHOP, TOPIC, base, exporter, importer, placed, project, rename, safe};
use crate::world::World;

const SPARE: &str = "core-SpareArn";
const HOSTILE: &str = "</title></svg><img src=x onerror=alert(1)>'\"`&;--%_\u{202e}";
const ORGANIZATION_PAGES: [&str; 4] =
    ["/orgs/acme/exports", "/orgs/acme/export?name=core-TopicArn", "/orgs/acme/graph", "/orgs/acme/repositories"];
const REPOSITORY_PAGES: [&str; 2] = ["/repos/acme/network/reviews", "/repos/acme/network/findings"];

/// `acme/vault` imports what a pull request of `acme/network` removes, and has one that starts importing more.
struct Estate {
    world: World,
    network: i64,
    vault: i64,
    review: String,
}

pub fn details(world: &World, pull: i64) -> String {
    let url = world.check(pull).fields["details_url"].as_str().map(|url| url.replace(PUBLIC_URL, ""));
    url.unwrap()
}

fn estate() -> Estate {
    let world = World::with(&OAUTH);
    let (network, vault) = (world.repository("acme/network", true), world.repository("acme/vault", true));
    world.land(network, vec![(NETWORK, exporter(&[TOPIC, SPARE])), (CONFIG, placed("network.yaml", "prod-network"))]);
    world.land(vault, vec![(SHOP, importer(&[TOPIC])), (CONFIG, placed("shop.yaml", "prod-till"))]);
    world.check(world.propose(vault, vec![(SHOP, importer(&[TOPIC, SPARE]))]));
    let pull = world.propose(network, vec![(NETWORK, exporter(&[]))]);
    world.expect(pull, "failure", &["prod-till in acme/vault", "acme/vault#"]);
    Estate { review: details(&world, pull), world, network, vault }
}

/// Each page, and its JSON.
fn both_forms(review: &str) -> Vec<String> {
    let paths = ORGANIZATION_PAGES.into_iter().chain(REPOSITORY_PAGES).chain([review]);
    paths.flat_map(|path| [path.to_owned(), format!("/api{path}")]).collect()
}

#[test]
fn a_member_sees_the_review_the_importers_and_the_graph() {
    let Estate { world, network, vault, review } = estate();
    let docs = world.repository("acme/docs", true);
    let mut browser = Browser::signed_in(&world, "member", &[network, vault, docs]);
    assert_eq!(browser.get("/").location(), "/orgs/acme/exports");
    let page = browser.get(&review).expect(200, &["prod-till in acme/vault", "acme/vault#", "Name: core-TopicArn"]);
    assert!(
        page.headers("content-security-policy")
            .any(|policy| policy.starts_with("default-src 'none'") && !policy.contains("unsafe"))
    );

    let mut exports = browser.json("/api/orgs/acme/exports");
    let importer = exports["items"][1]["importers"][0].as_object_mut().unwrap();
    importer.retain(|key, _| ["repository", "stack", "account", "region"].contains(&key.as_str()));
    let till =
        json!({ "repository": "acme/vault", "stack": "prod-till", "account": "111111111111", "region": "eu-west-1" });
    assert_eq!((column(&exports, "name"), column(&exports, "importers")), (json!([SPARE, TOPIC]), json!([[], [till]])));
    for (query, names) in
        [("unused=true", json!([SPARE])), ("q=TOPIC", json!([TOPIC])), ("q=%25", json!([])), ("q=%00", json!([]))]
    {
        assert_eq!(column(&browser.json(&format!("/api/orgs/acme/exports?{query}")), "name"), names, "{query}");
    }
    assert_eq!(column(&browser.json("/api/orgs/acme/graph"), "to"), json!([till]));
    browser.get("/orgs/acme/graph").expect(200, &["<svg", "prod-network", "prod-till"]);
    assert_eq!(
        column(&browser.json("/api/orgs/acme/repositories?without_templates=true"), "name"),
        json!(["acme/docs"])
    );
    browser.get("/repos/acme/docs/reviews").expect(200, &["No reviews yet", "upload-artifact"]);
}

#[test]
fn strangers_and_other_organizations_see_nothing() {
    let Estate { world, review, .. } = estate();
    let mut stranger = Browser::new(&world.server.address, &world.github);
    let mut forger = stranger.clone();
    forger.cookies.insert("__Host-stackseam_session".to_owned(), "guess".to_owned());
    let mut outsider = Browser::signed_in(&world, "outsider", &[world.repository("globex/site", true)]);
    for path in both_forms(&review) {
        for (browser, status) in [(&mut stranger, 401), (&mut forger, 401), (&mut outsider, 404)] {
            browser.get(&path).expect(status, &[]).lacks(&["prod-", "vault", SPARE]);
        }
    }
    assert_eq!(outsider.get(&review).body, outsider.get("/reviews/999").body);
    assert_eq!(column(&outsider.json("/api/orgs"), "name"), json!(["globex"]));
}

#[test]
fn a_repository_that_someone_cannot_read_is_never_named() {
    let Estate { world, network, vault, review } = estate();
    let mut browser = Browser::signed_in(&world, "member", &[network]);
    let look = |browser: &mut Browser| {
        for path in both_forms(&review) {
            browser.get(&path).expect(200, &[]).lacks(&["vault", "prod-till"]);
        }
    };
    look(&mut browser);
    browser.get(&review).expect(200, &["a stack in another repository", "pull request in another repository"]);
    browser.get("/repos/acme/vault/reviews").expect(404, &[]);
    assert_eq!(column(&browser.json("/api/orgs/acme/exports"), "hidden_importers"), json!([0, 1]));
    assert_eq!(column(&browser.json("/api/orgs/acme/exports?unused=true"), "name"), json!([SPARE]));

    // The stored review outlives the repository that it names.
    world.event(
        "installation_repositories",
        vault,
        json!({ "action": "removed", "repositories_removed": [{ "id": vault }] }),
    );
    world.hub().repositories.get_mut(&vault).unwrap().installation = 0;
    look(&mut browser);
}

#[test]
fn a_public_repositorys_review_is_open_to_anyone_signed_in_while_github_says_so() {
    let world = World::with(&OAUTH);
    let repository = world.repository("acme/platform", false);
    world.land(repository, base());
    let review = details(&world, world.propose(repository, rename()));
    let mut visitor = Browser::signed_in(&world, "visitor", &[]);
    visitor
        .get(&review)
        .expect(200, &["export-renamed", "The way through", "Name: core-TopicArn", "Name: core-EventsArn"]);
    visitor.get("/orgs/acme/exports").expect(404, &[]);
    visitor.get("/orgs").expect(200, &["Nothing to show yet"]);
    world.hub().repositories.get_mut(&repository).unwrap().private = true;
    visitor.get(&review).expect(404, &[]);
}

#[test]
fn a_forged_state_signs_nobody_in() {
    let world = World::with(&OAUTH);
    world.hub().people.access.insert("member".to_owned(), [].into());
    let mut browser = Browser::new(&world.server.address, &world.github);
    let (mut victim, mut busy_victim) = (browser.clone(), browser.clone());
    let callback = browser.authorize("member", "/reviews/7");
    busy_victim.authorize("member", "/");
    let (with_code, state) = callback.split_once("&state=").unwrap();
    for victim in [&mut victim, &mut busy_victim] {
        for url in [&callback, with_code, &format!("{with_code}&state=")] {
            victim.get(url).expect(403, &[]);
        }
        victim.get("/api/orgs").expect(401, &[]);
    }
    browser.get(&format!("/auth/callback?code=wrong&state={state}")).expect(403, &["bad_verification_code"]);

    let page = browser.get(&callback);
    assert_eq!(page.location(), "/reviews/7");
    assert!(
        page.headers("set-cookie")
            .all(|cookie| cookie.starts_with("__Host-") && cookie.ends_with("HttpOnly; SameSite=Lax; Secure"))
    );
    browser.get(&callback).expect(403, &[]);
    let callback = browser.authorize("member", "//evil.example");
    assert_eq!(browser.get(&callback).location(), "/");
}

#[test]
fn access_ends_with_githubs_and_with_the_session() {
    let world = World::with(&OAUTH);
    let repository = world.project(base());
    let path = "/api/repos/acme/platform/reviews";
    let [mut demoted, mut revoked, mut leaving, mut late] =
        ["demoted", "revoked", "leaving", "late"].map(|login| Browser::signed_in(&world, login, &[repository]));
    let stored = world.server.sql("SELECT encode(hash || token, 'escape') FROM sessions").concat();
    for secret in ["ghu_", late.cookies.values().next().unwrap()] {
        assert!(!stored.contains(secret) && !world.server.log().contains(secret), "{secret}");
    }
    world.hub().people.access.insert("demoted".to_owned(), [].into());
    world.hub().people.access.remove("revoked");
    world.server.sql("UPDATE sessions SET checked_at = now() - interval '6 minutes'");
    demoted.get(path).expect(404, &[]);
    revoked.get(path).expect(401, &[]);
    leaving.get(path).expect(200, &[]);
    leaving.clone().post("/auth/logout", &[]).expect(303, &[]);
    leaving.get(path).expect(401, &[]);
    world.server.sql("UPDATE sessions SET expires_at = now()");
    late.get(path).expect(401, &[]);
}

#[test]
fn history_tells_what_was_fixed_and_renamed_a_page_at_a_time() {
    let world = World::with(&OAUTH);
    let repository = world.project(base());
    let fixed = world.propose(repository, rename());
    let first = details(&world, fixed);
    world.amend(fixed, safe());
    let newer = details(&world, fixed);
    world.check(world.propose(repository, rename()));
    let renamed = world.land(repository, rename());
    let removed = world.land(repository, project(&[], &[]));
    let mut browser = Browser::signed_in(&world, "member", &[repository]);

    browser.get(&first).expect(200, &[&format!("href=\"{newer}\">newer review")]);
    let findings = "/api/repos/acme/platform/findings";
    assert_eq!(column(&browser.json(&format!("{findings}?state=fixed")), "pull_number")[0], fixed);
    let path = "/api/orgs/acme/export?name=core-EventsArn";
    let timeline = browser.json(path);
    assert_eq!(column(&timeline, "change"), json!(["removed", "renamed"]));
    assert_eq!((&timeline["items"][0]["sha"], &timeline["items"][1]["sha"]), (&json!(removed), &json!(renamed)));

    for list in ["/api/repos/acme/platform/reviews?", &format!("{findings}?"), &format!("{path}&")] {
        let whole = browser.json(list);
        let (mut next, mut items) = (json!(format!("{list}per_page=1")), Vec::new());
        while let Some(link) = next.as_str() {
            let page = browser.json(link);
            assert_eq!(page["items"].as_array().unwrap().len(), 1);
            items.push(page["items"][0].clone());
            next = page["next"].clone();
        }
        assert!(items.len() > 1 && whole["items"] == json!(items), "{list}");
    }
    browser.get("/repos/acme/platform/reviews?per_page=1&page=2").expect(200, &["rel=\"prev\"", "rel=\"next\""]);
    browser.get("/repos/acme/platform/reviews?page=4294967295").expect(200, &["ends before this page"]);
    browser.get(&format!("{findings}?page=0")).expect(400, &["\"error\""]);
}

#[test]
fn a_waiver_counts_with_who_gave_it() {
    let world = World::with(&OAUTH);
    let repository = world.project(base());
    let pull = world.propose(repository, rename());
    world.check(pull);
    let mut browser = Browser::signed_in(&world, "member", &[repository]);
    let findings = "/api/repos/acme/platform/findings";
    let fingerprint = browser.json(findings)["items"][0]["fingerprint"].as_str().unwrap().to_owned();
    let comment = json!({
        "action": "created", "comment": { "id": 1, "body": format!("/stackseam waive {fingerprint} {HOSTILE}") },
        "pull_request": { "number": pull }, "sender": { "login": MAINTAINER },
    });
    world.event("pull_request_review_comment", repository, comment);
    world.expect(pull, "success", &[]);
    assert_eq!(column(&browser.json(&format!("{findings}?state=waived")), "waived_by"), json!([MAINTAINER]));
    let totals = &browser.json("/api/repos/acme/platform/reviews")["totals"];
    assert_eq!(["caught", "fixed", "waived", "open"].map(|state| totals[state].as_i64()), [1, 0, 1, 0].map(Some));
    for path in ["/repos/acme/platform/findings", &details(&world, pull)] {
        browser.get(path).expect(200, &[MAINTAINER, "&lt;img src=x"]).lacks(&["<img"]);
    }
}

/// Stacks, exports, files' lines and a title that all try to be markup. Returns the pages that show them.
pub fn hostile(world: &World) -> Vec<String> {
    let name = json!(HOSTILE).to_string();
    let config = format!("stacks:\n  - {{ template: network.yaml, name: {name} }}\n");
    let repository = world.project([project(&[&name], &[&name]), vec![(CONFIG, config)]].concat());
    world.check(world.propose(repository, project(&[TOPIC], &[TOPIC])));
    world.server.sql("UPDATE pulls SET title = '<img src=x>'");
    world.hub().people.access.insert("member".to_owned(), [repository].into());
    "member".clone_into(&mut world.hub().people.browsing);
    let review = world.server.sql("SELECT max(id)::text FROM reviews").concat();
    let encoded: String = url::form_urlencoded::byte_serialize(HOSTILE.as_bytes()).collect();
    vec![
        format!("/reviews/{review}"),
        format!("/orgs/acme/exports?q={encoded}"),
        format!("/orgs/acme/export?name={encoded}"),
        "/orgs/acme/graph".to_owned(),
        "/repos/acme/platform/reviews".to_owned(),
        "/repos/acme/platform/findings".to_owned(),
    ]
}

#[test]
fn hostile_names_stay_text() {
    let world = World::with(&OAUTH);
    let paths = hostile(&world);
    let repositories = Vec::from_iter(world.hub().repositories.keys().copied());
    let mut browser = Browser::signed_in(&world, "member", &repositories);
    for path in paths {
        browser.get(&path).expect(200, &["&lt;img src=x"]).lacks(&["<img", "</title></svg>"]);
    }
    browser.get("/orgs/acme/exports").expect(200, &["\\u{202e}"]).lacks(&["\u{202e}"]);
    assert_eq!(browser.json("/api/orgs/acme/exports")["items"][0]["name"], HOSTILE);
}

#[test]
fn a_name_that_only_looks_like_another_repositorys_is_shown() {
    let world = World::with(&OAUTH);
    let repository = world.project(project(&[r#""made in acme/vault""#], &[]));
    let review = details(&world, world.propose(repository, project(&[], &[])));
    let mut browser = Browser::signed_in(&world, "owner", &[repository]);
    for path in [review.as_str(), "/repos/acme/platform/findings"] {
        browser.get(path).expect(200, &["<code>made in acme/vault</code>"]).lacks(&["another repository"]);
    }
}
