//! The page of the graph: all of it in the picture, and a stretch of it in the table.

use axum::extract::Path;
use maud::{Markup, html};

use super::picture::{focus_path, picture, stacks_of};
use crate::analysis::text::{counted, quoted};
use crate::service::http::api;
use crate::service::http::html::code;
use crate::service::http::pages::indexing;
use crate::service::http::pages::organization::{self, heading};
use crate::service::http::pages::parts::{self, export_link, organization_path, repository_link};
use crate::service::http::pages::request::{Answer, Page, PageRequest};
use crate::service::store::flows::{Flow, FlowFilter};
use crate::service::store::inventory::Organization;
use crate::service::store::paging::{IndexedStack, Window};

/// A larger graph is not drawn at all, since a part of it would look like the whole.
const MOST_STACKS: usize = 300;
const MOST_FLOWS: usize = 1500;
const NAMES_SHOWN: usize = 5;

pub async fn show(request: PageRequest, Path(name): Path<String>) -> Answer {
    let Some((organization, visible)) = organization::find(&request, &name).await? else {
        return Ok(request.not_found());
    };
    let (store, query) = (&request.app.store, &request.query);
    let focus = query.repository.clone().zip(query.stack.clone()).map(|(repository, name)| IndexedStack {
        repository,
        name,
        account: query.account.clone(),
        region: query.region.clone(),
    });
    let filter = FlowFilter { words: query.q.trim(), stack: focus.as_ref() };
    let whole = async {
        match request.is_json() {
            true => Ok(Vec::new()),
            false => store.flows(&visible, &filter, Window::first(MOST_FLOWS as i64 + 1)).await,
        }
    };
    let (rows, whole) = tokio::try_join!(store.flows(&visible, &filter, request.window()), whole)?;
    let list = |all: &[Flow]| html! { (figure(&organization.name, &whole, focus.as_ref())) (flow_table(&organization.name, all)) };
    request.show(
        &format!("Stacks of {}", organization.name),
        request.page(rows),
        Page::into_json::<api::Flow>,
        |page| {
            html! {
                (heading(&organization, "graph"))
                (indexing::organization_doubts(&organization))
                (parts::search(&request, "Stack or repository", &html! {}))
                @if let Some(stack) = &focus {
                    p.banner {
                        "This shows " (parts::stack_name(stack)) " and its neighbours. "
                        a href=(organization_path(&organization.name, "graph")) { "Show all stacks" }
                    }
                }
                (page.or_empty(list, || nothing_found(&organization, &filter)))
                (indexing::blind_spots(&organization))
            }
        },
    )
}

fn nothing_found(organization: &Organization, filter: &FlowFilter<'_>) -> Markup {
    indexing::nothing_uploaded(organization).unwrap_or_else(|| match filter {
        FlowFilter { stack: Some(_), .. } => parts::empty("No link of this stack is known", "It may have been renamed or removed."),
        FlowFilter { words: "", .. } => parts::empty(
            "No link between two stacks is known",
            "A link shows here once the default branches of both ends have uploaded their templates. Where a name depends \
             on a parameter or on the stack's name, state those under `stacks` in the config.",
        ),
        FlowFilter { words, .. } => {
            parts::empty(&format!("No linked stack matches {}", quoted(words)), "Try part of a stack's or a repository's name.")
        }
    })
}

fn figure(organization: &str, flows: &[Flow], focus: Option<&IndexedStack>) -> Markup {
    let stacks = stacks_of(flows).len();
    html! {
        @if stacks > MOST_STACKS || flows.len() > MOST_FLOWS {
            p.banner {
                "This is too much to draw: a picture holds " (MOST_STACKS) " stacks and " (MOST_FLOWS) " links. "
                "Narrow it with the search, or choose a stack in the table."
            }
        } @else {
            figure.graph {
                div.picture tabindex="0" role="group" aria-label="The stack graph. The table below lists the same links." {
                    (picture(organization, flows, focus))
                }
                figcaption.muted {
                    b { "All " (counted(stacks, "linked stack")) " and " (counted(flows.len(), "link")) "." }
                    " Choose a stack to see its neighbours alone. An arrow leads from the stack that provides to the one that takes. \
                      Dashed: only outputs or Parameter Store keys are read, which locks nothing. Amber: the match is possible, \
                      not certain. An import with unknown parts is drawn only within its repository; an export's page has the rest."
                }
            }
        }
    }
}

fn flow_table(organization: &str, all: &[Flow]) -> Markup {
    let end = |stack: &IndexedStack| {
        html! {
            a href=(focus_path(organization, stack)) { (code(&stack.name)) } " " span.muted { "in " (repository_link(&stack.repository)) }
            small { (parts::environment(stack)) }
        }
    };
    let rows = html! {
        @for flow in all {
            @let names = flow.exports.iter().map(|name| export_link(organization, name)).chain(flow.outputs.iter().map(|name| code(name)));
            @let more = (flow.exports.len() + flow.outputs.len()).saturating_sub(NAMES_SHOWN);
            tr {
                td data-label="From" { (end(&flow.from)) }
                td data-label="To" { (end(&flow.to)) }
                td data-label="Through" {
                    ul.bare {
                        @for name in names.take(NAMES_SHOWN) { li { (name) } }
                        @if more > 0 { li.muted { "and " (more) " more" } }
                    }
                    @if !flow.is_certain { span.badge.warning { "possibly" } }
                }
            }
        }
    };
    parts::table(&["From", "To", "Through"], &rows)
}
