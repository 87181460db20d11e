//! `stackseam doctor`: looks at the set-up as the service would, changes nothing, and says how to mend what is wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::github::registration::{Attempt, Grant, Profile};
use super::github::site::Site;
use super::github::{self, GitHub};
use super::metrics::Metrics;
use super::postgres::{Database, Private};
use super::registration::{EVENTS, PERMISSIONS, Registration};
use super::settings::Settings;
use super::store::Store;
use crate::analysis::text::counted;

const DELIVERIES: usize = 100;
/// In seconds. A job that is due for longer has no instance to run it.
const LONGEST_WAIT: i64 = 600;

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
    /// Empty when all is well.
    pub remedy: String,
}

#[derive(Default)]
struct Chart(Vec<Diagnosis>);

impl Chart {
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

    /// GitHub's answer, or a fault in its place.
    fn answer<T>(&mut self, topic: &'static str, outcome: github::Result<T>) -> Option<T> {
        let remedy = |error: &github::Error| match error {
            _ if error.is(401) => {
                "Check that the key belongs to this App's id and has not been deleted, and that this machine's clock is right."
            }
            _ if error.is(404) => "Check GITHUB_APP_ID, and that GITHUB_API_URL ends in /api/v3 for Enterprise Server.",
            _ => "Check GITHUB_API_URL and this machine's way to it, then try again.",
        };
        outcome.inspect_err(|error| self.fault(topic, error.to_string(), remedy(error))).ok()
    }
}

pub fn examine() -> Result<Vec<Diagnosis>> {
    let mut chart = Chart::default();
    match Settings::from_env() {
        Err(error) => chart.fault("settings", format!("{error:#}"), "Correct it in the service's environment."),
        Ok(mut settings) => tokio::runtime::Runtime::new()?.block_on(async {
            if let Err(error) = database(&mut chart, &mut settings).await {
                let remedy = match settings.database_url {
                    Some(_) => {
                        "Check that Postgres is running, and the host, user, password and database in DATABASE_URL."
                    }
                    None => "Run this as the service's user, with its STACKSEAM_DATA_DIR; or set DATABASE_URL.",
                };
                chart.fault("database", format!("{error:#}"), remedy);
            }
            app(&mut chart, &settings).await
        })?,
    }
    Ok(chart.0)
}

async fn database(chart: &mut Chart, settings: &mut Settings) -> Result<()> {
    let private = settings.database_url.is_none().then(|| Private::look(settings)).transpose()?;
    if private == Some(Private::Absent) {
        let seen = format!("DATABASE_URL is unset, and {} holds no private Postgres", settings.data_dir.display());
        chart.warn(
            "database",
            seen,
            "`stackseam serve` makes one. If it has run, give this command the same environment.",
        );
        return Ok(());
    }
    let database = Database::open(settings).await?;
    let outcome = async { contents(chart, settings, &Store::visit(database.options()).await?).await }.await;
    if private == Some(Private::Stopped) {
        database.close().await;
    }
    outcome
}

async fn contents(chart: &mut Chart, settings: &mut Settings, store: &Store) -> Result<()> {
    let health = store.health().await?;
    match (health.pending, health.may_create) {
        (0, _) => {
            chart.ok("database", format!("Postgres {}, with the schema up to date", health.version));
            match store.backlog().await? {
                (jobs, age) if age > LONGEST_WAIT => chart.fault(
                    "queue",
                    format!("{} due, the oldest for {} minutes", counted(jobs as usize, "job"), age / 60),
                    "Start `stackseam serve`. If it runs, read its log, or add an instance.",
                ),
                (jobs, _) => chart.ok("queue", format!("{} due", counted(jobs as usize, "job"))),
            }
        }
        (pending, true) => {
            let seen = format!("Postgres {}, with {} to apply", health.version, counted(pending, "migration"));
            chart.warn("database", seen, "`stackseam serve` does that when it starts.");
        }
        (_, false) => chart.fault(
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
                chart.warn("storage", seen, "Set STACKSEAM_ENCRYPTION_KEY on every instance, and restart them.");
            }
            registration.apply(settings)?;
        }
        Ok(None) => {}
        Err(error) => chart.fault("credentials", format!("{error:#}"), "Give this command the service's environment."),
    }
    Ok(())
}

