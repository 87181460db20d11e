//! The queries behind the pages about reviews.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;
use sqlx::{query, query_as};

use super::connection::Store;
use super::obstacle::StoredObstacle;
use super::paging::Window;
use super::report::{read_excerpts, read_report};
use crate::analysis::report::{Excerpt, Report};
use crate::service::ids::{CommitSha, PullNumber, RepositoryId, ReviewId};
use crate::service::model::{Conclusion, FindingState, Time};

pub struct ReviewRow {
    pub id: ReviewId,
    pub pull_number: Option<PullNumber>,
    pub pull_title: Option<String>,
    /// It is `Open`, `Merged`, `Closed` or `Ended`.
    pub pull_state: Option<FindingState>,
    pub merge_group: bool,
    pub head_sha: CommitSha,
    pub base_branch: String,
    pub base_sha: Option<CommitSha>,
    pub conclusion: Conclusion,
    pub title: String,
    pub errors: i32,
    pub warnings: i32,
    pub created_at: Time,
}

pub struct ReviewDetails {
    pub row: ReviewRow,
    pub remarks: Vec<String>,
    pub report: Option<Report>,
    /// A review without a report has one, unless an older release stored it.
    pub obstacle: Option<StoredObstacle>,
    /// Under each fingerprint there is one for each of the finding's locations.
    pub excerpts: BTreeMap<String, Vec<Excerpt>>,
    /// This is the pull request's newest review, if that is another one.
    pub superseded_by: Option<ReviewId>,
}

pub struct Week {
    pub monday: NaiveDate,
    pub reviews: i64,
    pub failures: i64,
}

impl Store {
    pub async fn review_details(&self, repository: RepositoryId, id: ReviewId) -> Result<Option<ReviewDetails>> {
        let details = query!(
            r#"SELECT remarks, report::text, obstacle::text, excerpts::text AS "excerpts!", (
                   SELECT max(id) FROM reviews later WHERE later.id > reviews.id
                       AND (later.repository_id, later.pull_number, later.merge_group)
                         = (reviews.repository_id, reviews.pull_number, reviews.merge_group)
               ) AS "superseded_by: ReviewId"
               FROM reviews WHERE repository_id = $1 AND id = $2"#,
            repository.0,
            id.0
        );
        let details = details.fetch_optional(&self.pool).await?;
        let row = self.reviews_up_to(repository, id, Window::first(1)).await?.pop();
        let Some((details, row)) = details.zip(row.filter(|row| row.id == id)) else { return Ok(None) };
        Ok(Some(ReviewDetails {
            row,
            remarks: details.remarks,
            report: details.report.as_deref().map(read_report).transpose()?,
            obstacle: details.obstacle.as_deref().map(serde_json::from_str).transpose()?,
            excerpts: read_excerpts(&details.excerpts)?,
            superseded_by: details.superseded_by,
        }))
    }

    /// Returns them newest first.
    pub async fn review_rows(&self, repository: RepositoryId, window: Window) -> Result<Vec<ReviewRow>> {
        self.reviews_up_to(repository, ReviewId(i64::MAX), window).await
    }

    async fn reviews_up_to(
        &self,
        repository: RepositoryId,
        newest: ReviewId,
        window: Window,
    ) -> Result<Vec<ReviewRow>> {
        let rows = query_as!(
            ReviewRow,
            r#"SELECT id, pull_number, merge_group, reviews.head_sha, reviews.base_branch, base_sha, conclusion, reviews.title,
                   errors, warnings, created_at, pulls.title AS "pull_title?",
                   CASE WHEN number IS NOT NULL THEN outcome_of('open', open, merged) END AS "pull_state: FindingState"
               FROM reviews LEFT JOIN pulls ON (pulls.repository_id, number) = (reviews.repository_id, pull_number)
               WHERE reviews.repository_id = $1 AND id <= $2 ORDER BY id DESC OFFSET $3 LIMIT $4"#,
            repository.0,
            newest.0,
            window.offset,
            window.limit
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Returns the last `count` weeks, oldest first.
    pub async fn weeks(&self, repository: RepositoryId, count: i32) -> Result<Vec<Week>> {
        let weeks = query_as!(
            Week,
            r#"SELECT monday AS "monday!", count(id) AS "reviews!", count(id) FILTER (WHERE conclusion = 'failure') AS "failures!"
               FROM (SELECT date_trunc('week', now())::date - 7 * ago AS monday FROM generate_series(0, $2 - 1) ago) weeks
               LEFT JOIN reviews ON repository_id = $1 AND date_trunc('week', created_at)::date = monday
               GROUP BY 1 ORDER BY 1"#,
            repository.0,
            count
        );
        Ok(weeks.fetch_all(&self.pool).await?)
    }
}
