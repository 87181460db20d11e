//! Compares one head with its bases. Both sides are judged alike, and only the difference is the head's.

mod at_stake;
mod context;
mod coverage;
mod finding;
mod footprint;
mod guessed_values;
mod outcome;
mod planning;
mod ranking;
mod stored_defaults;

use std::collections::BTreeSet;

pub use context::Context;
pub use footprint::Footprint;
use stored_defaults::StoredValues;

use super::assembly::{Tool, pair};
use super::budget::Exhausted;
use super::deploy::Deploy;
use super::error::InputError;
use super::outside::Outside;
use super::report::{Cure, Report, Unchecked, UncheckedCode};
use super::rules::{self, Update};
use super::side::Side;
use super::text::quoted;

/// Something that the head may be deployed over, such as the tip of the target branch. A new kind of base needs nothing
/// here: its caller finds its templates, and gives it a name of the caller's own type.
pub struct Base<'a, Name> {
    pub name: Name,
    /// Without one, every stack of the head is new.
    pub side: Option<&'a Side>,
    /// The stacks that are deployed beside it.
    pub outside: Outside,
}

impl<'a, Name> Base<'a, Name> {
    /// A base with no other stacks in sight.
    pub fn new(name: Name, side: Option<&'a Side>) -> Self {
        Self { name, side, outside: Outside::default() }
    }
}

pub struct Comparison<Name> {
    #[allow(dead_code, reason = "a caller with one base has no use for its name")]
    pub base: Name,
    /// A limit that the head reaches against one base says nothing of the others.
    pub report: Result<Report, InputError>,
    /// It is empty unless the context wants it.
    #[cfg_attr(not(feature = "service"), allow(dead_code, reason = "only the App watches names"))]
    pub footprint: Footprint,
}

/// Gives one comparison for each base, in their order. It has no side effects.
pub fn compare<'a, Name>(
    head: &Side,
    bases: impl IntoIterator<Item = Base<'a, Name>>,
    context: &Context<'_>,
) -> Vec<Comparison<Name>> {
    let with_base = |Base { name, side, outside }: Base<'a, Name>| match judged(side, head, &outside, context) {
        Ok((report, footprint)) => Comparison { base: name, report: Ok(report), footprint },
        Err(error) => Comparison { base: name, report: Err(error), footprint: Footprint::default() },
    };
    bases.into_iter().map(with_base).collect()
}

