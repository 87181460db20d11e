//! A stack: its template evaluated, with the stacks that it nests.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;

use super::nesting::{Child, Lineage, Nesting};
use super::scope::{is_open, scalar};
use super::survey::{self, Survey};
use super::{Fuel, Logic, ParameterType, Piece, Scope, Symbol, Value, foreach, pieces};
use crate::analysis::InputError;
use crate::analysis::assembly::{Environment, Root};
use crate::analysis::limits::VALUE_WEIGHT;
use crate::analysis::schema::Shape;
use crate::analysis::template::{Document, Kind, Node, NodeId, Overflow};

/// Transforms that leave outputs and parameters as they are written.
const TAME_TRANSFORMS: [&str; 5] = [
    "AWS::Serverless",
    "AWS::LanguageExtensions",
    "AWS::SecretsManager",
    "AWS::CodeDeployBlueGreen",
    "AWS::ServiceCatalog",
];

/// What a stack, and each thing listed for it, costs in fuel.
const STACK_FUEL: usize = 4096;
pub(super) const RECORD_FUEL: usize = 256;

#[derive(Debug)]
pub struct Stack {
    pub scope: Scope,
    /// As reports show it.
    pub name: String,
    /// Without those whose condition is false.
    pub outputs: Vec<Output>,
    output_places: HashMap<Rc<str>, usize>,
    pub survey: Survey,
    pub nestings: Vec<Rc<Nesting>>,
    /// Resources of a `Custom::` type.
    pub custom_resources: Vec<NodeId>,
    /// Conditions that depend on themselves.
    pub circles: Vec<Vec<NodeId>>,
    /// A macro that may rewrite the whole template.
    pub macro_name: Option<String>,
    /// The outermost maps that hold a macro's `Fn::Transform`, in the order of the text.
    rewritten: Vec<NodeId>,
    /// The sections to which an include or a loop may add entries.
    open_sections: Vec<&'static str>,
}

#[derive(Debug)]
pub struct Output {
    pub id: Rc<str>,
    pub node: NodeId,
    /// When the output exists, its stack included.
    pub guard: Logic,
    pub value: Value,
    pub export: Option<Value>,
}

/// Who gives a stack its parameters.
#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    Config,
    Parent(&'a Nesting),
}

/// Binds parameters, expands loops and decides conditions.
pub(super) fn bind(
    root: &Rc<Root>,
    key: Rc<str>,
    document: Rc<Document>,
    given: Given<'_>,
    lineage: Lineage,
) -> Result<(Scope, Vec<Vec<NodeId>>), InputError> {
    let passed: HashMap<&str, &Value> = match given {
        Given::Config => HashMap::default(),
        Given::Parent(nesting) => nesting.passed.iter().map(|passed| (&*passed.name, &passed.value)).collect(),
    };
    let parameters = document.section("Parameters").map(|declaration| {
        let name: Rc<str> = declaration.key().into();
        let declared = declaration.text_at("Type").and_then(ParameterType::parse);
        let default = declaration.get("Default").filter(|it| it.text().is_some()).map(scalar);
        let value = match (given, passed.get(&*name)) {
            (Given::Config, _) => {
                let stored = root.stored.get(&*name).filter(|_| root.reuses_stored);
                let default = default.filter(|_| !root.passed_unseen.contains(&*name));
                root.parameters.get(&*name).or(stored).map(|text| Value::written(text)).or(default)
            }
            (Given::Parent(_), Some(value)) => or_default(value, default.as_ref()),
            (Given::Parent(nesting), None) => default.filter(|_| !nesting.open),
        };
        let shape = declared.map_or(Shape::Any, ParameterType::shape);
        let unset = || Symbol::Parameter { stack: key.clone(), name: name.clone(), shape }.into();
        let value = match declared.zip(value) {
            // Splitting it would only make it larger, and a reference to it is past the limit either way.
            Some((_, value)) if value.weight(VALUE_WEIGHT) > VALUE_WEIGHT || !lineage.fuel.burn(0) => value,
            Some((declared, value)) => declared.typed(value),
            None => unset(),
        };
        lineage.fuel.burn(RECORD_FUEL + 2 * value.weight(usize::MAX));
        (name, value)
    });
    let mut scope = Scope {
        parameters: parameters.collect(),
        key,
        root: root.clone(),
        document: document.clone(),
        lineage,
        conditions: RefCell::default(),
        nestings: RefCell::default(),
        overflowed: Cell::new(false),
    };
    let refuse = |limit: Overflow| InputError::new(&document.source.path, limit).within(&root.artifact.bundle.name);
    document.warm();
    if document.root().get("Transform").is_some() && foreach::has_loops(&document) {
        // A collection may depend on conditions, and conditions may be written as loops.
        scope.decide_conditions();
        scope.document = Rc::new(foreach::expand(&scope).map_err(refuse)?);
    }
    if let Some(patch) = root.patches.get(&scope.key) {
        scope.document = Rc::new(patch.apply(&scope.document).map_err(refuse)?);
    }
    scope.nestings.take();
    scope.lineage.fuel.burn(STACK_FUEL + 8 * scope.document.node_count() + scope.document.text_bytes() / 16);
    let circles = scope.decide_conditions();
    Ok((scope, circles))
}

