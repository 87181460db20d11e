//! A stack's own parameters: their types and defaults, and what a root stack promises its callers.

use std::rc::Rc;

use serde_json::json;

use super::catalogue::{
    PARAMETER_NOW_REQUIRED, PARAMETER_REMOVED, PARAMETER_TYPE_CHANGED, PARAMETER_TYPE_INVALID, PARAMETER_VALUE_INVALID,
};
use super::constraints::{Fit, fit};
use super::pattern::Patterns;
use super::{Case, Draft, Verdict};
use crate::analysis::eval::{ParameterType, Stack, Value};
use crate::analysis::report::Which;
use crate::analysis::template::{Kind, Node};
use crate::analysis::text::quoted;

/// A value for a parameter, and where it is written.
pub struct Candidate<'a> {
    pub text: &'a str,
    /// Such as "The default".
    pub called: String,
    pub written: Option<(&'a Rc<Stack>, Node<'a>)>,
}

/// The finding for a value that its parameter refuses.
pub fn check_value(
    stack: &Rc<Stack>,
    declaration: Node<'_>,
    value: &Candidate<'_>,
    patterns: &Patterns,
    verdict: &mut Verdict,
) -> Option<Draft> {
    let name = quoted(declaration.key());
    let breach =
        match fit(declaration, declaration.text_at("Type").and_then(ParameterType::parse)?, value.text, patterns) {
            Fit::Fits => return None,
            Fit::Unknown(why) => {
                verdict.doubt("parameter-value-unknown", stack, format!("The value of {name} is not judged: {why}."));
                return None;
            }
            Fit::Breaks(breach) => breach,
        };
    let secret = declaration.text_at("NoEcho").is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let shown = if secret { String::new() } else { format!(", {},", quoted(value.text)) };
    let mut message = format!("{} for {name}{shown} {}.", value.called, breach.fault);
    let mut fix = "Correct the value, or widen the parameter's declaration.".to_owned();
    let mut meant = breach.meant;
    let unquoted =
        value.written.and_then(|(_, node)| as_written(node)).filter(|written| written != value.text && !secret);
    if let Some(written) = unquoted {
        message += &format!(" That is how YAML 1.1 reads the unquoted {}.", quoted(&written));
        fix = "Put the value in quotes.".to_owned();
        let fits =
            ParameterType::parse(declaration.text_at("Type")?).map(|it| fit(declaration, it, &written, patterns));
        meant = matches!(fits, Some(Fit::Fits)).then_some(written).or(meant);
    }
    let mut draft =
        Draft::new(&PARAMETER_VALUE_INVALID, stack, declaration.key(), message, fix).refused(breach.refusal);
    if let Some((holder, node)) = value.written {
        draft = draft
            .at(holder, node.id(), "the value")
            .mended(meant.filter(|_| node.text().is_some()).map(|it| json!(it)), true);
    }
    Some(draft.at(stack, declaration.id(), "the parameter"))
}

/// An unquoted YAML number or boolean as its line has it.
fn as_written(node: Node<'_>) -> Option<String> {
    let source = &node.document().source;
    let line =
        source.line(node.line()).filter(|_| matches!(node.kind(), Kind::Number | Kind::Bool) && !source.is_json())?;
    let after_key = line.split_once(&format!("{}:", node.key()))?.1.trim_start();
    after_key
        .split([' ', ',', '}', '\t'])
        .next()
        .filter(|it| it.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !it.is_empty())
        .map(str::to_owned)
}

