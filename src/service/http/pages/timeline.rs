//! The events of an export's timeline.

use maud::{Markup, html};

use super::parts::{self, export_link};
use super::request::PageRequest;
use crate::analysis::timeline::ExportChange;
use crate::service::http::html::{code, sentence};
use crate::service::store::export_history::ExportEventRow;
use crate::service::store::inventory::RepositoryRow;

pub fn events(request: &PageRequest, organization: &str, all: &[ExportEventRow]) -> Markup {
    html! {
        ol.timeline {
            @for event in all {
                li {
                    p { (badge(event)) " " (what(organization, event)) }
                    @if let Some(cause) = &event.cause { p { (sentence(cause)) } }
                    p.muted { (when(request, event)) " · " (parts::stack_name(&event.exporter)) " · " (parts::environment(&event.exporter)) }
                }
            }
        }
    }
}

fn badge(event: &ExportEventRow) -> Markup {
    let (words, look) = match (event.change, event.is_certain) {
        (ExportChange::Added, _) => ("added", "added"),
        (ExportChange::FirstSeen, _) => ("first seen", ""),
        (ExportChange::Renamed, _) => ("renamed", "note"),
        (ExportChange::Changed, true) => ("changed", "warning"),
        (ExportChange::Changed, false) => ("possibly changed", "warning"),
        (ExportChange::Moved, _) => ("moved", "note"),
        (ExportChange::Described, _) => ("described anew", ""),
        (ExportChange::Removed, true) => ("removed", "removed"),
        (ExportChange::Removed, false) => ("removed from the templates", "removed"),
        (ExportChange::Doubted, _) => ("in doubt", "warning"),
        (ExportChange::Restored, _) => ("readable again", "added"),
    };
    html! { span class={ "badge " (look) } { (words) } }
}

fn what(organization: &str, event: &ExportEventRow) -> Markup {
    html! {
        @if let Some(former) = &event.former_name { (export_link(organization, former)) " to " }
        (export_link(organization, &event.name))
        @match (event.change, &event.value, &event.former_stack) {
            (ExportChange::Moved, _, Some(stack)) => { ", from " (code(stack)) " to " (code(&event.exporter.name)) }
            (ExportChange::Added | ExportChange::Changed, Some(value), _) => { ", with the value " (code(value)) }
            (ExportChange::FirstSeen, ..) => ". Nothing is known of its stack before, so it may be older.",
            (ExportChange::Described, ..) => ". Only what is known of its stack changed.",
            _ => {}
        }
    }
}

fn when(request: &PageRequest, event: &ExportEventRow) -> Markup {
    let commit = |sha| parts::commit(request, &event.exporter.repository, sha);
    html! {
        @match &event.after_sha {
            _ if event.is_exact => { "At " (commit(&event.sha)) }
            Some(after) => {
                @let range = format!("/compare/{after}...{}", event.sha);
                "In " a href=(parts::on_github(request, &event.exporter.repository, &range)) { "one of the commits" }
                " after " (commit(after)) " up to " (commit(&event.sha))
            }
            None => { "At or before " (commit(&event.sha)) }
        }
        ", pushed " (parts::time(event.happened_at))
    }
}

/// Says which commits of a repository the timeline knows.
pub fn reach(request: &PageRequest, repository: &RepositoryRow) -> Markup {
    let commit = |sha| parts::commit(request, &repository.name, sha);
    html! {
        p.muted {
            "The timeline of " (parts::repository_link(&repository.name))
            @match repository.timeline_start_sha.as_ref().zip(repository.timeline_end_sha.as_ref()) {
                Some((start, end)) => { " runs from " (commit(start)) " through " (commit(end)) ". Nothing is known of what came before." }
                None => " is still being worked out.",
            }
        }
    }
}