/// What the child gets. None where that is not a string, which is the parent's fault.
fn or_default(passed: &Value, default: Option<&Value>) -> Option<Value> {
    match (passed, passed.symbol()) {
        (Value::Absent, _) => default.cloned(),
        (_, Some(Symbol::Choice { when, then, otherwise })) => {
            Some(Value::choice(when.clone(), or_default(then, default)?, or_default(otherwise, default)?))
        }
        _ => Some(passed.clone()).filter(|value| !matches!(value.shape(), Shape::List | Shape::Map)),
    }
}

impl Stack {
    pub fn of(root: Root, fuel: &Rc<Fuel>) -> Result<Self, InputError> {
        let root = Rc::new(root);
        Self::new(&root, root.key.clone(), root.document.clone(), Given::Config, Lineage::of(&root, fuel))
    }

    pub(super) fn new(
        root: &Rc<Root>,
        key: Rc<str>,
        document: Rc<Document>,
        given: Given<'_>,
        lineage: Lineage,
    ) -> Result<Self, InputError> {
        let (scope, circles) = bind(root, key, document, given, lineage)?;
        let nestings: Vec<_> = scope.nested_resources().filter_map(|resource| scope.nesting(resource.key())).collect();
        if let Some(Child::Broken(error)) =
            nestings.iter().map(|it| &it.child).find(|it| matches!(it, Child::Broken(_)))
        {
            return Err(error.clone());
        }
        let is_custom = |it: &Node<'_>| it.text_at("Type").is_some_and(|name| name.starts_with("Custom::"));
        let custom_resources = scope.document.section("Resources").filter(is_custom).map(Node::id).collect();
        let outputs: Vec<_> = scope.document.section("Outputs").filter_map(|node| output(&scope, node)).collect();
        let (survey, top) = (survey::survey(&scope), scope.document.root());
        let mut rewritten = Vec::new();
        if !survey.unexpanded.is_empty() {
            find_rewritten(top, &mut rewritten);
        }
        let sections = ["Parameters", "Resources", "Outputs"].into_iter();
        Ok(Self {
            rewritten,
            open_sections: sections.filter(|section| top.get(section).is_some_and(is_open)).collect(),
            name: format!("{}{}", root.label, &scope.key[root.key.len()..]),
            output_places: outputs.iter().enumerate().map(|(place, output)| (output.id.clone(), place)).collect(),
            outputs,
            survey,
            nestings,
            custom_resources,
            circles,
            macro_name: macro_name(scope.document.root()),
            scope,
        })
    }

    pub fn key(&self) -> &Rc<str> {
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
        &self.scope.lineage.guard
    }

