//! Until the App has credentials, the service offers only this: a page that registers it through GitHub's manifest flow.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Router};
use chrono::TimeDelta;
use maud::{Markup, html};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use url::{Host, Url};

use super::error::Unavailable;
use super::html::{self, POLICY, STYLESHEET, notice, sentence};
use crate::service::github::site::Site;
use crate::service::metrics::Metrics;
use crate::service::registration::{Deployments, Registration, manifest};
use crate::service::secret;
use crate::service::settings::Settings;
use crate::service::shutdown::Shutdown;
use crate::service::store::Store;
use crate::service::store::registration::Ticket;

const LINK_LIFE: TimeDelta = TimeDelta::hours(24);
/// GitHub allows an hour for the manifest flow.
const STATE_LIFE: TimeDelta = TimeDelta::hours(1);
/// GitHub takes no longer name for an App.
const LONGEST_NAME: usize = 34;
/// An instance notices this soon that the App was registered, through itself or another.
const POLL: Duration = Duration::from_millis(250);

struct Setup {
    store: Store,
    site: Site,
    public_url: Option<String>,
    encryption_key: Option<secrecy::SecretString>,
}

/// Gives the settings their credentials, serving the setup page for as long as there are none. It hands the listener
/// back, or nothing if the process is asked to stop first.
pub async fn complete(
    settings: &mut Settings,
    mut listener: TcpListener,
    store: &Store,
    shutdown: &Shutdown,
) -> Result<Option<TcpListener>> {
    if settings.credentials.is_some() {
        return Ok(Some(listener));
    }
    if store.registration().await?.is_none() {
        // Both servers accept from one socket, so that no request is refused between them.
        let socket = listener.into_std()?;
        let _serving = serve(settings, TcpListener::from_std(socket.try_clone()?)?, store).await?;
        while !store.registration().await.is_ok_and(|stored| stored.is_some()) {
            tokio::select! { () = tokio::time::sleep(POLL) => {}, () = shutdown.clone().requested() => return Ok(None) }
        }
        listener = TcpListener::from_std(socket)?;
    }
    if let Some((registration, encrypted)) = Registration::load(store, settings).await? {
        let renewed = registration.stored_form(settings.encryption_key.as_ref())?;
        if renewed.encrypted && !encrypted {
            store.encrypt_registration(&renewed.content).await?;
        }
        registration.apply(settings)?;
    }
    Ok(Some(listener))
}

/// Prints the link, and serves until the result is dropped.
async fn serve(settings: &Settings, listener: TcpListener, store: &Store) -> Result<oneshot::Sender<()>> {
    let (token, address) = (secret::token()?, listener.local_addr()?);
    store.add_ticket(&secret::hash(&token), &Ticket::Link, LINK_LIFE).await?;
    let origin = settings.public_url.clone().unwrap_or_else(|| local_url(address));
    // The link goes to standard output, so that it stays out of the log.
    writeln!(
        std::io::stdout(),
        "\nstackseam has no GitHub App yet. To register one, open this link within {} hours:\n\n    \
         {origin}/setup?token={token}\n\nWhoever has the link can claim this service. It is void once the App is registered.\n",
        LINK_LIFE.num_hours()
    )?;
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), awaiting = "setup", "listening");

    let setup = Setup {
        store: store.clone(),
        site: Site::new(&settings.api_url, Arc::new(Metrics::new()))?,
        public_url: settings.public_url.clone(),
        encryption_key: settings.encryption_key.clone(),
    };
    let router = Router::new()
        .route("/setup", get(ask).post(confirm))
        .route("/setup/callback", get(finish))
        .route("/healthz", get("ok\n"))
        // A load balancer must let the browser through.
        .route("/readyz", get(ready))
        .with_state(Arc::new(setup))
        .route(STYLESHEET, html::stylesheet())
        .fallback(unset);
    let (serving, stopped) = oneshot::channel();
    let server = axum::serve(listener, html::guarded(router)).with_graceful_shutdown(async { drop(stopped.await) });
    tokio::spawn(server.into_future());
    Ok(serving)
}

