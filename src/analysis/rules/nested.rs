//! What a parent passes to a nested stack.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::json;

use super::catalogue::{
    NESTED_PARAMETER_COERCED, NESTED_PARAMETER_MISSING, NESTED_PARAMETER_NOT_STRING, NESTED_PARAMETER_UNKNOWN,
    PARAMETER_VALUE_INVALID,
};
use super::outputs::of_any_outcome;
use super::parameters::{Candidate, check_value};
use super::pattern::Patterns;
use super::{Draft, Verdict};
use crate::analysis::eval::{Child, Member, Nesting, ParameterType, Passed, STORED, Stack, Symbol, Value};
use crate::analysis::schema::Shape;
use crate::analysis::template::{Kind, Node};
use crate::analysis::text::{quoted, series};

pub fn judge(parent: &Rc<Stack>, patterns: &Patterns, verdict: &mut Verdict) {
    for nesting in parent.nestings.iter().filter(|it| !parent.may_rewrite(it.resource)) {
        if verdict.overflowed {
            return;
        }
        let guard = parent.guard().and(&nesting.guard);
        let name = format!("{}/{}", parent.name, parent.node(nesting.resource).key());
        for passed in &nesting.passed {
            if let Some(mut draft) = not_string(parent, nesting, passed, &name) {
                draft.stack_name = Some(name.clone());
                verdict.add_unless_rewritten(draft.when(&guard));
            }
        }
        let Child::Present(child) = &nesting.child else { continue };
        let seam = Seam { parent, nesting, child, patterns };
        let mut drafts = seam.names();
        drafts.extend(nesting.passed.iter().filter_map(|passed| seam.value(passed, verdict)));
        seam.list_unjudged(verdict);
        let rewritten = nesting.passed.iter().any(|passed| parent.may_rewrite(passed.node));
        for draft in drafts.into_iter().filter(|_| !rewritten) {
            verdict.add(draft.when(&guard).linking(parent, child));
        }
    }
}

/// This fails whatever the child declares, and so also when the child is not in sight.
fn not_string(parent: &Rc<Stack>, nesting: &Nesting, passed: &Passed, child: &str) -> Option<Draft> {
    let node = parent.node(passed.node);
    of_any_outcome(&passed.value, |value| {
        let (what, fix) = match value.shape() {
            Shape::List => ("list", "Pass it joined with commas. A child that declares a list type splits it again."),
            Shape::Map => ("map", "Pass each field as a parameter of its own."),
            _ => return None,
        };
        let items: Option<Vec<_>> = node.children().map(Node::text).collect();
        let joined = match items.filter(|_| node.kind() == Kind::List) {
            Some(items) => json!(items.join(",")),
            None => json!({"Fn::Join": [",", node.to_json()]}),
        };
        let message = format!(
            "{} passes a {what} for {} to {}. A nested stack takes only strings.",
            quoted(&parent.name),
            quoted(&passed.name),
            quoted(child)
        );
        let owner = if let Child::Present(child) = &nesting.child { child } else { parent };
        let mut draft = Draft::new(&NESTED_PARAMETER_NOT_STRING, owner, &passed.name, message, fix).at(
            parent,
            passed.node,
            "the value",
        );
        draft.links.push((parent.clone(), child.to_owned()));
        Some(draft.mended((passed.value.shape() == Shape::List).then_some(joined), true))
    })
}

struct Seam<'a> {
    parent: &'a Rc<Stack>,
    nesting: &'a Nesting,
    child: &'a Rc<Stack>,
    patterns: &'a Patterns,
}

