//! The intrinsic functions that need nothing but their arguments.

use super::value::{Symbol, Value};
use crate::analysis::limits;
use crate::analysis::schema::Shape;

pub fn join(delimiter: Value, list: Value) -> Value {
    match (&list, list.symbol()) {
        (Value::List(items), _) if !items.iter().any(may_be_absent) => {
            if delimiter.weight(limits::VALUE_WEIGHT).saturating_mul(items.len()) > 16 * limits::VALUE_WEIGHT {
                return Value::unknown();
            }
            Value::concat(items.iter().flat_map(|item| [&delimiter, item]).skip(1).cloned())
        }
        (_, Some(Symbol::Call { function: "Fn::Split", arguments, .. })) if arguments[0] == delimiter => {
            arguments[1].clone()
        }
        _ => Value::call("Fn::Join", vec![delimiter, list], Shape::String),
    }
}

pub fn split(delimiter: Value, text: Value) -> Value {
    match (delimiter.text(), text.text(), text.symbol()) {
        (Some(delimiter), Some(text), _) if !delimiter.is_empty() => {
            Value::List(text.split(delimiter).map(Value::literal).collect())
        }
        (_, _, Some(Symbol::Call { function: "Fn::Join", arguments, .. }))
            if arguments.len() == 2 && arguments[0] == delimiter =>
        {
            arguments[1].clone()
        }
        _ => Value::call("Fn::Split", vec![delimiter, text], Shape::List),
    }
}

pub fn select(index: Value, list: Value) -> Value {
    let shape = match &list {
        Value::List(items) => {
            let position = index.text().and_then(|index| index.parse::<usize>().ok());
            if let Some(position) = position.filter(|position| !items.iter().take(*position).any(may_be_absent)) {
                return items.get(position).cloned().unwrap_or_else(Value::unknown);
            }
            common_shape(items.iter())
        }
        // A list attribute may hold structures.
        Value::Symbol(symbol) if matches!(**symbol, Symbol::Attribute { .. }) => Shape::Any,
        _ if list.shape() == Shape::List => Shape::String,
        _ => Shape::Any,
    };
    Value::call("Fn::Select", vec![index, list], shape)
}

pub fn length(list: Value) -> Value {
    match list {
        Value::List(items) => Value::literal(&items.len().to_string()),
        list => Value::call("Fn::Length", vec![list], Shape::String),
    }
}

pub fn common_shape<'a>(mut values: impl Iterator<Item = &'a Value>) -> Shape {
    let first = values.next().map_or(Shape::Any, Value::shape);
    if values.all(|value| value.shape() == first) { first } else { Shape::Any }
}

fn may_be_absent(value: &Value) -> bool {
    value.outcomes().contains(&&Value::Absent)
}

pub enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

/// The text and variables of a `Fn::Sub` string. `${!X}` is the text `${X}`.
pub fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((text, opened)) = rest.split_once("${") {
        let Some((name, after)) = opened.split_once('}') else { break };
        pieces.push(Piece::Text(text));
        match name.strip_prefix('!') {
            Some(escaped) => pieces.extend(["${", escaped, "}"].map(Piece::Text)),
            None => pieces.push(Piece::Variable(name.trim())),
        }
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    pieces
}
