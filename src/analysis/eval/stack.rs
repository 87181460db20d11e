//! A stack: its template evaluated, with the stacks that it nests.

use std::sync::Arc;

use foldhash::HashMap;

use super::conditions::ConditionCycle;
use super::logic::Logic;
use super::scope::Scope;
use super::survey::Survey;
use super::value::Value;
use crate::analysis::assembly::{Environment, OutputRead, Root, StackKey};
use crate::analysis::template::{Document, Node, NodeId};

/// It never changes once it is evaluated, so any number of comparisons can share it.
#[derive(Debug)]
pub struct Stack {
    pub scope: Scope,
    /// What reports call it: the root's label, then the logical id of each nested stack on the way here.
    pub name: String,
    /// Outputs whose condition is false are left out.
    pub outputs: Vec<Output>,
    pub(super) output_indexes: HashMap<Arc<str>, usize>,
    pub survey: Survey,
    /// In the order of the template. Nested stacks whose condition is false are left out.
    pub nestings: Vec<Nesting>,
    /// Resources of a `Custom::` type.
    pub custom_resources: Vec<NodeId>,
    pub condition_cycles: Vec<ConditionCycle>,
    /// A macro that may rewrite the whole template.
    pub macro_name: Option<String>,
    /// Some value went past the limit on size or depth, and counts as unknown.
    pub has_oversized_value: bool,
    /// For a root, the same stacks with no condition decided by a default. It is there only where that may differ.
    pub without_defaults: Option<Arc<Stack>>,
    /// The outermost maps that hold a macro's `Fn::Transform`, in the order of the text.
    pub(super) rewritten: Vec<NodeId>,
    /// The sections to which an include or a loop may add entries.
    pub(super) open_sections: Vec<&'static str>,
}

#[derive(Debug)]
pub struct Output {
    pub id: Arc<str>,
    pub node: NodeId,
    /// When the output exists, its stack included.
    pub guard: Logic,
    pub value: Value,
    /// The name under which it is exported.
    pub export: Option<Value>,
}

/// A resource that is a nested stack or a StackSet.
#[derive(Debug)]
pub struct Nesting {
    pub resource: NodeId,
    /// When the nested stack exists, given that its parent does.
    pub guard: Logic,
    pub passed: Vec<Passed>,
    /// A macro or an include may add to `passed`.
    pub may_pass_more: bool,
    pub is_stack_set: bool,
    /// What a StackSet passes for some of its instances only.
    pub overrides: Vec<Passed>,
    pub child: Child,
}

/// An entry of a nested stack's `Parameters` property.
#[derive(Debug, Clone)]
pub struct Passed {
    pub name: Arc<str>,
    pub node: NodeId,
    pub value: Value,
}

#[derive(Debug)]
pub enum Child {
    Present(Arc<Stack>),
    /// A condition chooses its template. These are those in sight, and they take no part in the estate's links.
    Undecided(Vec<Arc<Stack>>),
    /// The URL leads to no single file of the artifact, though it may mean one of the candidates.
    Absent {
        url: Value,
        /// One value of `url`, with its unknown parts written as in `Fn::Sub`.
        written: String,
        candidates: Vec<String>,
    },
    /// A StackSet's `TemplateBody` is unknown, or does not parse.
    UnreadableBody,
    /// Its template is that of a stack around it.
    Circular,
    PastLimit,
}

impl Nesting {
    pub fn stack(&self) -> Option<&Arc<Stack>> {
        if let Child::Present(child) = &self.child { Some(child) } else { None }
    }

    /// Each stack that it may turn out to be.
    pub fn outcomes(&self) -> &[Arc<Stack>] {
        match &self.child {
            Child::Present(child) => std::slice::from_ref(child),
            Child::Undecided(children) => children,
            _ => &[],
        }
    }
}

impl Stack {
    pub fn key(&self) -> &StackKey {
        &self.scope.key
    }

    pub fn root(&self) -> &Root {
        &self.scope.root
    }

    pub fn is_root(&self) -> bool {
        self.scope.key.len() == self.root().key.len()
    }

    /// The logical ids of the nested stacks that lead from the root to this one.
    pub fn route(&self) -> impl Iterator<Item = &str> {
        self.scope.key[self.root().key.len()..].split('/').skip(1)
    }

    /// Whether this is `outer`, or is nested in it at any depth.
    pub fn is_within(&self, outer: &Self) -> bool {
        self.key().strip_prefix(&**outer.key()).is_some_and(|route| route.is_empty() || route.starts_with('/'))
    }

