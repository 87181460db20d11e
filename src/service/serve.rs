//! `stackseam serve`: starts the database, the web server and the workers, and stops them in order.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

use super::app::App;
use super::postgres::Database;
use super::settings::Settings;
use super::shutdown::Shutdown;
use super::store::Store;
use super::{http, jobs};

/// In an unoptimized build, a review's nested futures need more than the usual 2 MiB.
const STACK_BYTES: usize = 8 << 20;

/// Runs the App until SIGTERM or SIGINT.
pub fn serve() -> Result<()> {
    let settings = Settings::from_env()?;
    start_logging(&settings)?;
    tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build()?.block_on(async {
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
    let app = Arc::new(App::new(settings, store)?);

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
