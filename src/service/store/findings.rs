//! The life of each finding in its pull request: when it appeared, and what became of it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use sqlx::{PgConnection, query, query_as, query_scalar};

use super::columns::{column, storable};
use super::connection::Store;
use super::footprints::PullKey;
use super::paging::Window;
use super::report::{read_message, read_report, write_message};
use crate::analysis::report::{Finding, Message, Report, Severity, SideName, Unchecked};
use crate::service::ids::{CommitSha, PullNumber, RepositoryId, ReviewId};
use crate::service::model::{FindingState, Time};

/// A review that compared a pull request's head with a base.
pub(super) struct Reviewed<'a> {
    pub id: ReviewId,
    pub head: &'a CommitSha,
    pub report: &'a Report,
    /// These are the names of the head's artifacts.
    pub artifacts: &'a [String],
    /// No run is known to have failed to upload a part of the head.
    pub is_complete: bool,
}

pub struct FindingRow {
    pub pull_number: PullNumber,
    pub pull_title: String,
    /// It is `Open`, `Merged`, `Closed` or `Ended`.
    pub pull_state: FindingState,
    pub fingerprint: String,
    pub rule: String,
    pub severity: Severity,
    pub stack: String,
    pub subject: String,
    pub message: Message,
    pub state: FindingState,
    /// It is not fixed, and no review of this, the pull request's last commit, has shown whether it is still there.
    pub unconfirmed_sha: Option<CommitSha>,
    pub review_id: Option<ReviewId>,
    pub appeared_sha: CommitSha,
    pub appeared_at: Time,
    pub fixed_sha: Option<CommitSha>,
    pub fixed_at: Option<Time>,
    pub waived_by: Option<String>,
    pub waiver_reason: Option<String>,
}

/// How many errors and warnings a repository's pull requests have had, by what became of them.
pub struct Totals {
    pub caught: i64,
    pub fixed: i64,
    pub waived: i64,
    pub open: i64,
    pub merged: i64,
    /// This many of the merged ones are errors.
    pub merged_errors: i64,
    pub closed: i64,
    pub ended: i64,
}

pub(super) async fn track_findings(
    transaction: &mut PgConnection,
    repository: RepositoryId,
    number: PullNumber,
    reviewed: &Reviewed<'_>,
) -> Result<()> {
    let waived = reviewed.report.suppressed.iter().map(|finding| (finding, FindingState::Waived));
    let open = reviewed.report.findings.iter().map(|finding| (finding, FindingState::Open));
    let reported: BTreeMap<_, _> =
        waived.chain(open).map(|(finding, state)| (finding.fingerprint.as_str(), (finding, state))).collect();
    let message_parts = reported.values().map(|(finding, _)| write_message(&finding.message));
    let message_parts = message_parts.collect::<Result<Vec<_>, _>>()?;
    let artifacts = reported.values().map(|(finding, _)| serde_json::to_string(&reviewed.artifacts_of(finding)));
    let artifacts = artifacts.collect::<Result<Vec<_>, _>>()?;
    let fixed = fixed_by(transaction, repository, number, reviewed).await?;
    query!(
        "WITH fixed AS (
             UPDATE findings SET state = 'fixed', fixed_sha = $4, fixed_at = now()
             WHERE repository_id = $1 AND pull_number = $2 AND fingerprint IN (SELECT unnest($5::text[]))
         )
         INSERT INTO findings
             (repository_id, pull_number, review_id, appeared_sha, fingerprint, rule, severity, stack, subject, state,
                 message, message_parts, artifacts)
         SELECT $1, $2, $3, $4, fingerprint, rule, severity, stack, subject, state, message, parts::json,
             ARRAY(SELECT json_array_elements_text(artifacts::json))
         FROM unnest($6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[], $12::text[], $13::text[], $14::text[])
             AS reported (fingerprint, rule, severity, stack, subject, state, message, parts, artifacts)
         ON CONFLICT (repository_id, pull_number, fingerprint) DO UPDATE SET review_id = $3, state = excluded.state,
             severity = excluded.severity, message = excluded.message, message_parts = excluded.message_parts,
             artifacts = excluded.artifacts, fixed_sha = NULL, fixed_at = NULL",
        repository.0,
        number.0,
        reviewed.id.0,
        reviewed.head.as_str(),
        &fixed,
        column(reported.keys(), |fingerprint| *fingerprint) as _,
        column(reported.values(), |(finding, _)| finding.rule.as_str()) as _,
        column(reported.values(), |(finding, _)| finding.severity.name()) as _,
        &column(reported.values(), |(finding, _)| storable(&finding.stack)),
        &column(reported.values(), |(finding, _)| storable(&finding.subject)),
        column(reported.values(), |(_, state)| state.name()) as _,
        &column(reported.values(), |(finding, _)| storable(&finding.message.to_string())),
        &message_parts,
        &artifacts
    )
    .execute(transaction)
    .await?;
    Ok(())
}

