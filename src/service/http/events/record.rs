//! Stores what an event says, and queues the jobs that it asks for. Nothing here calls GitHub, and doing it twice
//! changes nothing.

use anyhow::Result;

use super::parse::{Change, Event};
use crate::service::github::actions::{Run, RunEvent};
use crate::service::ids::RepositoryId;
use crate::service::job::{Job, Task};
use crate::service::model::{Pull, Subject};
use crate::service::store::Store;
use crate::service::store::pulls::PullSource;

/// GitHub names the branch of each merge group with this prefix.
const QUEUE_BRANCH: &str = "gh-readonly-queue/";

pub async fn record(store: &Store, Event { installation, repository, change }: Event) -> Result<()> {
    let (repository, change) = match (repository, change) {
        (_, Change::Uninstalled) => return store.enqueue(&Job::Uninstall { installation }).await,
        (_, Change::Installed { removed }) => {
            store.remove_repositories(installation, &removed).await?;
            return store.enqueue(&Job::Sync { installation }).await;
        }
        (None, _) => return Ok(()),
        (Some(repository), change) => (repository, change),
    };
    let id = repository.id;
    let before = store.repository(id).await?;
    if before.as_ref().is_some_and(|stored| stored.installation != installation) {
        // It was transferred, but this may be a late event of its former owner. GitHub's list decides.
        return store.enqueue(&Job::Sync { installation }).await;
    }
    if before.as_ref().is_some_and(|stored| stored.repository.private && !repository.private) {
        // It was made public, and its reviews may name private repositories.
        for number in store.open_pulls(id).await? {
            let task = Task::Review(Subject::Pull(number));
            store.enqueue(&Job::Repository { installation, repository: id, task }).await?;
        }
    }
    if before.is_none_or(|stored| stored.repository != repository) {
        store.save_repository(installation, &repository).await?;
    }
    let reviews = |subjects: Vec<Subject>| subjects.into_iter().map(Task::Review).collect::<Vec<_>>();
    let tasks = match change {
        Change::Installed { .. } | Change::Uninstalled => Vec::new(),
        Change::RepositoryEdited if store.unsurveyed(installation).await?.contains(&id) => vec![Task::Survey],
        Change::RepositoryEdited => Vec::new(),
        Change::Pull(pull) => {
            store.save_pull(id, &pull, PullSource::Webhook).await?;
            vec![Task::Review(Subject::Pull(pull.number))]
        }
        Change::Group(group) => {
            store.save_merge_group(id, &group).await?;
            vec![Task::Review(Subject::MergeGroup(group.head_sha))]
        }
        // A run that starts late reopens a check that had given up on it.
        Change::Run(run) if !run.is_done() => reviews(store.subjects_lacking_templates(id, &run.head_sha).await?),
        Change::Run(run) => after_run(store, id, run).await?,
        Change::Rerequested { sha } => reviews(store.reopen_checks(id, &sha).await?),
        Change::Waive { pull, login, request } => vec![Task::Waive { pull, login, request }],
        Change::BranchDeleted(branch) => return store.forget_branch(id, &branch).await,
        Change::TemplatesAdded => return store.expect_templates(id).await,
    };
    for task in tasks {
        store.enqueue(&Job::Repository { installation, repository: id, task }).await?;
    }
    Ok(())
}

async fn after_run(store: &Store, repository: RepositoryId, run: Run) -> Result<Vec<Task>> {
    let (sha, branch) = (run.head_sha.clone(), run.head_branch.clone().unwrap_or_default());
    if run.event == RunEvent::MergeGroup || branch.starts_with(QUEUE_BRANCH) && run.is_push() {
        let behind = store.subjects_awaiting(repository, &sha).await?;
        return Ok([Subject::MergeGroup(sha)].into_iter().chain(behind).map(Task::Review).collect());
    }
    if run.is_push() {
        return Ok(run.is_from(repository).then_some(Task::Baseline { branch, sha }).into_iter().collect());
    }
    let pulls = store.pulls_at(repository, &sha).await?;
    let was_built =
        |pull: &&Pull| run.is_on(&pull.head_branch) && pull.head_repository_id.is_none_or(|id| run.is_from(id));
    let reviews: Vec<_> = pulls.iter().filter(was_built).map(|pull| Task::Review(Subject::Pull(pull.number))).collect();
    Ok(match run.head_repository {
        Some(head) if reviews.is_empty() => vec![Task::Locate { owner: head.owner.login, branch, sha }],
        _ => reviews,
    })
}
