//! Mappings, loops, YAML's own features, macros and includes.

use crate::change::{change, exporter, importer, new};
use crate::exports::imported;

const LOOPS: &str = "Transform: AWS::LanguageExtensions\n";
const MACRO: &str = "Fn::Transform: {Name: Rewrite}";
const INCLUDE: &str = "Fn::Transform: {Name: AWS::Include, Parameters: {Location: 's3://b/k'}}";

#[test]
fn a_mapping_is_read_for_the_stacks_own_region() {
    let net = |entries: &str| {
        format!("Mappings: {{M: {{{entries}}}}}\n{}", exporter("vpc", "!FindInMap [M, !Ref 'AWS::Region', v]"))
    };
    let in_ireland = "stacks: [{template: net.yaml, region: eu-west-1}, {template: app.yaml, region: eu-west-1}]";
    let (own, other) =
        (net("eu-west-1: {v: «a¦b»}, us-east-1: {v: c}"), net("eu-west-1: {v: a}, us-east-1: {v: «c¦d»}"));
    imported(&own).config(in_ireland).finds(&["error export-value-changed net vpc"]);
    imported(&other).config(in_ireland).passes();
    imported(&other).finds(&["warning export-value-changed net vpc"]);
    imported(&net("eu-west-1: {v: a}, us-east-1: {v: c}«¦, us-west-2: {v: d}»")).passes();
}

#[test]
fn a_new_entry_of_a_mapping_renames_nothing() {
    let mappings = "Mappings: {M: {eu-west-1: {v: a}, us-east-1: {v: b}«¦, us-west-2: {v: c}»}}\n";
    change(&[("net.yaml", &(mappings.to_owned() + &exporter("!FindInMap [M, !Ref 'AWS::Region', v]", "a")))]).passes();
}

#[test]
fn a_lookup_falls_back_on_its_default() {
    let name = "«vpc¦!FindInMap [M, other, v, DefaultValue: vpc]»";
    imported(&format!("{LOOPS}Mappings: {{M: {{k: {{v: a}}}}}}\n{}", exporter(name, "a"))).passes();
}

#[test]
fn loops_are_expanded() {
    let net = |items: &str| {
        format!(
            "{LOOPS}Parameters: {{Items: {{Type: CommaDelimitedList, Default: 'p.c, x'}}, Unset: {{Type: CommaDelimitedList}}}}
Outputs:
  Fn::ForEach::Outer:
    - A
    - [v]
    - Fn::ForEach::Inner:
        - B
        - {items}
        - Out${{A}}&{{B}}: {{Value: !Ref B, Export: {{Name: !Sub '${{A}}&{{B}}'}}}}"
        )
    };
    imported(&net("«[p.c, x]¦!Ref Items»")).passes();
    imported(&net("[«p.c, ¦»x]")).finds(&["error export-removed net vpc"]);
    imported(&net("«[p.c]¦!Ref Unset»")).finds(&[]).unchecked(&["export-unseen", "import-unknown", "loop-unknown"]);
}

#[test]
fn a_loop_may_write_conditions() {
    let net = "Conditions:
  Fn::ForEach::All: [X, [A, B], {'Is${X}': !Equals [!Ref X, «A¦B»]}]
Outputs: {Out: {Condition: IsA, Value: a, Export: {Name: vpc}}}";
    imported(&format!("{LOOPS}{net}")).finds(&["error export-removed net vpc"]);
}

#[test]
fn anchors_merges_and_repeated_keys_are_read_as_they_deploy() {
    imported("Metadata: {x: &x {Value: a, Export: {Name: vpc}}}\nOutputs: {Out: {<<: *x«¦, Description: d»}}").passes();
    imported("Metadata: {x: &x {Value: a, Export: {Name: vpc}}}\nOutputs: {Out: {«¦Value: b, »<<: *x}}")
        .finds(&["error export-value-changed net vpc"]);
    imported("Outputs: {Out: {«¦Value: b, »Value: a, Export: {Name: vpc}}}").passes();
    imported(&exporter("vpc", "«2024-01-01¦'2024-01-01'»")).passes();
}

