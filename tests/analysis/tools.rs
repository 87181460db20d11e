//! Stacks that Git sync's files or a samconfig declare, and bases that `get-template` printed.

use serde_json::json;

use crate::change::{Change, change, exporter, importer};

/// It exports `Value` as `ENV-vpc`.
pub fn network(name: &str) -> String {
    let export = exporter(&format!("!Sub '${{Env}}-{name}'"), "!Ref Value");
    format!("Parameters: {{Env: {{Type: String}}, Value: {{Type: String, Default: a}}}}\n{export}")
}

pub fn service(name: &str) -> String {
    format!("Parameters: {{Env: {{Type: String}}}}\n{}", importer(&format!("!Sub '${{Env}}-{name}'")))
}

fn deployment(template: &str, parameters: &str) -> String {
    format!("template-file-path: {template}\nparameters: {{{parameters}}}\n")
}

/// `wrap` makes each file's text one side's only.
fn synced(name: &str, wrap: fn(String) -> String) -> Change {
    let templates = change(&[("cfn/net.yaml", &network(name)), ("cfn/app.yaml", &service(name))]);
    let files = ["dev", "prod"].into_iter().flat_map(|stage| ["net", "app"].map(|stack| (stage, stack)));
    files.fold(templates, |change, (stage, stack)| {
        let text = deployment(&format!("./infra/cfn/{stack}.yaml"), &format!("Env: {stage}"));
        change.tool_file(&format!("sync/{stage}-{stack}.yaml"), &wrap(text))
    })
}

const RENAMED: [&str; 2] = ["error export-renamed sync/dev-net dev-vpc", "error export-renamed sync/prod-net prod-vpc"];

#[test]
fn each_deployment_file_is_a_stack_with_its_values() {
    let report = synced("«vpc¦id»", |text| text).finds(&RENAMED);
    assert!(!report.0["plan"].to_string().contains("aws cloudformation"));
    synced("vpc", |text| text)
        .tool_file("sync/prod-net.yaml", &deployment("cfn/net.yaml", "Env: prod, Value: «a¦b»"))
        .finds(&["error export-value-changed sync/prod-net prod-vpc"]);
}

#[test]
fn a_side_that_lacks_the_files_is_deployed_as_the_other_is() {
    for wrap in [|text| format!("«{text}¦»"), |text| format!("«¦{text}»")] as [fn(String) -> String; 2] {
        synced("vpc", wrap).passes();
        synced("«vpc¦id»", wrap).finds(&RENAMED);
    }
}

#[test]
fn a_file_that_goes_leaves_its_stack_and_another_that_comes_is_a_new_one() {
    change(&[("net.yaml", &network("vpc"))])
        .tool_file("dev.yaml", &format!("«{}¦»", deployment("net.yaml", "Env: dev")))
        .tool_file("qa.yaml", &format!("«¦{}»", deployment("net.yaml", "Env: qa")))
        .finds(&["warning export-removed net dev-vpc"])
        .says("Git sync does not delete it");
}

#[test]
fn a_file_that_follows_the_template_keeps_the_review_quiet() {
    let passing = |declared: &str, passed: &str| {
        change(&[("app.yaml", &format!("Parameters: {{{declared}}}"))])
            .tool_file("prod.yaml", &deployment("app.yaml", passed))
    };
    passing("«A¦B»: {Type: String}", "«A¦B»: 1").passes();
    passing("A: {Type: «String¦Number»}", "A: 1").passes();
    passing("A: {Type: CommaDelimitedList, AllowedValues: ['1', 'true']}", "A: [1, yes]").passes();
    passing("«A: {Type: String}¦»", "A: 1").finds(&["warning parameter-unknown app A"]).at("prod.yaml:2");
    passing("A: {Type: String}", "«A: 1¦»").finds(&["warning parameter-now-required app A"]);
    passing("A: {Type: Number}", "A: «1¦many»").finds(&["error parameter-value-invalid app A"]).at("prod.yaml:2");
}

#[test]
fn a_file_that_does_not_parse_or_names_no_template_is_unchecked() {
    let with = |path: &str, text: &str| change(&[("template.yaml", "")]).tool_file(path, text).finds(&[]);
    with("prod.yaml", "template-file-path: gone.yaml").unchecked(&["tool-template-absent"]);
    with("prod.yaml", "template-file-path: a\n  b: [").unchecked(&["tool-file-unreadable"]);
    with("samconfig.toml", "[default").unchecked(&["tool-file-unreadable"]);
    with("circleci.yml", "jobs:\n  template-file-path: gone.yaml").unchecked(&[]);
}

/// The export's name shows what `Env` gets.
fn sam(path: &str, text: &str) -> Change {
    change(&[("net/template.yaml", &network("«vpc¦id»"))]).tool_file(&format!("net/{path}"), text)
}

