//! Requests through octocrab, with what it leaves to its callers: statuses, rate limits, retries and paging.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, Method, Request, Response, StatusCode, Uri, header};
use chrono::{DateTime, TimeDelta, Utc};
use octocrab::Octocrab;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::analysis::text::shortened;
use crate::service::ids::InstallationId;
use crate::service::metrics::Metrics;
use crate::service::model::Time;

const ANSWER_BYTES: usize = 64 << 20;
/// A read is tried again after each of these pauses. A write is left to its job, which first looks whether it took effect.
const READ_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub type Result<T> = std::result::Result<T, Error>;

/// None of these holds a token or a signed URL.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("GitHub's rate limit holds until {0}")]
    Limited(Time),
    /// GitHub answers so for an installation that was removed, and also for an App id that it does not know.
    #[error("GitHub answered 404 to the request for a token")]
    NoToken,
    #[error("the installation is suspended")]
    Suspended,
    #[error("GitHub answered {status} to {request}: {message}")]
    Refused { status: StatusCode, request: String, message: String },
    #[error("the exchange with GitHub failed: {0}")]
    Transport(String),
}

impl Error {
    pub fn is(&self, code: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if status.as_u16() == code)
    }

    /// Whether the token lacks a permission. Only the message tells this 403 from any other.
    pub fn lacks_permission(&self) -> bool {
        self.is(403)
            && matches!(self, Self::Refused { message, .. } if message.contains("not accessible by integration"))
    }

    /// Whether GitHub could not be reached, or failed by a fault of its own.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Transport(_)) || matches!(self, Self::Refused { status, .. } if status.is_server_error())
    }

    /// Names the innermost cause only: octocrab's own messages carry backtraces.
    pub(super) fn transport(error: &(dyn std::error::Error + 'static)) -> Self {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
        Self::Transport(cause.lines().next().unwrap_or_default().to_owned())
    }
}

pub fn is_status(error: &anyhow::Error, code: u16) -> bool {
    error.downcast_ref::<Error>().is_some_and(|error| error.is(code))
}

pub fn is_not_found(error: &anyhow::Error) -> bool {
    is_status(error, 404)
}

impl From<octocrab::Error> for Error {
    fn from(error: octocrab::Error) -> Self {
        // The one request that octocrab makes and judges by itself is that for an installation's token.
        let octocrab::Error::GitHub { source, .. } = error else { return Self::transport(&error) };
        let headers = source.headers.clone().unwrap_or_default();
        match source.status_code {
            StatusCode::NOT_FOUND => Self::NoToken,
            // GitHub has no code for a suspension, and tells it from other refusals only in the message.
            StatusCode::FORBIDDEN if source.message.contains("suspended") => Self::Suspended,
            status => {
                refusal(status, &headers, "the request for a token".to_owned(), &json!({ "message": source.message }))
            }
        }
    }
}

fn number(headers: &HeaderMap, name: &str) -> Option<i64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// GitHub also throttles with a 422. Each of its `errors` is a sentence, or an object with a code and a message.
fn says_too_quick(answer: &Value) -> bool {
    answer["errors"].as_array().into_iter().flatten().chain([answer]).any(|error| {
        let message = error.as_str().or(error["message"].as_str()).unwrap_or_default();
        error["code"] == "abuse" || message.contains("submitted too quickly")
    })
}

fn refusal(status: StatusCode, headers: &HeaderMap, request: String, answer: &Value) -> Error {
    let message = shortened(answer["message"].as_str().unwrap_or("no reason given"), 300);
    let is_too_quick = status == StatusCode::UNPROCESSABLE_ENTITY && says_too_quick(answer);
    let wait = match (number(headers, "retry-after"), number(headers, "x-ratelimit-remaining")) {
        _ if !matches!(status.as_u16(), 403 | 429) && !is_too_quick => None,
        (Some(seconds), _) => Some(seconds),
        (_, Some(0)) => Some(number(headers, "x-ratelimit-reset").map_or(60, |reset| reset - Utc::now().timestamp())),
        // A secondary rate limit may come with neither header, and GitHub then asks for a wait of a minute.
        _ => (status == StatusCode::TOO_MANY_REQUESTS || is_too_quick || message.contains("rate limit")).then_some(60),
    };
    match wait {
        Some(seconds) => Error::Limited(Utc::now() + TimeDelta::seconds(seconds.clamp(1, 3600) + 1)),
        None => Error::Refused { status, request, message },
    }
}

