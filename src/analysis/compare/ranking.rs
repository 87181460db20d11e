//! The order of drafts, which is the order of a report.

use std::cmp::Reverse;

use foldhash::HashSet;

use crate::analysis::rules::Draft;

/// Sorts the most severe first, and keeps one draft for each identity.
pub(super) fn ranked(mut drafts: Vec<Draft>) -> Vec<Draft> {
    fn rank(draft: &Draft) -> impl Ord {
        (Reverse(draft.severity), draft.stack_name(), draft.stack.environment(), draft.rule.id, &draft.subject)
    }
    drafts.sort_by(|one, other| rank(one).cmp(&rank(other)));
    let mut seen = HashSet::default();
    drafts.retain(|draft| seen.insert(draft.identity()));
    drafts
}
