//! What one side offers to and takes from others, and what a review is told about stacks that are not in its artifacts.

/// How a stack touches a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LinkKind {
    Export,
    Import,
    /// An output that `Fn::GetStackOutput` could read. Its name is `STACK.OUTPUT`.
    Output,
    /// A `Fn::GetStackOutput`. Its name is `STACK.OUTPUT`, and its account and region are those that it reads from.
    Read,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Link {
    pub kind: LinkKind,
    /// Unknown parts are written as in `Fn::Sub`, such as `${AWS::StackName}-Vpc`.
    pub name: String,
    pub account: Option<String>,
    pub region: Option<String>,
    pub stack: String,
    /// An export's value, written as in `Fn::Sub`.
    pub value: Option<String>,
    /// The name has no unknown part, and no undecided condition guards the link.
    pub certain: bool,
}

/// Follows the name of a consumer that only the target branch has.
pub const ON_TARGET_BRANCH: &str = " on the target branch";

/// Where a link that is not in the artifacts was seen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// In another repository's newest baseline.
    Repository(String),
    /// In a repository that the readers of this review may not know of. Its stack's name is not shown either.
    Hidden,
    /// In this repository's target branch, which has moved on since the base.
    TargetBranch,
}

#[derive(Debug, Clone)]
pub struct Foreign {
    pub origin: Origin,
    pub link: Link,
}

/// What another open pull request would do: start an `Import`, or drop an `Export`.
#[derive(Debug, Clone)]
pub struct Pending {
    /// Such as `acme/site#12`; none where the readers may not know.
    pub pull_request: Option<String>,
    pub link: Link,
}

#[derive(Debug, Clone, Default)]
pub struct Outside {
    pub links: Vec<Foreign>,
    pub pending: Vec<Pending>,
}
