//! Stores what an event says, and queues the jobs that it asks for. Nothing here calls GitHub, and doing it twice
//! changes nothing.

use anyhow::Result;
use chrono::Utc;

use super::deployments::DeploymentChange;
use super::parse::{Change, Event, Pushed};
use crate::service::ids::RepositoryId;
use crate::service::job::{Job, Task};
use crate::service::jobs::START_DELAY;
use crate::service::model::{Pull, Subject};
use crate::service::run::{QUEUE_BRANCH, Run, RunEvent};
use crate::service::store::Store;
use crate::service::store::pulls::PullSource;

pub async fn record(store: &Store, Event { installation, repository, change }: Event) -> Result<()> {
    let sync = Job::Sync { installation };
    let (repository, change) = match (repository, change) {
        (_, Change::Uninstalled) => {
            store.hide_repositories(installation, None).await?;
            return store.enqueue(&Job::Uninstall { installation }).await;
        }
        (_, Change::Installed { removed }) => {
            if !removed.is_empty() {
                store.hide_repositories(installation, Some(&removed)).await?;
            }
            return store.enqueue(&sync).await;
        }
        (_, Change::Admitted) => {
            store.mark_unsurveyed(installation).await?;
            return store.enqueue(&sync).await;
        }
        (None, _) => return Ok(()),
        (Some(repository), change) => (repository, change),
    };
    let id = repository.id;
    let job = |task| Job::Repository { installation, repository: id, task };
    match store.repository(id).await? {
        // It has returned or was transferred, or this is a late event from before. GitHub's list decides.
        Some(stored) if !stored.is_open_to(installation) => {
            if let Change::Deployment(DeploymentChange::Requested(request)) = change {
                store.enqueue_at(&job(Task::Gate(request)), Utc::now() + START_DELAY).await?;
            }
            return store.enqueue(&sync).await;
        }
        Some(stored) if stored.repository == repository => {}
        _ => store.save_repository(installation, &repository).await?,
    }
    let tasks = match change {
        Change::Installed { .. } | Change::Uninstalled | Change::Admitted => Vec::new(),
        Change::RepositoryEdited if store.unsurveyed(installation).await?.contains(&id) => vec![Task::Survey],
        Change::RepositoryEdited => Vec::new(),
        Change::Pull { pull, is_reopened } => {
            store.save_pull(id, &pull, PullSource::Webhook).await?;
            if is_reopened {
                // Its check run may have expired.
                store.reopen_checks(id, &pull.head_sha).await?;
            }
            vec![Task::Review(Subject::Pull(pull.number))]
        }
        Change::Group(group) => {
            store.save_merge_group(id, &group).await?;
            vec![Task::Review(Subject::MergeGroup(group.head_sha))]
        }
        Change::Run(run) => {
            store.save_run(id, &run).await?;
            match run.is_done() {
                true => after_run(store, id, run).await?,
                false => reviews(store.subjects_to_reopen(id, &run.head_sha, &run.workflow).await?),
            }
        }
        Change::Rerequested { sha } => {
            let names = store.reopen_environment_checks(id, &sha).await?.into_iter();
            let deploys = names.map(|name| Task::Environment { name, commit: Some(sha.clone()) });
            deploys.chain(reviews(store.reopen_checks(id, &sha).await?)).collect()
        }
        Change::Deployment(change) => Vec::from_iter(after_deployment(store, id, change).await?),
        Change::Waive { pull, login, request } => vec![Task::Waive { pull, login, request }],
        Change::BranchDeleted(branch) => return store.forget_branch(id, &branch).await,
        Change::Pushed(pushed) => return after_push(store, id, pushed, job).await,
    };
    for task in tasks {
        store.enqueue(&job(task)).await?;
    }
    Ok(())
}

fn reviews(subjects: impl IntoIterator<Item = Subject>) -> Vec<Task> {
    subjects.into_iter().map(Task::Review).collect()
}

/// A push that changes the config or deletes a workflow may start no run, and still changes verdicts.
async fn after_push(store: &Store, repository: RepositoryId, push: Pushed, job: impl Fn(Task) -> Job) -> Result<()> {
    if push.adds_templates {
        store.expect_templates(repository).await?;
    }
    if let Some(tool) = push.adds_tool {
        store.note_tool(repository, tool).await?;
    }
    if push.changes_config {
        for number in store.open_pulls(repository, Some(&push.branch)).await? {
            store.enqueue(&job(Task::Review(Subject::Pull(number)))).await?;
        }
    }
    let Some(sha) = push.sha.filter(|_| push.changes_config || push.removes_workflow) else { return Ok(()) };
    let baseline = job(Task::Baseline { branch: push.branch, sha });
    match push.edits_others {
        // A run may be about to start, and to bring the templates that the new config describes.
        true => store.enqueue_at(&baseline, Utc::now() + START_DELAY).await,
        false => store.enqueue(&baseline).await,
    }
}

/// A success is stored even if the config does not name its environment yet.
async fn after_deployment(store: &Store, repository: RepositoryId, change: DeploymentChange) -> Result<Option<Task>> {
    Ok(match change {
        DeploymentChange::Succeeded(deployment) => {
            store.save_deployment(repository, &deployment).await?;
            let configured = store.environment(repository, &deployment.environment).await?;
            configured.map(|environment| Task::Environment { name: environment.name, commit: None })
        }
        DeploymentChange::Waits { environment, branch, sha } => {
            store.environment(repository, &environment).await?.map(|_| Task::Baseline { branch, sha })
        }
        DeploymentChange::Requested(request) => Some(Task::Gate(request)),
    })
}

async fn after_run(store: &Store, repository: RepositoryId, run: Run) -> Result<Vec<Task>> {
    let (sha, branch) = (run.head_sha.clone(), run.head_branch.clone().unwrap_or_default());
    if run.attempt() > 1 {
        // People run a workflow again to bring back a check run that has expired.
        store.reopen_checks(repository, &sha).await?;
    }
    if run.event == RunEvent::MergeGroup || branch.starts_with(QUEUE_BRANCH) && run.is_push() {
        let behind = store.subjects_awaiting(repository, &sha).await?;
        return Ok(reviews([Subject::MergeGroup(sha)].into_iter().chain(behind)));
    }
    if run.is_push() {
        return Ok(run.is_from(repository).then_some(Task::Baseline { branch, sha }).into_iter().collect());
    }
    let pulls = store.pulls_at(repository, &sha).await?;
    let was_built =
        |pull: &&Pull| run.is_on(&pull.head_branch) && pull.head_repository_id.is_none_or(|id| run.is_from(id));
    let mut tasks = reviews(pulls.iter().filter(was_built).map(|pull| Subject::Pull(pull.number)));
    if tasks.is_empty() {
        let owner = run.head_repository.as_ref().and_then(|head| head.owner()).unwrap_or_default().to_owned();
        tasks.push(Task::Locate { owner, branch: branch.clone(), sha: sha.clone() });
    }
    // The next layer of a stack of pull requests takes this build for its base, or for its target as it is now.
    if run.is_from(repository) {
        let above = store.open_pulls(repository, Some(&branch)).await?;
        tasks.extend(reviews(above.into_iter().map(Subject::Pull)));
    }
    tasks.extend(reviews(store.subjects_awaiting(repository, &sha).await?));
    Ok(tasks)
}
