//! Imports and reads that find nothing, come too early or are malformed.

use crate::change::{change, exporter, importer, new};

#[test]
fn an_import_needs_an_export_in_its_own_account_and_region() {
    new(&[("app.yaml", &importer("vpc"))]).finds(&["warning import-unresolved app vpc"]);
    let both = || new(&[("app.yaml", &importer("vpc")), ("net.yaml", &exporter("vpc", "a"))]);
    both().passes();
    both()
        .config("stacks: [{template: app.yaml, account: 111111111111}, {template: net.yaml, account: 222222222222}]")
        .finds(&["warning import-unresolved app vpc"])
        .says("cannot reach there");
    change(&[("app.yaml", &importer("vpc"))]).passes().has("preexisting", &["warning import-unresolved app vpc"]);
}

#[test]
fn an_import_with_an_unknown_name_is_unchecked() {
    let app = format!("Parameters: {{Net: {{Type: String}}}}\n{}", importer("!Sub '${Net}-vpc'"));
    new(&[("app.yaml", &app)]).finds(&[]).unchecked(&["import-unknown"]);
}

#[test]
fn an_imports_name_cannot_wait_for_the_deploy() {
    let app = |name: &str| {
        let text = format!(
            "Parameters: {{P: {{Type: String, Default: vpc}}}}\n{}  Topic: {{Type: AWS::SNS::Topic}}",
            importer(name)
        );
        new(&[("app.yaml", &text), ("net.yaml", &exporter("vpc", "a"))])
    };
    for name in ["!Ref Topic", "!Sub '${Topic.TopicName}-vpc'", "!ImportValue vpc"] {
        app(name).finds(&["error import-invalid app Use"]);
    }
    app("!Ref P").passes();
}

#[test]
fn a_condition_cannot_read_another_stack() {
    for read in ["!ImportValue vpc", "{Fn::GetStackOutput: {StackName: net, OutputName: Out}}"] {
        new(&[("app.yaml", &format!("Conditions: {{C: !Equals [{read}, a]}}"))]).finds(&["error import-invalid app C"]);
    }
}

#[test]
fn order_is_a_fault_only_where_one_is_declared() {
    let stacks = |config: &str| {
        let (app, net) = (format!("«¦{}»", importer("vpc")), format!("«¦{}»", exporter("vpc", "a")));
        change(&[("app.yaml", &app), ("net.yaml", &net), ("dns.yaml", "")]).config(config)
    };
    stacks("stacks: [{template: app.yaml}, {template: net.yaml, depends_on: app}]")
        .finds(&["error import-order app vpc"]);
    stacks(
        "stacks: [{template: app.yaml, depends_on: dns}, {template: dns.yaml, depends_on: net}, {template: net.yaml}]",
    )
    .passes();
    stacks("stacks: [{template: app.yaml}, {template: net.yaml}]").passes();
    change(&[("app.yaml", &format!("«¦{}»", importer("vpc"))), ("net.yaml", &exporter("vpc", "a"))])
        .config("stacks: [{template: app.yaml}, {template: net.yaml, depends_on: app}]")
        .passes();
}

#[test]
fn a_nested_importer_waits_for_its_sibling() {
    let siblings = |waits: &str| {
        let root = format!(
            "Resources:
  Net: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: net.yaml}}}}
  Topic: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: !Sub '${{Net.Outputs.Out}}'}}}}
  App: {{Type: AWS::CloudFormation::Stack, {waits} Properties: {{TemplateURL: app.yaml}}}}"
        );
        new(&[("root.yaml", &root), ("app.yaml", &importer("vpc")), ("net.yaml", &exporter("vpc", "a"))])
    };
    siblings("").finds(&["error import-order root/App vpc"]);
    siblings("DependsOn: Net,").passes();
    siblings("DependsOn: [Topic],").passes();
}

#[test]
fn a_reference_that_a_loop_spells_is_a_dependency_too() {
    let root = "Transform: AWS::LanguageExtensions
Resources:
  Fn::ForEach::Pairs:
    - X
    - [A]
    - Net${X}: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: net.yaml}}
      App${X}:
        Type: AWS::CloudFormation::Stack
        Properties: {TemplateURL: app.yaml, Tags: [{Key: k, Value: {Fn::GetAtt: [!Sub 'Net${X}', Outputs.Out]}}]}";
    new(&[("root.yaml", root), ("app.yaml", &importer("vpc")), ("net.yaml", &exporter("vpc", "a"))]).passes();
}

