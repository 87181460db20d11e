//! The routes, and the small ones for health and metrics.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use secrecy::ExposeSecret;

use super::error::Unavailable;
use super::{pages, setup, webhook};
use crate::service::app::App;

/// GitHub sends no larger payload.
const WEBHOOK_BYTES: usize = 25 << 20;

pub fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/webhook", post(webhook::receive).layer(DefaultBodyLimit::max(WEBHOOK_BYTES)))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(app.clone())
        .merge(setup::closed())
        .merge(pages::router(app))
}

async fn ready(State(app): State<Arc<App>>) -> Result<&'static str, Unavailable> {
    app.store.ping().await?;
    Ok("ready\n")
}

async fn metrics(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, Unavailable> {
    let Some(token) = &app.settings.metrics_token else { return Ok(StatusCode::NOT_FOUND.into_response()) };
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    if aws_lc_rs::constant_time::verify_slices_are_equal(given.unwrap_or_default(), token.expose_secret().as_bytes())
        .is_err()
    {
        return Ok((StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response());
    }
    let backlog = app.store.backlog().await?;
    let format = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((format, app.metrics.encode(backlog.jobs, backlog.oldest_seconds)?).into_response())
}
