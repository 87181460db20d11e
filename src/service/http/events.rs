//! Which jobs each event asks for. Nothing here calls GitHub, and doing it twice changes nothing.

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::analysis::text::shortened;
use crate::service::github::actions::Run;
use crate::service::github::pulls::PullRequest;
use crate::service::github::{Id, User};
use crate::service::jobs::suggests_templates;
use crate::service::model::{Job, MergeGroup, Plea, Pull, Repository, Subject, Task};
use crate::service::publish::WAIVE_ACTION;
use crate::service::store::Store;
use crate::service::store::pulls::Heard;

const COMMAND: &str = "/stackseam";
const LONGEST_COMMAND: usize = 2000;

pub struct Event {
    installation: i64,
    repository: Option<Repository>,
    news: News,
}

enum News {
    Installed {
        removed: Vec<i64>,
    },
    Uninstalled,
    /// The repository's name, visibility or default branch changed.
    Described,
    Pull(Pull),
    Group(MergeGroup),
    Run(Run),
    Rerequested {
        sha: String,
    },
    Waive {
        pull: i64,
        login: String,
        plea: Plea,
    },
    BranchDeleted(String),
    TemplatesAdded,
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(default)]
    action: String,
    installation: Option<Id>,
    repository: Option<Repository>,
    sender: Option<User>,
}

/// `None` for an event that asks for nothing.
pub fn parse(name: &str, body: &[u8]) -> serde_json::Result<Option<Event>> {
    let Envelope { action, installation, repository, sender } = serde_json::from_slice(body)?;
    let person = sender.filter(|it| it.kind != "Bot").map(|it| it.login);
    let news = match (name, action.as_str()) {
        ("installation", "deleted") => Some(News::Uninstalled),
        ("installation", "created" | "unsuspend" | "new_permissions_accepted") | ("installation_repositories", _) => {
            Some(installed(body)?)
        }
        ("repository", "renamed" | "edited" | "privatized" | "publicized") | ("public", _) => Some(News::Described),
        ("pull_request", "opened" | "reopened" | "synchronize" | "closed" | "edited") => pull_request(&action, body)?,
        ("merge_group", "checks_requested" | "destroyed") => Some(merge_group(&action, body)?),
        ("workflow_run", "requested" | "completed") => workflow_run(body)?,
        ("check_run", "rerequested" | "requested_action") | ("check_suite", "rerequested") => check(body, person)?,
        ("issue_comment" | "pull_request_review_comment", "created") => comment(body, person)?,
        ("push", _) => push(body)?,
        _ => None,
    };
    Ok(news.zip(installation).map(|(news, installation)| Event { installation: installation.id, repository, news }))
}

fn installed(body: &[u8]) -> serde_json::Result<News> {
    #[derive(Deserialize)]
    struct Payload {
        #[serde(default)]
        repositories_removed: Vec<Id>,
    }
    let payload: Payload = serde_json::from_slice(body)?;
    Ok(News::Installed { removed: payload.repositories_removed.iter().map(|it| it.id).collect() })
}

fn pull_request(action: &str, body: &[u8]) -> serde_json::Result<Option<News>> {
    #[derive(Deserialize)]
    struct Payload {
        pull_request: PullRequest,
        #[serde(default)]
        changes: serde_json::Value,
    }
    let payload: Payload = serde_json::from_slice(body)?;
    let former_base_branch = payload.changes["base"]["ref"]["from"].as_str().map(str::to_owned);
    let pull = Pull::from(payload.pull_request);
    let retargeted_at = former_base_branch.as_ref().map(|_| pull.updated_at);
    Ok((action != "edited" || retargeted_at.is_some()).then_some(News::Pull(Pull {
        former_base_branch,
        retargeted_at,
        ..pull
    })))
}

fn branch_of(reference: &str) -> String {
    reference.strip_prefix("refs/heads/").unwrap_or(reference).to_owned()
}

fn merge_group(action: &str, body: &[u8]) -> serde_json::Result<News> {
    #[derive(Deserialize)]
    struct Payload {
        merge_group: Group,
    }
    #[derive(Deserialize)]
    struct Group {
        head_sha: String,
        head_ref: String,
        base_sha: String,
        base_ref: String,
    }
    let Group { head_sha, head_ref, base_sha, base_ref } = serde_json::from_slice::<Payload>(body)?.merge_group;
    let (head_branch, base_branch) = (branch_of(&head_ref), branch_of(&base_ref));
    Ok(News::Group(MergeGroup { head_sha, head_branch, base_sha, base_branch, open: action != "destroyed" }))
}

fn workflow_run(body: &[u8]) -> serde_json::Result<Option<News>> {
    #[derive(Deserialize)]
    struct Payload {
        workflow_run: Run,
    }
    let run = serde_json::from_slice::<Payload>(body)?.workflow_run;
    Ok(["push", "pull_request", "merge_group"].contains(&run.event.as_str()).then_some(News::Run(run)))
}

fn check(body: &[u8], person: Option<String>) -> serde_json::Result<Option<News>> {
    #[derive(Deserialize)]
    struct Payload {
        #[serde(alias = "check_suite")]
        check_run: Check,
        requested_action: Option<Action>,
    }
    #[derive(Deserialize)]
    struct Check {
        head_sha: String,
        external_id: Option<String>,
    }
    #[derive(Deserialize)]
    struct Action {
        identifier: String,
    }
    let Payload { check_run, requested_action } = serde_json::from_slice(body)?;
    let Some(action) = requested_action else { return Ok(Some(News::Rerequested { sha: check_run.head_sha })) };
    let waive = || {
        let pull = check_run.external_id?.strip_prefix("pull-")?.parse().ok()?;
        let review = action.identifier.strip_prefix(WAIVE_ACTION)?.parse().ok()?;
        Some(News::Waive { pull, login: person?, plea: Plea::Review(review) })
    };
    Ok(waive())
}