impl Reviewed<'_> {
    /// Returns the head's artifacts that a finding lies in.
    fn artifacts_of(&self, finding: &Finding) -> BTreeSet<&String> {
        let in_head = finding.locations.iter().filter(|location| location.side == SideName::Head);
        let own: BTreeSet<_> = finding.locations.iter().take(1).chain(in_head).map(|one| &one.artifact).collect();
        self.artifacts.iter().filter(|name| own.contains(name)).collect()
    }
}

/// Returns the fingerprints of the earlier findings that a review shows to be gone. Its silence shows that only where it
/// has seen as much of a finding's stack as the review that reported it.
async fn fixed_by(
    transaction: &mut PgConnection,
    repository: RepositoryId,
    number: PullNumber,
    reviewed: &Reviewed<'_>,
) -> Result<Vec<String>> {
    let Report { findings, suppressed, preexisting, unchecked, .. } = reviewed.report;
    let standing = column(findings.iter().chain(suppressed).chain(preexisting), |one| one.fingerprint.as_str());
    let unreported = query!(
        "SELECT fingerprint, stack, review_id FROM findings
         WHERE repository_id = $1 AND pull_number = $2 AND state <> 'fixed' AND $3 AND artifacts <@ $4
             AND fingerprint NOT IN (SELECT unnest($5::text[]))",
        repository.0,
        number.0,
        reviewed.is_complete,
        reviewed.artifacts,
        standing as _
    );
    let (mut new_gaps, mut fixed) = (BTreeMap::new(), Vec::new());
    for finding in unreported.fetch_all(&mut *transaction).await? {
        let unseen_stacks = match new_gaps.entry(finding.review_id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(newly_unseen(transaction, finding.review_id, unchecked).await?),
        };
        // A nested stack is named `Parent/LogicalId`.
        let parents = finding.stack.match_indices('/').map(|(end, _)| &finding.stack[..end]);
        if !parents.chain([finding.stack.as_str()]).any(|stack| unseen_stacks.contains(stack)) {
            fixed.push(finding.fingerprint);
        }
    }
    Ok(fixed)
}

/// Returns the stacks of which a seam is unchecked now, in a way that it was not in the earlier review.
async fn newly_unseen(
    transaction: &mut PgConnection,
    earlier: Option<ReviewId>,
    unchecked: &[Unchecked],
) -> Result<BTreeSet<String>> {
    let stored = query_scalar!("SELECT report::text FROM reviews WHERE id = $1", earlier.map(|id| id.0));
    let earlier = stored.fetch_optional(transaction).await?.flatten().as_deref().map(read_report).transpose()?;
    let known: BTreeSet<_> =
        earlier.iter().flat_map(|report| &report.unchecked).map(|one| (&one.code, &one.stack)).collect();
    let gaps = unchecked.iter().filter(|entry| entry.hides_seam && !known.contains(&(&entry.code, &entry.stack)));
    Ok(gaps.map(|entry| storable(&entry.stack)).collect())
}

