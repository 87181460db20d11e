//! The part of the fake that browsers and people's tokens reach, and the App's registration.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde_json::{Value, json};

use super::api::PREFIX;
use super::{GitHub, Hub, MAINTAINER};
use crate::server::{KEY, SECRET};

pub const CLIENT_ID: &str = "Iv1.client";
pub const CLIENT_SECRET: &str = "the-client-secret";

pub struct People {
    /// The repositories to which each login has access. The token of one who is not here is refused.
    pub access: BTreeMap<String, BTreeSet<i64>>,
    /// Who is signed in to GitHub in the browser.
    pub browsing: String,
    /// What the App was registered with. Tests change it as an owner would change the settings.
    pub manifest: Value,
    /// The permissions that installations have accepted, where they lag behind.
    pub accepted: Option<Value>,
    pub app_owner: Value,
    /// Each works once, and stands for a login or for the App.
    pub codes: BTreeMap<String, String>,
    /// Every request of a person's, and for a code, gets a 502.
    pub is_down: bool,
    /// The form for a new App waits to be filled in.
    pub shows_form: bool,
}

impl Default for People {
    fn default() -> Self {
        let manifest = json!({ "default_permissions": {}, "default_events": [] });
        let app_owner = json!({ "login": "acme", "type": "Organization" });
        Self {
            access: BTreeMap::new(),
            browsing: String::new(),
            manifest,
            accepted: None,
            app_owner,
            codes: BTreeMap::new(),
            is_down: false,
            shows_form: false,
        }
    }
}

impl Hub {
    pub fn web_url(&self) -> String {
        self.api_url.replace(PREFIX, "")
    }

    pub fn app_json(&self) -> Value {
        let manifest = &self.people.manifest;
        json!({
            "slug": "stackseam", "html_url": format!("{}/github-apps/stackseam", self.web_url()), "client_id": CLIENT_ID,
            "owner": self.people.app_owner,
            "permissions": manifest["default_permissions"], "events": manifest["default_events"],
        })
    }

    pub fn installation_json(&self, id: i64) -> Value {
        let permissions = self.people.accepted.as_ref().unwrap_or(&self.people.manifest["default_permissions"]);
        let page = format!("{}/settings/installations/{id}", self.web_url());
        json!({ "id": id, "account": { "login": "acme" }, "html_url": page, "permissions": permissions })
    }

    fn issue_code(&mut self, meaning: &str) -> String {
        let code = format!("code-{}", self.new_id());
        self.people.codes.insert(code.clone(), meaning.to_owned());
        code
    }
}

fn fields(text: &[u8]) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(text).into_owned().collect()
}

pub async fn intercept(State(github): State<GitHub>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let query = fields(head.uri.query().unwrap_or_default().as_bytes());
    let token = head.headers.get(header::AUTHORIZATION).map(|value| value.to_str().unwrap());
    let steps: Vec<_> = head.uri.path().split('/').skip(1).collect();
    let bearer = |prefix: &str| token?.strip_prefix("Bearer ")?.strip_prefix(prefix);
    let is_exchange = matches!(steps.last(), Some(&"conversions" | &"access_token"));
    let answer = match (bearer("ghu_"), bearer("ghp_")) {
        (login, _) if (login.is_some() || is_exchange) && github.hub().people.is_down => {
            Some(StatusCode::BAD_GATEWAY.into_response())
        }
        (Some(login), _) => Some(as_person(&github.hub(), login, &steps[2..])),
        // A personal access token cannot list an App's installations.
        (_, Some(_)) if steps.contains(&"installations") => Some(StatusCode::FORBIDDEN.into_response()),
        (_, Some(login)) => {
            github.hub().requests.push(format!("GET /{}", steps[2..].join("/")));
            Some(as_person(&github.hub(), login, &steps[2..]))
        }
        _ if head.method == Method::PATCH && steps.contains(&"hook") => None,
        _ => as_anyone(&mut github.hub(), &steps, &query, &body),
    };
    match answer {
        Some(answer) => answer,
        None => next.run(Request::from_parts(head, body.into())).await,
    }
}

