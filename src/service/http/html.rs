//! What every page shares: its frame, its headers, and how users' text is shown.

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::{DOCTYPE, Markup, html};

use super::api;
use super::error::Failure;
use crate::analysis::text::printable;

/// Only the service's own script runs, and nothing loads from elsewhere. A page adds where its forms may go.
pub const POLICY: &str =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'";

const STYLESHEET: &str = "/style.css";
const SCRIPT: &str = "/pages.js";

/// The files that every page loads.
pub fn assets<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let file =
        |kind, text: &'static str| get(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=600")], text));
    Router::new()
        .route(STYLESHEET, file("text/css; charset=utf-8", include_str!("style.css")))
        .route(SCRIPT, file("text/javascript; charset=utf-8", include_str!("pages.js")))
}

/// Makes a page of a failure, and adds the protective headers that a response has not set for itself.
pub fn guarded(router: Router) -> Router {
    router.layer(from_fn(async |request: Request, next: Next| {
        let (is_json, is_get) = (api::wants_json(request.uri().path()), request.method() == Method::GET);
        let mut response = next.run(request).await;
        match response.extensions().get::<Failure>() {
            Some(failure) if is_json => response = api::refusal(response.status(), &failure.explanation),
            Some(failure) => {
                // An empty address is that of the page itself.
                let body =
                    html! { p { (failure.explanation) } a.button href=(if is_get { "" } else { "/" }) { "Try again" } };
                response = notice(response.status(), failure.title, &body);
            }
            None => {}
        }
        let policy = format!("{POLICY}; form-action 'self'");
        let usual: [(HeaderName, &str); 4] = [
            (header::CONTENT_SECURITY_POLICY, &policy),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // Addresses here hold setup tokens and the names of private repositories.
            (header::REFERRER_POLICY, "no-referrer"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        for (name, value) in
            usual.into_iter().filter_map(|(name, value)| Some((name, HeaderValue::from_str(value).ok()?)))
        {
            response.headers_mut().entry(name).or_insert(value);
        }
        response
    }))
}

/// `bar` follows the product's name at the top.
pub fn document(title: &str, bar: &Markup, main: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (printable(title)) " · stackseam" }
                link rel="stylesheet" href=(STYLESHEET);
                script type="module" src=(SCRIPT) {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.bar { a.brand href="/" { "stack" span { "seam" } } (bar) }
                main #main tabindex="-1" { (main) }
            }
        }
    }
}

/// Makes a page that says one thing.
pub fn notice(status: StatusCode, title: &str, body: &Markup) -> Response {
    (status, document(title, &html! {}, &html! { section.card.narrow { h1 { (title) } (body) } })).into_response()
}

/// Shows a name that someone else chose.
pub fn code(text: &str) -> Markup {
    html! { code { (printable(text)) } }
}

/// Shows one of our sentences, in which users' text stands between backticks.
pub fn sentence(text: &str) -> Markup {
    html! { @for (at, part) in text.split('`').enumerate() { @if at % 2 == 1 { (code(part)) } @else { (printable(part)) } } }
}
