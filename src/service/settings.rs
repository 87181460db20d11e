//! The service's settings, all from the environment. `docs/operating.md` lists them.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::TimeDelta;
use jsonwebtoken::EncodingKey;
use secrecy::SecretString;
use url::Url;

use super::address;
use crate::analysis::limits;

const SHORTEST_ENCRYPTION_KEY: usize = 32;
const LEAST_MEMORY: u32 = 256;
pub const USUAL_GRACE_DAYS: u16 = 30;

#[derive(Clone)]
pub struct Credentials {
    pub app_id: u64,
    pub private_key: EncodingKey,
    pub webhook_secret: SecretString,
}

pub struct Settings {
    pub database_url: Option<SecretString>,
    pub data_dir: PathBuf,
    pub credentials: Option<Credentials>,
    pub oauth: Option<OAuthClient>,
    /// It encrypts the credentials that the setup page stores.
    pub encryption_key: Option<SecretString>,
    /// Neither this nor `public_url` has a closing slash.
    pub api_url: String,
    pub public_url: Option<String>,
    pub listen: String,
    pub metrics_token: Option<SecretString>,
    pub log_level: tracing::Level,
    /// One instance runs this many jobs at once.
    pub workers: usize,
    /// A check waits this long for a run that shows no progress.
    pub patience: TimeDelta,
    pub retention: TimeDelta,
    /// The data of a repository that the App has lost access to is kept this long.
    pub grace: TimeDelta,
    pub artifact_bytes: u64,
    pub memory_mebibytes: u32,
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        let mebibytes: u32 = positive("STACKSEAM_MAX_ARTIFACT_MIB", 2048)?;
        let memory_mebibytes = parsed("STACKSEAM_MEMORY_MIB")?.unwrap_or(3072);
        ensure!(memory_mebibytes >= LEAST_MEMORY, "STACKSEAM_MEMORY_MIB must be at least {LEAST_MEMORY}");
        Ok(Self {
            database_url: variable("DATABASE_URL").map(Into::into),
            data_dir: variable("STACKSEAM_DATA_DIR").map_or_else(default_data_dir, PathBuf::from),
            credentials: Credentials::from_env()?,
            oauth: OAuthClient::from_env()?,
            encryption_key: encryption_key()?,
            api_url: web_address("GITHUB_API_URL")?.unwrap_or_else(|| "https://api.github.com".to_owned()),
            public_url: public_url()?,
            listen: variable("STACKSEAM_LISTEN").unwrap_or_else(|| "127.0.0.1:3000".to_owned()),
            metrics_token: variable("STACKSEAM_METRICS_TOKEN").map(Into::into),
            log_level: parsed("STACKSEAM_LOG")?.unwrap_or(tracing::Level::INFO),
            workers: positive("STACKSEAM_WORKERS", 16u16)?.into(),
            patience: TimeDelta::seconds(positive("STACKSEAM_WAIT_SECONDS", 3600u32)?.into()),
            retention: TimeDelta::days(positive("STACKSEAM_RETENTION_DAYS", 180u16)?.into()),
            grace: TimeDelta::days(parsed("STACKSEAM_GRACE_DAYS")?.unwrap_or(USUAL_GRACE_DAYS).into()),
            memory_mebibytes,
            artifact_bytes: (u64::from(mebibytes) << 20).min(limits::ARCHIVE_BYTES),
        })
    }

    /// Returns the pool's size, which is enough to store webhooks while every worker is busy.
    pub fn connections(&self) -> u32 {
        self.workers as u32 + 8
    }
}

