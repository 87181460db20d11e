//! One review: its findings with the base's and the head's lines side by side, and its plan.

use std::collections::BTreeMap;

use axum::extract::Path;
use maud::{Markup, html};
use serde::Serialize;
use serde_json::Value;

use super::conceal::Concealer;
use super::parts::{self, badge, repository_link};
use super::repository::{owner_crumb, subject};
use super::visit::{Answer, Visit};
use crate::analysis::report::{Edit, Excerpt, Finding, Location, Problem, Report, Step, Which, problems};
use crate::analysis::text::{counted, printable};
use crate::render::printable_code;
use crate::render::wording;
use crate::service::http::html::{code, sentence};
use crate::service::model::Repository;
use crate::service::store::history::ReviewRow;

/// Of the findings with one cause. The others are listed without their lines.
const EXCERPTED: usize = 30;

#[derive(Serialize)]
struct Review {
    repository: String,
    #[serde(flatten)]
    row: ReviewRow,
    superseded_by: Option<i64>,
    remarks: Vec<String>,
    report: Option<Report>,
    /// By fingerprint, one for each location.
    excerpts: BTreeMap<String, Vec<Excerpt>>,
}

pub async fn show(visit: Visit, Path(id): Path<String>) -> Answer {
    let (store, id) = (&visit.app.store, id.parse().unwrap_or(0));
    let repository = match store.repository_of_review(id).await? {
        Some(repository) if visit.viewer.can_read(&repository).await? => repository,
        _ => return Ok(visit.not_found()),
    };
    let Some(stored) = store.review_details(repository.id, id).await? else { return Ok(visit.not_found()) };
    let concealer = Concealer::new(&visit, &repository).await?;
    let mut report: Value = serde_json::from_str(stored.report.as_deref().unwrap_or("null"))?;
    concealer.report(&mut report);
    let review = Review {
        repository: repository.full_name.clone(),
        row: stored.row,
        superseded_by: stored.superseded_by,
        remarks: stored.remarks.iter().map(|it| concealer.text(it)).collect(),
        report: serde_json::from_value(report)?,
        excerpts: serde_json::from_str(&stored.excerpts)?,
    };
    visit.show(&format!("Review {id} in {}", review.repository), &review, |review| {
        html! { (review.heading(&visit, &repository)) @if let Some(report) = &review.report { (review.body(report)) } }
    })
}

impl Review {
    fn heading(&self, visit: &Visit, repository: &Repository) -> Markup {
        let Self { row, repository: name, .. } = self;
        html! {
            nav.crumbs aria-label="Breadcrumbs" { (owner_crumb(visit, repository)) (repository_link(name)) }
            h1 { (sentence(&row.title)) }
            p.facts {
                span { (badge(&row.conclusion)) " " (subject(visit, name, row)) }
                span {
                    (parts::commit(visit, name, &row.head_sha))
                    @if let Some(sha) = &row.base_sha { " against " (parts::commit(visit, name, sha)) " of " } @else { " for " }
                    (code(&row.base_branch))
                }
                span.muted { (parts::time(row.created_at)) }
            }
            @if let Some(id) = self.superseded_by {
                p.banner { "This pull request has a " a href={ "/reviews/" (id) } { "newer review" } "." }
            }
            @for remark in &self.remarks { p.banner { (sentence(remark)) } }
            @if self.report.is_none() { p.muted { "The check on the pull request says what to do." } }
        }
    }

