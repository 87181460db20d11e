//! Stacks outside the artifacts: other repositories, and other open pull requests.

use super::catalogue::{EXPORT_CLASH, OUTPUT_MISSING};
use super::exports::part;
use super::{Case, Draft, Verdict};
use crate::analysis::assembly::Environment;
use crate::analysis::eval::{Stack, Value};
use crate::analysis::outside::{Foreign, Link, LinkKind, ON_TARGET_BRANCH, Origin, Outside};
use crate::analysis::report::Which;
use crate::analysis::seams::Match;
use crate::analysis::text::{quoted, series};

fn environment(link: &Link) -> Environment {
    Environment::new(link.account.as_deref(), link.region.as_deref())
}

/// The links of a kind with this name, in the environment of `stack`.
pub fn matching<'a>(outside: &'a Outside, kind: LinkKind, name: &Value, stack: &Stack) -> Vec<(&'a Foreign, Match)> {
    let named = outside.links.iter().filter(|it| it.link.kind == kind && name.text() == Some(&it.link.name));
    let near = named.map(|it| (it, environment(&it.link))).filter(|(_, theirs)| theirs.may_be(stack.environment()));
    let rated = near.map(|(it, theirs)| {
        // Two repositories that say nothing may well deploy to two accounts.
        let same = theirs == *stack.environment() && (theirs.is_known() || it.origin == Origin::TargetBranch);
        (it, if same && it.link.certain { Match::Certain } else { Match::Possible })
    });
    rated.collect()
}

/// Whether a link is that of one of this repository's own stacks.
pub fn is_same_stack(foreign: &Foreign, stack: &Stack) -> bool {
    let same_place = stack.environment().is_known() && stack.root().name.is_some();
    foreign.link.stack == stack.name && (foreign.origin == Origin::TargetBranch || same_place)
}

pub fn label(foreign: &Foreign) -> String {
    match &foreign.origin {
        Origin::Repository(repository) => format!("{} in {repository}", foreign.link.stack),
        Origin::Hidden => "a stack in another repository".to_owned(),
        Origin::TargetBranch => format!("{}{ON_TARGET_BRANCH}", foreign.link.stack),
    }
}

pub fn judge(case: Case<'_>, verdict: &mut Verdict) {
    for pending in &case.outside.pending {
        let (name, theirs) = (Value::literal(&pending.link.name), environment(&pending.link));
        let other = pending
            .pull_request
            .as_ref()
            .map_or("Another open pull request".to_owned(), |it| format!("The open pull request {}", quoted(it)));
        let fix = "Agree on one of the two. Whichever is deployed second will fail.";
        let near = |stack: &Stack| theirs.may_be(stack.environment());
        if pending.link.kind == LinkKind::Import {
            let dropped = case
                .base
                .exports
                .named(&name)
                .filter(|old| near(&old.stack) && case.head.exporters(&name, &old.stack).is_empty());
            for old in dropped {
                let message = format!("{other} starts importing {}, which this one drops.", quoted(&name));
                let draft = Draft::new(&EXPORT_CLASH, &old.stack, &name, message, fix);
                verdict.add(draft.on(Which::Base, &old.stack, part(old, "Export"), "the export"));
            }
        } else {
            let is_new = |stack: &Stack| !case.base.has_import(stack, &name);
            for new in case.head.imports.named(&name).filter(|new| near(&new.stack) && is_new(&new.stack)) {
                let message = format!("{other} drops the export {}, which this one starts importing.", quoted(&name));
                verdict.add(Draft::new(&EXPORT_CLASH, &new.stack, &name, message, fix).at(
                    &new.stack,
                    new.import().node,
                    "the import",
                ));
            }
        }
    }
    if case.outside.links.iter().any(|it| it.link.kind == LinkKind::Read && it.origin != Origin::TargetBranch) {
        dropped_outputs(case, verdict);
    }
}

/// `Fn::GetStackOutput` locks nothing, so this deploy passes and the reader's next one fails.
fn dropped_outputs(case: Case<'_>, verdict: &mut Verdict) {
    for (old, now) in case.base.roots.iter().filter_map(|old| Some((old, case.head.stack(old.key())?))) {
        for output in old.outputs.iter().filter(|output| now.output(&output.id).is_none() && !now.is_open("Outputs")) {
            let readers =
                matching(case.outside, LinkKind::Read, &Value::literal(&format!("{}.{}", old.name, output.id)), old);
            let readers: Vec<_> = readers.iter().filter(|(it, _)| it.origin != Origin::TargetBranch).collect();
            let Some((_, surest)) = readers.iter().max_by_key(|(_, sure)| *sure) else { continue };
            let names: Vec<_> = readers.iter().map(|(it, _)| label(it)).collect();
            let (stack, id) = (quoted(&old.name), quoted(&output.id));
            let message = format!(
                "{stack} drops the output {id}, which is read by {}. A reader's next deploy fails.",
                series(&names)
            );
            let draft =
                Draft::new(&OUTPUT_MISSING, now, &output.id, message, "Keep the output until no stack reads it.");
            let mut draft = draft.on(Which::Base, old, output.node, "the output").proven(*surest == Match::Certain);
            draft.links = names.iter().map(|name| (now.clone(), name.clone())).collect();
            draft.consumers = names;
            verdict.add(draft);
        }
    }
}
