//! When a parameter's default changes, most deploy tools go on using the stored value, and some apply the new default.
//! The head is judged both ways, and only what fails both ways is an error.

use std::collections::{BTreeMap, BTreeSet};

use super::ranking::ranked;
use crate::analysis::assembly::{Pairing, Root, StackKey, Tool};
use crate::analysis::report::{Severity, Step};
use crate::analysis::rules::Draft;
use crate::analysis::text::{agreeing, series};

pub(super) struct StoredValues {
    /// The head's roots, each with the stored values that differ from what the head would give it.
    pub roots: Vec<Root>,
    /// For each root that has any, its index.
    affected: BTreeMap<StackKey, usize>,
}

impl StoredValues {
    pub fn of(pairing: &Pairing) -> Option<Self> {
        if pairing.stored.is_empty() {
            return None;
        }
        let with_stored =
            |root: &Root| Root { stored: pairing.stored.get(&root.key).cloned().unwrap_or_default(), ..root.clone() };
        let roots: Vec<_> = pairing.head.iter().map(with_stored).collect();
        let affected = roots.iter().enumerate().filter(|(_, root)| !root.stored.is_empty());
        Some(Self { affected: affected.map(|(index, root)| (root.key.clone(), index)).collect(), roots })
    }

    /// The parameters on which a draft's fault may depend: its own, or else its stack's, or else all.
    fn behind<'a>(&'a self, draft: &Draft) -> Parameters<'a> {
        let Some(own) = self.affected.get(&draft.stack.root().key).map(|index| &self.roots[*index]) else {
            return Parameters::of(self.affected.values().take(MOST_ROOTS).map(|index| &self.roots[*index]).collect());
        };
        let mut parameters = Parameters::of(vec![own]);
        if own.stored.contains_key(&draft.subject) {
            parameters.names.retain(|name| *name == draft.subject);
        }
        parameters
    }

    /// `drafts` are those with the new defaults, and take the result.
    pub fn reconcile(&self, drafts: &mut Vec<Draft>, with_stored: Vec<Draft>) {
        let faults = ranked(with_stored).into_iter().filter(|draft| draft.severity > Severity::Note);
        let mut with_stored: BTreeMap<_, _> = faults.map(|draft| (draft.identity(), draft)).collect();
        for draft in drafts.iter_mut().filter(|draft| draft.severity > Severity::Note) {
            if with_stored.get(&draft.identity()).is_none_or(|other| other.severity < draft.severity) {
                self.behind(draft).qualify(draft, "only if the deploy applies the", ["default", "defaults"]);
            }
        }
        for draft in drafts.iter() {
            with_stored.remove(&draft.identity());
        }
        for mut draft in with_stored.into_values() {
            let parameters = self.behind(&draft);
            if parameters.may_be_reused() {
                parameters.qualify(&mut draft, "if the deploy reuses the stored", ["value", "values"]);
                drafts.push(draft);
            }
        }
    }

    /// A plan is proven with the new defaults, so its first step says that they must be passed.
    pub fn qualify_plan(&self, plan: &mut [Step]) {
        let deployed: BTreeSet<_> = plan.iter().flat_map(|step| &step.deploy).map(|stack| &stack.name).collect();
        let affected = self.affected.values().map(|index| &self.roots[*index]);
        let parameters = Parameters::of(affected.filter(|root| deployed.contains(&root.label)).collect());
        if let Some(first) = plan.first_mut().filter(|_| parameters.may_be_reused()) {
            let (names, tools) = (series(&parameters.names), parameters.tools());
            first
                .remarks
                .push(format!("These steps hold for the head's default of {names}, so pass that value. {tools}"));
        }
    }
}

/// A sentence names the parameters of no more roots than this.
const MOST_ROOTS: usize = 20;

/// Some parameters with a stored value, and their stacks.
struct Parameters<'a> {
    roots: Vec<&'a Root>,
    names: BTreeSet<&'a str>,
}

impl<'a> Parameters<'a> {
    fn of(roots: Vec<&'a Root>) -> Self {
        Self { names: roots.iter().flat_map(|root| root.stored.keys()).map(String::as_str).collect(), roots }
    }

    fn may_be_reused(&self) -> bool {
        self.roots.iter().any(|root| root.tool() != Some(Tool::Sceptre))
    }

    /// What their tool does, or else what each tool does.
    fn tools(&self) -> String {
        let first = self.roots.first().filter(|first| self.roots.iter().all(|root| root.program() == first.program()));
        match (first.and_then(|root| root.tool()), first.and_then(|root| root.program())) {
            (Some(Tool::Sceptre), _) => "Sceptre does.".to_owned(),
            (Some(Tool::GitSync), _) => "Whether Git sync reuses a stored value is not documented.".to_owned(),
            (_, Some(program)) => format!("{program} reuses stored values, so only a new stack gets a new default."),
            _ => {
                "`aws cloudformation deploy`, `sam deploy`, `cdk deploy` and rain reuse stored values; `update-stack`, \
                  `create-change-set` and Sceptre do not."
                    .to_owned()
            }
        }
    }

    /// Makes a warning of a fault that only one of the two ways has.
    fn qualify(&self, draft: &mut Draft, condition: &str, [one, many]: [&'static str; 2]) {
        let (names, noun) = (series(&self.names), agreeing(self.names.len(), one, many));
        let sentence = format!(" That holds {condition} {noun} of {names}. {}", self.tools());
        draft.severity = Severity::Warning;
        draft.message += sentence.clone();
        draft.cause = draft.cause.take().map(|cause| cause + sentence);
        // A fix for one way harms the other: an export that is kept under its old name is a duplicate if that name stays.
        if self.may_be_reused() {
            draft.advice = format!(
                "Pass {names} with the deploy, so that the outcome does not depend on the tool. State the value in the \
                 tool's file or the config, and this review judges it."
            );
            (draft.fix, draft.has_no_code) = (None, true);
        }
    }
}