impl Credentials {
    fn from_env() -> Result<Option<Self>> {
        let key = match (variable("GITHUB_PRIVATE_KEY"), variable("GITHUB_PRIVATE_KEY_FILE")) {
            (Some(_), Some(_)) => bail!("set only one of GITHUB_PRIVATE_KEY and GITHUB_PRIVATE_KEY_FILE"),
            // Many places that hold variables cannot hold a line break.
            (Some(key), None) => Some(key.replace("\\n", "\n")),
            (None, Some(path)) => Some(
                std::fs::read_to_string(&path)
                    .with_context(|| format!("cannot read {path} (GITHUB_PRIVATE_KEY_FILE)"))?,
            ),
            (None, None) => None,
        };
        match (parsed("GITHUB_APP_ID")?, key, variable("GITHUB_WEBHOOK_SECRET")) {
            (None, None, None) => Ok(None),
            (None, ..) => bail!("GITHUB_APP_ID is not set"),
            (_, None, _) => bail!("neither GITHUB_PRIVATE_KEY nor GITHUB_PRIVATE_KEY_FILE is set"),
            (.., None) => bail!("GITHUB_WEBHOOK_SECRET is not set"),
            (Some(app_id), Some(key), Some(secret)) => Self::new(app_id, &key, secret.into()).map(Some),
        }
    }

    pub fn new(app_id: u64, pem: &str, webhook_secret: SecretString) -> Result<Self> {
        let unusable = |_| anyhow!("the private key is not an RSA key in PEM form, as GitHub's .pem file holds");
        let private_key = EncodingKey::from_rsa_pem(pem.as_bytes()).map_err(unusable)?;
        octocrab::auth::create_jwt(app_id.into(), &private_key).map_err(unusable)?;
        Ok(Self { app_id, private_key, webhook_secret })
    }
}

/// The App's OAuth client lets people sign in to the pages.
pub struct OAuthClient {
    pub id: String,
    pub secret: SecretString,
}

impl OAuthClient {
    fn from_env() -> Result<Option<Self>> {
        match (variable("GITHUB_CLIENT_ID"), variable("GITHUB_CLIENT_SECRET")) {
            (Some(id), Some(secret)) => Ok(Some(Self { id, secret: secret.into() })),
            (None, None) => Ok(None),
            _ => bail!("set both of GITHUB_CLIENT_ID and GITHUB_CLIENT_SECRET, or neither"),
        }
    }
}

fn encryption_key() -> Result<Option<SecretString>> {
    let key = variable("STACKSEAM_ENCRYPTION_KEY");
    ensure!(
        key.as_ref().is_none_or(|key| key.len() >= SHORTEST_ENCRYPTION_KEY),
        "STACKSEAM_ENCRYPTION_KEY must have at least {SHORTEST_ENCRYPTION_KEY} characters; `openssl rand -hex 32` makes one"
    );
    Ok(key.map(Into::into))
}

/// An empty variable counts as unset, since that is what Compose makes of a missing one.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn parsed<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    let parse = |text: String| text.trim().parse().map_err(|error| anyhow!("{name} is {text:?}: {error}"));
    variable(name).map(parse).transpose()
}

fn positive<T: FromStr<Err: Display> + Default + PartialOrd>(name: &str, default: T) -> Result<T> {
    let value = parsed(name)?.unwrap_or(default);
    ensure!(value > T::default(), "{name} must be at least 1");
    Ok(value)
}

fn public_url() -> Result<Option<String>> {
    let parse = |text: String| {
        address::parse(&text).map_err(|fault| anyhow!("STACKSEAM_PUBLIC_URL {}", fault.replace('`', "")))
    };
    variable("STACKSEAM_PUBLIC_URL").map(parse).transpose()
}

fn web_address(name: &str) -> Result<Option<String>> {
    let Some(url) = parsed::<Url>(name)? else { return Ok(None) };
    ensure!(matches!(url.scheme(), "http" | "https"), "{name} must start with https:// or http://");
    Ok(Some(url.as_str().trim_end_matches('/').to_owned()))
}

fn default_data_dir() -> PathBuf {
    let own = variable("XDG_DATA_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    // Postgres runs as another user under root, and that user cannot enter root's home.
    own.filter(|_| !nix::unistd::geteuid().is_root()).unwrap_or_else(|| "/var/lib".into()).join("stackseam")
}
