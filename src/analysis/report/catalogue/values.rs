//! Rules about strings, lists and the shape of a template.

use super::rule::{Concern, Rule};
use super::sources::guide;
use crate::analysis::report::severity::Severity;

pub static OUTPUT_NOT_STRING: Rule = Rule {
    id: "output-not-string",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "An output's value is not a string",
    many: "outputs have a value that is not a string",
    subject: "the output id",
    breaks: "An output holds one string. A list attribute, such as a VPC endpoint's `DnsEntries`, looks like any other \
        `Fn::GetAtt` and is refused only at deploy time. A numeric or boolean attribute gives a warning, since \
        CloudFormation refuses some and accepts others.",
    refusal: None,
    other_refusals: &[
        "The Value field of every Outputs member must evaluate to a String and not a List.",
        "The Value field of every Outputs member must evaluate to a String.",
        "Every Value member must be a string.",
    ],
    way_through: "Join the list with `Fn::Join`, and split it with `Fn::Split` and the same separator wherever it is \
        read. For a number, use the parameter or the literal that sets it; `Fn::Sub` does not make a string of it.",
    sources: &[
        "https://github.com/aws-cloudformation/cfn-lint/issues/485",
        "https://github.com/boto/botocore/issues/1162",
        "https://github.com/aws-cloudformation/cfn-lint/issues/3013",
    ],
};

pub static QUOTA_EXCEEDED: Rule = Rule {
    id: "quota-exceeded",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A template has too many outputs or parameters",
    many: "sections are over CloudFormation's quota",
    subject: "`Outputs` or `Parameters`",
    breaks: "A template may have 200 outputs and 200 parameters, counted after `Fn::ForEach` is expanded. CDK adds one \
        for each value that crosses a stack's border, so the count grows unseen.",
    refusal: None,
    other_refusals: &["Outputs count N is greater than max allowed", "Parameter count N is greater than max allowed"],
    way_through: "Split the stack, join related values into one, or pass them through Parameter Store.",
    sources: &[guide!("cloudformation-limits"), "https://github.com/serverless/serverless/issues/2853"],
};

pub static LIST_EXPECTED: Rule = Rule {
    id: "list-expected",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A string stands where a list is needed",
    many: "strings stand where a list is needed",
    subject: "the parameter, export name or output id",
    breaks: "An import, a nested stack's output and a `String` parameter are each one string, commas or not. A \
        property or function that takes a list does not split it.",
    refusal: None,
    other_refusals: &["Value of property NAME must be of type List of String"],
    way_through: "Wrap the value in `Fn::Split`, or in a list if it is a single item. A parameter can be declared as \
        `CommaDelimitedList` instead.",
    sources: &[
        guide!("intrinsic-function-reference-split"),
        "https://github.com/LambdaSharp/LambdaSharpTool/issues/147",
    ],
};

pub static STRING_EXPECTED: Rule = Rule {
    id: "string-expected",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A list stands where a string is needed",
    many: "lists stand where a string is needed",
    subject: "the parameter, or `Resource.Attribute`",
    breaks: "A list parameter or a list attribute is used in a string property, in `Fn::Sub`, in `Fn::Split`, or as \
        one item of `Fn::Join`. CloudFormation does not join it. A numeric or boolean attribute in `Fn::Sub` or \
        `Fn::Join` gives a warning, since CloudFormation refuses most of those too.",
    refusal: None,
    other_refusals: &[
        "Value of property NAME must be of type String",
        "variable NAME in Fn::Sub expression does not resolve to a string",
    ],
    way_through: "Join the list with `Fn::Join`, or pick one item with `Fn::Select`. For a number, use the \
        parameter or the literal that sets it.",
    sources: &[
        "https://github.com/aws/aws-cli/issues/2255",
        "https://github.com/aws-cloudformation/cfn-lint/issues/390",
    ],
};

pub static TEMPLATE_CIRCULAR: Rule = Rule {
    id: "template-circular",
    severity: Severity::Warning,
    concern: Concern::Other,
    title: "A condition or a template depends on itself",
    many: "conditions or templates depend on themselves",
    subject: "the condition, or the nested stack's logical id",
    breaks: "A condition that refers to itself, directly or through others, has no value, and a template that nests \
        itself never ends unless a condition stops it. What lies behind the circle cannot be reviewed.",
    refusal: None,
    other_refusals: &[],
    way_through: "Break the circle: state one of the conditions in terms of parameters, or point the `TemplateURL` at \
        the template that was meant.",
    sources: &[guide!("conditions-section-structure"), guide!("aws-properties-stack")],
};