    pub fn output(&self, id: &str) -> Option<&Output> {
        self.output_places.get(id).map(|place| &self.outputs[*place])
    }

    pub fn children(&self) -> impl Iterator<Item = &Rc<Self>> {
        self.nestings.iter().filter_map(|it| if let Child::Present(child) = &it.child { Some(child) } else { None })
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

    pub fn overflowed(&self) -> bool {
        self.scope.overflowed.get()
    }

    /// Whether a tool wrote the template.
    pub fn is_synthesized(&self) -> bool {
        self.root().cdk().is_some() || self.root().path().contains("cloudformation-template-update-stack")
    }
}

fn output(scope: &Scope, node: Node<'_>) -> Option<Output> {
    let guard = Some(scope.lineage.guard.and(&scope.guard(node))).filter(|guard| !guard.is_false())?;
    scope.lineage.fuel.burn(RECORD_FUEL);
    let value = node.get("Value").map_or_else(Value::unknown, |value| scope.eval(value));
    let export = match node.get("Export").map(|export| scope.eval(export)) {
        None if is_open(node) => Some(Value::unknown()),
        None | Some(Value::Absent) => None,
        Some(export @ Value::Map(_)) => Some(export.field("Name").cloned().unwrap_or(Value::literal(""))),
        Some(_) => Some(Value::unknown()),
    };
    Some(Output { id: node.key().into(), node: node.id(), guard, value, export })
}

/// A macro gets the map that holds its `Fn::Transform`. An include only adds to that map.
fn find_rewritten(node: Node<'_>, found: &mut Vec<NodeId>) {
    match node.get("Fn::Transform") {
        Some(call) if call.text_at("Name") != Some("AWS::Include") => found.push(node.id()),
        _ => node.children().filter(|child| child.is_dynamic()).for_each(|child| find_rewritten(child, found)),
    }
}

fn macro_name(root: Node<'_>) -> Option<String> {
    let declared = root.get("Transform").or_else(|| root.get("Fn::Transform")).filter(|it| it.kind() != Kind::Null)?;
    let transforms: Vec<_> = if declared.kind() == Kind::List { declared.children().collect() } else { vec![declared] };
    let mut names = transforms.into_iter().map(|it| it.text().or_else(|| it.text_at("Name")).unwrap_or("unnamed"));
    names.find(|name| !TAME_TRANSFORMS.iter().any(|tame| name.starts_with(tame))).map(str::to_owned)
}

/// The parameters and resources that a node names, each with the attribute asked for, if any.
pub fn dependencies<'a>(node: Node<'a>) -> BTreeSet<(&'a str, Option<&'a str>)> {
    let dotted = |name: &'a str| name.split_once('.').map_or((name, None), |(id, attribute)| (id, Some(attribute)));
    // An expanded loop leaves names in a `Fn::Sub` without variables.
    let name = |node: Node<'a>| node.text().or_else(|| node.text_at("Fn::Sub").filter(|_| node.key() != "Fn::Sub"));
    let mut found = BTreeSet::new();
    node.walk(&mut |node| match (node.key(), name(node), node.children().next()) {
        ("Ref" | "Fn::GetAtt" | "DependsOn", Some(name), _) => drop(found.insert(dotted(name))),
        ("DependsOn", None, _) => found.extend(node.children().filter_map(name).map(dotted)),
        ("Fn::GetAtt", None, Some(id)) => {
            found.extend(name(id).map(|id| (id, node.children().nth(1).and_then(Node::text))))
        }
        ("Fn::Sub", text, first) => {
            let is_local = |name: &str| node.children().nth(1).is_some_and(|variables| variables.get(name).is_some());
            for piece in pieces(text.or(first.and_then(Node::text)).unwrap_or_default()) {
                match piece {
                    Piece::Variable(name) if !is_local(name) => drop(found.insert(dotted(name))),
                    _ => {}
                }
            }
        }
        _ => {}
    });
    found.retain(|(name, _)| !name.starts_with("AWS::"));
    found
}
