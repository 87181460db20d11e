//! What to run so that stacks deploy in a chosen order.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::assembly::Tool;
use crate::analysis::eval::Stack;
use crate::analysis::report::{Action, Command, TemplateFile};
use crate::analysis::seams::Estate;
use crate::analysis::text::digest;

/// Deploys these roots one by one, and deletes those that `target` lacks. There is no command where a deploy tool's file
/// has a stack's values, since the AWS CLI would deploy without them.
pub fn in_order(roots: &[Arc<Stack>], target: &Estate) -> Option<Command> {
    let is_known =
        |root: &Arc<Stack>| target.stack(root.key()).is_none() || root.root().tool().and_then(Tool::program).is_none();
    roots.iter().all(is_known).then(|| Command::Actions(roots.iter().map(|root| action(root, target)).collect()))
}

/// How to keep to an order with each deploy tool that these roots have.
pub fn tool_remarks(roots: &[Arc<Stack>]) -> Vec<String> {
    let remark = |root: &Arc<Stack>| match root.root().tool()? {
        Tool::Sam => Some("Run `sam deploy` for one stack after the other, each with its `--config-env`."),
        Tool::Sceptre => Some(
            "Run `sceptre update` for one stack after the other. `sceptre launch` takes a stack's dependencies first.",
        ),
        Tool::GitSync => {
            Some("Git sync deploys all that a push changes at once, so merge each stack's part as a change of its own.")
        }
        Tool::Config | Tool::ParameterFile => None,
    };
    roots.iter().filter_map(remark).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

fn action(stack: &Stack, target: &Estate) -> Action {
    let (root, region) = (stack.root(), stack.environment().region.as_deref().map(str::to_owned));
    match root.cdk() {
        _ if target.stack(stack.key()).is_none() => Action::Delete { stack: stack.name.clone(), region },
        Some(cdk) => Action::CdkDeploy { selector: cdk.selector.clone() },
        None => {
            let bundle = &root.artifact.bundle;
            let template = TemplateFile {
                artifact: bundle.name.clone(),
                file: root.path().to_owned(),
                folder: bundle.folder.clone(),
                digest: digest([root.document.source.text()]),
            };
            Action::Deploy { stack: stack.name.clone(), region, template }
        }
    }
}
