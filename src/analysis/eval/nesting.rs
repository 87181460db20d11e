//! What the resource of a nested stack says: which template it has, and what it is passed.

use std::sync::Arc;

use super::bind::Instance;
use super::expression::{Evaluator, is_open};
use super::failure::Failure;
use super::logic::Logic;
use super::scope::Scope;
use super::stack::Passed;
use super::value::Value;
use crate::analysis::assembly::{Root, nested_template};
use crate::analysis::budget::{Budget, Budgeted};
use crate::analysis::files::{join_path, split_path};
use crate::analysis::schema;
use crate::analysis::template::{Kind, Node};

/// Rain copies such a file into the template that names it. It looks like a template, and is never deployed.
const RAIN_MODULE: &str = "Rain::Module";

/// The evaluated properties of a nested stack's resource.
pub(super) struct NestedProperties {
    pub url: Value,
    pub passed: Vec<Passed>,
    pub may_pass_more: bool,
}

impl NestedProperties {
    pub fn of(evaluator: Evaluator<'_>, resource: Node<'_>) -> Budgeted<Self> {
        let properties = resource.get("Properties");
        let url = template_url(evaluator, resource)?;
        let mut evaluated = Self { url, passed: Vec::new(), may_pass_more: properties.is_some_and(is_open) };
        if let Some(parameters) = properties.and_then(|properties| properties.get("Parameters")) {
            evaluated.pass(evaluator, parameters)?;
        }
        Ok(evaluated)
    }

    fn pass(&mut self, evaluator: Evaluator<'_>, parameters: Node<'_>) -> Budgeted<()> {
        if let Some(("Fn::If", argument)) = parameters.call()
            && let Some([condition, then, otherwise]) = argument.tuple()
            && let Logic::Known(holds) = evaluator.condition(condition)?
        {
            return self.pass(evaluator, if holds { then } else { otherwise });
        }
        if parameters.call().is_some() {
            self.may_pass_more |= evaluator.eval(parameters)? != Value::Absent;
            return Ok(());
        }
        self.may_pass_more |= is_open(parameters) || !matches!(parameters.kind(), Kind::Map | Kind::Null);
        let is_parameter = |entry: &Node<'_>| parameters.kind() == Kind::Map && !entry.key().starts_with("Fn::");
        for node in parameters.children().filter(is_parameter) {
            let value = evaluator.eval(node)?;
            self.passed.extend((value != Value::Absent).then(|| Passed {
                name: node.key().into(),
                node: node.id(),
                value,
            }));
        }
        Ok(())
    }
}

fn is_nested_stack(resource: &Node<'_>) -> bool {
    resource.text_at("Type").is_some_and(schema::is_nested_stack)
}

/// SAM's `AWS::Serverless::Application` calls it `Location`.
fn template_url(evaluator: Evaluator<'_>, resource: Node<'_>) -> Budgeted<Value> {
    let url = resource.get("Properties").and_then(|map| map.get("TemplateURL").or_else(|| map.get("Location")));
    url.map_or_else(|| Ok(Value::unknown()), |url| evaluator.eval(url))
}

/// The artifact's file that a URL stands for.
pub(super) fn template_path(scope: &Scope, resource: Node<'_>, url: &Value) -> Option<String> {
    nested_template(&scope.root.artifact, &scope.document.source.path, resource, &url.to_string())
}

/// The templates that a root's template nests under any condition. A template that cannot be evaluated gives none here,
/// and is refused when it is evaluated as a stack.
pub fn nested_paths(root: &Root, budget: &Budget) -> Vec<String> {
    let marks = ["AWS::CloudFormation::Stack", "AWS::Serverless::Application", RAIN_MODULE];
    if !marks.iter().any(|mark| root.document.may_mention(mark)) {
        return Vec::new();
    }
    let nested = || -> Result<Vec<String>, Failure> {
        let (scope, _) = Instance::of_root(&Arc::new(root.clone())).bind(budget)?;
        let mut paths = Vec::new();
        for resource in scope.document.section("Resources").filter(is_nested_stack) {
            let url = template_url(Evaluator { scope: &scope, budget }, resource)?;
            paths.extend(url.outcomes().into_iter().filter_map(|url| template_path(&scope, resource, url)));
        }
        let modules =
            root.document.section("Resources").filter_map(|resource| resource.get("Type")?.text_at(RAIN_MODULE));
        paths.extend(modules.filter_map(|module| join_path(split_path(root.path()).0, module)));
        Ok(paths)
    };
    nested().unwrap_or_default()
}
