//! The GitHub App: webhooks become jobs in Postgres, and jobs become check runs and comments.

pub mod doctor;
mod github;
mod http;
mod jobs;
mod metrics;
mod model;
mod postgres;
mod publish;
mod registration;
mod secret;
mod settings;
mod store;

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, watch};
use tracing_subscriber::EnvFilter;

use github::GitHub;
use github::site::Site;
use metrics::Metrics;
use postgres::Database;
use settings::{Credentials, Settings};
use store::Store;

/// What requests and jobs share.
struct App {
    settings: Settings,
    credentials: Credentials,
    store: Store,
    github: GitHub,
    site: Site,
    metrics: Arc<Metrics>,
    /// One permit for each core, which also bounds how many parsed sides are in memory.
    cores: Semaphore,
}

impl std::fmt::Debug for App {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("App")
    }
}

impl App {
    /// Runs CPU-bound work away from the threads that answer webhooks.
    async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let _core = self.cores.acquire().await?;
        Ok(tokio::task::spawn_blocking(work).await?)
    }
}

/// Resolves once the process is asked to stop.
#[derive(Clone)]
struct Shutdown(watch::Receiver<bool>);

impl Shutdown {
    fn on_signal() -> Result<Self> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let (sender, receiver) = watch::channel(false);
        tokio::spawn(async move {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            tracing::info!("stopping once the running jobs end");
            sender.send_replace(true);
        });
        Ok(Self(receiver))
    }

    fn is_requested(&self) -> bool {
        *self.0.borrow()
    }

    async fn requested(mut self) {
        // An error means that the sender is gone, which it only is after the signal.
        let _ = self.0.wait_for(|requested| *requested).await;
    }
}

/// Runs the App until SIGTERM or SIGINT.
pub fn serve() -> Result<()> {
    let settings = Settings::from_env()?;
    start_logging(&settings)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let shutdown = Shutdown::on_signal()?;
        let listener = TcpListener::bind(&settings.listen).await;
        let listener = listener.with_context(|| format!("cannot listen on {} (STACKSEAM_LISTEN)", settings.listen))?;
        let database = Database::open(&settings).await?;
        let outcome = run(settings, listener, &database, shutdown).await;
        database.close().await;
        outcome
    })
}

async fn run(mut settings: Settings, listener: TcpListener, database: &Database, shutdown: Shutdown) -> Result<()> {
    let store = Store::open(database.options(), settings.connections()).await?;
    let Some(listener) = http::setup::complete(&mut settings, listener, &store, &shutdown).await? else {
        return Ok(());
    };
    let credentials = settings.credentials.clone().context(
        "the App's credentials are missing: set GITHUB_APP_ID, GITHUB_PRIVATE_KEY_FILE and GITHUB_WEBHOOK_SECRET",
    )?;
    let metrics = Arc::new(Metrics::new());
    let github = GitHub::new(&settings.api_url, &credentials, metrics.clone())?;
    let site = Site::new(&settings.api_url, metrics.clone())?;
    let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
    let app = Arc::new(App { settings, credentials, store, github, site, metrics, cores });

    tracing::info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
    let server = axum::serve(listener, http::router(app.clone())).with_graceful_shutdown(shutdown.clone().requested());
    let overdue = async {
        shutdown.clone().requested().await;
        tokio::time::sleep(jobs::GRACE).await;
    };
    // A client that never finishes its request must not hold up the exit.
    let requests = async {
        tokio::select! { served = server => served, () = overdue => Ok(()) }
    };
    let (served, ()) = tokio::join!(requests, jobs::work(app, database, shutdown.clone()));
    Ok(served?)
}

fn start_logging(settings: &Settings) -> Result<()> {
    // Libraries log payloads and URLs at their lower levels, so the setting reaches this crate alone.
    let filter = EnvFilter::try_new(format!("error,graphile_worker=off,stackseam={}", settings.log_level))?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    if std::io::stderr().is_terminal() {
        logs.init();
    } else {
        logs.json().flatten_event(true).with_span_list(false).init();
    }
    Ok(())
}
