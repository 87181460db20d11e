//! What the names in one template stand for: its parameters, conditions, resources and nested stacks.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use foldhash::HashMap;

use super::logic::Logic;
use super::value::{Symbol, Value};
use crate::analysis::assembly::{Root, StackKey};
use crate::analysis::schema::{self, REF, ResourceType, Shape};
use crate::analysis::template::{Document, Node};

pub(super) type ValuesByName = HashMap<Arc<str>, Value>;

#[derive(Debug)]
pub struct Scope {
    pub key: StackKey,
    pub root: Arc<Root>,
    /// The template, with its loops expanded.
    pub document: Arc<Document>,
    /// When the stack exists.
    pub(super) guard: Logic,
    pub(super) parameters: ValuesByName,
    pub(super) conditions: HashMap<Arc<str>, Logic>,
    /// For each nested stack that may be created, the outputs whose values can be seen.
    pub(super) nested_outputs: HashMap<Arc<str>, ValuesByName>,
    /// Some value went past the limit on size or depth, and counts as unknown.
    pub(super) overflowed: AtomicBool,
}

impl Scope {
    pub fn resource(&self, id: &str) -> Option<Node<'_>> {
        self.document.entry("Resources", id)
    }

    pub fn resource_type(&self, id: &str) -> Option<&'static ResourceType> {
        schema::resource_type(self.resource(id)?.text_at("Type")?)
    }

    pub fn parameter(&self, name: &str) -> Option<&Value> {
        self.parameters.get(name)
    }

    /// The value of a `Ref`.
    pub fn reference(&self, name: &str) -> Value {
        if let Some(value) = self.parameters.get(name) {
            return value.clone();
        }
        let shared = |name| Symbol::Pseudo { name, stack: None }.into();
        let own = |name| Symbol::Pseudo { name, stack: Some(self.key.clone()) }.into();
        let known = |value: Option<&str>, otherwise: Value| value.map_or(otherwise, Value::literal);
        let region = self.root.environment.region.as_deref();
        match name {
            "AWS::NoValue" => Value::Absent,
            "AWS::Region" => known(region, shared("AWS::Region")),
            "AWS::AccountId" => known(self.root.environment.account.as_deref(), shared("AWS::AccountId")),
            "AWS::Partition" => known(region.and_then(partition).map(|(name, _)| name), shared("AWS::Partition")),
            "AWS::URLSuffix" => known(region.and_then(partition).map(|(_, suffix)| suffix), shared("AWS::URLSuffix")),
            // A nested stack's name ends with random letters.
            "AWS::StackName" => {
                known(self.root.name.as_deref().filter(|_| self.key == self.root.key), own("AWS::StackName"))
            }
            "AWS::StackId" => own("AWS::StackId"),
            "AWS::NotificationARNs" => own("AWS::NotificationARNs"),
            _ => match name.split_once('.') {
                // SAM lets `Ref` name what it generates, as in `Function.Version`.
                Some((resource, attribute)) => self.attribute(resource, attribute),
                None => self.attribute(name, REF),
            },
        }
    }

    /// The value of a `Fn::GetAtt`.
    pub fn attribute(&self, resource: &str, attribute: &str) -> Value {
        let declared = self.resource(resource).and_then(|resource| resource.text_at("Type"));
        let symbol = |attribute: &str, shape| {
            Symbol::Attribute { stack: self.key.clone(), resource: resource.into(), attribute: attribute.into(), shape }
                .into()
        };
        if let Some(output) =
            attribute.strip_prefix("Outputs.").filter(|_| declared.is_some_and(schema::is_nested_stack))
        {
            let value = self.nested_outputs.get(resource).and_then(|outputs| outputs.get(output));
            // An output that is no string is the nested stack's finding, and must not cause a second one here.
            let is_wrong = |value: &&Value| value.shape().is_list_or_map() || **value == Value::Absent;
            let value = value.filter(|value| !value.outcomes().iter().any(is_wrong));
            return value.cloned().unwrap_or_else(|| symbol(attribute, Shape::String));
        }
        match declared.and_then(schema::resource_type) {
            Some(known) if attribute == REF || attribute == known.identifier() => {
                symbol(known.identifier(), Shape::String)
            }
            Some(known) => symbol(known.canonical(attribute), known.attribute_shape(attribute)),
            None => symbol(attribute, if attribute == REF && declared.is_some() { Shape::String } else { Shape::Any }),
        }
    }
}

/// A region's partition and URL suffix, where its name tells them.
fn partition(region: &str) -> Option<(&'static str, &'static str)> {
    match region.split('-').collect::<Vec<_>>()[..] {
        ["cn", _, _] => Some(("aws-cn", "amazonaws.com.cn")),
        ["us", "gov", _, _] => Some(("aws-us-gov", "amazonaws.com")),
        [area, _, _] if area.len() == 2 => Some(("aws", "amazonaws.com")),
        _ => None,
    }
}