async fn app(chart: &mut Chart, settings: &Settings) -> Result<()> {
    let Some(credentials) = &settings.credentials else {
        if chart.0.iter().all(|it| it.topic != "credentials") {
            let remedy = "Run `stackseam serve` and open the link that it prints, or set GITHUB_APP_ID, \
                          GITHUB_PRIVATE_KEY_FILE and GITHUB_WEBHOOK_SECRET.";
            chart.fault("credentials", "none found", remedy);
        }
        return Ok(());
    };
    let metrics = Arc::new(Metrics::new());
    let github = GitHub::new(&settings.api_url, credentials, metrics.clone())?;
    let Some(profile) = chart.answer("credentials", github.profile().await) else { return Ok(()) };
    chart.ok("credentials", format!("GitHub accepts them as {} (App {})", profile.slug, credentials.app_id));
    let organization = profile.owner.as_ref().filter(|it| it.kind == "Organization").map(|it| it.login.as_str());
    let page = format!("{}/{}", Site::new(&settings.api_url, metrics)?.apps_url(organization), profile.slug);

    permissions(chart, &profile, &page);
    if let Some(hook) = chart.answer("webhook", github.hook().await) {
        let wanted = settings.public_url.as_ref().map(|url| format!("{url}/webhook"));
        let remedy = format!("Make it active, with the URL {}, at {page}", wanted.as_deref().unwrap_or("of /webhook"));
        match hook.filter(|it| !it.url.is_empty()) {
            None => chart.fault("webhook", "it is off", remedy),
            Some(hook) if hook.content_type == "form" => {
                chart.fault("webhook", "it is sent as a form", "Set its content_type to json: PATCH /app/hook/config.");
            }
            // A relay may stand between; the deliveries tell whether it works.
            Some(hook) if wanted.is_some_and(|it| it != hook.url) => {
                chart.warn("webhook", format!("it goes to {}, not to the public address", hook.url), remedy);
            }
            Some(hook) => chart.ok("webhook", format!("it goes to {}", hook.url)),
        }
    }
    if let Some(grants) = chart.answer("installations", github.grants().await) {
        installations(chart, &profile, &grants);
    }
    if let Some(attempts) = chart.answer("deliveries", github.attempts(DELIVERIES).await) {
        deliveries(chart, &attempts, &page);
    }
    let remedy = format!("Set GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET from {page}");
    match (&settings.oauth, &settings.public_url) {
        (None, _) => chart.warn("pages", "nobody can sign in", remedy),
        (Some(client), _) if profile.client_id.as_ref().is_some_and(|it| *it != client.id) => {
            chart.fault("pages", "GITHUB_CLIENT_ID is not this App's", remedy);
        }
        (_, None) => chart.warn("pages", "checks have no link to them", "Set STACKSEAM_PUBLIC_URL."),
        (_, Some(url)) => chart.ok("pages", format!("at {url}")),
    }
    Ok(())
}

fn lacking(granted: &BTreeMap<String, String>) -> Vec<String> {
    let holds = |key, level| granted.get(key).is_some_and(|it| it == level || it != "read");
    PERMISSIONS.iter().filter(|it| !holds(it.key, it.level)).map(|it| format!("{} ({})", it.label, it.level)).collect()
}

