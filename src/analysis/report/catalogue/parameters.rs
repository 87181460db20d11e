//! Rules about parameters, as a parent passes them and as a template declares them.

use super::rule::{Concern, Rule};
use super::sources::guide;
use crate::analysis::report::severity::Severity;

const PARAMETERS: &str = guide!("parameters-section-structure");
const NESTED_STACK: &str = guide!("aws-properties-stack");
const OF_A_NESTED_STACK: &str = "the parameter; the stack is the nested one";
const MUST_HAVE_VALUES: &str = "Parameters: [{subject}] must have values";
const DO_NOT_EXIST: &str = "Parameters: [{subject}] do not exist in the template";
const MUST_HAVE_VALUES_SEEN: &str = "https://github.com/widdix/aws-cf-templates/pull/341";
const DO_NOT_EXIST_SEEN: &str =
    "https://github.com/aws-samples/aws-security-reference-architecture-examples/issues/265";

pub static NESTED_PARAMETER_NOT_STRING: Rule = Rule {
    id: "nested-parameter-not-string",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A parent passes a list or a map to a nested stack",
    many: "parameters are passed a list or a map",
    subject: OF_A_NESTED_STACK,
    breaks: "A nested stack's `Parameters` takes simple values only, even where the child declares a list type. A \
        `Ref` to one of the parent's list parameters is a list too, and CDK passes it on unjoined.",
    refusal: Some("Value of property Parameters must be an object…"),
    other_refusals: &[],
    way_through: "Join the list with commas in the parent. A child that declares a list type splits it again.",
    sources: &[NESTED_STACK, "http://blog.mikebabineau.com/2014/05/05/cloudformation-nested-stacks-gotcha/"],
};

pub static NESTED_PARAMETER_MISSING: Rule = Rule {
    id: "nested-parameter-missing",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A parent omits a required parameter",
    many: "required parameters are not passed",
    subject: OF_A_NESTED_STACK,
    breaks: "The child declares a parameter without a default and the parent does not pass it. The parent's deploy \
        fails when it reaches the nested stack. A StackSet is a parent too, and an override for its instances does not \
        count as passing. No condition excuses this: it is an error unless passed values switch the child off.",
    refusal: Some(MUST_HAVE_VALUES),
    other_refusals: &[],
    way_through: "Pass the parameter from the parent, or give it a default in the child.",
    sources: &[NESTED_STACK, MUST_HAVE_VALUES_SEEN],
};

pub static NESTED_PARAMETER_UNKNOWN: Rule = Rule {
    id: "nested-parameter-unknown",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A parent passes a parameter that the child lacks",
    many: "parameters are passed but not declared",
    subject: OF_A_NESTED_STACK,
    breaks: "CloudFormation refuses a value for a parameter that the template does not declare. A parameter renamed \
        or removed in the child alone is the usual cause.",
    refusal: Some(DO_NOT_EXIST),
    other_refusals: &["Parameter values specified for a template which does not require them."],
    way_through: "Pass it under the name that the child declares, or stop passing it.",
    sources: &[NESTED_STACK, DO_NOT_EXIST_SEEN, "https://github.com/aws/aws-cdk/issues/3552"],
};

pub static NESTED_PARAMETER_COERCED: Rule = Rule {
    id: "nested-parameter-coerced",
    severity: Severity::Note,
    concern: Concern::Other,
    title: "A nested stack retypes the string that it is passed",
    many: "parameters are retyped from the string that is passed",
    subject: OF_A_NESTED_STACK,
    breaks: "Nothing breaks on AWS: the parent passes a string, and CloudFormation makes a list or a number of it by \
        the child's declared type. Some emulators hand the child the raw string, so a template that is right can fail \
        in local tests. The note shows the typed value.",
    refusal: None,
    other_refusals: &[],
    way_through: "On AWS, do nothing. By its change history, LocalStack splits a `CommaDelimitedList` for macros from \
        3.5.0 and converts a `Number` from 4.10.0. To suit any emulator, declare a `String` and use `Fn::Split` in the \
        child.",
    sources: &[
        PARAMETERS,
        "https://github.com/localstack/localstack/issues/9558",
        "https://github.com/localstack/localstack/pull/10836",
        "https://github.com/localstack/localstack/pull/13231",
    ],
};

