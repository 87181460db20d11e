//! Pull requests and merge groups.

use anyhow::Result;
use sqlx::{PgConnection, query, query_as, query_scalar};

use super::columns::storable;
use super::connection::Store;
use crate::service::ids::{CommitSha, PullNumber, RepositoryId};
use crate::service::model::{MergeGroup, Pull};

/// `pulls.commented` holds this in place of a digest.
const OTHER_READERS: &str = "for other readers";

/// Where a pull request's state comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PullSource {
    /// A webhook may be late, so it never replaces a newer state.
    Webhook,
    Api,
}

/// What the App has posted on a pull request.
#[derive(PartialEq, Eq)]
pub enum PostedComments {
    Never,
    /// Posting began, and is not known to have ended.
    Unfinished,
    /// They were written for other readers, and may name repositories that the present ones must not know of.
    ForOtherReaders,
    /// The comments that stand have this digest.
    Digest(String),
}

impl Store {
    pub async fn save_pull(&self, repository: RepositoryId, pull: &Pull, source: PullSource) -> Result<()> {
        query!(
            "INSERT INTO pulls AS stored
                 (repository_id, number, title, author, open, head_sha, head_branch, head_repository_id, base_branch,
                     updated_at, opened_at, merged)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $12, $13)
             ON CONFLICT (repository_id, number) DO UPDATE SET
                 title = $3, open = $5, head_sha = $6, head_branch = $7, head_repository_id = $8, base_branch = $9, updated_at = $10,
                 former_base_branch = CASE stored.base_branch WHEN $9 THEN stored.former_base_branch ELSE stored.base_branch END,
                 retargeted_at = CASE WHEN stored.base_branch = $9 THEN stored.retargeted_at
                     -- Renaming a branch changes the target of its pull requests and may leave their time as it was.
                     WHEN stored.updated_at = $10 THEN now() ELSE $10 END,
                 opened_at = $12, merged = $13, merge_renewed_at = CASE stored.head_sha WHEN $6 THEN stored.merge_renewed_at END
             WHERE ($11 OR stored.updated_at <= $10 AND stored.merged IS NOT TRUE)
                 AND (stored.title, stored.open, stored.head_sha, stored.head_branch, stored.base_branch, stored.updated_at,
                     stored.opened_at, stored.merged) IS DISTINCT FROM ($3, $5, $6, $7, $9, $10, $12, $13)",
            repository.0,
            pull.number.0,
            storable(&pull.title),
            pull.author,
            pull.open,
            pull.head_sha.as_str(),
            pull.head_branch,
            pull.head_repository_id.map(|id| id.0),
            pull.base_branch,
            pull.updated_at,
            source == PullSource::Api,
            pull.opened_at,
            pull.merged
        )
        .execute(&self.pool)
        .await?;
        if let Some(renewed_at) = pull.merge_renewed_at {
            query!(
                "UPDATE pulls SET merge_renewed_at = greatest(merge_renewed_at, $4)
                 WHERE repository_id = $1 AND number = $2 AND head_sha = $3",
                repository.0,
                pull.number.0,
                pull.head_sha.as_str(),
                renewed_at
            )
            .execute(&self.pool)
            .await?;
        }
        if let Some(former) = &pull.former_base_branch {
            query!(
                "UPDATE pulls SET former_base_branch = $4, retargeted_at = $5
                 WHERE repository_id = $1 AND number = $2 AND base_branch = $3",
                repository.0,
                pull.number.0,
                pull.base_branch,
                former,
                pull.retargeted_at
            )
            .execute(&self.pool)
            .await?;
        }
        Ok(())
    }

    pub async fn pull(&self, repository: RepositoryId, number: PullNumber) -> Result<Option<Pull>> {
        let pull = query_as!(
            Pull,
            "SELECT number, title, author, open, merged, head_sha, head_branch, head_repository_id, base_branch,
                 former_base_branch, retargeted_at, opened_at, merge_renewed_at, updated_at
             FROM pulls WHERE repository_id = $1 AND number = $2",
            repository.0,
            number.0
        );
        Ok(pull.fetch_optional(&self.pool).await?)
    }

    /// Returns the open pull requests whose head this commit is.
    pub async fn pulls_at(&self, repository: RepositoryId, sha: &CommitSha) -> Result<Vec<Pull>> {
        let pulls = query_as!(
            Pull,
            "SELECT number, title, author, open, merged, head_sha, head_branch, head_repository_id, base_branch,
                 former_base_branch, retargeted_at, opened_at, merge_renewed_at, updated_at
             FROM pulls WHERE repository_id = $1 AND head_sha = $2 AND open ORDER BY number",
            repository.0,
            sha.as_str()
        );
        Ok(pulls.fetch_all(&self.pool).await?)
    }

    /// Returns the pull requests from a branch of that name that are open, or were closed at this commit.
    pub async fn pulls_from(&self, repository: RepositoryId, branch: &str, sha: &CommitSha) -> Result<Vec<Pull>> {
        let pulls = query_as!(
            Pull,
            "SELECT number, title, author, open, merged, head_sha, head_branch, head_repository_id, base_branch,
                 former_base_branch, retargeted_at, opened_at, merge_renewed_at, updated_at
             FROM pulls WHERE repository_id = $1 AND head_branch = $2 AND (open OR head_sha = $3)",
            repository.0,
            branch,
            sha.as_str()
        );
        Ok(pulls.fetch_all(&self.pool).await?)
    }

    /// With a `target`, it returns only the pull requests to that branch.
    pub async fn open_pulls(&self, repository: RepositoryId, target: Option<&str>) -> Result<Vec<PullNumber>> {
        let numbers = query_scalar!(
            "SELECT number FROM pulls WHERE repository_id = $1 AND open AND base_branch = coalesce($2, base_branch)",
            repository.0,
            target
        );
        Ok(numbers.fetch_all(&self.pool).await?)
    }

    /// Whether the pull request was opened before the repository's rows were made. Earlier rows may have been deleted.
    pub async fn predates_rows(&self, repository: RepositoryId, number: PullNumber) -> Result<bool> {
        let is_older = query_scalar!(
            "SELECT opened_at < date_trunc('second', created_at) FROM pulls JOIN repositories ON id = repository_id
             WHERE id = $1 AND number = $2",
            repository.0,
            number.0
        );
        Ok(is_older.fetch_one(&self.pool).await? == Some(true))
    }

    /// Whether an open pull request targets the branch.
    pub async fn is_target(&self, repository: RepositoryId, branch: &str) -> Result<bool> {
        let exists = query_scalar!(
            r#"SELECT EXISTS (SELECT FROM pulls WHERE repository_id = $1 AND base_branch = $2 AND open) AS "exists!""#,
            repository.0,
            branch
        );
        Ok(exists.fetch_one(&self.pool).await?)
    }

    /// Whether an open pull request comes from this branch of the repository.
    pub async fn is_head(&self, repository: RepositoryId, branch: &str) -> Result<bool> {
        let exists = query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM pulls WHERE repository_id = $1 AND head_repository_id = $1 AND head_branch = $2 AND open
               ) AS "exists!""#,
            repository.0,
            branch
        );
        Ok(exists.fetch_one(&self.pool).await?)
    }

    pub async fn posted_comments(&self, repository: RepositoryId, number: PullNumber) -> Result<PostedComments> {
        let stored = query_scalar!(
            "SELECT commented FROM pulls WHERE repository_id = $1 AND number = $2",
            repository.0,
            number.0
        );
        Ok(match stored.fetch_one(&self.pool).await? {
            None => PostedComments::Never,
            Some(digest) if digest.is_empty() => PostedComments::Unfinished,
            Some(digest) if digest == OTHER_READERS => PostedComments::ForOtherReaders,
            Some(digest) => PostedComments::Digest(digest),
        })
    }

    pub async fn save_posted_comments(
        &self,
        repository: RepositoryId,
        number: PullNumber,
        posted: &PostedComments,
    ) -> Result<()> {
        let stored = match posted {
            PostedComments::Never => None,
            PostedComments::Unfinished => Some(""),
            PostedComments::ForOtherReaders => Some(OTHER_READERS),
            PostedComments::Digest(digest) => Some(digest.as_str()),
        };
        query!(
            "UPDATE pulls SET commented = $3 WHERE repository_id = $1 AND number = $2",
            repository.0,
            number.0,
            stored
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// A group that was destroyed stays so, in whichever order its two events come.
    pub async fn save_merge_group(&self, repository: RepositoryId, group: &MergeGroup) -> Result<()> {
        query!(
            "INSERT INTO merge_groups (repository_id, head_sha, head_branch, base_sha, base_branch, open)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (repository_id, head_sha) DO UPDATE SET open = merge_groups.open AND $6",
            repository.0,
            group.head_sha.as_str(),
            group.head_branch,
            group.base_sha.as_str(),
            group.base_branch,
            group.open
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn merge_group(&self, repository: RepositoryId, head: &CommitSha) -> Result<Option<MergeGroup>> {
        let group = query_as!(
            MergeGroup,
            "SELECT head_sha, head_branch, base_sha, base_branch, open FROM merge_groups
             WHERE repository_id = $1 AND head_sha = $2",
            repository.0,
            head.as_str()
        );
        Ok(group.fetch_optional(&self.pool).await?)
    }
}

/// Notes that a repository was made public, or has come to another installation.
pub(super) async fn note_new_readers(transaction: &mut PgConnection, repository: RepositoryId) -> Result<()> {
    query!(
        "UPDATE pulls SET commented = $2 WHERE repository_id = $1 AND commented IS NOT NULL",
        repository.0,
        OTHER_READERS
    )
    .execute(transaction)
    .await?;
    Ok(())
}
