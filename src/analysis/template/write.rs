//! Parts of templates as people write them: JSON, and YAML with blocks for structure and short forms for functions.

use serde_json::{Map, Value, json};

use super::scalar::resolve;
use super::tree::{Kind, names_function};

pub fn yaml_block(value: &Value) -> Vec<String> {
    let is_block = |value: &Value| match value {
        Value::Object(entries) => !entries.is_empty() && call(value).is_none(),
        Value::Array(items) => !items.is_empty(),
        _ => false,
    };
    let mut lines = Vec::new();
    match value {
        Value::Object(map) => {
            for (key, value) in entries(map) {
                match is_block(value) {
                    true => {
                        lines.push(format!("{}:", yaml_scalar(key, false)));
                        lines.extend(yaml_block(value).iter().map(|line| format!("  {line}")));
                    }
                    false => lines.push(format!("{}: {}", yaml_scalar(key, false), yaml_inline(value, false))),
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                let item = if is_block(item) { yaml_block(item) } else { vec![yaml_inline(item, false)] };
                lines.extend(
                    item.iter().enumerate().map(|(at, line)| format!("{} {line}", if at == 0 { '-' } else { ' ' })),
                );
            }
        }
        _ => lines.push(yaml_inline(value, false)),
    }
    lines
}

/// `in_flow` is for the inside of brackets and braces.
pub fn yaml_inline(value: &Value, in_flow: bool) -> String {
    // One node takes one tag, and `Fn::GetStackOutput` has no short form in every tool.
    let short = call(value).filter(|(name, argument)| call(argument).is_none() && *name != "Fn::GetStackOutput");
    if let Some((name, argument)) = short {
        let dotted = argument
            .as_array()
            .filter(|_| name == "Fn::GetAtt")
            .and_then(|steps| steps.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        let argument =
            dotted.map_or_else(|| yaml_inline(argument, in_flow), |steps| yaml_scalar(&steps.join("."), in_flow));
        return format!("!{} {argument}", name.trim_start_matches("Fn::"));
    }
    match value {
        Value::String(text) => yaml_scalar(text, in_flow),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| yaml_inline(item, true)).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let entries: Vec<_> = entries(map)
                .into_iter()
                .map(|(key, value)| format!("{}: {}", yaml_scalar(key, true), yaml_inline(value, true)))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}

fn yaml_scalar(text: &str, in_flow: bool) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._/-".contains(c) || !in_flow && ":<>".contains(c);
    let plain = text.len() > 1
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !text.ends_with(':')
        && text.chars().all(is_plain);
    if plain && resolve(text).0 == Kind::String { text.to_owned() } else { string_literal(text) }
}

/// A map's entries in the order in which people write them.
pub fn entries(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    const FIRST: [&str; 5] = ["Resources", "Type", "Condition", "StackName", "Value"];
    let mut entries: Vec<_> = map.iter().collect();
    // A tag reads best with its key before its value.
    if !map.contains_key("Key") {
        entries.sort_by_key(|(key, _)| FIRST.iter().position(|first| first == key).unwrap_or(FIRST.len()));
    }
    entries
}

pub fn json_block(value: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let (lines, [open, close]): (Vec<_>, _) = match value {
        Value::String(text) => return string_literal(text),
        Value::Object(map) if !map.is_empty() => {
            let line = |(key, value): (&String, _)| format!("{}: {}", string_literal(key), json_block(value, &inner));
            (entries(map).into_iter().map(line).collect(), ['{', '}'])
        }
        Value::Array(items) if !items.is_empty() => {
            (items.iter().map(|item| json_block(item, &inner)).collect(), ['[', ']'])
        }
        _ => return value.to_string(),
    };
    format!("{open}\n{inner}{}\n{indent}{close}", lines.join(&format!(",\n{inner}")))
}

/// The function that a value calls, and its argument.
pub fn call(value: &Value) -> Option<(&str, &Value)> {
    let (name, argument) = value.as_object().filter(|map| map.len() == 1)?.iter().next()?;
    names_function(name).then_some((name, argument))
}

/// A string literal that JSON, YAML and the five languages all read alike.
pub fn string_literal(text: &str) -> String {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
    let escaped = |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    json!(text).to_string().chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::analysis::template::{Source, parse};

    #[test]
    fn what_is_written_reads_back_the_same() {
        let value = json!({
            "Texts": ["yes", "012", "", "a: b", "# c", "x\ny\u{85}", "!Ref", "a:b", "null", 3, true],
            "Calls": [{"Fn::ImportValue": {"Fn::Sub": "${A}-b"}}, {"Fn::Join": [",", {"Fn::GetAtt": ["A", "B.C"]}]}],
            "Nested": [{"a": [[], {}], "on": {"Ref": "AWS::Region"}}, [{"Fn::If": ["c", {"Ref": "AWS::NoValue"}, "b"]}]],
        });
        let text = yaml_block(&value).join("\n");
        assert_eq!(parse(&Arc::new(Source::new("t.yaml", &text))).unwrap().root().to_json(), value, "{text}");
    }
}
