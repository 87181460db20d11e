//! Verifies a delivery, stores what it asks for, and only then answers.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use octocrab::models::webhook_events::verify_signature;
use secrecy::ExposeSecret;

use super::error::Unavailable;
use super::events;
use crate::service::app::App;

pub async fn receive(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, String), Unavailable> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if verify_signature(header("x-hub-signature-256"), app.credentials.webhook_secret.expose_secret(), &body).is_err() {
        app.metrics.webhook("refused");
        return Ok((StatusCode::UNAUTHORIZED, "the signature does not match the webhook secret\n".to_owned()));
    }
    let (name, delivery) = (header("x-github-event"), header("x-github-delivery"));
    let event = match events::parse(name, &body) {
        Ok(Some(event)) => event,
        Ok(None) => {
            app.metrics.webhook("ignored");
            return Ok((StatusCode::OK, "ignored\n".to_owned()));
        }
        // Sending it again would not help, so it is not answered as a failure. GitHub's delivery log shows the text.
        Err(error) => {
            app.metrics.webhook("unreadable");
            tracing::warn!(event = name, delivery, %error, "a webhook's payload is not as expected");
            return Ok((StatusCode::OK, format!("ignored, since the payload is not as expected: {error}\n")));
        }
    };
    events::record(&app.store, event).await.inspect_err(|_| app.metrics.webhook("failed"))?;
    app.metrics.webhook("accepted");
    tracing::debug!(event = name, delivery, "accepted a webhook");
    Ok((StatusCode::ACCEPTED, "accepted\n".to_owned()))
}
