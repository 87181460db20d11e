//! The deepest inputs that the limits allow, judged on a small stack and under `ulimit -v`.

use crate::change::{Change, exporter, new};
use crate::exports::imported;
use crate::limits::{NESTED, lines};

/// `inner` inside this many calls, each of which takes two levels of the template.
fn wrapped(calls: usize, inner: &str) -> String {
    (0..calls).fold(inner.to_owned(), |inner, _| format!("{{'Fn::Base64': {{'Fn::ToJsonString': {inner}}}}}"))
}

#[test]
fn a_long_chain_of_references_is_followed_to_its_end() {
    let links =
        lines(20_000, |n| format!("  R{n}: {{Type: AWS::EC2::Subnet, Properties: {{VpcId: !Ref R{}}}}}", n + 1));
    let last = "  R20000: {Type: AWS::EC2::VPC, Properties: {CidrBlock: «a¦b»}}";
    let chain = format!("Resources:\n{links}{last}\n{}", exporter("vpc", "!Ref R0"));
    imported(&chain).confined().finds(&["error export-value-changed net vpc"]);
}

#[test]
fn the_deepest_value_is_compared() {
    imported(&exporter("vpc", &wrapped(62, "«a¦b»"))).confined().finds(&["error export-value-changed net vpc"]);
}

#[test]
fn names_that_repeat_each_other_without_end_are_unchecked() {
    let queue = |id: &str, other: &str| {
        let name = format!("!Select [0, [!GetAtt {other}.QueueName, {}]]", wrapped(59, "a"));
        format!("  {id}: {{Type: AWS::SQS::Queue, Properties: {{QueueName: {name}}}}}\n")
    };
    let net =
        format!("Resources:\n{}{}{}", queue("A", "B"), queue("B", "A"), exporter("vpc", "«!GetAtt A.QueueName¦jobs»"));
    imported(&net).confined().finds(&[]).unchecked(&["export-value-unknown"]);
}

/// A root whose nested stacks each get the output of the one after it, and export the first one's.
fn siblings(count: usize, child_output: &str) -> Change {
    let nested = |n: usize, value: &str| {
        format!("  S{n}: {{{NESTED}, Properties: {{TemplateURL: child.yaml, Parameters: {{In: {value}}}}}}}")
    };
    let chain = lines(count, |n| nested(n, &format!("!GetAtt S{}.Outputs.Out", n + 1)));
    let net = format!("Resources:\n{chain}{}\n{}", nested(count, "«a¦b»"), exporter("vpc", "!GetAtt S0.Outputs.Out"));
    let child = format!("Parameters: {{In: {{Type: String}}}}\nOutputs: {{Out: {{Value: {child_output}}}}}");
    imported(&net).both("child.yaml", &child).confined()
}

#[test]
fn a_value_passes_through_a_long_chain_of_sibling_stacks() {
    siblings(2_000, "!Ref In").finds(&["error export-value-changed net vpc"]).unchecked(&[]);
}

#[test]
fn a_value_that_gets_deeper_in_each_stack_is_unknown() {
    siblings(300, &wrapped(10, "!Ref In")).finds(&[]).unchecked(&["export-value-unknown", "value-too-large"]);
}

#[test]
fn the_deepest_value_is_evaluated_in_the_deepest_stack() {
    let level = |n: usize| format!("Resources: {{S: {{{NESTED}, Properties: {{TemplateURL: t{}.yaml}}}}}}", n + 1);
    let innermost = new(&[("t20.yaml", &exporter("vpc", &wrapped(62, "a")))]);
    let nested = (0..20).fold(innermost, |nested, n| nested.head(&format!("t{n}.yaml"), &level(n)));
    assert_eq!(nested.confined().passes().0["stacks"], 21);
}
