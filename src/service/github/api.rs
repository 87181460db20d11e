//! The handles through which the App calls GitHub: as itself, and for one repository of an installation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use octocrab::Octocrab;
use tokio::sync::OnceCell;

use super::client::{Client, Result};
use super::connection::connect;
use crate::service::ids::InstallationId;
use crate::service::metrics::Metrics;
use crate::service::settings::Credentials;

pub struct GitHub {
    /// This client signs as the App itself.
    pub(super) app: Client,
    app_id: u64,
    /// Each client caches its installation's token, so they are kept.
    installations: Mutex<HashMap<InstallationId, Arc<Client>>>,
    pub(super) login: OnceCell<String>,
}

impl GitHub {
    pub fn new(api_url: &str, credentials: &Credentials, metrics: Arc<Metrics>) -> anyhow::Result<Self> {
        let builder = Octocrab::builder().app(credentials.app_id.into(), credentials.private_key.clone());
        let octocrab = connect(builder, api_url)?;
        let app = Client::new(octocrab, None, metrics);
        Ok(Self { app, app_id: credentials.app_id, installations: Mutex::default(), login: OnceCell::new() })
    }

    pub(super) fn client(&self, id: InstallationId) -> Result<Arc<Client>> {
        let mut known = self.installations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = known.get(&id) {
            return Ok(client.clone());
        }
        let client = Arc::new(self.app.for_installation(id)?);
        known.insert(id, client.clone());
        Ok(client)
    }

    /// The next job gets a new token. One that is in use keeps the permissions that it was issued with, for an hour.
    pub fn forget(&self, installation: InstallationId) {
        self.installations.lock().unwrap_or_else(PoisonError::into_inner).remove(&installation);
    }

    pub fn repository(&self, installation: InstallationId, full_name: &str) -> Result<RepositoryApi> {
        Ok(RepositoryApi {
            client: self.client(installation)?,
            root: format!("/repos/{full_name}"),
            app_id: self.app_id,
        })
    }
}

/// The calls about one repository.
pub struct RepositoryApi {
    pub(super) client: Arc<Client>,
    pub(super) root: String,
    pub(super) app_id: u64,
}

impl RepositoryApi {
    pub(super) fn route(&self, tail: impl std::fmt::Display) -> String {
        format!("{}/{tail}", self.root)
    }
}
