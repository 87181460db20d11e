//! When a parameter's default changes, most deploy tools go on using the stored value, and some apply the new default.
//! The head is judged both ways, and only what fails both ways is an error.

use std::collections::BTreeMap;

use super::ranking::ranked;
use crate::analysis::assembly::{Pairing, Root};
use crate::analysis::report::Severity;
use crate::analysis::rules::Draft;

/// The head's roots with their stored values. Gives none if no default changes.
pub(super) fn roots(pairing: &Pairing) -> Option<Vec<Root>> {
    let with_stored =
        |root: &Root| Root { stored: pairing.stored.get(&root.key).cloned().unwrap_or_default(), ..root.clone() };
    (!pairing.stored.is_empty()).then(|| pairing.head.iter().map(with_stored).collect())
}

/// `drafts` are those with the new defaults, and take the result.
pub(super) fn reconcile(drafts: &mut Vec<Draft>, with_stored: Vec<Draft>) {
    let errors = ranked(with_stored).into_iter().filter(|draft| draft.severity == Severity::Error);
    let mut stored_errors: BTreeMap<_, _> = errors.map(|draft| (draft.identity(), draft)).collect();
    for draft in drafts.iter_mut().filter(|draft| draft.severity == Severity::Error) {
        if !stored_errors.contains_key(&draft.identity()) {
            lower(draft, "applies a parameter's new default; most tools reuse the stored value");
        }
    }
    for draft in drafts.iter() {
        stored_errors.remove(&draft.identity());
    }
    for mut draft in stored_errors.into_values() {
        lower(&mut draft, "reuses a parameter's stored value, as most tools do");
        drafts.push(draft);
    }
}

fn lower(error: &mut Draft, condition: &str) {
    error.severity = Severity::Warning;
    error.message += format!(" That holds only if the deploy {condition}.");
}
