//! Compares one head with a base. Both sides are judged alike, and only the difference is the head's.

mod at_stake;
mod context;
mod coverage;
mod environment;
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
use super::config::DeploymentEnvironment;
use super::deploy::Deploy;
use super::error::InputError;
use super::outside::Outside;
use super::report::{Cure, Report, Unchecked, UncheckedCode};
use super::rules::{self, Update};
use super::side::Side;
use super::text::quoted;

/// Something that the head may be deployed over: the commit that it was built on, or the one that an environment runs.
#[derive(Default)]
pub struct Base<'a> {
    /// Without one, every stack of the head is new.
    pub side: Option<&'a Side>,
    /// The stacks that are deployed beside it.
    pub outside: Outside,
    /// It names the findings, and says which stacks the deploy updates. Without one, that is all of them.
    pub environment: Option<&'a DeploymentEnvironment>,
}

pub struct Comparison {
    pub report: Report,
    /// It is empty unless the context wants it.
    #[cfg_attr(not(feature = "service"), allow(dead_code, reason = "only the App watches names"))]
    pub footprint: Footprint,
}

/// It has no side effects, and a side may be in any number of comparisons.
pub fn compare(head: &Side, base: &Base<'_>, context: &Context<'_>) -> Result<Comparison, InputError> {
    let Base { side: base, ref outside, environment } = *base;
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
    if let Some(environment) = environment {
        environment::narrow_drafts(&mut judgment.drafts, update, environment);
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
    if let Some(environment) = environment {
        environment::narrow_report(&mut report, update, environment);
    }
    report.unchecked.sort();
    report.unchecked.dedup();
    let known: BTreeSet<_> = base.assembly.unchecked.iter().collect();
    let is_lost = |entry: &&Unchecked| entry.code == UncheckedCode::ToolTemplateAbsent && !known.contains(entry);
    let lost = head.assembly.unchecked.iter().filter(is_lost).map(|entry| entry.stack.as_str());
    report.coverage = Some(coverage::coverage(update, &report.unchecked, lost.collect()));
    let footprint = if context.wants_footprint { footprint::footprint(&deploy) } else { Footprint::default() };
    Ok(Comparison { report, footprint })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::analysis::config::Config;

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
    fn an_environment_names_its_findings_and_counts_only_its_own_stacks() {
        let (head, older) = (side("new"), side("old"));
        let found = |stacks: &str| {
            let config = Config::parse("config", format!("environments: {{live: {{stacks: {stacks}}}}}").as_bytes());
            let config = config.unwrap();
            let base = Base { side: Some(&older), environment: config.environments.first(), ..Base::default() };
            let report = compare(&head, &base, &Context::default()).unwrap().report;
            assert!(report.findings.iter().all(|finding| finding.deployment_environment.as_deref() == Some("live")));
            let findings =
                report.findings.iter().map(|finding| format!("{} {}", finding.severity.name(), finding.rule));
            (report.stacks, findings.collect::<String>())
        };
        assert_eq!(found("[]"), (2, "error export-renamed".into()));
        assert_eq!(found("[app]"), (1, "".into()));
        // The importer is deployed apart, and may have let go.
        assert_eq!(found("['!app']"), (1, "warning export-renamed".into()));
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
