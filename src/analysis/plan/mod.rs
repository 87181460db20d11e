//! The way from base to head when exports in use stand in it, and the code for every other fix.

mod code;
mod hazards;
mod keep;
mod mend;
mod release;
mod schedule;
mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashSet;
pub use mend::{edits, suggestion};
use search::{Route, Search, is_gone};

use super::eval::Stack;
use super::report::{Edit, Language, Step};
use super::rules::{Case, Draft, Identity, Lock, foreign_label};
use super::seams::{Estate, Match};
use super::text::{agreeing, quoted, series};

/// The steps that mend `errors`, which all have a lock, or a clause that says why there are none.
pub fn plan(
    case: Case<'_>,
    errors: &[&Draft],
    tolerated: HashSet<Identity>,
    language: Language,
) -> Result<Vec<Step>, String> {
    let locks: Vec<_> = errors.iter().filter_map(|draft| draft.lock.as_ref()).collect();
    for lock in errors.iter().filter(|draft| is_gone(draft)).filter_map(|draft| draft.lock.as_ref()) {
        let importers = case.head.importers(lock.offer.name(), &lock.offer.stack);
        let staying: BTreeSet<_> =
            importers.iter().filter(|(_, sure)| *sure == Match::Certain).map(|it| &it.0.stack.name).collect();
        if !staying.is_empty() {
            let (verb, name) = (agreeing(staying.len(), "imports", "import"), quoted(lock.offer.name()));
            return Err(format!(
                "{} {verb} {name} after this change too, when nothing exports it. Keep the export, or change the import",
                series(staying)
            ));
        }
    }
    let search = Search { case, tolerated };
    let reordered = search.reorder(&locks);
    // A pipeline that runs `cdk deploy --all` cannot put an importer first, so there the kept export is the plan.
    let keeps_better = errors.iter().all(|draft| is_gone(draft) && draft.stack.root().cdk().is_some());
    let route = if reordered.is_none() || keeps_better { Some(search.route(errors)) } else { None };
    match (route, reordered) {
        (Some(Ok(route)), reordered) => {
            let mut steps = steps(case, &route, language)?;
            if let Some(order) = reordered {
                let command = schedule::command(&order, case.head).replace('\n', " ");
                steps[0].remarks.push(format!("If you deploy by hand, one deploy is enough and nothing needs pasting. Deploy the importers first: `{}`", command.replace('`', "'")));
            }
            Ok(steps)
        }
        (_, Some(order)) => {
            let title = format!(
                "Deploy in this order, so that {} {} go first",
                series(holders(&locks)),
                agreeing(holders(&locks).len(), "lets", "let")
            );
            let remarks = hazards::replacements(case.base, case.head, &order);
            Ok(vec![Step { command: Some(schedule::command(&order, case.head)), remarks, ..step(title, &order) }])
        }
        (route, None) => Err(route.and_then(Result::err).unwrap_or_default()),
    }
}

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

fn steps(case: Case<'_>, route: &Route, language: Language) -> Result<Vec<Step>, String> {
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
    let start = route.thinned.as_ref().or(route.loosened.as_ref()).unwrap_or(case.base);
    let by_hand = !route.is_declared && route.deploy.iter().all(|stack| stack.root().cdk().is_some());
    steps.push(Step {
        edits: keep_edits(route.remedies.kept.iter().flat_map(|it| &it.1), language),
        command: by_hand.then(|| schedule::command(&route.deploy, case.head)),
        remarks: hazards::replacements(start, &route.target, &route.deploy),
        ..step(title, &route.deploy)
    });
    steps.extend(elsewhere(&kept, "move on from"));
    if !kept.is_empty() {
        let title = format!("In a later change, remove the code that keeps the {old}");
        steps.push(step(title, &roots(case.head, kept.iter().map(|lock| &lock.offer.stack))));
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
    let mut remarks =
        vec!["`Fn::GetStackOutput` locks nothing. The next step undoes this edit, and imports again.".to_owned()];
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
    remarks.extend(hazards::replacements(case.base, loosened, &deploy));
    let edits = route.releases.iter().map(|release| Ok(code::edit(&release.importer, &release.snippets()?, language)));
    Ok(Step { edits: edits.collect::<Result<_, String>>()?, remarks, ..step(title, &deploy) })
}

/// One edit for each template.
fn keep_edits<'a>(additions: impl Iterator<Item = &'a (Rc<Stack>, code::Snippet)>, language: Language) -> Vec<Edit> {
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
