//! The history: every verdict, and when each finding appeared and went.

use std::collections::BTreeMap;

use anyhow::Result;
use sqlx::PgConnection;

use super::{Store, column, storable};
use crate::analysis::report::{Excerpt, Finding, Report, Severity};
use crate::analysis::text::digest;
use crate::service::model::Conclusion;

pub struct NewReview<'a> {
    pub pull_number: Option<i64>,
    pub merge_group: bool,
    pub head_sha: &'a str,
    pub base_branch: &'a str,
    pub base_sha: Option<&'a str>,
    pub conclusion: Conclusion,
    pub title: &'a str,
    pub remarks: &'a [String],
    pub report: Option<&'a Report>,
}

fn excerpts(report: &Report) -> BTreeMap<&str, Vec<&Excerpt>> {
    let findings = report.findings.iter().chain(&report.suppressed).chain(&report.preexisting);
    findings.map(|it| (it.fingerprint.as_str(), it.locations.iter().map(|place| &place.excerpt).collect())).collect()
}

impl Store {
    /// The review's id. A review that says what the last one of its commit said keeps that one's.
    pub async fn save_review(&self, repository: i64, review: &NewReview<'_>) -> Result<i64> {
        let report = review.report.map(serde_json::to_string).transpose()?;
        let parts = [review.base_branch, review.base_sha.unwrap_or(""), review.conclusion.name(), review.title];
        let digest =
            digest(parts.into_iter().chain(report.as_deref()).chain(review.remarks.iter().map(String::as_str)));
        let count = |severity| review.report.map_or(0, |it| it.count(severity) as i32);
        let mut transaction = self.pool.begin().await?;
        let sql = "WITH same AS (
                       SELECT id FROM (
                           SELECT id, digest, head_sha FROM reviews
                           WHERE repository_id = $1 AND pull_number = $2 AND merge_group = $3 ORDER BY id DESC LIMIT 1
                       ) last WHERE head_sha = $4 AND digest = $14
                   ), made AS (
                       INSERT INTO reviews (repository_id, pull_number, merge_group, head_sha, base_branch, base_sha,
                           conclusion, title, remarks, errors, warnings, report, excerpts, digest)
                       SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12::json, $13::json, $14
                       WHERE NOT EXISTS (SELECT FROM same) RETURNING id
                   )
                   SELECT id FROM same UNION ALL SELECT id FROM made";
        let id = sqlx::query_scalar(sql)
            .bind(repository)
            .bind(review.pull_number)
            .bind(review.merge_group)
            .bind(review.head_sha)
            .bind(review.base_branch)
            .bind(review.base_sha)
            .bind(review.conclusion.name())
            .bind(storable(review.title))
            .bind(column(review.remarks, |remark| storable(remark)))
            .bind(count(Severity::Error))
            .bind(count(Severity::Warning))
            .bind(&report)
            .bind(serde_json::to_string(&review.report.map(excerpts).unwrap_or_default())?)
            .bind(&digest)
            .fetch_one(&mut *transaction)
            .await?;
        // Without a comparison, the absence of a finding does not show that it was fixed.
        if let (Some(number), Some(report), Some(_), false) =
            (review.pull_number, review.report, review.base_sha, review.merge_group)
        {
            track(&mut transaction, repository, number, id, review, report).await?;
        }
        transaction.commit().await?;
        Ok(id)
    }

    /// The findings of one review of a pull request, or of its latest that has any report.
    pub async fn findings(&self, repository: i64, number: i64, review: Option<i64>) -> Result<Option<Report>> {
        let sql = "SELECT report::text FROM reviews
                   WHERE repository_id = $1 AND pull_number = $2 AND id = coalesce($3, id) AND report IS NOT NULL
                   ORDER BY id DESC LIMIT 1";
        let text: Option<String> =
            sqlx::query_scalar(sql).bind(repository).bind(number).bind(review).fetch_optional(&self.pool).await?;
        Ok(text.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// The other open pull requests with this head, each with whether its own review of it has errors.
    pub async fn twins(&self, repository: i64, number: i64, sha: &str) -> Result<Vec<(i64, bool)>> {
        let sql = "SELECT number, coalesce((
                       SELECT errors > 0 AND conclusion = 'failure' FROM reviews
                       WHERE repository_id = $1 AND pull_number = number AND head_sha = $3 ORDER BY id DESC LIMIT 1
                   ), false)
                   FROM pulls WHERE repository_id = $1 AND head_sha = $3 AND open AND number <> $2 ORDER BY number";
        Ok(sqlx::query_as(sql).bind(repository).bind(number).bind(sha).fetch_all(&self.pool).await?)
    }
}

async fn track(
    within: &mut PgConnection,
    repository: i64,
    number: i64,
    id: i64,
    review: &NewReview<'_>,
    report: &Report,
) -> Result<()> {
    let states = report.suppressed.iter().map(|it| (it, "waived")).chain(report.findings.iter().map(|it| (it, "open")));
    let seen: BTreeMap<&str, (&Finding, &str)> =
        states.map(|(it, state)| (it.fingerprint.as_str(), (it, state))).collect();
    let sql = "WITH fixed AS (
                   UPDATE findings SET state = 'fixed', fixed_sha = $4, fixed_at = now()
                   WHERE repository_id = $1 AND pull_number = $2 AND state <> 'fixed' AND fingerprint <> ALL($5) AND $12
               )
               INSERT INTO findings
                   (repository_id, pull_number, review_id, appeared_sha, fingerprint, rule, severity, stack, subject, message, state)
               SELECT $1, $2, $3, $4, * FROM unnest($5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[])
               ON CONFLICT (repository_id, pull_number, fingerprint) DO UPDATE SET review_id = $3, state = excluded.state,
                   severity = excluded.severity, message = excluded.message, fixed_sha = NULL, fixed_at = NULL";
    sqlx::query(sql)
        .bind(repository)
        .bind(number)
        .bind(id)
        .bind(review.head_sha)
        .bind(column(seen.keys(), |fingerprint| *fingerprint))
        .bind(column(seen.values(), |(it, _)| it.rule.as_str()))
        .bind(column(seen.values(), |(it, _)| it.severity.name()))
        .bind(column(seen.values(), |(it, _)| storable(&it.stack)))
        .bind(column(seen.values(), |(it, _)| storable(&it.subject)))
        .bind(column(seen.values(), |(it, _)| storable(&it.message)))
        .bind(column(seen.values(), |(_, state)| *state))
        .bind(review.conclusion != Conclusion::Neutral)
        .execute(within)
        .await?;
    Ok(())
}
