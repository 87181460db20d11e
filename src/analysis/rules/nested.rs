//! What a parent passes to a nested stack.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use serde_json::json;

use super::draft::{Draft, Fix, FixTarget};
use super::judgment::Judgment;
use super::parameters::{GivenValue, check_value};
use super::pattern::Patterns;
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::{Member, Nesting, ParameterType, Passed, STORED, Stack, Symbol, Value};
use crate::analysis::report::catalogue::{
    NESTED_PARAMETER_COERCED, NESTED_PARAMETER_MISSING, NESTED_PARAMETER_NOT_STRING, NESTED_PARAMETER_UNKNOWN,
    PARAMETER_VALUE_INVALID,
};
use crate::analysis::report::{StackRef, UncheckedCode};
use crate::analysis::schema::Shape;
use crate::analysis::template::{Kind, Node};
use crate::analysis::text::{quoted, series};

pub fn judge(parent: &Arc<Stack>, patterns: &Patterns, judgment: &mut Judgment) -> Budgeted<()> {
    for nesting in parent.nestings.iter().filter(|nesting| !parent.may_rewrite(nesting.resource)) {
        let guard = parent.guard().and(&nesting.guard);
        for draft in nesting.passed.iter().filter_map(|passed| not_string(parent, nesting, passed)) {
            judgment.add_unless_rewritten(draft.when(&guard))?;
        }
        let Some(child) = nesting.stack() else { continue };
        let contract = Contract { parent, nesting, child, patterns };
        let mut drafts = contract.names();
        drafts.extend(nesting.passed.iter().filter_map(|passed| contract.value(passed, judgment)));
        contract.list_unjudged(judgment);
        if !nesting.passed.iter().any(|passed| parent.may_rewrite(passed.node)) {
            drafts.into_iter().try_for_each(|draft| judgment.add(draft.when(&guard).linking(parent, child)))?;
        }
    }
    Ok(())
}

/// This fails whatever the child declares, and so also when the child is not in sight.
fn not_string(parent: &Arc<Stack>, nesting: &Nesting, passed: &Passed) -> Option<Draft> {
    Draft::of_any_outcome(&passed.value, |value| {
        let (what, advice) = match value.shape() {
            Shape::List => ("list", "Pass it joined with commas. A child that declares a list type splits it again."),
            Shape::Map => ("map", "Pass each field as a parameter of its own."),
            _ => return None,
        };
        let node = parent.node(passed.node);
        let items: Option<Vec<_>> = node.children().map(Node::text).collect();
        let joined = match items.filter(|_| node.kind() == Kind::List) {
            Some(items) => json!(items.join(",")),
            None => json!({"Fn::Join": [",", node.to_json()]}),
        };
        let child = format!("{}/{}", parent.name, parent.node(nesting.resource).key());
        let (from, name, to) = (quoted(&parent.name), quoted(&passed.name), quoted(&child));
        let message = format!("{from} passes a {what} for {name} to {to}. A nested stack takes only strings.");
        let fix = (passed.value.shape() == Shape::List).then(|| Fix::certain(joined).of(FixTarget::PassedParameter));
        let owner = nesting.stack().unwrap_or(parent);
        let draft = Draft::new(&NESTED_PARAMETER_NOT_STRING, owner, &passed.name, message, advice);
        let draft = draft.at(parent, passed.node, "the value").fixed_by(fix);
        Some(Draft { links: vec![(parent.clone(), StackRef::reviewed(&child))], stack_name: Some(child), ..draft })
    })
}

/// What a parent passes, beside what its child declares.
struct Contract<'a> {
    parent: &'a Arc<Stack>,
    nesting: &'a Nesting,
    child: &'a Arc<Stack>,
    patterns: &'a Patterns,
}

impl Contract<'_> {
    /// The parameters that are passed and not declared, then those that are required and not passed.
    fn names(&self) -> Vec<Draft> {
        let Self { nesting, child, .. } = *self;
        let passed: HashSet<_> = nesting.passed.iter().map(|passed| &*passed.name).collect();
        let omitted: Vec<_> =
            child.document().section("Parameters").filter(|declaration| !passed.contains(declaration.key())).collect();
        let is_undeclared =
            |passed: &&Passed| child.scope.parameter(&passed.name).is_none() && !child.is_open("Parameters");
        let undeclared = nesting.passed.iter().filter(is_undeclared).map(|passed| self.undeclared(passed, &omitted));
        let missing =
            omitted.iter().filter(|declaration| declaration.get("Default").is_none() && !nesting.may_pass_more);
        undeclared.chain(missing.map(|declaration| self.missing(*declaration))).collect()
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
        let message = format!("{from} passes {} to {to}, which has no such parameter.", quoted(&passed.name));
        Draft::new(&NESTED_PARAMETER_UNKNOWN, child, &passed.name, message, advice)
            .at(parent, passed.node, "the value")
            .at_any(child, child.document().root().get("Parameters"), "the nested stack's parameters")
            .proven(!passed.value.outcomes().contains(&&Value::Absent))
            .because(format!("{from} passes them, and {to} does not declare them."))
    }

    fn missing(&self, declaration: Node<'_>) -> Draft {
        let Self { parent, nesting, child, .. } = *self;
        let (from, name, to) = (quoted(&parent.name), declaration.key(), quoted(&child.name));
        let message = format!("{from} passes no value for {} to {to}, and it has no default.", quoted(name));
        let advice = "Pass it, or give it a default in the nested template.";
        Draft::new(&NESTED_PARAMETER_MISSING, child, name, message, advice)
            .at(child, declaration.id(), "the parameter")
            .at(parent, nesting.resource, "the nested stack")
            .because(format!("{from} does not pass them to {to}."))
    }

    /// Lists the values that only a deploy knows, where the child may refuse some.
    fn list_unjudged(&self, judgment: &mut Judgment) {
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

    fn value(&self, passed: &Passed, judgment: &mut Judgment) -> Option<Draft> {
        let Self { parent, child, .. } = *self;
        let declaration = child.document().entry("Parameters", &passed.name)?;
        let type_name = declaration.text_at("Type")?;
        let declared = ParameterType::parse(type_name).filter(|_| !passed.value.shape().is_list_or_map())?;
        let located =
            |draft: Draft| draft.at(parent, passed.node, "the value").at(child, declaration.id(), "the parameter");
        if declared.stored && matches!(passed.value.symbol(), Some(Symbol::Call { function: STORED, .. })) {
            return Some(located(self.value_taken_for_key(passed)));
        }
        let invalid = Draft::of_any_outcome(&passed.value, |value| {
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