impl Seam<'_> {
    fn names(&self) -> Vec<Draft> {
        let Self { parent, nesting, child, .. } = *self;
        let (from, to) = (|| quoted(&parent.name), || quoted(&child.name));
        let passed: foldhash::HashMap<_, _> = nesting.passed.iter().map(|it| (&*it.name, &it.value)).collect();
        let omitted = |it: &Node<'_>| !passed.contains_key(it.key());
        let mut drafts = Vec::new();
        let others: Vec<_> = child.document().section("Parameters").filter(omitted).map(Node::key).collect();
        for passed in
            nesting.passed.iter().filter(|it| child.scope.parameter(&it.name).is_none() && !child.is_open("Parameters"))
        {
            let fix = match others.is_empty() {
                true => "Stop passing it, or declare it in the nested template.".to_owned(),
                false => format!(
                    "Stop passing it, or pass it under a name that the nested template has: {}.",
                    series(&others)
                ),
            };
            let message =
                format!("{} passes {} to {}, which has no such parameter.", from(), quoted(&passed.name), to());
            let mut draft = Draft::new(&NESTED_PARAMETER_UNKNOWN, child, &passed.name, message, fix).at(
                parent,
                passed.node,
                "the value",
            );
            if let Some(section) = child.document().root().get("Parameters") {
                draft = draft.at(child, section.id(), "the nested stack's parameters");
            }
            let always = !passed.value.outcomes().contains(&&Value::Absent);
            drafts.push(draft.proven(always).because(format!(
                "{} passes them, and {} does not declare them.",
                from(),
                to()
            )));
        }
        let required = child.document().section("Parameters").filter(|it| it.get("Default").is_none());
        for declaration in required.filter(|it| omitted(it) && !nesting.open) {
            let name = declaration.key();
            let message =
                format!("{} passes no value for {} to {}, and it has no default.", from(), quoted(name), to());
            let draft = Draft::new(
                &NESTED_PARAMETER_MISSING,
                child,
                name,
                message,
                "Pass it, or give it a default in the nested template.",
            );
            let draft =
                draft.at(child, declaration.id(), "the parameter").at(parent, nesting.resource, "the nested stack");
            drafts.push(draft.because(format!("{} does not pass them to {}.", from(), to())));
        }
        drafts
    }

    /// Lists the values that only a deploy knows, where the child may refuse some.
    fn list_unjudged(&self, verdict: &mut Verdict) {
        let is_constrained = |declaration: Node<'_>| {
            let declared = declaration.text_at("Type").and_then(ParameterType::parse);
            let limits = ["AllowedValues", "AllowedPattern", "MinLength", "MaxLength"];
            declared.is_some_and(|it| {
                !it.stored && (it.member == Member::Number || limits.iter().any(|key| declaration.get(key).is_some()))
            })
        };
        let is_unknown =
            |value: &&Value| matches!(value, Value::Symbol(_) | Value::Concat(_)) && value.shape() != Shape::List;
        let unknown = self.nesting.passed.iter().filter(|it| it.value.outcomes().iter().any(is_unknown));
        let names: BTreeSet<_> = unknown
            .map(|it| &*it.name)
            .filter(|name| self.child.document().entry("Parameters", name).is_some_and(is_constrained))
            .collect();
        if !names.is_empty() {
            let reason = format!(
                "Only a deploy knows what is passed for {}, and whether it meets the declaration.",
                series(names)
            );
            verdict.doubt("parameter-value-unknown", self.child, reason);
        }
    }

    fn value(&self, passed: &Passed, verdict: &mut Verdict) -> Option<Draft> {
        let Self { parent, child, .. } = *self;
        let declaration = child.document().entry("Parameters", &passed.name)?;
        let type_name = declaration.text_at("Type")?;
        let declared =
            ParameterType::parse(type_name).filter(|_| !matches!(passed.value.shape(), Shape::List | Shape::Map))?;
        let name = || quoted(&passed.name);
        let placed =
            |draft: Draft| draft.at(parent, passed.node, "the value").at(child, declaration.id(), "the parameter");
        if declared.stored && matches!(passed.value.symbol(), Some(Symbol::Call { function: STORED, .. })) {
            let message = format!(
                "{} passes a value from Parameter Store for {}, and {} takes it for a key.",
                quoted(&parent.name),
                name(),
                quoted(&child.name)
            );
            let draft = Draft::new(
                &PARAMETER_VALUE_INVALID,
                child,
                &passed.name,
                message,
                "Declare the nested stack's parameter with the type of the value itself.",
            );
            return Some(
                placed(draft)
                    .proven(false)
                    .refused("Unable to fetch parameters … from parameter store for this account"),
            );
        }
        let invalid = of_any_outcome(&passed.value, |value| {
            let called = format!("The value that {} passes", quoted(&parent.name));
            let candidate =
                Candidate { text: value.text()?, called, written: Some((parent, parent.node(passed.node))) };
            check_value(child, declaration, &candidate, self.patterns, verdict)
        });
        invalid.or_else(|| {
            let typed = match (passed.value.text(), declared.list) {
                _ if declared.stored || !declared.list && declared.member != Member::Number => return None,
                (Some(text), false) => format!("the number {}", quoted(text)),
                (Some(text), true) => {
                    format!("the list {}", quoted(json!(text.split(',').map(str::trim).collect::<Vec<_>>())))
                }
                (None, false) => "a number".to_owned(),
                (None, true) => "a list, split at the commas".to_owned(),
            };
            let message = format!(
                "{} travels to {} as a string, and its type {} makes it {typed}. That is valid on AWS.",
                name(),
                quoted(&child.name),
                quoted(type_name)
            );
            let fix = "Nothing, for AWS. Some emulators, such as older LocalStack, hand the string on as it is.";
            Some(placed(Draft::new(&NESTED_PARAMETER_COERCED, child, &passed.name, message, fix)))
        })
    }
}