pub fn declarations(stack: &Rc<Stack>, patterns: &Patterns, verdict: &mut Verdict) {
    for declaration in stack.document().section("Parameters") {
        let name = declaration.key();
        let Some((type_node, type_name)) = declaration.get("Type").and_then(|node| Some((node, node.text()?))) else {
            continue;
        };
        if ParameterType::parse(type_name).is_none() && Value::written(type_name).text().is_some() {
            let corrected = ParameterType::corrected(type_name);
            let message = format!(
                "The parameter {} has the type {}, which CloudFormation does not have.",
                quoted(name),
                quoted(type_name)
            );
            let fix = format!(
                "Declare it as {}.",
                corrected.as_ref().map_or("`String`, `Number` or another of its types".to_owned(), quoted)
            );
            let draft =
                Draft::new(&PARAMETER_TYPE_INVALID, stack, name, message, fix).at(stack, type_node.id(), "the type");
            verdict.add_unless_rewritten(draft.mended(corrected.map(|it| json!(it)), true).when(stack.guard()));
        }
        if declaration.get("Default").is_some_and(|node| node.kind() == Kind::Ambiguous) {
            let reason =
                format!("Tools read the unquoted default of {} in different ways. Put it in quotes.", quoted(name));
            verdict.doubt("parameter-value-unknown", stack, reason);
        }
        let default = declaration.get("Default").filter(|node| !matches!(node.kind(), Kind::Null | Kind::Ambiguous));
        if let Some(node) =
            default.filter(|node| node.text().is_none() && !node.call().is_some_and(|(it, _)| it.contains("Rain::")))
        {
            let items: Option<Vec<_>> = node.children().map(Node::text).collect();
            let message =
                format!("The default of {} is not plain text. It can be neither a list nor a function.", quoted(name));
            let draft = Draft::new(
                &PARAMETER_VALUE_INVALID,
                stack,
                name,
                message,
                "Write it as one string, with commas between a list's items.",
            );
            let draft =
                draft.mended(items.filter(|_| node.kind() == Kind::List).map(|items| json!(items.join(","))), true);
            verdict.add_unless_rewritten(
                draft
                    .at(stack, node.id(), "the default")
                    .refused("Every Default member must be a string.")
                    .when(stack.guard()),
            );
        }
        let default = default.and_then(|node| Some((node.text()?, "The default", Some((stack, node)))));
        let configured = stack
            .root()
            .parameters
            .get(name)
            .filter(|_| stack.is_root())
            .map(|text| (text.as_str(), "The value given", None));
        for (text, called, written) in
            default.into_iter().chain(configured).filter(|it| Value::written(it.0).text().is_some())
        {
            if let Some(draft) = check_value(
                stack,
                declaration,
                &Candidate { text, called: called.to_owned(), written },
                patterns,
                verdict,
            ) {
                verdict.add(draft.when(stack.guard()));
            }
        }
    }
}

/// Changes that break whoever deploys a root stack, unless they follow.
pub fn contracts(case: Case<'_>, verdict: &mut Verdict) {
    for (old, new) in case.base.roots.iter().filter_map(|old| Some((old, case.head.stack(old.key())?))) {
        // CDK declares and fills these by itself.
        let is_own = |it: &Node<'_>| {
            !(new.root().cdk().is_some()
                && ["BootstrapVersion", "AssetParameters", "SsmParameterValue"]
                    .iter()
                    .any(|mark| it.key().starts_with(mark)))
        };
        let stack = quoted(&new.name);
        for declaration in new.document().section("Parameters").filter(is_own) {
            let (name, before) = (declaration.key(), old.document().entry("Parameters", declaration.key()));
            if let Some((was, is)) = before.and_then(|it| it.get("Type")).zip(declaration.get("Type"))
                && was.text() != is.text()
                && [was, is].iter().all(|it| it.text().and_then(ParameterType::parse).is_some())
            {
                let [from, to] = [was, is].map(|node| quoted(node.text().unwrap_or_default()));
                let message = format!(
                    "The parameter {} of {stack} changes from {from} to {to}. Its stored value, or the one passed, may no longer fit.",
                    quoted(name)
                );
                let draft = Draft::new(
                    &PARAMETER_TYPE_CHANGED,
                    new,
                    name,
                    message,
                    "Pass a value of the new type with the next deploy.",
                );
                verdict.add(draft.at(new, is.id(), "the new type").on(Which::Base, old, was.id(), "the old type"));
            }
            let required = |declaration: Node<'_>| declaration.get("Default").is_none();
            if required(declaration) && !before.is_some_and(required) && !new.root().parameters.contains_key(name) {
                let how = if before.is_some() { "loses its default" } else { "is new and has no default" };
                let message =
                    format!("The parameter {} of {stack} {how}. A deploy that does not pass it fails.", quoted(name));
                let draft = Draft::new(
                    &PARAMETER_NOW_REQUIRED,
                    new,
                    name,
                    message,
                    "Give it a default, or pass it wherever the stack is deployed.",
                );
                verdict.add(
                    draft
                        .at(new, declaration.id(), "the parameter")
                        .because(format!("A deploy of {stack} that does not pass them fails.")),
                );
            }
        }
        for declaration in old.document().section("Parameters").filter(is_own) {
            let name = declaration.key();
            if new.document().entry("Parameters", name).is_none() {
                let message =
                    format!("{stack} loses the parameter {}. A deploy that still passes it fails.", quoted(name));
                let draft = Draft::new(
                    &PARAMETER_REMOVED,
                    new,
                    name,
                    message,
                    "Stop passing it wherever the stack is deployed, or keep it declared until then.",
                );
                let draft = draft.on(Which::Base, old, declaration.id(), "the parameter");
                verdict.add(draft.because(format!("A deploy of {stack} that still passes them fails.")));
            }
        }
    }
}
