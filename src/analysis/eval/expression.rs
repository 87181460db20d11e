//! The value of any expression in a template.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;

use super::functions::{self, Piece};
use super::logic::Logic;
use super::scope::Scope;
use super::value::{LOOKUP, STACK_OUTPUT, Symbol, UNSETTLED, Value};
use crate::analysis::budget::{Budget, Budgeted};
use crate::analysis::limits;
use crate::analysis::schema::Shape;
use crate::analysis::template::{Kind, Node};

/// What a node costs of the evaluation budget, beside the weight of its value.
const NODE_COST: usize = 16;
/// What each thing costs that is listed for a stack, such as an output or an import.
pub(super) const RECORD_COST: usize = 256;

/// It recurses only into the node that it is given, so `limits::DEPTH` bounds its use of the stack.
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub scope: &'a Scope,
    pub budget: &'a Budget,
}

impl Evaluator<'_> {
    pub fn eval(self, node: Node<'_>) -> Budgeted<Value> {
        self.budget.spend(NODE_COST)?;
        let value = match (node.kind(), node.call()) {
            (_, Some((function, argument))) => self.call(function, argument)?.unwrap_or_else(Value::unknown),
            (Kind::Null, _) => Value::Absent,
            (Kind::List, _) => self.list(node)?,
            (Kind::Map, _) if is_open(node) => Value::unknown(),
            (Kind::Map, _) => self.map(node)?,
            _ => scalar(node),
        };
        let weight = value.weight(limits::VALUE_WEIGHT);
        self.budget.spend(weight)?;
        // Each level adds to the weight, so a light value needs no second walk.
        let is_too_deep =
            weight > limits::VALUE_DEPTH * Value::LEAST_WEIGHT && value.is_deeper_than(limits::VALUE_DEPTH);
        Ok(if weight > limits::VALUE_WEIGHT || is_too_deep { self.overflow() } else { value })
    }

    fn overflow(self) -> Value {
        self.scope.overflowed.store(true, Ordering::Relaxed);
        Value::unknown()
    }

    /// CloudFormation drops an item that is `AWS::NoValue`.
    fn list(self, node: Node<'_>) -> Budgeted<Value> {
        let mut items = Vec::new();
        for item in node.children() {
            items.extend(Some(self.eval(item)?).filter(|value| *value != Value::Absent));
        }
        Ok(Value::List(items.into()))
    }

    fn map(self, node: Node<'_>) -> Budgeted<Value> {
        let mut entries: Vec<(Arc<str>, Value)> = Vec::new();
        for entry in node.children() {
            let value = self.eval(entry)?;
            entries.extend((value != Value::Absent).then(|| (entry.key().into(), value)));
        }
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        Ok(Value::Map(entries.into()))
    }

    /// Gives none for a call that is malformed, or whose function is not known here.
    fn call(self, function: &str, argument: Node<'_>) -> Budgeted<Option<Value>> {
        let deferred = |function, shape| Ok(Some(Value::call(function, vec![self.eval(argument)?], shape)));
        match function {
            "Ref" => Ok(self.name(argument)?.map(|name| self.scope.reference(&name))),
            "Fn::GetAtt" => {
                Ok(self.attribute_path(argument)?.map(|(resource, name)| self.scope.attribute(&resource, &name)))
            }
            "Fn::Sub" => self.substitute(argument),
            "Fn::Join" => self.of_two(argument, functions::join),
            "Fn::Split" => {
                let list = self.of_two(argument, functions::split)?;
                // A list of short items takes more memory than its text did.
                self.budget.spend(list.as_ref().map_or(0, |list| list.weight(usize::MAX)))?;
                Ok(list)
            }
            "Fn::Select" => self.of_two(argument, functions::select),
            "Fn::FindInMap" => self.find_in_map(argument),
            "Fn::If" => argument.tuple().map(|arguments| self.choose(arguments)).transpose(),
            "Fn::ImportValue" => Ok(Some(Symbol::Import(self.eval(argument)?).into())),
            "Fn::GetStackOutput" => deferred(STACK_OUTPUT, Shape::String),
            "Fn::GetAZs" => Ok(Some(self.zones(self.eval(argument)?))),
            "Fn::Cidr" => deferred("Fn::Cidr", Shape::List),
            "Fn::Base64" => deferred("Fn::Base64", Shape::String),
            "Fn::ToJsonString" => deferred("Fn::ToJsonString", Shape::String),
            "Fn::Length" => Ok(Some(functions::length(self.eval(argument)?))),
            _ => Ok(None),
        }
    }

    fn of_two(self, argument: Node<'_>, function: fn(Value, Value) -> Value) -> Budgeted<Option<Value>> {
        let Some([first, second]) = argument.tuple() else { return Ok(None) };
        Ok(Some(function(self.eval(first)?, self.eval(second)?)))
    }

    fn choose(self, [condition, then, otherwise]: [Node<'_>; 3]) -> Budgeted<Value> {
        match self.condition(condition)? {
            Logic::Known(holds) => self.eval(if holds { then } else { otherwise }),
            undecided => Ok(Value::choice(undecided, self.eval(then)?, self.eval(otherwise)?)),
        }
    }

    /// For `Fn::GetAZs`, an empty region means the stack's own.
    fn zones(self, region: Value) -> Value {
        let region = Some(region).filter(|region| region.text() != Some("") && *region != Value::Absent);
        Value::call("Fn::GetAZs", vec![region.unwrap_or_else(|| self.scope.reference("AWS::Region"))], Shape::List)
    }

    /// The condition that a node names.
    pub fn condition(self, name: Node<'_>) -> Budgeted<Logic> {
        let name = self.name(name)?.unwrap_or_default();
        Ok(self.scope.conditions.get(&*name).cloned().unwrap_or_else(|| Logic::opaque((&self.scope.key, &name))))
    }

    /// When a resource or an output exists, given that its stack does.
    pub fn guard(self, entry: Node<'_>) -> Budgeted<Logic> {
        entry.get("Condition").map_or(Ok(Logic::TRUE), |name| self.condition(name))
    }

    /// A name in the template. With `AWS::LanguageExtensions` it may be computed.
    fn name<'n>(self, node: Node<'n>) -> Budgeted<Option<Cow<'n, str>>> {
        match node.text() {
            Some(name) => Ok(Some(name.into())),
            None => Ok(self.eval(node)?.text().map(|name| name.to_owned().into())),
        }
    }

    /// The resource and attribute that `Fn::GetAtt` names.
    pub(super) fn attribute_path<'n>(self, argument: Node<'n>) -> Budgeted<Option<(Cow<'n, str>, Cow<'n, str>)>> {
        if let Some([resource, attribute]) = argument.tuple() {
            return Ok(self.name(resource)?.zip(self.name(attribute)?));
        }
        if let Some(dotted) = argument.text() {
            return Ok(dotted.split_once('.').map(|(resource, attribute)| (resource.into(), attribute.into())));
        }
        let steps: Option<Vec<_>> = match argument.kind() {
            Kind::List => argument.children().map(|step| self.name(step)).collect::<Budgeted<_>>()?,
            _ => self.name(argument)?.map(|dotted| vec![dotted]),
        };
        let dotted = steps.unwrap_or_default().join(".");
        Ok(dotted.split_once('.').map(|(resource, name)| (resource.to_owned().into(), name.to_owned().into())))
    }

    fn substitute(self, argument: Node<'_>) -> Budgeted<Option<Value>> {
        let (text, variables) = argument.tuple().map_or((argument, None), |[text, variables]| (text, Some(variables)));
        let Some(text) = self.name(text)? else { return Ok(None) };
        self.budget.spend(text.len() / 16)?;
        let may_have_more = variables.is_some_and(is_open);
        let (mut values, mut evaluated, mut weight) = (Vec::new(), HashMap::<_, Value>::default(), 0);
        for piece in functions::pieces(&text) {
            let value = match piece {
                Piece::Text(text) => Value::literal(text),
                Piece::Variable(name) => match (evaluated.get(name), variables.and_then(|map| map.get(name))) {
                    (Some(value), _) => value.clone(),
                    (None, Some(node)) => evaluated.entry(name).or_insert(self.eval(node)?).clone(),
                    (None, None) if may_have_more => Value::unknown(),
                    (None, None) => self.scope.reference(name),
                },
            };
            weight += value.weight(limits::VALUE_WEIGHT);
            if weight > 2 * limits::VALUE_WEIGHT {
                self.budget.spend(weight)?;
                return Ok(Some(self.overflow()));
            }
            values.push(value);
        }
        let value = Value::concat(values);
        // A dynamic reference may be put together from parts.
        let is_dynamic_reference = value.parts().iter().filter_map(Value::text).any(|text| text.contains("{{resolve:"));
        Ok(Some(if is_dynamic_reference { Value::call(UNSETTLED, vec![value], Shape::String) } else { value }))
    }

    fn find_in_map(self, argument: Node<'_>) -> Budgeted<Option<Value>> {
        let mut arguments = argument.children();
        let keys = arguments.by_ref().take(3).map(|key| self.eval(key)).collect::<Budgeted<Vec<_>>>()?;
        let default = arguments.next().and_then(|options| options.get("DefaultValue"));
        let Some(candidates) = self.mapping_entries(&keys)?.filter(|_| keys.len() == 3) else { return Ok(None) };
        let is_decided = keys.iter().all(|key| key.text().is_some());
        let default = default.filter(|_| !is_decided || candidates.is_empty());
        let mut entries: Vec<(Arc<str>, Value)> = Vec::new();
        for (path, node) in candidates.into_iter().chain(default.map(|node| (String::new(), node))) {
            entries.push((path.into(), self.eval(node)?));
        }
        if entries.iter().all(|(_, value)| *value == entries[0].1) {
            return Ok(entries.pop().map(|(_, value)| value));
        }
        let shape = functions::common_shape(entries.iter().map(|(_, value)| value));
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        Ok(Some(Value::call(LOOKUP, vec![Value::List(keys.into()), Value::Map(entries.into())], shape)))
    }
}

