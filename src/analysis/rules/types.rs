//! A string where a list is needed, and the reverse.

use std::sync::Arc;

use foldhash::HashSet;
use serde_json::json;

use super::draft::{Draft, Fix};
use super::judgment::Judgment;
use super::outputs::FOR_A_NUMBER;
use super::update::Update;
use crate::analysis::budget::Budgeted;
use crate::analysis::eval::{Mismatch, Position, Stack, Symbol, Value};
use crate::analysis::report::catalogue::{LIST_EXPECTED, STRING_EXPECTED};
use crate::analysis::schema::Shape;
use crate::analysis::template::Node;
use crate::analysis::text::quoted;

pub fn judge(update: Update<'_>, stack: &Arc<Stack>, judgment: &mut Judgment) -> Budgeted<()> {
    // A subject gets one finding, at a use that is sure to happen if there is one.
    let mut mismatches: Vec<_> = stack.survey.mismatches.iter().collect();
    // A list that a StackSet passes is `nested-parameter-not-string`.
    let passed: HashSet<_> = stack
        .nestings
        .iter()
        .flat_map(|nesting| nesting.passed.iter().chain(&nesting.overrides))
        .map(|passed| passed.node)
        .collect();
    mismatches.retain(|mismatch| mismatch.position != Position::Property || !passed.contains(&mismatch.node));
    mismatches.sort_by_key(|mismatch| (stack.may_rewrite(mismatch.node), !mismatch.guard.is_true()));
    let mut seen = HashSet::default();
    for mismatch in mismatches.into_iter().filter(|mismatch| seen.insert((mismatch.wanted, &mismatch.subject))) {
        update.head.spend(stack.document().node_count() / 8)?;
        let usage = Usage::of(stack, mismatch);
        let draft = match mismatch.wanted {
            Shape::List => match source(update, stack, mismatch)? {
                // The fault is then that of the stack that hands over a list.
                Some(value) if value.shape() == Shape::List => continue,
                source => usage.list_expected(source.as_ref().and_then(delimiter).unwrap_or(",")),
            },
            _ if mismatch.found == Shape::Number => usage.number_in_text(),
            _ => usage.string_expected(),
        };
        let declaration = stack.document().entry("Parameters", &mismatch.subject);
        let draft = draft.at(stack, mismatch.node, "the use").when(&mismatch.guard);
        judgment.add_unless_rewritten(draft.at_any(
            stack,
            declaration.and_then(|map| map.get("Type")),
            "the parameter's type",
        ))?;
    }
    Ok(())
}

/// A mismatch, with the words for where it is.
struct Usage<'a> {
    stack: &'a Arc<Stack>,
    mismatch: &'a Mismatch,
    node: Node<'a>,
    /// The innermost property around it.
    property: &'a str,
    /// What needs the other shape, such as "`SubnetIds` of `Database`".
    user: String,
}

impl<'a> Usage<'a> {
    fn of(stack: &'a Arc<Stack>, mismatch: &'a Mismatch) -> Self {
        let node = stack.node(mismatch.node);
        let path = node.path();
        let mut keys = path.iter().skip(3).map(|step| step.key());
        let property = keys.rfind(|key| !key.is_empty() && !key.starts_with("Fn::")).unwrap_or_default();
        let entry = quoted(path.get(1).map_or("", |entry| entry.key()));
        let user = match mismatch.position {
            Position::Property => format!("{} of {entry}", quoted(property)),
            Position::Argument(function) => format!("`{function}` in {entry}"),
            Position::Variable => format!("`Fn::Sub` in {entry}"),
        };
        Self { stack, mismatch, node, property, user }
    }

