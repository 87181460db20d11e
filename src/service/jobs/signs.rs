//! Signs that a repository has stacks, before it has uploaded any.

use crate::analysis::config::CONFIG_PATH;
use crate::analysis::files::file_name;
use crate::service::github::pulls::ChangedFile;
use crate::service::model::BuildTool;

/// Returns the tool whose settings this file holds.
pub fn tool_of(path: &str) -> Option<BuildTool> {
    match file_name(path) {
        _ if path.contains("node_modules/") => None,
        "cdk.json" => Some(BuildTool::Cdk),
        "serverless.yml" | "serverless.yaml" => Some(BuildTool::Serverless),
        "samconfig.toml" | "samconfig.yaml" | "samconfig.yml" => Some(BuildTool::Sam),
        _ => None,
    }
}

/// Whether a repository with this file has stacks, and so should hear that it uploads none.
pub fn suggests_templates(path: &str) -> bool {
    let endings = [".template.json", ".template.yaml", ".template.yml", ".cfn.json", ".cfn.yaml", ".cfn.yml"];
    path == CONFIG_PATH
        || tool_of(path).is_some()
        || endings.iter().any(|ending| path.ends_with(ending)) && !path.contains("node_modules/")
}

/// Whether a changed file looks like a template, going by the lines in its diff.
pub fn edits_template(file: &ChangedFile) -> bool {
    let marks = ["AWSTemplateFormatVersion", "AWS::", "Fn::", "!ImportValue ", "!GetAtt ", "!Ref "];
    [".yaml", ".yml", ".json", ".template"].iter().any(|ending| file.path.ends_with(ending))
        && file.patch.as_ref().is_some_and(|patch| marks.iter().any(|mark| patch.contains(mark)))
}
