//! The fake's endpoints. Lists come two items to a page, so that every caller's paging is exercised.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{BOT, Check, Fault, GitHub, Hub, Kind, MAINTAINER, Post, Tree};
use crate::server::SECRET;

pub const PREFIX: &str = "/api/v3";

pub(super) struct Call {
    pub method: Method,
    path: String,
    query: BTreeMap<String, String>,
    pub body: Value,
    token: String,
}

impl Call {
    pub fn wants(&self, name: &str, value: &str) -> bool {
        self.query.get(name).is_none_or(|wanted| wanted == value)
    }

    /// The App that signed the request, unless it comes with an installation's token.
    fn app_id(&self) -> Option<i64> {
        let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.decode(self.token.split('.').nth(1)?).ok()?;
        serde_json::from_slice::<Value>(&claims).ok()?["iss"].to_string().trim_matches('"').parse().ok()
    }

    /// For a list that its caller reads only the start of, `size` is large.
    pub fn paged(&self, key: &str, size: usize, items: impl IntoIterator<Item = Value>) -> Option<Response> {
        let page: usize = self.query.get("page").map_or(1, |page| page.parse().unwrap());
        let mut items = items.into_iter().skip((page - 1) * size);
        let rows: Vec<_> = items.by_ref().take(size).collect();
        let mut response = Json(if key.is_empty() { json!(rows) } else { json!({ key: rows }) }).into_response();
        if items.next().is_some() {
            let mut query = url::form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(self.query.iter().filter(|(name, _)| *name != "page"));
            let link = format!(
                "<http://unused.invalid{PREFIX}{}?{}&page={}>; rel=\"next\"",
                self.path,
                query.finish(),
                page + 1
            );
            response.headers_mut().insert(header::LINK, link.parse().unwrap());
        }
        Some(response)
    }
}

fn ok(body: Value) -> Option<Response> {
    Some(Json(body).into_response())
}

pub(super) fn refusal(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({ "message": message }))).into_response()
}

