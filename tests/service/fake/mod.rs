//! A GitHub that remembers. `api` serves it, and `World` does to it what people and workflows would.

mod api;
pub mod deployments;
pub mod people;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aws_lc_rs::hmac;
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::server::{self, RUNTIME};

pub const BOT: &str = "stackseam[bot]";
/// The one person with write access.
pub const MAINTAINER: &str = "maintainer";

pub type Tree = BTreeMap<String, String>;

pub struct Commit {
    pub tree: Tree,
    pub parents: Vec<String>,
    pub message: &'static str,
}

pub struct Repository {
    pub installation: i64,
    pub full_name: String,
    pub private: bool,
    pub default_branch: &'static str,
    /// A branch, its new tip, and when.
    pub pushes: Vec<(String, String, DateTime<Utc>)>,
}

impl Repository {
    pub fn new(installation: i64, full_name: &str, private: bool) -> Self {
        Self { installation, full_name: full_name.to_owned(), private, default_branch: "main", pushes: Vec::new() }
    }
}

pub struct Pull {
    pub repository: i64,
    pub head_repository: i64,
    pub branch: String,
    pub base: String,
    pub open: bool,
    pub merged_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

pub struct Run {
    pub repository: i64,
    pub head_repository: i64,
    pub event: &'static str,
    pub workflow: &'static str,
    pub branch: String,
    pub sha: String,
    /// What was checked out. No API tells.
    pub built: String,
    pub attempt: i64,
    pub conclusion: Option<&'static str>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

pub struct Artifact {
    pub run: i64,
    pub name: String,
    pub bytes: Vec<u8>,
    pub expired: bool,
}

#[derive(Debug, Clone)]
pub struct Check {
    pub id: i64,
    /// As last written, the fields of each request over those of the ones before.
    pub fields: Value,
    pub annotations: Vec<Value>,
    /// Every conclusion that it has shown.
    pub conclusions: Vec<String>,
    pub began_pending: bool,
}

impl Check {
    /// Its conclusion, or its status while it has none.
    pub fn state(&self) -> &str {
        self.fields[if self.fields["status"] == "completed" { "conclusion" } else { "status" }].as_str().unwrap()
    }

