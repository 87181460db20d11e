//! Whether a value of the base is still the same once the head is deployed.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::Estate;
use crate::analysis::eval::{LOOKUP, STACK_OUTPUT, Stack, Symbol, Value, names};
use crate::analysis::limits;
use crate::analysis::template::NodeId;
use crate::analysis::text::quoted;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Same,
    /// Neither side can be evaluated.
    Unjudged,
    /// It could change, though as a rule it does not.
    Unlikely,
    Possible,
    Different,
}

#[derive(Debug, Clone)]
pub struct Change {
    pub certainty: Certainty,
    pub why: Option<Rc<Why>>,
}

/// The edit at the start of a chain of consequences.
#[derive(Debug)]
pub struct Why {
    pub sentence: String,
    /// The head's stack, and the property or resource to point at.
    pub stack: Rc<Stack>,
    pub node: NodeId,
}

impl Change {
    pub const SAME: Self = Self { certainty: Certainty::Same, why: None };

    pub fn is_same(&self) -> bool {
        self.certainty == Certainty::Same
    }

    pub(super) fn at_most(mut self, limit: Certainty) -> Self {
        self.certainty = self.certainty.min(limit);
        self
    }

    /// The surest of several changes, the first of equals.
    pub(super) fn surest(changes: impl IntoIterator<Item = Self>) -> Self {
        changes.into_iter().fold(Self::SAME, |best, next| if next.certainty > best.certainty { next } else { best })
    }
}

impl From<Certainty> for Change {
    fn from(certainty: Certainty) -> Self {
        Self { certainty, why: None }
    }
}

type Remembered = HashMap<(Rc<str>, Rc<str>, Rc<str>), Change>;

pub struct Comparer<'a> {
    pub base: &'a Estate,
    pub head: &'a Estate,
    /// By stack, resource and attribute.
    pub(super) attributes: RefCell<Remembered>,
    depth: Cell<usize>,
    steps_left: Cell<usize>,
}

impl<'a> Comparer<'a> {
    pub fn new(base: &'a Estate, head: &'a Estate) -> Self {
        Self {
            base,
            head,
            attributes: RefCell::default(),
            depth: Cell::new(0),
            steps_left: Cell::new(limits::COMPARISONS),
        }
    }

    /// `stack` is one that holds the values; it says where imports are looked up.
    pub fn compare(&self, old: &Value, new: &Value, stack: &Stack) -> Change {
        let depth = self.depth.get();
        if depth > 4 * limits::REFERENCE_CHAIN || self.steps_left.replace(self.steps_left.get().saturating_sub(1)) == 0
        {
            return Certainty::Unjudged.into();
        }
        self.depth.set(depth + 1);
        let change = self.values(old, new, stack);
        self.depth.set(depth);
        change
    }

    fn pairwise(&self, old: &[Value], new: &[Value], stack: &Stack) -> Change {
        Change::surest(old.iter().zip(new).map(|(old, new)| self.compare(old, new, stack)))
    }

    fn values(&self, old: &Value, new: &Value, stack: &Stack) -> Change {
        match (old, new) {
            (Value::Absent, Value::Absent) => Change::SAME,
            (Value::Literal(a), Value::Literal(b)) => literals(a, b).into(),
            (Value::List(a), Value::List(b)) if a.len() == b.len() => {
                let reordered = a != b && a.len() < 100 && a.iter().all(|item| b.contains(item));
                self.pairwise(a, b, stack).at_most(if reordered { Certainty::Possible } else { Certainty::Different })
            }
            (Value::List(a), Value::List(b)) => {
                let optional = a.iter().chain(b.iter()).any(|item| item.outcomes().len() > 1 || item.has_unknown());
                if optional { Certainty::Possible } else { Certainty::Different }.into()
            }
            (Value::Map(a), Value::Map(b)) => {
                let keys = a.iter().chain(b.iter().filter(|(key, _)| old.field(key).is_none())).map(|(key, _)| key);
                let field = |map: &Value, key: &str| map.field(key).cloned().unwrap_or(Value::Absent);
                Change::surest(keys.map(|key| self.compare(&field(old, key), &field(new, key), stack)))
            }
            (Value::Absent, other) | (other, Value::Absent) => if other.outcomes().into_iter().any(may_be_default) {
                Certainty::Possible
            } else {
                Certainty::Different
            }
            .into(),
            (Value::Symbol(a), Value::Symbol(b)) => {
                self.symbols(a, b, stack).unwrap_or_else(|| self.unlike(old, new, stack))
            }
            _ => self.unlike(old, new, stack),
        }
    }

