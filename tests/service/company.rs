//! An organization of a realistic size: sixty stacks in twelve repositories, with some history.

use serde_json::json;

use crate::fake::MAINTAINER;
use crate::templates::{CONFIG, Files, exporter, importer, placed, unrelated};
use crate::world::{SYNTH, World};

const SERVICES: [&str; 11] = [
    "billing",
    "catalog",
    "checkout",
    "identity",
    "inventory",
    "mail",
    "orders",
    "reports",
    "search",
    "shipping",
    "support",
];
pub const STACKS: usize = 60;
/// Two within the platform, ten for each service, and one from a peer for each service but the first.
pub const LINKS: usize = 2 + 10 * SERVICES.len() + SERVICES.len() - 1;

/// A stack that exports these names, each after its own, and imports those.
fn stack(name: &str, exports: &[&str], imports: &[String]) -> (&'static str, String) {
    let exports: Vec<_> = exports.iter().map(|export| format!("{name}-{export}")).collect();
    let exporting = exporter(&exports.iter().map(String::as_str).collect::<Vec<_>>());
    let importing = importer(&imports.iter().map(String::as_str).collect::<Vec<_>>());
    (format!("infra/{name}.yaml").leak(), importing + exporting.strip_prefix("Resources:\n").unwrap())
}

fn configured(mut files: Files) -> Files {
    let entry = |(path, _): &(&str, String)| {
        let template = path.strip_prefix("infra/").unwrap();
        placed(template, template.strip_suffix(".yaml").unwrap()).replace("stacks:\n", "")
    };
    files.push((CONFIG, format!("stacks:\n{}", files.iter().map(entry).collect::<String>())));
    files
}

fn platform() -> Files {
    let vpc = || vec!["network-VpcId".to_owned()];
    configured(vec![
        stack("network", &["VpcId", "SubnetIds", "NatAddress"], &[]),
        stack("dns", &["ZoneId", "CertificateArn"], &[]),
        stack("keys", &["KeyArn"], &[]),
        stack("cluster", &["Name"], &vpc()),
        stack("events", &["BusArn", "ArchiveArn"], &["keys-KeyArn".to_owned()]),
    ])
}

fn service(index: usize) -> Files {
    let name = SERVICES[index];
    let own = |end: &str| format!("{name}-{end}");
    let peer = format!("{}-queue-Url", SERVICES[index / 3]);
    let workers = [own("queue-Url"), "cluster-Name".to_owned()].into_iter().chain((index > 0).then_some(peer));
    configured(vec![
        stack(&own("data"), &["TableArn", "BucketName"], &["keys-KeyArn".to_owned()]),
        stack(&own("queue"), &["Url"], &["events-BusArn".to_owned()]),
        stack(
            &own("api"),
            &["Url"],
            &[
                own("data-TableArn"),
                own("queue-Url"),
                "dns-ZoneId".into(),
                "network-VpcId".into(),
                "cluster-Name".into(),
            ],
        ),
        stack(&own("workers"), &[], &workers.collect::<Vec<_>>()),
        stack(&own("alarms"), &[], &[own("api-Url")]),
    ])
}

/// Returns the repositories, of which the first is `acme/platform`.
pub fn build(world: &World) -> Vec<i64> {
    let names = ["platform"].into_iter().chain(SERVICES);
    let files = [platform()].into_iter().chain((0..SERVICES.len()).map(service));
    let land = |(name, files)| {
        let repository = world.repository(&format!("acme/{name}"), true);
        world.land(repository, files);
        repository
    };
    names.zip(files).map(land).collect()
}

/// Gives `acme/platform` a finding of each fate and a renamed export, and lets a build of `acme/billing` fail.
pub fn add_history(world: &World, repositories: &[i64]) {
    let (platform, billing) = (repositories[0], repositories[1]);
    let propose = |files: Files| {
        let pull = world.propose(platform, files);
        world.check(pull);
        pull
    };
    let without_zone = || vec![stack("dns", &["HostedZoneId", "CertificateArn"], &[])];
    world.amend(propose(without_zone()), self::platform());
    world.set_open(propose(without_zone()), false);
    let waived = propose(vec![stack("keys", &[], &[])]);
    let fingerprint =
        world.server.sql(&format!("SELECT fingerprint FROM findings WHERE pull_number = {waived}")).remove(0);
    let comment = json!({ "id": 1, "body": format!("/stackseam waive {fingerprint} The services let go first, in feature/keys") });
    let sender = json!({ "login": MAINTAINER });
    world.event(
        "pull_request_review_comment",
        platform,
        json!({ "action": "created", "comment": comment, "pull_request": { "number": waived }, "sender": sender }),
    );
    propose(without_zone());
    world.merge(propose(vec![stack("network", &["VpcId", "SubnetIds", "EgressAddress"], &[])]));
    world.merge(propose(vec![stack("events", &["MainBusArn", "ArchiveArn"], &["keys-KeyArn".to_owned()])]));
    world.land(platform, vec![stack("events", &["BusArn", "ArchiveArn"], &["keys-KeyArn".to_owned()])]);
    world.commit(billing, "main", unrelated("a broken build"));
    world.end(world.push_run(billing, "main", SYNTH), "failure");
    world.settle();
}
