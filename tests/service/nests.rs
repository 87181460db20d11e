//! A parent and its child are edited apart: one by a pull request, and the other on its target after the build.

use crate::templates::{CONFIG, Files, NETWORK, exporter};
use crate::world::World;

const PARENT: &str = "infra/root.yaml";
const CHILD: &str = "infra/db.yaml";
const READ: &str = "Outputs:\n  Arn: { Value: !GetAtt Db.Outputs.Arn }\n";
const OUTPUT: &str = "Outputs:\n  Arn: { Value: !Ref Topic }\n";
const REQUIRED: &str = "Parameters:\n  Size: { Type: String }\n";

fn parent(properties: &str, rest: &str) -> (&'static str, String) {
    let resource =
        format!("{{ Type: AWS::CloudFormation::Stack, Properties: {{ TemplateURL: db.yaml{properties} }} }}");
    (PARENT, format!("Resources:\n  Db: {resource}\n{rest}"))
}

fn child(rest: &str) -> (&'static str, String) {
    (CHILD, format!("Resources:\n  Topic: {{ Type: AWS::SNS::Topic }}\n{rest}"))
}

fn nest() -> Files {
    vec![parent("", ""), child(OUTPUT)]
}

#[test]
fn a_read_of_a_childs_output_and_its_removal_fail_whichever_lands_first() {
    for (proposed, landed) in [(parent("", READ), child("")), (child(""), parent("", READ))] {
        let world = World::new();
        let repository = world.project(nest());
        let pull = world.propose(repository, vec![proposed]);
        world.expect(pull, "success", &[]);
        world.land(repository, vec![landed]);
        world.expect(pull, "failure", &["output-missing", "when the two are merged"]);
        world.land(repository, nest());
        world.expect(pull, "success", &[]);
    }
}

#[test]
fn a_new_parent_and_a_newly_required_parameter_fail_whichever_lands_first() {
    for (proposed, landed) in [(parent("", ""), child(REQUIRED)), (child(REQUIRED), parent("", ""))] {
        let world = World::new();
        let repository = world.project(vec![child("")]);
        let pull = world.propose(repository, vec![proposed]);
        world.expect(pull, "success", &[]);
        world.land(repository, vec![landed]);
        world.expect(pull, "failure", &["nested-parameter-missing", "Size"]);
    }
}

#[test]
fn the_failure_goes_when_the_target_stops_nesting_the_child() {
    let world = World::new();
    let repository = world.project(vec![child("")]);
    let pull = world.propose(repository, vec![child(REQUIRED)]);
    world.land(repository, vec![parent("", "")]);
    world.expect(pull, "failure", &["Update this branch from the target"]);
    world.land(repository, vec![(PARENT, child("").1)]);
    world.expect(pull, "success", &[]);
}

#[test]
fn the_merge_has_the_values_that_the_pull_requests_config_passes() {
    let allowing = |value| child(&format!("Parameters:\n  Size: {{ Type: String, AllowedValues: [{value}] }}\n"));
    let passing = |value| (CONFIG, format!("stacks: [{{ template: root.yaml, parameters: {{ Size: {value} }} }}]"));
    let root = |rest| parent(", Parameters: { Size: !Ref Size }", &format!("{REQUIRED}{rest}"));
    let world = World::new();
    let repository = world.project(vec![root(""), allowing("small"), passing("small")]);
    let pull = world.propose(repository, vec![allowing("s"), passing("s")]);
    world.land(repository, vec![root("Description: edited\n")]);
    world.expect(pull, "success", &[]);
}

#[test]
fn edits_that_fit_together_pass() {
    let world = World::new();
    let repository = world.project(nest());
    let pull = world.propose(repository, vec![parent("", READ)]);
    world.land(repository, vec![child(&format!("{OUTPUT}  Name: {{ Value: !GetAtt Topic.TopicName }}\n"))]);
    assert!(!world.expect(pull, "success", &[]).text().contains("Since this build"));
}

#[test]
fn a_parent_that_both_have_edited_proves_no_error() {
    let world = World::new();
    let repository = world.project(nest());
    let pull = world.propose(repository, vec![parent("", READ)]);
    world.expect(pull, "success", &[]);
    world.land(repository, vec![parent(", Parameters: { Size: s }", ""), child(&format!("{OUTPUT}{REQUIRED}"))]);
    world.expect(pull, "success", &["after the merge is unchecked", "db.yaml"]);
}

#[test]
fn a_push_outside_the_nest_starts_no_review() {
    let world = World::new();
    let repository = world.project(nest());
    let pull = world.propose(repository, vec![parent("", READ)]);
    world.expect(pull, "success", &[]);
    world.settle();
    let looks = || world.requests(&format!("/pulls/{pull}"));
    let before = looks();
    world.land(repository, vec![(NETWORK, exporter(&["other"]))]);
    world.settle();
    assert_eq!(looks(), before);
    world.land(repository, vec![child(&format!("{OUTPUT}Description: edited\n"))]);
    world.settle();
    assert!(looks() > before);
}
