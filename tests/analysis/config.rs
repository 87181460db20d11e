//! Each key of the config, and artifacts that are not cloud assemblies.

use crate::change::{Change, change, exporter, importer, new};
use crate::exports::imported;

const REMOVED: [&str; 1] = ["error export-removed net vpc"];

fn removal(config: &str) -> Change {
    imported(&format!("«{}¦»", exporter("vpc", "a"))).config(config)
}

#[test]
fn stacks_give_names_environments_and_parameters() {
    let name = "!Sub '${AWS::StackName}-${AWS::AccountId}-${AWS::Region}-${AWS::Partition}-${Env}«¦-2»'";
    let net = format!("Parameters: {{Env: {{Type: String, Default: dev}}}}\n{}", exporter(name, "a"));
    let entry = "{template: ./net.yaml, name: core, account: 012345678901, region: cn-north-1, parameters: {Env: no}}";
    change(&[("net.yaml", &net)])
        .config(&format!("stacks: [{entry}]"))
        .finds(&["warning export-renamed core core-012345678901-cn-north-1-aws-cn-no"]);
}

#[test]
fn a_configured_value_meets_the_constraints() {
    new(&[("app.yaml", "Parameters: {Env: {Type: String, AllowedValues: [dev]}}")])
        .config("stacks: [{template: app.yaml, name: a, parameters: {Env: dev}}, {template: app.yaml, name: b, parameters: {Env: qa}}]")
        .finds(&["error parameter-value-invalid b Env"]);
}

#[test]
fn one_template_listed_twice_may_clash_with_itself() {
    let twice = |config: &str| new(&[("net.yaml", &exporter("vpc", "a"))]).config(config);
    twice("stacks: [{template: net.yaml, name: a}, {template: net.yaml, name: b}]")
        .finds(&["error export-duplicate b vpc"]);
    twice("stacks: [{template: net.yaml}, {template: net.yaml}]").finds(&["warning export-duplicate net vpc"]);
}

#[test]
fn the_base_may_have_a_config_of_its_own() {
    let net = format!("Parameters: {{P: {{Type: String}}}}\n{}", exporter("vpc", "!Ref P"));
    imported(&net)
        .config("stacks: [{template: net.yaml, parameters: {P: «a¦b»}}]")
        .finds(&["error export-value-changed net vpc"]);
    imported(&net).config("«¦stacks: [{template: net.yaml, name: core, parameters: {P: a}}]»").passes();
    imported(&net).config("stacks: [{template: net.yaml, name: «core¦hub»}]").finds(&["error export-moved core vpc"]);
}

#[test]
fn an_entry_that_fits_nothing_is_unchecked() {
    new(&[("net.yaml", "")])
        .config("stacks: [{template: gone.yaml}, {template: net.yaml, depends_on: [dns]}]")
        .finds(&[])
        .unchecked(&["config-dependency-absent", "config-template-absent"]);
}

#[test]
fn templates_map_a_url_to_a_folder() {
    let root =
        "Resources: {C: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://b.test/v1/c.yaml'}}}";
    let nested = || new(&[("root.yaml", root), ("modules/c.yaml", "Parameters: {P: {Type: String}}")]);
    nested().config("templates: {'https://b.test/v1/': modules/}").finds(&["error nested-parameter-missing root/C P"]);
}

#[test]
fn rules_set_a_severity_or_turn_a_rule_off() {
    removal("rules: {export-removed: warning}").finds(&["warning export-removed net vpc"]);
    removal("rules: {export-removed: note}").finds(&["note export-removed net vpc"]);
    removal("rules: {export-removed: off}").finds(&[]).has("suppressed", &REMOVED);
    removal("rules: {export-renamed: off}").finds(&REMOVED);
    new(&[("app.yaml", &importer("vpc"))])
        .config("rules: {import-unresolved: error}")
        .finds(&["error import-unresolved app vpc"]);
}

#[test]
fn ignore_matches_by_rule_stack_and_subject_until_its_date() {
    let ignoring = |fields: &str| removal(&format!("ignore: [{{rule: export-removed, reason: gone, {fields}}}]"));
    for fields in ["", "stack: 'n*', subject: 'v?c'", "until: 2999-01-01"] {
        ignoring(fields).finds(&[]).has("suppressed", &REMOVED);
    }
    for fields in ["stack: app", "subject: vp", "until: 2020-01-01"] {
        ignoring(fields).finds(&REMOVED).has("suppressed", &[]);
    }
}

#[test]
fn empty_keys_and_the_apps_keys_change_nothing() {
    for config in ["", "# nothing yet\n", "stacks:\nignore:\nrules:\n", "artifacts: ['out*']\nunreviewed: failure"] {
        removal(config).finds(&REMOVED);
    }
}

#[test]
fn a_bad_config_is_refused_with_its_line() {
    for (config, cause) in [
        ("rules: {}\nstack: []", "`stack`"),
        ("stacks:\n  - {template: net.yaml, regoin: a}", "`regoin`"),
        ("rules:\n  export-remvoed: off", "unknown rule"),
        ("rules:\n  export-removed: fatal", "`fatal`"),
        ("ignore:\n  - {rule: export-removed, until: 01/03/2027}", "a date such as 2027-03-01"),
        ("rules: {}\n\tignore: []", "YAML"),
    ] {
        removal(config).is_refused(&["head.yml:2", cause]);
    }
}

#[test]
fn two_builds_of_one_app_do_not_clash() {
    let (net, app) = (exporter("vpc", "a"), importer("vpc"));
    let builds = || {
        change(&[("dev/net.yaml", &net), ("prod/net.yaml", &net), ("dev/app.yaml", ""), ("prod/app.yaml", &app)])
            .arguments("--base base/dev --base base/prod --head head/prod --head head/dev")
    };
    builds().passes().has("preexisting", &[]);
    builds().head("dev/net.yaml", "").finds(&["warning export-removed net vpc"]);
    builds().head("prod/net.yaml", "").finds(&REMOVED);
}

#[test]
fn a_side_may_be_one_template_or_a_zip() {
    let renamed = || change(&[("net.yaml", &exporter("«vpc¦id»", "a"))]).zipped("base").zipped("head");
    for arguments in
        ["--base base/net.yaml --head head/net.yaml", "--base base.zip --head head.zip", "--base base.zip --head head"]
    {
        renamed().arguments(arguments).finds(&["warning export-renamed net vpc"]);
    }
}
