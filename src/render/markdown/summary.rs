//! The whole report on one page: the verdict, the picture, the plan, and the rest folded.

use std::collections::BTreeMap;

use super::escape::{code_block, sentence};
use super::parts::{self, fitted, folded, headline, joined};
use crate::analysis::report::{self, Finding, Problem, Report, Severity};
use crate::analysis::text::{counted, quoted, series};
use crate::render::{graph, wording};

/// GitHub takes 65,535 bytes. The rest is for notices of what was cut, and for what a caller adds.
const ROOM: usize = 60_000;

const GRAPH_NODES: usize = 12;
const GRAPH_EDGES: usize = 20;
const OPEN_HEADLINES: usize = 5;
/// For each of the short lists.
const LIST_ROOM: usize = 4_000;
/// What a long plan leaves for the details.
const DETAILS_ROOM: usize = 8_000;

/// What the App knows about a review beyond its report.
#[derive(Debug, Clone, Default)]
pub struct Frame {
    /// The base's commit and the head's.
    pub compared: Option<(String, String)>,
    /// Sentences, with users' text between backticks.
    pub remarks: Vec<String>,
    /// Whether to show fingerprints, and how to waive one.
    pub waivable: bool,
}

pub fn summary(report: &Report, frame: &Frame) -> String {
    let problems = report::problems(&report.findings);
    let (notes, faults): (Vec<_>, Vec<_>) =
        problems.into_iter().partition(|problem| problem.first().severity == Severity::Note);
    let gap = wording::gap(report).map(|gap| format!(" {}", sentence(&gap)));
    let opening = joined([
        format!("**{}**{}", sentence(&wording::verdict_with_stacks(report)), gap.unwrap_or_default()),
        fitted(frame.remarks.iter().map(|remark| format!("> {}", sentence(remark))), "\n>\n", "remark", LIST_ROOM),
        picture(report),
        headlines(&faults, report),
    ]);
    let closing =
        joined([waived(&report.suppressed), unchecked(report), preexisting(&report.preexisting), footer(frame)]);

    let mut room = ROOM.saturating_sub(opening.len() + closing.len());
    let plan = parts::plan(report, room.saturating_sub(DETAILS_ROOM));
    room = room.saturating_sub(plan.len());
    let notes = details(&notes, false, if faults.is_empty() { room } else { room / 4 });
    let faults = details(&faults, frame.waivable, room.saturating_sub(notes.len()));
    // Without the blank line, whatever is appended to a job's summary would be read as part of the last HTML block.
    joined([opening, plan, faults, notes, closing]) + "\n\n"
}

fn picture(report: &Report) -> String {
    let core = graph::core(&report.graph, GRAPH_NODES, GRAPH_EDGES);
    if core.edges.is_empty() {
        return String::new();
    }
    let hidden = report.graph.edges.len() - core.edges.len();
    let caption = (hidden > 0).then(|| format!("*Not drawn: {}.*", counted(hidden, "more link")));
    joined([code_block("mermaid", &graph::mermaid(&core)), caption.unwrap_or_default()])
}

/// What the author needs without unfolding anything.
fn headlines(problems: &[Problem<'_>], report: &Report) -> String {
    let alone = problems.len() == 1;
    let brief = |problem: &Problem<'_>| {
        let first = problem.first();
        let is_counted_in_verdict = alone && problem.findings.len() > 1 && report.fails();
        let what = match &first.cause {
            Some(_) if is_counted_in_verdict && wording::leading_cause(report).is_some() => String::new(),
            Some(cause) if is_counted_in_verdict => sentence(&cause.to_string()),
            _ => headline(problem),
        };
        let refusal = if alone { parts::refusal(problem) } else { String::new() };
        let planned = wording::is_for_the_plan(problem) && !report.plan.is_empty();
        joined([what, refusal, if planned { String::new() } else { parts::fix(problem) }])
    };
    let shown = fitted(problems.iter().take(OPEN_HEADLINES).map(brief), "\n\n", "problem", LIST_ROOM * 2);
    match problems.len().saturating_sub(OPEN_HEADLINES) {
        0 => shown,
        more => format!("{shown}\n\nThe details have {}.", counted(more, "more problem")),
    }
}

