//! Two exports with one name.

use std::collections::BTreeSet;

use super::catalogue::EXPORT_DUPLICATE;
use super::exports::part;
use super::{Case, Draft, Verdict, foreign};
use crate::analysis::assembly::Declared;
use crate::analysis::bundle::split_path;
use crate::analysis::eval::Stack;
use crate::analysis::outside::{LinkKind, Origin};
use crate::analysis::seams::{Match, Offer};
use crate::analysis::text::quoted;

/// An export is tried against no more namesakes in its account and region than this.
const MOST_RIVALS: usize = 16;
const FIX: &str = "Give one of them another name, for example by starting it with the name of its stack.";

pub fn judge(case: Case<'_>, verdict: &mut Verdict) {
    // Whether the name is new to its stack, and whether it is new to its output.
    let is_new = |offer: &Offer| {
        let mut own =
            case.base.exports.named(offer.name()).filter(|old| old.stack.key() == offer.stack.key()).peekable();
        (own.peek().is_none(), !own.any(|old| old.output().id == offer.output().id))
    };
    for mut namesakes in case.head.exports.namesakes() {
        namesakes.sort_by_cached_key(|offer| {
            let (to_stack, to_output) = is_new(offer);
            (to_stack, offer.stack.name.clone(), to_output, offer.output().id.clone())
        });
        for (place, offer) in namesakes.iter().enumerate() {
            let rivals = namesakes[..place].iter().rev().take_while(|_| !verdict.overflowed && case.head.afford(1));
            let near = rivals.filter(|rival| case.head.together(&rival.stack, &offer.stack) != Match::No);
            let rivals = near.take(MOST_RIVALS).map(|rival| (rival, clash(case, rival, offer)));
            let Some((rival, sure)) = rivals.filter(|(_, sure)| *sure != Match::No).max_by_key(|(_, sure)| *sure)
            else {
                continue;
            };
            let owner = match rival.stack.key() == offer.stack.key() {
                true => format!("its own output {}", quoted(&rival.output().id)),
                false => quoted(&rival.stack.name),
            };
            let draft = draft(offer, &owner, &rival.stack.name, sure);
            verdict.add_unless_rewritten(draft.at(&rival.stack, part(rival, "Export"), "the other export"));
        }
    }
    if case.outside.links.iter().all(|it| it.link.kind != LinkKind::Export) {
        return;
    }
    for offer in &case.head.exports.all {
        let mut rivals = foreign::matching(case.outside, LinkKind::Export, offer.name(), &offer.stack);
        // What the target branch has of the base's own is judged between base and head.
        let in_base = |stack: &str| case.base.exports.named(offer.name()).any(|old| old.stack.name == stack);
        rivals.retain(|(it, _)| {
            !(foreign::is_same_stack(it, &offer.stack) || it.origin == Origin::TargetBranch && in_base(&it.link.stack))
        });
        if let Some((rival, sure)) = rivals.into_iter().max_by_key(|(_, sure)| *sure) {
            let label = foreign::label(rival);
            verdict.add_unless_rewritten(draft(offer, &quoted(&label), &label, sure).when(&offer.output().guard));
        }
    }
}

fn draft(offer: &Offer, owner: &str, owner_name: &str, sure: Match) -> Draft {
    let (stack, name) = (quoted(&offer.stack.name), quoted(offer.name()));
    let outcome = match sure {
        Match::Certain => "A name can be exported only once in an account and region.",
        _ if !offer.output().guard.is_true() => {
            "That fails if its condition holds and both are in one account and region."
        }
        _ => "That fails if both are deployed to one account and region.",
    };
    Draft::new(
        &EXPORT_DUPLICATE,
        &offer.stack,
        offer.name(),
        format!("{stack} exports {name}, and so does {owner}. {outcome}"),
        FIX,
    )
    .at(&offer.stack, part(offer, "Export"), "the export")
    .refused(format!("Export with name {} is already exported by stack {owner_name}", offer.name()))
    .because(format!("{stack} exports names that {owner} exports too. {outcome}"))
    .proven(sure == Match::Certain)
}

fn clash(case: Case<'_>, a: &Offer, b: &Offer) -> Match {
    let both = a.output().guard.and(&b.output().guard);
    if !case.head.afford(10) || !both.is_possible() {
        return Match::No;
    }
    let (x, y) = (a.stack.root(), b.stack.root());
    let deployed_together = match (&x.declared, &y.declared) {
        _ if x.key == y.key => Match::Certain,
        // The config lists one template twice, and names neither stack.
        (Declared::Config, Declared::Config) if x.label == y.label && x.name.is_none() => Match::Possible,
        // One stack, described twice.
        _ if x.label == y.label => Match::No,
        _ if x.environment.is_known() => Match::Certain,
        (Declared::Cdk(_), Declared::Cdk(_)) if case.head.declares_order(&a.stack, &b.stack) => Match::Certain,
        (Declared::Config, Declared::Config) => Match::Certain,
        (Declared::Nowhere, Declared::Nowhere) if !look_like_alternatives(&a.stack, &b.stack) => Match::Certain,
        _ => Match::Possible,
    };
    let exist = if both.is_true() { Match::Certain } else { Match::Possible };
    exist.min(deployed_together).min(case.head.together(&a.stack, &b.stack))
}

/// A folder does not say which of its templates are deployed side by side. `vpc-2azs` and `vpc-3azs` are not.
fn look_like_alternatives(a: &Stack, b: &Stack) -> bool {
    const PLACES: [&str; 10] =
        ["dev", "test", "qa", "uat", "stage", "staging", "prod", "production", "sandbox", "packaged"];
    fn words(label: &str) -> BTreeSet<String> {
        let words = split_path(label).1.split(|c: char| !c.is_ascii_alphabetic()).map(str::to_ascii_lowercase);
        words.filter(|word| !["", "template", "stack", "cfn"].contains(&word.as_str())).collect()
    }
    let exported = |stack: &Stack| -> BTreeSet<String> {
        stack.outputs.iter().filter_map(|it| Some(it.export.as_ref()?.to_string())).collect()
    };
    let (x, y) = (a.root(), b.root());
    let (ours, theirs) = (words(&x.label), words(&y.label));
    x.artifact_key != y.artifact_key
        || split_path(x.path()).0 != split_path(y.path()).0
        || !ours.is_disjoint(&theirs)
        || ours.union(&theirs).any(|word| PLACES.contains(&word.as_str()))
        || (2..=200).contains(&a.outputs.len())
            && a.outputs.len() == b.outputs.len()
            && exported(a).len() > 1
            && exported(a) == exported(b)
}
