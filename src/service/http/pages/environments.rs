//! The table of a repository's environments: what each runs, how far it lags, and whether the tip can go there.

use maud::{Markup, html};

use super::parts::{self, badge, table};
use super::request::PageRequest;
use crate::analysis::text::{counted, printable};
use crate::service::http::html::sentence;
use crate::service::store::environments::StoredEnvironment;

pub fn section(request: &PageRequest, repository: &str, all: &[StoredEnvironment]) -> Markup {
    let commit = |sha| parts::commit(request, repository, sha);
    let rows = html! {
        @for environment in all {
            tr {
                td { b { (printable(&environment.name)) } }
                td data-label="Runs" {
                    @if let Some((sha, time)) = environment.sha.as_ref().zip(environment.deployed_at) {
                        (commit(sha)) small { (parts::time(time)) }
                    } @else { span.muted { "Unknown" } }
                }
                td data-label="Lag" {
                    @match environment.commits_behind {
                        Some(0) => "None",
                        Some(count) => (counted(count as usize, "commit")),
                        None => span.muted { "Unknown" },
                    }
                }
                td data-label="Newest build" {
                    @if let Some((conclusion, tip)) = environment.conclusion.zip(environment.tip_sha.as_ref()) {
                        (badge(conclusion.name())) " " (commit(tip))
                        p { (sentence(environment.outcome.as_deref().unwrap_or_default())) }
                        @if !environment.route.is_empty() {
                            small { "Deploy " @for stop in &environment.route { (commit(stop)) ", then " } (commit(tip)) "." }
                        }
                    } @else { span.muted { "Not judged yet" } }
                }
            }
        }
    };
    html! {
        @if !all.is_empty() { h2 { "Environments" } (table(&["Environment", "Runs", "Lag", "Newest build"], &rows)) }
    }
}
