//! Imports that come before their export exists.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use petgraph::graph::DiGraph;

use super::catalogue::{IMPORT_CYCLE, IMPORT_ORDER};
use super::exports::part;
use super::{Case, Draft, Verdict, foreign};
use crate::analysis::assembly::Declared;
use crate::analysis::eval::Stack;
use crate::analysis::outside::LinkKind;
use crate::analysis::seams::{Match, Offer, Use};
use crate::analysis::text::{quoted, series};

struct Link<'a> {
    offer: &'a Offer,
    import: &'a Use,
    /// The base exports the name already.
    exists: bool,
}

pub fn judge(case: Case<'_>, verdict: &mut Verdict) {
    let mut graph = DiGraph::<&Rc<Stack>, Link<'_>>::new();
    let mut places = HashMap::default();
    for import in &case.head.imports.all {
        let (name, importer) = (&import.import().name, &import.stack);
        let mut exporters =
            case.head.exports.named(name).filter(|it| case.head.together(&it.stack, importer) == Match::Certain);
        let Some(offer) = exporters.next().filter(|first| exporters.all(|it| it.stack.key() == first.stack.key()))
        else {
            continue;
        };
        let exists = !case.base.exporters(name, importer).is_empty()
            || !foreign::matching(case.outside, LinkKind::Export, name, importer).is_empty();
        // Between roots, it is the roots that deploy.
        let ends = match offer.stack.root().key == importer.root().key {
            true => [&offer.stack, importer],
            false => [&offer.stack, importer].map(|stack| case.head.stack(&stack.root().key).unwrap_or(stack)),
        };
        let [from, to] = ends.map(|stack| *places.entry(stack.key()).or_insert_with(|| graph.add_node(stack)));
        graph.add_edge(from, to, Link { offer, import, exists });
    }
    let groups = petgraph::algo::kosaraju_scc(&graph);
    let group_of: HashMap<_, _> =
        groups.iter().enumerate().flat_map(|(at, group)| group.iter().map(move |it| (*it, at))).collect();
    let mut cycles: Vec<Vec<&Link<'_>>> = groups.iter().map(|_| Vec::new()).collect();
    for edge in graph.raw_edges() {
        let (from, to) = (edge.source(), edge.target());
        if from != to && group_of[&from] == group_of[&to] {
            cycles[group_of[&from]].push(&edge.weight);
        } else if !edge.weight.exists {
            order(case, &edge.weight, verdict);
        }
    }
    for (group, links) in groups.iter().zip(cycles).filter(|(_, links)| !links.is_empty()) {
        let mut stacks: Vec<_> = group.iter().map(|place| graph[*place]).collect();
        stacks.sort_by_key(|stack| &stack.name);
        verdict.add(cycle(&stacks, &links));
    }
}

fn order(case: Case<'_>, Link { offer, import, .. }: &Link<'_>, verdict: &mut Verdict) {
    let (exporter, importer, holder) = (&offer.stack, &import.stack, import.import().holder);
    if verdict.overflowed {
        return;
    }
    let resource = (holder.section == "Resources").then(|| importer.node(holder.entry).key());
    if !case.head.declares_order(exporter, importer) || case.head.precedes(exporter, importer, resource) {
        return;
    }
    let (from, to, name) = (quoted(&exporter.name), quoted(&importer.name), quoted(offer.name()));
    let (fault, fix) = match importer.root().declared {
        _ if importer.key().starts_with(&format!("{}/", exporter.key())) || importer.key() == exporter.key() => (
            format!("the exports of {from} appear only once it has finished, with all that it nests"),
            "Use the value itself, or pass it as a parameter.".to_owned(),
        ),
        _ if exporter.root().key == importer.root().key => (
            format!("nothing makes it wait for {from}"),
            format!("Add a `DependsOn` on the resource of {from}, or pass the value from its outputs."),
        ),
        Declared::Cdk(_) => {
            (format!("it has no dependency on {from}"), format!("Call `addDependency` on {to}, with {from}."))
        }
        _ => (
            format!("it has no dependency on {from}"),
            format!("Deploy {from} first, and list it under `depends_on` of {to}."),
        ),
    };
    let message = format!("{to} imports {name}, which {from} is only about to export, and {fault}.");
    let draft = Draft::new(&IMPORT_ORDER, importer, offer.name(), message, fix).at(
        importer,
        import.import().node,
        "the import",
    );
    let mut draft = draft.at(exporter, part(offer, "Export"), "the new export").linking(exporter, importer);
    draft.consumers.push(importer.name.clone());
    verdict.add_unless_rewritten(
        draft
            .because(format!("{to} does not wait for {from}."))
            .when(&import.import().guard.and(&offer.output().guard)),
    );
}

fn cycle(stacks: &[&Rc<Stack>], links: &[&Link<'_>]) -> Draft {
    let names = series(stacks.iter().map(|stack| &stack.name));
    let missing = links.iter().find(|link| !link.exists);
    let outcome = match missing {
        Some(_) => "Whichever is created first finds no export.",
        None => "Their exports exist, so an update passes, but they can be neither created anew nor deleted.",
    };
    let fix = "Move what both need into a stack of its own, or pass one of the values in another way.";
    let mut draft = Draft::new(
        &IMPORT_CYCLE,
        stacks[0],
        &stacks[0].name,
        format!("{names} import from each other. {outcome}"),
        fix,
    );
    let mut links = links.to_vec();
    links.sort_by_key(|link| (link.exists, &link.import.stack.name));
    for link in links.iter().take(10) {
        draft = draft
            .at(&link.import.stack, link.import.import().node, "an import on the cycle")
            .linking(&link.offer.stack, &link.import.stack);
    }
    draft.consumers =
        links.iter().map(|link| link.import.stack.name.clone()).collect::<BTreeSet<_>>().into_iter().collect();
    draft.refusal = missing.map(|link| format!("No export named {} found", link.offer.name()));
    draft.proven(
        missing.is_some()
            && links
                .iter()
                .all(|it| it.import.import().guard.is_true() && !it.import.stack.may_rewrite(it.import.import().node)),
    )
}
