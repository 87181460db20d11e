//! A repository: what its reviews caught, its environments, and its reviews over time.

use anyhow::Result;
use axum::extract::Path;
use maud::{Markup, html};

use super::conceal::Concealer;
use super::findings::{self, finding_table, tiles};
use super::parts::{self, badge, organization_path, repository_path, table};
use super::request::{Answer, Page, PageRequest};
use super::{environments, indexing};
use crate::analysis::text::{counted, printable};
use crate::service::http::api;
use crate::service::http::html::sentence;
use crate::service::model::{FindingState, Repository};
use crate::service::store::environments::StoredEnvironment;
use crate::service::store::findings::{FindingRow, Totals};
use crate::service::store::history::{ReviewRow, Week};
use crate::service::store::inventory::{RepositoryFilter, RepositoryRow};
use crate::service::store::paging::Window;

const WEEKS: i32 = 26;
// These are in the chart's own units, which the browser scales.
const BAR_STEP: i64 = 10;
const CHART_HEIGHT: i64 = 100;
/// The overview shows this many of the findings that were merged, and as many of those that were waived.
const LATEST: i64 = 3;

async fn find(request: &PageRequest, (owner, name): &(String, String)) -> Result<Option<(Repository, RepositoryRow)>> {
    let store = &request.app.store;
    let Some(found) = store.repository_named(&format!("{owner}/{name}")).await? else { return Ok(None) };
    if !request.viewer.can_read(&found).await? {
        return Ok(None);
    }
    let row = store.repository_rows(&[found.id], &RepositoryFilter::default(), Window::first(1)).await?.pop();
    Ok(row.map(|row| (found, row)))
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
    let tabs = [("Overview", "reviews"), ("Findings", "findings")]
        .map(|(label, tab)| (label, repository_path(name, tab), tab == current));
    html! {
        nav.crumbs aria-label="Breadcrumbs" { (owner_crumb(request, repository)) }
        h1 { (printable(name)) " " a.aside href=(parts::on_github(request, name, "")) { "on GitHub" } }
        (parts::tabs("Repository", &tabs))
    }
}

/// Returns findings without the names that the viewer may not know.
async fn readable_findings(
    request: &PageRequest,
    repository: &Repository,
    state: Option<FindingState>,
    window: Window,
) -> Result<Vec<FindingRow>> {
    let mut rows = request.app.store.finding_rows(repository.id, state, window).await?;
    let concealer = Concealer::new(request, repository).await?;
    for finding in &mut rows {
        concealer.message(&mut finding.message);
    }
    Ok(rows)
}

struct Overview {
    row: RepositoryRow,
    environments: Vec<StoredEnvironment>,
    totals: Totals,
    weeks: Vec<Week>,
    page: Page<ReviewRow>,
}

pub async fn reviews(request: PageRequest, Path(path): Path<(String, String)>) -> Answer {
    let Some((repository, row)) = find(&request, &path).await? else { return Ok(request.not_found()) };
    let (store, name) = (&request.app.store, &repository.full_name);
    let data = Overview {
        row,
        environments: store.environments(repository.id).await?,
        totals: store.totals(repository.id).await?,
        weeks: store.weeks(repository.id, WEEKS).await?,
        page: request.page(store.review_rows(repository.id, request.window()).await?),
    };
    let mut let_through = Vec::new();
    for (title, state, count) in [
        ("Merged regardless", FindingState::Merged, data.totals.merged),
        ("Waived", FindingState::Waived, data.totals.waived),
    ] {
        if count > 0 && !request.is_json() && request.window().offset == 0 {
            let latest = readable_findings(&request, &repository, Some(state), Window::first(LATEST)).await?;
            let_through.push(html! {
                h2 { (title) @if count > LATEST { " " a.aside href=(findings::path(name, Some(state))) { "all " (count) } } }
                (finding_table(&request, name, &latest))
            });
        }
    }
    let json = |Overview { row, environments, totals, weeks, page }| api::ReviewHistory {
        repository: row.into(),
        environments: api::all(environments),
        totals: totals.into(),
        weeks: api::all(weeks),
        reviews: page.into_json(),
    };
    request.show(name, data, json, |data| {
        let list = |all: &[ReviewRow]| html! { (chart(&data.weeks)) (review_table(&request, name, all)) };
        html! {
            (heading(&request, &repository, "reviews"))
            (templates(&request, &data.row))
            @if data.row.last_reviewed_at.is_some() { (tiles(name, &data.totals, None)) }
            @for section in &let_through { (section) }
            (environments::section(&request, name, &data.environments))
            h2 { "Reviews" }
            (data.page.or_empty(list, || no_reviews(&data.row)))
        }
    })
}

/// Says what the App has of the default branch, or how to give it that.
fn templates(request: &PageRequest, row: &RepositoryRow) -> Markup {
    html! {
        (indexing::doubts(request, row))
        @match (&row.indexed_sha, row.stacks) {
            (None, _) => section.card {
                h2 { "The App has no templates of this repository" }
                p { (indexing::why_unseen(request, row)) }
                (indexing::upload_advice(row.tool))
            },
            (_, Some(0)) => p.banner.warning {
                "The upload of " (indexing::as_of(request, row)) (sentence(", holds no template. Check its `path`."))
            },
            _ => p.muted {
                (counted(row.exports as usize, "export")) " and " (counted(row.imports as usize, "import")) " on " (indexing::as_of(request, row)) "."
            },
        }
    }
}

fn no_reviews(row: &RepositoryRow) -> Markup {
    let advice = match row.indexed_sha {
        Some(_) => {
            "The next pull request gets one, if the workflow that uploads the templates also runs on `pull_request`."
        }
        None => "A pull request is reviewed once its workflow uploads the templates, as above.",
    };
    parts::empty("No reviews yet", advice)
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
        @if let Some(state) = review.pull_state.filter(|state| *state != FindingState::Open) { " " span.badge { (findings::pull_state(state)) } }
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
    let Some((repository, row)) = find(&request, &path).await? else { return Ok(request.not_found()) };
    let (name, state) = (&repository.full_name, request.query.state);
    let page = request.page(readable_findings(&request, &repository, state, request.window()).await?);
    let totals = request.app.store.totals(repository.id).await?;
    let empty = || match state {
        _ if row.last_reviewed_at.is_none() => {
            parts::empty("Nothing has been reviewed yet", "The overview says what it takes.")
        }
        None => parts::empty(
            "Nothing caught yet",
            "Each error and warning of a pull request is listed here, with what became of it.",
        ),
        Some(state) => {
            parts::empty(&format!("No finding is {}", findings::label(state)), "The tiles above lead to the others.")
        }
    };
    request.show(&format!("Findings in {name}"), page, Page::into_json::<api::Finding>, |page| {
        html! {
            (heading(&request, &repository, "findings"))
            (tiles(name, &totals, Some(state)))
            (page.or_empty(|all| finding_table(&request, name, all), empty))
        }
    })
}