#[test]
fn every_form_of_parameter_overrides_is_read() {
    let toml = |overrides: &str| {
        format!(
            "version = 0.1\r\n[prod.global.parameters]\r\nstack_name = \"net\"\r\n[prod.deploy.parameters]\r\nparameter_overrides = {overrides}"
        )
    };
    for overrides in [
        r#""Env=prod""#,
        r#""Value=\"a b=c\" Env=\"prod\"""#,
        r#""ParameterKey=Value,ParameterValue=a,b ParameterKey=Env,ParameterValue='prod'""#,
        r#"["Env=dev", ["Value=a\\ b", "Env=prod"]]"#,
        r#"{ Env = "prod", Value = ["a", "b"] }"#,
        r#""file://values/prod.yaml""#,
    ] {
        sam("samconfig.toml", &format!("\u{feff}{}", toml(overrides)))
            .tool_file("net/values/prod.yaml", "$include: file://shared.toml")
            .tool_file("net/values/shared.toml", "Env = 'prod'")
            .finds(&["warning export-renamed net prod-vpc"])
            .unchecked(&[]);
    }
    let yaml = |value: &str| {
        format!("default: {{deploy: {{parameters: {{stack_name: net, parameter_overrides: {{Env: {value}}}}}}}}}")
    };
    sam("samconfig.yaml", &yaml("true")).finds(&["warning export-renamed net True-vpc"]);
    sam("samconfig.yml", &yaml("yes")).finds(&["warning export-renamed net yes-vpc"]);
    sam("samconfig.toml", &toml("'file://gone.yaml'"))
        .finds(&["warning export-renamed net ${Env}-vpc"])
        .unchecked(&["tool-value-unknown"]);
}

fn environments(name: &str) -> String {
    ["dev", "prod"]
        .map(|stage| format!("[{stage}.deploy.parameters]\nstack_name = '{stage}-{name}'\nregion = 'eu-west-1'\n"))
        .concat()
}

#[test]
fn environments_may_export_one_name_and_an_importer_goes_with_its_own() {
    let stacks = |net: &str, app: &str| {
        change(&[("net/template.yaml", net), ("app/template.yaml", app)])
            .tool_file("net/samconfig.toml", &environments("net"))
            .tool_file("app/samconfig.toml", &environments("app"))
    };
    stacks(&format!("«¦{}»", exporter("vpc", "a")), "").passes();
    let report = stacks(&format!("«{}¦»", exporter("vpc", "a")), &format!("«{}¦»", importer("vpc")))
        .finds(&["error export-removed dev-net vpc", "error export-removed prod-net vpc"]);
    assert_eq!(report.0["findings"][0]["consumers"], json!(["dev-app"]));
    let step = report.0["plan"][0].to_string();
    assert!(step.contains("sam deploy") && !step.contains("aws cloudformation"), "{step}");
}

#[test]
fn sam_drops_what_is_not_declared() {
    let app = |overrides: &str| {
        change(&[("template.yaml", "Parameters: {«A: {Type: String}¦»}")])
            .tool_file("samconfig.toml", &format!("[default.deploy.parameters]\nstack_name = 'app'\n{overrides}"))
    };
    app("").passes();
    app("parameter_overrides = 'A=1'")
        .finds(&["warning parameter-unknown app A"])
        .says("drops the value")
        .at("samconfig.toml:3");
}

#[test]
fn the_config_wins_over_a_tools_file() {
    let net = || {
        sam("samconfig.toml", "[default.deploy.parameters]\nstack_name = 'sam-app'\nparameter_overrides = 'Env=dev'")
    };
    net()
        .config("stacks: [{template: net/template.yaml, name: net}]")
        .finds(&["warning export-renamed net ${Env}-vpc"]);
    net()
        .config("stacks: [{template: net/template.yaml, name: sam-app}]")
        .finds(&["warning export-renamed sam-app dev-vpc"]);
    net()
        .config("stacks: [{template: net/template.yaml, parameters: {Env: qa}}]")
        .finds(&["warning export-renamed sam-app qa-vpc"]);
}

#[test]
fn what_get_template_prints_is_a_base() {
    let yaml = format!("AWSTemplateFormatVersion: x\n{}", exporter("vpc", "a"));
    let object =
        json!({"AWSTemplateFormatVersion": "x", "Outputs": {"Out": {"Value": "a", "Export": {"Name": "vpc"}}}});
    for printed in
        [json!({"TemplateBody": yaml, "StagesAvailable": ["Original"]}), json!({"TemplateBody": object}), json!(yaml)]
    {
        let deployed = |name: &str| {
            change(&[("app.yaml", &importer("vpc"))])
                .file("base/net.json", format!("{printed:#}"))
                .head("net.yaml", &exporter(name, "a"))
        };
        deployed("vpc").passes();
        deployed("id").finds(&["error export-renamed net vpc"]);
    }
    let broken = json!({"TemplateBody": "Resources:\n  A: AWS::SNS::Topic\n B: [", "StagesAvailable": []});
    change(&[("app.yaml", "")])
        .file("base/net.json", broken.to_string())
        .is_refused(&["base/net.json:1", "not valid YAML"]);
}