fn comment(body: &[u8], person: Option<String>) -> serde_json::Result<Option<News>> {
    #[derive(Deserialize)]
    struct Payload {
        comment: Comment,
        issue: Option<Thread>,
        pull_request: Option<Thread>,
    }
    #[derive(Deserialize)]
    struct Comment {
        id: i64,
        body: String,
    }
    #[derive(Deserialize)]
    struct Thread {
        number: i64,
        pull_request: Option<IgnoredAny>,
    }
    let Payload { comment, issue, pull_request } = serde_json::from_slice(body)?;
    let waive = || {
        let pull = pull_request.or(issue.filter(|it| it.pull_request.is_some()))?.number;
        let words = comment
            .body
            .trim_start()
            .strip_prefix(COMMAND)
            .filter(|it| it.chars().next().is_none_or(char::is_whitespace))?;
        let words = shortened(words, LONGEST_COMMAND).replace('\0', "");
        Some(News::Waive { pull, login: person?, plea: Plea::Command { comment: comment.id, words } })
    };
    Ok(waive())
}

fn push(body: &[u8]) -> serde_json::Result<Option<News>> {
    #[derive(Deserialize)]
    struct Payload {
        #[serde(rename = "ref")]
        reference: String,
        deleted: bool,
        commits: Vec<Commit>,
    }
    #[derive(Deserialize)]
    struct Commit {
        #[serde(default)]
        added: Vec<String>,
    }
    let payload: Payload = serde_json::from_slice(body)?;
    let Some(branch) = payload.reference.strip_prefix("refs/heads/") else { return Ok(None) };
    if payload.deleted {
        return Ok(Some(News::BranchDeleted(branch.to_owned())));
    }
    Ok(payload
        .commits
        .iter()
        .flat_map(|it| &it.added)
        .any(|path| suggests_templates(path))
        .then_some(News::TemplatesAdded))
}

pub async fn record(store: &Store, Event { installation, repository, news }: Event) -> Result<()> {
    let (repository, news) = match (repository, news) {
        (_, News::Uninstalled) => return store.enqueue(&Job::Uninstall { installation }).await,
        (_, News::Installed { removed }) => {
            store.remove_repositories(installation, &removed).await?;
            return store.enqueue(&Job::Sync { installation }).await;
        }
        (None, _) => return Ok(()),
        (Some(repository), news) => (repository, news),
    };
    let id = repository.id;
    let before = store.stored_repository(id).await?;
    if before.as_ref().is_some_and(|(owner, _)| *owner != installation) {
        // It was transferred, but this may be a late event of its former owner. GitHub's list decides.
        return store.enqueue(&Job::Sync { installation }).await;
    }
    if before.as_ref().is_some_and(|(_, was)| was.private && !repository.private) {
        // Its reviews may name private repositories.
        for number in store.open_pulls(id).await? {
            let task = Task::Review(Subject::Pull(number));
            store.enqueue(&Job::Repository { installation, repository: id, task }).await?;
        }
    }
    if before.is_none_or(|(_, was)| was != repository) {
        store.save_repository(installation, &repository).await?;
    }
    let reviews = |subjects: Vec<Subject>| subjects.into_iter().map(Task::Review).collect::<Vec<_>>();
    let tasks = match news {
        News::Installed { .. } | News::Uninstalled => Vec::new(),
        News::Described if store.unsurveyed(installation).await?.contains(&id) => vec![Task::Survey],
        News::Described => Vec::new(),
        News::Pull(pull) => {
            store.save_pull(id, &pull, Heard::Event).await?;
            vec![Task::Review(Subject::Pull(pull.number))]
        }
        News::Group(group) => {
            store.save_merge_group(id, &group).await?;
            vec![Task::Review(Subject::MergeGroup(group.head_sha))]
        }
        // A run that starts late reopens a check that had given up on it.
        News::Run(run) if !run.is_done() => reviews(store.unreviewed(id, &run.head_sha).await?),
        News::Run(run) => after_run(store, id, run).await?,
        News::Rerequested { sha } => reviews(store.reopen_checks(id, &sha).await?),
        News::Waive { pull, login, plea } => vec![Task::Waive { pull, login, plea }],
        News::BranchDeleted(branch) => return store.forget_branch(id, &branch).await,
        News::TemplatesAdded => return store.expect_templates(id).await,
    };
    for task in tasks {
        store.enqueue(&Job::Repository { installation, repository: id, task }).await?;
    }
    Ok(())
}

async fn after_run(store: &Store, repository: i64, run: Run) -> Result<Vec<Task>> {
    let (sha, branch) = (run.head_sha.clone(), run.head_branch.clone().unwrap_or_default());
    if run.event == "merge_group" || branch.starts_with("gh-readonly-queue/") && run.event == "push" {
        let behind = store.awaiting(repository, &sha).await?;
        return Ok([Subject::MergeGroup(sha)].into_iter().chain(behind).map(Task::Review).collect());
    }
    if run.event == "push" {
        return Ok(run.is_from(repository).then_some(Task::Baseline { branch, sha }).into_iter().collect());
    }
    let pulls = store.pulls_at(repository, &sha).await?;
    let is_its =
        |pull: &&Pull| run.is_on(&pull.head_branch) && pull.head_repository_id.is_none_or(|id| run.is_from(id));
    let reviews: Vec<_> = pulls.iter().filter(is_its).map(|pull| Task::Review(Subject::Pull(pull.number))).collect();
    Ok(match run.head_repository {
        Some(origin) if reviews.is_empty() => vec![Task::Locate { owner: origin.owner.login, branch, sha }],
        _ => reviews,
    })
}
