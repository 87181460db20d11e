//! Past a limit the answer is a refusal or an unchecked entry, and large ordinary input is judged.

use crate::change::{change, exporter, importer, new};

pub const NESTED: &str = "Type: AWS::CloudFormation::Stack";

pub fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn a_large_template_is_refused_and_a_large_asset_is_never_read() {
    let large = "#".repeat(17 << 20);
    new(&[]).file("head/net.yaml", format!("AWSTemplateFormatVersion: x\n{large}")).is_refused(&["net.yaml", "16 MiB"]);
    new(&[("net.yaml", "")]).file(&format!("head/asset.{}/t.template", "a".repeat(64)), large).passes();
}

#[test]
fn a_large_archive_is_refused_unread() {
    let huge = new(&[]).file("head.zip", "PK").arguments("--head head.zip");
    std::fs::File::options().write(true).open(huge.path("head.zip")).unwrap().set_len(4097 << 20).unwrap();
    huge.is_refused(&["head.zip", "4096 MiB"]);
}

#[test]
fn deep_values_are_refused() {
    let deep = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    new(&[("net.yaml", &format!("Metadata: {}", deep(100)))]).passes();
    new(&[("net.yaml", &format!("Metadata: {}", deep(200)))]).is_refused(&["net.yaml:1", "128 deep"]);
    let json = format!(r#"{{"AWSTemplateFormatVersion": {}}}"#, deep(100_000));
    new(&[("net.json", &json)]).is_refused(&["net.json:1", "128 deep"]);
}

#[test]
fn aliases_count_as_what_they_expand_to() {
    let laughs = "l0: &l0 []\n".to_owned() + &lines(30, |n| format!("l{}: &l{0} [*l{n}, *l{n}]", n + 1));
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(200));
    for (text, limit) in [(laughs, "1000000 values"), (long, "16 MiB")] {
        new(&[("net.yaml", &text)]).is_refused(&["net.yaml", limit]);
        new(&[("net.yaml", "")]).config(&text).is_refused(&["head.yml", limit]);
    }
}

#[test]
fn loops_count_as_what_they_expand_to() {
    let items = format!("[{}]", "a, ".repeat(100));
    let looped = (0..5).fold("{}".to_owned(), |inner, n| format!("{{'Fn::ForEach::L': [X{n}, {items}, {inner}]}}"));
    new(&[("net.yaml", &format!("Transform: AWS::LanguageExtensions\nOutputs: {looped}"))])
        .is_refused(&["net.yaml", "limit"]);
}

#[test]
fn a_value_that_keeps_doubling_is_unknown() {
    let doubled = (0..35).fold("x".to_owned(), |inner, _| format!("!Sub ['${{A}}${{A}}', {{A: {inner}}}]"));
    let output = new(&[("net.yaml", &exporter("vpc", &doubled))]);
    output.finds(&[]).unchecked(&["value-too-large"]);
}

#[test]
fn nesting_ends_at_its_limits() {
    let level = |n: usize, width: usize| {
        "Resources:\n".to_owned()
            + &lines(width, |at| format!("  S{at}: {{{NESTED}, Properties: {{TemplateURL: t{}.yaml}}}}", n + 1))
    };
    for (depth, width, stacks) in [(25, 1, 21), (8, 10, 2_501)] {
        let last = new(&[(&format!("t{depth}.yaml"), "")]);
        let bomb = (0..depth).fold(last, |bomb, n| bomb.head(&format!("t{n}.yaml"), &level(n, width)));
        assert_eq!(bomb.finds(&[]).unchecked(&["nesting-limit"]).0["stacks"], stacks);
    }
}

#[test]
fn a_pattern_that_takes_too_long_is_unchecked() {
    let declared =
        format!(r"Parameters: {{P: {{Type: String, AllowedPattern: '(a*)*\1b', Default: {}}}}}", "a".repeat(60));
    new(&[("net.yaml", &declared)]).finds(&[]).unchecked(&["parameter-value-unknown"]);
}

#[test]
fn a_long_chain_of_conditions_is_ordinary_input() {
    let chain = lines(100_000, |n| format!(r#""C{n}": {{"Fn::Not": [{{"Condition": "C{}"}}]}},"#, n + 1));
    let net = format!(
        r#"{{"AWSTemplateFormatVersion": "2010-09-09", "Conditions": {{{chain} "C100000": {{"Fn::Equals": [1, «1¦2»]}}}},
"Outputs": {{"Out": {{"Condition": "C0", "Value": "a", "Export": {{"Name": "vpc"}}}}}}}}"#
    );
    change(&[("net.json", &net)]).finds(&["warning export-removed net vpc"]);
}

