//! A repository: its reviews over time, and what they caught.

use anyhow::Result;
use axum::extract::Path;
use maud::{Markup, html};
use serde::Serialize;

use super::conceal::Concealer;
use super::parts::{self, badge, organization_path, repository_path, table};
use super::visit::{Answer, FindingState, Page, Visit};
use crate::analysis::text::{counted, printable};
use crate::service::http::html::{code, sentence};
use crate::service::model::Repository;
use crate::service::store::history::{FindingRow, ReviewRow, Totals, Week};

const WEEKS: i32 = 26;
/// The chart's own units.
const BAR_STEP: i64 = 10;
const CHART_HEIGHT: i64 = 100;

async fn find(visit: &Visit, (owner, name): &(String, String)) -> Result<Option<Repository>> {
    let Some(found) = visit.app.store.repository_named(&format!("{owner}/{name}")).await? else { return Ok(None) };
    Ok(visit.viewer.can_read(&found).await?.then_some(found))
}

/// The organization's pages are only for those with access to it, which a public repository's reader may lack.
pub fn owner_crumb(visit: &Visit, repository: &Repository) -> Markup {
    let owner = repository.full_name.split('/').next().unwrap_or_default();
    html! {
        @if visit.viewer.repositories.contains(&repository.id) { a href=(organization_path(owner, "repositories")) { (printable(owner)) } }
    }
}

fn heading(visit: &Visit, repository: &Repository, current: &str) -> Markup {
    let name = &repository.full_name;
    let tabs = [("Reviews", "reviews"), ("Findings", "findings")]
        .map(|(label, tab)| (label, repository_path(name, tab), tab == current));
    html! {
        nav.crumbs aria-label="Breadcrumbs" { (owner_crumb(visit, repository)) }
        h1 { (printable(name)) " " a.aside href=(parts::on_github(visit, name, "")) { "on GitHub" } }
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
                @let filter = state.map(|it| format!("?state={}", it.name())).unwrap_or_default();
                a href={ (repository_path(&repository.full_name, "findings")) (filter) } aria-current=[(current == Some(state)).then_some("page")] {
                    b { (count) } " " (state.map_or("caught", FindingState::name))
                }
            }
        }
    }
}

#[derive(Serialize)]
struct Reviews {
    totals: Totals,
    weeks: Vec<Week>,
    #[serde(flatten)]
    page: Page<ReviewRow>,
}

pub async fn reviews(visit: Visit, Path(path): Path<(String, String)>) -> Answer {
    let Some(repository) = find(&visit, &path).await? else { return Ok(visit.not_found()) };
    let store = &visit.app.store;
    let data = Reviews {
        totals: store.totals(repository.id).await?,
        weeks: store.weeks(repository.id, WEEKS).await?,
        page: visit.page(store.review_rows(repository.id, visit.window()).await?),
    };
    visit.show(&repository.full_name, &data, |data| {
        let list = |all: &[ReviewRow]| {
            html! { (tiles(&repository, &data.totals, None)) (chart(&data.weeks)) (review_table(&visit, &repository.full_name, all)) }
        };
        let empty = || html! { h2 { "No reviews yet" } (parts::upload_advice()) };
        html! { (heading(&visit, &repository, "reviews")) (data.page.or_empty(list, empty)) }
    })
}

fn chart(weeks: &[Week]) -> Markup {
    let most = weeks.iter().map(|it| it.reviews).max().unwrap_or_default();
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

/// The pull request or merge group that was reviewed.
pub fn subject(visit: &Visit, repository: &str, review: &ReviewRow) -> Markup {
    html! {
        @if review.merge_group { "Merge queue " }
        @if let Some(number) = review.pull_number { (parts::pull(visit, repository, number)) " " }
        @if let Some(title) = &review.pull_title { (printable(title)) }
    }
}

fn review_table(visit: &Visit, repository: &str, all: &[ReviewRow]) -> Markup {
    let rows = html! {
        @for it in all {
            tr {
                td { (badge(&it.conclusion)) " " a href={ "/reviews/" (it.id) } { (sentence(&it.title)) } }
                td data-label="Pull request" { (subject(visit, repository, it)) }
                td data-label="Commit" { (parts::commit(visit, repository, &it.head_sha)) }
                td data-label="When" { (parts::time(it.created_at)) }
            }
        }
    };
    table(&["Verdict", "Pull request", "Commit", "When"], &rows)
}

pub async fn findings(visit: Visit, Path(path): Path<(String, String)>) -> Answer {
    let Some(repository) = find(&visit, &path).await? else { return Ok(visit.not_found()) };
    let (store, state) = (&visit.app.store, visit.query.state);
    let mut page = visit.page(store.finding_rows(repository.id, state.map(FindingState::name), visit.window()).await?);
    let concealer = Concealer::new(&visit, &repository).await?;
    page.items.iter_mut().for_each(|it| it.message = concealer.text(&it.message));
    let totals = store.totals(repository.id).await?;
    let empty = || match state {
        None => parts::empty(
            "Nothing caught yet",
            "Each error and warning of a pull request is listed here, with what became of it.",
        ),
        Some(state) => parts::empty(&format!("No finding is {}", state.name()), "The tiles above lead to the others."),
    };
    visit.show(&format!("Findings in {}", repository.full_name), &page, |page| {
        html! {
            (heading(&visit, &repository, "findings"))
            (tiles(&repository, &totals, Some(state)))
            (page.or_empty(|all| finding_table(&visit, &repository.full_name, all), empty))
        }
    })
}

fn finding_table(visit: &Visit, repository: &str, all: &[FindingRow]) -> Markup {
    let rows = html! {
        @for it in all {
            tr {
                td {
                    (badge(&it.severity)) " "
                    @if let Some(id) = it.review_id { a href={ "/reviews/" (id) } { (it.rule) } } @else { (it.rule) }
                    p { (sentence(&it.message)) }
                }
                td data-label="Caught" {
                    (parts::pull(visit, repository, it.pull_number)) " at " (parts::commit(visit, repository, &it.appeared_sha))
                    small { (parts::time(it.appeared_at)) }
                }
                td data-label="State" {
                    (badge(&it.state))
                    @if let Some(sha) = &it.fixed_sha { " " (parts::commit(visit, repository, sha)) }
                    @if let Some(time) = it.fixed_at { small { (parts::time(time)) } }
                    @if let Some((login, reason)) = it.waived_by.as_ref().zip(it.waiver_reason.as_ref()) {
                        small { "by " (code(login)) ": " (printable(reason)) }
                    } @else if it.state == "waived" { small { "by the config" } }
                }
            }
        }
    };
    table(&["Finding", "Caught", "State"], &rows)
}
