//! An organization's exports with their importers, and the timeline of one.

use axum::extract::Path;
use maud::{Markup, html};
use serde::Serialize;

use super::organization::{self, blind_spot, heading};
use super::parts::{self, badge, organization_path, placed_stack, table};
use super::visit::{Answer, Page, Visit};
use crate::analysis::text::{counted, printable, quoted};
use crate::service::github::escaped;
use crate::service::http::html::code;
use crate::service::store::exports::{EventRow, ExportRow, Search};
use crate::service::store::history::Window;

/// In the list. An export's own page shows them all.
const IMPORTERS_SHOWN: usize = 5;
/// One name is exported once in each account and region.
const MOST_ENVIRONMENTS: i64 = 1000;

pub fn link(organization: &str, name: &str) -> Markup {
    html! { a href={ (organization_path(organization, "export")) "?name=" (escaped(name)) } { (code(name)) } }
}

fn export_table(organization: &str, all: &[ExportRow], most_importers: usize) -> Markup {
    let rows = html! {
        @for it in all {
            tr {
                td { (link(organization, &it.name)) @if let Some(value) = &it.value { small { (printable(value)) } } }
                td data-label="Exported by" { (placed_stack(&it.place)) }
                td data-label="Imported by" { (importers(it, most_importers)) }
            }
        }
    };
    table(&["Export", "Exported by", "Imported by"], &rows)
}

fn importers(export: &ExportRow, most: usize) -> Markup {
    let (seen, hidden) = (export.importers.len(), export.hidden_importers as usize);
    html! {
        @if seen + hidden > 0 {
            ul.bare {
                @for place in export.importers.iter().take(most) { li { (parts::stack(place)) } }
                @if seen > most { li.muted { "and " (seen - most) " more" } }
                @if hidden > 0 { li.muted { (counted(hidden, "stack")) " that you cannot see" } }
            }
        } @else if export.resolved {
            (badge("nobody"))
        } @else {
            span.muted { "Cannot tell: part of the name is unknown" }
        }
    }
}

pub async fn list(visit: Visit, Path(name): Path<String>) -> Answer {
    let Some((organization, sight)) = organization::find(&visit, &name).await? else { return Ok(visit.not_found()) };
    let search = Search { words: visit.query.q.trim(), name: None, unused: visit.query.unused };
    let page = visit.page(visit.app.store.export_rows(&sight, &search, visit.window()).await?);
    let empty = || match search {
        Search { words: "", unused: false, .. } => html! { h2 { "No exports yet" } (parts::upload_advice()) },
        Search { words: "", .. } => {
            parts::empty("No export is unused", "Each one whose name is known has an importer.")
        }
        Search { words, .. } => parts::empty(
            &format!("No export matches {}", quoted(words)),
            "Try part of an export's, a stack's or a repository's name.",
        ),
    };
    let unused = html! { label { input type="checkbox" name="unused" value="true" checked[search.unused]; " Imported by nobody" } };
    visit.show(&format!("Exports of {}", organization.name), &page, |page| {
        html! {
            (heading(&organization, "exports"))
            (parts::search(&visit, "Export, stack or repository", &unused))
            (page.or_empty(|all| export_table(&organization.name, all, IMPORTERS_SHOWN), empty))
            (blind_spot(&organization))
        }
    })
}

#[derive(Serialize)]
struct Story {
    /// Where it is exported now.
    exports: Vec<ExportRow>,
    #[serde(flatten)]
    timeline: Page<EventRow>,
}

pub async fn one(visit: Visit, Path(name): Path<String>) -> Answer {
    let Some((organization, sight)) = organization::find(&visit, &name).await? else { return Ok(visit.not_found()) };
    let (store, name) = (&visit.app.store, visit.query.name.as_str());
    let search = Search { name: Some(name), ..Search::default() };
    let story = Story {
        exports: store.export_rows(&sight, &search, Window { offset: 0, limit: MOST_ENVIRONMENTS }).await?,
        timeline: visit.page(store.timeline(&sight, name, visit.window()).await?),
    };
    if story.exports.is_empty() && story.timeline.items.is_empty() && visit.window().offset == 0 {
        return Ok(visit.not_found());
    }
    let events =
        |all: &[EventRow]| html! { ol.timeline { @for it in all { li { (event(&visit, &organization.name, it)) } } } };
    visit.show(name, &story, |story| {
        html! {
            nav.crumbs aria-label="Breadcrumbs" {
                a href=(organization_path(&organization.name, "exports")) { "Exports of " (printable(&organization.name)) }
            }
            h1 { (code(name)) }
            @if story.exports.is_empty() { p.banner { "No stack that you can see exports this name now." } }
            @else { (export_table(&organization.name, &story.exports, usize::MAX)) }
            h2 { "Timeline" }
            (story.timeline.or_empty(events, || html! { p { "It has not changed since the App first saw it." } }))
        }
    })
}

fn event(visit: &Visit, organization: &str, event: &EventRow) -> Markup {
    html! {
        p {
            (badge(&event.change)) " "
            @if let Some(former) = &event.former_name { (link(organization, former)) " to " }
            (link(organization, &event.name))
            @if let Some(value) = event.value.as_ref().filter(|_| event.change != "removed") { ", with the value " (code(value)) }
        }
        p.muted {
            (parts::time(event.happened_at)) " · " (parts::commit(visit, &event.place.repository, &event.sha))
            " · " (parts::stack(&event.place)) " " (parts::environment(&event.place))
        }
    }
}