fn local_url(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("http://localhost:{}", address.port())
    } else {
        format!("http://{address}")
    }
}

/// The setup's routes answer this once the App is registered.
pub fn closed() -> Router {
    let done = || async {
        let body = html! { p { "This service has its GitHub App, so every setup link is void." } a.button href="/" { "Go to the pages" } };
        notice(StatusCode::GONE, "Already set up", &body)
    };
    html::guarded(Router::new().route("/setup", get(done).post(done)).route("/setup/callback", get(done)))
}

async fn ready(State(setup): State<Arc<Setup>>) -> Result<&'static str, Unavailable> {
    setup.store.ping().await?;
    Ok("ready for setup\n")
}

/// This answers with a failure, so that the webhooks that come meanwhile are asked for again.
async fn unset() -> Response {
    let body = html! { p { (sentence("Open the link that `stackseam serve` printed when it started.")) } };
    notice(StatusCode::SERVICE_UNAVAILABLE, "Not set up yet", &body)
}

fn refused() -> Response {
    let text = "It is wrong, has expired or has been used. `stackseam serve` prints a new one each time it starts without an App.";
    notice(StatusCode::FORBIDDEN, "This setup link does not hold", &html! { p { (sentence(text)) } })
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Answers {
    token: String,
    organization: String,
    public_url: String,
    /// A browser sends a checkbox only if it is ticked.
    gate: Option<String>,
}

impl Setup {
    async fn admits(&self, token: &str) -> Result<bool> {
        Ok(self.store.ticket(&secret::hash(token)).await? == Some(Ticket::Link))
    }

    fn questions(&self, answers: &Answers, fault: Option<&str>) -> Response {
        let body = html! {
            p.muted { "Step 1 of 3. GitHub then makes the App, and you choose its repositories." }
            @if let Some(fault) = fault { p.banner.failure role="alert" { (sentence(fault)) } }
            form.fields method="post" action="/setup" {
                input type="hidden" name="token" value=(answers.token);
                label for="organization" { "Organization" }
                input #organization name="organization" value=(answers.organization) autofocus autocapitalize="none" aria-describedby="whose";
                p.muted #whose { "Its name on " (self.site.url) ". You must be one of its owners. Leave this empty for your personal account." }
                label for="public_url" { "This service's address" }
                input #public_url type="url" name="public_url" required readonly[self.public_url.is_some()] aria-describedby="where"
                    value=(self.public_url.as_ref().unwrap_or(&answers.public_url)) placeholder="https://stackseam.example.com";
                p.muted #where {
                    "GitHub sends its webhooks there, and then your browser."
                    @if self.public_url.is_some() { (sentence(" It comes from `STACKSEAM_PUBLIC_URL`.")) }
                }
                label { input type="checkbox" name="gate" checked[answers.gate.is_some()] aria-describedby="gating"; " Let it reject deploys that would fail" }
                p.muted #gating { "It then asks to write deployments, so that a repository can make it an environment's protection rule." }
                button.button { "Continue" }
            }
        };
        notice(if fault.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK }, "Register the GitHub App", &body)
    }

    /// Returns the address without a closing slash, or what is wrong with it.
    fn address(&self, given: &str) -> Result<String, &'static str> {
        let url = Url::parse(self.public_url.as_deref().unwrap_or(given.trim())).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("The address must start with `https://` or `http://`.")?;
        if url.path() != "/" {
            return Err("The address must have no path: the service needs a host of its own.");
        }
        if is_local(&url) && !Url::parse(&self.site.url).is_ok_and(|github| is_local(&github)) {
            return Err(
                "GitHub cannot reach this machine's own address. Give that of the proxy or tunnel in front of it.",
            );
        }
        Ok(url.origin().ascii_serialization())
    }
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

