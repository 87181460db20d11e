//! A finding as a rule states it, before lines, traces and code are worked out for the few that are reported.

use std::rc::Rc;

use super::catalogue::Rule;
use crate::analysis::eval::{Logic, Stack};
use crate::analysis::outside::Foreign;
use crate::analysis::report::{Severity, Which};
use crate::analysis::seams::{Offer, Use};
use crate::analysis::template::{Node, NodeId};

#[derive(Debug, Clone)]
pub struct Place {
    pub side: Which,
    pub stack: Rc<Stack>,
    pub node: NodeId,
    pub role: &'static str,
}

impl Place {
    pub fn node(&self) -> Node<'_> {
        self.stack.node(self.node)
    }
}

/// What should stand at a draft's first place.
#[derive(Debug, Clone)]
pub struct Mend {
    pub value: serde_json::Value,
    /// Nothing else can have been meant.
    pub certain: bool,
    /// Where other stacks take the value, and must split it once it is joined.
    pub readers: Vec<Place>,
}

/// An export of the base that stands in the head's way, and who holds it.
#[derive(Debug, Clone)]
pub struct Lock {
    pub offer: Offer,
    /// Those that are sure to hold it when its stack deploys.
    pub holders: Vec<Use>,
    pub foreign: Vec<Foreign>,
    /// The head's export that takes the name over.
    pub claimant: Option<Offer>,
}

/// A rule's id, a root's key, a stack's name and a subject.
pub type Identity = (&'static str, Rc<str>, String, String);

#[derive(Debug, Clone)]
pub struct Draft {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub stack: Rc<Stack>,
    /// For a nested stack that is not in sight, its name; `stack` is then its parent.
    pub stack_name: Option<String>,
    pub subject: String,
    pub message: String,
    pub fix: String,
    pub consumers: Vec<String>,
    pub places: Vec<Place>,
    /// In place of the catalogue's text.
    pub refusal: Option<String>,
    pub cause: Option<String>,
    pub library_made: bool,
    pub mend: Option<Mend>,
    pub lock: Option<Lock>,
    /// The broken links, each from the stack that provides to the name of one that takes.
    pub links: Vec<(Rc<Stack>, String)>,
}

impl Draft {
    pub fn new(
        rule: &'static Rule,
        stack: &Rc<Stack>,
        subject: impl ToString,
        message: String,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            severity: rule.severity,
            stack: stack.clone(),
            stack_name: None,
            subject: subject.to_string(),
            message,
            fix: fix.into(),
            consumers: Vec::new(),
            places: Vec::new(),
            refusal: None,
            cause: None,
            library_made: false,
            mend: None,
            lock: None,
            links: Vec::new(),
        }
    }

    /// The same on both sides for one fault.
    pub fn identity(&self) -> Identity {
        (self.rule.id, self.stack.root().key.clone(), self.stack_name().to_owned(), self.subject.clone())
    }

    pub fn stack_name(&self) -> &str {
        self.stack_name.as_ref().unwrap_or(&self.stack.name)
    }

    pub fn at(self, stack: &Rc<Stack>, node: NodeId, role: &'static str) -> Self {
        self.on(Which::Head, stack, node, role)
    }

    pub fn on(mut self, side: Which, stack: &Rc<Stack>, node: NodeId, role: &'static str) -> Self {
        self.places.push(Place { side, stack: stack.clone(), node, role });
        self
    }

    /// An error stays one only if it is `proven`.
    pub fn proven(mut self, proven: bool) -> Self {
        if !proven {
            self.severity = self.severity.min(Severity::Warning);
        }
        self
    }

    /// The fault only counts when `guard` holds.
    pub fn when(mut self, guard: &Logic) -> Self {
        if !guard.is_true() && self.severity == Severity::Error {
            self.message.push_str(" This depends on a condition that the known values do not decide.");
        }
        self.proven(guard.is_true())
    }

    pub fn refused(mut self, text: impl Into<String>) -> Self {
        self.refusal = Some(text.into());
        self
    }

    pub fn because(mut self, cause: String) -> Self {
        self.cause = Some(cause);
        self
    }

    pub fn mended(mut self, value: Option<serde_json::Value>, certain: bool) -> Self {
        self.mend = value.map(|value| Mend { value, certain, readers: Vec::new() });
        self
    }

    pub fn linking(mut self, from: &Rc<Stack>, to: &Stack) -> Self {
        self.links.push((from.clone(), to.name.clone()));
        self
    }
}
