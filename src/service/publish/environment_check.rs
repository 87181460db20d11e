//! The check `stackseam / NAME` of a commit. It is never pending, and is written only when its text changes.

use anyhow::Result;

use super::check::LONGEST_TITLE;
use super::publisher::Publisher;
use super::verdict::Verdict;
use crate::analysis::text::{digest, shortened};
use crate::service::github;
use crate::service::github::checks::{CheckName, CheckRun, CheckStatus, Output, environment_check_name};
use crate::service::ids::CheckRunId;
use crate::service::store::environment_checks::{EnvironmentCheck, EnvironmentCheckKey};

impl Publisher<'_> {
    /// `compared` is a digest of the templates that the verdict rests on. `page` is the path of the repository's page.
    pub async fn conclude_for_environment(
        &self,
        key: EnvironmentCheckKey<'_>,
        compared: String,
        verdict: &Verdict,
        page: &str,
    ) -> Result<()> {
        let (store, (summary, text)) = (&self.app.store, verdict.markdown(key.sha, false));
        let shown = Some(digest([verdict.conclusion.name(), &verdict.title, &summary, &text]));
        let stored = store.environment_check(key).await?;
        let mut check_run_id = stored.as_ref().and_then(|stored| stored.check_run_id);
        if stored.as_ref().is_none_or(|stored| stored.shown != shown) {
            store
                .save_environment_check(key, &EnvironmentCheck { check_run_id, ..EnvironmentCheck::default() })
                .await?;
            let run = CheckRun {
                status: CheckStatus::Completed(verdict.conclusion.into()),
                details_url: self.app.settings.public_url.as_ref().map(|url| format!("{url}{page}")),
                output: Output { title: shortened(&verdict.title, LONGEST_TITLE), summary, text, ..Output::default() },
                actions: Vec::new(),
            };
            let name = CheckName { name: &environment_check_name(key.environment), external_id: "environment" };
            let updated = match check_run_id {
                Some(id) => Some(self.api.update_check(id, &run).await),
                None => None,
            };
            check_run_id = match updated {
                Some(Ok(())) => check_run_id,
                Some(Err(error)) if !error.is(404) => return Err(error.into()),
                _ if stored.is_none() => Some(self.api.create_check(key.sha, name, &run).await?),
                // The check run has expired, or the answer to its creation was lost. GitHub's list tells.
                _ => Some(self.find_and_write(key, name, &run).await?),
            };
        }
        store.save_environment_check(key, &EnvironmentCheck { check_run_id, compared: Some(compared), shown }).await
    }

    async fn find_and_write(
        &self,
        key: EnvironmentCheckKey<'_>,
        name: CheckName<'_>,
        run: &CheckRun,
    ) -> github::Result<CheckRunId> {
        match self.api.find_check(key.sha, name).await? {
            Some(found) => self.api.update_check(found.id, run).await.map(|()| found.id),
            None => self.api.create_check(key.sha, name, run).await,
        }
    }
}
