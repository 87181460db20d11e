//! A repository: its environments, its reviews over time, and what they caught.

use anyhow::Result;
use axum::extract::Path;
use maud::{Markup, html};

use super::conceal::Concealer;
use super::environments;
use super::parts::{self, badge, organization_path, repository_path, table};
use super::request::{Answer, Page, PageRequest};
use crate::analysis::text::{counted, printable};
use crate::service::http::api;
use crate::service::http::html::{code, sentence};
use crate::service::model::{FindingState, Repository};
use crate::service::store::environments::StoredEnvironment;
use crate::service::store::history::{FindingRow, ReviewRow, Totals, Week};

const WEEKS: i32 = 26;
// These are in the chart's own units, which the browser scales.
const BAR_STEP: i64 = 10;
const CHART_HEIGHT: i64 = 100;

async fn find(request: &PageRequest, (owner, name): &(String, String)) -> Result<Option<Repository>> {
    let Some(found) = request.app.store.repository_named(&format!("{owner}/{name}")).await? else { return Ok(None) };
    Ok(request.viewer.can_read(&found).await?.then_some(found))
}

/// The organization's pages are only for those with access to it, which a public repository's reader may lack.
pub fn owner_crumb(request: &PageRequest, repository: &Repository) -> Markup {
    let owner = repository.full_name.split('/').next().unwrap_or_default();
    html! {
        @if request.viewer.repositories.contains(&repository.id) { a href=(organization_path(owner, "repositories")) { (printable(owner)) } }
    }
}

fn heading(request: &PageRequest, repository: &Repository, current: &str) -> Markup {
    let name = &repository.full_name;
    let tabs = [("Reviews", "reviews"), ("Findings", "findings")]
        .map(|(label, tab)| (label, repository_path(name, tab), tab == current));
    html! {
        nav.crumbs aria-label="Breadcrumbs" { (owner_crumb(request, repository)) }
        h1 { (printable(name)) " " a.aside href=(parts::on_github(request, name, "")) { "on GitHub" } }
        (parts::tabs("Repository", &tabs))
    }
}

/// `current` is the filter in force, on the page that has one.
fn tiles(repository: &Repository, totals: &Totals, current: Option<Option<FindingState>>) -> Markup {
    let tiles = [
        (None, totals.caught),
        (Some(FindingState::Fixed), totals.fixed),
        (Some(FindingState::Waived), totals.waived),
        (Some(FindingState::Open), totals.open),
    ];
    html! {
        nav.tiles aria-label="Errors and warnings" {
            @for (state, count) in tiles {
                @let filter = state.map(|state| format!("?state={}", state.name())).unwrap_or_default();
                a href={ (repository_path(&repository.full_name, "findings")) (filter) } aria-current=[(current == Some(state)).then_some("page")] {
                    b { (count) } " " (state.map_or("caught", FindingState::name))
                }
            }
        }
    }
}

struct ReviewHistory {
    environments: Vec<StoredEnvironment>,
    totals: Totals,
    weeks: Vec<Week>,
    page: Page<ReviewRow>,
}

pub async fn reviews(request: PageRequest, Path(path): Path<(String, String)>) -> Answer {
    let Some(repository) = find(&request, &path).await? else { return Ok(request.not_found()) };
    let store = &request.app.store;
    let data = ReviewHistory {
        environments: store.environments(repository.id).await?,
        totals: store.totals(repository.id).await?,
        weeks: store.weeks(repository.id, WEEKS).await?,
        page: request.page(store.review_rows(repository.id, request.window()).await?),
    };
    let json = |ReviewHistory { environments, totals, weeks, page }| api::ReviewHistory {
        environments: api::all(environments),
        totals: totals.into(),
        weeks: api::all(weeks),
        reviews: page.into_json(),
    };
    request.show(&repository.full_name, data, json, |data| {
        let list = |all: &[ReviewRow]| {
            html! { (tiles(&repository, &data.totals, None)) (chart(&data.weeks)) (review_table(&request, &repository.full_name, all)) }
        };
        let empty = || html! { h2 { "No reviews yet" } (parts::upload_advice()) };
        html! {
            (heading(&request, &repository, "reviews"))
            (environments::section(&request, &repository.full_name, &data.environments))
            (data.page.or_empty(list, empty))
        }
    })
}

