//! When a parameter's default changes, most deploy tools go on using the stored value, and some apply the new default.
//! The head is judged both ways, and only what fails both ways is an error.

use std::collections::{BTreeMap, BTreeSet};

use super::ranking::ranked;
use crate::analysis::assembly::{Pairing, Root, Tool};
use crate::analysis::report::Severity;
use crate::analysis::rules::Draft;
use crate::analysis::text::{agreeing, series};

/// The parameters whose stored value is not what the head would give them.
pub(super) struct StoredValues {
    /// The head's roots, with those values.
    pub roots: Vec<Root>,
    /// As a sentence lists them.
    names: String,
    count: usize,
    /// The program that deploys all their stacks, if that is known.
    program: Option<&'static str>,
    tool: Option<Tool>,
}

impl StoredValues {
    pub fn of(pairing: &Pairing) -> Option<Self> {
        let affected: Vec<_> = pairing.head.iter().filter(|root| pairing.stored.contains_key(&root.key)).collect();
        let first = affected.first()?;
        let have_one_program = affected.iter().all(|root| root.program() == first.program());
        let with_stored =
            |root: &Root| Root { stored: pairing.stored.get(&root.key).cloned().unwrap_or_default(), ..root.clone() };
        let names: BTreeSet<_> = pairing.stored.values().flat_map(BTreeMap::keys).collect();
        Some(Self {
            roots: pairing.head.iter().map(with_stored).collect(),
            count: names.len(),
            names: series(names),
            program: first.program().filter(|_| have_one_program),
            tool: first.tool().filter(|_| have_one_program),
        })
    }

    /// Which tools do what.
    fn tools(&self) -> String {
        match (self.tool, self.program) {
            (Some(Tool::Sceptre), _) => "Sceptre does apply it.".to_owned(),
            (Some(Tool::GitSync), _) => "Whether Git sync reuses a stored value is not documented.".to_owned(),
            (_, Some(program)) => format!("{program} reuses stored values, so only a new stack gets a new default."),
            _ => {
                "`aws cloudformation deploy`, `sam deploy`, `cdk deploy` and rain reuse stored values; `update-stack`, \
                  `create-change-set` and Sceptre do not."
                    .to_owned()
            }
        }
    }

    fn advice(&self) -> String {
        format!(
            "Pass {} with the deploy, so that every tool uses the same value. The deployed value changes nothing; for \
             another, state it in the config or the tool's file, and this review will judge it.",
            self.names
        )
    }

    /// `drafts` are those with the new defaults, and take the result.
    pub fn reconcile(&self, drafts: &mut Vec<Draft>, with_stored: Vec<Draft>) {
        let (names, tools) = (&self.names, self.tools());
        let faults = ranked(with_stored).into_iter().filter(|draft| draft.severity > Severity::Note);
        let mut with_stored: BTreeMap<_, _> = faults.map(|draft| (draft.identity(), draft)).collect();
        let defaults = agreeing(self.count, "default", "defaults");
        for draft in drafts.iter_mut().filter(|draft| draft.severity > Severity::Note) {
            if with_stored.get(&draft.identity()).is_none_or(|other| other.severity < draft.severity) {
                draft.severity = Severity::Warning;
                draft.message += format!(" That holds only if the deploy applies the {defaults} of {names}. {tools}");
                if self.tool != Some(Tool::Sceptre) {
                    self.withdraw_fix(draft);
                }
            }
        }
        for draft in drafts.iter() {
            with_stored.remove(&draft.identity());
        }
        let values = agreeing(self.count, "value", "values");
        for mut draft in with_stored
            .into_values()
            .filter(|draft| draft.stack.root().tool() != Some(Tool::Sceptre) && self.tool != Some(Tool::Sceptre))
        {
            draft.severity = Severity::Warning;
            draft.message += format!(" That holds if the deploy reuses the stored {values} of {names}. {tools}");
            self.withdraw_fix(&mut draft);
            drafts.push(draft);
        }
    }

    /// A fix for one way harms the other. An export that is kept under its old name is a duplicate if that name stays.
    fn withdraw_fix(&self, draft: &mut Draft) {
        (draft.advice, draft.fix, draft.cause) = (self.advice(), None, None);
        draft.has_no_code = true;
    }

    /// For the first step of a plan, which is proven with the new defaults.
    pub fn plan_remark(&self) -> Option<String> {
        let defaults = agreeing(self.count, "default", "defaults");
        (self.tool != Some(Tool::Sceptre)).then(|| {
            format!(
                "These steps are proven for the new {defaults} of {}, so pass that with the deploy. {}",
                self.names,
                self.tools()
            )
        })
    }
}
