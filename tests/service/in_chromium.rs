//! The pages and the setup in a real browser. These tests need Chromium and ChromeDriver.

use serde_json::json;

use crate::browser::OAUTH;
use crate::chromium::Chromium;
use crate::fake::GitHub;
use crate::pages::hostile;
use crate::setup::{link, unregistered};
use crate::templates::{NETWORK, case, exporter};
use crate::world::World;
use crate::{commands, company};

/// Without a public address, the fake sends the browser back to where the service listens.
fn world() -> World {
    World::with(&[OAUTH[0], OAUTH[1], ("STACKSEAM_PUBLIC_URL", "")])
}

/// Returns the browser, and the start of the service's addresses.
fn signed_in(world: &World) -> (Chromium, String) {
    let all = world.hub().repositories.keys().copied().collect();
    world.hub().people.access.insert("member".to_owned(), all);
    "member".clone_into(&mut world.hub().people.browsing);
    let (chromium, origin) = (Chromium::start(), format!("http://{}", world.server.address));
    chromium.open(&origin);
    chromium.click("Sign in with GitHub");
    chromium.expect("Sign out");
    (chromium, origin)
}

/// Checks have no link without a public address.
fn newest_review(world: &World) -> String {
    world.settle();
    format!("/reviews/{}", world.server.sql("SELECT max(id)::text FROM reviews").concat())
}

