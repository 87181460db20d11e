//! A review that saw little does not read as clean, and what it saw is counted right.

use crate::change::{Change, change, exporter, importer};

const PARTLY: &str = "Only partly checked";

/// One stack imports a name that cannot be known, beside so many that are sound.
fn one_unchecked(description: &str, sound: usize) -> Change {
    let app =
        format!("Description: {description}\nParameters: {{Env: {{Type: String}}}}\n{}", importer("!Sub '${Env}-vpc'"));
    let net = exporter("prod-vpc", "a");
    (1..sound).fold(change(&[("app.yaml", &app), ("net.yaml", &net)]), |change, number| {
        change.both(&format!("{number}.yaml"), "")
    })
}

#[test]
fn more_than_a_quarter_or_a_changed_template_is_too_little() {
    for (description, sound, is_partial) in [("a", 2, true), ("a", 3, false), ("«a¦b»", 9, true)] {
        let review = one_unchecked(description, sound);
        assert_eq!(review.finds(&[]).0["coverage"]["partial"], is_partial);
        for format in ["text", "markdown", "github"] {
            let printed = review.printed_as(format);
            assert_eq!(printed.lines().next().unwrap().contains(PARTLY), is_partial, "{printed}");
            assert_eq!(printed.contains("No new error or warning"), !is_partial, "{printed}");
        }
    }
}

#[test]
fn the_config_line_that_the_review_gives_is_the_cure() {
    let nested = || {
        let root = "Parameters: {At: {Type: String}}
Resources: {Db: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: !Sub '${At}/db.yaml'}}}";
        change(&[("root.yaml", root), ("large/db.yaml", ""), ("small/db.yaml", "")])
    };
    for review in [&(|| one_unchecked("a", 1)) as &dyn Fn() -> Change, &nested] {
        let cure = review().report().0["coverage"]["cure"].as_str().unwrap().to_owned();
        assert!(review().printed_as("text").lines().next().unwrap().contains(&cure));
        let line = cure.rsplit('`').nth(1).unwrap().replace("VALUE", "prod");
        assert_eq!(review().config(&line).passes().0["coverage"]["unchecked"], 0);
    }
}

#[test]
fn an_include_inside_one_resource_hides_no_seam() {
    let include = "{Fn::Transform: {Name: AWS::Include}}";
    for (text, unchecked) in [
        (format!("Resources: {{Api: {{Type: A::B::C, Properties: {{Body: {include}}}}}}}"), 0),
        (format!("Outputs: {include}"), 1),
    ] {
        assert_eq!(
            change(&[("app.yaml", &text)]).finds(&[]).unchecked(&["include"]).0["coverage"]["unchecked"],
            unchecked
        );
    }
}

#[test]
fn a_base_without_a_template_is_refused_and_one_empty_artifact_is_listed() {
    let empty = || change(&[]).file("base/README.md", "").head("app.yaml", "");
    empty().is_refused(&["base", "no CloudFormation template"]);
    empty().file("base/config/a.yaml", "template_path: a.j2").is_refused(&["base", "no CloudFormation template"]);
    empty().arguments("--base base --base head --head head").finds(&[]).unchecked(&["base-artifact-empty"]);
}

#[test]
fn two_artifacts_with_a_template_yaml_are_two_stacks() {
    let services = |arguments: &str| {
        change(&[("net/template.yaml", &exporter("«vpc¦id»", "a")), ("app/template.yaml", &importer("«vpc¦id»"))])
            .arguments(arguments)
    };
    let both = "--base base/net --base base/app --head head/app --head head/net";
    services(both).finds(&["error export-renamed net/template vpc"]).says("`app/template`");
    services(both)
        .config("stacks: [{template: net/template.yaml, name: core}]")
        .finds(&["error export-renamed core vpc"]);
    let scaffolded = |name: &str, import: &str| importer(import) + &exporter(name, "a");
    services(both)
        .both("net/template.yaml", &scaffolded("«vpc¦id»", "dns"))
        .both("app/template.yaml", &scaffolded("app", "«vpc¦id»"))
        .finds(&["error export-renamed net/template vpc"]);
    services("--base base/net --base base/app --head head/net").finds(&["error export-renamed template vpc"]);
}

#[test]
fn advice_for_a_plain_template_never_names_cdk() {
    let net = "«Outputs: {A: {Value: a, Export: {Name: vpc}}, B: {Value: b, Export: {Name: dns}}}¦»";
    let printed = change(&[("net.yaml", net), ("app.yaml", &importer("vpc"))])
        .config("rules: {export-removed: error}")
        .printed_as("text");
    assert!(printed.contains("2 exports are removed") && !printed.to_lowercase().contains("cdk"), "{printed}");
}
