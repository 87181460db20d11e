//! Who asks for a page or its JSON, and which repositories GitHub lets them read.

use anyhow::Result;
use axum::http::{HeaderMap, header};
use chrono::TimeDelta;

use super::cookie::Cookie;
use crate::service::app::App;
use crate::service::github::{self, site::Person};
use crate::service::ids::RepositoryId;
use crate::service::job::Job;
use crate::service::model::Repository;
use crate::service::secret;
use crate::service::store::sessions::{ResumedSession, Session};

/// Someone who loses a repository on GitHub may still see it here for this long.
const ACCESS_FRESH: TimeDelta = TimeDelta::minutes(5);

pub struct Viewer {
    /// It is empty for a personal access token.
    pub login: String,
    /// GitHub lists the person as having access to these, and the App has access to them too.
    pub repositories: Vec<RepositoryId>,
    /// The App is installed on this many more of the person's repositories, and has yet to take them in.
    pub awaited: usize,
    person: Person,
}

/// When GitHub is asked again what a person may read, before the last answer is old.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Renewal {
    Never,
    IfEmpty,
    Now,
}

impl Viewer {
    pub async fn of_session(app: &App, headers: &HeaderMap, renewal: Renewal) -> Result<Option<Self>> {
        let Some(cookie) = Cookie::session().read(app, headers) else { return Ok(None) };
        let hash = secret::hash(cookie);
        let Some(ResumedSession { session, stale }) = app.store.session(&hash, ACCESS_FRESH).await? else {
            return Ok(None);
        };
        let Some(token) = secret::decrypt(cookie, &session.token) else { return Ok(None) };
        let person = app.site.person(String::from_utf8(token)?.into())?;
        let mut listed = session.repositories;
        if stale || renewal == Renewal::Now || renewal == Renewal::IfEmpty && listed.is_empty() {
            listed = match installed_for(app, &person).await {
                // The person withdrew the App's authorization.
                Err(error) if github::is_status(&error, 401) => {
                    return app.store.end_session(&hash).await.map(|()| None);
                }
                listed => listed?,
            };
            app.store.refresh_session(&hash, &listed).await?;
        }
        let repositories = app.store.shown_repositories(&listed).await?;
        Ok(Some(Self { login: session.login, awaited: listed.len() - repositories.len(), repositories, person }))
    }

    /// Returns `None` if GitHub refuses the token. What it may read is remembered under its hash, and it is never stored.
    pub async fn of_token(app: &App, token: &str) -> Result<Option<Self>> {
        let (hash, person) = (secret::hash(&format!("token; {token}")), app.site.person(token.into())?);
        let listed = match app.store.session(&hash, ACCESS_FRESH).await? {
            Some(ResumedSession { session, stale: false }) => session.repositories,
            _ => {
                let repositories = match person.own_repositories().await {
                    Err(error) if error.is(401) || error.is(403) => return Ok(None),
                    listed => listed?,
                };
                let session = Session { login: String::new(), token: Vec::new(), repositories };
                app.store.start_session(&hash, &session, ACCESS_FRESH).await?;
                session.repositories
            }
        };
        let repositories = app.store.shown_repositories(&listed).await?;
        Ok(Some(Self { login: String::new(), repositories, awaited: 0, person }))
    }

    /// GitHub also lists a repository for a token that may read only its metadata, and so none of its files.
    pub fn may_read_files(&self) -> bool {
        !self.login.is_empty()
    }

    pub async fn can_read(&self, repository: &Repository) -> Result<bool> {
        if self.repositories.contains(&repository.id) {
            return Ok(true);
        }
        match self.person.can_read(repository).await {
            Err(error) if error.is(401) => Ok(false),
            answer => Ok(answer?),
        }
    }
}

/// Returns the token of an `Authorization` header, in either form that GitHub takes.
pub fn token_in(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    ["bearer", "token"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then(|| token.trim())
}

/// Returns the App's repositories to which the person has access. The webhook of an installation may be late or lost, so
/// one with a repository that the App lacks is looked at now.
pub async fn installed_for(app: &App, person: &Person) -> Result<Vec<RepositoryId>> {
    let mut all = Vec::new();
    for (installation, listed) in person.installed_repositories().await? {
        if app.store.shown_repositories(&listed).await?.len() < listed.len() {
            app.store.enqueue(&Job::Sync { installation }).await?;
        }
        all.extend(listed);
    }
    all.sort_unstable();
    all.dedup();
    Ok(all)
}
