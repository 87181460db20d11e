//! When a file that has the name in a nested stack's URL is taken for its template, and when it stays in doubt.

use crate::change::{Change, change};

const DOUBT: [&str; 1] = ["nested-template-absent"];

fn nested(id: &str, url: &str, passed: &str) -> String {
    format!(
        "\n  {id}: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: !Sub '{url}', Parameters: {{{passed}}}}}}}"
    )
}

fn parent(resources: &str) -> String {
    format!("Parameters: {{Site: {{Type: String}}}}\nResources:{resources}")
}

fn takes(names: &[&str]) -> String {
    let declarations: Vec<_> = names.iter().map(|name| format!("{name}: {{Type: String}}")).collect();
    format!("Parameters: {{{}}}", declarations.join(", "))
}

/// The parent has long nested `stacks/net.yaml` from under `start`, and gains a stack that is passed `A` and `B`.
fn gains_a_stack(start: &str, url: &str) -> Change {
    let (old, new) = (nested("Net", &format!("{start}net.yaml"), "Env: a, Cidr: b"), nested("Db", url, "A: a, B: b"));
    change(&[("root.yaml", &parent(&format!("{old}«¦{new}»"))), ("stacks/net.yaml", &takes(&["Env", "Cidr"]))])
}

#[test]
fn a_start_that_leads_to_one_fitting_file_leads_to_the_files_beside_it() {
    let unknown = ["error nested-parameter-unknown root/Db A", "error nested-parameter-unknown root/Db B"];
    for start in ["${Site}/stacks/", "${Site}/", "${Site}/uploaded/", "https://ours.test/uploaded/"] {
        let files = || gains_a_stack(start, &format!("{start}db.yaml"));
        files().head("stacks/db.yaml", "").finds(&unknown).unchecked(&[]);
        files().both("stacks/db.yaml", "").finds(&unknown).unchecked(&[]);
    }
}

#[test]
fn another_start_or_another_folder_gets_no_such_trust() {
    for (url, path) in [
        ("https://vendor.test/db.yaml", "stacks/db.yaml"),
        ("${Site}/submodules/db/stacks/db.yaml", "stacks/db.yaml"),
        ("${Site}/stacks/db.yaml", "old/db.yaml"),
    ] {
        gains_a_stack("${Site}/stacks/", url).head(path, "").finds(&[]).unchecked(&DOUBT);
    }
}

#[test]
fn a_rename_does_not_hide_the_break_that_comes_with_it() {
    change(&[("root.yaml", &parent(&nested("Db", "${Site}/«db¦data».yaml", "A: a, B: b")))])
        .base("db.yaml", &takes(&["A", "B"]))
        .head("data.yaml", "")
        .finds(&["error nested-parameter-unknown root/Db A", "error nested-parameter-unknown root/Db B"]);
}

#[test]
fn one_common_name_does_not_tie_a_vendors_url_to_the_file_beside_the_parent() {
    let root = parent(&nested("Logs", "https://vendor.test/aws/logs.yaml", "Env: a"));
    change(&[("infra/root.yaml", &root)])
        .base("infra/logs.yaml", &takes(&["Env"]))
        .head("infra/logs.yaml", &takes(&["Env", "Days"]))
        .finds(&["warning parameter-now-required infra/logs Days"]);
    let root = parent(&format!(
        "\n  Topic: {{Type: AWS::SNS::Topic}}«¦{}»",
        nested("V", "https://vendor.test/main.yaml", "Key: a")
    ));
    change(&[("root.yaml", &root)]).head("main.yaml", &takes(&["Env"])).finds(&[]).unchecked(&DOUBT);
}

#[test]
fn a_url_that_did_without_a_file_is_not_blamed_for_it() {
    let root = parent(&nested("Vpc", "${Site}/submodules/vpc/templates/vpc.yaml", "A: a, B: b, C: c"));
    let files = |names| change(&[("root.yaml", &root)]).head("templates/vpc.yaml", &takes(names));
    files(&["A", "B", "X"]).finds(&[]).unchecked(&DOUBT);
    files(&["A", "B", "C"]).passes().unchecked(&[]);
}

#[test]
fn a_url_whose_file_goes_does_not_pass_to_a_namesake_unnoticed() {
    let root = parent(&nested("Db", "${Site}/prod/db.yaml", "A: a"));
    let files = change(&[("root.yaml", &root), ("dev/db.yaml", &takes(&["A"]))]).base("prod/db.yaml", &takes(&["A"]));
    let files = (0..10).fold(files, |files, number| files.both(&format!("sound-{number}.yaml"), ""));
    assert_eq!(files.finds(&[]).unchecked(&DOUBT).0["coverage"]["partial"], true);
}

#[test]
fn projects_that_share_a_url_are_not_told_to_map_it_to_one_file() {
    for name in ["root", "main"] {
        let root = parent(&nested("Db", "${Site}/db.yaml", "A: a"));
        let report = change(&[("dev/root.yaml", &root), (&format!("prod/{name}.yaml"), &root)])
            .both("dev/db.yaml", &takes(&["A"]))
            .both("prod/db.yaml", &takes(&["A"]))
            .finds(&[]);
        let cure = "If `${Site}/db.yaml` means `dev/db.yaml`, upload `dev/` as an artifact of its own.";
        assert_eq!(report.0["coverage"]["cure"], cure);
    }
}