fn chart(weeks: &[Week]) -> Markup {
    let most = weeks.iter().map(|week| week.reviews).max().unwrap_or_default();
    let bar = |at: usize, count: i64, class: &str| {
        let height = (count * CHART_HEIGHT + most - 1) / most;
        html! { rect class=(class) x=(at as i64 * BAR_STEP + 1) y=(CHART_HEIGHT - height) width=(BAR_STEP - 2) height=(height) {} }
    };
    let summary = format!(
        "Reviews a week over {WEEKS} weeks; the busiest had {most}. Failures are the lower, red part of a bar."
    );
    html! {
        @if most > 0 {
            figure.card {
                svg.chart viewBox={ "0 0 " (weeks.len() as i64 * BAR_STEP) " " (CHART_HEIGHT) } preserveAspectRatio="none" role="img" aria-label=(summary) {
                    @for (at, week) in weeks.iter().enumerate() {
                        g {
                            title { "Week of " (week.monday) ": " (counted(week.reviews as usize, "review")) ", " (week.failures) " failed" }
                            (bar(at, most, "track")) (bar(at, week.reviews, "all")) (bar(at, week.failures, "failed"))
                        }
                    }
                }
                figcaption.muted { (summary) }
            }
        }
    }
}

/// Names the pull request or merge group that was reviewed.
pub fn subject(request: &PageRequest, repository: &str, review: &ReviewRow) -> Markup {
    html! {
        @if review.merge_group { "Merge queue " }
        @if let Some(number) = review.pull_number { (parts::pull(request, repository, number)) " " }
        @if let Some(title) = &review.pull_title { (printable(title)) }
    }
}

fn review_table(request: &PageRequest, repository: &str, all: &[ReviewRow]) -> Markup {
    let rows = html! {
        @for review in all {
            tr {
                td { (badge(review.conclusion.name())) " " a href={ "/reviews/" (review.id) } { (sentence(&review.title)) } }
                td data-label="Pull request" { (subject(request, repository, review)) }
                td data-label="Commit" { (parts::commit(request, repository, &review.head_sha)) }
                td data-label="When" { (parts::time(review.created_at)) }
            }
        }
    };
    table(&["Verdict", "Pull request", "Commit", "When"], &rows)
}

pub async fn findings(request: PageRequest, Path(path): Path<(String, String)>) -> Answer {
    let Some(repository) = find(&request, &path).await? else { return Ok(request.not_found()) };
    let (store, state) = (&request.app.store, request.query.state);
    let mut page = request.page(store.finding_rows(repository.id, state, request.window()).await?);
    let concealer = Concealer::new(&request, &repository).await?;
    for finding in &mut page.items {
        concealer.message(&mut finding.message);
    }
    let totals = store.totals(repository.id).await?;
    let empty = || match state {
        None => parts::empty(
            "Nothing caught yet",
            "Each error and warning of a pull request is listed here, with what became of it.",
        ),
        Some(state) => parts::empty(&format!("No finding is {}", state.name()), "The tiles above lead to the others."),
    };
    request.show(&format!("Findings in {}", repository.full_name), page, Page::into_json::<api::Finding>, |page| {
        html! {
            (heading(&request, &repository, "findings"))
            (tiles(&repository, &totals, Some(state)))
            (page.or_empty(|all| finding_table(&request, &repository.full_name, all), empty))
        }
    })
}

fn finding_table(request: &PageRequest, repository: &str, all: &[FindingRow]) -> Markup {
    let rows = html! {
        @for finding in all {
            tr {
                td {
                    (badge(finding.severity.name())) " "
                    @if let Some(id) = finding.review_id { a href={ "/reviews/" (id) } { (finding.rule) } } @else { (finding.rule) }
                    p { (sentence(&finding.message.to_string())) }
                }
                td data-label="Caught" {
                    (parts::pull(request, repository, finding.pull_number)) " at " (parts::commit(request, repository, &finding.appeared_sha))
                    small { (parts::time(finding.appeared_at)) }
                }
                td data-label="State" {
                    (badge(finding.state.name()))
                    @if let Some(sha) = &finding.fixed_sha { " " (parts::commit(request, repository, sha)) }
                    @if let Some(time) = finding.fixed_at { small { (parts::time(time)) } }
                    @if let Some((login, reason)) = finding.waived_by.as_ref().zip(finding.waiver_reason.as_ref()) {
                        small { "by " (code(login)) ": " (printable(reason)) }
                    } @else if finding.state == FindingState::Waived { small { "by the config" } }
                }
            }
        }
    };
    table(&["Finding", "Caught", "State"], &rows)
}