#[test]
#[ignore = "needs Chromium"]
fn every_page_of_a_company_fits_its_window_in_light_and_dark() {
    let world = world();
    let repositories = company::build(&world);
    company::add_history(&world, &repositories);
    world.repository("acme/handbook", true);
    let review = newest_review(&world);
    world.propose(repositories[0], vec![(NETWORK, exporter(&["network-VpcId"]).replace("    Export", "\tExport"))]);
    let unreadable = newest_review(&world);
    let pages = [
        ("exports", "/orgs/acme/exports", "and 6 more"),
        ("unused", "/orgs/acme/exports?unused=true", "nobody in sight"),
        ("search", "/orgs/acme/exports?q=address", "network-NatAddress to network-EgressAddress"),
        ("export", "/orgs/acme/export?name=events-BusArn", "certain"),
        ("graph", "/orgs/acme/graph", "All 60 linked stacks"),
        ("repositories", "/orgs/acme/repositories", "did not succeed"),
        ("overview", "/repos/acme/platform/reviews", "merged while failing"),
        ("findings", "/repos/acme/platform/findings", "closed unmerged"),
        ("old", "/repos/acme/billing/reviews", "is old"),
        ("empty", "/repos/acme/handbook/reviews", "For plain templates"),
        ("review", &review, "The way through"),
        ("unreadable", &unreadable, "where reading stopped"),
    ];
    let (chromium, origin) = signed_in(&world);
    for (scheme, width) in [("light", 1440), ("dark", 1440), ("light", 390), ("dark", 390)] {
        chromium.prefer(scheme);
        chromium.resize(width, 900);
        for (name, path, words) in pages {
            chromium.open(&format!("{origin}{path}"));
            chromium.expect(words);
            let overflow = chromium.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth");
            assert_eq!((overflow, chromium.complaints()), (json!(0), Vec::new()), "{path} at {width}");
            chromium.save_picture(&format!("{name}-{scheme}-{width}"));
        }
        let is_dark = chromium.eval("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]) < 128");
        assert_eq!(is_dark, scheme == "dark");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_graph_of_sixty_stacks_is_whole_and_readable_and_narrows_on_a_click() {
    let world = world();
    company::build(&world);
    let (chromium, origin) = signed_in(&world);
    let count = |selector: &str| chromium.eval(&format!("document.querySelectorAll('{selector}').length"));
    let scale = || {
        chromium
            .eval("(svg => svg.width.baseVal.value / svg.viewBox.baseVal.width)(document.querySelector('svg'))")
            .as_f64()
            .unwrap()
    };
    let is_whole = || {
        chromium.eval("(box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight)(document.querySelector('.picture'))")
    };
    chromium.click("Stack graph");
    chromium.expect("Zoom in");
    assert_eq!([count(".node"), count(".edge"), count("tbody tr")], [company::STACKS, company::LINKS, 50]);
    let overflowing = "[...document.querySelectorAll('.node text')].filter(text => text.getBBox().width + 8 > text.parentNode.querySelector('rect').getBBox().width).length";
    assert_eq!(chromium.eval(overflowing), 0);
    chromium.click("Fit");
    let fitted = scale();
    assert!(is_whole() == true && 13.0 * fitted >= 10.0, "names have {} pixels", 13.0 * fitted);
    chromium.click("Zoom in");
    assert!(scale() > fitted && is_whole() == false);
    chromium.click("Zoom out");
    assert!((scale() - fitted).abs() < 0.01);
    chromium.resize(390, 800);
    chromium.click("Fit");
    assert_eq!(is_whole(), true);
    chromium.resize(1440, 900);

    chromium.eval(
        "[...document.querySelectorAll('.node')].find(node => node.textContent.startsWith('support-api')).focus()",
    );
    assert_eq!([count(".node.near"), count(".edge.near")], [7, 6]);
    chromium.save_picture("graph-highlighted");
    assert_eq!(chromium.complaints(), [""; 0]);

    // Narrowing needs no script.
    chromium.devtools("Emulation.setScriptExecutionDisabled", json!({ "value": true }));
    chromium.open(&format!("{origin}/orgs/acme/graph?q=support"));
    assert_eq!(count(".controls"), 0);
    chromium.click_in_picture("support-api");
    chromium.expect("All 7 linked stacks and 6 links");
    chromium.save_picture("graph-narrowed");
    chromium.click("Show all stacks");
    chromium.expect("All 60 linked stacks");
}

#[test]
#[ignore = "needs Chromium"]
fn the_copy_button_gives_a_command_that_gets_the_deploy_through() {
    let (world, sides) = (world(), commands::sides());
    world.propose(world.project(sides[0].clone()), sides[1].clone());
    let (chromium, origin) = signed_in(&world);
    chromium.devtools(
        "Browser.grantPermissions",
        json!({ "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"] }),
    );
    chromium.open(&(origin.clone() + &newest_review(&world)));
    chromium.click("Copy");
    chromium.expect("Copied");
    let command = chromium.eval("navigator.clipboard.readText()");
    assert_eq!(commands::deploy(command.as_str().unwrap(), &sides), Ok(()), "{command}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_review_of_a_library_bump_offers_its_code_for_copying() {
    let world = world();
    world.propose(world.project(case("examples/library-bump/base")), case("examples/library-bump/head"));
    let (chromium, origin) = signed_in(&world);
    chromium.resize(1100, 900);
    chromium.open(&(origin + &newest_review(&world)));
    assert!(
        chromium
            .eval("document.querySelector('.pasteable button + pre').textContent")
            .as_str()
            .unwrap()
            .starts_with("new cdk.CfnOutput")
    );
    chromium.save_picture("pages");
}

#[test]
#[ignore = "needs Chromium"]
fn hostile_names_make_no_markup() {
    let world = world();
    let paths = hostile(&world);
    let (chromium, origin) = signed_in(&world);
    for path in paths {
        chromium.open(&format!("{origin}{path}"));
        let seen = chromium.eval("[document.documentElement.outerHTML.includes('&lt;img src=x'), document.images.length, document.scripts.length]");
        assert_eq!((seen, chromium.complaints()), (json!([true, 0, 1]), Vec::new()), "{path}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn back_from_githubs_form_returns_to_the_setup_where_a_slip_can_be_mended() {
    let github = GitHub::start();
    github.hub().people.shows_form = true;
    let server = unregistered(&github, &[("STACKSEAM_PUBLIC_URL", "")]);
    let chromium = Chromium::start();
    chromium.open(&link(&server));
    chromium.fill("organization", "acne");
    chromium.fill("public_url", &format!("http://{}", server.address));
    chromium.click("Let it reject deploys that would fail");
    chromium.save_picture("setup-questions");
    chromium.click("Continue");
    chromium.expect("GitHub shows no organization");
    chromium.save_picture("setup-doubt");
    chromium.click("Change these");
    chromium.expect("Step 1 of 3");
    chromium.fill("organization", "acme");
    chromium.click("Continue");
    chromium.expect("It will belong to acme");
    for _ in 0..2 {
        chromium.click("Create the App on GitHub");
        chromium.expect("Register new GitHub App");
        chromium.back();
        chromium.expect("Step 2 of 3");
    }
    github.hub().people.shows_form = false;
    chromium.click("Create the App on GitHub");
    chromium.expect("Choose repositories");
    assert_eq!(github.hub().people.manifest["default_permissions"]["deployments"], "write");
    assert_eq!(chromium.complaints(), [""; 0]);
}
