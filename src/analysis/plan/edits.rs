//! Makes a change to a stack into an edit: of the CDK app where there is one, and else of the template.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::analysis::eval::Stack;
use crate::analysis::report::{CdkChange, Code, Edit, EditPlace, Language, Snippet};

/// A snippet, and the stack of the head that it goes into.
#[derive(Clone)]
pub struct StackSnippet {
    pub stack: Arc<Stack>,
    pub snippet: Snippet,
}

/// Tells a stack's template from the others of its side. What is pasted there reaches every stack that is made from it.
pub fn template_of(stack: &Stack) -> (usize, &str) {
    (stack.root().artifact_key, &stack.document().source.path)
}

/// One edit for each template.
pub fn by_template<'a>(snippets: impl Iterator<Item = &'a StackSnippet>) -> Vec<Edit> {
    let mut templates: BTreeMap<_, (&Stack, Vec<Snippet>)> = BTreeMap::new();
    for StackSnippet { stack, snippet } in snippets {
        let (_, snippets) = templates.entry(template_of(stack)).or_insert((stack, Vec::new()));
        if !snippets.contains(snippet) {
            snippets.push(snippet.clone());
        }
    }
    templates.into_values().map(|(stack, snippets)| addition(stack, snippets)).collect()
}

/// The snippets for one stack, as one piece of code.
pub fn addition(stack: &Stack, snippets: Vec<Snippet>) -> Edit {
    let code = match stack.root().cdk() {
        Some(_) => Code::Cdk(Language::default(), CdkChange::Statements(snippets)),
        None => in_template(stack, fragment(snippets)),
    };
    Edit { stack: stack.name.clone(), place: EditPlace::Added, code }
}

/// A value to use in place of the one under `key`. A list's item has no key.
pub fn replacement(stack: &Stack, place: EditPlace, key: &str, value: Value) -> Edit {
    let code = match stack.root().cdk() {
        Some(_) => Code::Cdk(Language::default(), CdkChange::Expression(value)),
        None if key.is_empty() => in_template(stack, json!([value])),
        None => in_template(stack, json!({ key: value })),
    };
    Edit { stack: stack.name.clone(), place, code }
}

fn fragment(snippets: Vec<Snippet>) -> Value {
    let mut fragment = Value::Object(Map::new());
    for snippet in snippets {
        match snippet {
            Snippet::Output { id, body } => fragment["Outputs"][id] = body,
            Snippet::Resource { id, body } => fragment["Resources"][id] = body,
            Snippet::Override { path, value } => *path.iter().fold(&mut fragment, |inner, key| &mut inner[key]) = value,
        }
    }
    fragment
}

/// The resources of a Serverless Framework service are written in YAML, although it makes JSON of them.
fn in_template(stack: &Stack, fragment: Value) -> Code {
    if stack.document().source.is_json() && !stack.is_synthesized() {
        Code::Json(fragment)
    } else {
        Code::Yaml(fragment)
    }
}
