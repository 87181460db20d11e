//! Reads a webhook's payload into the App's own type.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::deployments::{self, DeploymentChange};
use crate::analysis::config::CONFIG_PATH;
use crate::analysis::text::shortened;
use crate::service::github::pulls::PullRequest;
use crate::service::github::{Identified, User, UserKind};
use crate::service::ids::{CommitSha, InstallationId, PostId, PullNumber, RepositoryId};
use crate::service::job::WaiverRequest;
use crate::service::jobs::{WORKFLOWS, suggests_templates, tool_of};
use crate::service::model::{BuildTool, MergeGroup, Pull, Repository, Time};
use crate::service::publish::pressed_button;
use crate::service::run::{Run, RunEvent};

const COMMAND: &str = "/stackseam";
const LONGEST_COMMAND: usize = 2000;

pub struct Event {
    pub installation: InstallationId,
    pub repository: Option<Repository>,
    pub change: Change,
}

pub enum Change {
    Installed {
        removed: Vec<RepositoryId>,
    },
    Uninstalled,
    /// The installation is new or no longer suspended. GitHub sent no events until now.
    Admitted,
    /// The repository's name, visibility or default branch changed.
    RepositoryEdited,
    Pull {
        pull: Pull,
        is_reopened: bool,
    },
    Group(MergeGroup),
    Run(Run),
    Rerequested {
        sha: CommitSha,
    },
    Waive {
        pull: PullNumber,
        login: String,
        request: WaiverRequest,
    },
    BranchDeleted(String),
    Pushed(Pushed),
    Deployment(DeploymentChange),
}

/// What a push did to the files that matter before any workflow has run.
pub struct Pushed {
    pub branch: String,
    pub sha: Option<CommitSha>,
    pub adds_templates: bool,
    pub adds_tool: Option<BuildTool>,
    pub changes_config: bool,
    /// It adds or edits some file other than the config.
    pub edits_others: bool,
    pub removes_workflow: bool,
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(default)]
    action: String,
    installation: Option<Identified<InstallationId>>,
    repository: Option<Repository>,
    sender: Option<User>,
}

/// Returns `None` for an event that asks for nothing.
pub fn parse(name: &str, body: &[u8]) -> serde_json::Result<Option<Event>> {
    let Envelope { action, installation, repository, sender } = serde_json::from_slice(body)?;
    let person = sender.filter(|sender| sender.kind != UserKind::Bot).map(|sender| sender.login);
    let change = match (name, action.as_str()) {
        ("installation", "deleted") => Some(Change::Uninstalled),
        ("installation", "created" | "unsuspend") => Some(Change::Admitted),
        ("installation", "new_permissions_accepted") | ("installation_repositories", _) => Some(installed(body)?),
        ("repository", "renamed" | "transferred" | "edited" | "privatized" | "publicized") | ("public", _) => {
            Some(Change::RepositoryEdited)
        }
        ("pull_request", "opened" | "reopened" | "synchronize" | "closed" | "edited") => pull_request(&action, body)?,
        ("merge_group", "checks_requested" | "destroyed") => Some(merge_group(&action, body)?),
        ("workflow_run", "requested" | "in_progress" | "completed") => workflow_run(body)?,
        ("check_run", "rerequested" | "requested_action") | ("check_suite", "rerequested") => check(body, person)?,
        ("issue_comment" | "pull_request_review_comment", "created") => comment(body, person)?,
        ("push", _) => push(body)?,
        ("deployment_status", _) => deployments::status(body)?.map(Change::Deployment),
        ("deployment_protection_rule", _) => deployments::protection_rule(body)?.map(Change::Deployment),
        _ => None,
    };
    Ok(change.zip(installation).map(|(change, installation)| Event {
        installation: installation.id,
        repository,
        change,
    }))
}

fn installed(body: &[u8]) -> serde_json::Result<Change> {
    #[derive(Deserialize)]
    struct Payload {
        #[serde(default)]
        repositories_removed: Vec<Identified<RepositoryId>>,
    }
    let payload: Payload = serde_json::from_slice(body)?;
    Ok(Change::Installed { removed: payload.repositories_removed.iter().map(|repository| repository.id).collect() })
}

fn pull_request(action: &str, body: &[u8]) -> serde_json::Result<Option<Change>> {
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
    let merge_renewed_at = matches!(action, "opened" | "synchronize").then_some(pull.updated_at);
    let pull = Pull { former_base_branch, retargeted_at, merge_renewed_at, ..pull };
    let change = Change::Pull { pull, is_reopened: action == "reopened" };
    Ok((action != "edited" || retargeted_at.is_some()).then_some(change))
}

fn branch_of(reference: &str) -> String {
    reference.strip_prefix("refs/heads/").unwrap_or(reference).to_owned()
}

