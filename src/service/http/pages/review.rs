//! One review: its findings with the base's and the head's lines side by side, and its plan.

use axum::extract::Path;
use maud::{Markup, html};

use super::conceal::Concealer;
use super::indexing;
use super::parts::{self, badge, repository_link};
use super::repository::{owner_crumb, subject};
use super::request::{Answer, PageRequest};
use crate::analysis::report::{Excerpt, Finding, Problem, Report, SideName, Step, Waiver, problems};
use crate::analysis::text::{counted, printable, printable_code};
use crate::render::code::{CodeBlock, of_problem, of_step};
use crate::render::wording;
use crate::service::http::api;
use crate::service::http::html::{code, sentence};
use crate::service::ids::ReviewId;
use crate::service::model::Repository;
use crate::service::store::history::ReviewDetails;
use crate::service::store::obstacle::StoredObstacle;

/// This many of the findings with one cause are shown with their lines. The others are only listed.
const EXCERPTED: usize = 30;

pub async fn show(request: PageRequest, Path(id): Path<String>) -> Answer {
    let store = &request.app.store;
    let Ok(id) = id.parse::<ReviewId>() else { return Ok(request.not_found()) };
    let repository = match store.repository_of_review(id).await? {
        Some(repository) if request.viewer.can_read(&repository).await? => repository,
        _ => return Ok(request.not_found()),
    };
    let Some(mut review) = store.review_details(repository.id, id).await? else { return Ok(request.not_found()) };
    if let Some(report) = &mut review.report {
        Concealer::new(&request, &repository).await?.report(report);
    }
    if !request.viewer.may_read_files() {
        review.excerpts.clear();
        review.obstacle = None;
    }
    let (name, tool) = (&repository.full_name, store.tool(repository.id).await?);
    let json = |review| api::Review::new(name, review);
    request.show(&format!("Review {id} in {name}"), review, json, |review| {
        let page = ReviewPage { review };
        html! {
            (page.heading(&request, &repository))
            @match (&review.report, &review.obstacle) {
                (Some(report), _) => (page.body(report)),
                (_, Some(StoredObstacle::NoArtifacts)) => section.card { h2 { "What to do" } (indexing::upload_advice(tool)) },
                (_, Some(StoredObstacle::Unreadable { file, line, first_line, lines })) => {
                    div.stopped { (excerpt("where reading stopped", file, *line, &Excerpt { first_line: *first_line, lines: lines.clone() })) }
                }
                (_, Some(StoredObstacle::Other)) => {}
                (_, None) => p.muted { "The check on the pull request says what to do." },
            }
        }
    })
}

struct ReviewPage<'a> {
    review: &'a ReviewDetails,
}

