//! Repositories with no config: deploy tools' files, services that each have a `template.yaml`, and gaps in sight.

use crate::fake::Tree;
use crate::templates::{NETWORK, SHOP, TOPIC, base, exporter, importer, rename, safe};
use crate::world::{SYNTH, World, zipped};

#[test]
fn a_samconfig_is_stored_with_its_template_and_names_the_stack() {
    let world = World::new();
    let project = |name: &str| {
        let samconfig = "[default.deploy.parameters]\nstack_name = 'core'\n".to_owned();
        let export = exporter(&[&format!("!Sub ${{AWS::StackName}}-{name}")]);
        vec![
            ("infra/template.yaml", export),
            ("infra/samconfig.toml", samconfig),
            (SHOP, importer(&[&format!("core-{name}")])),
        ]
    };
    let pull = world.propose(world.project(project("TopicArn")), project("EventsArn"));
    world.expect(pull, "failure", &["`core` renames", TOPIC]);
}

#[test]
fn two_artifacts_with_a_template_yaml_are_two_stacks() {
    let world = World::new();
    let finish = |run: i64| {
        for (path, text) in world.built(run).into_iter().filter(|(path, _)| path.ends_with(".yaml")) {
            let name = format!("templates-{}", path.trim_end_matches(".yaml"));
            world.upload(run, &name, zipped(&Tree::from([("template.yaml".to_owned(), text)])));
        }
        world.end(run, "success");
        world.settle();
    };
    let repository = world.repository("acme/platform", true);
    world.commit(repository, "main", base());
    finish(world.push_run(repository, "main", SYNTH));
    let (bad, good) = (world.open(repository, rename()), world.open(repository, safe()));
    [bad, good].into_iter().for_each(|pull| finish(world.pull_run(pull, SYNTH)));
    world.expect(bad, "failure", &["`templates-network/template`", "`templates-shop/template`"]);
    world.expect(good, "success", &[]);
}

#[test]
fn a_base_whose_artifact_has_no_template_is_no_base() {
    let world = World::new();
    let repository = world.repository("acme/platform", true);
    world.commit(repository, "main", base());
    let run = world.push_run(repository, "main", SYNTH);
    world.upload(run, "templates", zipped(&Tree::from([("README.md".to_owned(), String::new())])));
    world.end(run, "success");
    world.settle();
    world.expect(
        world.propose(repository, rename()),
        "neutral",
        &["No base to compare with", "its artifacts hold none"],
    );
}

#[test]
fn the_title_says_when_a_changed_template_went_unchecked() {
    let world = World::new();
    let nested = "  Db:\n    Type: AWS::CloudFormation::Stack\n    Properties:\n      TemplateURL: db.yaml\n";
    let network = exporter(&[TOPIC]).replace("Outputs:", &format!("{nested}Outputs:"));
    let pull = world.propose(world.project(base()), vec![(NETWORK, network)]);
    world.expect(pull, "success", &["Upload `db.yaml` with its parent."]);
    let title = &world.server.sql("SELECT title FROM reviews")[0];
    assert!(
        title.starts_with("Only partly checked: 2 of 3 stacks") && title.ends_with("upload the nested templates."),
        "{title}"
    );
}
