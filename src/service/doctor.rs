//! `stackseam doctor`: looks at the set-up as the service would, changes nothing, and says how to fix what is wrong.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::github::app::{Delivery, Installation, Permissions, Profile};
use super::github::site::Site;
use super::github::{self, GitHub};
use super::metrics::Metrics;
use super::postgres;
use super::registration::{Deployments, EVENTS, PERMISSIONS, Permission, Registration};
use super::settings::Settings;
use super::store::queue::Backlog;
use super::store::{OLDEST_POSTGRES, Store};
use crate::analysis::text::counted;

const DELIVERIES: usize = 100;
/// A job that has been due for longer than this has no instance to run it.
const LONGEST_WAIT_SECONDS: i64 = 600;

const MOVE: &str = "Unless a relay stands between, run `stackseam setup address` with the right address.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grade {
    Ok,
    Warning,
    Fault,
}

pub struct Diagnosis {
    pub grade: Grade,
    pub topic: &'static str,
    pub seen: String,
    /// It is empty when all is well.
    pub remedy: String,
}

#[derive(Default)]
struct DoctorReport(Vec<Diagnosis>);

impl DoctorReport {
    fn note(&mut self, grade: Grade, topic: &'static str, seen: impl Into<String>, remedy: impl Into<String>) {
        self.0.push(Diagnosis { grade, topic, seen: seen.into(), remedy: remedy.into() });
    }

    fn ok(&mut self, topic: &'static str, seen: impl Into<String>) {
        self.note(Grade::Ok, topic, seen, "");
    }

    fn warn(&mut self, topic: &'static str, seen: impl Into<String>, remedy: impl Into<String>) {
        self.note(Grade::Warning, topic, seen, remedy);
    }

    fn fault(&mut self, topic: &'static str, seen: impl Into<String>, remedy: impl Into<String>) {
        self.note(Grade::Fault, topic, seen, remedy);
    }

    /// Returns GitHub's answer, or records a fault in its place.
    fn answer<T>(&mut self, topic: &'static str, outcome: github::Result<T>) -> Option<T> {
        let remedy = |error: &github::Error| match error {
            _ if error.is(401) => {
                "Check that the key belongs to this App's id and has not been deleted, and that this machine's clock is right."
            }
            _ if error.is(404) => "Check GITHUB_APP_ID, and that GITHUB_API_URL ends in /api/v3 for Enterprise Server.",
            _ => "Check GITHUB_API_URL and this machine's way to it: HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE.",
        };
        outcome.inspect_err(|error| self.fault(topic, error.to_string(), remedy(error))).ok()
    }
}

pub fn examine() -> Result<Vec<Diagnosis>> {
    let mut report = DoctorReport::default();
    match Settings::from_env() {
        Err(error) => report.fault("settings", format!("{error:#}"), "Correct it in the service's environment."),
        Ok(mut settings) => tokio::runtime::Runtime::new()?.block_on(async {
            if let Err(error) = check_database(&mut report, &mut settings).await {
                let remedy = match settings.database_url {
                    Some(_) => {
                        "Check that Postgres is running, and the host, user, password and database in DATABASE_URL."
                    }
                    None => "Run this as the service's user, with its STACKSEAM_DATA_DIR; or set DATABASE_URL.",
                };
                report.fault("database", format!("{error:#}"), remedy);
            }
            check_app(&mut report, &settings).await
        })?,
    }
    Ok(report.0)
}

async fn check_database(report: &mut DoctorReport, settings: &mut Settings) -> Result<()> {
    if postgres::visit(settings, async |settings, store| check_contents(report, settings, store).await).await?.is_none()
    {
        let seen = format!("DATABASE_URL is unset, and {} holds no private Postgres", settings.data_dir.display());
        report.warn(
            "database",
            seen,
            "`stackseam serve` makes one. If it has run, give this command the same environment.",
        );
    }
    Ok(())
}

async fn check_contents(report: &mut DoctorReport, settings: &mut Settings, store: &Store) -> Result<()> {
    let health = store.health().await?;
    match (health.pending, health.may_create) {
        _ if health.major_version < OLDEST_POSTGRES => report.fault(
            "database",
            format!("Postgres {} is too old", health.version),
            format!("Upgrade it to version {OLDEST_POSTGRES} or later."),
        ),
        (0, _) => {
            report.ok("database", format!("Postgres {}, with the schema up to date", health.version));
            match store.backlog().await? {
                Backlog { jobs, oldest_seconds } if oldest_seconds > LONGEST_WAIT_SECONDS => report.fault(
                    "queue",
                    format!("{} due, the oldest for {} minutes", counted(jobs as usize, "job"), oldest_seconds / 60),
                    "Start `stackseam serve`. If it runs, read its log, or add an instance.",
                ),
                Backlog { jobs, .. } => report.ok("queue", format!("{} due", counted(jobs as usize, "job"))),
            }
        }
        (pending, true) => {
            let seen = format!("Postgres {}, with {} to apply", health.version, counted(pending, "migration"));
            report.warn("database", seen, "`stackseam serve` does that when it starts.");
        }
        (_, false) => report.fault(
            "database",
            "this user may not create the service's tables",
            "Make it the database's owner: ALTER DATABASE name OWNER TO user;",
        ),
    }
    if settings.credentials.is_some() || !health.has_registration_table {
        return Ok(());
    }
    match Registration::load(store, settings).await {
        Ok(Some((registration, encrypted))) => {
            if !encrypted && settings.database_url.is_some() {
                let seen = "the App's key is in the database unencrypted, and so in its backups";
                report.warn("storage", seen, "Set STACKSEAM_ENCRYPTION_KEY on every instance, and restart them.");
            }
            registration.apply(settings)?;
        }
        Ok(None) => {}
        Err(error) => report.fault("credentials", format!("{error:#}"), "Give this command the service's environment."),
    }
    Ok(())
}

