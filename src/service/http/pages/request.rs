//! One request for a page: who asks, in which form, and for which stretch of a list.

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, OriginalUri, Query};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use crate::service::app::App;
use crate::service::github::escaped;
use crate::service::http::api;
use crate::service::http::auth::invitation;
use crate::service::http::error::Unavailable;
use crate::service::http::html::document;
use crate::service::http::viewer::{Renewal, Viewer, token_in};
use crate::service::model::FindingState;
use crate::service::store::paging::Window;

const USUAL_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 100;

pub type Answer = Result<Response, Unavailable>;

/// Each page reads the parameters that apply to it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    page: Option<NonZeroU32>,
    per_page: Option<NonZeroU32>,
    pub q: String,
    pub name: String,
    pub unused: bool,
    pub without_templates: bool,
    pub in_doubt: bool,
    pub state: Option<FindingState>,
    /// These four name a stack.
    pub repository: Option<String>,
    pub stack: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
}

/// One page of a list, with the path and query of its neighbours.
pub struct Page<T> {
    pub items: Vec<T>,
    next: Option<String>,
    previous: Option<String>,
}

impl<T> Page<T> {
    pub fn into_json<Item: From<T>>(self) -> api::List<Item> {
        api::List { items: api::all(self.items), next: self.next }
    }

    /// Shows the list with links to its neighbours, or what stands in for a list that has nothing.
    pub fn or_empty(&self, list: impl FnOnce(&[T]) -> Markup, empty: impl FnOnce() -> Markup) -> Markup {
        html! {
            @if !self.items.is_empty() { (list(&self.items)) }
            @else if self.previous.is_some() { div.empty { p { "The list ends before this page." } } }
            @else { div.empty { (empty()) } }
            @if self.previous.is_some() || self.next.is_some() {
                nav.pager aria-label="Pages" {
                    @if let Some(link) = &self.previous { a.button.plain rel="prev" href=(link) { "Previous" } }
                    @if let Some(link) = &self.next { a.button.plain rel="next" href=(link) { "Next" } }
                }
            }
        }
    }
}

/// Only someone who is signed in gets this far.
pub struct PageRequest {
    pub app: Arc<App>,
    pub viewer: Viewer,
    pub query: Parameters,
    uri: Uri,
}

/// After an installation, GitHub sends the browser to the first page with `setup_action` in its query.
fn renewal(uri: &Uri) -> Renewal {
    match uri.path() {
        "/" if uri.query().is_some_and(|query| query.contains("setup_action=")) => Renewal::Now,
        "/" | "/orgs" => Renewal::IfEmpty,
        _ => Renewal::Never,
    }
}

impl FromRequestParts<Arc<App>> for PageRequest {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let Ok(OriginalUri(uri)) = OriginalUri::from_request_parts(parts, app).await;
        let is_json = api::wants_json(uri.path());
        let token = token_in(&parts.headers).filter(|_| is_json);
        let viewer = match token {
            Some(token) => Viewer::of_token(app, token).await,
            None => Viewer::of_session(app, &parts.headers, renewal(&uri)).await,
        };
        let Some(viewer) = viewer.map_err(|error| Unavailable(error).into_response())? else {
            return Err(match token {
                Some(_) => {
                    api::refusal(StatusCode::UNAUTHORIZED, "GitHub does not take this as a personal access token")
                }
                None if is_json => {
                    api::refusal(StatusCode::UNAUTHORIZED, "sign in first, or send a personal access token")
                }
                None => invitation(app, uri.path_and_query().map_or("/", |path| path.as_str())),
            });
        };
        let request = Self { app: app.clone(), viewer, query: Parameters::default(), uri };
        match Query::try_from_uri(&request.uri) {
            Ok(Query(query)) => Ok(Self { query, ..request }),
            Err(fault) => Err(request.refuse(StatusCode::BAD_REQUEST, "Not a valid address", &fault.body_text())),
        }
    }
}

impl PageRequest {
    pub fn is_json(&self) -> bool {
        api::wants_json(self.uri.path())
    }

    /// Answers with the data in the form that was asked for.
    pub fn show<T, J: Serialize>(
        &self,
        title: &str,
        data: T,
        json: impl FnOnce(T) -> J,
        page: impl FnOnce(&T) -> Markup,
    ) -> Answer {
        if self.is_json() {
            return Ok(Json(json(data)).into_response());
        }
        let main = html! { (page(&data)) footer { a href={ (api::API) (self.link(self.page_number())) } { "This page as JSON" } } };
        Ok(self.framed(title, &main).into_response())
    }

    fn framed(&self, title: &str, main: &Markup) -> Markup {
        let bar = html! {
            form.account method="post" action="/auth/logout" { span { (self.viewer.login) } button.link { "Sign out" } }
        };
        document(title, &bar, main)
    }

    fn refuse(&self, status: StatusCode, title: &str, text: &str) -> Response {
        if self.is_json() {
            return api::refusal(status, text);
        }
        let main =
            html! { section.card.narrow { h1 { (title) } p { (text) } a.button href="/" { "Go to the start" } } };
        (status, self.framed(title, &main)).into_response()
    }

    /// The answer is the same for what does not exist and for what the viewer may not read.
    pub fn not_found(&self) -> Response {
        let text = "There is nothing here that you can read. Old reviews are deleted, and new access on GitHub takes up to five minutes to show.";
        self.refuse(StatusCode::NOT_FOUND, "Not found", text)
    }

    fn page_number(&self) -> i64 {
        self.query.page.map_or(1, NonZeroU32::get).into()
    }

    /// It has one row more than the page, which tells whether another follows.
    pub fn window(&self) -> Window {
        let size = i64::from(self.query.per_page.map_or(USUAL_PAGE, NonZeroU32::get).min(LARGEST_PAGE));
        Window { offset: (self.page_number() - 1) * size, limit: size + 1 }
    }

    /// `items` are the rows of `window`.
    pub fn page<T>(&self, mut items: Vec<T>) -> Page<T> {
        let (number, size) = (self.page_number(), self.window().limit as usize - 1);
        let next = (items.len() > size).then(|| self.link(number + 1));
        items.truncate(size);
        Page { items, next, previous: (number > 1).then(|| self.link(number - 1)) }
    }

    fn link(&self, page: i64) -> String {
        let kept = url::form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
        let kept = kept
            .filter(|(name, _)| name != "page")
            .map(|(name, value)| format!("{}={}", escaped(&name), escaped(&value)));
        let pairs: Vec<_> = kept.chain((page > 1).then(|| format!("page={page}"))).collect();
        format!("{}{}{}", self.uri.path(), if pairs.is_empty() { "" } else { "?" }, pairs.join("&"))
    }
}
