//! The pages. Each answers with its data as JSON under `/api`, and neither form answers a stranger.

mod conceal;
mod environments;
mod exports;
mod findings;
mod graph;
mod indexing;
mod organization;
mod parts;
mod repository;
mod request;
mod review;
mod takers;
mod timeline;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use super::api::API;
use super::{auth, html};
use crate::service::app::App;
use request::PageRequest;

pub fn router(app: Arc<App>) -> Router {
    let pages = Router::new()
        .route("/orgs", get(organization::all))
        .route("/orgs/{org}/exports", get(exports::list))
        .route("/orgs/{org}/export", get(exports::one))
        .route("/orgs/{org}/graph", get(graph::show))
        .route("/orgs/{org}/repositories", get(organization::repositories))
        .route("/repos/{owner}/{name}/reviews", get(repository::reviews))
        .route("/repos/{owner}/{name}/findings", get(repository::findings))
        .route("/reviews/{id}", get(review::show));
    let router = Router::new()
        .nest(API, pages.clone())
        .merge(pages)
        .merge(auth::routes())
        .route("/", get(organization::home))
        .route("/install", get(organization::install))
        .merge(html::assets())
        .fallback(async |request: PageRequest| request.not_found());
    html::guarded(router.with_state(app))
}
