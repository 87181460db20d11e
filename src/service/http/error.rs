//! What a request answers when the service itself fails.

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::service::github;

/// The log gets the cause, and the client does not.
pub struct Unavailable(pub anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Unavailable {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

/// What a person may be told of a failure. It travels with the response to `html::guarded`, which makes a page of it.
#[derive(Clone)]
pub struct Failure {
    pub title: &'static str,
    pub explanation: String,
}

impl Failure {
    pub fn of(error: &anyhow::Error) -> Self {
        let (title, explanation) = match error.downcast_ref() {
            Some(github::Error::Limited(until)) => (
                "GitHub asks for a pause",
                format!("GitHub's rate limit holds until {}. Try again then.", until.format("%H:%M UTC")),
            ),
            Some(_) => (
                "GitHub did not answer",
                "This needs an answer from GitHub, which failed or could not be reached. Try again in a moment.".into(),
            ),
            None => ("The service has a fault", "Its log says what went wrong. Try again in a moment.".into()),
        };
        Self { title, explanation }
    }
}

impl IntoResponse for Unavailable {
    fn into_response(self) -> Response {
        tracing::error!(error = format!("{:#}", self.0), "a request failed");
        let text = "the service is unavailable; its log says why\n";
        (StatusCode::SERVICE_UNAVAILABLE, Extension(Failure::of(&self.0)), text).into_response()
    }
}
