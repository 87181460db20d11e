//! Signing in through the App's OAuth, and what the person who did may read.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::TimeDelta;
use maud::html;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::error::Unavailable;
use super::html::{notice, sentence};
use crate::service::app::App;
use crate::service::github::site::Person;
use crate::service::github::{Error, escaped};
use crate::service::ids::RepositoryId;
use crate::service::model::Repository;
use crate::service::secret;
use crate::service::store::sessions::{ResumedSession, Session};

/// Someone who loses a repository on GitHub may still see it here for this long.
const ACCESS_FRESH: TimeDelta = TimeDelta::minutes(5);
/// A session lasts as long as the token that GitHub gives.
const SESSION: Cookie = Cookie { name: "stackseam_session", life: TimeDelta::hours(8) };
/// This cookie proves that the browser that comes back from GitHub is the one that began the sign-in. It holds the
/// OAuth state, a dot, and the page to return to.
const ATTEMPT: Cookie = Cookie { name: "stackseam_sign_in", life: TimeDelta::minutes(15) };

struct Cookie {
    name: &'static str,
    life: TimeDelta,
}

impl Cookie {
    /// Returns the name and the extra attribute. With the prefix, a neighbouring subdomain cannot plant the cookie.
    fn form(&self, app: &App) -> (String, &'static str) {
        match &app.settings.public_url {
            Some(url) if url.starts_with("https:") => (format!("__Host-{}", self.name), "; Secure"),
            _ => (self.name.to_owned(), ""),
        }
    }

    fn read<'a>(&self, app: &App, headers: &'a HeaderMap) -> Option<&'a str> {
        let name = self.form(app).0;
        let lines = headers.get_all(header::COOKIE).iter().map(|line| line.as_bytes());
        let mut pairs = lines.flat_map(|line| line.split(|byte| *byte == b';')).flat_map(str::from_utf8);
        pairs.find_map(|pair| pair.trim().strip_prefix(&name)?.strip_prefix('='))
    }

    /// Without a value, it is removed.
    fn write(&self, app: &App, value: Option<&str>) -> (HeaderName, String) {
        let (name, secure) = self.form(app);
        let (value, seconds) = value.map_or(("", 0), |value| (value, self.life.num_seconds()));
        (header::SET_COOKIE, format!("{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}"))
    }
}

/// Someone who is signed in.
pub struct Viewer {
    pub login: String,
    /// GitHub lists the person as having access to these, and the App has access to them too.
    pub repositories: Vec<RepositoryId>,
    person: Person,
}

impl Viewer {
    pub async fn of(app: &App, headers: &HeaderMap) -> Result<Option<Self>> {
        let Some(cookie) = SESSION.read(app, headers) else { return Ok(None) };
        let hash = secret::hash(cookie);
        let Some(ResumedSession { session, stale }) = app.store.session(&hash, ACCESS_FRESH).await? else {
            return Ok(None);
        };
        let Some(token) = secret::decrypt(cookie, &session.token) else { return Ok(None) };
        let person = app.site.person(String::from_utf8(token)?.into())?;
        let mut repositories = session.repositories;
        if stale {
            repositories = match person.repositories().await {
                // The person withdrew the App's authorization.
                Err(error) if error.is(401) => return app.store.end_session(&hash).await.map(|()| None),
                listed => listed?,
            };
            app.store.refresh_session(&hash, &repositories).await?;
        }
        let repositories = app.store.shown_repositories(&repositories).await?;
        Ok(Some(Self { login: session.login, repositories, person }))
    }

    pub async fn can_read(&self, repository: &Repository) -> Result<bool> {
        if self.repositories.contains(&repository.id) {
            return Ok(true);
        }
        match self.person.can_read(repository).await {
            Err(error) if error.is(401) => Ok(false),
            answer => Ok(answer?),
        }
    }
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/auth/login", get(login))
        .route("/auth/callback", get(callback))
        .route("/auth/logout", post(logout))
}