fn details(problems: &[Problem<'_>], waivable: bool, room: usize) -> String {
    if problems.is_empty() {
        return String::new();
    }
    let counts = [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(|severity| {
        let count = problems
            .iter()
            .flat_map(|problem| &problem.findings)
            .filter(|finding| finding.severity == severity)
            .count();
        (count > 0).then(|| counted(count, severity.name()))
    });
    let label = format!("Details of {}", counts.collect::<Vec<_>>().join(" and "));
    // A third each for code and for the list of findings, so that one large problem cannot crowd itself out.
    let share = room / problems.len().min(OPEN_HEADLINES) / 3;
    let blocks = problems.iter().map(|problem| {
        let listed = waivable || problem.findings.len() > 1;
        joined([
            format!("#### {}", sentence(&quoted(&problem.first().rule))),
            headline(problem),
            parts::locations(problem),
            parts::refusal(problem),
            parts::advice(problem, share),
            if listed { format!("Findings:\n\n{}", parts::subjects(problem, waivable, share)) } else { String::new() },
        ])
    });
    let how = "If a break is intended, anyone with write access can comment `/stackseam waive FINGERPRINT REASON`.";
    folded(
        &label,
        &joined([fitted(blocks, "\n\n", "problem", room), if waivable { how.into() } else { String::new() }]),
    )
}

fn waived(findings: &[Finding]) -> String {
    let mut by_waiver: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in findings {
        by_waiver
            .entry((&finding.rule, finding.waiver.as_ref().map(ToString::to_string)))
            .or_default()
            .push(&finding.subject);
    }
    let lines = by_waiver.into_iter().map(|((rule, waiver), subjects)| {
        let why = waiver.as_ref().map(|waiver| format!(". {waiver}")).unwrap_or_default();
        format!("- {}", sentence(&format!("{} on {}{why}", quoted(rule), series(subjects))))
    });
    match fitted(lines, "\n", "waiver", LIST_ROOM) {
        none if none.is_empty() => none,
        list => format!("**Waived**\n\n{list}"),
    }
}

fn unchecked(report: &Report) -> String {
    let entries = wording::unchecked(report);
    let lines = entries.iter().map(|entry| format!("- {}", sentence(&wording::unchecked_line(entry))));
    let label = format!("{} that could not be checked", counted(entries.len(), "thing"));
    if entries.is_empty() { String::new() } else { folded(&label, &fitted(lines, "\n", "thing", LIST_ROOM)) }
}

fn preexisting(findings: &[Finding]) -> String {
    let problems = report::problems(findings);
    let lines = problems.iter().map(|problem| format!("- {}", headline(problem)));
    let label = format!("{} that the base has too", counted(findings.len(), "finding"));
    if problems.is_empty() { String::new() } else { folded(&label, &fitted(lines, "\n", "problem", LIST_ROOM)) }
}

fn footer(frame: &Frame) -> String {
    // GitHub turns a bare sha into a short link to its commit.
    let commit = |sha: &str| sha.chars().filter(char::is_ascii_alphanumeric).take(64).collect::<String>();
    let compared = frame.compared.as_ref();
    compared
        .map(|(base, head)| format!("Compared head {} with base {}.", commit(head), commit(base)))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::report::{
        Code, Edit, EditPlace, Graph, GraphEdge, GraphNode, Language, StackRef, Step, Syntax, Unchecked, UncheckedCode,
        Waiver,
    };
    use crate::render::samples::{renamed, report};

    fn step(code: &str) -> Step {
        let code = Code::Written(Syntax::Cdk(Language::TypeScript), code.into());
        let edit = Edit { stack: "Shared".into(), place: EditPlace::Added, code };
        let deploy = ["Shared", "Site"].map(StackRef::reviewed).into();
        Step { title: "Keep the export".into(), edits: vec![edit], deploy, command: None, remarks: Vec::new() }
    }

    fn pair(name: &str, edges: usize) -> Graph {
        let node = |index| GraphNode { environment: format!("{name}{index}"), stack: format!("{name}{index}") };
        let edge = |to| GraphEdge { from: 0, to, names: vec![name.into()], broken: true };
        Graph { nodes: (0..=edges).map(node).collect(), edges: (1..=edges).map(edge).collect() }
    }

    #[test]
    fn the_verdict_comes_first_then_picture_plan_and_details() {
        let report = Report { plan: vec![step("keep();")], graph: pair("s", 1), ..report(vec![renamed("old")]) };
        let page = summary(&report, &Frame { compared: Some(("aaa".into(), "bbb".into())), ..Frame::default() });
        assert!(page.starts_with("**The deploy will fail at `Shared`: an export in use is renamed.**\n\n```mermaid\n"));
        let marks = [
            "1. **Keep the export**",
            "   keep();",
            "Deploy `Shared`, then `Site`.",
            "<details>",
            "head bbb with base aaa",
        ];
        assert!(marks.map(|mark| page.find(mark).expect(mark)).is_sorted(), "{page}");
        assert!(!page.contains("waive"));
    }

    #[test]
    fn the_reason_for_no_plan_stands_in_its_place() {
        let unchecked = vec![Unchecked::new(UncheckedCode::NoPlan, "Shared", "No order works.".into())];
        let page = summary(&Report { unchecked, ..report(vec![renamed("old")]) }, &Frame::default());
        assert!(page.contains("**No plan.** No order works.\n\n<details>") && !page.contains("could not be checked"));
    }

    #[test]
    fn advice_is_in_the_open_unless_the_plan_gives_it() {
        let open = |plan| {
            let page = summary(&Report { plan, ..report(vec![renamed("old")]) }, &Frame::default());
            page.split("<details>").next().unwrap().contains("Keep the old name.")
        };
        assert!(open(Vec::new()) && !open(vec![step("keep();")]));
    }

    #[test]
    fn waivers_are_offered_and_shown() {
        let suppressed = vec![Finding { waiver: Some(Waiver::Written("Waived by `ada`".into())), ..renamed("gone") }];
        let report = Report { suppressed, ..report(vec![renamed("old")]) };
        let page = summary(&report, &Frame { waivable: true, ..Frame::default() });
        assert!(page.contains(&report.findings[0].fingerprint) && page.contains("/stackseam waive FINGERPRINT REASON"));
        assert!(page.contains("- `export-renamed` on `gone`. Waived by `ada`"), "{page}");
    }

    #[test]
    fn a_huge_report_fits_and_says_what_was_cut() {
        for (filler, cause) in [("x", None), ("x", Some("One cause.")), ("|\u{202e}", None), ("😀", Some("One cause."))]
        {
            let long = filler.repeat(250);
            let finding = |index| {
                let name = format!("{index}{long}");
                Finding {
                    cause: cause.map(Into::into),
                    stack: name.clone(),
                    waiver: Some(Waiver::Written(name.clone())),
                    ..renamed(&name)
                }
            };
            let findings: Vec<_> = (0..500).map(finding).collect();
            let entry = Unchecked::new(UncheckedCode::Macro, &long, long.clone());
            let report = Report {
                preexisting: findings.clone(),
                suppressed: findings.clone(),
                unchecked: vec![entry; 500],
                plan: vec![step(&format!("{long}\n").repeat(500)), step("small();")],
                graph: pair(&long, 500),
                ..report(findings)
            };
            let page = summary(&report, &Frame { compared: None, remarks: vec![long; 100], waivable: true });
            assert!(page.len() < 65_000, "{}", page.len());
            assert!(page.contains("500 exports") && page.contains("left out to fit") && page.contains("Not drawn"));
            assert_eq!(page.matches("<details>").count(), page.matches("</details>").count());
            assert!(filler != "x" || page.contains("small();") && page.contains("Code for `Shared` is left out"));
        }
    }
}
