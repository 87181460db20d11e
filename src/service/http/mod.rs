//! The routes.

mod auth;
mod events;
mod html;
mod pages;
pub mod setup;
mod webhook;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use secrecy::ExposeSecret;

use super::App;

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

/// The service's own failure. The log gets the cause, and the client does not.
struct Unavailable(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Unavailable {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Unavailable {
    fn into_response(self) -> Response {
        tracing::error!(error = format!("{:#}", self.0), "a request failed");
        (StatusCode::SERVICE_UNAVAILABLE, "the service is unavailable; its log says why\n").into_response()
    }
}

async fn ready(State(app): State<Arc<App>>) -> Result<&'static str, Unavailable> {
    app.store.ping().await?;
    Ok("ready\n")
}

async fn metrics(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, Unavailable> {
    let Some(token) = &app.settings.metrics_token else { return Ok(StatusCode::NOT_FOUND.into_response()) };
    let given = headers.get(header::AUTHORIZATION).and_then(|it| it.as_bytes().strip_prefix(b"Bearer "));
    if aws_lc_rs::constant_time::verify_slices_are_equal(given.unwrap_or_default(), token.expose_secret().as_bytes())
        .is_err()
    {
        return Ok((StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response());
    }
    let (jobs, age) = app.store.backlog().await?;
    let format = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((format, app.metrics.encode(jobs, age)?).into_response())
}
