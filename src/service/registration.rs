//! What the App asks of GitHub, and the credentials that registering it yields.

use std::fmt;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::github::manifest::IssuedCredentials;
use super::secret;
use super::settings::{Credentials, OAuthClient, Settings};
use super::store::Store;
use super::store::registration::StoredRegistration;

pub struct Permission {
    pub key: &'static str,
    /// GitHub's settings page shows this name.
    pub label: &'static str,
    pub level: &'static str,
    pub purpose: &'static str,
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.label, self.level)
    }
}

const fn permission(key: &'static str, label: &'static str, level: &'static str, purpose: &'static str) -> Permission {
    Permission { key, label, level, purpose }
}

pub const PERMISSIONS: [Permission; 7] = [
    permission("actions", "Actions", "read", "Finding workflow runs and downloading their templates"),
    permission("checks", "Checks", "write", "Posting the check"),
    permission("contents", "Contents", "read", "Reading the config, commits and pushes"),
    permission("issues", "Issues", "read", "Hearing a waiver in a pull request's conversation"),
    permission("merge_queues", "Merge queues", "read", "Checking merge groups"),
    permission("metadata", "Metadata", "read", "Listing repositories, and who may write to them"),
    permission("pull_requests", "Pull requests", "write", "Posting review comments"),
];

/// `http::events` acts on these, and GitHub sends them only to an App that subscribes. It always sends the events about
/// installations.
pub const EVENTS: [&str; 9] = [
    "check_run",
    "check_suite",
    "issue_comment",
    "merge_group",
    "pull_request",
    "pull_request_review_comment",
    "push",
    "repository",
    "workflow_run",
];

/// How far the App takes part in deploys. It reviews pull requests with neither level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deployments {
    /// It checks commits against what each environment runs.
    Checks,
    /// It can also be an environment's protection rule.
    Gate,
}

impl Deployments {
    pub fn permission(self) -> Permission {
        match self {
            Self::Checks => permission("deployments", "Deployments", "read", "Learning what each environment runs"),
            Self::Gate => permission(
                "deployments",
                "Deployments",
                "write",
                "Learning what each environment runs, and rejecting a deploy that would fail",
            ),
        }
    }

    pub fn events(self) -> &'static [&'static str] {
        match self {
            Self::Checks => &["deployment_status"],
            Self::Gate => &["deployment_protection_rule", "deployment_status"],
        }
    }

    /// Returns all that the manifest asks for.
    pub fn with_the_rest(self) -> (Vec<Permission>, Vec<&'static str>) {
        let mut permissions: Vec<_> = PERMISSIONS.into_iter().chain([self.permission()]).collect();
        permissions.sort_by_key(|permission| permission.key);
        let mut events = [&EVENTS, self.events()].concat();
        events.sort_unstable();
        (permissions, events)
    }
}

pub fn manifest(name: &str, public_url: &str, deployments: Deployments) -> Value {
    let (permissions, events) = deployments.with_the_rest();
    json!({
        "name": name,
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "url": public_url,
        "public": false,
        "hook_attributes": { "url": format!("{public_url}/webhook") },
        "redirect_url": format!("{public_url}/setup/callback"),
        "callback_urls": [format!("{public_url}/auth/callback")],
        "setup_url": format!("{public_url}/"),
        "default_permissions": Value::from_iter(permissions.iter().map(|permission| (permission.key, permission.level))),
        "default_events": events,
    })
}

/// What the setup page leaves in the database. It holds secrets, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct Registration {
    pub app: IssuedCredentials,
    pub public_url: String,
}

impl Registration {
    /// Also returns whether it is stored encrypted.
    pub async fn load(store: &Store, settings: &Settings) -> Result<Option<(Self, bool)>> {
        let Some(StoredRegistration { mut content, encrypted }) = store.registration().await? else { return Ok(None) };
        if encrypted {
            let key = settings.encryption_key.as_ref();
            content = key.and_then(|key| secret::decrypt(key.expose_secret(), &content)).context(
                "the App's credentials are stored encrypted, and STACKSEAM_ENCRYPTION_KEY is unset or is not their key",
            )?;
        }
        // The parser's message could quote a secret.
        let registration = serde_json::from_slice(&content).ok().context("the App's stored credentials are damaged")?;
        Ok(Some((registration, encrypted)))
    }

    /// Encrypts it if there is a key.
    pub fn stored_form(&self, key: Option<&SecretString>) -> Result<StoredRegistration> {
        let plain = serde_json::to_vec(self)?;
        Ok(match key {
            Some(key) => StoredRegistration { content: secret::encrypt(key.expose_secret(), &plain)?, encrypted: true },
            None => StoredRegistration { content: plain, encrypted: false },
        })
    }

    pub fn credentials(&self) -> Result<Credentials> {
        Credentials::new(self.app.id, &self.app.pem, self.app.webhook_secret.as_str().into())
    }

    /// Fills in what the environment leaves unset.
    pub fn apply(self, settings: &mut Settings) -> Result<()> {
        settings.credentials = Some(self.credentials()?);
        settings.oauth.get_or_insert(OAuthClient { id: self.app.client_id, secret: self.app.client_secret.into() });
        settings.public_url.get_or_insert(self.public_url);
        Ok(())
    }
}
