//! Who takes an export, how surely, and which exports nobody takes.

use serde_json::{Value, json};

use crate::browser::{Browser, OAUTH, column};
use crate::templates::{CONFIG, DELETED, Files, NETWORK, SHOP, TOPIC, exporter, importer, placed};
use crate::world::World;

const UNUSED: &str = "/api/orgs/acme/exports?unused=true";
const NAMES: [&str; 4] = ["prod-AuditArn", "prod-OrdersArn", "prod-SpareArn", "prod-TopicArn"];

/// A template with the parameter `Env`, which has no value, and with one use of each of these expressions.
fn using(values: &[&str]) -> String {
    let link = |(at, value)| {
        format!("  Link{at}: {{Type: AWS::SSM::Parameter, Properties: {{Type: String, Value: {value}}}}}\n")
    };
    format!(
        "Parameters:\n  Env: {{Type: String}}\nResources:\n{}",
        values.iter().enumerate().map(link).collect::<String>()
    )
}

fn read(stack: &str, output: &str) -> String {
    format!("{{'Fn::GetStackOutput': {{StackName: {stack}, OutputName: {output}}}}}")
}

fn import(name: &str) -> String {
    format!("{{'Fn::ImportValue': !Sub '{name}'}}")
}

fn till(values: &[&str]) -> Files {
    vec![(SHOP, using(values)), (CONFIG, placed("shop.yaml", "prod-till"))]
}

/// `acme/network` exports `NAMES` from the outputs `Arn0` to `Arn3`, and `acme/shop` is empty.
fn estate(config: &str) -> (World, Browser, [i64; 2]) {
    let world = World::with(&OAUTH);
    let repositories = ["acme/network", "acme/shop"].map(|name| world.repository(name, true));
    world.land(repositories[0], vec![(NETWORK, exporter(&NAMES)), (CONFIG, config.to_owned())]);
    let browser = Browser::signed_in(&world, "member", &repositories);
    (world, browser, repositories)
}

#[test]
fn an_export_that_a_pattern_or_a_read_may_take_is_not_listed_as_unused() {
    let (world, mut browser, [network, shop]) = estate(&placed("network.yaml", "prod-network"));
    assert_eq!(column(&browser.json(UNUSED), "name"), json!(NAMES));
    let invalid = import("${Env}-Spare\\");
    world.land(shop, till(&[&import("${Env}-TopicArn"), &read("prod-network", "Arn1"), &invalid]));
    assert_eq!(column(&browser.json(UNUSED), "name"), json!([NAMES[0], NAMES[2]]));
    browser.get("/orgs/acme/exports?unused=true").expect(200, &["SpareArn", "asks AWS"]).lacks(&[NAMES[3], NAMES[1]]);
    browser.get("/orgs/acme/exports").expect(200, &[">possibly<", ">reads the output<"]);
    browser
        .get("/orgs/acme/export?name=prod-SpareArn")
        .expect(200, &["list-imports --export-name prod-SpareArn --region eu-west-1"]);

    // Each case takes the one export given, and frees those of the case before.
    let cases = [
        (import("prod-Audit${Env}"), 0),
        (import("${Env}Orders${Env}"), 1),
        (import("p${Env}eArn"), 2),
        (read("!Sub '${Env}-network'", "Arn3"), 3),
        (read("!Ref Env", "Arn0"), 0),
        (read("prod-network", "!Sub '${Env}1'"), 1),
    ];
    for (value, taken) in cases {
        world.land(shop, till(&[&value]));
        let free: Vec<_> = NAMES.iter().filter(|name| **name != NAMES[taken]).collect();
        let page = browser.json(&format!("{UNUSED}&per_page=3"));
        assert_eq!((column(&page, "name"), &page["next"]), (json!(free), &Value::Null), "{value}");
    }

    // The export comes after the pattern, and a viewer who cannot see the taker is told of it all the same.
    world.land(shop, till(&[&import("${Env}-LateArn")]));
    world.land(network, vec![(NETWORK, exporter(&["prod-LateArn"]))]);
    let mut outsider = Browser::signed_in(&world, "outsider", &[network]);
    assert_eq!(column(&outsider.json(UNUSED), "name"), json!([]));
    outsider
        .get("/orgs/acme/export?name=prod-LateArn")
        .expect(200, &["1 stack that you cannot see"])
        .lacks(&["till", "Env"]);
}

#[test]
fn a_read_may_mean_a_stack_whose_name_is_unknown_and_never_one_in_another_region() {
    let (world, mut browser, [network, shop]) = estate("stacks: [{template: network.yaml, region: eu-west-1}]");
    world.land(shop, till(&[&read("prod-network", "Arn0"), &read("prod-network", "!Sub 'Arn${Env}'")]));
    assert_eq!(column(&browser.json(UNUSED), "name"), json!([]));
    world.land(shop, till(&[&read("prod-network", "Arn0"), &import("${Env}-TopicArn")]));
    assert_eq!(column(&browser.json(UNUSED), "name"), json!([NAMES[1], NAMES[2]]));
    world.land(network, vec![(CONFIG, "stacks: [{template: network.yaml, region: us-east-1}]".to_owned())]);
    assert_eq!(column(&browser.json(UNUSED), "name"), json!(NAMES));
}

#[test]
fn an_import_of_which_nothing_is_known_marks_every_export_that_it_may_take() {
    let (world, mut browser, [_, shop]) = estate(&placed("network.yaml", "prod-network"));
    world.land(shop, till(&["{'Fn::ImportValue': !Ref Env}"]));
    assert_eq!(column(&browser.json(UNUSED), "blind_importers"), json!([1, 1, 1, 1]));
    browser.get("/orgs/acme/exports?unused=true").expect(200, &["1 stack may, by a name"]).lacks(&["nobody in sight<"]);
    browser.get("/orgs/acme/export?name=prod-SpareArn").expect(200, &["prod-till", "${Env}"]);
}

