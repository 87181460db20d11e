//! A route that has passed, as numbered steps for the author.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::search::Route;
use super::{code, hazards, schedule, twins};
use crate::analysis::eval::{Stack, Value};
use crate::analysis::report::{Edit, Language, Step};
use crate::analysis::rules::{Case, Lock, foreign_label};
use crate::analysis::seams::Estate;
use crate::analysis::text::{agreeing, quoted, series};

fn step(title: String, deploy: &[Rc<Stack>]) -> Step {
    Step {
        title,
        edits: Vec::new(),
        deploy: deploy.iter().map(|stack| stack.name.clone()).collect(),
        command: None,
        remarks: Vec::new(),
    }
}

fn holders<'a>(locks: &[&'a Lock]) -> BTreeSet<&'a str> {
    locks.iter().flat_map(|lock| &lock.holders).map(|holder| holder.stack.name.as_str()).collect()
}

/// The roots of these stacks, each once.
fn roots<'a>(estate: &Estate, stacks: impl Iterator<Item = &'a Rc<Stack>>) -> Vec<Rc<Stack>> {
    let keys: BTreeSet<_> = stacks.map(|stack| &stack.root().key).collect();
    keys.into_iter().filter_map(|key| estate.stack(key).cloned()).collect()
}

fn elsewhere(locks: &[&Lock], action: &str) -> Option<Step> {
    let labels: BTreeSet<_> = locks.iter().flat_map(|lock| &lock.foreign).map(foreign_label).collect();
    let names: BTreeSet<_> =
        locks.iter().filter(|lock| !lock.foreign.is_empty()).map(|lock| lock.offer.name().to_string()).collect();
    let title = format!("Have {} {action} {}", series(&labels), series(names));
    let remarks = vec!["That takes a change of its own, outside this pull request.".to_owned()];
    (!labels.is_empty()).then(|| Step { deploy: labels.into_iter().collect(), remarks, ..step(title, &[]) })
}

pub fn of(case: Case<'_>, route: &Route, language: Language) -> Result<Vec<Step>, String> {
    let released: Vec<_> = route.remedies.released.iter().collect();
    let kept: Vec<_> = route.remedies.kept.iter().map(|it| &it.0).collect();
    let mut steps = Vec::from_iter(elsewhere(&released, "stop importing"));
    if let Some(loosened) = &route.loosened {
        steps.push(release_step(case, route, loosened, language)?);
    }
    if let Some(thinned) = &route.thinned {
        // An importer goes before what it imports from.
        let declared =
            schedule::Schedule::default().with_declared(case.base).sorted(&route.remedies.deleted).unwrap_or_default();
        let gone: Vec<_> = declared.iter().rev().filter_map(|key| case.base.stack(key).cloned()).collect();
        let title = format!("Delete {}, which `cdk deploy` leaves in place", series(gone.iter().map(|it| &it.name)));
        let remarks = vec!["Its resources are deleted with it, unless their policy retains them.".to_owned()];
        steps.push(Step { command: Some(schedule::command(&gone, thinned)), remarks, ..step(title, &[]) });
    }
    let old = format!("old {}", agreeing(kept.len(), "export", "exports"));
    let title = match holders(&kept) {
        _ if kept.is_empty() => "Deploy this change".to_owned(),
        importers if importers.is_empty() => format!("Deploy this change with the {old} kept"),
        importers => {
            format!("Keep the {old} while {} {} go", series(&importers), agreeing(importers.len(), "lets", "let"))
        }
    };
    let start = route.start(case.base);
    let by_hand = !route.is_declared && route.deploy.iter().all(|stack| stack.root().cdk().is_some());
    let mut remarks = Vec::new();
    if route.loosened.is_some() {
        remarks.push("Once this branch has the edit with `Fn::GetStackOutput`, take it out again here.".to_owned());
    }
    remarks.extend(twins::remark(route.remedies.kept.iter().flat_map(|it| &it.1).map(|it| &it.0), case.head));
    remarks.extend(hazards::replacements(start, &route.target, &route.deploy));
    remarks.extend(both_remark(case, &kept));
    steps.push(Step {
        edits: keep_edits(route.remedies.kept.iter().flat_map(|it| &it.1), language),
        command: by_hand.then(|| schedule::command(&route.deploy, case.head)),
        remarks,
        ..step(title, &route.deploy)
    });
    steps.extend(elsewhere(&kept, "move on from"));
    if !kept.is_empty() {
        let title = format!("In a later change, remove the code that keeps the {old}");
        let exporters = roots(case.head, kept.iter().map(|lock| &lock.offer.stack));
        let remarks = Vec::from_iter(deletion_remark(&kept_resources(route), &exporters));
        steps.push(Step { remarks, ..step(title, &exporters) });
    }
    Ok(steps)
}

