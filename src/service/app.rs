//! The state that requests and jobs share.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::Semaphore;

use super::github::GitHub;
use super::github::site::Site;
use super::memory::Memory;
use super::metrics::Metrics;
use super::settings::{Credentials, Settings};
use super::store::Store;

pub struct App {
    pub settings: Settings,
    pub credentials: Credentials,
    pub store: Store,
    pub github: GitHub,
    pub site: Site,
    pub metrics: Arc<Metrics>,
    pub memory: Memory,
    /// There is one permit for each core, and at least two, so that small work can pass large work.
    cores: Semaphore,
}

/// The queue demands `Debug` of what it hands to jobs, and the fields hold secrets.
impl std::fmt::Debug for App {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("App")
    }
}

impl App {
    pub fn new(settings: Settings, store: Store) -> Result<Self> {
        let credentials = settings.credentials.clone().context(
            "the App's credentials are missing: set GITHUB_APP_ID, GITHUB_PRIVATE_KEY_FILE and GITHUB_WEBHOOK_SECRET",
        )?;
        let metrics = Arc::new(Metrics::new());
        let github = GitHub::new(&settings.api_url, &credentials, metrics.clone())?;
        let site = Site::new(&settings.api_url, metrics.clone())?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from).max(2);
        let memory = Memory::new(settings.memory_mebibytes, cores);
        Ok(Self { settings, credentials, store, github, site, metrics, memory, cores: Semaphore::new(cores) })
    }

    /// Runs CPU-bound work away from the threads that answer webhooks.
    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let _core = self.cores.acquire().await?;
        Ok(tokio::task::spawn_blocking(work).await?)
    }
}
