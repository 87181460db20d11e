//! Code to paste: in the language of a CDK app, or as part of a template.

mod cdk;
pub mod yaml;

use serde_json::{Map, Value, json};

use crate::analysis::eval::Stack;
use crate::analysis::report::{Edit, Language};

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
        let statements: Vec<_> = snippets.iter().map(|snippet| cdk::Writer(language).statement(snippet)).collect();
        return in_app(stack, language, statements.join("\n"));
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
        true => ("json", format!("{fragment:#}")),
        false => ("yaml", yaml::block(fragment).join("\n")),
    };
    Edit { stack: stack.name.clone(), language: language.to_owned(), code }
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
