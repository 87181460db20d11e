//! Nested stacks: which template each has, and what it is passed.

use std::cell::Cell;
use std::rc::Rc;

use super::scope::is_open;
use super::stack::{Given, RECORD_FUEL, bind};
use super::{Fuel, Logic, Scope, Stack, Value};
use crate::analysis::assembly::{Root, nested_template};
use crate::analysis::bundle::{join_path, split_path};
use crate::analysis::template::{Kind, Node, NodeId};
use crate::analysis::{InputError, limits, schema};

/// Rain copies such a file into the template that names it. It looks like a template, and is never deployed.
const RAIN_MODULE: &str = "Rain::Module";
/// Siblings that read each other's outputs are evaluated inside one another; this bounds the recursion.
const MOST_IN_PROGRESS: usize = 520;

/// What a stack inherits from those around it.
#[derive(Debug, Clone)]
pub struct Lineage {
    pub fuel: Rc<Fuel>,
    /// When this stack exists.
    pub guard: Logic,
    /// The templates from the root's to this one.
    paths: Vec<String>,
    /// Nested stacks under the root: how many were begun, and how many of those are not finished.
    counts: Rc<Cell<(usize, usize)>>,
}

impl Lineage {
    pub fn of(root: &Root, fuel: &Rc<Fuel>) -> Self {
        Self { fuel: fuel.clone(), guard: Logic::TRUE, paths: vec![root.path().to_owned()], counts: Rc::default() }
    }
}

#[derive(Debug)]
pub struct Nesting {
    pub resource: NodeId,
    pub guard: Logic,
    pub passed: Vec<Passed>,
    /// More may be passed than `passed` shows.
    pub open: bool,
    pub child: Child,
}

#[derive(Debug)]
pub struct Passed {
    pub name: Rc<str>,
    pub node: NodeId,
    pub value: Value,
}

#[derive(Debug)]
pub enum Child {
    Present(Rc<Stack>),
    /// The URL, which leads to no file of the artifact.
    Absent(String),
    Broken(InputError),
    /// Its template is that of a stack around it.
    Circular,
    PastLimit,
}

/// The templates that a root's template nests under any condition.
pub fn nested_paths(root: &Root, fuel: &Rc<Fuel>) -> Vec<String> {
    let text = &root.document.source.text;
    if !["AWS::CloudFormation::Stack", "AWS::Serverless::Application", RAIN_MODULE].iter().any(|it| text.contains(it)) {
        return Vec::new();
    }
    let mut lineage = Lineage::of(root, fuel);
    lineage.counts = Rc::new(Cell::new((limits::NESTED_STACKS, 0)));
    let Ok((scope, _)) = bind(&Rc::new(root.clone()), root.key.clone(), root.document.clone(), Given::Config, lineage)
    else {
        return Vec::new();
    };
    let paths = scope.nested_resources().flat_map(|resource| {
        let url = scope.template_url(resource);
        url.outcomes().into_iter().filter_map(|url| scope.template_path(resource, url)).collect::<Vec<_>>()
    });
    let modules = root.document.section("Resources").filter_map(|it| it.get("Type")?.text_at(RAIN_MODULE));
    paths.chain(modules.filter_map(|module| join_path(split_path(root.path()).0, module))).collect()
}

impl Scope {
    pub(super) fn nested_resources(&self) -> impl Iterator<Item = Node<'_>> {
        self.document.section("Resources").filter(|it| it.text_at("Type").is_some_and(schema::is_nested_stack))
    }

    fn template_url(&self, resource: Node<'_>) -> Value {
        let url = resource.get("Properties").and_then(|it| it.get("TemplateURL").or_else(|| it.get("Location")));
        url.map_or_else(Value::unknown, |url| self.eval(url))
    }

    fn template_path(&self, resource: Node<'_>, url: &Value) -> Option<String> {
        nested_template(&self.root.artifact, &self.document.source.path, resource, &url.to_string())
    }

    /// None for a resource that is not created, or whose parameters depend on its own outputs.
    pub fn nesting(&self, id: &str) -> Option<Rc<Nesting>> {
        if let Some(known) = self.nestings.borrow().get(id) {
            return known.clone();
        }
        let resource = self.resource(id).filter(|it| it.text_at("Type").is_some_and(schema::is_nested_stack))?;
        let guard = Some(self.guard(resource)).filter(|guard| !guard.is_false())?;
        self.nestings.borrow_mut().insert(id.into(), None);
        let counts = &self.lineage.counts;
        let (begun, in_progress) = counts.get();
        counts.set((begun + 1, in_progress + 1));
        let within_limits = begun < limits::NESTED_STACKS
            && in_progress < MOST_IN_PROGRESS
            && self.lineage.paths.len() <= limits::NESTING_DEPTH;
        let mut nesting =
            Nesting { resource: resource.id(), guard, passed: Vec::new(), open: true, child: Child::PastLimit };
        if self.lineage.fuel.burn(RECORD_FUEL) && within_limits {
            let properties = resource.get("Properties");
            let parameters = properties.and_then(|it| it.get("Parameters"));
            nesting.open = properties.is_some_and(is_open);
            parameters.into_iter().for_each(|node| self.pass(node, &mut nesting));
            nesting.child = self.child(resource, &nesting);
        }
        counts.set((counts.get().0, in_progress));
        let nesting = Some(Rc::new(nesting));
        self.nestings.borrow_mut().insert(id.into(), nesting.clone());
        nesting
    }

    fn pass(&self, parameters: Node<'_>, nesting: &mut Nesting) {
        if let Some(("Fn::If", argument)) = parameters.call()
            && let Some([condition, then, otherwise]) = argument.tuple()
            && let Logic::Known(holds) = self.condition(condition)
        {
            return self.pass(if holds { then } else { otherwise }, nesting);
        }
        if parameters.call().is_some() {
            nesting.open |= self.eval(parameters) != Value::Absent;
            return;
        }
        nesting.open |= is_open(parameters) || !matches!(parameters.kind(), Kind::Map | Kind::Null);
        let entries =
            parameters.children().filter(|it| parameters.kind() == Kind::Map && !it.key().starts_with("Fn::"));
        let passed = entries.map(|node| Passed { name: node.key().into(), node: node.id(), value: self.eval(node) });
        nesting.passed.extend(passed.filter(|passed| passed.value != Value::Absent));
    }

    fn child(&self, resource: Node<'_>, nesting: &Nesting) -> Child {
        let url = self.template_url(resource);
        let Some(path) = self.template_path(resource, &url) else { return Child::Absent(url.to_string()) };
        // A template may nest itself under a condition that ends the recursion, and then it is counted out.
        if self.lineage.paths.contains(&path) && (resource.get("Condition").is_none() || !nesting.guard.is_true()) {
            return Child::Circular;
        }
        let mut lineage = Lineage { guard: self.lineage.guard.and(&nesting.guard), ..self.lineage.clone() };
        lineage.paths.push(path.clone());
        let key = format!("{}/{}", self.key, resource.key()).into();
        let child = self.root.artifact.template(&path);
        let child = child.and_then(|document| Stack::new(&self.root, key, document, Given::Parent(nesting), lineage));
        if child.is_err() {
            // The review is refused, so no other stack is worth evaluating.
            self.lineage.fuel.burn(usize::MAX);
        }
        child.map_or_else(Child::Broken, |child| Child::Present(Rc::new(child)))
    }
}
