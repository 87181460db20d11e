//! An organization's exports with their importers, and the timeline of one.

use axum::extract::Path;
use maud::{Markup, html};

use super::organization::{self, heading, unseen_repositories};
use super::parts::{self, badge, organization_path, stack_with_environment, table};
use super::request::{Answer, Page, PageRequest};
use crate::analysis::text::{counted, printable, quoted};
use crate::service::github::escaped;
use crate::service::http::api;
use crate::service::http::html::code;
use crate::service::model::ExportChange;
use crate::service::store::exports::{ExportEventRow, ExportFilter, ExportRow};
use crate::service::store::history::Window;

/// The list shows this many importers of an export. Its own page shows them all.
const IMPORTERS_SHOWN: usize = 5;
/// One name is exported once in each account and region.
const MOST_ENVIRONMENTS: i64 = 1000;

pub fn link(organization: &str, name: &str) -> Markup {
    html! { a href={ (organization_path(organization, "export")) "?name=" (escaped(name)) } { (code(name)) } }
}

fn export_table(organization: &str, all: &[ExportRow], most_importers: usize) -> Markup {
    let rows = html! {
        @for export in all {
            tr {
                td { (link(organization, &export.name)) @if let Some(value) = &export.value { small { (printable(value)) } } }
                td data-label="Exported by" { (stack_with_environment(&export.exporter)) }
                td data-label="Imported by" { (importers(export, most_importers)) }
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
                @for stack in export.importers.iter().take(most) { li { (parts::stack_name(stack)) } }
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

pub async fn list(request: PageRequest, Path(name): Path<String>) -> Answer {
    let Some((organization, visible)) = organization::find(&request, &name).await? else {
        return Ok(request.not_found());
    };
    let filter = ExportFilter { words: request.query.q.trim(), name: None, unused: request.query.unused };
    let page = request.page(request.app.store.export_rows(&visible, &filter, request.window()).await?);
    let empty = || match filter {
        ExportFilter { words: "", unused: false, .. } => html! { h2 { "No exports yet" } (parts::upload_advice()) },
        ExportFilter { words: "", .. } => {
            parts::empty("No export is unused", "Each one whose name is known has an importer.")
        }
        ExportFilter { words, .. } => parts::empty(
            &format!("No export matches {}", quoted(words)),
            "Try part of an export's, a stack's or a repository's name.",
        ),
    };
    let unused = html! { label { input type="checkbox" name="unused" value="true" checked[filter.unused]; " Imported by nobody" } };
    request.show(&format!("Exports of {}", organization.name), page, Page::into_json::<api::Export>, |page| {
        html! {
            (heading(&organization, "exports"))
            (parts::search(&request, "Export, stack or repository", &unused))
            (page.or_empty(|all| export_table(&organization.name, all, IMPORTERS_SHOWN), empty))
            (unseen_repositories(&organization))
        }
    })
}

struct ExportHistory {
    /// The name is exported in these places now.
    exports: Vec<ExportRow>,
    timeline: Page<ExportEventRow>,
}

pub async fn one(request: PageRequest, Path(name): Path<String>) -> Answer {
    let Some((organization, visible)) = organization::find(&request, &name).await? else {
        return Ok(request.not_found());
    };
    let (store, name) = (&request.app.store, request.query.name.as_str());
    let filter = ExportFilter { name: Some(name), ..ExportFilter::default() };
    let history = ExportHistory {
        exports: store.export_rows(&visible, &filter, Window { offset: 0, limit: MOST_ENVIRONMENTS }).await?,
        timeline: request.page(store.timeline(&visible, name, request.window()).await?),
    };
    if history.exports.is_empty() && history.timeline.items.is_empty() && request.window().offset == 0 {
        return Ok(request.not_found());
    }
    let events = |all: &[ExportEventRow]| html! { ol.timeline { @for row in all { li { (event(&request, &organization.name, row)) } } } };
    let json = |ExportHistory { exports, timeline }| api::ExportHistory {
        exports: api::all(exports),
        timeline: timeline.into_json(),
    };
    request.show(name, history, json, |history| {
        html! {
            nav.crumbs aria-label="Breadcrumbs" {
                a href=(organization_path(&organization.name, "exports")) { "Exports of " (printable(&organization.name)) }
            }
            h1 { (code(name)) }
            @if history.exports.is_empty() { p.banner { "No stack that you can see exports this name now." } }
            @else { (export_table(&organization.name, &history.exports, usize::MAX)) }
            h2 { "Timeline" }
            (history.timeline.or_empty(events, || html! { p { "It has not changed since the App first saw it." } }))
        }
    })
}

fn event(request: &PageRequest, organization: &str, event: &ExportEventRow) -> Markup {
    html! {
        p {
            (badge(event.change.name())) " "
            @if let Some(former) = &event.former_name { (link(organization, former)) " to " }
            (link(organization, &event.name))
            @if let Some(value) = event.value.as_ref().filter(|_| event.change != ExportChange::Removed) { ", with the value " (code(value)) }
        }
        p.muted {
            (parts::time(event.happened_at)) " · " (parts::commit(request, &event.exporter.repository, &event.sha))
            " · " (parts::stack_name(&event.exporter)) " " (parts::environment(&event.exporter))
        }
    }
}
