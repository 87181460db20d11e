//! Exports that are renamed, removed, moved, doubled or malformed.

use crate::change::{Change, change, exporter, importer, new};

/// `app` imports `vpc` on both sides.
pub fn imported(net: &str) -> Change {
    change(&[("net.yaml", net), ("app.yaml", &importer("vpc"))])
}

#[test]
fn a_renamed_export_fails_while_the_deployed_importer_holds_it() {
    let report = change(&[("net.yaml", &exporter("«vpc¦network»", "a")), ("app.yaml", &importer("«vpc¦network»"))])
        .finds(&["error export-renamed net vpc"]);
    let finding = &report.0["findings"][0];
    assert_eq!(finding["consumers"], serde_json::json!(["app"]));
    let place = &finding["locations"][0];
    assert_eq!((&place["side"], &place["file"], &place["line"]), (&"head".into(), &"net.yaml".into(), &2.into()));
}

#[test]
fn the_lock_is_on_the_name_and_not_the_output() {
    imported("Outputs:\n  «Old¦New»: {Description: «a¦b», Value: a, Export: {Name: vpc}}").passes();
    imported("Outputs:\n  Out: {Value: a, Export: {Name: vpc}}«¦\n  New: {Value: a, Export: {Name: network}}»")
        .passes();
}

#[test]
fn without_an_importer_only_a_hand_named_export_warns() {
    change(&[("net.yaml", &exporter("«vpc¦network»", "a"))]).finds(&["warning export-renamed net vpc"]);
    change(&[("net.yaml", &exporter("vpc", "«a¦b»"))]).finds(&["warning export-value-changed net vpc"]);
    change(&[("net.yaml", &format!("«{}¦»", exporter("vpc", "a")))]).finds(&["warning export-removed net vpc"]);
    change(&[("net.yaml", &format!("«{}¦»", exporter("sls-shop-dev-Out", "a")))]).passes();
}

#[test]
fn an_export_goes_alone_with_its_stack_or_by_its_condition() {
    let removed = ["error export-removed net vpc"];
    imported("Outputs:\n  Out: {Value: a«, Export: {Name: vpc}¦»}").finds(&removed);
    change(&[("app.yaml", &importer("vpc"))]).base("net.yaml", &exporter("vpc", "a")).finds(&removed);
    let guarded =
        "Conditions: {On: !Equals [a, «a¦b»]}\nOutputs: {Out: {Condition: 'On', Value: a, Export: {Name: vpc}}}";
    imported(guarded).finds(&removed).says("turns false");
    imported(&guarded.replace("«a¦b»", "a")).passes();
}

#[test]
fn an_undecided_condition_only_warns() {
    let net = "Parameters: {Env: {Type: String}}\nConditions: {Prod: !Equals [!Ref Env, prod]}
Outputs: {Out: {«¦Condition: Prod, »Value: a, Export: {Name: vpc}}}";
    imported(net).finds(&["warning export-removed net vpc"]);
    imported(&net.replace("«¦Condition: Prod, »", "«Condition: Prod, ¦»")).passes();
}

#[test]
fn an_import_that_is_not_taken_holds_nothing() {
    let app = "Conditions: {Never: !Equals [a, b]}
Resources:
  A: {Type: AWS::SSM::Parameter, Condition: Never, Properties: {Value: !ImportValue vpc}}
  B: {Type: AWS::SSM::Parameter, Properties: {Value: !If [Never, !ImportValue vpc, x]}}";
    change(&[("net.yaml", &exporter("«vpc¦network»", "a")), ("app.yaml", app)])
        .finds(&["warning export-renamed net vpc"]);
}

#[test]
fn an_importer_that_deploys_first_and_lets_go_frees_the_export() {
    let (net, app) = (format!("«{}¦»", exporter("vpc", "a")), format!("«{}¦»", importer("vpc")));
    let order = "stacks: [{template: app.yaml, name: app}, {template: net.yaml, name: net, depends_on: [app]}]";
    change(&[("net.yaml", &net), ("app.yaml", &app)]).config(order).passes();
    change(&[("net.yaml", &net), ("app.yaml", &app)]).finds(&["error export-removed net vpc"]);
    imported(&net).config(order).finds(&["error export-removed net vpc"]);
    let one_stays = change(&[("net.yaml", &net), ("app.yaml", &app), ("web.yaml", &importer("vpc"))]).config(order);
    assert_eq!(one_stays.finds(&["error export-removed net vpc"]).0["findings"][0]["consumers"][0], "web");
}

