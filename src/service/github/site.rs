//! GitHub as a person's browser meets it: its web address, signing in, and what a person may read.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{Method, Request, header};
use octocrab::Octocrab;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{Client, Error, Result, optional};
use super::common::{Identified, User, escaped};
use super::connection::connect;
use crate::analysis::text::shortened;
use crate::service::ids::{InstallationId, RepositoryId};
use crate::service::metrics::Metrics;
use crate::service::model::Repository;
use crate::service::settings::OAuthClient;

const ANSWER_BYTES: usize = 1 << 20;

/// It holds no credentials, so it serves before the App has any.
pub struct Site {
    /// It has no closing slash.
    pub url: String,
    pub(super) api: Octocrab,
    web: Octocrab,
    metrics: Arc<Metrics>,
}

/// Enterprise Server has its API under a path; github.com and ghe.com have it on a host of its own.
fn web_url(api_url: &str) -> String {
    api_url.strip_suffix("/api/v3").map_or_else(|| api_url.replacen("://api.", "://", 1), str::to_owned)
}

/// Trades a code for secrets. Unlike `Client`, it lets neither the route nor the answer into a log or an error.
pub(super) async fn exchange<T: DeserializeOwned>(with: &Octocrab, route: &str, body: &Value, what: &str) -> Result<T> {
    let request = Request::builder().method(Method::POST).uri(route).header(header::ACCEPT, "application/json");
    let response = with.execute(with.build_request(request, Some(body))?).await?;
    let status = response.status();
    let bytes = axum::body::to_bytes(Body::new(response.into_body()), ANSWER_BYTES).await;
    let answer: Value = serde_json::from_slice(&bytes.map_err(|error| Error::transport(&error))?).unwrap_or_default();
    // OAuth refuses with a 200 and an `error`.
    let reason = answer["error"].as_str().or(answer["message"].as_str()).unwrap_or("an answer that is not as expected");
    let message = shortened(reason, 300);
    let parsed = serde_json::from_value(answer).ok().filter(|_| status.is_success());
    parsed.ok_or_else(|| Error::Refused { status, request: what.to_owned(), message })
}

impl Site {
    pub fn new(api_url: &str, metrics: Arc<Metrics>) -> anyhow::Result<Self> {
        let url = web_url(api_url);
        let (api, web) = (connect(Octocrab::builder(), api_url)?, connect(Octocrab::builder(), &url)?);
        Ok(Self { url, api, web, metrics })
    }

    pub fn sign_in_url(&self, client: &OAuthClient, callback: Option<&str>, state: &str) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.append_pair("client_id", &client.id).append_pair("state", state);
        query.extend_pairs(callback.map(|url| ("redirect_uri", url)));
        format!("{}/login/oauth/authorize?{}", self.url, query.finish())
    }

    pub async fn user_token(&self, client: &OAuthClient, code: &str) -> Result<SecretString> {
        #[derive(Deserialize)]
        struct Answer {
            access_token: String,
        }
        let body = json!({ "client_id": client.id, "client_secret": client.secret.expose_secret(), "code": code });
        let answer: Answer = exchange(&self.web, "/login/oauth/access_token", &body, "the sign-in").await?;
        Ok(answer.access_token.into())
    }

    /// Returns `None` for an account that GitHub does not show to a stranger.
    pub async fn account(&self, name: &str) -> Result<Option<User>> {
        let stranger = Client::new(self.api.clone(), None, self.metrics.clone());
        optional(stranger.get(&format!("/users/{}", escaped(name))).await, &[404])
    }

    pub fn person(&self, token: SecretString) -> Result<Person> {
        Ok(Person(Client::new(self.api.user_access_token(token)?, None, self.metrics.clone())))
    }
}

/// Calls on someone's behalf. They count against that person's quota, not an installation's.
pub struct Person(Client);

impl Person {
    pub async fn login(&self) -> Result<String> {
        self.0.get("/user").await.map(|user: User| user.login)
    }

    /// Returns the repositories to which the token has access as an owner's, a member's or a collaborator's. A personal
    /// access token cannot list the App's installations.
    pub async fn own_repositories(&self) -> Result<Vec<RepositoryId>> {
        let listed: Vec<Identified<RepositoryId>> = self.0.list("/user/repos").await?;
        Ok(listed.into_iter().map(|repository| repository.id).collect())
    }

    /// Returns, for each of the App's installations, its repositories to which the person has such access.
    pub async fn installed_repositories(&self) -> Result<Vec<(InstallationId, Vec<RepositoryId>)>> {
        #[derive(Deserialize)]
        struct Page<Id> {
            #[serde(alias = "installations")]
            repositories: Vec<Identified<Id>>,
        }
        fn ids<Id>(page: Page<Id>) -> Vec<Id> {
            page.repositories.into_iter().map(|entry| entry.id).collect()
        }
        let mut all = Vec::new();
        for installation in self.0.pages("/user/installations", ids::<InstallationId>, |_| true).await? {
            let route = format!("/user/installations/{installation}/repositories");
            let listed = self.0.pages(&route, ids::<RepositoryId>, |_| true).await;
            // One that is suspended, or behind a single sign-on that has lapsed, must not hide the others.
            all.extend(optional(listed, &[403, 404])?.map(|listed| (installation, listed)));
        }
        Ok(all)
    }

    /// Asks about a repository that is not listed, such as a public one for an outside contributor.
    pub async fn can_read(&self, repository: &Repository) -> Result<bool> {
        let found = self.0.get::<Identified<RepositoryId>>(&format!("/repos/{}", repository.full_name)).await;
        Ok(optional(found, &[403, 404, 451])?.is_some_and(|found| found.id == repository.id))
    }
}

#[cfg(test)]
mod tests {
    use super::web_url;

    #[test]
    fn the_web_address_follows_from_the_apis() {
        assert_eq!(web_url("https://api.github.com"), "https://github.com");
        assert_eq!(web_url("https://api.acme.ghe.com"), "https://acme.ghe.com");
        assert_eq!(web_url("https://api.acme.example/api/v3"), "https://api.acme.example");
    }
}
