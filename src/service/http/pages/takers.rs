//! Who takes an export: briefly for a list, and in full for the export's own page.

use maud::{Markup, html};

use super::parts::{self, table};
use crate::analysis::text::counted;
use crate::service::http::html::code;
use crate::service::store::exports::{Doubt, ExportRow, Taker};

/// A list shows this many stacks for an export.
const SHOWN: usize = 5;

pub fn brief(export: &ExportRow) -> Markup {
    let more = export.takers.len().saturating_sub(SHOWN);
    html! {
        ul.bare {
            @for taker in export.takers.iter().take(SHOWN) {
                li {
                    (parts::stack_name(&taker.stack))
                    @match (taker.doubt.is_some(), taker.is_read) {
                        (false, false) => {}
                        (false, true) => { " " span.badge.note { "reads the output" } }
                        (true, false) => { " " span.badge.warning { "possibly" } }
                        (true, true) => { " " span.badge.warning { "possibly reads the output" } }
                    }
                }
            }
            @if more > 0 { li.muted { "and " @if export.has_more_takers { "at least " } (more) " more" } }
            @if export.hidden_takers > 0 { li.muted { (hidden(export)) } }
            @if !export.has_takers() { li { (none_found(export)) } }
        }
    }
}

pub fn in_full(export: &ExportRow) -> Markup {
    html! {
        @if !export.takers.is_empty() { (taker_table(&export.takers)) }
        @if export.hidden_takers > 0 { p { "It may also be taken by " (hidden(export)) "." } }
        @if export.has_more_takers { p { "Still more stacks import a name that may be this one." } }
        @if !export.has_takers() { p { (none_found(export)) } }
        @else if !export.resolved { p.muted { "Part of the name is unknown, so other stacks may import it too." } }
    }
}

pub fn taker_table(takers: &[Taker]) -> Markup {
    let rows = html! {
        @for taker in takers {
            tr {
                td { (parts::stack_name(&taker.stack)) }
                @for (label, known) in [("Account", &taker.stack.account), ("Region", &taker.stack.region)] {
                    td data-label=(label) { @match known { Some(text) => (code(text)), None => span.muted { "Unknown" } } }
                }
                td data-label="How" {
                    (if taker.is_read { "Reads the output " } else { "Imports " }) (code(&taker.name))
                    @if taker.is_read { small { "A read locks nothing. Without the output, its next deploy fails." } }
                }
                td data-label="Match" {
                    @match taker.doubt {
                        None => span.badge.success { "certain" },
                        Some(doubt) => { span.badge.warning { "possible" } small { (reason(doubt)) } }
                    }
                }
            }
        }
    };
    table(&["Stack", "Account", "Region", "How", "Match"], &rows)
}

fn reason(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::Name => "Part of a name is known only at a deploy.",
        Doubt::Environment => "The two are not known to be in one account and region.",
        Doubt::Condition => "A condition, a macro or a template in doubt leaves open whether it is deployed so.",
    }
}

fn hidden(export: &ExportRow) -> Markup {
    html! { (counted(export.hidden_takers as usize, "stack")) " that you cannot see" }
}

fn none_found(export: &ExportRow) -> Markup {
    html! {
        @if !export.resolved { span.muted { "Cannot tell: part of the name is unknown" } }
        @else if !export.knows_output { span.muted { "Cannot tell: its templates have not been read since the App's upgrade" } }
        @else if export.blind_takers > 0 {
            span.badge.warning { "possibly" } " "
            span.muted { (counted(export.blind_takers as usize, "stack")) " may, by a name of which nothing is known" }
        } @else { span.badge { "nobody in sight" } }
    }
}
