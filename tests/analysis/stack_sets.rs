//! A StackSet is a caller of its template, whose stacks go to accounts of their own.

use crate::change::{Change, change, exporter, importer, new};

const MEMBER: &str = "Parameters: {Team: {Type: String}}";

fn stack_set(properties: &str) -> String {
    format!("Resources:\n  Set:\n    Type: AWS::CloudFormation::StackSet\n    Properties:\n      {properties}\n")
}

fn passing(properties: &str) -> Change {
    new(&[("org.yaml", &stack_set(&format!("TemplateURL: member.yaml\n      {properties}"))), ("member.yaml", MEMBER)])
}

#[test]
fn the_set_and_its_template_agree_on_the_names() {
    let (team, other) = ("{ParameterKey: Team, ParameterValue: a}", "{ParameterKey: Other, ParameterValue: a}");
    let overriding = |item: &str| format!("StackInstancesGroup: [{{ParameterOverrides: [{item}]}}]");
    passing(&format!("Parameters: [{team}]")).passes();
    passing(&overriding(team)).finds(&["error nested-parameter-missing org/Set Team"]).says("override");
    for rest in [format!("{other}]"), format!("]\n      {}", overriding(other))] {
        passing(&format!("Parameters: [{team}, {rest}")).finds(&["error nested-parameter-unknown org/Set Other"]);
    }
    passing("Parameters: [{ParameterKey: Team, ParameterValue: [a]}]")
        .finds(&["error nested-parameter-not-string org/Set Team"]);
}

#[test]
fn a_body_is_judged_at_its_own_lines() {
    for tag in ["", "!Sub "] {
        let body = format!(
            "TemplateBody: {tag}|\n        Description: ${{AWS::Region}}\n        {MEMBER}\n        Resources: {{T: {{Type: AWS::SNS::Topic}}}}"
        );
        new(&[("org.yaml", &stack_set(&body))])
            .finds(&["error nested-parameter-missing org/Set Team"])
            .at("org.yaml:7");
    }
    new(&[("org.yaml", &stack_set("TemplateBody: 'Resources: ['"))]).finds(&[]).unchecked(&["nested-template-absent"]);
}

#[test]
fn a_members_exports_clash_with_nobodys_and_lock_only_possibly() {
    let org = stack_set("TemplateURL: member.yaml");
    new(&[("org.yaml", &(org.clone() + &exporter("vpc", "a"))), ("member.yaml", &exporter("vpc", "a"))]).passes();
    change(&[("org.yaml", &org), ("member.yaml", &exporter("«vpc¦id»", "a")), ("app.yaml", &importer("«vpc¦id»"))])
        .finds(&["warning export-renamed org/Set vpc"]);
}