impl<'a> Evaluator<'a> {
    /// The entries of `Mappings` that the keys may pick, each with its path. Gives none if an entry holds a call, so
    /// evaluating one cannot lead back to `Fn::FindInMap`.
    fn mapping_entries(self, keys: &[Value]) -> Budgeted<Option<Vec<(String, Node<'a>)>>> {
        let Some(mappings) = self.scope.document.root().get("Mappings") else { return Ok(None) };
        let mut candidates = vec![(String::new(), mappings)];
        for key in keys {
            let scanned = candidates.iter().filter(|(_, node)| node.is_dynamic() || key.text().is_none());
            self.budget.spend(scanned.map(|(path, node)| node.children().count() * (1 + path.len())).sum())?;
            if candidates.iter().any(|(_, node)| is_open(*node)) {
                return Ok(None);
            }
            let below = |(path, node): &(String, Node<'a>)| {
                let entries: Vec<_> = match key.text() {
                    Some(key) => node.get(key).into_iter().collect(),
                    None => node.children().collect(),
                };
                entries.into_iter().map(|entry| (format!("{path}/{}", entry.key()), entry)).collect::<Vec<_>>()
            };
            candidates = candidates.iter().flat_map(below).collect();
            self.budget.spend(candidates.iter().map(|(path, _)| 32 + path.len()).sum())?;
        }
        Ok(Some(candidates).filter(|candidates| !candidates.iter().any(|(_, node)| node.is_dynamic())))
    }
}

pub(super) fn scalar(node: Node<'_>) -> Value {
    let text = node.text().unwrap_or_default();
    match node.kind() {
        Kind::Ambiguous => Value::call(UNSETTLED, vec![Value::literal(text)], Shape::String),
        _ => Value::written(text),
    }
}

/// Whether a macro, an include or a loop may add entries to a map.
pub(super) fn is_open(node: Node<'_>) -> bool {
    node.is_dynamic() && node.children().any(|entry| entry.is_argument() && entry.key() != "Ref")
}
