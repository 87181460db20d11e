//! Rules about the stack that reads.

use super::rule::{Concern, Rule};
use super::sources::{IMPORT_VALUE, guide};
use crate::analysis::report::severity::Severity;

const NO_EXPORT: &str = "No export named {subject} found";
const NO_EXPORT_EXPLAINED: &str = "https://repost.aws/ja/knowledge-center/cloudformation-no-export-found-error";

pub static IMPORT_UNRESOLVED: Rule = Rule {
    id: "import-unresolved",
    severity: Severity::Warning,
    concern: Concern::ExportName,
    title: "Nothing in sight exports an imported name",
    many: "imports have no export in sight",
    subject: "the export name; the stack is the importer",
    breaks: "An import needs an export of that name in the same account and region. No reviewed stack has one, so the \
        deploy fails unless a stack from elsewhere provides it.",
    refusal: Some(NO_EXPORT),
    other_refusals: &[],
    way_through: "Check the spelling, the account and the region. If a stack that stackseam cannot see exports the \
        name, add an `ignore` entry to the config.",
    sources: &[IMPORT_VALUE, NO_EXPORT_EXPLAINED],
};

pub static IMPORT_INVALID: Rule = Rule {
    id: "import-invalid",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "An import cannot be resolved before the deploy",
    many: "imports cannot be resolved before the deploy",
    subject: "the logical id",
    breaks: "Imports are looked up after conditions and before resources. So an imported name cannot depend on a \
        resource, and a condition cannot import.",
    refusal: None,
    other_refusals: &["Cannot use Fn::ImportValue in Conditions."],
    way_through: "Build the name from text, parameters and pseudo parameters. Hand a condition its value as a \
        parameter, which a parent stack may fill from an import.",
    sources: &[IMPORT_VALUE, "https://github.com/aws/aws-cdk/issues/32238"],
};

pub static IMPORT_ORDER: Rule = Rule {
    id: "import-order",
    severity: Severity::Error,
    concern: Concern::ExportName,
    title: "An importer may deploy before its exporter",
    many: "imports may deploy before their exports exist",
    subject: "the export name",
    breaks: "A stack imports a name that another stack only now starts to export, and nothing makes it wait. A \
        hand-written `Fn.importValue` adds no dependency in CDK, and nested siblings are created in parallel. The rule \
        applies only where an order is declared: in a CDK app, among nested stacks, in a folder of Sceptre's, or with `depends_on` in the config.",
    refusal: Some(NO_EXPORT),
    other_refusals: &[],
    way_through: "Declare the order: `importer.addDependency(exporter)` in CDK, `DependsOn` on a nested stack, \
        `dependencies` in Sceptre, or `depends_on` in the config if your pipeline already deploys them so.",
    sources: &[NO_EXPORT_EXPLAINED],
};

pub static IMPORT_CYCLE: Rule = Rule {
    id: "import-cycle",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "Stacks import from each other",
    many: "groups of stacks import from each other",
    subject: "the first stack by name",
    breaks: "A stack's exports appear only when its deploy ends, so no stack on the cycle can go first. Where an \
        export on the cycle exists already this is a warning: the update can pass, but the stacks can be neither \
        created anew nor deleted.",
    refusal: None,
    other_refusals: &["No export named NAME found"],
    way_through: "Move what both need into a third stack, or move the resource that closes the cycle, often a \
        security group rule or a policy, into the stack that deploys last.",
    sources: &[guide!("outputs-section-structure"), guide!("using-cfn-stack-exports")],
};

pub static OUTPUT_MISSING: Rule = Rule {
    id: "output-missing",
    severity: Severity::Error,
    concern: Concern::Other,
    title: "A stack reads an output that does not exist",
    many: "outputs that are read do not exist",
    subject: "the output id; the stack is the reader",
    breaks: "`Fn::GetAtt Nested.Outputs.Name`, `Fn::GetStackOutput` or Sceptre's `!stack_output` names an output \
        that its stack lacks. None of these locks the output, so the providing stack deploys, and the reader fails when it is next created or updated.",
    refusal: None,
    other_refusals: &["Output 'NAME' not found in stack"],
    way_through: "Read the output under its present id, or keep the old output until no stack reads it.",
    sources: &[
        "https://docs.aws.amazon.com/AWSCloudFormation/latest/TemplateReference/intrinsic-function-reference-getstackoutput.md",
        "https://github.com/awslabs/aws-athena-query-federation/issues/516",
    ],
};
