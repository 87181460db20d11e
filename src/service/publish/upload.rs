//! What a workflow must do for the App to see its templates. The check and the pages give the same advice.

use crate::service::model::BuildTool;

pub struct UploadStep {
    /// A sentence that leads to the step, with code between backticks.
    pub lead: &'static str,
    pub yaml: &'static str,
}

const CDK: UploadStep = UploadStep {
    lead: "For a CDK app, after `cdk synth`:",
    yaml: "\
- uses: actions/upload-artifact@v7
  with:
    name: cdk.out
    path: |
      cdk.out
      !cdk.out/asset.*",
};

const SERVERLESS: UploadStep = UploadStep {
    lead: "For the Serverless Framework, after `serverless package`:",
    yaml: "\
- uses: actions/upload-artifact@v7
  with:
    name: templates
    path: '**/.serverless/cloudformation-template-*.json'
    include-hidden-files: true",
};

const SAM: UploadStep = UploadStep {
    lead: "For SAM, before `sam build`, with any other files that the templates nest:",
    yaml: "\
- uses: actions/upload-artifact@v7
  with:
    name: templates
    path: |
      **/template.y*ml
      **/samconfig.*
      !**/node_modules/**",
};

const PLAIN: UploadStep = UploadStep {
    lead: "For plain templates, name their folder, with any parameter files and files of Sceptre or Git sync. A hidden \
           folder also needs `include-hidden-files: true`:",
    yaml: "\
- uses: actions/upload-artifact@v7
  with:
    name: templates
    path: YOUR-FOLDER",
};

/// It goes before the steps.
pub const WHEN_TO_UPLOAD: &str =
    "Have a workflow upload the templates, for pull requests and for pushes to the branches that they target.";

/// Where no file tells the tool, these are the two most usual ways.
pub fn upload_steps(tool: Option<BuildTool>) -> &'static [UploadStep] {
    match tool {
        Some(BuildTool::Cdk) => &[CDK],
        Some(BuildTool::Serverless) => &[SERVERLESS],
        Some(BuildTool::Sam) => &[SAM],
        None => &[PLAIN, CDK],
    }
}
