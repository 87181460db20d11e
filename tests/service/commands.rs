//! A plan's command, taken from the page and run against a stand-in for the deploy tool.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::browser::{Browser, OAUTH};
use crate::pages::details;
use crate::templates::{Files, case};
use crate::world::{SYNTH, World, zipped};

pub fn sides() -> [Files; 2] {
    ["base", "head"].map(|side| case(&format!("tests/cases/export-removed-with-its-import/{side}")))
}

/// Runs the text at the root of a checkout of the head, with the base deployed. It must leave the head deployed.
pub fn deploy(text: &str, [base, head]: &[Files; 2]) -> Result<(), String> {
    let (deployed, checkout) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let stack = |path: &str| deployed.path().join(Path::new(path).file_name().unwrap());
    base.iter().for_each(|(path, text)| fs::write(stack(path), text).unwrap());
    for (path, text) in head {
        fs::create_dir_all(checkout.path().join(path).parent().unwrap()).unwrap();
        fs::write(checkout.path().join(path), text).unwrap();
    }
    let path = format!("{}/tests/service/fixtures:{}", env!("CARGO_MANIFEST_DIR"), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-c", text])
        .current_dir(&checkout)
        .env("PATH", path)
        .env("DEPLOYED", deployed.path())
        .output()
        .unwrap();
    let is_deployed = head.iter().all(|(path, text)| fs::read_to_string(stack(path)).unwrap() == *text);
    if output.status.success() && is_deployed { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

/// The text of the last block that the page offers for pasting.
fn copied(browser: &mut Browser, path: &str) -> String {
    let body = browser.get(path).expect(200, &[]).body;
    let block = body.rsplit_once("<pre tabindex=\"0\">").expect(&body).1.split_once("</pre>").unwrap().0;
    block.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[test]
fn the_command_on_the_page_gets_the_deploy_through() {
    for folder in ["infra/", "infra/Bob's $HOME & more/"] {
        let moved = |(path, text): (&str, String)| (&*path.replace("infra/", folder).leak(), text);
        let sides = sides().map(|files| files.into_iter().map(moved).collect::<Files>());
        let world = World::with(&OAUTH);
        let names = format!(
            "stacks:\n{}",
            ["app", "storage"]
                .map(|name| format!("  - {{template: \"{}{name}.yaml\", name: {name}}}\n", &folder["infra/".len()..]))
                .concat()
        );
        let repository = world.project(crate::templates::configured(sides[0].clone(), &names));
        let review = details(&world, world.propose(repository, sides[1].clone()));
        let command = copied(&mut Browser::signed_in(&world, "member", &[repository]), &review);
        assert_eq!(deploy(&command, &sides), Ok(()), "{command}");

        let reversed: Vec<_> = command.rsplit(" &&\n").collect();
        assert!(deploy(&reversed.join(" && "), &sides).unwrap_err().contains("Cannot delete export storage-QueueArn"));
    }
}

#[test]
fn a_command_says_when_its_paths_are_not_the_repositorys() {
    let (world, [base, mut head]) = (World::with(&OAUTH), sides());
    let repository = world.project(base);
    let mut browser = Browser::signed_in(&world, "owner", &[repository]);
    let command = |app: &str| {
        format!(
            "aws cloudformation deploy --stack-name app --template-file {app} &amp;&amp;\n\
             aws cloudformation deploy --stack-name storage --template-file infra/storage.yaml</pre>"
        )
    };
    let review = details(&world, world.propose(repository, head.clone()));
    browser.get(&review).expect(200, &[&command("infra/app.yaml")]).lacks(&["are relative to"]);

    // The build changed this template, so the repository's file is not the one to deploy.
    let pull = world.open(repository, head.clone());
    let run = world.pull_run(pull, SYNTH);
    let mut built = world.built(run);
    built.entry("app.yaml".to_owned()).and_modify(|text| text.push_str("Description: Packaged\n"));
    world.upload(run, "templates", zipped(&built));
    world.end(run, "success");
    browser.get(&details(&world, pull)).expect(200, &[&command("app.yaml"), "are relative to"]);

    // With two files of that name, the artifact does not tell which one it holds.
    head.push(("docs/app.yaml", "title: The app".to_owned()));
    let review = details(&world, world.propose(repository, head));
    browser.get(&review).expect(200, &[&command("app.yaml"), "are relative to the contents of <code>templates</code>"]);
}