#[test]
fn too_many_stacks_findings_or_config_entries_are_refused() {
    let entry = |n| {
        format!(
            r#""S{n}": {{"type": "aws:cloudformation:stack", "properties": {{"templateFile": "s.template.json"}}}},"#
        )
    };
    let manifest = format!(r#"{{"artifacts": {{{} "T": {{"type": "cdk:tree"}}}}}}"#, lines(10_001, entry));
    new(&[("manifest.json", &manifest), ("s.template.json", "{}")]).is_refused(&["10000 stacks"]);
    let outputs = lines(20_001, |n| format!("  O{n}: {{Value: []}}"));
    new(&[("net.yaml", &format!("Outputs:\n{outputs}"))]).is_refused(&["20000 findings"]);
    let ignore = lines(1_001, |_| "- rule: export-removed".to_owned());
    new(&[("app.yaml", &importer("vpc"))])
        .config(&format!("ignore:\n{ignore}"))
        .is_refused(&["`ignore`", "1000 entries"]);
}

#[test]
fn a_manifest_with_too_many_entries_is_refused() {
    let entries = lines(100_000, |n| format!(r#""A{n}": {{"type": "cdk:asset-manifest"}},"#));
    let manifest = format!(r#"{{"artifacts": {{{entries} "S": {{"type": "cdk:cloud-assembly"}}}}}}"#);
    new(&[("manifest.json", &manifest)]).is_refused(&["manifest.json", "100000 artifacts"]);
}

#[test]
fn many_imports_of_one_name_are_ordinary_input() {
    let uses = lines(10_000, |n| format!("  R{n}: {{Type: Custom::Use, Properties: {{V: !ImportValue «vpc¦id»}}}}"));
    change(&[("net.yaml", &exporter("«vpc¦id»", "a")), ("app.yaml", &format!("Resources:\n{uses}"))])
        .finds(&["error export-renamed net vpc"]);
}

#[test]
fn too_many_names_with_unknown_parts_are_unchecked() {
    let name = |kind: &str, n: usize| format!("!Sub '${{AWS::Region}}{}{kind}{n}${{AWS::Region}}'", "x".repeat(200));
    let uses = lines(2_000, |n| {
        format!("  R{n}: {{Type: Custom::Use, Properties: {{V: {{Fn::ImportValue: {}}}}}}}", name("i", n))
    });
    let outputs = lines(200, |n| format!("  O{n}: {{Value: a, Export: {{Name: {}}}}}", name("e", n)));
    new(&[("app.yaml", &format!("Resources:\n{uses}")), ("net.yaml", &format!("Outputs:\n{outputs}"))])
        .finds(&[])
        .unchecked(&["import-unknown", "name-limit"]);
}

#[test]
fn too_many_imports_get_a_reason_in_place_of_a_plan() {
    let imports = lines(5_001, |n| format!("  R{n}: {{Type: A::B::C, Properties: {{P: !ImportValue «old¦new»}}}}"));
    change(&[("net.yaml", &exporter("«old¦new»", "a")), ("app.yaml", &format!("Resources:\n{imports}"))])
        .finds(&["error export-renamed net old"])
        .unchecked(&["no-plan"]);
}

#[test]
fn a_config_cannot_multiply_its_dependencies() {
    let repeated = |stacks: usize, names: usize| {
        let entry = format!("  - &s {{template: net.yaml, name: a, depends_on: [{}]}}\n", "a,".repeat(names));
        new(&[("net.yaml", "")]).config(&format!("stacks:\n{entry}{}", "  - *s\n".repeat(stacks - 1)))
    };
    assert_eq!(repeated(200, 900).passes().0["stacks"], 200);
    repeated(1_100, 1).is_refused(&["wait for each other more than 1000000 times"]);
}

#[cfg(unix)]
#[test]
fn a_config_that_never_ends_is_refused() {
    new(&[("net.yaml", "")])
        .arguments("--head head --config /dev/zero")
        .is_refused(&["/dev/zero", "larger than 1 MiB"]);
}

#[test]
fn a_samconfig_cannot_multiply_its_values() {
    let files = new(&[("template.yaml", "")])
        .file("head/samconfig.toml", "[a.deploy.parameters]\nparameter_overrides = 'file://loop.yaml'");
    files.file("head/loop.yaml", "- file://loop.yaml\n".repeat(30)).is_refused(&["more than 1000000 parameter values"]);
}