    pub fn environment(&self) -> &Environment {
        &self.root().environment
    }

    pub fn document(&self) -> &Document {
        &self.scope.document
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        self.scope.document.node(id)
    }

    /// When the stack exists.
    pub fn guard(&self) -> &Logic {
        &self.scope.guard
    }

    pub fn output(&self, id: &str) -> Option<&Output> {
        self.output_indexes.get(id).map(|index| &self.outputs[*index])
    }

    /// The nested stack with this logical id.
    pub fn nesting(&self, id: &str) -> Option<&Nesting> {
        let resource = self.scope.resource(id)?.id();
        self.nestings
            .binary_search_by_key(&resource, |nesting| nesting.resource)
            .ok()
            .map(|index| &self.nestings[index])
    }

    pub fn children(&self) -> impl Iterator<Item = &Arc<Self>> {
        self.nestings.iter().filter_map(Nesting::stack)
    }

    /// The outputs that its deploy tool reads for it.
    pub fn tool_reads(&self) -> &[OutputRead] {
        if self.is_root() { self.root().tool_reads() } else { &[] }
    }

    /// Whether its values may change with no edit to it, since it or its tool reads an output that nothing locks.
    pub fn reads_outputs(&self) -> bool {
        !self.survey.reads.is_empty() || !self.root().tool_reads().is_empty()
    }

    /// Whether a section may have entries that cannot be seen.
    pub fn is_open(&self, section: &str) -> bool {
        self.macro_name.is_some() || self.open_sections.contains(&section)
    }

    /// Whether a macro may turn a node into something else.
    pub fn may_rewrite(&self, node: NodeId) -> bool {
        let before = &self.rewritten[..self.rewritten.partition_point(|map| *map <= node)];
        self.macro_name.is_some() || before.last().is_some_and(|map| self.node(*map).contains(node))
    }

    /// What its author calls a resource: its construct path within its CDK stage, or else its logical id.
    pub fn label_of(&self, id: &str) -> String {
        let Some(cdk) = self.root().cdk() else { return id.to_owned() };
        let stated = self.scope.resource(id).and_then(|resource| resource.get("Metadata")?.text_at("aws:cdk:path"));
        let path = stated.map(str::to_owned).or_else(|| self.root().creation(id, None, None).construct_path);
        let Some(path) = path else { return id.to_owned() };
        let is_named_by_app = |step: &&str| !["Resource", "Default"].contains(step) && !step.ends_with(".NestedStack");
        let steps = cdk.within_stage(&path).split('/').filter(is_named_by_app);
        steps.map(|step| step.trim_end_matches(".NestedStackResource")).collect::<Vec<_>>().join("/")
    }

    pub fn has_same_template(&self, other: &Self) -> bool {
        self.document().root().has_same_text(other.document().root())
    }

    /// Whether the two have the same templates and parameter values, so that deploying one over the other does nothing.
    pub fn has_same_input(&self, other: &Self) -> bool {
        // To an edit of these sections alone, CloudFormation answers that no updates are to be performed. A nested
        // template gets another URL with any edit, which updates its parent.
        let counts = |section: &Node<'_>| {
            !self.is_root() || !["AWSTemplateFormatVersion", "Description", "Metadata"].contains(&section.key())
        };
        let [ours, theirs] = [self, other].map(|stack| stack.document().root());
        let has_twin = |section: Node<'_>| theirs.get(section.key()).is_some_and(|twin| twin.has_same_text(section));
        std::ptr::eq(self, other)
            || ours.children().filter(counts).all(has_twin)
                && ours.children().filter(counts).count() == theirs.children().filter(counts).count()
                && self.scope.parameters == other.scope.parameters
                && self.children().count() == other.children().count()
                && self.children().zip(other.children()).all(|(one, other)| one.has_same_input(other))
    }

    /// The path of its template, or else of its root's, if an earlier commit has lent that.
    pub fn lent_template(&self) -> Option<&str> {
        let lent = &self.root().artifact.bundle.lent_files;
        [&self.document().source.path, self.root().path()].into_iter().find(|path| lent.iter().any(|one| one == path))
    }

    /// Whether a tool wrote the template: CDK, or the Serverless Framework, which gives its output this name.
    pub fn is_synthesized(&self) -> bool {
        self.root().cdk().is_some() || self.root().path().contains("cloudformation-template-update-stack")
    }
}
