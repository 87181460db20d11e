//! The setup survives a slip.

use nix::sys::signal::Signal;

use crate::browser::{Browser, PUBLIC_URL};
use crate::fake::GitHub;
use crate::pages::details;
use crate::server::Server;
use crate::setup::{ENCRYPTION, answer, await_service, create_app, link, registered, unregistered};
use crate::templates::{base, rename};

const NO_ADDRESS: (&str, &str) = ("STACKSEAM_PUBLIC_URL", "");

#[track_caller]
fn correct(server: &Server, arguments: &[&str], status: i32, words: &[&str]) {
    let output = server.subcommand("setup").args(arguments).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    assert!(words.iter().all(|word| text.contains(word)), "not all of {words:?} in:\n{text}");
}

#[test]
fn the_owner_and_the_address_are_checked_before_github_hears_of_them() {
    let github = GitHub::start();
    let server = unregistered(&github, &[NO_ADDRESS]);
    let (mut browser, link) = (Browser::new(&server.address, &github), link(&server));
    let (own, another) = (format!("http://{}", server.address), github.hub().blob_url.clone());
    answer(&mut browser, &link, "acme", &own)
        .expect(200, &["<code>acme</code>", &own])
        .lacks(&["role=\"alert\"", "anyway"]);
    answer(&mut browser, &link, "", &own).expect(200, &["your personal account"]).lacks(&["role=\"alert\""]);
    let slips = [
        ("acne", own.as_str(), "shows no organization <code>acne</code>"),
        ("maintainer", &own, "is a person"),
        ("acme", &another, "other than this service"),
        ("acme", PUBLIC_URL, "cannot reach itself"),
    ];
    for (organization, address, words) in slips {
        let page = answer(&mut browser, &link, organization, address).expect(200, &[words, "anyway"]);
        let first_step = page.value_after("</code>. <a href=");
        browser.get(&first_step).expect(200, &[&format!("value=\"{organization}\""), &format!("value=\"{address}\"")]);
    }
    answer(&mut browser, &link, "acme", &format!("{own}/stackseam")).expect(400, &["no path"]);
}

#[test]
fn a_public_address_with_a_path_is_refused_at_the_start() {
    for address in ["https://tools.example/stackseam", "https://tools.example/?a=b", "https://me@tools.example"] {
        let server = Server::new(&GitHub::start().hub().api_url, &[("STACKSEAM_PUBLIC_URL", address)]);
        let output = server.subcommand("serve").output().unwrap();
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && text.contains("STACKSEAM_PUBLIC_URL") && text.contains("no path"),
            "{text}"
        );
        assert_eq!(server.postgres(), None);
    }
}

#[test]
fn a_return_from_github_that_is_too_late_says_to_delete_the_app() {
    let github = GitHub::start();
    let server = unregistered(&github, &[]);
    let (mut browser, link) = (Browser::new(&server.address, &github), link(&server));
    let age = |hours| {
        server.sql(&format!(
            "UPDATE setup_tickets SET expires_at = expires_at - interval '{hours} hours' WHERE public_url <> ''"
        ))
    };
    let callback = create_app(&mut browser, &link);
    age(2);
    github.hub().people.codes.clear();
    let apps = format!("{}/organizations/acme/settings/apps", github.hub().web_url());
    browser.get(&callback).expect(502, &["within an hour", "Delete the App", &apps]).lacks(&["link does not hold"]);
    age(23);
    browser.get(&callback).expect(403, &["Delete the App"]).lacks(&["link does not hold"]);

    // The hour is GitHub's to count, and a failure of its own can be tried again.
    let callback = create_app(&mut browser, &link);
    age(2);
    github.hub().people.is_down = true;
    browser.get(&callback).expect(502, &["Try again"]);
    github.hub().people.is_down = false;
    browser.get(&callback).expect(303, &[]);
}

#[test]
fn a_wrong_address_is_corrected_by_a_command() {
    let mut world = registered(&[NO_ADDRESS, ENCRYPTION]);
    let repository = world.project(base());
    let review = details(&world, world.propose(repository, rename()));
    let right = "https://right.example";
    correct(&world.server, &["address", "right.example"], 2, &["https://"]);
    world.hub().outage = Some("PATCH /app/hook/config");
    correct(&world.server, &["address", right], 2, &["503"]);
    world.hub().outage = None;
    correct(
        &world.server,
        &["address", right],
        0,
        &["/settings/apps/stackseam", "https://right.example/auth/callback", "Restart"],
    );
    assert_eq!(world.hub().people.manifest["hook_attributes"]["url"], format!("{right}/webhook"));
    assert_eq!(world.server.sql("SELECT encrypted::text FROM registration"), ["true"]);

    world.restart(&[]);
    let check = world.check(world.propose(repository, rename()));
    assert!(check.fields["details_url"].as_str().unwrap().starts_with(right));
    world.hub().people.access.insert("script".to_owned(), [repository].into());
    assert_eq!(world.server.get(&format!("/api{review}"), &[("authorization", "Bearer ghp_script")]).0, 200);
}

#[test]
fn an_app_of_the_wrong_owner_is_replaced_and_the_history_stays() {
    let mut world = registered(&[]);
    let repository = world.project(base());
    let review = details(&world, world.propose(repository, rename()));
    world.server.stop(Signal::SIGTERM);
    correct(&world.server, &["forget"], 0, &["history stays", "Delete the former App"]);
    correct(&world.server, &["forget"], 2, &["no App is registered"]);

    world.hub().app_id = 2;
    world.hub().installations.clear();
    world.server.start();
    world.hub().app_address.clone_from(&world.server.address);
    let mut browser = Browser::new(&world.server.address, &world.github);
    let callback = create_app(&mut browser, &link(&world.server));
    browser.get(&callback).expect(303, &[]);
    await_service(&world.server);
    world.hub().installations.insert(7);
    world.hub().repositories.get_mut(&repository).unwrap().installation = 7;
    world.event("installation", repository, serde_json::json!({ "action": "created" }));
    world.settle();
    let mut browser = Browser::signed_in(&world, "member", &[repository]);
    browser.get(&review).expect(200, &["export-renamed"]);
    browser.get("/orgs/acme/graph").expect(200, &["All 2 linked stacks"]);
}
