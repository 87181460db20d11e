//! One template with its parameters bound, and the value of any expression in it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::functions::{self, Piece};
use super::nesting::{Child, Lineage, Nesting};
use super::{LOOKUP, Logic, STACK_OUTPUT, Symbol, UNSETTLED, Value};
use crate::analysis::assembly::Root;
use crate::analysis::limits;
use crate::analysis::schema::{self, REF, ResourceType, Shape};
use crate::analysis::template::{Document, Kind, Node};

/// How much more work of some kind a side may ask for.
#[derive(Debug)]
pub struct Fuel(Cell<usize>);

impl Fuel {
    pub fn full() -> Rc<Self> {
        Rc::new(Self::new(limits::SIDE_FUEL))
    }

    pub fn new(amount: usize) -> Self {
        Self(Cell::new(amount))
    }

    /// False once there is none left.
    pub fn burn(&self, amount: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(amount));
        self.0.get() > 0
    }
}

#[derive(Debug)]
pub struct Scope {
    /// The root's key, then the logical id of each nested stack on the way here.
    pub key: Rc<str>,
    pub root: Rc<Root>,
    pub document: Rc<Document>,
    pub(super) lineage: Lineage,
    pub(super) parameters: HashMap<Rc<str>, Value>,
    pub(super) conditions: RefCell<HashMap<Rc<str>, Logic>>,
    /// None while the nested stack's own parameters are being evaluated.
    pub(super) nestings: RefCell<HashMap<Rc<str>, Option<Rc<Nesting>>>>,
    /// Some value went past the limit on size, and counts as unknown.
    pub(super) overflowed: Cell<bool>,
}

impl Scope {
    pub fn eval(&self, node: Node<'_>) -> Value {
        if !self.lineage.fuel.burn(16) {
            return Value::unknown();
        }
        let value = match (node.kind(), node.call()) {
            (_, Some((function, argument))) => self.call(function, argument).unwrap_or_else(Value::unknown),
            (Kind::Null, _) => Value::Absent,
            (Kind::List, _) => {
                Value::List(node.children().map(|it| self.eval(it)).filter(|it| *it != Value::Absent).collect())
            }
            (Kind::Map, _) if is_open(node) => Value::unknown(),
            (Kind::Map, _) => {
                let entries = node.children().map(|entry| (Rc::from(entry.key()), self.eval(entry)));
                let mut entries: Vec<(Rc<str>, _)> = entries.filter(|(_, value)| *value != Value::Absent).collect();
                entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
                Value::Map(entries.into())
            }
            _ => scalar(node),
        };
        self.bounded(value)
    }

    fn bounded(&self, value: Value) -> Value {
        let weight = value.weight(limits::VALUE_WEIGHT);
        self.lineage.fuel.burn(weight);
        if weight <= limits::VALUE_WEIGHT {
            return value;
        }
        self.overflowed.set(true);
        Value::unknown()
    }

    /// None for a call that is malformed, or that nothing here can tell about.
    fn call(&self, function: &str, argument: Node<'_>) -> Option<Value> {
        let two = || argument.tuple().map(|[a, b]| (self.eval(a), self.eval(b)));
        let deferred = |function, shape| Value::call(function, vec![self.eval(argument)], shape);
        Some(match function {
            "Ref" => self.reference(&self.name(argument)?),
            "Fn::GetAtt" => self.attribute_path(argument).map(|(resource, name)| self.attribute(&resource, &name))?,
            "Fn::Sub" => self.substitute(argument)?,
            "Fn::Join" => two().map(|(delimiter, list)| functions::join(delimiter, list))?,
            "Fn::Split" => {
                let list = two().map(|(delimiter, text)| functions::split(delimiter, text))?;
                // Short items take more room than they weigh.
                self.lineage.fuel.burn(list.weight(usize::MAX));
                list
            }
            "Fn::Select" => two().map(|(index, list)| functions::select(index, list))?,
            "Fn::FindInMap" => self.find_in_map(argument)?,
            "Fn::If" => {
                let [condition, then, otherwise] = argument.tuple()?;
                match self.condition(condition) {
                    Logic::Known(holds) => self.eval(if holds { then } else { otherwise }),
                    open => Value::choice(open, self.eval(then), self.eval(otherwise)),
                }
            }
            "Fn::ImportValue" => Symbol::Import(self.eval(argument)).into(),
            "Fn::GetStackOutput" => deferred(STACK_OUTPUT, Shape::String),
            "Fn::GetAZs" => {
                let region = Some(self.eval(argument)).filter(|it| it.text() != Some("") && *it != Value::Absent);
                Value::call("Fn::GetAZs", vec![region.unwrap_or_else(|| self.reference("AWS::Region"))], Shape::List)
            }
            "Fn::Cidr" => deferred("Fn::Cidr", Shape::List),
            "Fn::Base64" => deferred("Fn::Base64", Shape::String),
            "Fn::ToJsonString" => deferred("Fn::ToJsonString", Shape::String),
            "Fn::Length" => match self.eval(argument) {
                Value::List(items) => Value::literal(&items.len().to_string()),
                list => Value::call("Fn::Length", vec![list], Shape::String),
            },
            _ => return None,
        })
    }

