//! YAML as people write templates: blocks for structure, and short forms on one line for functions.

use serde_json::Value;

use super::{call, entries, string_literal};
use crate::analysis::template::reads_as_text;

pub fn block(value: &Value) -> Vec<String> {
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
                        lines.push(format!("{}:", scalar(key, false)));
                        lines.extend(block(value).iter().map(|line| format!("  {line}")));
                    }
                    false => lines.push(format!("{}: {}", scalar(key, false), inline(value, false))),
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                let item = if is_block(item) { block(item) } else { vec![inline(item, false)] };
                lines.extend(
                    item.iter().enumerate().map(|(at, line)| format!("{} {line}", if at == 0 { '-' } else { ' ' })),
                );
            }
        }
        _ => lines.push(inline(value, false)),
    }
    lines
}

/// `in_flow` is for the inside of brackets and braces.
pub fn inline(value: &Value, in_flow: bool) -> String {
    // One node takes one tag, and `Fn::GetStackOutput` has no short form in every tool.
    let short = call(value).filter(|(name, argument)| call(argument).is_none() && *name != "Fn::GetStackOutput");
    if let Some((name, argument)) = short {
        let dotted = argument
            .as_array()
            .filter(|_| name == "Fn::GetAtt")
            .and_then(|it| it.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        let argument = dotted.map_or_else(|| inline(argument, in_flow), |steps| scalar(&steps.join("."), in_flow));
        return format!("!{} {argument}", name.trim_start_matches("Fn::"));
    }
    match value {
        Value::String(text) => scalar(text, in_flow),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| inline(item, true)).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let entries: Vec<_> = entries(map)
                .into_iter()
                .map(|(key, value)| format!("{}: {}", scalar(key, true), inline(value, true)))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}

fn scalar(text: &str, in_flow: bool) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._/-".contains(c) || !in_flow && ":<>".contains(c);
    let plain = text.len() > 1
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !text.ends_with(':')
        && text.chars().all(is_plain);
    if plain && reads_as_text(text) { text.to_owned() } else { string_literal(text) }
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
        let text = block(&value).join("\n");
        assert_eq!(parse(&Arc::new(Source::new("t.yaml", &text))).unwrap().root().to_json(), value, "{text}");
    }
}
