//! Code to paste: in the language of a CDK app, or as part of a template.

mod cdk;
pub mod yaml;

use serde_json::{Map, Value, json};

use crate::analysis::eval::Stack;
use crate::analysis::report::{Edit, Language};

/// Ends the id of an output that stands in for one whose value is a list.
pub const JOINED: &str = "Joined";

/// One change to a stack. Values are as in a JSON template.
#[derive(Debug, Clone, PartialEq)]
pub enum Snippet {
    Output {
        id: String,
        body: Value,
    },
    Resource {
        id: String,
        body: Value,
    },
    /// A new value deep in the template. The path starts with the section; list items are numbers.
    Override {
        path: Vec<String>,
        value: Value,
    },
}

/// The snippets for one stack, as one piece of code.
pub fn edit(stack: &Stack, snippets: &[Snippet], language: Language) -> Edit {
    if stack.root().cdk().is_some() {
        return in_app(stack, language, cdk::Writer(language).statements(snippets));
    }
    let mut fragment = Value::Object(Map::new());
    for snippet in snippets {
        match snippet {
            Snippet::Output { id, body } => fragment["Outputs"][id] = body.clone(),
            Snippet::Resource { id, body } => fragment["Resources"][id] = body.clone(),
            Snippet::Override { path, value } => {
                *path.iter().fold(&mut fragment, |place, key| &mut place[key]) = value.clone()
            }
        }
    }
    in_template(stack, &fragment)
}

/// A value to use in place of the one under `key`.
pub fn replacement(stack: &Stack, key: &str, value: &Value, language: Language) -> Edit {
    match stack.root().cdk() {
        Some(_) => in_app(stack, language, cdk::Writer(language).any(value)),
        None if key.is_empty() => in_template(stack, &json!([value])),
        None => in_template(stack, &json!({ key: value })),
    }
}

fn in_app(stack: &Stack, language: Language, code: String) -> Edit {
    let language = match language {
        Language::TypeScript => "typescript",
        Language::Python => "python",
        Language::Java => "java",
        Language::CSharp => "csharp",
        Language::Go => "go",
    };
    Edit { stack: stack.name.clone(), language: language.to_owned(), code }
}

fn in_template(stack: &Stack, fragment: &Value) -> Edit {
    // The resources of a Serverless Framework service are written in YAML, whatever it makes of them.
    let (language, code) = match stack.document().source.is_json() && !stack.is_synthesized() {
        true => ("json", json_block(fragment, "")),
        false => ("yaml", yaml::block(fragment).join("\n")),
    };
    Edit { stack: stack.name.clone(), language: language.to_owned(), code }
}

/// A map's entries in the order in which people write them.
fn entries(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    const FIRST: [&str; 5] = ["Resources", "Type", "Condition", "StackName", "Value"];
    let mut entries: Vec<_> = map.iter().collect();
    // A tag reads best with its key before its value.
    if !map.contains_key("Key") {
        entries.sort_by_key(|(key, _)| FIRST.iter().position(|first| first == key).unwrap_or(FIRST.len()));
    }
    entries
}

fn json_block(value: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let (lines, [open, close]): (Vec<_>, _) = match value {
        Value::String(text) => return string_literal(text),
        Value::Object(map) if !map.is_empty() => {
            let line = |(key, value): (&String, _)| format!("{}: {}", string_literal(key), json_block(value, &inner));
            (entries(map).into_iter().map(line).collect(), ['{', '}'])
        }
        Value::Array(items) if !items.is_empty() => {
            (items.iter().map(|it| json_block(it, &inner)).collect(), ['[', ']'])
        }
        _ => return value.to_string(),
    };
    format!("{open}\n{inner}{}\n{indent}{close}", lines.join(&format!(",\n{inner}")))
}

/// Puts a comment above CDK code. `note` is our own text, never a user's.
pub fn noted(edit: Edit, note: &str) -> Edit {
    let mark = match edit.language.as_str() {
        "yaml" | "json" => return edit,
        "python" => "#",
        _ => "//",
    };
    Edit { code: format!("{mark} {note}\n{}", edit.code), ..edit }
}

/// The function that a value calls, and its argument.
fn call(value: &Value) -> Option<(&str, &Value)> {
    let (name, argument) = value.as_object().filter(|map| map.len() == 1)?.iter().next()?;
    crate::analysis::template::names_function(name).then_some((name, argument))
}

/// A string literal that JSON, YAML and the five languages all read alike.
fn string_literal(text: &str) -> String {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
    let escaped = |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    json!(text).to_string().chars().map(escaped).collect()
}