#[test]
fn an_output_that_sceptre_reads_is_in_use() {
    let world = World::with(&OAUTH);
    let stack = |template: &str, more: &str| format!("template:\n  path: {template}.yaml\n{more}");
    let repository = world.project(vec![
        ("infra/templates/network.yaml", exporter(&NAMES[..2])),
        ("infra/templates/shop.yaml", using(&["!Ref Env"])),
        ("infra/config/config.yaml", "project_code: acme\nregion: eu-west-1\n".to_owned()),
        ("infra/config/network.yaml", stack("network", "")),
        ("infra/config/shop.yaml", stack("shop", "parameters:\n  Env: !stack_output network.yaml::Arn0\n")),
    ]);
    let mut browser = Browser::signed_in(&world, "member", &[repository]);
    assert_eq!(column(&browser.json(UNUSED), "name"), json!([NAMES[1]]));
}

#[test]
fn an_export_is_unused_while_the_app_has_lost_its_only_importer() {
    let (world, mut browser, [_, shop]) = estate(&placed("network.yaml", "prod-network"));
    world.land(shop, till(&[&import("prod-AuditArn"), &import("${Env}-TopicArn")]));
    let installation = std::mem::take(&mut world.hub().repositories.get_mut(&shop).unwrap().installation);
    let network = *world.hub().repositories.keys().next().unwrap();
    world.event(
        "installation_repositories",
        network,
        json!({ "action": "removed", "repositories_removed": [{ "id": shop }] }),
    );
    world.settle();
    assert_eq!(column(&browser.json(UNUSED), "name"), json!(NAMES));
    world.hub().repositories.get_mut(&shop).unwrap().installation = installation;
    world.event("installation_repositories", shop, json!({ "action": "added" }));
    world.settle();
    let page = browser.json(&format!("{UNUSED}&per_page=2"));
    assert_eq!((column(&page, "name"), &page["next"]), (json!(NAMES[1..3]), &Value::Null));
    assert_eq!(column(&browser.json("/api/orgs/acme/graph"), "exports"), json!([[NAMES[0]]]));
}

#[test]
fn each_importer_has_its_account_its_region_and_how_certain_it_is() {
    let world = World::with(&OAUTH);
    let repositories = ["network", "shop", "loose"].map(|name| world.repository(&format!("acme/{name}"), true));
    world.land(repositories[0], vec![(NETWORK, exporter(&[TOPIC])), (CONFIG, placed("network.yaml", "prod-network"))]);
    let guarded = format!(
        "Parameters:\n  Env: {{Type: String}}\nConditions:\n  On: !Equals [!Ref Env, prod]\nResources:\n  \
         Link: {{Type: AWS::SNS::Topic, Condition: 'On', Properties: {{DisplayName: !ImportValue {TOPIC}}}}}\n"
    )
    .replace("  On:", "  'On':");
    let entry = |name: &str| placed(&format!("{name}.yaml"), name).replace("stacks:\n", "");
    let config = format!("stacks:\n{}", ["shop", "guarded", "vague", "reader"].map(entry).concat())
        + "  - { template: shop.yaml, name: far, account: \"111111111111\", region: us-east-1 }\n";
    world.land(
        repositories[1],
        vec![
            (SHOP, importer(&[TOPIC])),
            ("infra/guarded.yaml", guarded),
            ("infra/vague.yaml", using(&[&import("${Env}-TopicArn")])),
            ("infra/reader.yaml", using(&[&read("prod-network", "Arn0")])),
            (CONFIG, config),
        ],
    );
    world.land(repositories[2], vec![("infra/loose.yaml", importer(&[TOPIC])), (CONFIG, DELETED.to_owned())]);
    let mut browser = Browser::signed_in(&world, "member", &repositories);
    let export = browser.json(&format!("/api/orgs/acme/export?name={TOPIC}"))["exports"][0].take();
    let told = |one: &Value| {
        ["stack", "account", "region", "through", "certain", "doubt"].map(|key| one[key].to_string()).join(" ")
    };
    assert_eq!(
        export["importers"].as_array().unwrap().iter().map(told).map(|line| line.replace('"', "")).collect::<Vec<_>>(),
        [
            "reader 111111111111 eu-west-1 output true null",
            "shop 111111111111 eu-west-1 import true null",
            "guarded 111111111111 eu-west-1 import false condition",
            "loose null null import false environment",
            "vague 111111111111 eu-west-1 import false name",
        ]
    );
    let words =
        ["<code>111111111111</code>", "<code>eu-west-1</code>", ">certain<", ">possible<", "one account and region"];
    browser.get(&format!("/orgs/acme/export?name={TOPIC}")).expect(200, &words).lacks(&["us-east-1", "list-imports"]);
}

#[test]
fn stacks_that_are_tied_only_by_parameters_are_in_the_graph_as_possible() {
    let world = World::with(&OAUTH);
    let repository = world.project(vec![
        (NETWORK, exporter(&["!Sub '${AWS::StackName}-Topic'", "!Sub '${AWS::StackName}-Other'"])),
        (SHOP, using(&[&import("${Env}-Topic")])),
    ]);
    let mut browser = Browser::signed_in(&world, "member", &[repository]);
    let graph = browser.json("/api/orgs/acme/graph");
    assert_eq!(
        (column(&graph, "exports"), column(&graph, "certain")),
        (json!([["${AWS::StackName}-Topic"]]), json!([false]))
    );
    assert_eq!(column(&browser.json(UNUSED), "name"), json!([]));
}
