//! The organizations that someone can see, and the repositories of one.

use anyhow::Result;
use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};

use super::indexing;
use super::parts::{self, organization_path, repository_link, repository_path, table};
use super::request::{Answer, Page, PageRequest};
use crate::analysis::text::{agreeing, printable, series};
use crate::service::http::api;
use crate::service::http::html::sentence;
use crate::service::store::inventory::{Organization, RepositoryFilter, RepositoryRow};
use crate::service::store::paging::{VisibleRepositories, Window};

/// While the App takes in new repositories, the page loads itself again after this many seconds.
const RELOAD_SECONDS: &str = "3";

/// Returns `None` unless the viewer has access to one of its repositories.
pub async fn find<'a>(request: &'a PageRequest, name: &str) -> Result<Option<(Organization, VisibleRepositories<'a>)>> {
    let repositories = &request.viewer.repositories;
    let found = request.app.store.organizations(repositories, Some(name), Window::first(1)).await?.pop();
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

pub async fn home(request: PageRequest) -> Answer {
    let some = request.app.store.organizations(&request.viewer.repositories, None, Window::first(2)).await?;
    let path = match some.as_slice() {
        [only] if request.viewer.awaited == 0 => organization_path(&only.name, "exports"),
        _ => "/orgs".to_owned(),
    };
    Ok(Redirect::to(&path).into_response())
}

/// Leads to GitHub's page for installing the App, whose address changes with the App's name.
pub async fn install(request: PageRequest) -> Answer {
    Ok(Redirect::to(&format!("{}/installations/new", request.app.github.profile().await?.html_url)).into_response())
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
    let empty = || {
        let advice = "The App is installed on no repository to which you have access. An owner of the organization can \
                      install it, and its repositories then show here.";
        html! { (parts::empty("Nothing to show yet", advice)) a.button href="/install" { "Install the App" } }
    };
    let awaited = request.viewer.awaited;
    let answer = request.show("Organizations", page, Page::into_json::<api::Organization>, |page| {
        html! {
            h1 { "Organizations" }
            @if awaited > 0 {
                p.banner role="status" {
                    "The App is taking in " (awaited) (agreeing(awaited, " new repository", " new repositories")) ". This page reloads by itself."
                }
            }
            @if awaited == 0 || !page.items.is_empty() { (page.or_empty(list, empty)) }
        }
    })?;
    Ok(((awaited > 0).then_some([(header::REFRESH, RELOAD_SECONDS)]), answer).into_response())
}

pub async fn repositories(request: PageRequest, Path(name): Path<String>) -> Answer {
    let Some((organization, visible)) = find(&request, &name).await? else { return Ok(request.not_found()) };
    let (without_templates, in_doubt) = (request.query.without_templates, request.query.in_doubt);
    let filter =
        RepositoryFilter { installation: Some(visible.installation), names: None, without_templates, in_doubt };
    let page = request.page(request.app.store.repository_rows(visible.repositories, &filter, request.window()).await?);
    let filters = [
        ("All", "", organization.repositories, !without_templates && !in_doubt),
        ("Without templates", "?without_templates=true", organization.without_templates, without_templates),
        ("Old or in doubt", "?in_doubt=true", organization.in_doubt, in_doubt),
    ];
    let empty = || match in_doubt {
        true => parts::empty(
            "None is known to be old",
            "The App has heard of no failed build since the templates that it has.",
        ),
        false => parts::empty("All have templates", "Each repository that you can read here has uploaded templates."),
    };
    request.show(&format!("Repositories of {}", organization.name), page, Page::into_json::<api::Repository>, |page| {
        html! {
            (heading(&organization, "repositories"))
            nav.filters aria-label="Filter" {
                @for (label, query, count, is_current) in filters {
                    a href={ (organization_path(&organization.name, "repositories")) (query) } aria-current=[is_current.then_some("page")] {
                        (label) " " b { (count) }
                    }
                }
            }
            (page.or_empty(|all| repository_table(&request, all), empty))
            p.muted {
                "If a repository without templates imports an export, a pull request that drops that export gets a warning at most. "
                a href="/install" { "Add repositories on GitHub." }
            }
        }
    })
}

fn repository_table(request: &PageRequest, all: &[RepositoryRow]) -> Markup {
    let rows = html! {
        @for repository in all {
            @let has_templates = repository.indexed_sha.is_some();
            tr {
                td { (repository_link(&repository.name)) }
                td data-label="Templates" { (templates(request, repository)) }
                td data-label="Exports" { @if has_templates { (repository.exports) } }
                td data-label="Imports" { @if has_templates { (repository.imports) } }
                td data-label="Last review" { @if let Some(time) = repository.last_reviewed_at { (parts::time(time)) } }
            }
        }
    };
    table(&["Repository", "Templates", "Exports", "Imports", "Last review"], &rows)
}

fn templates(request: &PageRequest, repository: &RepositoryRow) -> Markup {
    html! {
        @if repository.indexed_sha.is_none() {
            span.badge.warning[repository.expects_templates] { "none uploaded" }
            small {
                (indexing::why_unseen(request, repository))
                @if repository.expects_templates { " " a href=(repository_path(&repository.name, "reviews")) { "What to add" } }
            }
        } @else {
            (indexing::as_of(request, repository))
            @for build in repository.failed_builds.iter() {
                small { span.badge.warning { "old" } " At " (parts::commit(request, &repository.name, &build.sha)) ": " (sentence(&build.cause)) }
            }
            @if !repository.doubted_stacks.is_empty() {
                small {
                    span.badge.warning { "in doubt" } " No template is recognised any more for "
                    (sentence(&series(repository.doubted_stacks.iter().map(|doubted| &doubted.stack)))) "."
                }
            }
        }
    }
}