    /// A name in the template. With the language extensions it may be computed.
    pub fn name<'a>(&self, node: Node<'a>) -> Option<std::borrow::Cow<'a, str>> {
        node.text().map(Into::into).or_else(|| Some(self.eval(node).text()?.to_owned().into()))
    }

    /// The resource and attribute that `Fn::GetAtt` names.
    pub fn attribute_path<'a>(
        &self,
        argument: Node<'a>,
    ) -> Option<(std::borrow::Cow<'a, str>, std::borrow::Cow<'a, str>)> {
        if let Some([resource, attribute]) = argument.tuple() {
            return Some((self.name(resource)?, self.name(attribute)?));
        }
        if let Some(dotted) = argument.text() {
            return dotted.split_once('.').map(|(resource, attribute)| (resource.into(), attribute.into()));
        }
        let steps: Option<Vec<_>> = match argument.kind() {
            Kind::List => argument.children().map(|step| self.name(step)).collect(),
            _ => self.name(argument).map(|dotted| vec![dotted]),
        };
        let dotted = steps?.join(".");
        dotted.split_once('.').map(|(resource, attribute)| (resource.to_owned().into(), attribute.to_owned().into()))
    }

    pub fn resource(&self, id: &str) -> Option<Node<'_>> {
        self.document.entry("Resources", id)
    }

    pub fn resource_type(&self, id: &str) -> Option<&'static ResourceType> {
        schema::resource_type(self.resource(id)?.text_at("Type")?)
    }

    pub fn parameter(&self, name: &str) -> Option<&Value> {
        self.parameters.get(name)
    }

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
            "AWS::Partition" => known(region.and_then(partition).map(|it| it.0), shared("AWS::Partition")),
            "AWS::URLSuffix" => known(region.and_then(partition).map(|it| it.1), shared("AWS::URLSuffix")),
            // A nested stack's name ends with random letters.
            "AWS::StackName" => {
                known(self.root.name.as_deref().filter(|_| self.key == self.root.key), own("AWS::StackName"))
            }
            "AWS::StackId" => own("AWS::StackId"),
            "AWS::NotificationARNs" => own("AWS::NotificationARNs"),
            _ => match name.split_once('.') {
                // SAM's `Function.Version`.
                Some((resource, attribute)) => self.attribute(resource, attribute),
                None => self.attribute(name, REF),
            },
        }
    }

    pub fn attribute(&self, resource: &str, attribute: &str) -> Value {
        let declared = self.resource(resource).and_then(|it| it.text_at("Type"));
        let symbol = |attribute: &str, shape| {
            Symbol::Attribute { stack: self.key.clone(), resource: resource.into(), attribute: attribute.into(), shape }
                .into()
        };
        if let Some(output) =
            attribute.strip_prefix("Outputs.").filter(|_| declared.is_some_and(schema::is_nested_stack))
        {
            let value = self.nesting(resource).and_then(|nesting| match &nesting.child {
                Child::Present(child) => {
                    child.output(output).filter(|it| !child.may_rewrite(it.node)).map(|it| it.value.clone())
                }
                _ => None,
            });
            // Whatever else the child gives is its own fault, and no second one here.
            let is_wrong = |it: &&Value| matches!(it.shape(), Shape::List | Shape::Map) || **it == Value::Absent;
            return value
                .filter(|it| !it.outcomes().iter().any(is_wrong))
                .unwrap_or_else(|| symbol(attribute, Shape::String));
        }
        match declared.and_then(schema::resource_type) {
            Some(known) if attribute == REF || attribute == known.identifier() => {
                symbol(known.identifier(), Shape::String)
            }
            Some(known) => symbol(known.canonical(attribute), known.attribute_shape(attribute)),
            None => symbol(attribute, if attribute == REF && declared.is_some() { Shape::String } else { Shape::Any }),
        }
    }

    fn substitute(&self, argument: Node<'_>) -> Option<Value> {
        let (text, variables) = argument.tuple().map_or((argument, None), |[text, variables]| (text, Some(variables)));
        let mut weight = 0;
        let (mut values, mut known) = (Vec::new(), HashMap::default());
        let (text, open) = (self.name(text)?, variables.is_some_and(is_open));
        self.lineage.fuel.burn(text.len() / 16);
        for piece in functions::pieces(&text) {
            let value = match piece {
                Piece::Text(text) => Value::literal(text),
                Piece::Variable(name) => match variables.and_then(|variables| variables.get(name)) {
                    Some(node) => known.entry(name).or_insert_with(|| self.eval(node)).clone(),
                    None if open => Value::unknown(),
                    None => self.reference(name),
                },
            };
            weight += value.weight(limits::VALUE_WEIGHT);
            if weight > 2 * limits::VALUE_WEIGHT {
                self.lineage.fuel.burn(weight);
                self.overflowed.set(true);
                return None;
            }
            values.push(value);
        }
        Some(settled(Value::concat(values)))
    }

    fn find_in_map(&self, argument: Node<'_>) -> Option<Value> {
        let mut arguments = argument.children();
        let keys: Vec<_> = arguments.by_ref().take(3).map(|key| self.eval(key)).collect();
        let default = arguments.next().and_then(|it| it.get("DefaultValue"));
        // Mappings hold no calls, so evaluating an entry cannot lead back here.
        let mut candidates = vec![(String::new(), self.document.root().get("Mappings")?)];
        for key in &keys {
            let scanned = candidates.iter().filter(|(_, node)| node.is_dynamic() || key.text().is_none());
            let work = scanned.map(|(path, node)| node.children().count() * (1 + path.len())).sum();
            if !self.lineage.fuel.burn(work) || candidates.iter().any(|(_, node)| is_open(*node)) {
                return None;
            }
            let below = |(path, node): &(String, _)| {
                let entries: Vec<Node<'_>> = match key.text() {
                    Some(key) => Node::get(*node, key).into_iter().collect(),
                    None => Node::children(*node).collect(),
                };
                entries.into_iter().map(|entry| (format!("{path}/{}", entry.key()), entry)).collect::<Vec<_>>()
            };
            candidates = candidates.iter().flat_map(below).collect();
            self.lineage.fuel.burn(candidates.iter().map(|(path, _)| 32 + path.len()).sum()).then_some(())?;
        }
        if keys.len() < 3 || candidates.iter().any(|(_, node)| node.is_dynamic()) {
            return None;
        }
        let decided = keys.iter().all(|key| key.text().is_some());
        let default = default.filter(|_| !decided || candidates.is_empty());
        let candidates = candidates.into_iter().chain(default.map(|node| (String::new(), node)));
        let mut entries: Vec<(Rc<str>, _)> = candidates.map(|(path, node)| (path.into(), self.eval(node))).collect();
        if entries.iter().all(|(_, value)| *value == entries[0].1) {
            return entries.pop().map(|(_, value)| value);
        }
        let shape = functions::common_shape(entries.iter().map(|(_, value)| value));
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Some(Value::call(LOOKUP, vec![Value::List(keys.into()), Value::Map(entries.into())], shape))
    }
}

pub(super) fn scalar(node: Node<'_>) -> Value {
    let text = node.text().unwrap_or_default();
    match node.kind() {
        Kind::Ambiguous => Value::call(UNSETTLED, vec![Value::literal(text)], Shape::String),
        _ => Value::written(text),
    }
}

/// A dynamic reference may be put together from parts.
fn settled(value: Value) -> Value {
    match value.parts().iter().filter_map(Value::text).any(|text| text.contains("{{resolve:")) {
        true => Value::call(UNSETTLED, vec![value], Shape::String),
        false => value,
    }
}

/// Whether a macro, an include or a loop may add entries to a map.
pub fn is_open(node: Node<'_>) -> bool {
    node.is_dynamic() && node.children().any(|entry| entry.is_argument() && entry.key() != "Ref")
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
