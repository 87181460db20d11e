//! What a request answers when the service itself fails.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

/// The log gets the cause, and the client does not.
pub struct Unavailable(pub anyhow::Error);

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
