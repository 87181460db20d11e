//! Rows that are derived from templates are rebuilt when an older version derived them.

use crate::templates::{CONFIG, NETWORK, SHOP, TOPIC, exporter, importer, placed, project};
use crate::world::World;

const LINKS: &str = "SELECT (repository_id, kind, name, account, region, stack, value, output, certain, taken_by)::text FROM links ORDER BY 1";
const TIMELINE: &str = "SELECT concat_ws(' ', change, name) FROM export_events ORDER BY id";

#[test]
fn an_outdated_index_is_rebuilt_from_the_stored_templates() {
    let mut world = World::new();
    let (network, shop) = (world.repository("acme/network", true), world.repository("acme/shop", true));
    world.land(network, vec![(NETWORK, exporter(&[TOPIC])), (CONFIG, placed("network.yaml", "prod-network"))]);
    world.land(shop, vec![(SHOP, importer(&[TOPIC])), (CONFIG, placed("shop.yaml", "prod-till"))]);
    let (links, timeline) = (world.server.sql(LINKS), world.server.sql(TIMELINE));
    world.server.sql("UPDATE links SET name = 'misread' WHERE kind = 'import' OR kind = 'output'");
    let pull = world.propose(network, vec![(NETWORK, exporter(&[]))]);
    world.restart(&[]);
    world.expect(pull, "success", &[]);
    assert_ne!(world.server.sql(LINKS), links, "rows of the current version are left alone");

    world.server.sql("UPDATE repositories SET links_version = links_version - 1");
    let downloads = world.requests("/zip");
    world.restart(&[]);
    assert_eq!((world.server.sql(LINKS), world.server.sql(TIMELINE)), (links, timeline));
    world.expect(pull, "failure", &["acme/shop"]);
    assert_eq!(world.requests("/zip"), downloads);
}

#[test]
fn a_push_onto_an_outdated_index_puts_only_its_own_changes_in_the_timeline() {
    let world = World::new();
    let repository = world.project(project(&["first"], &[]));
    world.server.sql("UPDATE links SET name = 'misread'; UPDATE repositories SET links_version = links_version - 1");
    world.land(repository, project(&["first", "second"], &[]));
    assert_eq!(world.server.sql(TIMELINE), ["added second"]);
    assert_eq!(world.server.sql("SELECT name FROM links ORDER BY 1"), ["first", "second"]);
}

#[test]
fn an_index_whose_templates_cannot_be_read_is_kept() {
    let mut world = World::new();
    world.project(project(&["first"], &[]));
    world.server.sql("UPDATE snapshots SET config = 'stacks: 1'; UPDATE repositories SET links_version = 0");
    world.restart(&[]);
    let rows = "SELECT concat_ws(' ', name, links_version) FROM links JOIN repositories ON id = repository_id";
    assert_eq!(world.server.sql(rows), ["first 0"]);
}

#[test]
fn an_outdated_footprint_is_rebuilt_by_one_new_review() {
    let mut world = World::new();
    let repository = world.project(project(&[TOPIC], &[]));
    let pull = world.propose(repository, project(&[], &[]));
    world.expect(pull, "success", &[TOPIC]);
    let footprint = "SELECT concat_ws(' ', kind, name) FROM pull_links ORDER BY kind, name COLLATE \"C\"";
    let rows = world.server.sql(footprint);
    let edit = "other  edited:templates/network.yaml".to_owned();
    assert_eq!(rows, [format!("export {TOPIC}"), edit, format!("other {TOPIC}")]);

    world.server.sql("DELETE FROM pull_links; UPDATE pulls SET footprint_version = footprint_version - 1");
    world.restart(&[]);
    assert_eq!(world.server.sql(footprint), rows);
    let looks = world.requests(&format!("/pulls/{pull}"));
    world.restart(&[]);
    assert_eq!(world.requests(&format!("/pulls/{pull}")), looks);
}

#[test]
fn an_outdated_timeline_is_worked_out_again_from_the_stored_templates() {
    let mut world = World::new();
    let repository = world.project(project(&["first"], &[]));
    (1..=12).for_each(|step| drop(world.land(repository, project(&[&format!("name-{step}")], &[]))));
    let (events, downloads) = (world.server.sql(TIMELINE), world.requests("/zip"));
    world.server.sql("UPDATE export_events SET name = 'misread'; UPDATE snapshots SET timeline_version = 0");
    world.restart(&[]);
    assert_eq!((events.len(), world.server.sql(TIMELINE), world.requests("/zip")), (12, events, downloads));
}