async fn check_app(report: &mut DoctorReport, settings: &Settings) -> Result<()> {
    let Some(credentials) = &settings.credentials else {
        if report.0.iter().all(|diagnosis| diagnosis.topic != "credentials") {
            let remedy = "Run `stackseam serve` and open the link that it prints, or set GITHUB_APP_ID, \
                          GITHUB_PRIVATE_KEY_FILE and GITHUB_WEBHOOK_SECRET.";
            report.fault("credentials", "none found", remedy);
        }
        return Ok(());
    };
    let metrics = Arc::new(Metrics::new());
    let github = GitHub::new(&settings.api_url, credentials, metrics.clone())?;
    let Some(profile) = report.answer("credentials", github.profile().await) else { return Ok(()) };
    report.ok("credentials", format!("GitHub accepts them as {} (App {})", profile.slug, credentials.app_id));
    let page = Site::new(&settings.api_url, metrics)?.app_settings_url(&profile);

    check_permissions(report, &profile, &page);
    if let Some(hook) = report.answer("webhook", github.webhook_config().await) {
        let wanted = settings.public_url.as_ref().map(|url| format!("{url}/webhook"));
        let remedy = format!("Make it active, with the URL {}, at {page}", wanted.as_deref().unwrap_or("of /webhook"));
        match hook.filter(|hook| !hook.url.is_empty()) {
            None => report.fault("webhook", "it is off", remedy),
            Some(hook) if hook.content_type == "form" => {
                report.fault(
                    "webhook",
                    "it is sent as a form",
                    "Set its content_type to json: PATCH /app/hook/config.",
                );
            }
            // A relay may stand between; the deliveries tell whether it works.
            Some(hook) if wanted.is_some_and(|wanted| wanted != hook.url) => {
                report.warn("webhook", format!("it goes to {}, not to the public address", hook.url), MOVE);
            }
            Some(hook) => report.ok("webhook", format!("it goes to {}", hook.url)),
        }
    }
    if let Some(installations) = report.answer("installations", github.installations().await) {
        check_installations(report, &profile, &installations);
        check_environments(report, &profile, &installations, &page);
    }
    if let Some(deliveries) = report.answer("deliveries", github.latest_deliveries(DELIVERIES).await) {
        check_deliveries(report, &deliveries, &page);
    }
    let remedy = format!("Set GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET from {page}");
    match (&settings.oauth, &settings.public_url) {
        (None, _) => report.warn("pages", "nobody can sign in", remedy),
        (Some(client), _) if profile.client_id.as_ref().is_some_and(|id| *id != client.id) => {
            report.fault("pages", "GITHUB_CLIENT_ID is not this App's", remedy);
        }
        (_, None) => report.warn("pages", "checks have no link to them", "Set STACKSEAM_PUBLIC_URL."),
        (_, Some(url)) => report.ok("pages", format!("at {url}")),
    }
    Ok(())
}

fn holds(granted: &Permissions, needed: &Permission) -> bool {
    granted.get(needed.key).is_some_and(|held| held == needed.level || held != "read")
}

fn lacking(granted: &Permissions) -> Vec<String> {
    PERMISSIONS.iter().filter(|needed| !holds(granted, needed)).map(Permission::to_string).collect()
}

fn account_of(installation: &Installation) -> &str {
    installation.account.as_ref().and_then(|account| account.login.as_deref()).unwrap_or("an enterprise")
}

