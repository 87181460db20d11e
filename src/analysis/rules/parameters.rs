//! A stack's own parameters: their types, and the values that they get.

use std::sync::Arc;

use serde_json::json;

use super::constraints::{Fit, fit};
use super::draft::{Draft, Fix, FixTarget};
use super::judgment::Judgment;
use super::pattern::Patterns;
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::{ParameterType, Stack, Value};
use crate::analysis::report::UncheckedCode;
use crate::analysis::report::catalogue::{PARAMETER_TYPE_INVALID, PARAMETER_VALUE_INVALID};
use crate::analysis::template::{Kind, Node};
use crate::analysis::text::quoted;

/// A value for a parameter.
pub struct GivenValue<'a> {
    pub text: &'a str,
    /// What a sentence calls it, such as "The default".
    pub called: String,
    /// Where a template has it. A value from the config has no such node.
    pub written: Option<(&'a Arc<Stack>, Node<'a>)>,
}

/// The finding for a value that its parameter refuses.
pub fn check_value(
    stack: &Arc<Stack>,
    declaration: Node<'_>,
    value: &GivenValue<'_>,
    patterns: &Patterns,
    judgment: &mut Judgment,
) -> Option<Draft> {
    let (name, declared) = (declaration.key(), declaration.text_at("Type").and_then(ParameterType::parse)?);
    let breach = match fit(declaration, declared, value.text, patterns) {
        Fit::Fits => return None,
        Fit::Unknown(why) => {
            let reason = format!("The value of {} is not judged: {why}.", quoted(name));
            judgment.leave_unchecked(UncheckedCode::ParameterValueUnknown, stack, reason);
            return None;
        }
        Fit::Breaks(breach) => breach,
    };
    let is_secret = has_no_echo(declaration) || holds_secret_of_root(stack, value.text);
    let shown = if is_secret { String::new() } else { format!(", {},", quoted(value.text)) };
    let mut message = format!("{} for {}{shown} {}.", value.called, quoted(name), breach.fault);
    let (mut advice, mut meant) = ("Correct the value, or widen the parameter's declaration.", breach.meant);
    let unquoted = value.written.and_then(|(_, node)| as_written(node));
    if let Some(written) = unquoted.filter(|written| *written != value.text && !is_secret) {
        message += &format!(" That is how YAML 1.1 reads the unquoted {}.", quoted(written));
        advice = "Put the value in quotes.";
        meant =
            matches!(fit(declaration, declared, written, patterns), Fit::Fits).then(|| written.to_owned()).or(meant);
    }
    let mut draft = Draft::new(&PARAMETER_VALUE_INVALID, stack, name, message, advice).refused(breach.refusal);
    if let Some((writer, node)) = value.written {
        let fix = meant.filter(|_| node.text().is_some()).map(|meant| Fix::certain(json!(meant)));
        draft = draft.at(writer, node.id(), "the value").fixed_by(fix);
    }
    Some(draft.at(stack, declaration.id(), "the parameter"))
}

fn has_no_echo(declaration: Node<'_>) -> bool {
    declaration.text_at("NoEcho").is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
}

/// A root may hand a secret on to a child that does not mark it as one.
fn holds_secret_of_root(stack: &Stack, text: &str) -> bool {
    let root = stack.root();
    let secrets = root.document.section("Parameters").filter(|declaration| has_no_echo(*declaration));
    let mut values = secrets.filter_map(|secret| root.parameters.get(secret.key()).or(root.stored.get(secret.key())));
    values.any(|value| !value.is_empty() && text.contains(value.as_str()))
}