fn merge_group(action: &str, body: &[u8]) -> serde_json::Result<Change> {
    #[derive(Deserialize)]
    struct Payload {
        merge_group: Group,
    }
    #[derive(Deserialize)]
    struct Group {
        head_sha: CommitSha,
        head_ref: String,
        base_sha: CommitSha,
        base_ref: String,
    }
    let Group { head_sha, head_ref, base_sha, base_ref } = serde_json::from_slice::<Payload>(body)?.merge_group;
    let (head_branch, base_branch) = (branch_of(&head_ref), branch_of(&base_ref));
    Ok(Change::Group(MergeGroup { head_sha, head_branch, base_sha, base_branch, open: action != "destroyed" }))
}

fn workflow_run(body: &[u8]) -> serde_json::Result<Option<Change>> {
    #[derive(Deserialize)]
    struct Payload {
        workflow_run: Run,
        workflow: Option<Workflow>,
    }
    #[derive(Deserialize)]
    struct Workflow {
        path: Option<String>,
    }
    let payload: Payload = serde_json::from_slice(body)?;
    let run = payload.workflow_run.named(payload.workflow.and_then(|workflow| workflow.path));
    Ok((run.event != RunEvent::Other).then_some(Change::Run(run)))
}

fn check(body: &[u8], person: Option<String>) -> serde_json::Result<Option<Change>> {
    #[derive(Deserialize)]
    struct Payload {
        #[serde(alias = "check_suite")]
        check_run: Check,
        requested_action: Option<Action>,
    }
    #[derive(Deserialize)]
    struct Check {
        head_sha: CommitSha,
        external_id: Option<String>,
    }
    #[derive(Deserialize)]
    struct Action {
        identifier: String,
    }
    let Payload { check_run, requested_action } = serde_json::from_slice(body)?;
    let Some(action) = requested_action else { return Ok(Some(Change::Rerequested { sha: check_run.head_sha })) };
    let waive = || {
        let (pull, review) = pressed_button(&check_run.external_id?, &action.identifier)?;
        Some(Change::Waive { pull, login: person?, request: WaiverRequest::Button(review) })
    };
    Ok(waive())
}

fn comment(body: &[u8], person: Option<String>) -> serde_json::Result<Option<Change>> {
    #[derive(Deserialize)]
    struct Payload {
        comment: Comment,
        issue: Option<Thread>,
        pull_request: Option<Thread>,
    }
    #[derive(Deserialize)]
    struct Comment {
        id: PostId,
        body: String,
        created_at: Option<Time>,
    }
    #[derive(Deserialize)]
    struct Thread {
        number: PullNumber,
        pull_request: Option<IgnoredAny>,
    }
    let Payload { comment, issue, pull_request } = serde_json::from_slice(body)?;
    let waive = || {
        let pull = pull_request.or(issue.filter(|issue| issue.pull_request.is_some()))?.number;
        let words = comment
            .body
            .trim_start()
            .strip_prefix(COMMAND)
            .filter(|rest| rest.chars().next().is_none_or(char::is_whitespace))?;
        let words = shortened(words, LONGEST_COMMAND).replace('\0', "");
        let request = WaiverRequest::Command { comment: comment.id, words, written_at: comment.created_at };
        Some(Change::Waive { pull, login: person?, request })
    };
    Ok(waive())
}

fn push(body: &[u8]) -> serde_json::Result<Option<Change>> {
    #[derive(Deserialize)]
    struct Payload {
        #[serde(rename = "ref")]
        reference: String,
        after: Option<CommitSha>,
        deleted: bool,
        commits: Vec<Commit>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Commit {
        added: Vec<String>,
        modified: Vec<String>,
        removed: Vec<String>,
    }
    let payload: Payload = serde_json::from_slice(body)?;
    let Some(branch) = payload.reference.strip_prefix("refs/heads/") else { return Ok(None) };
    if payload.deleted {
        return Ok(Some(Change::BranchDeleted(branch.to_owned())));
    }
    let paths = |list: fn(&Commit) -> &Vec<String>| payload.commits.iter().flat_map(list);
    let (added, removed) = (paths(|commit| &commit.added), paths(|commit| &commit.removed));
    let edited = added.clone().chain(paths(|commit| &commit.modified));
    let pushed = Pushed {
        branch: branch.to_owned(),
        sha: payload.after.clone(),
        adds_templates: added.clone().any(|path| suggests_templates(path)),
        adds_tool: added.clone().filter_map(|path| tool_of(path)).min(),
        changes_config: edited.clone().chain(removed.clone()).any(|path| path == CONFIG_PATH),
        edits_others: edited.clone().any(|path| path != CONFIG_PATH),
        removes_workflow: removed.clone().any(|path| path.starts_with(WORKFLOWS)),
    };
    Ok((pushed.adds_templates || pushed.changes_config || pushed.removes_workflow).then_some(Change::Pushed(pushed)))
}