/// Pull requests are reviewed without any of this, so what is missing is only a warning.
fn check_environments(report: &mut DoctorReport, profile: &Profile, installations: &[Installation], page: &str) {
    let levels = [Deployments::Gate, Deployments::Checks];
    let Some(level) = levels.into_iter().find(|level| holds(&profile.permissions, &level.permission())) else {
        let seen =
            format!("the App lacks {}, so a config's `environments` get no check", Deployments::Checks.permission());
        let remedy = format!("Grant that, and subscribe to deployment_status, at {page}/permissions");
        return report.warn("environments", seen, remedy);
    };
    let before = report.0.len();
    for event in level.events().iter().filter(|event| profile.events.iter().all(|heard| heard != *event)) {
        report.warn(
            "environments",
            format!("the App does not hear of {event}"),
            format!("Subscribe at {page}/permissions"),
        );
    }
    for installation in installations.iter().filter(|one| !holds(&one.permissions, &level.permission())) {
        let seen = format!("{} has not accepted {}", account_of(installation), level.permission());
        report.warn("environments", seen, format!("An owner accepts the request at {}", installation.html_url));
    }
    match level {
        _ if report.0.len() > before => {}
        Deployments::Gate => report.ok("environments", "they get checks, and the App can be a protection rule"),
        Deployments::Checks => report.ok(
            "environments",
            "they get checks; as a protection rule the App would need Deployments (write) and deployment_protection_rule",
        ),
    }
}

fn check_permissions(report: &mut DoctorReport, profile: &Profile, page: &str) {
    let (used, _) = Deployments::Gate.with_the_rest();
    let is_needed = |key: &str, level: &str| {
        used.iter().any(|needed| needed.key == key && (needed.level == level || level == "read"))
    };
    let spare = profile.permissions.iter().filter(|(key, level)| !is_needed(key, level));
    let spare: Vec<_> = spare.map(|(key, level)| format!("{key} ({level})")).collect();
    match lacking(&profile.permissions).join(", ") {
        lacks if !lacks.is_empty() => {
            report.fault("permissions", format!("the App lacks {lacks}"), format!("Grant that at {page}/permissions"));
        }
        _ if !spare.is_empty() => {
            let seen = format!("the App has more than it uses: {}", spare.join(", "));
            report.warn("permissions", seen, format!("Take that away at {page}/permissions"));
        }
        _ => report.ok("permissions", "all that the App needs, and no more"),
    }
    // GitHub sends the events of checks to every App that may write checks, whether or not it subscribes.
    let is_sent = |event: &str| {
        matches!(event, "check_run" | "check_suite") || profile.events.iter().any(|subscribed| subscribed == event)
    };
    let unsubscribed = EVENTS.into_iter().filter(|event| !is_sent(event));
    match unsubscribed.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => report.ok("events", "all that the App needs"),
        some => report.fault(
            "events",
            format!("the App does not hear of {some}"),
            format!("Subscribe at {page}/permissions"),
        ),
    }
}

fn check_installations(report: &mut DoctorReport, profile: &Profile, installations: &[Installation]) {
    if installations.is_empty() {
        let remedy = format!("Install it at {}/installations/new", profile.html_url);
        return report.fault("installations", "the App is installed nowhere", remedy);
    }
    let (before, unasked) = (report.0.len(), lacking(&profile.permissions));
    for installation in installations {
        let account = account_of(installation);
        let unaccepted: Vec<_> =
            lacking(&installation.permissions).into_iter().filter(|permission| !unasked.contains(permission)).collect();
        if installation.suspended_at.is_some() {
            report.fault(
                "installations",
                format!("{account} has suspended the App"),
                format!("Lift that at {}", installation.html_url),
            );
        } else if !unaccepted.is_empty() {
            let seen = format!("{account} has not accepted {}", unaccepted.join(", "));
            report.fault("installations", seen, format!("An owner accepts the request at {}", installation.html_url));
        }
    }
    if report.0.len() == before {
        report.ok("installations", counted(installations.len(), "account"));
    }
}

/// Only the newest attempt tells how things stand now.
fn check_deliveries(report: &mut DoctorReport, deliveries: &[Delivery], page: &str) {
    let Some(newest) = deliveries.first() else {
        return report.warn(
            "deliveries",
            "GitHub has sent no webhook lately",
            "Open a pull request, and run this again.",
        );
    };
    if !newest.arrived() {
        let remedy = match newest.status_code {
            401 => format!("The webhook secret differs from the service's. Set the same one at {page}"),
            300..=399 | 404 | 405 => format!("The webhook's URL must be the service's own, ending in /webhook: {page}"),
            413 => "Let the proxy in front of the service pass bodies of 25 MB.".to_owned(),
            503 => "The service was not set up yet or could not reach Postgres; its log says which.".to_owned(),
            _ => "Check that the service runs, and that GitHub can reach it: DNS, certificate, firewall and proxy."
                .to_owned(),
        };
        let seen = format!("the last webhook failed with status {} {}", newest.status_code, newest.status);
        return report.fault("deliveries", seen.trim_end(), remedy);
    }
    let all: BTreeSet<_> = deliveries.iter().map(|delivery| &delivery.guid).collect();
    let good: BTreeSet<_> =
        deliveries.iter().filter(|delivery| delivery.arrived()).map(|delivery| &delivery.guid).collect();
    match all.len() - good.len() {
        0 => report.ok("deliveries", format!("the last {} arrived", counted(all.len(), "webhook"))),
        missed => report.warn(
            "deliveries",
            format!("the last webhook arrived, but {missed} of the last {} did not", all.len()),
            format!("The service asks for them again by itself. They are listed at {page}/advanced"),
        ),
    }
}