#[test]
fn a_name_that_passes_to_another_stack_is_moved() {
    let (leaves, comes) = (format!("«{}¦»", exporter("vpc", "a")), format!("«¦{}»", exporter("vpc", "a")));
    imported(&leaves).both("other.yaml", &comes).finds(&["error export-moved net vpc"]);
    change(&[("net.yaml", &leaves), ("other.yaml", &comes)]).finds(&["warning export-moved net vpc"]);
}

#[test]
fn a_freed_name_may_be_claimed_only_after_its_owner_has_deployed() {
    let moving = |other_after: &str| {
        change(&[
            ("net.yaml", &format!("«{}¦»", exporter("vpc", "a"))),
            ("other.yaml", &format!("«¦{}»", exporter("vpc", "a"))),
            ("app.yaml", &format!("«{}¦»", importer("vpc"))),
        ])
        .config(&format!(
            "stacks: [{{template: net.yaml, depends_on: app}}, {{template: other.yaml, depends_on: {other_after}}}]"
        ))
    };
    moving("net").passes();
    moving("app").finds(&["warning export-moved net vpc"]);
}

#[test]
fn a_moved_file_is_the_same_stack() {
    let net = format!("Resources: {{Vpc: {{Type: AWS::EC2::VPC}}}}\n{}", exporter("vpc", "!Ref Vpc"));
    change(&[("app.yaml", &importer("vpc"))]).base("net.yaml", &net).head("infra/network.yaml", &net).passes();
}

#[test]
fn a_second_claim_is_the_newcomers_fault() {
    let net = exporter("vpc", "a");
    change(&[("net.yaml", &net)]).head("edge.yaml", &net).finds(&["error export-duplicate edge vpc"]);
    let regions = "stacks: [{template: net.yaml, region: eu-west-1}, {template: edge.yaml, region: us-east-1}]";
    change(&[("net.yaml", &net)]).head("edge.yaml", &net).config(regions).passes();
}

#[test]
fn an_old_duplicate_stays_old_when_an_output_is_renamed() {
    change(&[("edge.yaml", "Outputs: {«A¦B»: {Value: a, Export: {Name: vpc}}}"), ("net.yaml", &exporter("vpc", "a"))])
        .passes()
        .has("preexisting", &["error export-duplicate net vpc"]);
}

#[test]
fn outputs_may_share_a_name_under_conditions_that_exclude_each_other() {
    let net = |second: &str| {
        format!(
            "Parameters: {{Env: {{Type: String}}, Size: {{Type: String}}}}
Conditions: {{A: !Equals [!Ref Env, prod], B: {second}}}
Outputs:
  A: {{Condition: A, Value: a, Export: {{Name: vpc}}}}
  B: {{Condition: B, Value: b, Export: {{Name: vpc}}}}"
        )
    };
    for exclusive in
        ["!Not [!Condition A]", "!Equals [dev, !Ref Env]", "!And [!Equals [!Ref Size, s], !Not [!Condition A]]"]
    {
        new(&[("net.yaml", &net(exclusive))]).passes();
    }
    new(&[("net.yaml", &net("!Equals [!Ref Size, s]"))]).finds(&["warning export-duplicate net vpc"]);
    new(&[("net.yaml", "Outputs: {A: &a {Value: a, Export: {Name: vpc}}, B: *a}")])
        .finds(&["error export-duplicate net vpc"]);
}

#[test]
fn a_nested_template_used_twice_needs_names_of_its_own() {
    let root = "Resources: {A: &a {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}, B: *a}";
    new(&[("root.yaml", root), ("child.yaml", &exporter("vpc", "a"))]).finds(&["error export-duplicate root/B vpc"]);
    new(&[("root.yaml", root), ("child.yaml", &exporter("!Sub '${AWS::StackName}-vpc'", "a"))]).passes();
}

#[test]
fn dropping_one_of_two_alternatives_proves_nothing() {
    let net = exporter("vpc", "a");
    change(&[("vpc-3azs.yaml", &net), ("app.yaml", &importer("vpc"))])
        .base("vpc-2azs.yaml", &net)
        .finds(&["warning export-removed vpc-2azs vpc"]);
}

