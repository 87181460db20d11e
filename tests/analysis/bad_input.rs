//! Input that cannot be reviewed is refused with its file and line, and stray files are not input.

use crate::change::{change, new};

#[test]
fn a_broken_template_is_refused_on_either_side() {
    new(&[("net.yaml", "Outputs:\n  A: {Value: a}\n   B: {}")]).is_refused(&["head/net.yaml:3", "not valid YAML"]);
    new(&[("net.json", "{\"AWSTemplateFormatVersion\": \"2010-09-09\",\n}")])
        .is_refused(&["head/net.json:2", "not valid JSON"]);
    new(&[("net.yaml", "Description: a\nOutputs: [a]")]).is_refused(&["head/net.yaml:2", "Outputs must be a map"]);
    change(&[("net.yaml", "Outputs:\n  A: «a¦{Value: a}»")])
        .is_refused(&["base/net.yaml:2", "Outputs.A must be a map"]);
}

#[test]
fn a_head_without_a_template_is_refused() {
    new(&[("package.json", "{}")]).is_refused(&["head", "no CloudFormation template"]);
    new(&[]).is_refused(&["head"]);
}

#[test]
fn a_damaged_zip_is_refused() {
    let cut = new(&[("net.yaml", "")]).zipped("head").arguments("--head head.zip");
    let bytes = std::fs::read(cut.path("head.zip")).unwrap();
    cut.file("head.zip", &bytes[..bytes.len() / 2]).is_refused(&["head.zip", "damaged"]);
}

#[test]
fn other_files_are_ignored() {
    let report = new(&[
        ("net.yaml", ""),
        ("manifest.json", r#"{"name": "a web app"}"#),
        ("tsconfig.json", "{ // a comment\n}"),
        ("chart.yml", "kind: Pod\nresources: {{ .Values }}\n---\nkind: Service"),
        ("node_modules/lib/example.yaml", "Outputs: ["),
    ]);
    assert_eq!(report.passes().0["stacks"], 1);
}

#[test]
fn malformed_functions_are_unknown() {
    for call in
        ["!Join [a]", "!Select [9, [a]]", "!If [Nowhere, a]", "!GetAtt A", "!Sub [[a]]", "!FindInMap [A]", "!Ref [a]"]
    {
        new(&[("net.yaml", &format!("Outputs: {{Out: {{Value: a, Export: {{Name: {call}}}}}}}"))])
            .finds(&[])
            .unchecked(&["export-name-unknown"]);
    }
}

#[test]
fn json_with_a_comment_is_refused_as_json() {
    let text = "// the network\n{\"AWSTemplateFormatVersion\": \"2010-09-09\"}";
    new(&[]).file("head/net.json", text).is_refused(&["head/net.json:1", "not valid JSON"]);
}

#[test]
fn a_large_file_reads_alike_in_every_encoding() {
    let padding = "# é\r\n".repeat(10_000);
    let text = format!("{padding}AWSTemplateFormatVersion: x\r\nOutputs: {{A: {{Value: [a]}}}}\r\n");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = text.chars().map(|c| c as u8).collect();
    for bytes in [text.clone().into_bytes(), format!("\u{feff}{text}").into_bytes(), utf16, latin1] {
        new(&[]).file("head/net.yaml", bytes).finds(&["error output-not-string net A"]);
    }
}

#[test]
fn a_rain_module_is_no_stack() {
    let module = ("module.yaml", "Parameters: {Empty: {Type: Boolean}}");
    new(&[module]).finds(&["error parameter-type-invalid module Empty"]);
    new(&[module, ("app.yaml", "Resources: {Site: {Type: !Rain::Module module.yaml}}")])
        .finds(&[])
        .unchecked(&["include"]);
}

const TOPIC: &str = "Resources:\n  Topic:\n    Type: AWS::SNS::Topic\n";

#[test]
fn a_template_that_starts_past_the_limit_is_refused_and_other_large_files_are_not() {
    let padding = format!("#{}\n", " ".repeat(17 << 20));
    let with = |text: &str| new(&[("net.yaml", "")]).file("head/late.yaml", format!("{padding}{text}"));
    with(TOPIC).is_refused(&["head/late.yaml", "larger than 16 MiB"]);
    with("a: b").passes();
}

#[test]
fn a_space_that_is_none_is_named_where_it_breaks_the_structure() {
    let with = |text: &str| new(&[("net.yaml", "")]).file("head/app.yml", text);
    let pasted = TOPIC.replace("Type: ", "Type:\u{a0}");
    for (text, line, cause) in [
        (pasted.clone(), 3, "no-break space"),
        (pasted + "    Properties: {}\n", 3, "no-break space"),
        (format!("Description: a\u{a0}b\n{}", TOPIC.replace("  ", "\u{a0}\u{a0}")), 3, "no-break space"),
        (format!("{TOPIC}Outputs:\n  A:\n    Value: a\n    Export:\n      Name:\u{2009}a\n"), 8, "U+2009"),
        (format!("\n\u{200b}{TOPIC}"), 2, "invisible"),
        (TOPIC.replace("Topic\n", "Topic\u{a0}\n"), 3, "no-break space"),
        (TOPIC.replace("Type: ", "Type:"), 2, "the space after each colon"),
    ] {
        with(&text).is_refused(&[&format!("head/app.yml:{line}"), cause]);
    }
    assert_eq!(
        with(&format!("Description: |\n  Note:\u{a0}a\n  \u{a0}b\n# a\u{a0}b\n{TOPIC}")).passes().0["stacks"],
        2
    );
}

#[cfg(unix)]
#[test]
fn each_folder_is_read_once_however_many_links_lead_to_it() {
    let parent = "Resources: {C: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 23/a/b/child.yaml}}}";
    let linked = new(&[("root.yaml", parent), ("25/child.yaml", "Parameters: {P: {Type: String}}")]);
    let link =
        |target: &str, path: &str| std::os::unix::fs::symlink(target, linked.path(&format!("head/{path}"))).unwrap();
    for number in 0..25 {
        std::fs::create_dir(linked.path(&format!("head/{number}"))).unwrap();
        ["a", "b"].into_iter().for_each(|name| link(&format!("../{}", number + 1), &format!("{number}/{name}")));
    }
    [("self", "self"), ("self.yaml", "self.yaml"), (".", "here"), ("gone", "dangling.yaml")]
        .into_iter()
        .for_each(|(target, path)| link(target, path));
    assert_eq!(linked.finds(&["error nested-parameter-missing root/C P"]).0["stacks"], 2);
}
