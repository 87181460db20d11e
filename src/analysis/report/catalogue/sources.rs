//! Addresses that several rules cite.

/// The address of a page in the last public source of the CloudFormation user guide.
macro_rules! guide {
    ($page:literal) => {
        concat!("https://github.com/awsdocs/aws-cloudformation-user-guide/blob/19dc52c/doc_source/", $page, ".md")
    };
}
pub(super) use guide;

pub const IMPORT_VALUE: &str =
    "https://docs.aws.amazon.com/AWSCloudFormation/latest/TemplateReference/intrinsic-function-reference-importvalue";