#[test]
fn exports_appear_only_when_their_stack_has_finished() {
    new(&[("net.yaml", &(importer("vpc") + &exporter("vpc", "a")))]).finds(&["error import-order net vpc"]);
    let root = "Resources: {App: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: app.yaml}}}\n";
    let root = root.to_owned() + &exporter("vpc", "a");
    new(&[("root.yaml", &root), ("app.yaml", &importer("vpc"))]).finds(&["error import-order root/App vpc"]);
    change(&[("root.yaml", &root), ("app.yaml", &format!("«¦{}»", importer("vpc")))]).passes();
}

#[test]
fn stacks_that_import_from_each_other_form_a_cycle() {
    let stack = |takes: &str, gives: &str| importer(takes) + &exporter(gives, "a");
    let (a, b) = (stack("c", "a"), stack("a", "b"));
    new(&[("a.yaml", &a), ("b.yaml", &b), ("c.yaml", &stack("b", "c"))]).finds(&["error import-cycle a a"]);
    new(&[("a.yaml", &a), ("b.yaml", &b), ("c.yaml", &exporter("c", "a"))]).passes();
    let closing = format!("«¦{}»{}", importer("b"), exporter("c", "a"));
    change(&[("a.yaml", &a), ("b.yaml", &b), ("c.yaml", &closing)]).finds(&["warning import-cycle a a"]);
}

#[test]
fn a_cycle_with_one_deployed_export_passes_in_the_right_order() {
    let a = importer("b") + &format!("«¦{}»", exporter("a", "a"));
    let b = format!("«¦{}»", importer("a")) + &exporter("b", "b");
    let cycle = || change(&[("a.yaml", &a), ("b.yaml", &b)]);
    cycle().finds(&["warning import-cycle a a"]).says("if `a` deploys before `b`");
    cycle()
        .config("stacks: [{template: a.yaml, depends_on: b}, {template: b.yaml}]")
        .finds(&["warning import-cycle a a", "error import-order b a"]);
}

#[test]
fn a_parent_reads_only_outputs_that_its_child_has() {
    let reading = |read: &str, child: &str| {
        let root = format!(
            "Transform: AWS::Serverless-2016-10-31
Resources: {{Child: {{Type: AWS::Serverless::Application, Properties: {{Location: ./child.yaml}}}}}}
Outputs: {{Out: {{Value: {read}}}}}"
        );
        new(&[("root.yaml", &root), ("child.yaml", child)])
    };
    for read in ["!GetAtt Child.Outputs.Id", "!GetAtt [Child, Outputs.Id]", "!Sub 'x-${Child.Outputs.Id}'"] {
        reading(read, "Outputs: {Other: {Value: a}}").finds(&["error output-missing root Id"]);
        reading(read, "Outputs: {Id: {Value: a}}").passes();
    }
    reading("!GetAtt Child.Outputs.Id", "Conditions: {C: !Equals [a, b]}\nOutputs: {Id: {Condition: C, Value: a}}")
        .finds(&["error output-missing root Id"])
        .says("condition is false");
}

#[test]
fn a_weak_reference_needs_the_output_and_locks_nothing() {
    let app = "Outputs: {Out: {Value: {Fn::GetStackOutput: {StackName: net, OutputName: Id, Region: us-east-1}}}}";
    let reading = |net: &str, region: &str| {
        change(&[("app.yaml", app), ("net.yaml", net)]).config(&format!(
            "stacks: [{{template: app.yaml, region: eu-west-1}}, {{template: net.yaml, name: net, region: {region}}}]"
        ))
    };
    reading("Outputs: {«Id¦Other»: {Value: a}}", "us-east-1").finds(&["error output-missing app Id"]);
    reading("Outputs: {Id: {Value: «a¦b»}}", "us-east-1").passes();
    reading("Outputs: {«Id¦Other»: {Value: a}}", "us-west-2").finds(&[]).unchecked(&["stack-output-unseen"]);
}
