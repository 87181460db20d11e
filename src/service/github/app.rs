//! The App itself: its profile, its installations and their repositories, and the log of its webhook deliveries.

use std::collections::BTreeMap;

use axum::http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::GitHub;
use super::client::{Result, optional};
use super::common::UserKind;
use crate::service::ids::{DeliveryId, InstallationId};
use crate::service::model::{Repository, Time};

/// One pass reads at most this many deliveries, newest first.
const MOST_DELIVERIES: usize = 100_000;

/// Maps the key of a permission, such as `checks`, to its level, such as `write`.
pub type Permissions = BTreeMap<String, String>;

#[derive(Deserialize)]
pub struct Profile {
    pub slug: String,
    pub html_url: String,
    pub owner: Option<Account>,
    pub client_id: Option<String>,
    pub permissions: Permissions,
    pub events: Vec<String>,
}

#[derive(Deserialize)]
pub struct WebhookConfig {
    #[serde(default)]
    pub url: String,
    #[serde(default)]
    pub content_type: String,
}

#[derive(Deserialize)]
pub struct Installation {
    pub id: InstallationId,
    pub account: Option<Account>,
    pub html_url: String,
    /// These lag behind the App's own permissions until an owner of the account accepts a change.
    pub permissions: Permissions,
    pub suspended_at: Option<Time>,
}

#[derive(Deserialize)]
pub struct Account {
    /// An enterprise has a `slug` in its place.
    pub login: Option<String>,
    pub slug: Option<String>,
    #[serde(rename = "type", default)]
    pub kind: UserKind,
}

/// One attempt to deliver a webhook.
#[derive(Deserialize)]
pub struct Delivery {
    pub id: DeliveryId,
    /// All attempts to deliver one webhook share it.
    pub guid: String,
    pub delivered_at: Time,
    pub status_code: i32,
    /// GitHub describes the outcome here, such as "timed out".
    #[serde(default)]
    pub status: String,
}

impl Delivery {
    pub fn arrived(&self) -> bool {
        (200..300).contains(&self.status_code)
    }
}

impl GitHub {
    pub async fn profile(&self) -> Result<Profile> {
        self.app.get("/app").await
    }

    /// Returns the name under which the App comments.
    pub async fn login(&self) -> Result<&str> {
        let fetch = || async { self.profile().await.map(|profile| format!("{}[bot]", profile.slug)) };
        self.login.get_or_try_init(fetch).await.map(String::as_str)
    }

    /// Returns `None` while the App's webhook is off.
    pub async fn webhook_config(&self) -> Result<Option<WebhookConfig>> {
        optional(self.app.get("/app/hook/config").await, &[404])
    }

    pub async fn set_webhook_url(&self, url: &str) -> Result<()> {
        self.app.write::<IgnoredAny>(Method::PATCH, "/app/hook/config", &json!({ "url": url })).await.map(drop)
    }

    pub async fn installations(&self) -> Result<Vec<Installation>> {
        self.app.list("/app/installations").await
    }

    pub async fn repositories(&self, installation: InstallationId) -> Result<Vec<Repository>> {
        #[derive(Deserialize)]
        struct Page {
            repositories: Vec<Repository>,
        }
        self.client(installation)?.pages("/installation/repositories", |page: Page| page.repositories, |_| true).await
    }

    /// Returns about `count` of the latest deliveries, newest first.
    pub async fn latest_deliveries(&self, count: usize) -> Result<Vec<Delivery>> {
        self.deliveries(|read| read.len() < count).await
    }

    /// Returns them newest first.
    pub async fn deliveries_since(&self, since: Time) -> Result<Vec<Delivery>> {
        let is_recent = |delivery: &Delivery| delivery.delivered_at >= since;
        let mut deliveries =
            self.deliveries(|read| read.len() < MOST_DELIVERIES && read.last().is_some_and(is_recent)).await?;
        deliveries.retain(is_recent);
        Ok(deliveries)
    }

    async fn deliveries(&self, more: impl Fn(&[Delivery]) -> bool) -> Result<Vec<Delivery>> {
        self.app.pages("/app/hook/deliveries", |page: Vec<Delivery>| page, more).await
    }

    /// Does nothing for a delivery that GitHub no longer has.
    pub async fn redeliver(&self, id: DeliveryId) -> Result<()> {
        let route = format!("/app/hook/deliveries/{id}/attempts");
        optional(self.app.write::<IgnoredAny>(Method::POST, &route, &json!({})).await, &[400, 404, 422]).map(drop)
    }
}