    pub fn text(&self) -> String {
        ["title", "summary", "text"].map(|part| self.fields["output"][part].as_str().unwrap_or_default()).join("\n")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Review,
    Line,
    Comment,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Post {
    pub id: i64,
    pub pull: i64,
    pub kind: Kind,
    pub author: &'static str,
    pub path: String,
    pub body: String,
}

#[derive(Clone)]
pub struct Delivery {
    pub guid: i64,
    pub event: &'static str,
    pub payload: Value,
    pub status: u16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Status(u16),
    /// The request takes effect, and the answer is a 502.
    LostAnswer,
    RateLimit,
    /// A 422 that says "was submitted too quickly".
    TooQuick,
}

#[derive(Default)]
pub struct Hub {
    last_id: i64,
    /// Runs ahead of the real clock, so that things are minutes apart without any waiting.
    pub skew: TimeDelta,
    pub api_url: String,
    pub blob_url: String,
    pub app_address: String,
    /// Any other App id gets a 404.
    pub app_id: i64,
    pub installations: BTreeSet<i64>,
    pub repositories: BTreeMap<i64, Repository>,
    pub commits: BTreeMap<String, Commit>,
    /// The folders that listings have named, by their hashes.
    folders: BTreeMap<String, Tree>,
    /// By number, which is unique across repositories here.
    pub pulls: BTreeMap<i64, Pull>,
    pub runs: BTreeMap<i64, Run>,
    pub artifacts: BTreeMap<i64, Artifact>,
    pub checks: Vec<Check>,
    pub posts: Vec<Post>,
    pub deliveries: Vec<Delivery>,
    /// Each spoils the next request whose "METHOD /path" has this start and end.
    pub faults: Vec<(&'static str, &'static str, Fault)>,
    pub requests: Vec<String>,
    pub downloads_stall: bool,
    pub keeps_no_activity: bool,
    /// The lists of runs lack those with a higher id.
    pub last_listed_run: Option<i64>,
    /// Every request whose "METHOD /path" has this start gets a 503.
    pub outage: Option<&'static str>,
    pub people: people::People,
    pub deployments: deployments::Deployments,
}

impl Hub {
    pub fn new_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.skew
    }

    pub fn add_commit(&mut self, tree: Tree, parents: Vec<String>) -> String {
        let sha = format!("{:07x}", self.new_id()).repeat(6)[..40].to_owned();
        self.commits.insert(sha.clone(), Commit { tree, parents, message: "A change" });
        sha
    }

    pub fn tip(&self, repository: i64, branch: &str) -> Option<String> {
        self.repositories[&repository].pushes.iter().rfind(|push| push.0 == branch).map(|push| push.1.clone())
    }

    pub fn head(&self, pull: i64) -> String {
        self.tip(self.pulls[&pull].head_repository, &self.pulls[&pull].branch).unwrap()
    }

    /// A commit and its ancestors, newest first.
    pub fn history(&self, sha: &str) -> Vec<String> {
        let (mut all, mut next) = (BTreeSet::new(), vec![sha]);
        while let Some(sha) = next.pop() {
            if all.insert(sha.to_owned()) {
                next.extend(self.commits[sha].parents.iter().map(String::as_str));
            }
        }
        all.into_iter().rev().collect()
    }

    pub fn merge_base(&self, left: &str, right: &str) -> String {
        let shared = self.history(left);
        self.history(right).into_iter().find(|sha| shared.contains(sha)).unwrap()
    }

    /// The files that `head` has changed since it left `base`, each with its old and new text.
    pub fn changes(&self, base: &str, head: &str) -> Vec<(String, String, String)> {
        let old = &self.commits[&self.merge_base(base, head)].tree;
        let changed = self.commits[head].tree.iter().filter(|(path, text)| old.get(*path) != Some(text));
        changed.map(|(path, text)| (path.clone(), old.get(path).cloned().unwrap_or_default(), text.clone())).collect()
    }

    pub fn merge(&mut self, base: &str, head: &str) -> String {
        let mut tree = self.commits[base].tree.clone();
        tree.extend(self.changes(base, head).into_iter().map(|(path, _, text)| (path, text)));
        self.add_commit(tree, vec![base.to_owned(), head.to_owned()])
    }

    pub fn repository_json(&self, id: i64) -> Value {
        let repository = &self.repositories[&id];
        let owner = json!({ "login": repository.full_name.split('/').next(), "type": "Organization" });
        json!({ "id": id, "full_name": repository.full_name, "private": repository.private, "default_branch": repository.default_branch, "owner": owner })
    }

    pub fn pull_json(&self, number: i64) -> Value {
        let pull = &self.pulls[&number];
        json!({
            "number": number, "title": "A change", "state": if pull.open { "open" } else { "closed" },
            "user": { "login": "author" }, "created_at": pull.created_at, "updated_at": pull.updated_at,
            "merged_at": pull.merged_at,
            "head": { "sha": self.head(number), "ref": pull.branch, "repo": self.repository_json(pull.head_repository) },
            "base": { "ref": pull.base, "repo": self.repository_json(pull.repository) },
        })
    }

    pub fn run_json(&self, id: i64) -> Value {
        let run = &self.runs[&id];
        json!({
            "id": id, "run_attempt": run.attempt, "event": run.event, "path": run.workflow, "conclusion": run.conclusion,
            "status": if run.conclusion.is_some() { "completed" } else if self.deployments.holds_up(id) { "waiting" } else { "in_progress" },
            "head_sha": run.sha, "head_branch": run.branch, "head_repository": self.repository_json(run.head_repository),
            "created_at": run.created_at, "updated_at": run.updated_at,
        })
    }
}

#[derive(Clone, Default)]
pub struct GitHub(Arc<Mutex<Hub>>);

impl GitHub {
    /// Serves at Enterprise Server's kind of address, and blobs from another origin.
    pub fn start() -> Self {
        let github = Self::default();
        github.hub().app_id = 1;
        let serve = |router: axum::Router<Self>| {
            let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            RUNTIME.spawn(axum::serve(listener, router.with_state(github.clone())).into_future());
            url
        };
        let people = axum::middleware::from_fn_with_state(github.clone(), people::intercept);
        github.hub().api_url = serve(axum::Router::new().fallback(api::answer).layer(people)) + api::PREFIX;
        github.hub().blob_url = serve(axum::Router::new().route("/{id}", axum::routing::get(api::blob)));
        github
    }

    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a webhook, logs it, and returns the status of the answer.
    pub fn deliver(&self, delivery: Delivery, secret: &str) -> u16 {
        let (address, body) = (self.hub().app_address.clone(), delivery.payload.to_string());
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
        let signature = format!("sha256={}", tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        let headers = [("x-github-event", delivery.event), ("x-hub-signature-256", &signature)];
        let (status, text) = server::request(&address, "POST /webhook", &headers, &body);
        assert!(!text.contains("not as expected"), "{}: {text}", delivery.event);
        self.hub().deliveries.push(Delivery { status, ..delivery });
        status
    }
}
