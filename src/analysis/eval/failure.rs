//! Why the evaluation of a stack stops.

use crate::analysis::budget::Exhausted;
use crate::analysis::error::InputError;
use crate::analysis::template::Overflow;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// The side has used up its budget. No single template is to blame.
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
    /// The template that is being expanded grows past a limit.
    #[error(transparent)]
    Overflow(#[from] Overflow),
    #[error(transparent)]
    Input(#[from] InputError),
}
