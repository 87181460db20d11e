//! Every call to GitHub. The types hold only the fields that the App reads.

pub mod actions;
pub mod app;
pub mod checks;
mod client;
pub mod pulls;
pub mod registration;
pub mod repos;
pub mod site;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Context;
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use tokio::sync::OnceCell;

pub use client::{Client, Error, Result};

use super::metrics::Metrics;
use super::settings::Credentials;

pub struct GitHub {
    /// Signs as the App itself.
    app: Client,
    app_id: u64,
    /// Each holds its installation's token, so they are kept.
    installations: Mutex<HashMap<i64, Arc<Client>>>,
    login: OnceCell<String>,
}

impl GitHub {
    pub fn new(api_url: &str, credentials: &Credentials, metrics: Arc<Metrics>) -> anyhow::Result<Self> {
        let octocrab = Octocrab::builder()
            .base_uri(api_url)?
            .app(credentials.app_id.into(), credentials.private_key.clone())
            // The default repeats POSTs, at once.
            .add_retry_config(RetryConfig::None)
            .set_connect_timeout(Some(Duration::from_secs(10)))
            .set_read_timeout(Some(Duration::from_secs(30)))
            .set_write_timeout(Some(Duration::from_secs(30)))
            .build()
            .map_err(Error::from)
            .context("cannot set up HTTPS; are the system's CA certificates installed?")?;
        let app = Client::new(octocrab, None, metrics);
        Ok(Self { app, app_id: credentials.app_id, installations: Mutex::default(), login: OnceCell::new() })
    }

    pub fn installation(&self, id: i64) -> Result<Arc<Client>> {
        let mut known = self.installations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = known.get(&id) {
            return Ok(client.clone());
        }
        let client = Arc::new(self.app.for_installation(id)?);
        known.insert(id, client.clone());
        Ok(client)
    }

    pub fn forget(&self, installation: i64) {
        self.installations.lock().unwrap_or_else(PoisonError::into_inner).remove(&installation);
    }

    pub fn repository(&self, installation: i64, full_name: &str) -> Result<Repo> {
        Ok(Repo { client: self.installation(installation)?, root: format!("/repos/{full_name}"), app_id: self.app_id })
    }
}

/// The calls about one repository.
pub struct Repo {
    client: Arc<Client>,
    root: String,
    app_id: u64,
}

impl Repo {
    fn route(&self, tail: impl std::fmt::Display) -> String {
        format!("{}/{tail}", self.root)
    }
}

/// Text as one segment of a path, or one value of a query.
pub fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

#[derive(Debug, Clone, serde::Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type", default)]
    pub kind: String,
}

#[derive(serde::Deserialize)]
pub struct Id {
    pub id: i64,
}