fn release_step(case: Case<'_>, route: &Route, loosened: &Estate, language: Language) -> Result<Step, String> {
    let importers = || route.releases.iter().map(|release| &release.importer);
    let deploy = roots(case.base, importers());
    let title = format!(
        "In a change of its own on the target branch, have {} read the value without importing it",
        series(importers().map(|it| &it.name))
    );
    let mut remarks = vec!["`Fn::GetStackOutput` reads the same output, and locks nothing.".to_owned()];
    let exporters = route.remedies.released.iter().map(|lock| &lock.offer.stack);
    let labels: BTreeSet<_> =
        exporters.filter(|it| !it.is_root() || it.root().name.is_none()).map(|it| &it.name).collect();
    if !labels.is_empty() {
        remarks.push(format!("Under `StackName`, put the deployed name in place of {}.", series(labels)));
    }
    let path = |stack: &Stack| stack.document().source.path.clone();
    if importers().any(|it| case.base.stacks.iter().any(|other| other.key() != it.key() && path(other) == path(it))) {
        remarks.push("Other stacks are made from the same template, so take `StackName` from a parameter.".to_owned());
    }
    remarks.extend(twins::remark(importers(), case.base));
    remarks.extend(hazards::replacements(case.base, loosened, &deploy));
    let edits = route.releases.iter().map(|release| Ok(code::edit(&release.importer, &release.snippets()?, language)));
    Ok(Step { edits: edits.collect::<Result<_, String>>()?, remarks, ..step(title, &deploy) })
}

/// One edit for each template.
pub fn keep_edits<'a>(
    additions: impl Iterator<Item = &'a (Rc<Stack>, code::Snippet)>,
    language: Language,
) -> Vec<Edit> {
    let mut by_template: BTreeMap<_, (&Rc<Stack>, Vec<code::Snippet>)> = BTreeMap::new();
    for (stack, snippet) in additions {
        let (_, snippets) = by_template
            .entry((stack.root().artifact_key, &stack.document().source.path))
            .or_insert((stack, Vec::new()));
        if !snippets.contains(snippet) {
            snippets.push(snippet.clone());
        }
    }
    by_template.into_values().map(|(stack, snippets)| code::edit(stack, &snippets, language)).collect()
}

/// The head as it is, in an order of its own.
pub fn reordered(case: Case<'_>, locks: &[&Lock], order: &[Rc<Stack>]) -> Step {
    let importers = holders(locks);
    let verb = agreeing(importers.len(), "lets", "let");
    let title = format!("Deploy in this order, so that {} {verb} go first", series(importers));
    let mut remarks = hazards::replacements(case.base, case.head, order);
    if order.iter().any(|stack| stack.root().cdk().is_none()) {
        remarks.push("Add the parameters and capabilities that you deploy with.".to_owned());
    }
    let labels: Vec<_> = order.iter().filter(|it| it.root().name.is_none()).map(|it| &it.name).collect();
    if !labels.is_empty() {
        remarks.push(format!("After `--stack-name`, put the deployed name in place of {}.", series(labels)));
    }
    Step { command: Some(schedule::command(order, case.head)), remarks, ..step(title, order) }
}

/// Offers `order` as the shorter way, for those who can choose theirs.
pub fn by_hand(case: Case<'_>, order: &[Rc<Stack>]) -> String {
    let command = schedule::command(order, case.head).replace('\n', " ");
    // A backtick would end the code span, and any stand-in for it would change what the shell runs.
    let how = if command.contains('`') { series(order.iter().map(|it| &it.name)) } else { format!("`{command}`") };
    format!("If you deploy by hand, one deploy is enough and nothing needs pasting. Deploy the importers first: {how}")
}

/// CDK has a setting of its own for the step from strong references to weak ones.
fn both_remark(case: Case<'_>, kept: &[&Lock]) -> Option<String> {
    let turns_weak = |lock: &&Lock| {
        let published = lock.offer.output().id.strip_prefix("ExportsOutput").map(|it| format!("PublishOutput{it}"));
        // The two ids end in different hashes.
        let stem = published.as_ref().and_then(|it| it.get(..it.len() - 8));
        let reads =
            lock.holders.iter().filter_map(|it| case.head.stack(it.stack.key())).flat_map(|it| &it.survey.reads);
        let mut outputs = reads.filter_map(|read| read.arguments.field("OutputName").and_then(Value::text));
        stem.is_some_and(|stem| outputs.any(|output| output.starts_with(stem)))
    };
    (!kept.is_empty() && kept.iter().all(turns_weak)).then(|| {
        "Instead of pasting, you can set the context key `@aws-cdk/core:defaultCrossStackReferences` to `both` for this \
         deploy, and to `weak` for the next."
            .to_owned()
    })
}

/// The resources that are put back only so that their exports can stay.
fn kept_resources(route: &Route) -> BTreeSet<&str> {
    let snippets = route.remedies.kept.iter().flat_map(|it| &it.1).map(|it| &it.1);
    snippets
        .filter_map(|it| if let code::Snippet::Resource { id, .. } = it { Some(id.as_str()) } else { None })
        .collect()
}

fn deletion_remark(resources: &BTreeSet<&str>, exporters: &[Rc<Stack>]) -> Option<String> {
    let example = quoted(format!("overrideLogicalId({:?})", resources.first()?));
    let how = match exporters.iter().all(|stack| stack.root().cdk().is_some()) {
        true => format!(", with {example} on its `CfnResource`,"),
        false => String::new(),
    };
    Some(format!(
        "That deletes {}, unless a policy retains {}. If a resource was only renamed, give it its old logical id{how} \
         instead of taking these steps.",
        series(resources),
        agreeing(resources.len(), "it", "them")
    ))
}