/// An unquoted YAML number or boolean as its line has it.
fn as_written(node: Node<'_>) -> Option<&str> {
    let source = &node.document().source;
    let line =
        source.line(node.line()).filter(|_| matches!(node.kind(), Kind::Number | Kind::Bool) && !source.is_json())?;
    let after_key = line.split_once(&format!("{}:", node.key()))?.1.trim_start();
    let word = after_key.split([' ', ',', '}', '\t']).next()?;
    (!word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(word)
}

pub fn declarations(stack: &Arc<Stack>, patterns: &Patterns, judgment: &mut Judgment) -> Budgeted<()> {
    for declaration in stack.document().section("Parameters").filter(|entry| entry.text_at("Type").is_some()) {
        let name = declaration.key();
        if declaration.get("Default").is_some_and(|node| node.kind() == Kind::Ambiguous) {
            let reason =
                format!("Tools read the unquoted default of {} in different ways. Put it in quotes.", quoted(name));
            judgment.leave_unchecked(UncheckedCode::ParameterValueUnknown, stack, reason);
        }
        let default = declaration.get("Default").filter(|node| !matches!(node.kind(), Kind::Null | Kind::Ambiguous));
        let faults = [invalid_type(stack, declaration), default.and_then(|node| default_not_text(stack, name, node))];
        for draft in faults.into_iter().flatten() {
            judgment.add_unless_rewritten(draft.when(stack.guard()))?;
        }
        let default = default.and_then(|node| {
            Some(GivenValue { text: node.text()?, called: "The default".to_owned(), written: Some((stack, node)) })
        });
        if let Some(given) = default.filter(|given| is_final(given.text))
            && let Some(draft) = check_value(stack, declaration, &given, patterns, judgment)
        {
            judgment.add(draft.when(stack.guard()))?;
        }
        if stack.is_root() {
            deployed_value(stack, declaration, patterns, judgment).map_or(Ok(()), |draft| judgment.add(draft))?;
        }
    }
    Ok(())
}

/// The finding for the value that a root stack is passed, or that it has stored.
fn deployed_value(
    stack: &Arc<Stack>,
    declaration: Node<'_>,
    patterns: &Patterns,
    judgment: &mut Judgment,
) -> Option<Draft> {
    let (root, name) = (stack.root(), declaration.key());
    let (text, called) = match root.parameters.get(name) {
        Some(text) => (text, "The value given"),
        None => (root.stored.get(name)?, "The stored value"),
    };
    let given =
        Some(GivenValue { text, called: called.to_owned(), written: None }).filter(|given| is_final(given.text))?;
    let argument = root.deployment().and_then(|deployment| deployment.arguments.get(name));
    let draft = check_value(stack, declaration, &given, patterns, judgment)?;
    let draft = draft.in_tool_file(argument.and_then(|argument| argument.at.as_ref()), "the value");
    Some(draft.proven(argument.is_none_or(|argument| argument.is_certain)))
}

/// Whether CloudFormation gets this very text, and no tool fills in a placeholder first.
pub fn is_final(text: &str) -> bool {
    Value::written(text).text().is_some()
}

fn invalid_type(stack: &Arc<Stack>, declaration: Node<'_>) -> Option<Draft> {
    let (name, node) = (declaration.key(), declaration.get("Type")?);
    let type_name = node.text().filter(|text| ParameterType::parse(text).is_none() && is_final(text))?;
    let corrected = ParameterType::corrected(type_name);
    let message = format!(
        "The parameter {} has the type {}, which CloudFormation does not have.",
        quoted(name),
        quoted(type_name)
    );
    let instead = corrected.as_ref().map_or("`String`, `Number` or another of its types".to_owned(), quoted);
    let fix = corrected.map(|corrected| Fix::certain(json!(corrected)).of(FixTarget::ParameterType));
    let draft = Draft::new(&PARAMETER_TYPE_INVALID, stack, name, message, format!("Declare it as {instead}."));
    Some(draft.at(stack, node.id(), "the type").fixed_by(fix))
}

fn default_not_text(stack: &Arc<Stack>, name: &str, default: Node<'_>) -> Option<Draft> {
    // Rain replaces its own directives with text before the deploy.
    if default.text().is_some() || default.call().is_some_and(|(function, _)| function.contains("Rain::")) {
        return None;
    }
    let items: Option<Vec<_>> = default.children().map(Node::text).collect();
    let fix = items.filter(|_| default.kind() == Kind::List).map(|items| Fix::certain(json!(items.join(","))));
    let message =
        format!("The default of {} is not plain text. It can be neither a list nor a function.", quoted(name));
    let advice = "Write it as one string, with commas between a list's items.";
    let draft =
        Draft::new(&PARAMETER_VALUE_INVALID, stack, name, message, advice).at(stack, default.id(), "the default");
    Some(draft.fixed_by(fix).refused("Every Default member must be a string."))
}
