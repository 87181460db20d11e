//! Chooses the parser for a file.

use std::sync::Arc;

use super::source::{Source, is_json};
use super::tree::Document;
use super::{json, yaml};
use crate::analysis::error::InputError;
use crate::analysis::limits;

pub fn parse(source: &Arc<Source>) -> Result<Document, InputError> {
    parse_text(source, source.text())
}

/// `text` is what `source.with_text` lends.
pub fn parse_text(source: &Arc<Source>, text: &str) -> Result<Document, InputError> {
    if text.len() as u64 > limits::TEMPLATE_BYTES {
        return Err(InputError::too_large(&source.path, limits::TEMPLATE_BYTES));
    }
    let named_yaml = [".yaml", ".yml"].iter().any(|ending| source.path.to_ascii_lowercase().ends_with(ending));
    match is_json(text) {
        // YAML's flow style starts with a brace too.
        true if named_yaml => json::parse(source, text).or_else(|_| yaml::parse(source, text)),
        true => json::parse(source, text),
        false => yaml::parse(source, text),
    }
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
