//! What one side offers to and takes from others, and what a review is told about stacks that are not in its artifacts.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::assembly::Environment;
use super::eval::{Stack, Value};
use super::report::{Origin, PullRequestRef, StackRef};
use super::seams::Match;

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

impl Link {
    pub fn environment(&self) -> Environment {
        Environment::new(self.account.as_deref(), self.region.as_deref())
    }
}

/// The name of an `Output` link, and of each `Read` of that output.
pub fn output_link_name(stack: impl Display, output: impl Display) -> String {
    format!("{stack}.{output}")
}

/// A link of a stack that is not in the artifacts.
#[derive(Debug, Clone)]
pub struct Foreign {
    pub origin: Origin,
    pub link: Link,
}

impl Foreign {
    pub fn stack(&self) -> StackRef {
        match &self.origin {
            Origin::Hidden => StackRef::HIDDEN,
            origin => StackRef { name: self.link.stack.clone(), origin: origin.clone() },
        }
    }

    /// Whether the link is that of one of the reviewed stacks, as another commit or repository has it.
    pub fn is_of(&self, stack: &Stack) -> bool {
        let is_identified = stack.environment().is_known() && stack.root().name.is_some();
        self.link.stack == stack.name && (self.origin == Origin::TargetBranch || is_identified)
    }
}

/// The stacks of these links, each once, in the order of their written names.
pub fn stacks_of<'a>(links: impl IntoIterator<Item = &'a Foreign>) -> Vec<StackRef> {
    let by_name: BTreeMap<_, _> =
        links.into_iter().map(Foreign::stack).map(|stack| (stack.to_string(), stack)).collect();
    by_name.into_values().collect()
}

/// What another open pull request would do: start an `Import`, or drop an `Export`.
#[derive(Debug, Clone)]
pub struct Pending {
    /// It is none where the readers of this review may not know of its repository.
    pub pull_request: Option<PullRequestRef>,
    pub link: Link,
}

#[derive(Debug, Clone, Default)]
pub struct Outside {
    pub links: Vec<Foreign>,
    pub pending: Vec<Pending>,
}

impl Outside {
    /// The links of a kind with this name, in the environment of `stack`.
    pub fn matching(&self, kind: LinkKind, name: &Value, stack: &Stack) -> Vec<(&Foreign, Match)> {
        let named =
            self.links.iter().filter(|foreign| foreign.link.kind == kind && name.text() == Some(&foreign.link.name));
        let rated = named.filter_map(|foreign| {
            let (ours, theirs) = (stack.environment(), foreign.link.environment());
            // Two repositories that state no account may well deploy to two.
            let is_same = theirs == *ours && (theirs.is_known() || foreign.origin == Origin::TargetBranch);
            theirs.may_be(ours).then(|| (foreign, Match::certain_if(is_same && foreign.link.certain)))
        });
        rated.collect()
    }
}
