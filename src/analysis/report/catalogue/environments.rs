//! The rule about an environment that runs an older commit than the base.

use super::rule::{Concern, Rule};
use super::sources::guide;
use crate::analysis::report::severity::Severity;

pub static ENVIRONMENT_BEHIND: Rule = Rule {
    id: "environment-behind",
    severity: Severity::Warning,
    concern: Concern::Other,
    title: "An environment must catch up first",
    many: "changes would fail in an environment that lags",
    subject: "that of the error which the deploy would meet",
    breaks: "The change is safe on top of its base, but an environment still runs an older commit. Deployed there, it \
        takes the steps between along with it: an export goes in the same deploy in which its importer lets go. Only the \
        App reports this, for the `environments` of the config.",
    refusal: None,
    other_refusals: &[],
    way_through: "Deploy the commits that the finding names to that environment, one at a time, before this change goes \
        there. The warning is withdrawn when the environment catches up.",
    sources: &[guide!("using-cfn-stack-exports"), "https://docs.github.com/en/rest/deployments/deployments"],
};
