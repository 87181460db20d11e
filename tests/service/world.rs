//! What people and workflows do on GitHub, each with its webhooks, and what they then see.

use std::cell::Cell;
use std::io::Write;
use std::sync::MutexGuard;

use chrono::TimeDelta;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::fake::{self, Artifact, Check, Delivery, GitHub, Hub, Kind, Post, Tree};
use crate::server::{SECRET, Server, eventually};
use crate::templates::{DELETED, Files};

pub const SYNTH: &str = ".github/workflows/synth.yml";

pub fn zipped(files: &Tree) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (path, text) in files {
        zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub struct World {
    pub github: GitHub,
    pub server: Server,
    silent: Cell<bool>,
}

impl World {
    pub fn new() -> Self {
        Self::with(&[])
    }

    pub fn with(settings: &[(&str, &str)]) -> Self {
        let github = GitHub::start();
        let server = Server::new(&github.hub().api_url, settings);
        let mut world = Self { github, server, silent: Cell::new(false) };
        world.start();
        world
    }

    /// With a service that is running already.
    pub fn around(github: GitHub, server: Server) -> Self {
        github.hub().app_address.clone_from(&server.address);
        Self { github, server, silent: Cell::new(false) }
    }

    /// Starts the service, and returns once its periodic jobs have been seen to begin.
    pub fn start(&mut self) {
        let seen = self.requests("GET /app/installations");
        self.server.start();
        self.hub().app_address.clone_from(&self.server.address);
        eventually("the upkeep", || (self.requests("GET /app/installations") > seen).then_some(()));
    }

    /// The upkeep runs at each start.
    pub fn restart(&mut self, settings: &[(&str, &str)]) {
        self.settle();
        self.server.stop(Signal::SIGTERM);
        self.server.set(settings);
        self.start();
        self.settle();
    }

    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.github.hub()
    }

    pub fn requests(&self, part: &str) -> usize {
        self.hub().requests.iter().filter(|line| line.contains(part)).count()
    }

    /// Waits until only jobs that were put off on purpose are left. A job that failed is made due at once.
    pub fn settle(&self) {
        let sql = "UPDATE stackseam_queue._private_jobs SET run_at = now() WHERE attempts > 0 AND run_at > now();
                   SELECT 'job' FROM stackseam_queue.jobs
                   WHERE locked_at IS NOT NULL OR attempts < max_attempts AND (run_at <= now() OR key NOT LIKE '%:later')";
        eventually("the queue to drain", || self.server.try_sql(sql).ok().filter(Vec::is_empty));
    }

    /// As if an hour went by for the checks that wait.
    pub fn let_time_pass(&self) {
        self.settle();
        self.hub().runs.values_mut().for_each(|run| run.updated_at -= TimeDelta::days(1));
        self.server.sql(
            "UPDATE checks SET created_at = created_at - interval '1 hour';
             UPDATE stackseam_queue._private_jobs SET run_at = now()",
        );
    }

    /// From now on, only what the App has stored can serve as a base.
    pub fn expire_artifacts(&self) {
        self.settle();
        self.hub().artifacts.values_mut().for_each(|artifact| artifact.expired = true);
    }

    /// The exports and imports in the index.
    pub fn indexed(&self) -> Vec<String> {
        self.settle();
        self.server.sql("SELECT kind || ' ' || name FROM links WHERE kind IN ('export', 'import') ORDER BY 1")
    }

    /// Does something of which the App is not told.
    pub fn unheard<T>(&self, act: impl FnOnce() -> T) -> T {
        self.silent.set(true);
        let outcome = act();
        self.silent.set(false);
        outcome
    }

    pub fn event(&self, event: &'static str, repository: i64, mut payload: Value) {
        let delivery = {
            let mut hub = self.hub();
            payload["installation"] = json!({ "id": hub.repositories[&repository].installation });
            if !event.starts_with("installation") {
                payload["repository"] = hub.repository_json(repository);
            }
            Delivery { guid: hub.new_id(), event, payload, status: 0 }
        };
        if !self.silent.get() {
            // 0: the service is down on purpose.
            assert!(matches!(self.github.deliver(delivery, SECRET), 0 | 200..=299), "{event} was refused");
        }
    }

    /// An empty repository. Each owner has one installation.
    pub fn repository(&self, full_name: &str, private: bool) -> i64 {
        let installation = full_name.bytes().take_while(|byte| *byte != b'/').map(i64::from).sum();
        let id = self.hub().new_id();
        self.hub().installations.insert(installation);
        self.hub().repositories.insert(id, fake::Repository::new(installation, full_name, private));
        self.event("installation_repositories", id, json!({ "action": "added" }));
        self.settle();
        id
    }

    /// A private repository whose main branch has these files, built.
    pub fn project(&self, files: Files) -> i64 {
        let repository = self.repository("acme/platform", true);
        self.land(repository, files);
        repository
    }

    pub fn fork(&self, repository: i64) -> i64 {
        let mut hub = self.hub();
        let (id, pushes) = (hub.new_id(), hub.repositories[&repository].pushes.clone());
        hub.repositories.insert(id, fake::Repository { pushes, ..fake::Repository::new(0, "visitor/fork", false) });
        id
    }

    /// Pushes one commit, minutes after whatever came before. A new branch starts from the default branch.
    pub fn commit(&self, repository: i64, branch: &str, files: Files) -> String {
        let mut hub = self.hub();
        hub.skew += TimeDelta::minutes(2);
        let parent =
            hub.tip(repository, branch).or_else(|| hub.tip(repository, hub.repositories[&repository].default_branch));
        let mut tree = parent.as_ref().map(|sha| hub.commits[sha].tree.clone()).unwrap_or_default();
        tree.extend(files.into_iter().map(|(path, text)| (path.to_owned(), text)));
        tree.retain(|_, text| text != DELETED);
        let (sha, now) = (hub.add_commit(tree, parent.into_iter().collect()), hub.now());
        hub.repositories.get_mut(&repository).unwrap().pushes.push((branch.to_owned(), sha.clone(), now));
        sha
    }

    /// Pushes to main with the push's own webhook, and starts no run.
    pub fn push(&self, repository: i64, files: Files) -> String {
        let paths =
            |deleted| Value::from_iter(files.iter().filter(|file| (file.1 == DELETED) == deleted).map(|file| file.0));
        let commits = json!([{ "modified": paths(false), "removed": paths(true) }]);
        let sha = self.commit(repository, "main", files);
        self.event(
            "push",
            repository,
            json!({ "ref": "refs/heads/main", "after": sha, "deleted": false, "commits": commits }),
        );
        self.settle();
        sha
    }

    /// Pushes to main and builds it.
    pub fn land(&self, repository: i64, files: Files) -> String {
        let sha = self.commit(repository, "main", files);
        self.finish(self.push_run(repository, "main", SYNTH));
        self.settle();
        sha
    }

    pub fn open_from(&self, repository: i64, head_repository: i64, branch: &str, base: &str) -> i64 {
        let (branch, base, updated_at) = (branch.to_owned(), base.to_owned(), self.hub().now());
        let number = self.hub().new_id();
        self.hub().pulls.insert(
            number,
            fake::Pull {
                repository,
                head_repository,
                branch,
                base,
                open: true,
                merged_at: None,
                created_at: updated_at,
                updated_at,
            },
        );
        self.pull_event(number, "opened", Value::Null);
        number
    }

    pub fn open(&self, repository: i64, files: Files) -> i64 {
        let branch = format!("change-{}", self.hub().new_id());
        self.commit(repository, &branch, files);
        self.open_from(repository, repository, &branch, "main")
    }

    pub fn pull_event(&self, number: i64, action: &str, changes: Value) {
        let (repository, pull) = {
            let mut hub = self.hub();
            hub.pulls.get_mut(&number).unwrap().updated_at = hub.now();
            (hub.pulls[&number].repository, hub.pull_json(number))
        };
        self.event("pull_request", repository, json!({ "action": action, "pull_request": pull, "changes": changes }));
    }

    pub fn set_open(&self, number: i64, open: bool) {
        self.hub().pulls.get_mut(&number).unwrap().open = open;
        self.pull_event(number, if open { "reopened" } else { "closed" }, Value::Null);
    }

    /// Merges a pull request into main with a merge commit, and builds that.
    pub fn merge(&self, pull: i64) -> String {
        let mut hub = self.hub();
        hub.skew += TimeDelta::minutes(2);
        let (repository, head, now) = (hub.pulls[&pull].repository, hub.head(pull), hub.now());
        let tip = hub.tip(repository, "main").unwrap();
        let sha = hub.merge(&tip, &head);
        hub.repositories.get_mut(&repository).unwrap().pushes.push(("main".to_owned(), sha.clone(), now));
        hub.pulls.get_mut(&pull).unwrap().merged_at = Some(now);
        drop(hub);
        self.set_open(pull, false);
        self.finish(self.push_run(repository, "main", SYNTH));
        self.settle();
        sha
    }

    /// Opens a pull request and builds it.
    pub fn propose(&self, repository: i64, files: Files) -> i64 {
        let pull = self.open(repository, files);
        self.finish(self.pull_run(pull, SYNTH));
        pull
    }

    pub fn push_to(&self, pull: i64, files: Files) {
        let (repository, branch) = {
            let pull = &self.hub().pulls[&pull];
            (pull.head_repository, pull.branch.clone())
        };
        self.commit(repository, &branch, files);
        self.pull_event(pull, "synchronize", Value::Null);
    }

    /// Pushes to a pull request and builds it.
    pub fn amend(&self, pull: i64, files: Files) {
        self.push_to(pull, files);
        self.finish(self.pull_run(pull, SYNTH));
    }

    pub fn run(&self, repository: i64, event: &'static str, workflow: &'static str, branch: &str, sha: &str) -> i64 {
        let mut hub = self.hub();
        let (id, now) = (hub.new_id(), hub.now());
        let run = fake::Run {
            repository,
            head_repository: repository,
            event,
            workflow,
            branch: branch.to_owned(),
            sha: sha.to_owned(),
            built: sha.to_owned(),
            attempt: 1,
            conclusion: None,
            created_at: now,
            updated_at: now,
        };
        hub.runs.insert(id, run);
        id
    }

    pub fn push_run(&self, repository: i64, branch: &str, workflow: &'static str) -> i64 {
        let sha = self.hub().tip(repository, branch).unwrap();
        self.run(repository, "push", workflow, branch, &sha)
    }

    /// Reports the head's commit and builds the merge, as GitHub does.
    pub fn pull_run(&self, pull: i64, workflow: &'static str) -> i64 {
        let mut hub = self.hub();
        let fake::Pull { repository, head_repository, ref branch, ref base, .. } = hub.pulls[&pull];
        let (branch, head, tip) = (branch.clone(), hub.head(pull), hub.tip(repository, base).unwrap());
        let built = hub.merge(&tip, &head);
        drop(hub);
        let id = self.run(repository, "pull_request", workflow, &branch, &head);
        self.change_run(id, |run| (run.head_repository, run.built) = (head_repository, built));
        id
    }

    pub fn change_run(&self, run: i64, change: impl FnOnce(&mut fake::Run)) {
        change(self.hub().runs.get_mut(&run).unwrap());
    }

    /// The folder `infra` of what the run checked out.
    pub fn built(&self, run: i64) -> Tree {
        let hub = self.hub();
        let files = hub.commits[&hub.runs[&run].built].tree.iter();
        files.filter_map(|(path, text)| Some((path.strip_prefix("infra/")?.to_owned(), text.clone()))).collect()
    }

    pub fn upload(&self, run: i64, name: &str, bytes: Vec<u8>) {
        let id = self.hub().new_id();
        self.hub().artifacts.insert(id, Artifact { run, name: name.to_owned(), bytes, expired: false });
    }

    pub fn run_event(&self, run: i64, action: &str) {
        let (repository, body) = {
            let hub = self.hub();
            (hub.runs[&run].repository, hub.run_json(run))
        };
        self.event("workflow_run", repository, json!({ "action": action, "workflow_run": body }));
    }

    pub fn end(&self, run: i64, conclusion: &'static str) {
        self.change_run(run, |run| run.conclusion = Some(conclusion));
        self.run_event(run, "completed");
    }

    /// Runs all jobs again, which hides the artifacts of the attempt before.
    pub fn rerun(&self, run: i64) {
        self.change_run(run, |run| (run.attempt, run.conclusion) = (run.attempt + 1, None));
        self.hub().artifacts.retain(|_, artifact| artifact.run != run);
        self.run_event(run, "in_progress");
    }

    /// Uploads the built files whose paths start with `file`.
    pub fn upload_part(&self, run: i64, name: &str, file: &str) {
        self.upload(
            run,
            name,
            zipped(&self.built(run).into_iter().filter(|(path, _)| path.starts_with(file)).collect()),
        );
    }

    /// The artifact states the commit that the run checked out.
    pub fn finish_stating(&self, run: i64) {
        let mut files = self.built(run);
        files.insert("stackseam-commit".to_owned(), self.hub().runs[&run].built.clone());
        self.upload(run, "templates", zipped(&files));
        self.end(run, "success");
    }

    pub fn finish(&self, run: i64) {
        self.upload(run, "templates", zipped(&self.built(run)));
        self.end(run, "success");
    }

    /// Once the App is idle.
    pub fn checks_at(&self, sha: &str) -> Vec<Check> {
        self.settle();
        self.hub().checks.iter().filter(|check| check.fields["head_sha"] == sha).cloned().collect()
    }

    /// The newest check of a pull request's head, once the App is idle. Only the need to be pending again excuses a second.
    #[track_caller]
    pub fn check(&self, pull: i64) -> Check {
        let head = self.hub().head(pull);
        let mut checks = self.checks_at(&head);
        checks.retain(|check| check.fields["external_id"] == format!("pull-{pull}"));
        assert!(checks.windows(2).all(|pair| !pair[0].conclusions.is_empty() && pair[1].began_pending), "{checks:#?}");
        checks.pop().expect("a check")
    }

    /// Asserts the check's state, and that it mentions each of the words.
    #[track_caller]
    pub fn expect(&self, pull: i64, state: &str, words: &[&str]) -> Check {
        let check = self.check(pull);
        assert_eq!(check.state(), state, "{}", check.text());
        for word in words {
            assert!(check.text().contains(word), "no {word:?} in:\n{}", check.text());
        }
        check
    }

    pub fn posts(&self, pull: i64) -> Vec<Post> {
        self.settle();
        self.hub().posts.iter().filter(|post| post.pull == pull).cloned().collect()
    }

    pub fn posts_of(&self, pull: i64, kind: Kind) -> Vec<Post> {
        self.posts(pull).into_iter().filter(|post| post.kind == kind).collect()
    }

    pub fn rerequest(&self, pull: i64) {
        let fields = self.check(pull).fields;
        let repository = self.hub().pulls[&pull].repository;
        self.event("check_run", repository, json!({ "action": "rerequested", "check_run": fields }));
    }
}