/// Turns the statuses that mean "there is none" into `None`.
pub(super) fn optional<T>(outcome: Result<T>, absent: &[u16]) -> Result<Option<T>> {
    match outcome {
        Err(error) if absent.iter().any(|&code| error.is(code)) => Ok(None),
        other => other.map(Some),
    }
}

pub struct Client {
    octocrab: Octocrab,
    installation: Option<InstallationId>,
    /// A rate limit holds until this Unix time. It stops this instance's running jobs; the store tells other instances.
    paused_until: AtomicI64,
    metrics: Arc<Metrics>,
}

impl Client {
    pub(super) fn new(octocrab: Octocrab, installation: Option<InstallationId>, metrics: Arc<Metrics>) -> Self {
        Self { octocrab, installation, paused_until: AtomicI64::new(0), metrics }
    }

    pub(super) fn for_installation(&self, id: InstallationId) -> Result<Self> {
        Ok(Self::new(self.octocrab.installation((id.0 as u64).into())?, Some(id), self.metrics.clone()))
    }

    /// Sends one request, and turns any answer but a success into an error.
    pub(super) async fn send(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Response<Body>> {
        let paused = DateTime::from_timestamp(self.paused_until.load(Ordering::Relaxed), 0);
        if let Some(until) = paused.filter(|until| *until > Utc::now()) {
            return Err(Error::Limited(until));
        }
        let line = format!("{method} {}", route.split('?').next().unwrap_or(route));
        let request =
            Request::builder().method(method).uri(route).header(header::ACCEPT, "application/vnd.github+json");
        let response = self.octocrab.execute(self.octocrab.build_request(request, body)?).await;
        self.metrics.request(response.as_ref().map(Response::status).as_ref().map_or("none", StatusCode::as_str));
        let response = response?.map(Body::new);
        tracing::debug!(request = line, status = response.status().as_u16(), "called GitHub");
        if let Some((installation, left)) = self.installation.zip(number(response.headers(), "x-ratelimit-remaining")) {
            self.metrics.quota(installation, left);
        }
        if response.status().is_success() {
            return Ok(response);
        }
        // Only a JSON message is repeated: blob storage echoes parts of the signed URL in its XML.
        let (head, body) = response.into_parts();
        let answer: Value = parse(body).await.unwrap_or_default();
        let error = refusal(head.status, &head.headers, line, &answer);
        if let Error::Limited(until) = error {
            self.paused_until.fetch_max(until.timestamp(), Ordering::Relaxed);
        }
        Err(error)
    }

    pub(super) async fn open(&self, route: &str) -> Result<Response<Body>> {
        for pause in READ_PAUSES {
            match self.send(Method::GET, route, None).await {
                Err(error) if error.is_outage() => tokio::time::sleep(pause).await,
                outcome => return outcome,
            }
        }
        self.send(Method::GET, route, None).await
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        parse(self.open(route).await?.into_body()).await
    }

    pub(super) async fn write<T: DeserializeOwned>(&self, method: Method, route: &str, body: &Value) -> Result<T> {
        parse(self.send(method, route, Some(body)).await?.into_body()).await
    }

    /// Follows a list's pages while `more` says so of the items so far. `items` unwraps a page.
    pub(super) async fn pages<P: DeserializeOwned, T>(
        &self,
        route: &str,
        items: impl Fn(P) -> Vec<T>,
        more: impl Fn(&[T]) -> bool,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let mut next = Some(format!("{route}{}per_page=100", if route.contains('?') { '&' } else { '?' }));
        while let Some(route) = next {
            let (head, body) = self.open(&route).await?.into_parts();
            all.extend(items(parse(body).await?));
            next = next_page(&head.headers).filter(|_| more(&all));
        }
        Ok(all)
    }

    /// Returns every item of a list that comes as a plain array.
    pub(super) async fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        self.pages(route, |page: Vec<T>| page, |_| true).await
    }
}

async fn parse<T: DeserializeOwned>(body: Body) -> Result<T> {
    let bytes = axum::body::to_bytes(body, ANSWER_BYTES).await.map_err(|error| Error::transport(&error))?;
    serde_json::from_slice(&bytes).map_err(|error| Error::Transport(format!("the answer is not as expected: {error}")))
}

/// Only the link's path is taken, so that the token goes to no other host.
fn next_page(headers: &HeaderMap) -> Option<String> {
    let link = headers.get(header::LINK)?.to_str().ok()?.split('<').find(|link| link.contains("rel=\"next\""))?;
    Some(link.split_once('>')?.0.parse::<Uri>().ok()?.path_and_query()?.to_string())
}
