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
