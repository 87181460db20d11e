//! The organizations that someone can see, and the repositories of one.

use anyhow::Result;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};

use super::parts::{self, organization_path, repository_link, table};
use super::request::{Answer, Page, PageRequest};
use crate::analysis::text::{agreeing, printable};
use crate::service::http::api;
use crate::service::http::html::code;
use crate::service::store::history::{Organization, RepositoryRow, VisibleRepositories, Window};

/// Returns `None` unless the viewer has access to one of its repositories.
pub async fn find<'a>(request: &'a PageRequest, name: &str) -> Result<Option<(Organization, VisibleRepositories<'a>)>> {
    let repositories = &request.viewer.repositories;
    let found = request.app.store.organizations(repositories, Some(name), Window { offset: 0, limit: 1 }).await?.pop();
    Ok(found.map(|organization| {
        let visible = VisibleRepositories { installation: organization.installation, repositories };
        (organization, visible)
    }))
}

/// Shows the heading and the tabs. `current` is the last step of a tab's path.
pub fn heading(organization: &Organization, current: &str) -> Markup {
    let tabs = [("Exports", "exports"), ("Stack graph", "graph"), ("Repositories", "repositories")]
        .map(|(label, tab)| (label, organization_path(&organization.name, tab), tab == current));
    html! {
        nav.crumbs aria-label="Breadcrumbs" { a href="/orgs" { "Organizations" } }
        h1 { (printable(&organization.name)) }
        (parts::tabs("Organization", &tabs))
    }
}

/// Says that what the page shows may not be all.
pub fn unseen_repositories(organization: &Organization) -> Markup {
    let count = organization.without_templates as usize;
    html! {
        @if count > 0 {
            p.muted {
                "This comes from each default branch. "
                a href=(organization_path(&organization.name, "repositories?without_templates=true")) {
                    (count) (agreeing(count, " repository uploads", " repositories upload")) " no templates"
                }
                ", so " (agreeing(count, "its", "their")) " stacks are not seen."
            }
        }
    }
}

pub async fn home(request: PageRequest) -> Answer {
    let some =
        request.app.store.organizations(&request.viewer.repositories, None, Window { offset: 0, limit: 2 }).await?;
    let path = if let [only] = some.as_slice() { organization_path(&only.name, "exports") } else { "/orgs".to_owned() };
    Ok(Redirect::to(&path).into_response())
}

pub async fn all(request: PageRequest) -> Answer {
    let page =
        request.page(request.app.store.organizations(&request.viewer.repositories, None, request.window()).await?);
    let list = |all: &[Organization]| {
        let rows = html! {
            @for organization in all {
                tr {
                    td { a href=(organization_path(&organization.name, "exports")) { (printable(&organization.name)) } }
                    td data-label="Repositories" { (organization.repositories) }
                    td data-label="Without templates" { (organization.without_templates) }
                }
            }
        };
        table(&["Organization", "Repositories", "Without templates"], &rows)
    };
    let advice = "The App is installed on no repository to which you have access. An organization's owner can install it; \
                  its repositories then show here within five minutes.";
    request.show("Organizations", page, Page::into_json::<api::Organization>, |page| {
        html! { h1 { "Organizations" } (page.or_empty(list, || parts::empty("Nothing to show yet", advice))) }
    })
}

pub async fn repositories(request: PageRequest, Path(name): Path<String>) -> Answer {
    let Some((organization, visible)) = find(&request, &name).await? else { return Ok(request.not_found()) };
    let unseen = request.query.without_templates;
    let page = request.page(request.app.store.repository_rows(&visible, unseen, request.window()).await?);
    let path = organization_path(&organization.name, "repositories");
    let advice = "Every repository that you can read uploads its templates, so none of their imports is missed.";
    request.show(&format!("Repositories of {}", organization.name), page, Page::into_json::<api::Repository>, |page| {
        html! {
            (heading(&organization, "repositories"))
            nav.filters aria-label="Filter" {
                a href=(path) aria-current=[(!unseen).then_some("page")] { "All " b { (organization.repositories) } }
                a href={ (path) "?without_templates=true" } aria-current=[unseen.then_some("page")] {
                    "Without templates " b { (organization.without_templates) }
                }
            }
            (page.or_empty(repository_table, || parts::empty("All are seen", advice)))
            @if page.items.iter().any(|repository| !repository.has_templates) {
                section.card {
                    h2 { "A repository without templates cannot be seen" }
                    p { "If it imports an export, a pull request that drops that export gets a warning at most." }
                    (parts::upload_advice())
                }
            }
        }
    })
}

fn repository_table(all: &[RepositoryRow]) -> Markup {
    let rows = html! {
        @for repository in all {
            tr {
                td { (repository_link(&repository.name)) }
                td data-label="Templates" {
                    @if repository.has_templates { "From " (code(&repository.default_branch)) }
                    @else if repository.expects_templates { span.badge.warning { "none uploaded" } small { "It seems to have stacks." } }
                    @else { span.muted { "None uploaded" } }
                }
                td data-label="Exports" { @if repository.has_templates { (repository.exports) } }
                td data-label="Imports" { @if repository.has_templates { (repository.imports) } }
                td data-label="Last review" { @if let Some(time) = repository.last_reviewed_at { (parts::time(time)) } }
            }
        }
    };
    table(&["Repository", "Templates", "Exports", "Imports", "Last review"], &rows)
}
