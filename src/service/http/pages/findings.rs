//! What a repository's pull requests were caught with, and what became of it.

use maud::{Markup, html};

use super::parts::{self, badge, repository_path, table};
use super::request::PageRequest;
use crate::analysis::report::Severity;
use crate::analysis::text::{counted, printable};
use crate::service::http::html::{code, sentence};
use crate::service::model::FindingState;
use crate::service::store::findings::{FindingRow, Totals};

/// Returns how the pages speak of the findings in a state.
pub fn label(state: FindingState) -> &'static str {
    match state {
        FindingState::Merged => "merged regardless",
        FindingState::Closed => "closed unmerged",
        FindingState::Ended => "closed or merged",
        state => state.name(),
    }
}

pub fn path(repository: &str, state: Option<FindingState>) -> String {
    repository_path(repository, "findings") + &state.map(|state| format!("?state={}", state.name())).unwrap_or_default()
}

/// `current` is the filter in force, on the page that has one.
pub fn tiles(repository: &str, totals: &Totals, current: Option<Option<FindingState>>) -> Markup {
    let states = [
        (FindingState::Fixed, totals.fixed),
        (FindingState::Waived, totals.waived),
        (FindingState::Merged, totals.merged),
        (FindingState::Closed, totals.closed),
        (FindingState::Open, totals.open),
    ];
    let states = states.into_iter().chain((totals.ended > 0).then_some((FindingState::Ended, totals.ended)));
    html! {
        nav.tiles aria-label="Errors and warnings" {
            @for (state, count) in [(None, totals.caught)].into_iter().chain(states.map(|(state, count)| (Some(state), count))) {
                @let has_errors = state == Some(FindingState::Merged) && totals.merged_errors > 0;
                a.alarm[has_errors] href=(path(repository, state)) aria-current=[(current == Some(state)).then_some("page")] {
                    b { (count) } " " (state.map_or("caught", label))
                    @if has_errors { small { (counted(totals.merged_errors as usize, "error")) } }
                }
            }
        }
    }
}

pub fn finding_table(request: &PageRequest, repository: &str, all: &[FindingRow]) -> Markup {
    let rows = html! {
        @for finding in all {
            tr {
                td {
                    (badge(finding.severity.name())) " "
                    @if let Some(id) = finding.review_id { a href={ "/reviews/" (id) } { (finding.rule) } } @else { (finding.rule) }
                    p { (sentence(&finding.message.to_string())) }
                }
                td data-label="Caught" {
                    (parts::pull(request, repository, finding.pull_number)) " " (printable(&finding.pull_title))
                    small { (parts::commit(request, repository, &finding.appeared_sha)) " " (parts::time(finding.appeared_at)) }
                }
                td data-label="Outcome" { (outcome(request, repository, finding)) }
            }
        }
    };
    html! { div.findings { (table(&["Finding", "Caught", "Outcome"], &rows)) } }
}

fn outcome(request: &PageRequest, repository: &str, finding: &FindingRow) -> Markup {
    let is_failing = finding.severity == Severity::Error && finding.unconfirmed_sha.is_none();
    html! {
        @match finding.state {
            FindingState::Merged if is_failing => span.badge.failure { "merged while failing" },
            state => span class={ "badge " (state.name()) } { (label(state)) },
        }
        @if let Some(sha) = &finding.fixed_sha { " " (parts::commit(request, repository, sha)) }
        @if let Some(time) = finding.fixed_at { small { (parts::time(time)) } }
        @if finding.state == FindingState::Waived {
            small {
                @match finding.waived_by.as_ref().zip(finding.waiver_reason.as_ref()) {
                    Some((login, reason)) => { "by " (code(login)) ": " (parts::typed(reason)) }
                    None => "by the config",
                }
            }
            small { "The pull request is " (pull_state(finding.pull_state)) "." }
        } @else if let Some(sha) = &finding.unconfirmed_sha {
            small { "Not known to be fixed: no review of " (parts::commit(request, repository, sha)) " shows whether it is still there." }
        }
    }
}

pub fn pull_state(state: FindingState) -> &'static str {
    if state == FindingState::Ended { label(state) } else { state.name() }
}
