//! Evaluates a root stack and all that it nests.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;

use super::bind::{Caller, Instance};
use super::expression::{Evaluator, RECORD_COST, is_open};
use super::failure::Failure;
use super::logic::Logic;
use super::nesting::{NestedProperties, template_path};
use super::scope::{Scope, ValuesByName};
use super::stack::{Child, Nesting, Output, Stack};
use super::survey::survey;
use super::value::{Symbol, Value};
use crate::analysis::assembly::Root;
use crate::analysis::budget::{Budget, Budgeted};
use crate::analysis::error::InputError;
use crate::analysis::template::{Kind, Node, NodeId};
use crate::analysis::{limits, schema};

/// Transforms that leave outputs and parameters as they are written.
const TAME_TRANSFORMS: [&str; 5] = [
    "AWS::Serverless",
    "AWS::LanguageExtensions",
    "AWS::SecretsManager",
    "AWS::CodeDeployBlueGreen",
    "AWS::ServiceCatalog",
];

pub fn evaluate(root: Root, budget: &Budget) -> Result<Arc<Stack>, InputError> {
    let root = Arc::new(root);
    let mut evaluation = Evaluation { budget, open_templates: Vec::new(), nested_stacks: 0 };
    evaluation.stack(Instance::of_root(&root)).map_err(|failure| match failure {
        Failure::Input(error) => error,
        limit => root.refusal(limit),
    })
}

/// The walk over one root's stacks. It recurses once for each level of nesting.
struct Evaluation<'a> {
    budget: &'a Budget,
    /// The paths of the templates from the root's to the present one.
    open_templates: Vec<String>,
    /// How many nested stacks have been met so far.
    nested_stacks: usize,
}

impl Evaluation<'_> {
    fn stack(&mut self, instance: Instance<'_>) -> Result<Arc<Stack>, Failure> {
        let (mut scope, condition_cycles) = instance.bind(self.budget)?;
        let document = scope.document.clone();
        let (mut nested_resources, mut custom_resources) = (Vec::new(), Vec::new());
        for resource in document.section("Resources") {
            match resource.text_at("Type") {
                Some(name) if schema::is_nested_stack(name) => nested_resources.push(resource),
                Some(name) if name.starts_with("Custom::") => custom_resources.push(resource.id()),
                _ => {}
            }
        }
        self.open_templates.push(document.source.path.clone());
        let nestings = self.nestings(&mut scope, &nested_resources)?;
        self.open_templates.pop();

        let evaluator = Evaluator { scope: &scope, budget: self.budget };
        let outputs = document.section("Outputs").filter_map(|node| output(evaluator, node).transpose());
        let outputs = outputs.collect::<Budgeted<Vec<_>>>()?;
        let (survey, top) = (survey(evaluator)?, document.root());
        let mut rewritten = Vec::new();
        if !survey.unexpanded.is_empty() {
            find_rewritten(top, &mut rewritten);
        }
        let sections = ["Parameters", "Resources", "Outputs"].into_iter();
        Ok(Arc::new(Stack {
            name: format!("{}{}", scope.root.label, &scope.key[scope.root.key.len()..]),
            output_indexes: outputs.iter().enumerate().map(|(index, output)| (output.id.clone(), index)).collect(),
            outputs,
            survey,
            nestings,
            custom_resources,
            condition_cycles,
            macro_name: macro_name(top),
            has_oversized_value: scope.overflowed.load(Ordering::Relaxed),
            rewritten,
            open_sections: sections.filter(|section| top.get(section).is_some_and(is_open)).collect(),
            scope,
        }))
    }

    /// Evaluates each nested stack after the siblings whose outputs it is passed. Such a chain can be as long as the
    /// template, so it is followed with a list and not by recursion.
    fn nestings(&mut self, scope: &mut Scope, resources: &[Node<'_>]) -> Result<Vec<Nesting>, Failure> {
        let mut unvisited: HashMap<_, _> = resources.iter().map(|resource| (resource.key(), *resource)).collect();
        let mut pending: Vec<_> = resources.iter().rev().copied().collect();
        let mut nestings = Vec::new();
        while let Some(resource) = pending.pop() {
            let evaluator = Evaluator { scope, budget: self.budget };
            let is_first_visit = unvisited.remove(resource.key()).is_some();
            let guard = evaluator.guard(resource)?;
            if guard.is_false() || scope.nested_outputs.contains_key(resource.key()) {
                continue;
            }
            self.budget.spend(RECORD_COST)?;
            self.nested_stacks += usize::from(is_first_visit);
            let is_past_limit =
                self.nested_stacks > limits::NESTED_STACKS || self.open_templates.len() > limits::NESTING_DEPTH;
            let (child, passed, may_pass_more) = if is_first_visit && is_past_limit {
                (Child::PastLimit, Vec::new(), true)
            } else {
                let properties = NestedProperties::of(evaluator, resource)?;
                let awaited: Vec<_> = outputs_read(scope, &properties).filter_map(|id| unvisited.get(id)).collect();
                if !awaited.is_empty() {
                    pending.push(resource);
                    pending.extend(awaited.into_iter().rev());
                    continue;
                }
                (self.child(scope, resource, &guard, &properties)?, properties.passed, properties.may_pass_more)
            };
            let nesting = Nesting { resource: resource.id(), guard, passed, may_pass_more, child };
            let outputs = nesting.stack().map(|child| visible_outputs(child)).unwrap_or_default();
            scope.nested_outputs.insert(resource.key().into(), outputs);
            nestings.push(nesting);
        }
        nestings.sort_by_key(|nesting| nesting.resource);
        Ok(nestings)
    }

    fn child(
        &mut self,
        parent: &Scope,
        resource: Node<'_>,
        guard: &Logic,
        properties: &NestedProperties,
    ) -> Result<Child, Failure> {
        let Some(path) = template_path(parent, resource, &properties.url) else {
            return Ok(Child::Absent(properties.url.to_string()));
        };
        // A template may nest itself under a condition that ends the recursion. It is then followed to that end.
        if self.open_templates.contains(&path) && (resource.get("Condition").is_none() || !guard.is_true()) {
            return Ok(Child::Circular);
        }
        let child = self.stack(Instance {
            root: &parent.root,
            key: format!("{}/{}", parent.key, resource.key()).into(),
            document: parent.root.artifact.template(&path)?,
            guard: parent.guard.and(guard),
            caller: Caller::Parent { passed: &properties.passed, may_pass_more: properties.may_pass_more },
        });
        child.map(Child::Present)
    }
}

