//! One walk over a template, along the branches that may be taken, for what it takes from other stacks and for
//! strings and lists in each other's places.

use std::rc::Rc;

use super::stack::RECORD_FUEL;
use super::{Logic, Piece, Scope, Value, pieces};
use crate::analysis::schema::{self, Expected, Shape};
use crate::analysis::template::{Kind, Node, NodeId};

#[derive(Debug, Default)]
pub struct Survey {
    pub imports: Vec<Import>,
    pub reads: Vec<Read>,
    pub nested_reads: Vec<NestedRead>,
    pub mismatches: Vec<Mismatch>,
    /// Includes, macros and loops that were not expanded.
    pub unexpanded: Vec<NodeId>,
}

/// The entry of a top-level section in which something stands.
#[derive(Debug, Clone, Copy)]
pub struct Holder {
    pub section: &'static str,
    pub entry: NodeId,
}

#[derive(Debug)]
pub struct Import {
    pub name: Value,
    pub node: NodeId,
    pub holder: Holder,
    pub guard: Logic,
}

/// A `Fn::GetStackOutput`.
#[derive(Debug)]
pub struct Read {
    pub arguments: Value,
    pub node: NodeId,
    pub holder: Holder,
    pub guard: Logic,
}

/// A `Fn::GetAtt` of `Outputs.X`.
#[derive(Debug)]
pub struct NestedRead {
    pub resource: Rc<str>,
    pub output: Rc<str>,
    pub node: NodeId,
    pub guard: Logic,
}

/// What asks for a string or a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seat {
    Property,
    Argument(&'static str),
    /// A `${variable}` in the text of a `Fn::Sub`.
    Variable,
}

#[derive(Debug)]
pub struct Mismatch {
    pub wanted: Shape,
    /// A parameter, an export, an output id or `Resource.Attribute`.
    pub subject: String,
    pub node: NodeId,
    pub seat: Seat,
    pub guard: Logic,
}

#[derive(Clone, Copy)]
enum Want {
    Property(Expected),
    Argument(&'static str, Shape),
    /// The list that `Fn::Join` joins.
    Joined,
}

const ANYTHING: Want = Want::Property(Expected::ANY);

impl Want {
    fn shape(self) -> Shape {
        match self {
            Self::Property(expected) => expected.shape(),
            Self::Argument(_, shape) => shape,
            Self::Joined => Shape::List,
        }
    }

    fn seat(self) -> Seat {
        match self {
            Self::Property(_) => Seat::Property,
            Self::Argument(function, _) => Seat::Argument(function),
            Self::Joined => Seat::Argument("Fn::Join"),
        }
    }

    fn child(self, parent: Node<'_>, child: Node<'_>) -> Self {
        match (self, parent.kind()) {
            (Self::Property(expected), Kind::List) => Self::Property(expected.item()),
            (Self::Property(expected), _) => Self::Property(expected.field(child.key())),
            (Self::Joined, Kind::List) => Self::Argument("Fn::Join", Shape::String),
            _ => ANYTHING,
        }
    }
}

pub fn survey(scope: &Scope) -> Survey {
    let root = scope.document.root();
    let mut walk = Walk { scope, found: Survey::default(), holder: Holder { section: "", entry: root.id() } };
    for section in ["Parameters", "Mappings"] {
        let entries = root.get(section).into_iter().flat_map(Node::children);
        walk.found.unexpanded.extend(entries.filter(|entry| is_unexpanded(*entry)).map(Node::id));
    }
    for section in ["Conditions", "Globals", "Resources", "Outputs"] {
        for entry in root.get(section).into_iter().flat_map(Node::children) {
            if is_unexpanded(entry) {
                walk.found.unexpanded.push(entry.id());
            } else if entry.is_dynamic() {
                walk.holder = Holder { section, entry: entry.id() };
                walk.entry(entry);
            }
        }
    }
    walk.found
}

fn is_unexpanded(node: Node<'_>) -> bool {
    node.is_argument() && ["Fn::Transform", "Fn::ForEach", "Rain::"].iter().any(|it| node.key().starts_with(it))
}

struct Walk<'a> {
    scope: &'a Scope,
    found: Survey,
    holder: Holder,
}

