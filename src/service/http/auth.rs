//! Signing in through the App's OAuth.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use maud::html;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::cookie::Cookie;
use super::error::{Failure, Unavailable};
use super::html::{notice, sentence};
use super::viewer::installed_for;
use crate::service::app::App;
use crate::service::github::{Error, escaped};
use crate::service::secret;
use crate::service::settings::OAuthClient;
use crate::service::store::sessions::Session;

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
    Ok(([Cookie::attempt(&state).write(&app, Some(&attempt))], onward).into_response())
}

async fn callback(
    State(app): State<Arc<App>>,
    Query(query): Query<Parameters>,
    headers: HeaderMap,
) -> Result<Response, Unavailable> {
    let Some(client) = &app.settings.oauth else { return Ok(invitation(&app, "/")) };
    let failed = |status, why: &str, next: &str| {
        Ok(notice(status, "You are not signed in", &html! { p { (why) } (sign_in_button(&app, next)) }))
    };
    let attempt = Cookie::attempt(&query.state);
    let begun = attempt.read(&app, &headers).and_then(|cookie| cookie.split_once('.'));
    let Some((_, next)) = begun.filter(|(state, _)| secret::hash(state) == secret::hash(&query.state)) else {
        return failed(StatusCode::FORBIDDEN, "This sign-in did not start in this browser, or it took too long.", "/");
    };
    let next = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(next).unwrap_or_default()).unwrap_or_default();
    let next = local(&next);
    if query.code.is_empty() {
        return failed(StatusCode::FORBIDDEN, "The sign-in was cancelled on GitHub.", next);
    }
    // A code works only once, so after any failure the way on is another sign-in.
    let error = match start_session(&app, client, &query.code).await {
        Ok(cookie) => {
            let cookies = AppendHeaders([Cookie::session().write(&app, Some(&cookie)), attempt.write(&app, None)]);
            return Ok((cookies, Redirect::to(next)).into_response());
        }
        Err(error) => error,
    };
    tracing::warn!(error = format!("{error:#}"), "a sign-in failed");
    match error.downcast_ref() {
        Some(refusal @ Error::Refused { .. }) if !refusal.is_outage() => {
            failed(StatusCode::FORBIDDEN, &format!("{refusal}."), next)
        }
        _ => failed(StatusCode::SERVICE_UNAVAILABLE, &Failure::of(&error).explanation, next),
    }
}

/// Returns the value of the session's cookie.
async fn start_session(app: &App, client: &OAuthClient, code: &str) -> Result<String> {
    let token = app.site.user_token(client, code).await?;
    let (person, cookie) = (app.site.person(token.clone())?, secret::token()?);
    let session = Session {
        login: person.login().await?,
        repositories: installed_for(app, &person).await?,
        token: secret::encrypt(&cookie, token.expose_secret().as_bytes())?,
    };
    app.store.start_session(&secret::hash(&cookie), &session, Cookie::session().life).await?;
    Ok(cookie)
}

/// Another site's form arrives without the cookie, and so ends nothing.
async fn logout(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, Unavailable> {
    let Some(cookie) = Cookie::session().read(&app, &headers) else { return Ok(Redirect::to("/").into_response()) };
    app.store.end_session(&secret::hash(cookie)).await?;
    Ok(([Cookie::session().write(&app, None)], Redirect::to("/")).into_response())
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
