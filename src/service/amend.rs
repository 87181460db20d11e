//! `stackseam setup`: corrects the address or the owner that the App was registered with. The history stays as it is.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::github::GitHub;
use super::github::site::Site;
use super::metrics::Metrics;
use super::registration::Registration;
use super::settings::Settings;
use super::store::Store;
use super::{address, postgres};

const NO_APP: &str = "no App is registered; `stackseam serve` prints the link for that";

/// Runs the work on the service's database, and returns the paragraphs that it has for the operator.
fn with_store(work: impl AsyncFnOnce(&mut Settings, &Store) -> Result<Vec<String>>) -> Result<Vec<String>> {
    let mut settings = Settings::from_env()?;
    let said = tokio::runtime::Runtime::new()?.block_on(postgres::visit(&mut settings, work))?;
    said.context("there is no database here; run this as the service's user and with its environment")
}

/// Has GitHub send its webhooks to another address, and stores that. GitHub's API cannot change the App's other addresses.
pub fn set_address(given: &str) -> Result<Vec<String>> {
    let url = address::parse(given).map_err(|fault| anyhow!("the address {}", fault.replace('`', "")))?;
    with_store(async |settings, store| {
        let metrics = Arc::new(Metrics::new());
        let site = Site::new(&settings.api_url, metrics.clone())?;
        ensure!(!address::is_out_of_reach(&url, &site.url), "GitHub cannot reach this machine's own address");
        let stored = if settings.credentials.is_none() { Registration::load(store, settings).await? } else { None };
        let credentials = match &stored {
            Some((registration, _)) => registration.credentials()?,
            None => settings.credentials.clone().context(NO_APP)?,
        };
        let github = GitHub::new(&settings.api_url, &credentials, metrics)?;
        let page = site.app_settings_url(&github.profile().await?);
        github.set_webhook_url(&format!("{url}/webhook")).await?;
        let is_stored = stored.is_some();
        if let Some((registration, _)) = stored {
            let moved = Registration { public_url: url.clone(), ..registration };
            store.replace_registration(&moved.stored_form(settings.encryption_key.as_ref())?).await?;
        }
        let needs_variable = settings.public_url.as_ref().map_or(!is_stored, |set| *set != url);
        let variable =
            if needs_variable { format!("Set STACKSEAM_PUBLIC_URL={url}, and restart") } else { "Restart".to_owned() };
        let steps = format!(
            "Two steps are left:\n  1. At {page} set\n       Homepage URL  {url}\n       Callback URL  {url}/auth/callback\n       \
             Setup URL     {url}/\n  2. {variable} each instance."
        );
        let done = format!("GitHub now sends the App's webhooks to {url}/webhook.");
        Ok([done].into_iter().chain(address::doubt_about(&url, "ready").await).chain([steps]).collect())
    })
}

/// Drops the stored credentials, so that the next start prints a setup link.
pub fn forget_app() -> Result<Vec<String>> {
    with_store(async |settings, store| {
        ensure!(
            settings.credentials.is_none(),
            "the App's credentials come from the environment; replace or unset them there"
        );
        ensure!(store.forget_registration().await?, NO_APP);
        // An instance that still runs as the former App would take its deletion for the end of each installation.
        let steps = "Three steps are left:\n  1. Restart each instance.\n  2. Delete the former App on GitHub, and open the link that \
                     an instance printed.\n  3. Install the new App within 30 days. Each repository then gets its history back.";
        Ok(vec![
            "The App's credentials are gone from the database, and its history stays.".to_owned(),
            steps.to_owned(),
        ])
    })
}