#[test]
fn the_config_may_list_one_of_a_templates_stacks() {
    change(&[("template.yaml", &exporter("!Sub '${AWS::StackName}-«vpc¦id»'", "a"))])
        .tool_file("samconfig.toml", &environments("net"))
        .config("stacks: [{template: template.yaml, name: dev-net, account: '111111111111'}]")
        .finds(&["warning export-renamed dev-net dev-net-vpc", "warning export-renamed prod-net prod-net-vpc"]);
    synced("«vpc¦id»", |text| text)
        .config("stacks: [{template: cfn/net.yaml, name: core, parameters_file: sync/prod-net.yaml}]")
        .finds(&[RENAMED[0], "error export-renamed core prod-vpc"]);
}

#[test]
fn a_stack_whose_name_or_file_changes_is_never_deleted() {
    let stacks = || change(&[("template.yaml", &exporter("vpc", "a")), ("app.yaml", &importer("vpc"))]);
    let report = stacks()
        .tool_file("samconfig.toml", "[default.deploy.parameters]\nstack_name = '«net¦core»'")
        .finds(&["error export-moved net vpc"])
        .unchecked(&["no-plan"]);
    assert!(report.0["findings"][0]["fix"].as_str().unwrap().contains("keep its deployed name"));
    let net = format!("Parameters: {{Size: {{Type: String}}}}\n{}", exporter("vpc", "a"));
    let report = stacks()
        .both("template.yaml", &net)
        .tool_file("old.yaml", &format!("«{}¦»", deployment("template.yaml", "Size: 1")))
        .tool_file("new.yaml", &format!("«¦{}»", deployment("template.yaml", "Size: 2")))
        .finds(&["warning export-moved template vpc"]);
    assert_eq!(report.0["plan"], json!([]));
}

#[test]
fn a_placeholder_proves_no_invalid_value_and_no_value_is_quoted_from_the_file() {
    let passing = |value: &str| {
        change(&[("template.yaml", "Parameters: {Key: {Type: Number, NoEcho: true}}")]).tool_file(
            "samconfig.toml",
            &format!("[default.deploy.parameters]\nparameter_overrides = 'Key=«1¦{value}»'"),
        )
    };
    for placeholder in ["${KEY}", "$KEY", "x-#{Key}#", "__KEY__", "%KEY%", "@@KEY@@", "<key>"] {
        passing(placeholder).finds(&[]);
    }
    let printed = passing("hunter2").printed_as("text");
    assert!(
        printed.contains("is not a number") && printed.contains("samconfig.toml:2") && !printed.contains("hunter2"),
        "{printed}"
    );
}

#[test]
fn sams_build_is_no_second_stack() {
    let template = "Parameters: {«¦A: {Type: String}»}";
    change(&[("template.yaml", template), (".aws-sam/build/template.yaml", template)])
        .tool_file("samconfig.toml", "[default.deploy.parameters]\nstack_name = 'app'\n«¦parameter_overrides = 'A=1'»")
        .passes();
}

#[test]
fn a_stack_whose_file_stays_while_its_template_moves_is_not_called_undeclared() {
    let files = change(&[("app.yaml", &service("vpc"))])
        .base("net.yaml", &network("vpc"))
        .head("network.yaml", &network("vpc"))
        .tool_file("dev/net.yaml", &deployment("«net¦network».yaml", "Env: dev"))
        .tool_file("prod/net.yaml", &deployment("net.yaml", "Env: prod"));
    let coverage = &files.finds(&[]).0["coverage"];
    assert_eq!(coverage["changed"], json!(["prod/net"]));
    assert_eq!(coverage["cure"], "Upload `net.yaml`, or correct its path in `prod/net.yaml`.");
}

#[test]
fn a_secret_stays_one_in_a_child_that_does_not_mark_it() {
    let root = "Parameters: {Token: {Type: String, NoEcho: true}}
Resources: {Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml, Parameters: {Key: !Sub 'a${Token}'}}}}";
    let report = change(&[("root.yaml", root), ("child.yaml", "Parameters: {Key: {Type: String, MaxLength: 4}}")])
        .tool_file("sync.yaml", &deployment("root.yaml", "Token: «a¦hunter2»"))
        .finds(&["error parameter-value-invalid root/Child Key"]);
    assert!(!report.0.to_string().contains("hunter2"), "{}", report.0);
}