/// The logical ids of the siblings whose outputs are still symbols in a nested stack's properties.
fn outputs_read<'a>(scope: &Scope, properties: &'a NestedProperties) -> impl Iterator<Item = &'a str> + use<'a> {
    let mut ids = Vec::new();
    for value in properties.passed.iter().map(|passed| &passed.value).chain([&properties.url]) {
        value.any(&mut |inner| {
            if let Some(Symbol::Attribute { stack, resource, attribute, .. }) = inner.symbol()
                && *stack == scope.key
                && attribute.starts_with("Outputs.")
            {
                ids.push(&**resource);
            }
            false
        });
    }
    ids.into_iter()
}

/// The outputs that no macro may rewrite.
fn visible_outputs(stack: &Stack) -> ValuesByName {
    let visible = stack.outputs.iter().filter(|output| !stack.may_rewrite(output.node));
    visible.map(|output| (output.id.clone(), output.value.clone())).collect()
}

/// Gives none for an output whose condition is false.
fn output(evaluator: Evaluator<'_>, node: Node<'_>) -> Budgeted<Option<Output>> {
    let guard = evaluator.scope.guard.and(&evaluator.guard(node)?);
    if guard.is_false() {
        return Ok(None);
    }
    evaluator.budget.spend(RECORD_COST)?;
    let field = |key| node.get(key).map(|field| evaluator.eval(field)).transpose();
    let value = field("Value")?.unwrap_or_else(Value::unknown);
    let export = match field("Export")? {
        None if is_open(node) => Some(Value::unknown()),
        None | Some(Value::Absent) => None,
        Some(export @ Value::Map(_)) => Some(export.field("Name").cloned().unwrap_or_else(|| Value::literal(""))),
        Some(_) => Some(Value::unknown()),
    };
    Ok(Some(Output { id: node.key().into(), node: node.id(), guard, value, export }))
}

/// A macro gets the map that holds its `Fn::Transform`. An include only adds to that map.
fn find_rewritten(node: Node<'_>, found: &mut Vec<NodeId>) {
    match node.get("Fn::Transform") {
        Some(call) if call.text_at("Name") != Some("AWS::Include") => found.push(node.id()),
        _ => node.children().filter(|child| child.is_dynamic()).for_each(|child| find_rewritten(child, found)),
    }
}

fn macro_name(root: Node<'_>) -> Option<String> {
    let declared =
        root.get("Transform").or_else(|| root.get("Fn::Transform")).filter(|node| node.kind() != Kind::Null)?;
    let transforms: Vec<_> = if declared.kind() == Kind::List { declared.children().collect() } else { vec![declared] };
    let mut names =
        transforms.into_iter().map(|entry| entry.text().or_else(|| entry.text_at("Name")).unwrap_or("unnamed"));
    names.find(|name| !TAME_TRANSFORMS.iter().any(|tame| name.starts_with(tame))).map(str::to_owned)
}
