//! Tiny projects. Each function gives the files that a commit changes.

pub type Files = Vec<(&'static str, String)>;

pub const NETWORK: &str = "infra/network.yaml";
pub const SHOP: &str = "infra/shop.yaml";
pub const CONFIG: &str = ".github/stackseam.yml";
/// A push to a branch deletes the file that it gives this text.
pub const DELETED: &str = "(deleted)";
pub const TOPIC: &str = "core-TopicArn";

/// One topic for each name, known by its place in the list.
pub fn exporter(names: &[&str]) -> String {
    let topics: String =
        (0..names.len().max(3)).map(|at| format!("  Topic{at}:\n    Type: AWS::SNS::Topic\n")).collect();
    let output = |(at, name)| format!("  Arn{at}:\n    Value: !Ref Topic{at}\n    Export:\n      Name: {name}\n");
    let outputs: String = names.iter().enumerate().map(output).collect();
    format!("Resources:\n{topics}{}{outputs}", if names.is_empty() { "" } else { "Outputs:\n" })
}

pub fn importer(names: &[&str]) -> String {
    let link = |(at, name)| {
        format!(
            "  Link{at}:\n    Type: AWS::SSM::Parameter\n    Properties:\n      Type: String\n      Value: !ImportValue {name}\n"
        )
    };
    format!(
        "Resources:\n  Queue:\n    Type: AWS::SQS::Queue\n{}",
        names.iter().enumerate().map(link).collect::<String>()
    )
}

/// A config that names a stack and puts it in the one account and region.
pub fn placed(template: &str, stack: &str) -> String {
    format!("stacks:\n  - {{ template: {template}, name: {stack}, account: \"111111111111\", region: eu-west-1 }}\n")
}

/// A config that places both stacks of `project`.
pub fn both_placed() -> String {
    placed("network.yaml", "prod-network") + &placed("shop.yaml", "prod-shop").replace("stacks:\n", "")
}

pub fn configured(files: Files, config: &str) -> Files {
    [files, vec![(CONFIG, config.to_owned())]].concat()
}

pub fn project(exports: &[&str], imports: &[&str]) -> Files {
    vec![(NETWORK, exporter(exports)), (SHOP, importer(imports))]
}

pub fn base() -> Files {
    project(&[TOPIC], &[TOPIC])
}

/// Consistent in itself: only a comparison with the base shows that its deploy fails.
pub fn rename() -> Files {
    project(&["core-EventsArn"], &["core-EventsArn"])
}

pub fn safe() -> Files {
    project(&[TOPIC, "core-AuditArn"], &[TOPIC])
}

pub fn unrelated(text: &str) -> Files {
    vec![("README.md", text.to_owned())]
}

/// The files of one of this project's folders, as the repository's folder `infra`.
pub fn case(folder: &str) -> Files {
    let entries = std::fs::read_dir(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let file = |entry: std::fs::DirEntry| {
        let path: &str = format!("infra/{}", entry.file_name().display()).leak();
        (path, std::fs::read_to_string(entry.path()).unwrap())
    };
    entries.map(Result::unwrap).map(file).collect()
}
