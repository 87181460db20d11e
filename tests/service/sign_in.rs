//! Arriving at the pages, and scripts with a personal access token.

use serde_json::{Value, json};

use crate::browser::{Browser, OAUTH, column};
use crate::pages::details;
use crate::templates::{NETWORK, SHOP, TOPIC, base, exporter, importer, rename};
use crate::world::World;

#[test]
fn an_empty_home_page_leads_to_the_installation_and_new_repositories_show_at_once() {
    let world = World::with(&OAUTH);
    let mut browser = Browser::signed_in(&world, "owner", &[]);
    assert_eq!(browser.get("/").location(), "/orgs");
    browser.get("/orgs").expect(200, &["href=\"/install\">Install the App"]);
    assert_eq!(
        browser.get("/install").location(),
        format!("{}/github-apps/stackseam/installations/new", world.hub().web_url())
    );

    let install = |name: &str| {
        let repository = world.unheard(|| world.repository(name, true));
        world.hub().people.access.get_mut("owner").unwrap().insert(repository);
        repository
    };
    // The browser is back before the webhook, and the App cannot yet ask GitHub about the installation.
    let first = install("acme/first");
    world.hub().outage = Some("GET /installation/repositories");
    assert_eq!(browser.get("/?installation_id=1&setup_action=install").location(), "/orgs");
    let waiting = browser.get("/orgs").expect(200, &["taking in 1 new repository"]).lacks(&["Nothing to show"]);
    assert_eq!(waiting.headers("refresh").count(), 1);
    world.hub().outage = None;
    world.settle();
    assert_eq!(browser.get("/").location(), "/orgs/acme/exports");

    // Someone else adds a repository, so only the webhook tells.
    world.event("installation_repositories", install("acme/second"), json!({ "action": "added" }));
    world.settle();
    assert_eq!(column(&browser.json("/api/orgs/acme/repositories"), "name"), json!(["acme/first", "acme/second"]));

    let second = *world.hub().people.access["owner"].iter().max().unwrap();
    world.hub().people.access.get_mut("owner").unwrap().remove(&second);
    world.hub().repositories.remove(&second);
    world.event(
        "installation_repositories",
        first,
        json!({ "action": "removed", "repositories_removed": [{ "id": second }] }),
    );
    world.settle();
    browser.get("/orgs").expect(200, &[]).lacks(&["taking in"]);
}

#[test]
fn two_tabs_sign_in_at_once_and_each_returns_to_its_page() {
    let world = World::with(&OAUTH);
    world.hub().people.access.insert("member".to_owned(), [].into());
    let mut browser = Browser::new(&world.server.address, &world.github);
    let pages = ["/reviews/1", "/reviews/2", "/reviews/3"];
    let callbacks = pages.map(|page| browser.authorize("member", page));
    for tab in [1, 0, 2] {
        assert_eq!(browser.get(&callbacks[tab]).location(), pages[tab]);
    }
    browser.get("/orgs").expect(200, &["Sign out"]);
    assert_eq!(browser.cookies.len(), 1);
}

#[test]
fn when_github_fails_the_page_says_so_and_offers_to_try_again() {
    let world = World::with(&OAUTH);
    let mut browser = Browser::signed_in(&world, "member", &[world.project(base())]);
    world.server.sql("UPDATE sessions SET checked_at = now() - interval '6 minutes'");
    let callback = browser.authorize("member", "/orgs/acme/graph");
    world.hub().people.is_down = true;
    let page = browser
        .get("/orgs/acme/exports")
        .expect(503, &["<h1>GitHub did not answer", "href=\"\">Try again", "style.css"]);
    assert_eq!(page.lacks(&[TOPIC]).headers("content-security-policy").count(), 1);
    let refusal: Value = serde_json::from_str(&browser.get("/api/orgs").expect(503, &[]).body).unwrap();
    assert!(refusal["error"].as_str().unwrap().contains("GitHub"));
    browser.get(&callback).expect(503, &["GitHub", "/auth/login?next=%2Forgs%2Facme%2Fgraph"]);
    world.hub().people.is_down = false;
    browser.get("/orgs/acme/exports").expect(200, &[TOPIC]);
}

#[test]
fn a_personal_access_token_reads_the_json_of_its_own_repositories() {
    // A token needs no OAuth client.
    let world = World::new();
    let [network, vault] = ["acme/network", "acme/vault"].map(|name| world.repository(name, true));
    world.land(network, vec![(NETWORK, exporter(&[TOPIC]))]);
    world.land(vault, vec![(SHOP, importer(&[TOPIC]))]);
    let review = details(&world, world.propose(network, rename()));
    world.hub().people.access.insert("script".to_owned(), [network].into());
    let get = |path: &str, authorization: &str| world.server.get(path, &[("authorization", authorization)]);
    let paths = [
        "/orgs",
        "/orgs/acme/exports",
        "/orgs/acme/graph",
        "/orgs/acme/repositories",
        "/repos/acme/network/findings",
        &review,
    ];
    for (path, scheme) in paths.iter().zip(["Bearer", "token", "bearer"].iter().cycle()) {
        let (status, body) = get(&format!("/api{path}"), &format!("{scheme} ghp_script"));
        assert!(status == 200 && !body.contains("vault"), "{path}: {status} {body}");
    }
    assert!(get("/api/orgs/acme/exports", "Bearer ghp_script").1.contains("\"hidden_importers\":1"));
    assert!(get(&format!("/api{review}"), "Bearer ghp_script").1.contains("\"excerpts\":{}"));
    assert_eq!(get("/api/repos/acme/vault/reviews", "Bearer ghp_script").0, 404);
    assert_eq!(get("/orgs/acme/exports", "Bearer ghp_script").0, 401, "the pages take only a session");
    assert_eq!(get("/api/orgs", "Bearer ghp_guess").0, 401);
    assert_eq!(world.requests("GET /user/repos"), 2, "GitHub is asked once for each token");
    let stored = world.server.sql("SELECT encode(hash || token, 'escape') FROM sessions").concat();
    assert!(!stored.contains("ghp_") && !world.server.log().contains("ghp_"));

    world.hub().people.access.remove("script");
    world.server.sql("UPDATE sessions SET checked_at = now() - interval '6 minutes'");
    assert_eq!(get("/api/orgs", "Bearer ghp_script").0, 401);
}