impl Walk<'_> {
    fn entry(&mut self, entry: Node<'_>) {
        let stack = &self.scope.lineage.guard;
        if self.holder.section == "Conditions" {
            return self.node(entry, ANYTHING, stack);
        }
        let guard = stack.and(&self.scope.guard(entry));
        for part in entry.children().filter(|part| !guard.is_false() && (part.is_dynamic() || is_unexpanded(*part))) {
            let known = (part.key() == "Properties").then(|| entry.text_at("Type").and_then(schema::resource_type));
            self.node(part, known.flatten().map_or(ANYTHING, |known| Want::Property(known.properties())), &guard);
        }
    }

    fn node(&mut self, node: Node<'_>, want: Want, guard: &Logic) {
        if !self.scope.lineage.fuel.burn(0) {
            return;
        }
        if is_unexpanded(node) {
            return self.found.unexpanded.push(node.id());
        }
        if let Some((function, argument)) = node.call() {
            return self.call(node, function, argument, want, guard);
        }
        // A macro among a map's entries may rewrite the others.
        let want = if super::scope::is_open(node) { ANYTHING } else { want };
        for child in node.children().filter(|child| child.is_dynamic() || is_unexpanded(*child)) {
            self.node(child, want.child(node, child), guard);
        }
    }

    fn call(&mut self, node: Node<'_>, function: &str, argument: Node<'_>, want: Want, guard: &Logic) {
        let scope = self.scope;
        match (function, argument.tuple()) {
            ("Ref", _) => self.reference(argument.text().unwrap_or_default(), node, want.shape(), want.seat(), guard),
            ("Fn::GetAtt", _) => {
                if let Some((resource, attribute)) = scope.attribute_path(argument) {
                    self.attribute(&resource, &attribute, node, want.shape(), want.seat(), guard);
                }
            }
            ("Fn::If", _) => {
                let Some([condition, then, otherwise]) = argument.tuple() else { return };
                let condition = scope.condition(condition);
                for (branch, taken) in [(then, guard.and(&condition)), (otherwise, guard.and(&condition.negated()))] {
                    if branch.is_dynamic() && taken.is_possible() {
                        self.node(branch, want, &taken);
                    }
                }
            }
            ("Fn::ImportValue", _) => {
                let name = scope.eval(argument);
                self.expect(Shape::String, || name.to_string(), node, want.shape(), want.seat(), guard);
                scope.lineage.fuel.burn(RECORD_FUEL);
                self.found.imports.push(Import { name, node: node.id(), holder: self.holder, guard: guard.clone() });
                self.node(argument, Want::Argument("Fn::ImportValue", Shape::String), guard);
            }
            ("Fn::GetStackOutput", _) => {
                let arguments = scope.eval(argument);
                let output = || arguments.field("OutputName").map(Value::to_string).unwrap_or_default();
                self.expect(Shape::String, output, node, want.shape(), want.seat(), guard);
                scope.lineage.fuel.burn(RECORD_FUEL);
                self.found.reads.push(Read { arguments, node: node.id(), holder: self.holder, guard: guard.clone() });
                self.node(argument, ANYTHING, guard);
            }
            ("Fn::Sub", Some([text, variables])) => self.substitution(text, Some(variables), guard),
            ("Fn::Sub", None) => self.substitution(argument, None, guard),
            ("Fn::Join", Some([_, list])) => self.node(list, Want::Joined, guard),
            ("Fn::Split", Some([_, text])) => self.node(text, Want::Argument("Fn::Split", Shape::String), guard),
            ("Fn::Select", Some([index, list])) => {
                self.node(index, ANYTHING, guard);
                self.node(list, Want::Argument("Fn::Select", Shape::List), guard);
            }
            _ => self.node(argument, ANYTHING, guard),
        }
    }

    fn substitution(&mut self, text: Node<'_>, variables: Option<Node<'_>>, guard: &Logic) {
        self.node(text, ANYTHING, guard);
        let pieces = pieces(text.text().unwrap_or_default());
        for piece in pieces.into_iter().take_while(|_| self.scope.lineage.fuel.burn(4)) {
            match piece {
                Piece::Variable(name) if variables.is_none_or(|it| it.get(name).is_none()) => {
                    match name.split_once('.') {
                        Some((resource, name)) => {
                            self.attribute(resource, name, text, Shape::String, Seat::Variable, guard)
                        }
                        None => self.reference(name, text, Shape::String, Seat::Variable, guard),
                    }
                }
                _ => {}
            }
        }
        for variable in variables.into_iter().flat_map(Node::children) {
            self.node(variable, Want::Argument("Fn::Sub", Shape::String), guard);
        }
    }

    fn reference(&mut self, name: &str, node: Node<'_>, wanted: Shape, seat: Seat, guard: &Logic) {
        let found = match self.scope.parameter(name) {
            Some(_) => self.scope.document.entry("Parameters", name).and_then(|it| it.text_at("Type")),
            None if name == "AWS::NotificationARNs" => Some("CommaDelimitedList"),
            None => return,
        };
        if let Some(found) = found.and_then(super::ParameterType::parse) {
            self.expect(found.shape(), || name.to_owned(), node, wanted, seat, guard);
        }
    }

    fn attribute(&mut self, resource: &str, name: &str, node: Node<'_>, wanted: Shape, seat: Seat, guard: &Logic) {
        if let Some(output) = name.strip_prefix("Outputs.").filter(|_| self.scope.nesting(resource).is_some()) {
            self.expect(Shape::String, || output.to_owned(), node, wanted, seat, guard);
            self.scope.lineage.fuel.burn(RECORD_FUEL);
            let read =
                NestedRead { resource: resource.into(), output: output.into(), node: node.id(), guard: guard.clone() };
            self.found.nested_reads.push(read);
        } else if wanted == Shape::String
            && let Some(known) = self.scope.resource_type(resource)
        {
            self.expect(known.attribute_shape(name), || format!("{resource}.{name}"), node, wanted, seat, guard);
        }
    }

    fn expect(
        &mut self,
        found: Shape,
        subject: impl Fn() -> String,
        node: Node<'_>,
        wanted: Shape,
        seat: Seat,
        guard: &Logic,
    ) {
        if matches!((found, wanted), (Shape::String, Shape::List) | (Shape::List, Shape::String)) {
            self.scope.lineage.fuel.burn(RECORD_FUEL);
            self.found.mismatches.push(Mismatch {
                wanted,
                subject: subject(),
                node: node.id(),
                seat,
                guard: guard.clone(),
            });
        }
    }
}