pub async fn blob(State(github): State<GitHub>, Path(id): Path<i64>, headers: HeaderMap) -> Response {
    github.hub().requests.push(format!("GET /blob/{id}"));
    while github.hub().downloads_stall {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    if headers.contains_key(header::AUTHORIZATION) {
        return StatusCode::FORBIDDEN.into_response();
    }
    github.hub().artifacts[&id].bytes.clone().into_response()
}

pub async fn answer(
    State(github): State<GitHub>,
    method: Method,
    uri: Uri,
    Query(query): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let path = uri.path().strip_prefix(PREFIX).unwrap().to_owned();
    let token = headers[header::AUTHORIZATION].to_str().unwrap().to_owned();
    let line = format!("{method} {path}");
    let call = Call { method, path, query, token, body: serde_json::from_slice(&body).unwrap_or_default() };
    let mut hub = github.hub();
    hub.requests.push(line.clone());
    if hub.outage.is_some_and(|start| line.starts_with(start)) {
        return refusal(503, "An outage");
    } else if call.app_id().is_some_and(|id| id != hub.app_id) {
        return refusal(404, "Integration not found");
    }
    let fault = hub.faults.iter().position(|(start, end, _)| line.starts_with(start) && line.ends_with(end));
    let fault = fault.map(|place| hub.faults.remove(place).2);
    match fault {
        Some(Fault::Status(status)) => return refusal(status, "A fault"),
        Some(Fault::RateLimit) => {
            return ([("retry-after", "3000")], refusal(403, "A secondary rate limit")).into_response();
        }
        Some(Fault::TooQuick) => {
            let body = json!({ "message": "Unprocessable Entity", "errors": ["was submitted too quickly"] });
            return (StatusCode::UNPROCESSABLE_ENTITY, Json(body)).into_response();
        }
        _ => {}
    }
    let response = route(&github, &mut hub, &call).unwrap_or_else(|| refusal(404, "Not Found"));
    if fault.is_some() { refusal(502, "A lost answer") } else { response }
}

fn route(github: &GitHub, hub: &mut Hub, call: &Call) -> Option<Response> {
    let steps: Vec<_> = call.path.split('/').skip(1).collect();
    let installation = call.token.rsplit_once("ghs_").and_then(|(_, id)| id.parse::<i64>().ok());
    match (call.method.as_str(), steps.as_slice()) {
        ("GET", ["app"]) => ok(hub.app_json()),
        ("PATCH", ["app", "hook", "config"]) => {
            hub.people.manifest["hook_attributes"]["url"] = call.body["url"].clone();
            ok(call.body.clone())
        }
        ("GET", ["app", "installations"]) => {
            call.paged("", 2, hub.installations.iter().map(|id| hub.installation_json(*id)))
        }
        ("POST", ["app", "installations", id, "access_tokens"]) => {
            let id = hub.installations.get(&id.parse().ok()?)?;
            ok(json!({ "token": format!("ghs_{id}"), "expires_at": "2999-01-01T00:00:00Z", "permissions": {} }))
        }
        ("GET", ["app", "hook", "deliveries"]) => {
            let row = |(id, delivery): (usize, &super::Delivery)| json!({ "id": id, "guid": delivery.guid.to_string(), "status_code": delivery.status, "delivered_at": hub.now() });
            call.paged("", 2, hub.deliveries.iter().enumerate().rev().map(row))
        }
        ("POST", ["app", "hook", "deliveries", id, "attempts"]) => {
            let (github, delivery) = (github.clone(), hub.deliveries.get(id.parse::<usize>().ok()?)?.clone());
            std::thread::spawn(move || github.deliver(delivery, SECRET));
            ok(json!({}))
        }
        ("GET", ["installation", "repositories"]) => {
            let own = hub.repositories.iter().filter(|(_, repository)| Some(repository.installation) == installation);
            call.paged("repositories", 2, own.map(|(id, _)| hub.repository_json(*id)))
        }
        (_, ["repos", owner, name, rest @ ..]) => {
            let visible = |repository: &super::Repository| {
                repository.full_name == format!("{owner}/{name}") && Some(repository.installation) == installation
            };
            let id = *hub.repositories.iter().find(|(_, repository)| visible(repository))?.0;
            list_folder(hub, call, rest)
                .or_else(|| read_code(hub, id, call, rest))
                .or_else(|| actions(hub, id, call, rest))
                .or_else(|| super::deployments::answer(hub, id, call, rest))
                .or_else(|| checks(hub, call, rest))
                .or_else(|| pulls(hub, id, call, rest))
        }
        _ => None,
    }
}

fn entry(path: &str, mode: &str, content: &impl Hash) -> Value {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    json!({ "path": path, "mode": mode, "sha": format!("{:040x}", hasher.finish()) })
}

fn list_folder(hub: &mut Hub, call: &Call, steps: &[&str]) -> Option<Response> {
    let (["git", "trees", sha], None) = (steps, call.query.get("recursive")) else { return None };
    let (mut entries, mut folders) = (Vec::new(), BTreeMap::<String, Tree>::new());
    for (path, text) in hub.commits.get(*sha).map(|commit| &commit.tree).or(hub.folders.get(*sha))? {
        match path.split_once('/') {
            Some((name, rest)) => {
                drop(folders.entry(name.to_owned()).or_default().insert(rest.to_owned(), text.clone()))
            }
            None => entries.push(entry(path, "100644", text)),
        }
    }
    for (name, folder) in folders {
        entries.push(entry(&name, "040000", &folder));
        hub.folders.insert(entries.last()?["sha"].as_str()?.to_owned(), folder);
    }
    ok(json!({ "tree": entries }))
}

fn read_code(hub: &Hub, id: i64, call: &Call, steps: &[&str]) -> Option<Response> {
    let commit = |name: &str| hub.commits.get(&hub.tip(id, name).unwrap_or(name.to_owned()));
    match steps {
        [] => ok(hub.repository_json(id)),
        ["activity"] if !hub.keeps_no_activity => {
            let pushes = hub.repositories[&id]
                .pushes
                .iter()
                .rev()
                .filter(|push| call.wants("ref", &format!("refs/heads/{}", push.0)));
            // Small pages exercise the paging, but would swell a long history's count of requests.
            let size = if hub.repositories[&id].pushes.len() > 100 { 100 } else { 2 };
            call.paged("", size, pushes.map(|(_, after, at)| json!({ "after": after, "timestamp": at })))
        }
        ["branches", name] => ok(json!({ "commit": { "sha": hub.tip(id, name)? } })),
        ["contents", path @ ..] => {
            let (path, _) = url::form_urlencoded::parse(path.join("/").as_bytes()).into_owned().next()?;
            let text = commit(&call.query["ref"])?.tree.get(&path)?;
            ok(json!({ "encoding": "base64", "content": base64::prelude::BASE64_STANDARD.encode(text) }))
        }
        ["git", "trees", _] if hub.repositories[&id].pushes.is_empty() => {
            Some(refusal(409, "Git Repository is empty."))
        }
        ["git", "trees", name] => ok(
            json!({ "tree": Value::from_iter(commit(name)?.tree.iter().map(|(path, text)| entry(path, "100644", text))) }),
        ),
        ["git", "commits", sha] => {
            ok(json!({ "parents": commit(sha)?.parents.iter().map(|sha| json!({ "sha": sha })).collect::<Vec<_>>() }))
        }
        ["commits"] => {
            call.paged("", 100, hub.history(&call.query["sha"]).into_iter().map(|sha| json!({ "sha": sha })))
        }
        ["compare", range] => {
            let (left, right) = range.split_once("...")?;
            let shared = hub.merge_base(left, right);
            let (mut ahead, behind) = (hub.history(right), BTreeSet::from_iter(hub.history(&shared)));
            ahead.retain(|sha| !behind.contains(sha));
            let commits = ahead.iter().map(|sha| json!({ "commit": { "message": hub.commits[sha].message } }));
            ok(json!({
                "merge_base_commit": { "sha": shared }, "ahead_by": ahead.len(), "commits": Value::from_iter(commits),
                "files": changed_files(hub, left, right),
            }))
        }
        ["collaborators", login, "permission"] => {
            ok(json!({ "permission": if *login == MAINTAINER { "write" } else { "read" } }))
        }
        _ => None,
    }
}

/// `period` is `<=TIME` or `>=TIME`, in whole seconds.
fn is_within(time: DateTime<Utc>, period: &str) -> bool {
    let order = time.timestamp().cmp(&period[2..].parse::<DateTime<Utc>>().unwrap().timestamp());
    if period.starts_with('<') { order.is_le() } else { order.is_ge() }
}

fn actions(hub: &Hub, id: i64, call: &Call, steps: &[&str]) -> Option<Response> {
    let artifact_json = |(id, artifact): (&i64, &super::Artifact)| {
        let run = &hub.runs[&artifact.run];
        json!({
            "id": id, "name": artifact.name, "size_in_bytes": artifact.bytes.len(), "expired": artifact.expired,
            "created_at": run.created_at,
            "workflow_run": { "id": artifact.run, "head_repository_id": run.head_repository, "head_branch": run.branch, "head_sha": run.sha },
        })
    };
    match steps {
        ["actions", "runs"] => {
            let runs = hub.runs.iter().rev().filter(|(number, run)| {
                run.repository == id
                    && hub.last_listed_run.is_none_or(|last| **number <= last)
                    && call.wants("head_sha", &run.sha)
                    && call.wants("branch", &run.branch)
                    && call.wants("event", run.event)
                    && call.query.get("created").is_none_or(|period| is_within(run.created_at, period))
            });
            call.paged(
                "workflow_runs",
                if call.query.contains_key("head_sha") { 2 } else { 100 },
                runs.map(|(id, _)| hub.run_json(*id)),
            )
        }
        ["actions", "runs", run] => ok(hub.run_json(run.parse().ok().filter(|run| hub.runs.contains_key(run))?)),
        ["actions", "runs", run, "artifacts"] => {
            let own = hub.artifacts.iter().filter(|(_, artifact)| artifact.run.to_string() == *run);
            call.paged("artifacts", 2, own.map(artifact_json))
        }
        ["actions", "artifacts"] => {
            let own = hub.artifacts.iter().rev().filter(|(_, artifact)| hub.runs[&artifact.run].repository == id);
            call.paged("artifacts", 100, own.map(artifact_json))
        }
        ["actions", "artifacts", id, "zip"] => Some(if hub.artifacts.get(&id.parse().ok()?)?.expired {
            refusal(410, "Artifact has expired")
        } else {
            Redirect::to(&format!("{}/{id}?sig=signature", hub.blob_url)).into_response()
        }),
        _ => None,
    }
}

fn checks(hub: &mut Hub, call: &Call, steps: &[&str]) -> Option<Response> {
    let id = match (call.method.as_str(), steps) {
        ("GET", ["commits", sha, "check-runs"]) => {
            let own = hub.checks.iter().filter(|check| {
                check.fields["head_sha"] == *sha && call.wants("check_name", check.fields["name"].as_str().unwrap())
            });
            return call.paged(
                "check_runs",
                2,
                own.map(|check| json!({ "id": check.id, "external_id": check.fields["external_id"], "conclusion": check.fields["conclusion"] })),
            );
        }
        ("GET", ["check-runs", id, "annotations"]) => {
            return call.paged("", 2, hub.checks.iter().find(|check| check.id.to_string() == *id)?.annotations.clone());
        }
        ("POST", ["check-runs"]) => {
            let (id, began_pending) = (hub.new_id(), call.body["status"] != "completed");
            hub.checks.push(Check {
                id,
                fields: json!({}),
                annotations: Vec::new(),
                conclusions: Vec::new(),
                began_pending,
            });
            id
        }
        ("PATCH", ["check-runs", id]) => id.parse().ok()?,
        _ => return None,
    };
    let check = hub.checks.iter_mut().find(|check| check.id == id)?;
    check.fields.as_object_mut()?.extend(call.body.as_object()?.clone());
    if !check.conclusions.is_empty() {
        // A completed check run cannot return to pending.
        check.fields["status"] = json!("completed");
    }
    check.annotations.extend(call.body["output"]["annotations"].as_array().cloned().unwrap_or_default());
    check.conclusions.extend(call.body["conclusion"].as_str().map(str::to_owned));
    ok(json!({ "id": id }))
}

/// One hunk that replaces the lines between what both texts begin and end with.
fn patch(old: &str, new: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let same = old.iter().zip(&new).take_while(|(one, other)| one == other).count();
    let tail = old[same..].iter().rev().zip(new[same..].iter().rev()).take_while(|(one, other)| one == other).count();
    let parts = [
        (' ', &old[..same]),
        ('-', &old[same..old.len() - tail]),
        ('+', &new[same..new.len() - tail]),
        (' ', &new[new.len() - tail..]),
    ];
    let rows: String =
        parts.iter().flat_map(|(sign, lines)| lines.iter().map(move |line| format!("\n{sign}{line}"))).collect();
    format!("@@ -1,{} +1,{} @@{rows}", old.len(), new.len())
}

fn changed_files(hub: &Hub, base: &str, head: &str) -> Vec<Value> {
    let changes = hub.changes(base, head);
    changes
        .iter()
        .map(|(path, old, new)| json!({ "filename": path, "status": "modified", "patch": patch(old, new) }))
        .collect()
}

fn pulls(hub: &mut Hub, id: i64, call: &Call, steps: &[&str]) -> Option<Response> {
    let add = |hub: &mut Hub, pull: &str, kind, source: &Value| {
        let [path, body] = ["path", "body"].map(|key| source[key].as_str().unwrap_or_default().to_owned());
        let id = hub.new_id();
        hub.posts.push(Post { id, pull: pull.parse().unwrap(), kind, author: BOT, path, body });
    };
    match (call.method.as_str(), steps) {
        ("GET", ["pulls"]) => {
            let label = |pull: &super::Pull| {
                format!(
                    "{}:{}",
                    hub.repository_json(pull.head_repository)["owner"]["login"].as_str().unwrap(),
                    pull.branch
                )
            };
            let open = hub
                .pulls
                .iter()
                .filter(|(_, pull)| pull.repository == id && pull.open && call.wants("head", &label(pull)));
            call.paged("", 100, open.map(|(number, _)| hub.pull_json(*number)))
        }
        ("GET", ["pulls", number]) => {
            ok(hub.pull_json(number.parse().ok().filter(|number| hub.pulls.contains_key(number))?))
        }
        ("GET", ["pulls", number, "files"]) => {
            let number = number.parse().ok()?;
            call.paged("", 2, changed_files(hub, &hub.tip(id, &hub.pulls[&number].base)?, &hub.head(number)))
        }
        ("GET", ["pulls", number, list @ ("reviews" | "comments")]) => {
            let kind = if *list == "reviews" { Kind::Review } else { Kind::Line };
            let posts = hub.posts.iter().filter(|post| post.kind == kind && post.pull.to_string() == *number);
            call.paged(
                "",
                2,
                posts.map(|post| json!({ "id": post.id, "body": post.body, "user": { "login": post.author } })),
            )
        }
        ("POST", ["pulls", number, "reviews"]) if call.body["event"] == "COMMENT" => {
            add(hub, number, Kind::Review, &call.body);
            call.body["comments"].as_array()?.iter().for_each(|comment| add(hub, number, Kind::Line, comment));
            ok(json!({}))
        }
        ("POST", ["issues", number, "comments"]) => {
            add(hub, number, Kind::Comment, &call.body);
            ok(json!({}))
        }
        ("PUT", ["pulls", _, "reviews", post]) | ("PATCH", ["pulls", "comments", post]) => {
            let post = hub.posts.iter_mut().find(|own| own.id.to_string() == *post && own.author == BOT)?;
            call.body["body"].as_str()?.clone_into(&mut post.body);
            ok(json!({}))
        }
        _ => None,
    }
}