#[test]
fn names_with_unknown_parts_are_compared_as_they_are_spelled() {
    let app = format!("Parameters: {{Net: {{Type: String}}}}\n{}", importer("!Sub '${Net}-«vpc¦id»'"));
    change(&[("net.yaml", &exporter("!Sub '${AWS::StackName}-«vpc¦id»'", "a")), ("app.yaml", &app)])
        .finds(&["warning export-renamed net ${AWS::StackName}-vpc"])
        .says("if `app` imports it");
    let regional = "!Sub '${AWS::Region}-«vpc¦id»'";
    change(&[("net.yaml", &exporter(regional, "a")), ("app.yaml", &importer(regional))])
        .finds(&["error export-renamed net ${AWS::Region}-vpc"]);
    let respelled = "«!Sub '${AWS::StackName}-vpc'¦!Join ['-', [!Ref 'AWS::StackName', vpc]]»";
    change(&[("net.yaml", &exporter(respelled, "a"))]).passes();
    imported(&exporter("«vpc¦!Ref 'AWS::StackName'»", "a")).finds(&["warning export-renamed net vpc"]);
}

#[test]
fn an_export_name_is_short_plain_and_known_before_the_deploy() {
    let named = |name: &str| {
        let top = "Conditions: {Always: !Equals [a, a]}\nResources: {Topic: {Type: AWS::SNS::Topic}}\n";
        new(&[("net.yaml", &format!("{top}{}", exporter(name, "a")))])
    };
    let long = "a".repeat(257);
    for name in [
        "a_b",
        "''",
        &long,
        "!Sub '${AWS::StackName}.x'",
        "!Ref Topic",
        "!Sub '${Topic.TopicName}'",
        "!If [Always, !Ref Topic, a]",
        "!Select [0, !GetAZs '']",
    ] {
        named(name).finds(&["error export-name-invalid net Out"]);
    }
    for name in ["A:b-1", &long[2..], "!Sub '${AWS::StackName}:x'", "!Sub ['${Topic}', {Topic: a}]"] {
        named(name).passes();
    }
}

#[test]
fn an_exported_value_is_neither_blank_nor_long() {
    for value in ["''", "' '", "!Join [',', []]", &"a".repeat(1025)] {
        new(&[("net.yaml", &exporter("vpc", value))]).finds(&["error export-value-invalid net Out"]);
    }
    new(&[("net.yaml", &exporter("vpc", &"a".repeat(1024)))]).passes();
    new(&[("net.yaml", "Outputs: {Out: {Value: ''}}")]).passes();
    let maybe = "Conditions: {C: !Equals [!Ref 'AWS::Region', a]}\n".to_owned() + &exporter("vpc", "!If [C, a, '']");
    new(&[("net.yaml", &maybe)]).finds(&["warning export-value-invalid net Out"]);
}

#[test]
fn a_command_names_each_template_by_a_path_that_works_where_the_check_ran() {
    let removal = || {
        change(&[
            ("net.yaml", &format!("«{}¦»", exporter("vpc", "a"))),
            ("app.yaml", &format!("«{}¦»", importer("vpc"))),
        ])
    };
    let step = |change: Change| change.report().0["plan"][0].clone();
    for arguments in ["--base base --head head/", "--base base --head head/app.yaml --head head/net.yaml"] {
        let step = step(removal().arguments(arguments));
        let command = step["command"].as_str().unwrap();
        assert!(
            command.contains("--template-file head/app.yaml &&\n") && command.ends_with("head/net.yaml"),
            "{command}"
        );
        assert!(!step["remarks"].to_string().contains("relative"));
    }
    let zipped = step(removal().zipped("head").arguments("--base base --head head.zip"));
    assert!(zipped["command"].as_str().unwrap().ends_with("--template-file net.yaml"));
    assert!(zipped["remarks"].to_string().contains("relative to the contents of `head.zip`"), "{zipped}");
}

#[test]
fn an_attribute_that_is_always_too_long_cannot_be_exported() {
    let cluster =
        |outputs: &str| new(&[("eks.yaml", &format!("Resources: {{C: {{Type: AWS::EKS::Cluster}}}}\n{outputs}"))]);
    cluster(&exporter("ca", "!GetAtt C.CertificateAuthorityData")).finds(&["error export-value-invalid eks Out"]);
    cluster(&exporter("at", "!GetAtt C.Endpoint")).passes();
    cluster("Outputs: {Out: {Value: !GetAtt C.CertificateAuthorityData}}").passes();
}
