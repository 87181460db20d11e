//! A changed default, which most deploy tools never apply.

use crate::change::{Change, change, exporter, importer};

fn renamed_by_default(folder: &str) -> Change {
    let net = format!(
        "Parameters: {{Prefix: {{Type: String, Default: «shop¦store»}}}}\n{}",
        exporter("!Sub '${Prefix}-vpc'", "a")
    );
    change(&[(&format!("{folder}template.yaml"), &net), ("app.yaml", &importer("«shop¦store»-vpc"))])
}

#[test]
fn both_outcomes_are_told_and_neither_gets_code() {
    let report = renamed_by_default("")
        .finds(&["warning export-renamed template shop-vpc", "warning import-unresolved app store-vpc"]);
    for finding in report.0["findings"].as_array().unwrap() {
        assert!(
            finding["message"].as_str().unwrap().contains("`sam deploy`, `cdk deploy` and rain reuse"),
            "{finding}"
        );
        assert!(
            finding["fix"].as_str().unwrap().starts_with("Pass `Prefix`") && finding["edits"].is_null(),
            "{finding}"
        );
    }
}

#[test]
fn the_tool_in_sight_says_which_outcome_comes() {
    renamed_by_default("")
        .tool_file("samconfig.toml", "[default.deploy.parameters]\nstack_name = 'net'")
        .report()
        .says("`sam deploy` reuses stored values");
    renamed_by_default("templates/")
        .tool_file("config/net.yaml", "template: {path: template.yaml}\nstack_name: net")
        .finds(&["warning export-renamed net shop-vpc"])
        .says("Sceptre does.");
}

#[test]
fn a_stored_value_must_still_be_allowed() {
    let tier = |allowed: &str| {
        change(&[(
            "app.yaml",
            &format!("Parameters: {{Tier: {{Type: String, Default: «basic¦plus», AllowedValues: {allowed}}}}}"),
        )])
    };
    tier("[«basic, ¦»plus]").finds(&["warning parameter-value-invalid app Tier"]).says("The stored value");
    tier("[basic, plus]").passes();
}

#[test]
fn a_plan_says_that_it_needs_the_new_default() {
    let net = format!("Parameters: {{Size: {{Type: String, Default: «a¦b»}}}}\n{}", exporter("«vpc¦id»", "a"));
    let report =
        change(&[("net.yaml", &net), ("app.yaml", &importer("«vpc¦id»"))]).finds(&["error export-renamed net vpc"]);
    assert!(report.0["plan"][0]["remarks"].to_string().contains("the head's default of `Size`"));
}
