//! The step after GitHub has made the App: the service fetches its credentials.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;

use super::state::Setup;
use crate::service::http::error::Unavailable;
use crate::service::http::html::{notice, sentence};
use crate::service::registration::Registration;
use crate::service::secret;
use crate::service::store::registration::Ticket;

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Callback {
    code: String,
    state: String,
}

pub async fn finish(
    State(setup): State<Arc<Setup>>,
    Query(callback): Query<Callback>,
) -> Result<Response, Unavailable> {
    let Some(Ticket::State { public_url, organization }) = setup.store.ticket(&secret::hash(&callback.state)).await?
    else {
        let body = html! {
            p { "This registration began more than a day ago, or not at this service." }
            (begin_anew(&html! { "under its owner's Settings, Developer settings" }))
        };
        return Ok(notice(StatusCode::FORBIDDEN, "The App was not taken over", &body));
    };
    // GitHub tells the credentials once, so they are stored even if the browser leaves meanwhile.
    Ok(tokio::spawn(async move { register(&setup, &callback.code, public_url, organization.as_deref()).await })
        .await??)
}

/// GitHub has made an App by now, whose key nobody has and whose name stays taken.
fn begin_anew(where_it_is: &Markup) -> Markup {
    html! {
        ol {
            li { "Delete the App that you have just made. It is on GitHub, " (where_it_is) "." }
            li { (sentence("Open the setup link again. If it no longer holds, `stackseam serve` prints a new one when it starts.")) }
        }
    }
}

async fn register(setup: &Setup, code: &str, public_url: String, organization: Option<&str>) -> Result<Response> {
    let among_apps = html! { "among " a href=(setup.site.apps_url(organization)) { "its owner's Apps" } };
    let app = match setup.site.convert_manifest(code).await {
        Ok(app) => app,
        Err(error) if error.is(404) || error.is(422) => {
            let body = html! {
                p { "GitHub hands over an App's credentials only once, and only within an hour. (" (error) ".)" }
                (begin_anew(&among_apps))
            };
            return Ok(notice(StatusCode::BAD_GATEWAY, "It is too late to take over this App", &body));
        }
        Err(error) => {
            let body = html! {
                p { (error) "." }
                a.button href="" { "Try again" }
                p { "If that keeps failing:" }
                (begin_anew(&among_apps))
            };
            return Ok(notice(StatusCode::BAD_GATEWAY, "GitHub gave no credentials", &body));
        }
    };
    let registration = Registration { app, public_url };
    registration.credentials()?;
    if !setup.store.register(&registration.stored_form(setup.encryption_key.as_ref())?).await? {
        let body = html! { p { "Another App was registered with this service just now. Delete the one that you made. It is " (among_apps) "." } };
        return Ok(notice(StatusCode::CONFLICT, "Already set up", &body));
    }
    tracing::info!(app = registration.app.id, "registered the App");
    Ok(Redirect::to(&format!("{}/installations/new", registration.app.html_url)).into_response())
}
