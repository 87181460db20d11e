//! What the routes share: a page of a list, and a refusal.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

/// With this before its path, a page answers with its data as JSON.
pub const API: &str = "/api";

pub fn wants_json(path: &str) -> bool {
    path.strip_prefix(API).is_some_and(|rest| rest.starts_with('/'))
}

#[derive(Serialize)]
struct Refusal<'a> {
    error: &'a str,
}

pub fn refusal(status: StatusCode, text: &str) -> Response {
    (status, Json(Refusal { error: text })).into_response()
}

#[derive(Serialize)]
pub struct List<T> {
    pub items: Vec<T>,
    /// This is the path and query of the next page.
    pub next: Option<String>,
}

pub fn all<Row, T: From<Row>>(rows: Vec<Row>) -> Vec<T> {
    rows.into_iter().map(T::from).collect()
}