    /// None for symbols that have nothing in common.
    fn symbols(&self, old: &Symbol, new: &Symbol, stack: &Stack) -> Option<Change> {
        Some(match (old, new) {
            (Symbol::Unknown, Symbol::Unknown) => Certainty::Unjudged.into(),
            (Symbol::Attribute { .. }, Symbol::Attribute { .. }) => self.attributes(old, new)?,
            // The import locks the value. If the exporter changes it, that is the exporter's finding.
            (Symbol::Import(a), Symbol::Import(b)) if a == b => Change::SAME,
            (
                Symbol::Choice { when: a, then: a1, otherwise: a2 },
                Symbol::Choice { when: b, then: b1, otherwise: b2 },
            ) if a == b => either([self.compare(a1, b1, stack), self.compare(a2, b2, stack)]),
            (Symbol::Call { function: STACK_OUTPUT, .. }, _) if old == new => {
                // It is read anew only if the stack is updated for some other reason.
                let value = Value::from(old.clone());
                let read = self.base.resolve(&value, stack).zip(self.head.resolve(&value, stack));
                read.map_or(Change::SAME, |(old, new)| self.compare(old, new, stack).at_most(Certainty::Possible))
            }
            (
                Symbol::Call { function: LOOKUP, arguments: a, .. },
                Symbol::Call { function: LOOKUP, arguments: b, .. },
            ) if a[0] == b[0] => {
                // No deployed stack picked an entry that is new.
                let Value::Map(entries) = &a[1] else { return None };
                let both = entries.iter().filter_map(|(path, old)| Some(self.compare(old, b[1].field(path)?, stack)));
                both.reduce(|a, b| either([a, b]))?
            }
            (
                Symbol::Call { function: "Fn::Select", arguments: a, .. },
                Symbol::Call { function: "Fn::Select", arguments: b, .. },
            ) if a[1] == b[1] && has_distinct_items(&a[1]) && a[0] != b[0] => self.compare(&a[0], &b[0], stack),
            (Symbol::Call { function: f, arguments: a, .. }, Symbol::Call { function: g, arguments: b, .. })
                if f == g && *f != STACK_OUTPUT && a.len() == b.len() =>
            {
                let keeps_differences = ["Fn::Join", "Fn::Split", "Fn::Base64", "Fn::ToJsonString"].contains(f)
                    && a[..a.len() - 1] == b[..b.len() - 1];
                self.pairwise(a, b, stack).at_most(if keeps_differences {
                    Certainty::Different
                } else {
                    Certainty::Possible
                })
            }
            _ if old == new => Change::SAME,
            _ => return None,
        })
    }

    /// Values of different forms may still be equal.
    fn unlike(&self, old: &Value, new: &Value, stack: &Stack) -> Change {
        if let Some(behind) =
            self.base.resolve(old, stack).cloned().or_else(|| super::replacement::echo(self.base, old))
        {
            return self.compare(&behind, new, stack);
        }
        if let Some(behind) =
            self.head.resolve(new, stack).cloned().or_else(|| super::replacement::echo(self.head, new))
        {
            return self.compare(old, &behind, stack);
        }
        match (old.symbol(), new.symbol()) {
            (Some(Symbol::Choice { then, otherwise, .. }), _) => {
                either([then, otherwise].map(|old| self.compare(old, new, stack)))
            }
            (_, Some(Symbol::Choice { then, otherwise, .. })) => {
                either([then, otherwise].map(|new| self.compare(old, new, stack)))
            }
            _ => self.strings(old, new, stack),
        }
    }

    fn strings(&self, old: &Value, new: &Value, stack: &Stack) -> Change {
        let (a, b) = (old.parts(), new.parts());
        if a.len() > 1 && a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.text() == b.text()) {
            return self.pairwise(a, b, stack);
        }
        // With the names that the templates give put in, the two may turn out alike.
        let plain = |estate: &Estate, value: &Value| match value {
            Value::Concat(parts) => Value::concat(
                parts.iter().map(|part| super::replacement::echo(estate, part).unwrap_or_else(|| part.clone())),
            ),
            _ => value.clone(),
        };
        let (a, b) = (plain(self.base, old), plain(self.head, new));
        if (&a, &b) != (old, new) {
            return self.compare(&a, &b, stack);
        }
        if names::differ(old, new) { Certainty::Different } else { Certainty::Possible }.into()
    }
}

fn has_distinct_items(list: &Value) -> bool {
    matches!(list.symbol(), Some(Symbol::Call { function: "Fn::GetAZs" | "Fn::Cidr", .. }))
}

/// One of two changes happens, and nothing says which.
fn either([a, b]: [Change; 2]) -> Change {
    let limit = if a.certainty == b.certainty { Certainty::Different } else { Certainty::Possible };
    Change::surest([a, b]).at_most(limit)
}

fn literals(a: &str, b: &str) -> Certainty {
    let is_boolean = |text: &str| ["true", "false"].iter().any(|it| text.eq_ignore_ascii_case(it));
    let number = |text: &str| text.parse::<f64>().ok().filter(|_| text.len() < 12);
    match number(a) {
        _ if a == b => Certainty::Same,
        _ if is_boolean(a) && a.eq_ignore_ascii_case(b) => Certainty::Possible,
        Some(value) if number(b) == Some(value) => Certainty::Possible,
        _ => Certainty::Different,
    }
}

/// Whether stating this value could mean the same as leaving it out.
fn may_be_default(value: &Value) -> bool {
    match value {
        Value::Literal(text) => ["", "false", "0"].iter().any(|blank| text.eq_ignore_ascii_case(blank)),
        Value::List(items) => items.is_empty(),
        Value::Map(entries) => entries.iter().all(|(_, value)| may_be_default(value)),
        Value::Concat(_) => false,
        Value::Symbol(symbol) => {
            !matches!(**symbol, Symbol::Attribute { .. } | Symbol::Import(_) | Symbol::Pseudo { .. })
        }
        Value::Absent => true,
    }
}

/// "from `a` to `b`", for a sentence.
pub(super) fn from_to(old: &Value, new: &Value) -> String {
    let short = |value: &Value| matches!(value, Value::Literal(_) | Value::Concat(_)) && value.weight(120) <= 120;
    if short(old) && short(new) && old != new {
        format!(" from {} to {}", quoted(old), quoted(new))
    } else {
        String::new()
    }
}
