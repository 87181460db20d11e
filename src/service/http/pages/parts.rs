//! Pieces that several pages have.

use maud::{Markup, html};

use super::request::PageRequest;
use crate::analysis::text::{printable, printable_code};
use crate::service::github::escaped;
use crate::service::http::html::{code, sentence};
use crate::service::ids::{CommitSha, PullNumber};
use crate::service::model::Time;
use crate::service::store::paging::IndexedStack;

pub fn organization_path(name: &str, tab: &str) -> String {
    format!("/orgs/{}/{tab}", escaped(name))
}

fn repository_steps(full_name: &str) -> String {
    full_name.split('/').map(escaped).collect::<Vec<_>>().join("/")
}

pub fn repository_path(full_name: &str, tab: &str) -> String {
    format!("/repos/{}/{tab}", repository_steps(full_name))
}

pub fn export_link(organization: &str, name: &str) -> Markup {
    html! { a href={ (organization_path(organization, "export")) "?name=" (escaped(name)) } { (code(name)) } }
}

pub fn repository_link(full_name: &str) -> Markup {
    html! { a href=(repository_path(full_name, "reviews")) { (printable(full_name)) } }
}

pub fn on_github(request: &PageRequest, full_name: &str, tail: &str) -> String {
    format!("{}/{}{tail}", request.app.site.url, repository_steps(full_name))
}

pub fn commit(request: &PageRequest, full_name: &str, sha: &CommitSha) -> Markup {
    html! { a.whole href=(on_github(request, full_name, &format!("/commit/{}", escaped(sha.as_str())))) { (code(sha.short())) } }
}

pub fn pull(request: &PageRequest, full_name: &str, number: PullNumber) -> Markup {
    html! { a.whole href=(on_github(request, full_name, &format!("/pull/{number}"))) { "#" (number) } }
}

pub fn time(time: Time) -> Markup {
    html! { time datetime=(time.to_rfc3339()) { (time.format("%Y-%m-%d %H:%M UTC")) } }
}

/// Shows a state in a word, which the style sheet also gives a colour.
pub fn badge(word: &str) -> Markup {
    html! { span class={ "badge " (word) } { (word) } }
}

pub fn environment(stack: &IndexedStack) -> String {
    match (&stack.account, &stack.region) {
        (None, None) => "account and region unknown".to_owned(),
        (account, region) => printable(&format!(
            "{} · {}",
            account.as_deref().unwrap_or("account unknown"),
            region.as_deref().unwrap_or("region unknown")
        )),
    }
}

pub fn stack_name(stack: &IndexedStack) -> Markup {
    html! { (code(&stack.name)) " " span.muted { "in " (repository_link(&stack.repository)) } }
}

pub fn stack_with_environment(stack: &IndexedStack) -> Markup {
    html! { (stack_name(stack)) small { (environment(stack)) } }
}

/// Each tab is a label, a link, and whether it is the page shown.
pub fn tabs(label: &str, tabs: &[(&str, String, bool)]) -> Markup {
    html! {
        nav.tabs aria-label=(label) {
            @for (text, link, current) in tabs { a href=(link) aria-current=[current.then_some("page")] { (text) } }
        }
    }
}

/// On a phone each row becomes a card, whose cells show their `data-label`.
pub fn table(headings: &[&str], rows: &Markup) -> Markup {
    html! { table.rows { thead { tr { @for heading in headings { th scope="col" { (heading) } } } } tbody { (rows) } } }
}

pub fn search(request: &PageRequest, label: &str, more: &Markup) -> Markup {
    html! {
        form.search role="search" {
            input type="search" name="q" value=(request.query.q) aria-label=(label) placeholder=(label);
            (more)
            button.button { "Search" }
        }
    }
}

pub fn empty(title: &str, advice: &str) -> Markup {
    html! { h2 { (sentence(title)) } p { (sentence(advice)) } }
}

/// Each line is made printable by itself, so that the line breaks stay.
fn printable_lines(text: &str) -> String {
    text.lines().map(printable_code).collect::<Vec<_>>().join("\n")
}

/// Shows code or a command, so that the whole can be pasted.
pub fn pasteable(text: &str) -> Markup {
    html! { div.pasteable { pre tabindex="0" { (printable_lines(text)) } } }
}

/// Shows what someone typed, such as a waiver's reason.
pub fn typed(text: &str) -> Markup {
    html! { q.typed { (printable_lines(text.trim())) } }
}
