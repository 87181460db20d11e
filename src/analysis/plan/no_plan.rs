//! Why a review has no plan.

use crate::analysis::budget::Exhausted;
use crate::analysis::error::InputError;
use crate::analysis::rules::Draft;
use crate::analysis::text::quoted;

/// A clause that finishes "No sequence of deploys could be proven: …".
#[derive(Debug)]
pub struct NoPlan(pub String);

impl NoPlan {
    /// A step that was tried has this error.
    pub(super) fn still_failing(error: &Draft) -> Self {
        let (rule, subject, stack) = (error.rule.id, quoted(&error.subject), quoted(error.stack_name()));
        Self(format!("the steps that were tried still end in `{rule}` for {subject} of {stack}"))
    }
}

impl From<Exhausted> for NoPlan {
    fn from(limit: Exhausted) -> Self {
        Self(format!("a step goes past a limit: {limit}"))
    }
}

impl From<InputError> for NoPlan {
    fn from(error: InputError) -> Self {
        Self(format!("a step goes past a limit: {}", quoted(error)))
    }
}