fn as_anyone(hub: &mut Hub, steps: &[&str], query: &BTreeMap<String, String>, body: &[u8]) -> Option<Response> {
    let back = |url: &str, code| Redirect::to(&format!("{url}?code={code}&state={}", query["state"])).into_response();
    Some(match steps {
        ["organizations", "acme", "settings", "apps", "new"] if hub.people.shows_form => {
            Html("Register new GitHub App").into_response()
        }
        ["github-apps", "stackseam", "installations", "new"] => Html("Choose repositories").into_response(),
        ["favicon.ico"] => StatusCode::NOT_FOUND.into_response(),
        ["api", "v3", "users", login] => match *login {
            "acme" => Json(json!({ "login": login, "type": "Organization" })).into_response(),
            MAINTAINER => Json(json!({ "login": login, "type": "User" })).into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        },
        ["organizations", "acme", "settings", "apps", "new"] => {
            hub.people.manifest = serde_json::from_str(&fields(body)["manifest"]).unwrap();
            let code = hub.issue_code("the App");
            back(hub.people.manifest["redirect_url"].as_str().unwrap(), code)
        }
        ["api", "v3", "app-manifests", code, "conversions"] => match hub.people.codes.remove(*code) {
            Some(_) => Json(json!({
                "id": hub.app_id, "html_url": hub.app_json()["html_url"], "pem": *KEY, "webhook_secret": SECRET,
                "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET,
            }))
            .into_response(),
            None => (StatusCode::NOT_FOUND, Json(json!({ "message": "Not Found" }))).into_response(),
        },
        ["api", "v3", "app", "hook", "config"] => {
            Json(json!({ "url": hub.people.manifest["hook_attributes"]["url"], "content_type": "json" }))
                .into_response()
        }
        ["login", "oauth", "authorize"] if query["client_id"] == CLIENT_ID => {
            let registered = format!("http://{}/auth/callback", hub.app_address);
            let code = hub.issue_code(&hub.people.browsing.clone());
            back(query.get("redirect_uri").unwrap_or(&registered), code)
        }
        ["login", "oauth", "access_token"] => {
            let sent: Value = serde_json::from_slice(body).unwrap();
            let login =
                hub.people.codes.remove(sent["code"].as_str()?).filter(|_| sent["client_secret"] == CLIENT_SECRET);
            let token = |login| json!({ "access_token": format!("ghu_{login}") });
            Json(login.map_or(json!({ "error": "bad_verification_code" }), token)).into_response()
        }
        _ => return None,
    })
}

fn as_person(hub: &Hub, login: &str, steps: &[&str]) -> Response {
    let Some(own) = hub.people.access.get(login) else { return StatusCode::UNAUTHORIZED.into_response() };
    let installation = |id: &i64| hub.repositories[id].installation;
    let installations = own.iter().map(installation).filter(|id| hub.installations.contains(id));
    let rows = |ids: BTreeSet<i64>| Value::from_iter(ids.iter().map(|id| json!({ "id": id })));
    let found = match steps {
        ["user"] => Some(json!({ "login": login })),
        ["user", "repos"] => Some(rows(own.clone())),
        ["user", "installations"] => Some(json!({ "installations": rows(installations.collect()) })),
        ["user", "installations", id, "repositories"] => {
            let within = own.iter().copied().filter(|repository| installation(repository).to_string() == *id);
            Some(json!({ "repositories": rows(within.collect()) }))
        }
        ["repos", owner, name] => {
            let named =
                hub.repositories.iter().find(|(_, repository)| repository.full_name == format!("{owner}/{name}"));
            named
                .filter(|(id, repository)| !repository.private || own.contains(id))
                .map(|(id, _)| hub.repository_json(*id))
        }
        _ => None,
    };
    found.map_or(StatusCode::NOT_FOUND.into_response(), |body| Json(body).into_response())
}