fn judged(
    base: Option<&Side>,
    head: &Side,
    outside: &Outside,
    context: &Context<'_>,
) -> Result<(Report, Footprint), InputError> {
    head.require_templates()?;
    // A base without a template is a wrong path or upload far more often than a first deploy.
    base.map_or(Ok(()), Side::require_templates)?;
    let nothing_deployed = Side::default();
    let base = base.unwrap_or(&nothing_deployed);
    let refusal = |limit: Exhausted| InputError::new(&head.name, limit);
    let rulings = head.assembly.rulings_given(&base.assembly);
    let pairing = pair(base.roots_under(&rulings)?, head.roots_under(&rulings)?);
    let stored = StoredValues::of(&pairing);
    let (deployed, next) = (base.estate_of(pairing.base)?, head.estate_of(pairing.head)?);
    let update = Update { base: &deployed, head: &next, outside };

    let deploy = Deploy::new(&deployed, &next).map_err(refusal)?;
    let mut judgment = rules::judge_deploy(update, &deploy).map_err(refusal)?;
    if let Some(stored) = &stored {
        let other = rules::judge(Update { head: &head.estate_of(stored.roots.clone())?, ..update }).map_err(refusal)?;
        stored.reconcile(&mut judgment.drafts, other.drafts);
    }
    if next.roots.iter().any(|root| root.root().tool() == Some(Tool::ParameterFile)) {
        let denied =
            rulings.into_iter().chain(base.assembly.ties_denied()).chain(head.assembly.ties_denied()).collect();
        let bare = pair(base.roots_under(&denied)?, head.roots_under(&denied)?);
        let other =
            rules::judge(Update { base: &base.estate_of(bare.base)?, head: &head.estate_of(bare.head)?, outside });
        guessed_values::reconcile(&mut judgment.drafts, other.map_err(refusal)?.drafts);
    }

    let mut report = outcome::report(update, &deploy, judgment, &head.config, context).map_err(refusal)?;
    if let Some(stored) = &stored {
        stored.qualify_plan(&mut report.plan);
    }
    report.unchecked.extend(head.assembly.unchecked.iter().cloned().chain(pairing.absent));
    for name in &base.assembly.empty_artifacts {
        let reason =
            "This artifact of the base holds no template, so the stacks that it should hold count as new.".to_owned();
        let cure = Cure::upload(format!("the base's templates as {}", quoted(name)));
        report.unchecked.push(Unchecked::new(UncheckedCode::BaseArtifactEmpty, name, reason).cured_by(cure));
    }
    if deployed.gave_up_matching() || next.gave_up_matching() {
        let reason =
            "Too many export and import names have unknown parts to try them all against each other.".to_owned();
        report.unchecked.push(Unchecked::new(UncheckedCode::NameLimit, &head.name, reason));
    }
    report.unchecked.sort();
    report.unchecked.dedup();
    let known: BTreeSet<_> = base.assembly.unchecked.iter().collect();
    let is_lost = |entry: &&Unchecked| entry.code == UncheckedCode::ToolTemplateAbsent && !known.contains(entry);
    let lost = head.assembly.unchecked.iter().filter(is_lost).map(|entry| entry.stack.as_str());
    report.coverage = Some(coverage::coverage(update, &report.unchecked, lost.collect()));
    Ok((report, if context.wants_footprint { footprint::footprint(&deploy) } else { Footprint::default() }))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    const IMPORTER: &str = "Resources: {Q: {Type: AWS::SQS::Queue, Properties: {QueueName: !ImportValue name}}}";

    fn side(export: &str) -> Side {
        let folder = tempfile::tempdir().unwrap();
        let exporter = format!(
            "Resources: {{T: {{Type: AWS::SNS::Topic}}}}\nOutputs: {{O: {{Value: a, Export: {{Name: {export}}}}}}}"
        );
        std::fs::write(folder.path().join("net.yaml"), exporter).unwrap();
        std::fs::write(folder.path().join("app.yaml"), IMPORTER.replace("name", export)).unwrap();
        Side::open(&[folder.path()], None).unwrap()
    }

    #[test]
    fn each_base_gets_a_report_of_its_own_under_its_name() {
        let (head, same, older) = (side("new"), side("new"), side("old"));
        let bases = [Base::new("staging", Some(&same)), Base::new("production", Some(&older)), Base::new("none", None)];
        let comparisons = compare(&head, bases, &Context::default());
        let rules =
            |report: &Report| report.findings.iter().map(|finding| finding.rule.clone()).collect::<Vec<_>>().join(" ");
        let found: Vec<_> = comparisons
            .iter()
            .map(|comparison| (comparison.base, rules(comparison.report.as_ref().unwrap())))
            .collect();
        assert_eq!(found, [("staging", "".into()), ("production", "export-renamed".into()), ("none", "".into())]);
    }

    #[test]
    fn a_side_is_evaluated_once_however_often_it_is_compared() {
        let (head, base) = (side("new"), side("old"));
        let alone = [head.estate().unwrap(), base.estate().unwrap()];
        let pairing = pair(base.assembly.roots.clone(), head.assembly.roots.clone());
        let paired = [head.estate_of(pairing.head).unwrap(), base.estate_of(pairing.base).unwrap()];
        for (alone, paired) in alone.iter().zip(&paired) {
            assert_eq!(alone.stacks.len(), 2);
            assert!(alone.stacks.iter().zip(&paired.stacks).all(|(one, other)| Arc::ptr_eq(one, other)));
        }
    }
}
