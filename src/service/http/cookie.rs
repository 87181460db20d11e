//! The cookies of signing in.

use axum::http::{HeaderMap, HeaderName, header};
use chrono::TimeDelta;

use crate::analysis::text::digest;
use crate::service::app::App;

pub struct Cookie {
    name: String,
    pub life: TimeDelta,
}

impl Cookie {
    /// A session lasts as long as the token that GitHub gives.
    pub fn session() -> Self {
        Self { name: "stackseam_session".to_owned(), life: TimeDelta::hours(8) }
    }

    /// This cookie proves that the browser that comes back from GitHub is the one that began the sign-in. It holds the
    /// OAuth state, a dot, and the page to return to. Each attempt has its own, since a browser's tabs share cookies.
    pub fn attempt(state: &str) -> Self {
        Self { name: format!("stackseam_sign_in_{}", digest([state])), life: TimeDelta::minutes(15) }
    }

    /// Returns the name and the extra attribute. With the prefix, a neighbouring subdomain cannot plant the cookie.
    fn form(&self, app: &App) -> (String, &'static str) {
        match &app.settings.public_url {
            Some(url) if url.starts_with("https:") => (format!("__Host-{}", self.name), "; Secure"),
            _ => (self.name.clone(), ""),
        }
    }

    pub fn read<'a>(&self, app: &App, headers: &'a HeaderMap) -> Option<&'a str> {
        let name = self.form(app).0;
        let lines = headers.get_all(header::COOKIE).iter().map(|line| line.as_bytes());
        let mut pairs = lines.flat_map(|line| line.split(|byte| *byte == b';')).flat_map(str::from_utf8);
        pairs.find_map(|pair| pair.trim().strip_prefix(&name)?.strip_prefix('='))
    }

    /// Without a value, it is removed.
    pub fn write(&self, app: &App, value: Option<&str>) -> (HeaderName, String) {
        let (name, secure) = self.form(app);
        let (value, seconds) = value.map_or(("", 0), |value| (value, self.life.num_seconds()));
        (header::SET_COOKIE, format!("{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}"))
    }
}
