//! What to run so that stacks deploy in a chosen order.

use std::sync::Arc;

use crate::analysis::eval::Stack;
use crate::analysis::report::{Action, Command, TemplateFile};
use crate::analysis::seams::Estate;
use crate::analysis::text::digest;

/// Deploys these roots one by one, and deletes those that `target` lacks.
pub fn in_order(roots: &[Arc<Stack>], target: &Estate) -> Command {
    Command::Actions(roots.iter().map(|root| action(root, target)).collect())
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
