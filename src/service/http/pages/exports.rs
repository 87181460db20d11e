//! An organization's exports, and the page of one.

use axum::extract::Path;
use maud::{Markup, html};

use super::organization::{self, heading};
use super::parts::{self, export_link, organization_path, stack_with_environment, table};
use super::request::{Answer, Page, PageRequest};
use super::{indexing, takers, timeline};
use crate::analysis::report::shell_word;
use crate::analysis::text::{printable, quoted};
use crate::service::http::api;
use crate::service::http::html::code;
use crate::service::store::export_history::ExportEventRow;
use crate::service::store::exports::{ExportFilter, ExportRow, Taker};
use crate::service::store::inventory::{Organization, RepositoryFilter, RepositoryRow};
use crate::service::store::paging::Window;

/// The page of a list counts up to this many importers of an export. Its JSON and the export's own page have them all.
const MOST_COUNTED: i64 = 100;
/// One name is exported once in each account and region.
const MOST_ENVIRONMENTS: i64 = 1000;
const MOST_GONE: i64 = 50;
const MOST_BLIND: i64 = 50;

struct Search {
    exports: Page<ExportRow>,
    /// These names fit the search, and are no longer exported.
    gone: Vec<ExportEventRow>,
}

pub async fn list(request: PageRequest, Path(name): Path<String>) -> Answer {
    let Some((organization, visible)) = organization::find(&request, &name).await? else {
        return Ok(request.not_found());
    };
    let (store, window) = (&request.app.store, request.window());
    let (words, unused) = (request.query.q.trim(), request.query.unused);
    let filter = ExportFilter { words, name: None, unused, most_takers: (!request.is_json()).then_some(MOST_COUNTED) };
    let gone = async {
        match words.is_empty() || unused || window.offset > 0 {
            true => Ok(Vec::new()),
            false => store.gone_exports(&visible, words, MOST_GONE).await,
        }
    };
    let (rows, gone) = tokio::try_join!(store.export_rows(&visible, &filter, window), gone)?;
    let mut exports = request.page(rows);
    // The store goes by a mark on each export, and an older release writes imports without setting that.
    exports.items.retain(|export| !unused || !export.has_takers());
    let json = |Search { exports, gone }| api::ExportSearch { exports: exports.into_json(), gone: api::all(gone) };
    let checkbox = html! { label { input type="checkbox" name="unused" value="true" checked[unused]; " Nobody in sight imports or reads it" } };
    request.show(&format!("Exports of {}", organization.name), Search { exports, gone }, json, |Search { exports, gone }| {
        html! {
            (heading(&organization, "exports"))
            (indexing::organization_doubts(&organization))
            (parts::search(&request, "Export, stack or repository", &checkbox))
            @if unused && !exports.items.is_empty() {
                p.banner { "A stack out of sight may still use one of these. Each export's page has the command that asks AWS." }
            }
            @if !exports.items.is_empty() || gone.is_empty() {
                (exports.or_empty(|all| export_table(&organization.name, all), || nothing_found(&organization, &filter)))
            }
            @if !gone.is_empty() {
                h2 { "No longer in the templates" }
                (timeline::events(&request, &organization.name, gone))
                @if gone.len() as i64 == MOST_GONE { p.muted { "These are the latest " (MOST_GONE) ". A longer search finds earlier ones." } }
            }
            (indexing::blind_spots(&organization))
        }
    })
}

fn nothing_found(organization: &Organization, filter: &ExportFilter<'_>) -> Markup {
    indexing::nothing_uploaded(organization).unwrap_or_else(|| match (filter.words, filter.unused) {
        ("", false) => parts::empty("No exports", "No output in the uploaded templates has an `Export`."),
        (_, true) => parts::empty(
            "No export is known to be unused",
            "This leaves out each export that a stack may import or read, and each whose name is partly unknown.",
        ),
        (words, false) => parts::empty(
            &format!("No export matches {}", quoted(words)),
            "Try part of an export's, a stack's or a repository's name.",
        ),
    })
}

