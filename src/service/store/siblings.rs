//! Pull requests that have one head commit. GitHub attaches checks to commits, so each one's verdict bears on the others.

use anyhow::Result;
use sqlx::{query, query_as, query_scalar};

use super::checks::Check;
use super::connection::Store;
use super::footprints::PullKey;
use crate::service::ids::{CommitSha, PullNumber};
use crate::service::model::Conclusion;

/// Another open pull request with the same head commit.
pub struct Sibling {
    pub number: PullNumber,
    /// This is the verdict of its own review of that commit. It has none while it waits.
    pub conclusion: Option<Conclusion>,
    pub is_pending: bool,
}

impl Store {
    pub async fn siblings(&self, pull: PullKey, head: &CommitSha) -> Result<Vec<Sibling>> {
        let siblings = query_as!(
            Sibling,
            r#"SELECT number, own_conclusion AS "conclusion: Conclusion", coalesce(state IN ('sent', 'pending'), false) AS "is_pending!"
               FROM pulls
               LEFT JOIN checks ON (checks.repository_id, pull_number, sha) = (pulls.repository_id, number, head_sha)
               WHERE pulls.repository_id = $1 AND head_sha = $3 AND open AND number <> $2 ORDER BY number"#,
            pull.repository.0,
            pull.number.0,
            head.as_str()
        );
        Ok(siblings.fetch_all(&self.pool).await?)
    }

    /// Notes a pull request's own verdict on a commit, or that it waits. If that is news, its siblings write their checks
    /// again.
    pub async fn set_own_conclusion(
        &self,
        pull: PullKey,
        sha: &CommitSha,
        conclusion: Option<Conclusion>,
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let siblings = query_scalar!(
            "WITH changed AS (
                 UPDATE checks SET own_conclusion = $4
                 WHERE (repository_id, pull_number, sha) = ($1, $2, $3) AND own_conclusion IS DISTINCT FROM $4 RETURNING 1
             )
             SELECT number FROM pulls
             WHERE repository_id = $1 AND head_sha = $3 AND open AND number <> $2 AND EXISTS (TABLE changed) ORDER BY 1",
            pull.repository.0,
            pull.number.0,
            sha.as_str(),
            conclusion.map(Conclusion::name)
        );
        let siblings = siblings.fetch_all(&mut *transaction).await?;
        let pulls: Vec<_> = siblings.into_iter().map(|number| (pull.repository, number)).collect();
        self.enqueue_reviews(&mut transaction, pull.installation, &pulls).await?;
        Ok(transaction.commit().await?)
    }

    /// Returns the commits that a pull request has a verdict on.
    pub async fn judged_commits(&self, pull: PullKey) -> Result<Vec<CommitSha>> {
        let shas = query_scalar!(
            "SELECT sha FROM checks WHERE repository_id = $1 AND pull_number = $2 AND own_conclusion IS NOT NULL",
            pull.repository.0,
            pull.number.0
        );
        Ok(shas.fetch_all(&self.pool).await?)
    }

    /// Whether the commit has had a check for another pull request, or for a merge group.
    pub async fn is_shared(&self, check: &Check) -> Result<bool> {
        let count = query!(
            "SELECT count(*) FROM checks WHERE repository_id = $1 AND sha = $2",
            check.repository.0,
            check.sha.as_str()
        );
        Ok(count.fetch_one(&self.pool).await?.count > Some(1))
    }

    /// Whether the commit's newest check run, which is the one that counts, is that of a pull request which has left it.
    pub async fn is_eclipsed(&self, check: &Check) -> Result<bool> {
        let is_eclipsed = query_scalar!(
            "SELECT pull_number <> $3 AND NOT EXISTS (
                 SELECT FROM pulls WHERE (repository_id, number, head_sha) = ($1, pull_number, $2) AND open)
             FROM checks WHERE repository_id = $1 AND sha = $2 AND check_run_id IS NOT NULL
             ORDER BY check_run_id DESC LIMIT 1",
            check.repository.0,
            check.sha.as_str(),
            check.subject.pull().map(|number| number.0)
        );
        Ok(is_eclipsed.fetch_optional(&self.pool).await?.flatten() == Some(true))
    }
}
