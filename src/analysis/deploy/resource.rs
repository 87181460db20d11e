//! One resource of one side, with what AWS's schema says of its type.

use std::rc::Rc;
use std::sync::Arc;

use super::change::{Cause, Certainty, Change};
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::{Stack, Symbol, Value};
use crate::analysis::schema::{self, ResourceType, Shape};
use crate::analysis::seams::Estate;
use crate::analysis::template::Node;

#[derive(Clone, Copy)]
pub(super) struct Resource<'a> {
    estate: &'a Estate,
    pub stack: &'a Arc<Stack>,
    pub node: Node<'a>,
    pub type_name: &'a str,
    pub schema: Option<&'static ResourceType>,
    properties: Option<Node<'a>>,
}

impl<'a> Resource<'a> {
    pub fn find(estate: &'a Estate, stack: &str, id: &str) -> Option<Self> {
        let stack = estate.stack(stack)?;
        let node = stack.scope.resource(id)?;
        let type_name = node.text_at("Type")?;
        // What a custom resource or an unseen nested stack returns is up to its code.
        let is_opaque = type_name == "AWS::CloudFormation::CustomResource" || schema::is_nested_stack(type_name);
        let schema = schema::resource_type(type_name).filter(|_| !is_opaque);
        Some(Self { estate, stack, node, type_name, schema, properties: node.get("Properties") })
    }

    /// The top-level property that a path of the schema table starts with. SAM takes it from `Globals` where the
    /// resource has none.
    pub fn property_node(self, path: &str) -> Option<Node<'a>> {
        let name = path.split_once('/').map_or(path, |(name, _)| name);
        let global =
            || self.stack.document().entry("Globals", self.type_name.strip_prefix("AWS::Serverless::")?)?.get(name);
        self.properties.and_then(|properties| properties.get(name)).or_else(global)
    }

    /// The value at a path of the schema table.
    pub fn property(self, path: &str) -> Budgeted<Value> {
        Ok(match (self.property_node(path), self.properties) {
            (Some(node), _) => follow(&self.estate.evaluator(self.stack).eval(node)?, path.split('/').skip(1)),
            (None, Some(properties)) if properties.call().is_some() || properties.get("Fn::Transform").is_some() => {
                Value::unknown()
            }
            _ => Value::Absent,
        })
    }

    pub fn all_properties(self) -> Budgeted<Value> {
        self.properties.map_or(Ok(Value::Absent), |node| self.estate.evaluator(self.stack).eval(node))
    }

    /// The name that the template gives the resource.
    pub fn given_name(self) -> Budgeted<Option<Value>> {
        let Some(property) = self.schema.and_then(|schema| schema.named_by) else { return Ok(None) };
        Ok(Some(self.property(property)?).filter(|name| *name != Value::Absent))
    }

    /// Whether no other resource has the same value for this attribute.
    pub fn is_identified_by(self, attribute: &str) -> bool {
        const ADDRESSES: [&str; 10] =
            ["Arn", "ARN", "Url", "URL", "Uri", "DomainName", "DNSName", "DnsName", "Address", "Endpoint"];
        let noun = attribute.strip_suffix("Id").or(attribute.strip_suffix("Name"));
        let is_own_id = noun.is_some_and(|noun| self.type_name.ends_with(noun));
        let is_address = ADDRESSES.iter().any(|ending| attribute.ends_with(ending));
        let is_setting = self.property_node(attribute).is_some() || attribute.contains("HostedZone");
        self.schema.is_some_and(|schema| schema.identifier() == attribute || !is_setting && (is_own_id || is_address))
    }

    /// Names a node of this resource as the cause of a change, unless the change has an earlier cause.
    pub fn blamed(self, change: Change, node: Node<'_>, sentence: impl FnOnce() -> String) -> Change {
        let own = || Rc::new(Cause { sentence: sentence(), stack: self.stack.clone(), node: node.id() });
        let cause = change.cause.or_else(|| (change.certainty > Certainty::Unjudged).then(own));
        Change { certainty: change.certainty, cause }
    }
}

fn follow<'p>(value: &Value, mut steps: impl Iterator<Item = &'p str> + Clone) -> Value {
    match (steps.next(), value) {
        (Some("*"), Value::List(items)) => {
            let found = items.iter().map(|item| follow(item, steps.clone()));
            let found: Vec<_> = found.filter(|inner| *inner != Value::Absent).collect();
            if found.is_empty() { Value::Absent } else { Value::List(found.into()) }
        }
        (Some(key), Value::Map(_)) => value.field(key).map_or(Value::Absent, |inner| follow(inner, steps)),
        (Some(_), Value::Symbol(_)) => Value::call("part", vec![value.clone()], Shape::Any),
        _ => value.clone(),
    }
}

/// For an attribute that only repeats a property, such as a bucket's given name, that property's value.
pub(super) fn repeated_property(estate: &Estate, value: &Value) -> Budgeted<Option<Value>> {
    let Some(Symbol::Attribute { stack, resource, attribute, .. }) = value.symbol() else { return Ok(None) };
    let resource = Resource::find(estate, stack, resource).filter(|resource| resource.schema.is_some());
    let property = resource.map(|resource| resource.property(attribute)).transpose()?;
    Ok(property.filter(|property| !property.outcomes().contains(&&Value::Absent)))
}
