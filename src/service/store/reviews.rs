//! Every verdict on a pull request or a merge group.

use anyhow::Result;
use sqlx::{query, query_scalar};

use super::columns::{column, storable};
use super::connection::Store;
use super::findings::{Reviewed, track_findings};
use super::obstacle::StoredObstacle;
use super::report::{read_report, write_excerpts, write_report};
use crate::analysis::report::{Report, Severity, UncheckedCode};
use crate::analysis::text::digest;
use crate::render::json;
use crate::service::ids::{CommitSha, PullNumber, RepositoryId, ReviewId};
use crate::service::model::{Conclusion, Subject, Time};

pub struct NewReview<'a> {
    pub subject: &'a Subject,
    /// For a merge group, this is the pull request that it adds.
    pub pull_number: Option<PullNumber>,
    pub head_sha: &'a CommitSha,
    pub base_branch: &'a str,
    pub base_sha: Option<&'a CommitSha>,
    pub conclusion: Conclusion,
    pub title: &'a str,
    pub remarks: &'a [String],
    pub report: Option<&'a Report>,
    /// These are the names of the head's artifacts.
    pub artifacts: &'a [String],
    pub obstacle: Option<&'a StoredObstacle>,
}

impl Store {
    /// A review that says what the last one of its commit said adds no row, and gets that one's id.
    pub async fn save_review(&self, repository: RepositoryId, review: &NewReview<'_>) -> Result<ReviewId> {
        // The digest is of JSON report 1, so that a verdict that an older release stored is not stored and posted again.
        let report = review.report.map(|report| serde_json::to_string(&json::Report::from(report))).transpose()?;
        let base_sha = review.base_sha.map(CommitSha::as_str);
        let verdict = [review.base_branch, base_sha.unwrap_or(""), review.conclusion.name(), review.title];
        let digest =
            digest(verdict.into_iter().chain(report.as_deref()).chain(review.remarks.iter().map(String::as_str)));
        let is_merge_group = matches!(review.subject, Subject::MergeGroup(_));
        let count = |severity| review.report.map_or(0, |report| report.count(severity) as i32);
        let mut unchecked = review.report.iter().flat_map(|report| &report.unchecked);
        let is_partial = unchecked.any(|entry| entry.code == UncheckedCode::ArtifactAbsent);

        let mut transaction = self.pool.begin().await?;
        let last = query!(
            "SELECT id, head_sha, digest FROM reviews
             WHERE repository_id = $1 AND pull_number = $2 AND merge_group = $3 ORDER BY id DESC LIMIT 1",
            repository.0,
            review.pull_number.map(|number| number.0),
            is_merge_group
        );
        let id = match last.fetch_optional(&mut *transaction).await? {
            Some(last) if last.head_sha == *review.head_sha && last.digest == digest => last.id,
            _ => {
                let id = query_scalar!(
                    "INSERT INTO reviews (repository_id, pull_number, merge_group, head_sha, base_branch, base_sha,
                         conclusion, title, remarks, errors, warnings, partial, report, excerpts, digest, obstacle, shown_at)
                     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13::text::json, $14::text::json, $15,
                         $16::text::json, 'infinity')
                     RETURNING id",
                    repository.0,
                    review.pull_number.map(|number| number.0),
                    is_merge_group,
                    review.head_sha.as_str(),
                    review.base_branch,
                    base_sha,
                    review.conclusion.name(),
                    storable(review.title),
                    &column(review.remarks, |remark| storable(remark)),
                    count(Severity::Error),
                    count(Severity::Warning),
                    is_partial,
                    review.report.map(write_report).transpose()?,
                    write_excerpts(review.report)?,
                    digest,
                    review.obstacle.map(serde_json::to_string).transpose()?
                );
                id.fetch_one(&mut *transaction).await?
            }
        };
        // Without a comparison, the absence of a finding does not show that it was fixed.
        if let (Some(number), Some(report), Some(_)) = (review.subject.pull(), review.report, review.base_sha) {
            // A review that neither passes nor has errors left some stacks out.
            let is_complete = review.conclusion == Conclusion::Success || report.fails();
            let reviewed = Reviewed { id, head: review.head_sha, report, artifacts: review.artifacts, is_complete };
            track_findings(&mut transaction, repository, number, &reviewed).await?;
        }
        transaction.commit().await?;
        Ok(id)
    }

    /// Notes that a request which began at that time has put the review on its check run.
    pub async fn mark_shown(&self, review: ReviewId, at: Time) -> Result<()> {
        query!("UPDATE reviews SET shown_at = $2 WHERE id = $1 AND shown_at > $2", review.0, at)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Returns the report of one review of a pull request. Without an id, it returns the latest that had been shown by
    /// `seen_at`, which GitHub gives in whole seconds.
    pub async fn report(
        &self,
        repository: RepositoryId,
        number: PullNumber,
        review: Option<ReviewId>,
        seen_at: Option<Time>,
    ) -> Result<Option<Report>> {
        let text = query_scalar!(
            r#"SELECT report::text AS "report!" FROM reviews
               WHERE repository_id = $1 AND pull_number = $2 AND id = coalesce($3, id) AND report IS NOT NULL
                   AND coalesce(date_trunc('second', coalesce(shown_at, created_at)) <= $4, true)
               ORDER BY id DESC LIMIT 1"#,
            repository.0,
            number.0,
            review.map(|id| id.0),
            seen_at
        );
        Ok(text.fetch_optional(&self.pool).await?.as_deref().map(read_report).transpose()?)
    }

    /// Whether a review of this head has found errors, and no later one has passed it.
    pub async fn has_known_errors(
        &self,
        repository: RepositoryId,
        subject: &Subject,
        head: &CommitSha,
    ) -> Result<bool> {
        let errors = query_scalar!(
            "SELECT errors FROM reviews WHERE repository_id = $1 AND pull_number = $2 AND NOT merge_group AND head_sha = $3
                 AND base_sha IS NOT NULL AND (errors > 0 OR conclusion = 'success') ORDER BY id DESC LIMIT 1",
            repository.0,
            subject.pull().map(|number| number.0),
            head.as_str()
        );
        Ok(errors.fetch_optional(&self.pool).await?.is_some_and(|errors| errors > 0))
    }
}
