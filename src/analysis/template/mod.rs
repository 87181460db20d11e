//! JSON and YAML templates as one tree with lines.

mod builder;
mod json;
mod patch;
mod scalar;
mod source;
mod text;
mod tree;
mod yaml;

use std::sync::Arc;

pub use builder::{Builder, Overflow};
pub use patch::{Addition, Patch};
pub use source::Source;
pub use text::Text;
pub use tree::{Document, Kind, Node, NodeId, names_function};

use super::{InputError, limits};

const VERSION_KEY: &str = "AWSTemplateFormatVersion";

pub fn parse(source: &Arc<Source>) -> Result<Document, InputError> {
    if source.text.len() as u64 > limits::TEMPLATE_BYTES {
        return Err(too_large(&source.path, limits::TEMPLATE_BYTES));
    }
    let named_yaml = [".yaml", ".yml"].iter().any(|ending| source.path.to_ascii_lowercase().ends_with(ending));
    match source.is_json() {
        // YAML's flow style starts with a brace too.
        true if named_yaml => json::parse(source).or_else(|_| yaml::parse(source)),
        true => json::parse(source),
        false => yaml::parse(source),
    }
}

/// Whether YAML takes this for a string when it has no quotes.
pub fn reads_as_text(text: &str) -> bool {
    scalar::resolve(text).0 == Kind::String
}

pub fn too_large(path: &str, limit: u64) -> InputError {
    InputError::new(path, format!("the file is larger than {}, which is the limit", limits::mebibytes(limit)))
}

/// Whether a file could be a template, judged without parsing it.
pub fn may_be_template(text: &str) -> bool {
    text.contains(VERSION_KEY) || text.contains("Resources") && text.contains("::")
}

/// Whether a file that does not parse was meant as a template, so that skipping it would hide a stack.
pub fn meant_as_template(source: &Source) -> bool {
    let text = &source.text;
    let declares = |key: &str| match source.is_json() {
        true => text.contains(&format!("\"{key}\"")) || text.contains(&format!("'{key}'")),
        false => text.lines().any(|line| line.trim_start_matches([' ', '\t', '"', '\'']).starts_with(key)),
    };
    declares(VERSION_KEY) || declares("Resources") && ["AWS::", "Custom::"].iter().any(|it| text.contains(it))
}

/// Whether a parsed file is a template. The format version is optional, so typed resources count too.
pub fn is_template(document: &Document) -> bool {
    let root = document.root();
    let typed =
        |entry: Node<'_>| names_function(entry.key()) || entry.text_at("Type").is_some_and(|name| name.contains("::"));
    let resources = root.get("Resources").filter(|it| it.kind() == Kind::Map);
    root.get(VERSION_KEY).is_some() || resources.is_some_and(|resources| resources.children().any(typed))
}

/// Refuses a template whose sections would otherwise read as empty.
pub fn check_sections(document: &Document) -> Result<(), InputError> {
    let refuse = |node: Node<'_>, what: &str| {
        Err(InputError::new(&document.source.path, format!("{what} must be a map; check its indentation"))
            .at(node.line()))
    };
    if document.root().kind() != Kind::Map {
        return refuse(document.root(), "a template");
    }
    for name in ["Parameters", "Resources", "Outputs"] {
        match document.root().get(name) {
            Some(section) if !matches!(section.kind(), Kind::Map | Kind::Null) => return refuse(section, name),
            _ => {}
        }
        // A macro may give any shape a meaning.
        if document.root().get("Transform").is_none()
            && let Some(entry) = document.section(name).find(|entry| entry.kind() != Kind::Map)
        {
            return refuse(entry, &format!("{name}.{}", entry.key()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parsed(text: &str) -> Result<Document, InputError> {
        parse(&Arc::new(Source::new("t.template", text)))
    }

    #[test]
    fn short_forms_equal_long_forms() {
        let yaml = parsed("a: !GetAtt B.C.D\nb: !If [c, !Ref 12, !GetAZs ]\nc: !Not [!Condition d]").unwrap();
        let expected = json!({
            "a": {"Fn::GetAtt": ["B", "C.D"]},
            "b": {"Fn::If": ["c", {"Ref": "12"}, {"Fn::GetAZs": ""}]},
            "c": {"Fn::Not": [{"Condition": "d"}]},
        });
        assert_eq!(yaml.root().to_json(), expected);
        assert_eq!(parsed(&expected.to_string()).unwrap().root().to_json(), expected);
    }

    #[test]
    fn own_keys_beat_merged_ones_and_earlier_merges_beat_later_ones() {
        let document = parsed("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 0\n  <<: [*a, *b]").unwrap();
        let merged = document.root().get("c").unwrap();
        assert_eq!(merged.to_json(), json!({"x": 0, "y": 1, "z": 2}));
        assert_eq!(merged.text_at("z"), Some("2"));
    }

    #[test]
    fn the_last_duplicate_key_wins_in_small_and_large_maps() {
        for others in [0, 40] {
            let filler: String = (0..others).map(|n| format!("\"k{n}\": {n},\n")).collect();
            let document = parsed(&format!("{{\"a\": 1,\n{filler}\"a\": 2}}")).unwrap();
            let entry = document.root().get("a").unwrap();
            assert_eq!((entry.text(), entry.line()), (Some("2"), others + 2));
            assert_eq!(document.root().children().count(), others + 1);
        }
    }

    #[test]
    fn a_refusal_names_the_line() {
        for (text, message) in [
            ("{\n\"a\": 1,\n}", "t.template:3: not valid JSON: trailing comma"),
            ("a: 1\n---\nb: 2", "t.template:3: a second YAML document"),
            ("a: &x\n  b: *x", "t.template:2: an alias stands inside"),
            ("a: 1\nb: {{resolve:ssm:x}}", "t.template:2: a key must be text"),
        ] {
            let error = parsed(text).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