async fn ask(State(setup): State<Arc<Setup>>, Query(answers): Query<Answers>) -> Result<Response, Unavailable> {
    Ok(if setup.admits(&answers.token).await? { setup.questions(&answers, None) } else { refused() })
}

async fn confirm(State(setup): State<Arc<Setup>>, Form(answers): Form<Answers>) -> Result<Response, Unavailable> {
    if !setup.admits(&answers.token).await? {
        return Ok(refused());
    }
    let organization = Some(answers.organization.trim()).filter(|name| !name.is_empty());
    if organization.is_some_and(|name| !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))) {
        let fault = "Give the organization's name as it stands in its address on GitHub, such as `acme-corp`.";
        return Ok(setup.questions(&answers, Some(fault)));
    }
    let public_url = match setup.address(&answers.public_url) {
        Ok(url) => url,
        Err(fault) => return Ok(setup.questions(&answers, Some(fault))),
    };
    let state = secret::token()?;
    setup
        .store
        .add_ticket(&secret::hash(&state), &Ticket::State { public_url: public_url.clone() }, STATE_LIFE)
        .await?;
    // An App's name is unique on all of GitHub, which lets the person change this one.
    let name = organization.map_or("stackseam".to_owned(), |name| format!("stackseam-{name}"));
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let deployments = if answers.gate.is_some() { Deployments::Gate } else { Deployments::Checks };
    let body = html! {
        p.muted { "Step 2 of 3. The App is private to its owner, and cannot write to your code." }
        (permissions(deployments))
        form method="post" action=(setup.site.registration_url(organization, &state)) {
            input type="hidden" name="manifest" value=(manifest(&name, &public_url, deployments));
            button.button autofocus { "Create the App on GitHub" }
        }
    };
    // Browsers apply `form-action` to a form's redirects too, and GitHub's lead back here, perhaps through a single sign-on.
    let policy = format!("{POLICY}; form-action 'self' https: {} {public_url}", setup.site.url);
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], notice(StatusCode::OK, "What the App may do", &body))
        .into_response())
}

fn permissions(deployments: Deployments) -> Markup {
    let (permissions, events) = deployments.with_the_rest();
    html! {
        table {
            thead { tr { th { "Permission" } th { "Level" } th { "For" } } }
            tbody { @for needed in &permissions { tr { td { (needed.label) } td { (needed.level) } td { (needed.purpose) } } } }
        }
        p.muted { "It hears of these events: " (events.join(", ")) "." }
    }
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Callback {
    code: String,
    state: String,
}

async fn finish(State(setup): State<Arc<Setup>>, Query(callback): Query<Callback>) -> Result<Response, Unavailable> {
    let Some(Ticket::State { public_url }) = setup.store.ticket(&secret::hash(&callback.state)).await? else {
        return Ok(refused());
    };
    // GitHub tells the credentials once, so they are stored even if the browser leaves meanwhile.
    Ok(tokio::spawn(async move { register(&setup, &callback.code, public_url).await }).await??)
}

async fn register(setup: &Setup, code: &str, public_url: String) -> Result<Response> {
    let app = match setup.site.convert_manifest(code).await {
        Ok(app) => app,
        Err(error) => {
            let body = html! { p { (error) "." } p { "Load this page again. If that fails too, delete the App on GitHub and open the setup link anew." } };
            return Ok(notice(StatusCode::BAD_GATEWAY, "GitHub gave no credentials", &body));
        }
    };
    let registration = Registration { app, public_url };
    registration.credentials()?;
    if !setup.store.register(&registration.stored_form(setup.encryption_key.as_ref())?).await? {
        let body =
            html! { p { "Another App was registered with this service just now. Delete the one that you made." } };
        return Ok(notice(StatusCode::CONFLICT, "Already set up", &body));
    }
    tracing::info!(app = registration.app.id, "registered the App");
    Ok(Redirect::to(&format!("{}/installations/new", registration.app.html_url)).into_response())
}
