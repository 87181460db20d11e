//! What one side offers to and takes from others, and what a review is told about stacks that are not in its artifacts.

use std::collections::BTreeMap;
use std::fmt::Display;

use foldhash::HashMap;

use super::assembly::Environment;
use super::eval::{KeyType, Stack, Value};
use super::report::{Origin, PullRequestRef, StackRef};
use super::seams::{Estate, Match};

/// How a stack touches a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LinkKind {
    Export,
    Import,
    /// An output that `Fn::GetStackOutput` could read, named `STACK.OUTPUT`. Or a key that is written to Parameter
    /// Store, named `ssm:KEY`. Neither is locked by its readers.
    Output,
    /// A read of an `Output`, under the same name. Its account and region are those that it reads from.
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
    /// An export's value, written as in `Fn::Sub`. For a key, the type that it is written or read as.
    pub value: Option<String>,
    /// For an export, the name under which a `Read` gets the same output.
    pub output: Option<String>,
    /// The name has no unknown part, and no undecided condition guards the link.
    pub certain: bool,
}

impl Link {
    pub fn environment(&self) -> Environment {
        Environment::new(self.account.as_deref(), self.region.as_deref())
    }

    /// Whether it offers a value, as opposed to taking one.
    pub fn provides(&self) -> bool {
        matches!(self.kind, LinkKind::Export | LinkKind::Output)
    }
}

/// Links by their name.
pub struct LinkIndex<'a>(HashMap<&'a str, Vec<&'a Link>>);

impl<'a> LinkIndex<'a> {
    pub fn new(links: impl IntoIterator<Item = &'a Link>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::default();
        links.into_iter().for_each(|link| index.entry(link.name.as_str()).or_default().push(link));
        Self(index)
    }

    /// Finds a link of this kind with the name of `link`, which nothing known puts in another account or region.
    pub fn find(&self, kind: LinkKind, link: &Link) -> Option<&'a Link> {
        let (namesakes, environment) = (self.0.get(link.name.as_str())?, link.environment());
        namesakes.iter().copied().find(|other| other.kind == kind && other.environment().may_be(&environment))
    }

    /// Whether nothing here stands for `link`, whichever stack it is in.
    pub fn lacks(&self, link: &Link) -> bool {
        self.find(link.kind, link).is_none()
    }
}

/// The name of an `Output` link, and of each `Read` of that output.
pub fn output_link_name(stack: impl Display, output: impl Display) -> String {
    format!("{stack}.{output}")
}

/// Starts the name of a key's links. No stack's name holds a colon, so it starts no output's.
pub const KEY_PREFIX: &str = "ssm:";

pub fn key_link_name(key: &Value) -> Value {
    Value::concat([Value::literal(KEY_PREFIX), key.clone()])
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

    pub fn key_type(&self) -> Option<KeyType> {
        KeyType::parse(self.link.value.as_deref()?)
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
    /// They are sorted by kind and name, so that looking one up does not read the others.
    links: Vec<Foreign>,
    pub pending: Vec<Pending>,
    /// The target branch no longer has these exports, outputs and keys. One is `certain` if it surely goes at a deploy.
    pub dropped_by_target: Vec<Link>,
}

impl Outside {
    pub fn new(mut links: Vec<Foreign>) -> Self {
        links.sort_by(|one, other| (one.link.kind, &one.link.name).cmp(&(other.link.kind, &other.link.name)));
        Self { links, ..Self::default() }
    }

    pub fn links(&self) -> &[Foreign] {
        &self.links
    }

    /// The links of a kind with this name, in any environment.
    pub fn named(&self, kind: LinkKind, name: &str) -> &[Foreign] {
        let order = |foreign: &Foreign| (foreign.link.kind, foreign.link.name.as_str()).cmp(&(kind, name));
        let rest = &self.links[self.links.partition_point(|foreign| order(foreign).is_lt())..];
        &rest[..rest.partition_point(|foreign| order(foreign).is_eq())]
    }

    /// The links of a kind with this name, in the environment of `stack`.
    pub fn matching(&self, kind: LinkKind, name: &Value, stack: &Stack) -> Vec<(&Foreign, Match)> {
        let named = name.text().into_iter().flat_map(|name| self.named(kind, name));
        let rated = named.filter_map(|foreign| {
            let (ours, theirs) = (stack.environment(), foreign.link.environment());
            // Two repositories that state no account may well deploy to two.
            let is_same = theirs == *ours && (theirs.is_known() || foreign.origin == Origin::TargetBranch);
            theirs.may_be(ours).then(|| (foreign, Match::certain_if(is_same && foreign.link.certain)))
        });
        rated.collect()
    }

    /// The reads of an output or a key of `provider` by stacks that `head` does not describe.
    pub fn foreign_reads(&self, name: &Value, provider: &Stack, head: &Estate) -> Vec<(&Foreign, Match)> {
        let mut reads = self.matching(LinkKind::Read, name, provider);
        // What the target branch has gained since the base is in neither side, whichever stack it is in.
        reads.retain(|(read, _)| {
            read.origin == Origin::TargetBranch || !head.stacks_named(&read.link.stack).any(|own| read.is_of(own))
        });
        reads
    }
}