impl Store {
    /// Returns errors and warnings, newest first.
    pub async fn finding_rows(
        &self,
        repository: RepositoryId,
        state: Option<FindingState>,
        window: Window,
    ) -> Result<Vec<FindingRow>> {
        let rows = query!(
            r#"SELECT findings.pull_number, pulls.title, findings.fingerprint, rule, findings.severity, stack, subject,
                   outcome_of(state, open, merged) AS "state!: FindingState",
                   outcome_of('open', open, merged) AS "pull_state!: FindingState",
                   CASE WHEN state <> 'fixed' THEN nullif(pulls.head_sha, (SELECT head_sha FROM reviews WHERE id = review_id))
                   END AS "unconfirmed_sha: CommitSha",
                   message, message_parts::text, review_id, appeared_sha, appeared_at, fixed_sha, fixed_at,
                   login AS "waived_by?", reason AS "waiver_reason?"
               FROM findings JOIN pulls ON (pulls.repository_id, number) = (findings.repository_id, findings.pull_number)
               LEFT JOIN waivers ON state = 'waived' AND (waivers.repository_id, waivers.pull_number, waivers.fingerprint)
                   = (findings.repository_id, findings.pull_number, findings.fingerprint)
               WHERE findings.repository_id = $1 AND findings.severity <> 'note'
                   AND ($2::text IS NULL OR outcome_of(state, open, merged) = $2)
               ORDER BY appeared_at DESC, findings.pull_number, findings.fingerprint OFFSET $3 LIMIT $4"#,
            repository.0,
            state.map(FindingState::name),
            window.offset,
            window.limit
        );
        let rows = rows.map(|row| FindingRow {
            pull_number: row.pull_number,
            pull_title: row.title,
            pull_state: row.pull_state,
            fingerprint: row.fingerprint,
            rule: row.rule,
            severity: row.severity.into(),
            stack: row.stack,
            subject: row.subject,
            message: read_message(&row.message, row.message_parts.as_deref()),
            state: row.state,
            unconfirmed_sha: row.unconfirmed_sha,
            review_id: row.review_id,
            appeared_sha: row.appeared_sha,
            appeared_at: row.appeared_at,
            fixed_sha: row.fixed_sha,
            fixed_at: row.fixed_at,
            waived_by: row.waived_by,
            waiver_reason: row.waiver_reason,
        });
        Ok(rows.fetch_all(&self.pool).await?)
    }

    pub async fn totals(&self, repository: RepositoryId) -> Result<Totals> {
        let totals = query_as!(
            Totals,
            r#"SELECT count(*) AS "caught!", count(*) FILTER (WHERE outcome = 'fixed') AS "fixed!",
                   count(*) FILTER (WHERE outcome = 'waived') AS "waived!", count(*) FILTER (WHERE outcome = 'open') AS "open!",
                   count(*) FILTER (WHERE outcome = 'merged') AS "merged!",
                   count(*) FILTER (WHERE outcome = 'merged' AND severity = 'error') AS "merged_errors!",
                   count(*) FILTER (WHERE outcome = 'closed') AS "closed!", count(*) FILTER (WHERE outcome = 'ended') AS "ended!"
               FROM findings JOIN pulls ON (pulls.repository_id, number) = (findings.repository_id, pull_number),
                   outcome_of(state, open, merged) AS outcome
               WHERE findings.repository_id = $1 AND severity <> 'note'"#,
            repository.0
        );
        Ok(totals.fetch_one(&self.pool).await?)
    }

    /// Returns the closed pull requests with a finding, of which an older release did not note whether they were merged.
    pub async fn pulls_of_unknown_fate(&self) -> Result<Vec<PullKey>> {
        let pulls = query_as!(
            PullKey,
            "SELECT installation_id AS installation, repository_id AS repository, number
             FROM pulls JOIN repositories ON id = repository_id
             WHERE NOT open AND merged IS NULL AND (repository_id, number) IN (SELECT repository_id, pull_number FROM findings)"
        );
        Ok(pulls.fetch_all(&self.pool).await?)
    }
}