fn permissions(chart: &mut Chart, profile: &Profile, page: &str) {
    let is_needed =
        |key: &str, level: &str| PERMISSIONS.iter().any(|it| it.key == key && (it.level == level || level == "read"));
    let spare = profile.permissions.iter().filter(|(key, level)| !is_needed(key, level));
    let spare: Vec<_> = spare.map(|(key, level)| format!("{key} ({level})")).collect();
    match lacking(&profile.permissions).join(", ") {
        lacks if !lacks.is_empty() => {
            chart.fault("permissions", format!("the App lacks {lacks}"), format!("Grant that at {page}/permissions"));
        }
        _ if !spare.is_empty() => {
            let seen = format!("the App has more than it uses: {}", spare.join(", "));
            chart.warn("permissions", seen, format!("Take that away at {page}/permissions"));
        }
        _ => chart.ok("permissions", "all that the App needs, and no more"),
    }
    // The right to write checks brings their events, listed or not.
    let unheard =
        EVENTS.into_iter().filter(|it| !it.starts_with("check_") && !profile.events.iter().any(|has| has == it));
    match unheard.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => chart.ok("events", "all that the App needs"),
        some => chart.fault(
            "events",
            format!("the App does not hear of {some}"),
            format!("Subscribe at {page}/permissions"),
        ),
    }
}

fn installations(chart: &mut Chart, profile: &Profile, grants: &[Grant]) {
    if grants.is_empty() {
        let remedy = format!("Install it at {}/installations/new", profile.html_url);
        return chart.fault("installations", "the App is installed nowhere", remedy);
    }
    let (before, unasked) = (chart.0.len(), lacking(&profile.permissions));
    for grant in grants {
        let account = grant.account.as_ref().and_then(|it| it.login.as_deref()).unwrap_or("an enterprise");
        let unaccepted: Vec<_> = lacking(&grant.permissions).into_iter().filter(|it| !unasked.contains(it)).collect();
        if grant.suspended_at.is_some() {
            chart.fault(
                "installations",
                format!("{account} has suspended the App"),
                format!("Lift that at {}", grant.html_url),
            );
        } else if !unaccepted.is_empty() {
            let seen = format!("{account} has not accepted {}", unaccepted.join(", "));
            chart.fault("installations", seen, format!("An owner accepts the request at {}", grant.html_url));
        }
    }
    if chart.0.len() == before {
        chart.ok("installations", counted(grants.len(), "account"));
    }
}

/// Only the newest attempt tells how things stand now.
fn deliveries(chart: &mut Chart, attempts: &[Attempt], page: &str) {
    let arrived = |attempt: &&Attempt| attempt.status_code / 100 == 2;
    let Some(newest) = attempts.first() else {
        return chart.warn(
            "deliveries",
            "GitHub has sent no webhook lately",
            "Open a pull request, and run this again.",
        );
    };
    if !arrived(&newest) {
        let remedy = match newest.status_code {
            401 => format!("The webhook secret differs from the service's. Set the same one at {page}"),
            300..=399 | 404 | 405 => format!("The webhook's URL must be the service's own, ending in /webhook: {page}"),
            413 => "Let the proxy in front of the service pass bodies of 25 MB.".to_owned(),
            503 => "The service was not set up yet or could not reach Postgres; its log says which.".to_owned(),
            _ => "Check that the service runs, and that GitHub can reach it: DNS, certificate, firewall and proxy."
                .to_owned(),
        };
        let seen = format!("the last webhook failed with status {} {}", newest.status_code, newest.status);
        return chart.fault("deliveries", seen.trim_end(), remedy);
    }
    let all: BTreeSet<_> = attempts.iter().map(|it| &it.guid).collect();
    let good: BTreeSet<_> = attempts.iter().filter(arrived).map(|it| &it.guid).collect();
    match all.len() - good.len() {
        0 => chart.ok("deliveries", format!("the last {} arrived", counted(all.len(), "webhook"))),
        missed => chart.warn(
            "deliveries",
            format!("the last webhook arrived, but {missed} of the last {} did not", all.len()),
            format!("The service asks for them again by itself. They are listed at {page}/advanced"),
        ),
    }
}