impl ReviewPage<'_> {
    fn heading(&self, request: &PageRequest, repository: &Repository) -> Markup {
        let (row, name) = (&self.review.row, &repository.full_name);
        html! {
            nav.crumbs aria-label="Breadcrumbs" { (owner_crumb(request, repository)) (repository_link(name)) }
            h1 { (sentence(&row.title)) }
            p.facts {
                span { (badge(row.conclusion.name())) " " (subject(request, name, row)) }
                span {
                    (parts::commit(request, name, &row.head_sha))
                    @if let Some(sha) = &row.base_sha { " against " (parts::commit(request, name, sha)) " of " } @else { " for " }
                    (code(&row.base_branch))
                }
                span.muted { (parts::time(row.created_at)) }
            }
            @if let Some(id) = self.review.superseded_by {
                p.banner { "This pull request has a " a href={ "/reviews/" (id) } { "newer review" } "." }
            }
            @for remark in &self.review.remarks { p.banner { (sentence(remark)) } }
        }
    }

    fn body(&self, report: &Report) -> Markup {
        let (unchecked, planned) = (wording::unchecked(report), !report.plan.is_empty());
        let cards = |findings: &[Finding], planned| html! { @for problem in problems(findings) { (self.problem(&problem, planned)) } };
        html! {
            @if report.findings.is_empty() {
                div.empty {
                    h2 { "No findings" }
                    @if self.review.row.base_sha.is_none() { p { "The head has no fault by itself. Without a base, what it changes is unchecked." } }
                    @else if report.suppressed.is_empty() { p { "Nothing new was found in " (counted(report.stacks, "stack")) "." } }
                    @else { p { "All that was found in " (counted(report.stacks, "stack")) " is waived." } }
                }
            } @else {
                h2 { "Findings" }
                (cards(&report.findings, planned))
            }
            @if planned {
                h2 #plan { "The way through" }
                ol.plan { @for next in &report.plan { li.card { (step(next)) } } }
            }
            @for entry in wording::no_plan(report) { p.banner { (sentence(&wording::unchecked_line(entry))) } }
            @if !report.suppressed.is_empty() { h2 { "Waived" } (cards(&report.suppressed, false)) }
            @if !unchecked.is_empty() {
                h2 { "Not checked" }
                ul.card { @for entry in unchecked { li { (sentence(&wording::unchecked_line(entry))) } } }
            }
            @if !report.preexisting.is_empty() {
                details {
                    summary { (counted(report.preexisting.len(), "finding")) " that the base has too" }
                    (cards(&report.preexisting, false))
                }
            }
        }
    }

    fn problem(&self, problem: &Problem<'_>, planned: bool) -> Markup {
        let first = problem.first();
        html! {
            article class={ "card problem " (first.severity.name()) } {
                h3 { (badge(first.severity.name())) " " (sentence(problem.rule().map_or(&first.rule, |rule| rule.title))) " " span.aside { (first.rule) } }
                p { (sentence(&problem.headline())) }
                (self.evidence(first, true))
                @if problem.findings.len() > 1 {
                    details {
                        summary { (problem.findings.len() - 1) " more with this cause" }
                        @for (at, finding) in problem.findings.iter().enumerate().skip(1) {
                            p { (sentence(&finding.message.to_string())) }
                            (self.evidence(finding, at < EXCERPTED))
                        }
                    }
                }
                dl {
                    @if let Some(text) = wording::refusal(problem) { dt { "CloudFormation would answer" } dd { samp { (text) } } }
                    dt { "What to do" }
                    dd {
                        (sentence(wording::fix(problem)))
                        @if planned && wording::is_for_the_plan(problem) { " " a href="#plan" { "See the plan." } }
                        (code_blocks(&of_problem(problem)))
                    }
                }
            }
        }
    }

    fn evidence(&self, finding: &Finding, with_lines: bool) -> Markup {
        let excerpts = self.review.excerpts.get(&finding.fingerprint).map_or(&[][..], Vec::as_slice);
        let column = |side, title: &str| {
            let located: Vec<_> =
                finding.locations.iter().zip(excerpts).filter(|(location, _)| location.side == side).collect();
            html! {
                div class=(title.to_lowercase()) {
                    h4 { (title) }
                    @for (location, lines) in &located { (excerpt(&location.role, &location.file, location.line, lines)) }
                    @if located.is_empty() { p.absent { "This finding points at no line of the " (title.to_lowercase()) "." } }
                }
            }
        };
        html! {
            @if let Some(waiver) = &finding.waiver { p.banner { (waived(waiver)) } }
            @if with_lines && !excerpts.is_empty() { div.sides { (column(SideName::Base, "Base")) (column(SideName::Head, "Head")) } }
            p.facts.muted {
                span { "Stack " (code(&finding.stack)) }
                span { "Environment " (code(&finding.environment)) }
                @if let Some(source) = &finding.source { span { "From " (code(&format!("{}:{}", source.file, source.line))) } }
                span { "Fingerprint " (code(&finding.fingerprint)) }
            }
        }
    }
}

/// A reason is its author's text, so it is shown whole and not as part of a sentence.
fn waived(waiver: &Waiver) -> Markup {
    html! {
        @match waiver {
            Waiver::Accepted { login, date, reason } => { "Waived by " (code(login)) " on " (date) ": " (parts::typed(reason)) }
            Waiver::Ignored { until, reason: Some(reason) } => {
                (Waiver::Ignored { until: *until, reason: None }) ": " (parts::typed(reason))
            }
            waiver => (sentence(&waiver.to_string())),
        }
    }
}

fn excerpt(role: &str, file: &str, marked_line: usize, excerpt: &Excerpt) -> Markup {
    // Synthesized JSON is nested deeply, and the indent that all lines share would push them out of sight.
    let indents = excerpt
        .lines
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or_default();
    html! {
        figure.excerpt {
            figcaption { b { (printable(role)) } " " (printable(file)) ":" (marked_line) }
            pre {
                @for (number, line) in (excerpt.first_line..).zip(&excerpt.lines) {
                    span.line.hit[number == marked_line] data-line=(number) { span { (printable_code(line.get(indent..).unwrap_or_default())) } }
                }
            }
        }
    }
}

fn code_blocks(blocks: &[CodeBlock]) -> Markup {
    html! { @for block in blocks { p.muted { (sentence(&block.heading)) ":" } (parts::pasteable(&block.edit.code)) } }
}

fn step(step: &Step) -> Markup {
    html! {
        h3 { (sentence(&step.title.to_string())) }
        (code_blocks(&of_step(step)))
        @if let Some(order) = wording::deploy_order(step) { p { (sentence(&order)) } }
        @if let Some(command) = &step.command { (parts::pasteable(&command.to_string())) }
        @for remark in step.all_remarks() { p.muted { (sentence(&remark)) } }
    }
}
