//! What the setup's pages share.

use chrono::TimeDelta;
use secrecy::SecretString;

use crate::service::github::site::Site;
use crate::service::store::Store;

/// A link holds this long, and so does each `state` that is sent to GitHub with it.
pub const LINK_LIFE: TimeDelta = TimeDelta::hours(24);
/// `/readyz` answers this until the App is registered.
pub const READY: &str = "ready for setup\n";

pub struct Setup {
    pub store: Store,
    pub site: Site,
    pub public_url: Option<String>,
    pub encryption_key: Option<SecretString>,
}