fn export_table(organization: &str, all: &[ExportRow]) -> Markup {
    let rows = html! {
        @for export in all {
            tr {
                td { (export_link(organization, &export.name)) @if let Some(value) = &export.value { small { (printable(value)) } } }
                td data-label="Exported by" { (exporter(export)) }
                td data-label="Imported by" { (takers::brief(export)) }
            }
        }
    };
    table(&["Export", "Exported by", "Imported by"], &rows)
}

fn exporter(export: &ExportRow) -> Markup {
    html! {
        (stack_with_environment(&export.exporter))
        @if export.is_old { span.badge.warning { "old data" } " " }
        @if export.doubted_file.is_some() { span.badge.warning { "template in doubt" } }
    }
}

struct ExportHistory {
    /// The name is exported in these places now.
    exports: Vec<ExportRow>,
    timeline: Page<ExportEventRow>,
    /// These have the export, or have had it.
    repositories: Vec<RepositoryRow>,
    blind: Vec<Taker>,
}

pub async fn one(request: PageRequest, Path(name): Path<String>) -> Answer {
    let Some((organization, visible)) = organization::find(&request, &name).await? else {
        return Ok(request.not_found());
    };
    let (store, name) = (&request.app.store, request.query.name.as_str());
    let filter = ExportFilter { name: Some(name), ..ExportFilter::default() };
    let exports = store.export_rows(&visible, &filter, Window::first(MOST_ENVIRONMENTS)).await?;
    let timeline = request.page(store.timeline(&visible, name, request.window()).await?);
    if exports.is_empty() && timeline.items.is_empty() && request.window().offset == 0 {
        return Ok(request.not_found());
    }
    let stacks =
        exports.iter().map(|export| &export.exporter).chain(timeline.items.iter().map(|event| &event.exporter));
    let names: Vec<_> = stacks.map(|stack| stack.repository.clone()).collect();
    let filter = RepositoryFilter { names: Some(&names), ..RepositoryFilter::default() };
    let repositories = store.repository_rows(visible.repositories, &filter, Window::first(MOST_ENVIRONMENTS)).await?;
    let has_blind = exports.iter().any(|export| export.blind_takers > 0);
    let blind = if has_blind { store.blind_takers(&visible, MOST_BLIND).await? } else { Vec::new() };
    let json = |ExportHistory { exports, timeline, .. }| api::ExportHistory {
        exports: api::all(exports),
        timeline: timeline.into_json(),
    };
    request.show(name, ExportHistory { exports, timeline, repositories, blind }, json, |history| {
        html! {
            nav.crumbs aria-label="Breadcrumbs" {
                a href=(organization_path(&organization.name, "exports")) { "Exports of " (printable(&organization.name)) }
            }
            h1 { (code(name)) }
            @for repository in &history.repositories { (indexing::doubts(&request, repository)) }
            @if history.exports.is_empty() { p.banner { "No template that you can see exports this name now." } }
            @for export in &history.exports { (place(export)) }
            @if !history.blind.is_empty() {
                details {
                    summary { "Stacks that take something by a name of which nothing is known" }
                    (takers::taker_table(&history.blind))
                    p.muted { "Give their parameters values under " (code("stacks")) " in the config to settle this." }
                }
            }
            @if !history.exports.is_empty() { (indexing::organization_doubts(&organization)) (indexing::blind_spots(&organization)) }
            h2 { "Timeline" }
            (history.timeline.or_empty(|all| timeline::events(&request, &organization.name, all), || html! { p { "The App has seen no change." } }))
            @for repository in &history.repositories { (timeline::reach(&request, repository)) }
        }
    })
}

/// Shows the export in one account and region.
fn place(export: &ExportRow) -> Markup {
    let region = export.exporter.region.as_deref().map(|region| format!(" --region {}", shell_word(region)));
    html! {
        section.place {
            h2 { "From " (parts::stack_name(&export.exporter)) }
            p.facts.muted {
                span { (parts::environment(&export.exporter)) }
                @if let Some(value) = &export.value { span { "Value " (code(value)) } }
            }
            (takers::in_full(export))
            @if export.resolved && export.takers.iter().all(|taker| taker.doubt.is_some()) {
                p { "Before you delete it, ask AWS in its account. The answer lists importers, and not stacks that read its output." }
                (parts::pasteable(&format!("aws cloudformation list-imports --export-name {}{}", shell_word(&export.name), region.unwrap_or_default())))
            }
        }
    }
}
