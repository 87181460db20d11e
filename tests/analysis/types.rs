//! Strings and lists in each other's places, and quotas.

use crate::change::{Change, exporter, new};

const TOP: &str = "Parameters:
  Text: {Type: String}
  Ids: {Type: 'List<AWS::EC2::Subnet::Id>'}
  Stored: {Type: 'AWS::SSM::Parameter::Value<List<String>>'}
Mappings: {M: {k: {list: [a, b], text: a}}}
Conditions: {Always: !Equals [a, a], Maybe: !Equals [!Ref Text, a]}
Resources:
  Zone: {Type: AWS::Route53::HostedZone}
  Queue: {Type: AWS::Deadline::Fleet}
  Custom: {Type: Custom::Thing}
";

fn output(value: &str) -> Change {
    new(&[("app.yaml", &format!("{TOP}Outputs: {{Out: {{Value: {value}}}}}"))])
}

fn function(properties: &str) -> Change {
    let app = format!("{TOP}  Fn: {{Type: AWS::Lambda::Function, Properties: {{{properties}}}}}");
    new(&[("app.yaml", &app), ("net.yaml", &exporter("ids", "'a,b'"))])
}

#[test]
fn an_output_is_a_string() {
    for list in [
        "[a]",
        "{a: b}",
        "!Ref Ids",
        "!Ref Stored",
        "!GetAtt Zone.NameServers",
        "!Split [',', !Ref Text]",
        "!GetAZs ''",
        "!Cidr [10.0.0.0/16, 2, 8]",
        "!Ref 'AWS::NotificationARNs'",
        "!FindInMap [M, k, list]",
        "!If [Always, [a], a]",
        "!If [Maybe, [a], !Ref Ids]",
        "!Select [0, [[a], b]]",
    ] {
        output(list).finds(&["error output-not-string app Out"]);
    }
    for text in [
        "3",
        "true",
        "!Ref 'AWS::NoValue'",
        "!Join [',', !Ref Ids]",
        "!Select [0, !GetAZs '']",
        "!FindInMap [M, k, text]",
        "!If [Always, a, [a]]",
        "!GetAtt Custom.List",
    ] {
        output(text).passes();
    }
    for doubtful in ["!GetAtt Queue.WorkerCount", "!If [Maybe, [a], a]"] {
        output(doubtful).finds(&["warning output-not-string app Out"]);
    }
}

#[test]
fn a_string_is_no_list() {
    function("Layers: !Ref Text").finds(&["error list-expected app Text"]).says("`Layers` of `Fn`");
    function("VpcConfig: {SubnetIds: !ImportValue ids}").finds(&["error list-expected app ids"]);
    function("Role: !Select [0, !Ref Text]").finds(&["error list-expected app Text"]);
    function("Role: !Join [',', !Ref Text]").finds(&["error list-expected app Text"]);
    function("Layers: !If [Maybe, !Ref Text, []]").finds(&["warning list-expected app Text"]);
    function("Layers: !If [Maybe, !Ref Text, []], Architectures: !Ref Text").finds(&["error list-expected app Text"]);
    for fine in [
        "[!Ref Text]",
        "!Ref Stored",
        "!Split [',', !ImportValue ids]",
        "!GetAtt Custom.List",
        "!If [Always, [], !Ref Text]",
    ] {
        function(&format!("Layers: {fine}")).passes();
    }
}

#[test]
fn a_list_is_no_string() {
    for wrong in [
        "Role: !Ref Ids",
        "Layers: [!Ref Ids]",
        "Role: !Sub '${Ids}'",
        "Role: !Sub ['${X}', {X: !Ref Ids}]",
        "Role: !Join [',', [a, !Ref Ids]]",
        "Layers: !Split [',', !Ref Ids]",
    ] {
        function(wrong).finds(&["error string-expected app Ids"]);
    }
    function("Role: !GetAtt Zone.NameServers").finds(&["error string-expected app Zone.NameServers"]);
    for fine in ["!Sub '${!Ids}'", "!Sub ['${Ids}', {Ids: !Join [',', !Ref Ids]}]", "!Select [0, !Ref Ids]"] {
        function(&format!("Role: {fine}")).passes();
    }
}

#[test]
fn a_policy_document_takes_either() {
    let policy = "  P: {Type: AWS::IAM::Policy, Properties: {PolicyDocument: {Statement: [{Resource: !Ref Ids, Action: !Ref Text}]}}}";
    new(&[("app.yaml", &format!("{TOP}{policy}"))]).passes();
}

#[test]
fn a_list_that_a_child_outputs_is_the_childs_fault_alone() {
    let root = "Resources:
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}
  Fn: {Type: AWS::Lambda::Function, Properties: {Layers: !GetAtt Child.Outputs.Ids}}";
    new(&[("root.yaml", root), ("child.yaml", "Outputs: {Ids: {Value: [a]}}")])
        .finds(&["error output-not-string root/Child Ids"]);
    new(&[("root.yaml", root), ("child.yaml", "Outputs: {Ids: {Value: 'a,b'}}")])
        .finds(&["error list-expected root Ids"]);
}

#[test]
fn a_template_has_at_most_200_outputs_and_200_parameters() {
    for (section, entry) in [("Outputs", "{Value: a}"), ("Parameters", "{Type: String}")] {
        let with = |count: usize| {
            let entries: String = (0..count).map(|n| format!("  E{n}: {entry}\n")).collect();
            new(&[("app.yaml", &format!("{section}:\n{entries}"))])
        };
        with(200).passes();
        with(201).finds(&[&format!("error quota-exceeded app {section}")]);
    }
}

#[test]
fn no_function_makes_a_string_of_a_numeric_attribute() {
    let output = |value: &str| {
        new(&[(
            "db.yaml",
            &format!("Resources: {{Db: {{Type: AWS::MemoryDB::Cluster}}}}\nOutputs: {{Out: {{Value: {value}}}}}"),
        )])
    };
    let report = output("!GetAtt Db.ClusterEndpoint.Port").finds(&["warning output-not-string db Out"]);
    assert!(report.0["findings"][0]["fix"].as_str().unwrap().starts_with("Use the parameter or the literal"));
    for value in ["!Sub ':${Db.ClusterEndpoint.Port}'", "!Join [':', [a, !GetAtt Db.ClusterEndpoint.Port]]"] {
        output(value).finds(&["warning string-expected db Db.ClusterEndpoint.Port"]);
    }
    output("!Sub '${Db.ClusterEndpoint.Address}'").passes();
}