pub static PARAMETER_VALUE_INVALID: Rule = Rule {
    id: "parameter-value-invalid",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A value does not fit its parameter",
    many: "values do not fit their parameters",
    subject: "the parameter",
    breaks: "A passed or default value breaks the declared type, `AllowedValues`, `AllowedPattern`, a length or a \
        range. A bad default is refused even when a good value is passed. A resolved Parameter Store value that is \
        passed to a child which expects a key gives a warning.",
    refusal: None,
    other_refusals: &[
        "Parameter 'NAME' must be a number.",
        "Parameter NAME failed to satisfy constraint: …",
        "Every Default member must be a string.",
    ],
    way_through: "Correct the value or loosen the declaration. In YAML, quote a value that starts with a zero or reads \
        as a boolean (`yes`, `no`, `on`, `off`), or it arrives changed.",
    sources: &[
        PARAMETERS,
        "https://github.com/aws/aws-sdk/issues/632",
        "https://github.com/aws-cloudformation/cloudformation-coverage-roadmap/issues/745",
    ],
};

pub static PARAMETER_TYPE_INVALID: Rule = Rule {
    id: "parameter-type-invalid",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A parameter's type does not exist",
    many: "parameters have a type that does not exist",
    subject: "the parameter",
    breaks: "CloudFormation has `String`, `Number`, `CommaDelimitedList`, some AWS id types, lists, and Parameter \
        Store types. It has no `Boolean`, and no list of Parameter Store values.",
    refusal: None,
    other_refusals: &[],
    way_through: "Use one of those types. For a flag, declare a `String` whose `AllowedValues` are `true` and `false`.",
    sources: &[PARAMETERS, "https://github.com/aws/serverless-application-model/issues/501"],
};

pub static PARAMETER_TYPE_CHANGED: Rule = Rule {
    id: "parameter-type-changed",
    severity: Severity::Warning,
    concern: Concern::Other,
    title: "A root stack's parameter changes type",
    many: "parameters change type",
    subject: "the parameter",
    breaks: "`cdk deploy`, `sam deploy` and `aws cloudformation deploy` reuse a deployed stack's stored values, and pipelines pass \
        their own. Neither is in the template, and either may not fit the new type.",
    refusal: None,
    other_refusals: &[],
    way_through: "Pass a value of the new type on the next deploy of every environment, or give the parameter a new \
        name along with its new type.",
    sources: &[PARAMETERS, "https://github.com/aws/aws-cli/issues/2940", "https://github.com/aws/aws-cdk/issues/20377"],
};

pub static PARAMETER_NOW_REQUIRED: Rule = Rule {
    id: "parameter-now-required",
    severity: Severity::Warning,
    concern: Concern::Other,
    title: "A root stack needs a value that it did not need before",
    many: "parameters now need a value",
    subject: "the parameter",
    breaks: "The stack gains a parameter without a default, or a parameter loses its default. A deploy that has no \
        value for it, passed or stored, is refused. It is also reported when the file of Sceptre or Git sync stops \
        passing one.",
    refusal: Some(MUST_HAVE_VALUES),
    other_refusals: &[],
    way_through: "Give it a default, or pass it wherever the stack is deployed. State the passed value under `stacks` \
        in the config, and it is checked too.",
    sources: &[PARAMETERS, MUST_HAVE_VALUES_SEEN],
};

pub static PARAMETER_REMOVED: Rule = Rule {
    id: "parameter-removed",
    severity: Severity::Warning,
    concern: Concern::Other,
    title: "A root stack loses a parameter",
    many: "parameters are removed",
    subject: "the parameter",
    breaks: "A script, a pipeline or a parent template elsewhere may still pass the parameter, and CloudFormation \
        refuses a value for one that is not declared. There is no finding where the config or a deploy tool's file \
        lists the stack's values without it, nor for a stack of `sam deploy`, which drops such a value.",
    refusal: Some(DO_NOT_EXIST),
    other_refusals: &[],
    way_through: "Stop passing it everywhere first, then remove it.",
    sources: &[PARAMETERS, DO_NOT_EXIST_SEEN],
};

pub static PARAMETER_UNKNOWN: Rule = Rule {
    id: "parameter-unknown",
    severity: Severity::Warning,
    concern: Concern::Other,
    title: "A root stack is passed a parameter that it lacks",
    many: "parameters are passed but not declared",
    subject: "the parameter",
    breaks: "The config or a deploy tool's file passes a parameter that the template does not declare. `sam deploy` and \
        `aws cloudformation deploy` drop the value without a word, so a default may apply in its place. Most other \
        tools hand it to CloudFormation, which refuses it. For Sceptre, that is known, and this is an error.",
    refusal: None,
    other_refusals: &["Parameters: [NAME] do not exist in the template"],
    way_through: "Pass it under the name that the template declares, or stop passing it.",
    sources: &[PARAMETERS, DO_NOT_EXIST_SEEN],
};
