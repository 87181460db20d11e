//! Parameter files, which the config or only their names tie to a template.

use crate::change::{Change, change, exporter, importer};
use crate::tools::network;

const SHAPES: [&str; 4] = [
    r#"[{"ParameterKey": "Env", "ParameterValue": "prod"}, {"ParameterKey": "Value", "ParameterValue": "«a¦b»"}]"#,
    r#"["Env=prod", "Value=«a¦b»"]"#,
    r#"{"Parameters": {"Env": "prod", "Value": "«a¦b»"}, "Tags": {}}"#,
    "parameters:\n  Env: prod\n  Value: «a¦b»",
];
const CONFIG: &str = "stacks: [{template: net.yaml, parameters_file: infra/values/x.json}]";

fn stacks(name: &str) -> Change {
    change(&[("net.yaml", &network(name)), ("app.yaml", &importer("prod-vpc"))])
}

#[test]
fn a_file_that_the_config_names_proves_an_error() {
    for text in SHAPES {
        stacks("vpc")
            .tool_file("values/x.json", text)
            .config(CONFIG)
            .finds(&["error export-value-changed net prod-vpc"]);
    }
    let fixed = CONFIG.replace("}]", ", parameters: {Value: c}}]");
    stacks("vpc").tool_file("values/x.json", SHAPES[0]).config(&fixed).passes();
}

#[test]
fn a_file_that_only_its_name_ties_proves_none() {
    for path in ["net.params.json", "params/net-prod.json", "params/net/prod.json", "parameters/prod.json"] {
        stacks("vpc")
            .tool_file(path, SHAPES[0])
            .finds(&["warning export-value-changed net prod-vpc"])
            .says("`parameters_file`");
    }
}

#[test]
fn an_error_that_needs_no_file_stays_one() {
    change(&[("net.yaml", "Parameters: {Env: {Type: String}}\nOutputs: {Out: {Value: «a¦[a]»}}")])
        .tool_file("net.params.json", r#"["Env=prod"]"#)
        .finds(&["error output-not-string net Out"]);
}

#[test]
fn a_file_is_tied_only_if_its_keys_have_fitted() {
    let with = |text: &str| {
        change(&[("app.yaml", "Parameters: {Days: {Type: Number, Default: 1}}")]).tool_file("app.params.json", text)
    };
    with(r#"["«Days¦Weeks»=9"]"#).finds(&["warning parameter-unknown app Weeks"]).at("app.params.json:1");
    with(r#"["Colour=red"«¦, "Size=9"»]"#).passes();
    with(r#"["Days=«1¦»"]"#).passes();
}

#[test]
fn a_file_that_is_missing_on_one_side_proves_nothing() {
    let text = r#"["Env=prod", "Value=c"]"#;
    stacks("vpc").tool_file("values/x.json", &format!("«¦{text}»")).config(CONFIG).passes();
    stacks("vpc")
        .tool_file("values/x.json", &format!("«{text}¦»"))
        .config(CONFIG)
        .finds(&[])
        .unchecked(&["parameters-file-absent"]);
    stacks("vpc").tool_file("net-prod.json", text).tool_file("net-dev.json", r#"«["Env=dev"]¦»"#).passes();
}

#[test]
fn the_config_may_pass_what_the_template_lacks() {
    change(&[("app.yaml", "Parameters: {«A¦B»: {Type: String, Default: a}}")])
        .config("stacks: [{template: app.yaml, parameters: {A: b}}]")
        .finds(&["warning parameter-unknown app A"]);
}

#[test]
fn a_guess_hides_no_export_that_goes() {
    let net =
        format!("Parameters: {{Env: {{Type: String, Default: prod}}}}\n«{}¦»", exporter("!Sub '${Env}-vpc'", "a"));
    let dropped = || change(&[("net.yaml", &net), ("app.yaml", &importer("prod-vpc"))]);
    dropped()
        .tool_file("net-old.json", r#"«["Env=prod", "Size=1"]¦»"#)
        .tool_file("net-new.json", r#"«¦["Env=prod"]»"#)
        .finds(&["error export-removed net prod-vpc"]);
    dropped()
        .tool_file("net-sample.json", r#"["Env=demo"]"#)
        .finds(&["warning export-removed net demo-vpc", "warning export-removed net prod-vpc"]);
}
