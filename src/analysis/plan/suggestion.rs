//! A certain fix as lines for a GitHub suggestion.

use std::sync::Arc;

use crate::analysis::report::Suggestion;
use crate::analysis::rules::Draft;
use crate::analysis::template::{self, Patch, Source, write};

/// A suggestion is checked by parsing the whole file again, some times over.
const LARGEST_FILE: usize = 256 * 1024;
/// How many lines of closing brackets may follow a value's last line.
const MOST_CLOSING_LINES: usize = 6;

/// Offered only if the file, with these lines put in, parses to the template with just that one value changed.
pub fn suggestion(draft: &Draft) -> Option<Suggestion> {
    let (fix, location) = draft.fix.as_ref().filter(|fix| fix.is_certain).zip(draft.locations.first())?;
    let (node, document) = (location.node(), location.stack.document());
    let source = &document.source;
    if location.stack.is_synthesized() || source.text().len() > LARGEST_FILE {
        return None;
    }
    let wanted = Patch { replacements: vec![(location.node, fix.value.clone())], ..Patch::default() }
        .apply(document)
        .ok()?
        .root()
        .to_json();
    let lines: Vec<_> = source.text().lines().collect();
    let (first, opening) = (node.line(), source.line(node.line())?);
    let start = match node.key() {
        "" => opening.find(|c: char| !" \t-".contains(c))?,
        key => opening
            .find(key)
            .and_then(|offset| Some(offset + key.len() + opening[offset + key.len()..].find(':')? + 1))?,
    };
    let value = if source.is_json() { fix.value.to_string() } else { write::yaml_inline(&fix.value, false) };
    let gap = if node.key().is_empty() { "" } else { " " };
    let comment = opening.rfind(" #").filter(|offset| *offset >= start).map(|offset| &opening[offset..]);
    let endings = comment.into_iter().filter(|comment| !comment.contains(['"', '\''])).chain(["", ",", " }", " },"]);
    let candidates = (node.last_line()..=lines.len().min(node.last_line() + MOST_CLOSING_LINES))
        .flat_map(|last| endings.clone().map(move |end| (last, end)));
    candidates.map(|(last, end)| (last, format!("{}{gap}{value}{end}", &opening[..start]))).find_map(|(last, line)| {
        let text = [&lines[..first - 1], &[line.as_str()], &lines[last..], &[""]].concat().join("\n");
        let parsed = template::parse(&Arc::new(Source::new(&source.path, text))).ok()?;
        let original = lines[first - 1..last].iter().map(|line| (*line).to_owned()).collect();
        (parsed.root().to_json() == wanted).then(|| Suggestion {
            file: source.path.clone(),
            first_line: first,
            original,
            replacement: vec![line],
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::analysis::report::Report;
    use crate::analysis::{Base, Context, Side, compare};

    const ZONE: &str = "Resources:\n  Zone:\n    Type: AWS::Route53::HostedZone\n";

    fn reviewed(file: &str, text: &str) -> Report {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(file), text).unwrap();
        let head = Side::open(&[folder.path()], None).unwrap();
        compare(&head, &Base::default(), &Context::default()).unwrap().report
    }

    /// The lines that the one finding suggests. With them put in, the finding must be gone.
    fn suggested(file: &str, text: &str) -> Option<String> {
        let [finding] = <[_; 1]>::try_from(reviewed(file, text).findings).unwrap();
        let suggestion = finding.suggestion?;
        assert_eq!(suggestion.file, file);
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        let range = suggestion.first_line - 1..suggestion.first_line - 1 + suggestion.original.len();
        assert_eq!(lines.splice(range, suggestion.replacement.clone()).collect::<Vec<_>>(), suggestion.original);
        assert!(reviewed(file, &lines.join("\n")).findings.is_empty(), "{lines:#?}");
        Some(suggestion.replacement.join("\n"))
    }

    fn for_output(output: &str) -> Option<String> {
        suggested("dns.yaml", &format!("{ZONE}Outputs:\n  Servers:{output}\n"))
    }

    #[test]
    fn a_list_is_joined_on_its_line_and_the_comment_stays() {
        let line = for_output("\n    Value: !GetAtt Zone.NameServers # all four");
        assert_eq!(line.unwrap(), r#"    Value: !Join [",", !GetAtt Zone.NameServers] # all four"#);
    }

    #[test]
    fn a_value_over_several_lines_becomes_one() {
        let line = for_output("\n    Value:\n      - !Ref Zone\n      - other\n    Description: Both");
        assert_eq!(line.unwrap(), r#"    Value: !Join [",", [!Ref Zone, other]]"#);
    }

    #[test]
    fn json_keeps_its_comma() {
        let text = r#"{
  "Resources": {"Zone": {"Type": "AWS::Route53::HostedZone"}},
  "Outputs": {"Servers": {
    "Value": {
      "Fn::GetAtt": ["Zone", "NameServers"]
    },
    "Description": "All"
  }}
}"#;
        let line = r#"    "Value": {"Fn::Join":[",",{"Fn::GetAtt":["Zone","NameServers"]}]},"#;
        assert_eq!(suggested("dns.json", text).unwrap(), line);
    }

    #[test]
    fn line_ends_of_windows_do_not_get_into_the_lines() {
        let text = format!("Parameters:\n  Flag:\n    Type: Boolean\n{ZONE}").replace('\n', "\r\n");
        assert_eq!(suggested("dns.yaml", &text).unwrap(), "    Type: String");
    }

    #[test]
    fn nothing_is_suggested_that_would_drop_the_rest_of_a_line() {
        assert_eq!(for_output(" {Value: !GetAtt Zone.NameServers, Description: All}"), None);
    }

    #[test]
    fn nothing_is_suggested_where_something_else_may_be_meant() {
        assert_eq!(for_output("\n    Value: !Ref Zone\n    Export:\n      Name: zone_id"), None);
    }
}