    fn body(&self, report: &Report) -> Markup {
        let (unchecked, planned) = (wording::unchecked(report), !report.plan.is_empty());
        let cards =
            |findings: &[Finding], planned| html! { @for it in problems(findings) { (self.problem(&it, planned)) } };
        html! {
            @if report.findings.is_empty() {
                div.empty { h2 { "No findings" } p { "Nothing new was found in " (counted(report.stacks, "stack")) "." } }
            } @else {
                h2 { "Findings" }
                (cards(&report.findings, planned))
            }
            @if planned {
                h2 #plan { "The way through" }
                ol.plan { @for it in &report.plan { li.card { (step(it)) } } }
            }
            @for entry in wording::no_plan(report) { p.banner { (sentence(&wording::doubt(entry))) } }
            @if !report.suppressed.is_empty() { h2 { "Waived" } (cards(&report.suppressed, false)) }
            @if !unchecked.is_empty() {
                h2 { "Not checked" }
                ul.card { @for entry in unchecked { li { (sentence(&wording::doubt(entry))) } } }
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
                h3 { (badge(first.severity.name())) " " (sentence(problem.rule().map_or(&first.rule, |it| it.title))) " " span.aside { (first.rule) } }
                p { (sentence(&problem.headline())) }
                (self.evidence(first, true))
                @if problem.findings.len() > 1 {
                    details {
                        summary { (problem.findings.len() - 1) " more with this cause" }
                        @for (at, it) in problem.findings.iter().enumerate().skip(1) {
                            p { (sentence(&it.message)) }
                            (self.evidence(it, at < EXCERPTED))
                        }
                    }
                }
                dl {
                    @if let Some(text) = wording::refusal(problem) { dt { "CloudFormation would answer" } dd { samp { (text) } } }
                    dt { "What to do" }
                    dd {
                        (sentence(wording::fix(problem)))
                        @if planned && wording::is_for_the_plan(problem) { " " a href="#plan" { "See the plan." } }
                        (edits(problem.findings.iter().flat_map(|it| &it.edits)))
                    }
                }
            }
        }
    }

    fn evidence(&self, finding: &Finding, with_lines: bool) -> Markup {
        let excerpts = self.excerpts.get(&finding.fingerprint).map_or(&[][..], Vec::as_slice);
        let side = |which, title: &str| {
            let places: Vec<_> = finding.locations.iter().zip(excerpts).filter(|(it, _)| it.side == which).collect();
            html! {
                div class=(title.to_lowercase()) {
                    h4 { (title) }
                    @for (location, lines) in &places { (excerpt(location, lines)) }
                    @if places.is_empty() { p.absent { "This finding points at no line of the " (title.to_lowercase()) "." } }
                }
            }
        };
        html! {
            @if let Some(waiver) = &finding.waiver { p.banner { (sentence(waiver)) } }
            @if with_lines && !excerpts.is_empty() { div.sides { (side(Which::Base, "Base")) (side(Which::Head, "Head")) } }
            p.facts.muted {
                span { "Stack " (code(&finding.stack)) }
                span { "Environment " (code(&finding.environment)) }
                @if let Some(source) = &finding.source { span { "From " (code(&format!("{}:{}", source.file, source.line))) } }
                span { "Fingerprint " (code(&finding.fingerprint)) }
            }
        }
    }
}

fn excerpt(location: &Location, excerpt: &Excerpt) -> Markup {
    // Synthesized JSON is nested deeply, and the indent that all lines share would push them out of sight.
    let indents =
        excerpt.lines.iter().filter(|it| !it.trim().is_empty()).map(|it| it.len() - it.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or_default();
    html! {
        figure.excerpt {
            figcaption { b { (printable(&location.role)) } " " (printable(&location.file)) ":" (location.line) }
            pre {
                @for (number, line) in (excerpt.first_line..).zip(&excerpt.lines) {
                    span.line.hit[number == location.line] data-line=(number) { span { (printable_code(line.get(indent..).unwrap_or_default())) } }
                }
            }
        }
    }
}

fn edits<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Markup {
    html! {
        @for edit in wording::merged(edits) {
            p.muted { (sentence(&wording::destination(&edit))) ":" }
            pre tabindex="0" { (edit.code.lines().map(printable_code).collect::<Vec<_>>().join("\n")) }
        }
    }
}

fn step(step: &Step) -> Markup {
    html! {
        h3 { (sentence(&step.title)) }
        (edits(&step.edits))
        @if let Some(order) = wording::deploy_order(step) { p { (sentence(&order)) } }
        @if let Some(command) = &step.command { pre tabindex="0" { (printable(command)) } }
        @for remark in &step.remarks { p.muted { (sentence(remark)) } }
    }
}
