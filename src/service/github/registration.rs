//! The App's registration: making it from a manifest, and reading how it stands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::site::{Site, exchange};
use super::{GitHub, Result, User, escaped};
use crate::service::model::Time;

/// GitHub tells these once, when the App is made.
#[derive(Serialize, Deserialize)]
pub struct Issued {
    pub id: u64,
    pub html_url: String,
    pub pem: String,
    pub webhook_secret: String,
    pub client_id: String,
    pub client_secret: String,
}

#[derive(Deserialize)]
pub struct Profile {
    pub slug: String,
    pub html_url: String,
    pub owner: Option<User>,
    pub client_id: Option<String>,
    pub permissions: BTreeMap<String, String>,
    pub events: Vec<String>,
}

#[derive(Deserialize)]
pub struct Hook {
    #[serde(default)]
    pub url: String,
    #[serde(default)]
    pub content_type: String,
}

/// What one account has agreed to, which lags behind the App's own permissions until an owner accepts a change.
#[derive(Deserialize)]
pub struct Grant {
    pub account: Option<Account>,
    pub html_url: String,
    pub permissions: BTreeMap<String, String>,
    pub suspended_at: Option<Time>,
}

#[derive(Deserialize)]
pub struct Account {
    /// An enterprise has none.
    pub login: Option<String>,
}

#[derive(Deserialize)]
pub struct Attempt {
    pub guid: String,
    pub status_code: i32,
    /// Such as "timed out".
    #[serde(default)]
    pub status: String,
}

impl Site {
    /// Where a browser posts a manifest. Without an organization, the App belongs to the person.
    pub fn registration_url(&self, organization: Option<&str>, state: &str) -> String {
        format!("{}/new?state={state}", self.apps_url(organization))
    }

    /// The page that lists an owner's Apps.
    pub fn apps_url(&self, organization: Option<&str>) -> String {
        let owner = organization.map(|name| format!("/organizations/{}", escaped(name))).unwrap_or_default();
        format!("{}{owner}/settings/apps", self.url)
    }

    pub async fn convert_manifest(&self, code: &str) -> Result<Issued> {
        let route = format!("/app-manifests/{}/conversions", escaped(code));
        exchange(&self.api, &route, &json!({}), "the request for the App's credentials").await
    }
}

impl GitHub {
    pub async fn profile(&self) -> Result<Profile> {
        self.app.get("/app").await
    }

    /// `None` while the App's webhook is off.
    pub async fn hook(&self) -> Result<Option<Hook>> {
        super::client::optional(self.app.get("/app/hook/config").await, &[404])
    }

    pub async fn grants(&self) -> Result<Vec<Grant>> {
        self.app.list("/app/installations").await
    }

    /// About `count` of the last attempts to deliver a webhook, newest first.
    pub async fn attempts(&self, count: usize) -> Result<Vec<Attempt>> {
        self.app.pages("/app/hook/deliveries", |page: Vec<Attempt>| page, |all| all.len() < count).await
    }
}
