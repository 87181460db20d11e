//! Serves the setup until an App is registered.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use maud::html;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::state::{LINK_LIFE, READY, Setup};
use super::{callback, form};
use crate::service::github::site::Site;
use crate::service::http::error::Unavailable;
use crate::service::http::html::{self, notice, sentence};
use crate::service::metrics::Metrics;
use crate::service::registration::Registration;
use crate::service::secret;
use crate::service::settings::Settings;
use crate::service::shutdown::Shutdown;
use crate::service::store::Store;
use crate::service::store::registration::Ticket;

/// An instance notices this soon that the App was registered, through itself or another.
const POLL: Duration = Duration::from_millis(250);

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
            store.replace_registration(&renewed).await?;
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
        .route("/setup", get(form::ask).post(form::confirm))
        .route("/setup/confirm", get(form::confirm))
        .route("/setup/callback", get(callback::finish))
        .route("/healthz", get("ok\n"))
        // A load balancer must let the browser through.
        .route("/readyz", get(ready))
        .with_state(Arc::new(setup))
        .merge(html::assets())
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
        let body = html! {
            p { "This service has its GitHub App, so every setup link is void. If you have just made another App, delete that one on GitHub." }
            p { (sentence("`stackseam setup` corrects a wrong address or owner, and keeps the history.")) }
            a.button href="/" { "Go to the pages" }
        };
        notice(StatusCode::GONE, "Already set up", &body)
    };
    let routes = Router::new().route("/setup", get(done).post(done));
    html::guarded(routes.route("/setup/confirm", get(done)).route("/setup/callback", get(done)))
}

async fn ready(State(setup): State<Arc<Setup>>) -> Result<&'static str, Unavailable> {
    setup.store.ping().await?;
    Ok(READY)
}

/// This answers with a failure, so that the webhooks that come meanwhile are asked for again.
async fn unset() -> Response {
    let body = html! { p { (sentence("Open the link that `stackseam serve` printed when it started.")) } };
    notice(StatusCode::SERVICE_UNAVAILABLE, "Not set up yet", &body)
}
