//! What a parent passes to one child and reads from it, beside what that child declares.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::json;

use super::draft::Draft;
use super::imports::missing_output;
use super::judgment::Judgment;
use super::parameters::{GivenValue, check_value};
use super::pattern::Patterns;
use crate::analysis::eval::{Member, NestedRead, Nesting, ParameterType, Passed, STORED, Stack, Symbol, Value};
use crate::analysis::report::UncheckedCode;
use crate::analysis::report::catalogue::{
    NESTED_PARAMETER_COERCED, NESTED_PARAMETER_MISSING, NESTED_PARAMETER_UNKNOWN, PARAMETER_VALUE_INVALID,
};
use crate::analysis::schema::Shape;
use crate::analysis::template::Node;
use crate::analysis::text::{quoted, series};

const ONE_BRANCH: &str = " That is so on one branch of a condition that the known values do not decide.";

pub struct Contract<'a> {
    pub parent: &'a Arc<Stack>,
    pub nesting: &'a Nesting,
    pub child: &'a Arc<Stack>,
    pub patterns: &'a Patterns,
}

impl Contract<'_> {
    /// The parameters that are passed and not declared, then those that are required and not passed.
    pub fn names(&self) -> Vec<Draft> {
        let Self { nesting, child, .. } = *self;
        let mut presence: HashMap<&str, Presence> = HashMap::default();
        for passed in &nesting.passed {
            let any = presence.entry(&passed.name).or_insert(Presence::Never);
            *any = self.presence(passed).max(*any);
        }
        let presence_of = |declaration: &Node<'_>| presence.get(declaration.key()).copied().unwrap_or(Presence::Never);
        let declarations = || child.document().section("Parameters");
        let omitted: Vec<_> =
            declarations().filter(|declaration| presence_of(declaration) == Presence::Never).collect();
        let is_undeclared = |passed: &&Passed| {
            child.scope.parameter(&passed.name).is_none()
                && !child.is_open("Parameters")
                && self.presence(passed) != Presence::Never
        };
        let undeclared = nesting.passed.iter().chain(&nesting.overrides).filter(is_undeclared);
        let missing = declarations().filter(|declaration| {
            declaration.get("Default").is_none()
                && !nesting.may_pass_more
                && presence_of(declaration) != Presence::Always
        });
        let missing = missing.map(|declaration| self.missing(declaration, presence_of(&declaration)));
        undeclared.map(|passed| self.undeclared(passed, &omitted)).chain(missing).collect()
    }

    /// How surely a parameter is passed, given that the child exists.
    fn presence(&self, passed: &Passed) -> Presence {
        match passed.value.given(self.child.guard()) {
            Value::Absent => Presence::Never,
            value if value.outcomes().contains(&&Value::Absent) => Presence::OnOneBranch,
            _ => Presence::Always,
        }
    }

    fn undeclared(&self, passed: &Passed, omitted: &[Node<'_>]) -> Draft {
        let Self { parent, child, .. } = *self;
        let (from, to) = (quoted(&parent.name), quoted(&child.name));
        let advice = match omitted {
            [] => "Stop passing it, or declare it in the nested template.".to_owned(),
            _ => {
                let names = series(omitted.iter().map(|declaration| declaration.key()));
                format!("Stop passing it, or pass it under a name that the nested template has: {names}.")
            }
        };
        let is_always = self.presence(passed) == Presence::Always;
        let branch = if is_always { "" } else { ONE_BRANCH };
        let message = format!("{from} passes {} to {to}, which has no such parameter.{branch}", quoted(&passed.name));
        Draft::new(&NESTED_PARAMETER_UNKNOWN, child, &passed.name, message, advice)
            .at(parent, passed.node, "the value")
            .at_any(child, child.document().root().get("Parameters"), "the nested stack's parameters")
            .proven(is_always)
            .because(format!("{from} passes them, and {to} does not declare them."))
    }

    fn missing(&self, declaration: Node<'_>, presence: Presence) -> Draft {
        let Self { parent, nesting, child, .. } = *self;
        let (from, name, to) = (quoted(&parent.name), declaration.key(), quoted(&child.name));
        let remark = match presence {
            Presence::OnOneBranch => ONE_BRANCH,
            _ if nesting.overrides.iter().any(|given| *given.name == *name) => {
                " An override for its instances is not enough."
            }
            _ => "",
        };
        let message = format!("{from} passes no value for {} to {to}, and it has no default.{remark}", quoted(name));
        let (advice, role) = match nesting.is_stack_set {
            true => {
                ("List it under the StackSet's own `Parameters`, or give it a default in its template.", "the StackSet")
            }
            false => ("Pass it, or give it a default in the nested template.", "the nested stack"),
        };
        Draft::new(&NESTED_PARAMETER_MISSING, child, name, message, advice)
            .at(child, declaration.id(), "the parameter")
            .at(parent, nesting.resource, role)
            .proven(presence == Presence::Never)
            .because(format!("{from} does not pass them to {to}."))
    }

    /// An output that the child's text lacks is wrong wherever it is read. One that a condition drops is surely wrong
    /// only if it is read whenever the child exists.
    pub fn output(&self, read: &NestedRead) -> Option<Draft> {
        let Self { parent, child, .. } = *self;
        if !read.guard.and(child.guard()).is_possible() {
            return None;
        }
        let draft = missing_output(parent, child, &read.output, |draft| draft.at(parent, read.node, "the read"))?;
        let draft = draft.refused(format!("Output '{}' not found in stack", read.output));
        let is_sure = child.document().entry("Outputs", &read.output).is_none() || child.guard().implies(&read.guard);
        Some(if is_sure { draft } else { draft.when(&read.guard) })
    }

    /// Lists the values that only a deploy knows, where the child may refuse some.
    pub fn list_unjudged(&self, judgment: &mut Judgment) {
        let is_constrained = |declaration: Node<'_>| {
            let constraints = ["AllowedValues", "AllowedPattern", "MinLength", "MaxLength"];
            declaration.text_at("Type").and_then(ParameterType::parse).is_some_and(|declared| {
                !declared.stored
                    && (declared.member == Member::Number
                        || constraints.iter().any(|key| declaration.get(key).is_some()))
            })
        };
        let is_unknown =
            |value: &&Value| matches!(value, Value::Symbol(_) | Value::Concat(_)) && value.shape() != Shape::List;
        let unknown = self.nesting.passed.iter().filter(|passed| passed.value.outcomes().iter().any(is_unknown));
        let names: BTreeSet<_> = unknown
            .map(|passed| &*passed.name)
            .filter(|name| self.child.document().entry("Parameters", name).is_some_and(is_constrained))
            .collect();
        if !names.is_empty() {
            let names = series(names);
            let reason =
                format!("Only a deploy knows what is passed for {names}, and whether it meets the declaration.");
            judgment.leave_unchecked(UncheckedCode::ParameterValueUnknown, self.child, reason);
        }
    }

    pub fn value(&self, passed: &Passed, judgment: &mut Judgment) -> Option<Draft> {
        let Self { parent, child, .. } = *self;
        let declaration = child.document().entry("Parameters", &passed.name)?;
        let type_name = declaration.text_at("Type")?;
        let declared = ParameterType::parse(type_name).filter(|_| !passed.value.shape().is_list_or_map())?;
        let located =
            |draft: Draft| draft.at(parent, passed.node, "the value").at(child, declaration.id(), "the parameter");
        if declared.stored && matches!(passed.value.symbol(), Some(Symbol::Call { function: STORED, .. })) {
            return Some(located(self.value_taken_for_key(passed)));
        }
        let invalid = Draft::of_any_outcome(&passed.value.given(child.guard()), |value| {
            let called = format!("The value that {} passes", quoted(&parent.name));
            let given = GivenValue { text: value.text()?, called, written: Some((parent, parent.node(passed.node))) };
            check_value(child, declaration, &given, self.patterns, judgment)
        });
        invalid.or_else(|| self.coerced(passed, declared, type_name).map(located))
    }

    fn value_taken_for_key(&self, passed: &Passed) -> Draft {
        let (from, name, to) = (quoted(&self.parent.name), quoted(&passed.name), quoted(&self.child.name));
        let message = format!("{from} passes a value from Parameter Store for {name}, and {to} takes it for a key.");
        let advice = "Declare the nested stack's parameter with the type of the value itself.";
        Draft::new(&PARAMETER_VALUE_INVALID, self.child, &passed.name, message, advice)
            .proven(false)
            .refused("Unable to fetch parameters … from parameter store for this account")
    }

    fn coerced(&self, passed: &Passed, declared: ParameterType, type_name: &str) -> Option<Draft> {
        let typed = match (passed.value.text(), declared.list) {
            _ if declared.stored || !declared.list && declared.member != Member::Number => return None,
            (Some(text), false) => format!("the number {}", quoted(text)),
            (Some(text), true) => {
                format!("the list {}", quoted(json!(text.split(',').map(str::trim).collect::<Vec<_>>())))
            }
            (None, false) => "a number".to_owned(),
            (None, true) => "a list, split at the commas".to_owned(),
        };
        let (name, to, type_name) = (quoted(&passed.name), quoted(&self.child.name), quoted(type_name));
        let message = format!(
            "{name} travels to {to} as a string, and its type {type_name} makes it {typed}. That is valid on AWS."
        );
        let advice = "Nothing, for AWS. Some emulators, such as older LocalStack, hand the string on as it is.";
        Some(Draft::new(&NESTED_PARAMETER_COERCED, self.child, &passed.name, message, advice))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Presence {
    Never,
    OnOneBranch,
    Always,
}
