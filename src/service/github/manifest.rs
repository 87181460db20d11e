//! Registers the App through GitHub's manifest flow.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::app::{Account, Profile};
use super::client::Result;
use super::common::{UserKind, escaped};
use super::site::{Site, exchange};

/// GitHub tells these once, when the App is made. The `registration` table holds this JSON form.
#[derive(Serialize, Deserialize)]
pub struct IssuedCredentials {
    pub id: u64,
    pub html_url: String,
    pub pem: String,
    pub webhook_secret: String,
    pub client_id: String,
    pub client_secret: String,
}

impl Site {
    /// Returns the address to which a browser posts a manifest. Without an organization, the App belongs to the person.
    pub fn registration_url(&self, organization: Option<&str>, state: &str) -> String {
        format!("{}/new?state={state}", self.apps_url(organization))
    }

    /// Returns the address of the page that lists an owner's Apps.
    pub fn apps_url(&self, organization: Option<&str>) -> String {
        let owner = organization.map(|name| format!("/organizations/{}", escaped(name))).unwrap_or_default();
        format!("{}{owner}/settings/apps", self.url)
    }

    /// Returns the address of an App's settings.
    pub fn app_settings_url(&self, app: &Profile) -> String {
        let apps = match &app.owner {
            Some(Account { login: None, slug: Some(enterprise), .. }) => {
                format!("{}/enterprises/{}/settings/apps", self.url, escaped(enterprise))
            }
            Some(Account { login, kind: UserKind::Organization, .. }) => self.apps_url(login.as_deref()),
            _ => self.apps_url(None),
        };
        format!("{apps}/{}", app.slug)
    }

    pub async fn convert_manifest(&self, code: &str) -> Result<IssuedCredentials> {
        let route = format!("/app-manifests/{}/conversions", escaped(code));
        exchange(&self.api, &route, &json!({}), "the request for the App's credentials").await
    }
}
