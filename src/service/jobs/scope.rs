//! One repository, as a job sees it.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::service::app::App;
use crate::service::github::RepositoryApi;
use crate::service::ids::{InstallationId, PullNumber, RepositoryId};
use crate::service::job::{Job, Task};
use crate::service::model::{Repository, Subject};
use crate::service::publish::Publisher;
use crate::service::store::Store;
use crate::service::store::footprints::PullKey;
use crate::service::store::repositories::StoredRepository;

pub struct Scope<'a> {
    pub app: &'a App,
    pub store: &'a Store,
    pub api: RepositoryApi,
    pub installation: InstallationId,
    pub repository: Repository,
    pub expects_templates: bool,
}

impl<'a> Scope<'a> {
    pub fn new(app: &'a App, stored: StoredRepository) -> Result<Self> {
        let StoredRepository { installation, repository, expects_templates, .. } = stored;
        let api = app.github.repository(installation, &repository.full_name)?;
        Ok(Self { app, store: &app.store, api, installation, repository, expects_templates })
    }

    pub fn id(&self) -> RepositoryId {
        self.repository.id
    }

    pub fn pull_key(&self, number: PullNumber) -> PullKey {
        PullKey { installation: self.installation, repository: self.id(), number }
    }

    pub fn job(&self, task: Task) -> Job {
        Job::Repository { installation: self.installation, repository: self.id(), task }
    }

    pub async fn ask_for_review(&self, subject: Subject) -> Result<()> {
        self.store.enqueue(&self.job(Task::Review(subject))).await
    }

    /// Asks GitHub only once for an answer that cannot change. `question` is the answer's key in the store.
    pub async fn cached<T: Serialize + DeserializeOwned, E: Into<anyhow::Error>>(
        &self,
        question: String,
        ask: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        self.store.cached(self.id(), &question, ask).await
    }

    pub fn publisher(&self) -> Publisher<'_> {
        Publisher { app: self.app, api: &self.api }
    }
}