    fn list_expected(&self, delimiter: &str) -> Draft {
        let Mismatch { subject, position, .. } = self.mismatch;
        let message = format!("{} is a string, commas or not, and {} needs a list.", quoted(subject), self.user);
        let advice = "Split it with `Fn::Split`, or make it the one item of a list.";
        let fix = Fix::certain(json!({"Fn::Split": [delimiter, self.node.to_json()]}));
        let refusal = (*position == Position::Property)
            .then(|| format!("Value of property {} must be of type List of String", self.property));
        Draft { refusal, ..Draft::new(&LIST_EXPECTED, self.stack, subject, message, advice).fixed_by(Some(fix)) }
    }

    /// It is a warning, since some attributes that the schemas call numbers are strings in fact.
    fn number_in_text(&self) -> Draft {
        let subject = &self.mismatch.subject;
        let message = format!(
            "{} is a number or a boolean, and {} needs a string. CloudFormation refuses that for most attributes.",
            quoted(subject),
            self.user
        );
        let draft = Draft::new(&STRING_EXPECTED, self.stack, subject, message, FOR_A_NUMBER).proven(false);
        match self.mismatch.position {
            Position::Argument("Fn::Join") => draft.refused("every Fn::Join object requires two parameters, …"),
            _ => draft.refused(format!("variable {subject} in Fn::Sub expression does not resolve to a string")),
        }
    }

    fn string_expected(&self) -> Draft {
        let (Mismatch { subject, position, .. }, Self { property, user, .. }) = (self.mismatch, self);
        let message = format!(
            "{} is a list, and {user} needs a string. CloudFormation never joins a list by itself.",
            quoted(subject)
        );
        let is_list_item = self.node.key().is_empty() && *position == Position::Property;
        let (advice, fix) = match position {
            Position::Variable => {
                ("Give `Fn::Sub` a variable of its own, whose value is a `Fn::Join` of the list.", None)
            }
            _ if is_list_item => {
                ("Use the list in place of the list around it, or pick one item with `Fn::Select`.", None)
            }
            _ => (
                "Join it with `Fn::Join`, or pick one item with `Fn::Select`.",
                Some(Fix::likely(json!({"Fn::Join": [",", self.node.to_json()]}))),
            ),
        };
        let refusal = match position {
            _ if is_list_item => format!("Value of property {property} must be of type List of String"),
            Position::Property => format!("Value of property {property} must be of type String"),
            Position::Argument(function @ ("Fn::Join" | "Fn::Split")) => {
                format!("every {function} object requires two parameters, …")
            }
            _ => format!("variable {subject} in Fn::Sub expression does not resolve to a string"),
        };
        Draft::new(&STRING_EXPECTED, self.stack, subject, message, advice).fixed_by(fix).refused(refusal)
    }
}

/// The value that another stack hands over for the string.
fn source(update: Update<'_>, stack: &Stack, mismatch: &Mismatch) -> Budgeted<Option<Value>> {
    if let Some(read) = stack.survey.nested_reads.iter().find(|read| read.node == mismatch.node) {
        let output = stack.nesting(&read.resource).and_then(|nesting| nesting.stack()?.output(&read.output));
        return Ok(output.map(|output| output.value.clone()));
    }
    if stack.scope.parameter(&mismatch.subject).is_some() && !stack.is_root() {
        let nesting = update.head.parent_of(stack).and_then(|(parent, id)| parent.nesting(id));
        let passed = nesting.and_then(|nesting| nesting.passed.iter().find(|passed| *passed.name == mismatch.subject));
        return Ok(passed.map(|passed| passed.value.clone()));
    }
    let value = update.head.evaluator(stack).eval(stack.node(mismatch.node))?;
    Ok(update.head.resolve(&value, stack)?.cloned())
}

/// What a joined list has between its items.
fn delimiter(joined: &Value) -> Option<&str> {
    match (joined.symbol(), joined.parts()) {
        (Some(Symbol::Call { function: "Fn::Join", arguments, .. }), _) => arguments[0].text(),
        (_, [Value::Symbol(_), Value::Literal(between), Value::Symbol(_), ..]) => Some(between),
        _ => None,
    }
}