#[test]
fn a_macro_may_rewrite_the_whole_template() {
    new(&[("net.yaml", "Transform: [AWS::Serverless-2016-10-31, Rewrite]\nOutputs: {Out: {Value: [a]}}")])
        .finds(&[])
        .unchecked(&["macro"]);
    imported(&format!("«¦Transform: Rewrite»\n{}", exporter("«vpc¦id»", "a")))
        .finds(&["warning export-renamed net vpc"]);
    imported(&format!("«Transform: Rewrite¦»\n{}", exporter("vpc", "«a¦b»")))
        .finds(&["warning export-value-changed net vpc"]);
    new(&[("net.yaml", "Transform: Rewrite"), ("app.yaml", &importer("vpc"))])
        .finds(&[])
        .unchecked(&["import-unknown", "macro"]);
}

#[test]
fn a_macro_may_rewrite_its_siblings_and_an_include_may_not() {
    let outputs = |transform: &str| new(&[("net.yaml", &format!("Outputs: {{{transform}, Out: {{Value: [a]}}}}"))]);
    outputs(MACRO).finds(&[]).unchecked(&["include"]);
    outputs(INCLUDE).finds(&["error output-not-string net Out"]).unchecked(&["include"]);
    let function = format!("Fn: {{Type: AWS::Lambda::Function, {MACRO}, Properties: {{Layers: !Ref P}}}}");
    new(&[(
        "net.yaml",
        &format!("Parameters: {{P: {{Type: String}}}}\nResources: {{{function}}}\nOutputs: {{Out: {{Value: [a]}}}}"),
    )])
    .finds(&["error output-not-string net Out"]);
    let vpc = format!("Resources: {{R: {{Type: AWS::EC2::VPC, Properties: {{{MACRO}, CidrBlock: «a¦b»}}}}}}\n");
    imported(&(vpc + &exporter("vpc", "!Ref R"))).finds(&["warning export-value-changed net vpc"]);
}

#[test]
fn an_include_may_hold_what_seems_to_be_missing() {
    imported(&format!("Outputs: {{«Out: {{Value: a, Export: {{Name: vpc}}}}¦{INCLUDE}»}}")).finds(&[]).unchecked(&[
        "export-unseen",
        "import-unknown",
        "include",
    ]);
    let root = format!(
        "Resources: {{C: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: child.yaml, Parameters: {{{INCLUDE}}}}}}}}}"
    );
    new(&[("root.yaml", &root), ("child.yaml", "Parameters: {P: {Type: String}}")]).finds(&[]).unchecked(&["include"]);
    new(&[("net.yaml", &format!("Mappings: {{{INCLUDE}}}"))]).finds(&[]).unchecked(&["include"]);
}

#[test]
fn a_child_that_goes_out_of_sight_keeps_its_exports() {
    let root = "Resources: {C: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: «child.yaml¦'https://b.test/c.yaml'»}}}";
    let report = imported(root).base("child.yaml", &exporter("vpc", "a"));
    report.finds(&["warning import-unresolved app vpc"]).unchecked(&["export-unseen", "nested-template-absent"]);
}

#[test]
fn circles_are_reported() {
    new(&[("net.yaml", "Conditions: {A: !Not [!Condition B], B: !Not [!Condition A]}")])
        .finds(&["warning template-circular net A"])
        .unchecked(&["condition-circular"]);
    new(&[("net.yaml", "Conditions: {A: !Not [!Condition B], B: !Equals [a, a]}")]).passes();
    new(&[("net.yaml", "Resources: {Me: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: net.yaml}}}")])
        .finds(&["warning template-circular net Me"])
        .unchecked(&["nesting-circular"]);
}

#[test]
fn a_template_may_nest_itself_until_a_condition_ends_it() {
    let net = "Parameters: {Last: {Type: String, Default: 'no'}}
Conditions: {More: !Equals [!Ref Last, 'no']}
Resources: {Me: {Type: AWS::CloudFormation::Stack, Condition: More, Properties: {TemplateURL: net.yaml, Parameters: {Last: 'yes'}}}}";
    assert_eq!(new(&[("net.yaml", net)]).passes().0["stacks"], 2);
}