/// A stranger sees this in place of any page, whether or not there is one.
pub fn invitation(app: &App, next: &str) -> Response {
    if app.settings.oauth.is_none() {
        let text = "Whoever runs this service can turn it on by setting `GITHUB_CLIENT_ID` and `GITHUB_CLIENT_SECRET`.";
        return notice(StatusCode::UNAUTHORIZED, "Sign-in is not set up", &html! { p { (sentence(text)) } });
    }
    let body = html! {
        p { "These pages show reviews and exports of the repositories that you can read on GitHub." }
        (sign_in_button(app, next))
    };
    notice(StatusCode::UNAUTHORIZED, "Sign in", &body)
}

/// It leads through the public address, since that is where GitHub sends the browser back to, cookie and all.
fn sign_in_button(app: &App, next: &str) -> maud::Markup {
    let origin = app.settings.public_url.as_deref().unwrap_or_default();
    html! { a.button href={ (origin) "/auth/login?next=" (escaped(next)) } { "Sign in with GitHub" } }
}

/// Returns the path if it stays on this site, and else the first page.
fn local(path: &str) -> &str {
    let is_plain = path.len() <= 2000 && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && path.starts_with('/') && !path.starts_with("//") { path } else { "/" }
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Parameters {
    next: String,
    code: String,
    state: String,
}

async fn login(State(app): State<Arc<App>>, Query(query): Query<Parameters>) -> Result<Response, Unavailable> {
    let Some(client) = &app.settings.oauth else { return Ok(invitation(&app, "/")) };
    let state = secret::token()?;
    let attempt = format!("{state}.{}", BASE64_URL_SAFE_NO_PAD.encode(local(&query.next)));
    let callback = app.settings.public_url.as_ref().map(|url| format!("{url}/auth/callback"));
    let onward = Redirect::to(&app.site.sign_in_url(client, callback.as_deref(), &state));
    Ok(([ATTEMPT.write(&app, Some(&attempt))], onward).into_response())
}

async fn callback(
    State(app): State<Arc<App>>,
    Query(query): Query<Parameters>,
    headers: HeaderMap,
) -> Result<Response, Unavailable> {
    let Some(client) = &app.settings.oauth else { return Ok(invitation(&app, "/")) };
    let failed = |why: &str, next: &str| {
        Ok(notice(StatusCode::FORBIDDEN, "You are not signed in", &html! { p { (why) } (sign_in_button(&app, next)) }))
    };
    let attempt = ATTEMPT.read(&app, &headers).and_then(|cookie| cookie.split_once('.'));
    let Some((_, next)) = attempt.filter(|(state, _)| secret::hash(state) == secret::hash(&query.state)) else {
        return failed("This sign-in did not start in this browser, or it took too long.", "/");
    };
    let next = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(next).unwrap_or_default()).unwrap_or_default();
    let next = local(&next);
    if query.code.is_empty() {
        return failed("The sign-in was cancelled on GitHub.", next);
    }
    let token = match app.site.user_token(client, &query.code).await {
        Err(error @ Error::Refused { .. }) => {
            tracing::warn!(%error, "a sign-in failed");
            return failed(&format!("{error}."), next);
        }
        token => token?,
    };
    let (person, cookie) = (app.site.person(token.clone())?, secret::token()?);
    let session = Session {
        login: person.login().await?,
        repositories: person.repositories().await?,
        token: secret::encrypt(&cookie, token.expose_secret().as_bytes())?,
    };
    app.store.start_session(&secret::hash(&cookie), &session, SESSION.life).await?;
    let cookies = AppendHeaders([SESSION.write(&app, Some(&cookie)), ATTEMPT.write(&app, None)]);
    Ok((cookies, Redirect::to(next)).into_response())
}

/// Another site's form arrives without the cookie, and so ends nothing.
async fn logout(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, Unavailable> {
    let Some(cookie) = SESSION.read(&app, &headers) else { return Ok(Redirect::to("/").into_response()) };
    app.store.end_session(&secret::hash(cookie)).await?;
    Ok(([SESSION.write(&app, None)], Redirect::to("/")).into_response())
}

#[cfg(test)]
mod tests {
    use super::local;

    #[test]
    fn a_sign_in_returns_only_to_this_site() {
        assert_eq!(local("/reviews/7?page=2"), "/reviews/7?page=2");
        for path in ["", "https://evil.example", "//evil.example", "/\\evil.example", "/\t/evil.example", "/a\r\nb"] {
            assert_eq!(local(path), "/", "{path:?}");
        }
    }
}
