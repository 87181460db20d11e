//! Findings that someone with write access has accepted.

use anyhow::Result;
use sqlx::{PgConnection, query, query_as};

use super::columns::{column, storable};
use super::connection::Store;
use super::footprints::PullKey;
use crate::analysis::report::{Finding, Origin, Severity, StackRef, Waiver};
use crate::service::ids::{PullNumber, RepositoryId};
use crate::service::model::Time;

#[derive(Debug, Clone)]
pub struct StoredWaiver {
    fingerprint: String,
    login: String,
    reason: String,
    created_at: Time,
    severity: Severity,
    consumers: Vec<String>,
}

impl StoredWaiver {
    /// Whether this is the accepted finding, and it is no graver and reaches no more stacks than it did then.
    fn covers(&self, finding: &Finding) -> bool {
        finding.fingerprint == self.fingerprint
            && finding.severity <= self.severity
            && finding.consumers.iter().all(|stack| self.accepts(stack))
    }

    /// A stack that only the target branch had is the base's own once the pull request has caught up, so those two
    /// origins count as one.
    fn accepts(&self, stack: &StackRef) -> bool {
        let origins = match &stack.origin {
            Origin::Reviewed | Origin::TargetBranch => vec![Origin::Reviewed, Origin::TargetBranch],
            origin => vec![origin.clone()],
        };
        origins
            .into_iter()
            .any(|origin| self.consumers.contains(&label(&StackRef { name: stack.name.clone(), origin })))
    }

    fn shown(&self) -> Waiver {
        Waiver::Accepted { login: self.login.clone(), date: self.created_at.date_naive(), reason: self.reason.clone() }
    }
}

pub fn waiver_for(waivers: &[StoredWaiver], finding: &Finding) -> Option<Waiver> {
    waivers.iter().find(|waiver| waiver.covers(finding)).map(StoredWaiver::shown)
}

/// `waivers.consumers` holds this for each stack. Stored waivers lapse if it changes, so it does not borrow the words
/// that a report shows.
fn label(StackRef { name, origin }: &StackRef) -> String {
    storable(&match origin {
        Origin::Reviewed => name.clone(),
        Origin::TargetBranch => format!("{name} on the target branch"),
        Origin::Repository(repository) => format!("{name} in {repository}"),
        Origin::Hidden => "a stack in another repository".to_owned(),
    })
}

impl Store {
    pub async fn waivers(&self, repository: RepositoryId, number: PullNumber) -> Result<Vec<StoredWaiver>> {
        let waivers = query_as!(
            StoredWaiver,
            "SELECT fingerprint, login, reason, created_at, severity, consumers FROM waivers
             WHERE repository_id = $1 AND pull_number = $2",
            repository.0,
            number.0
        );
        Ok(waivers.fetch_all(&self.pool).await?)
    }

    /// Returns the closed pull requests that have a waiver and last changed after that time, each with when it did.
    pub async fn closed_with_waivers(&self, repository: RepositoryId, since: Time) -> Result<Vec<(PullNumber, Time)>> {
        let rows = query!(
            "SELECT number, updated_at FROM pulls WHERE repository_id = $1 AND NOT open AND updated_at > $2
                 AND number IN (SELECT pull_number FROM waivers WHERE repository_id = $1) ORDER BY 1",
            repository.0,
            since
        );
        Ok(rows.map(|row| (row.number, row.updated_at)).fetch_all(&self.pool).await?)
    }

    /// Records the waivers, and asks for a new review. A request with a `key` that was granted before changes nothing.
    pub async fn waive(
        &self,
        pull: PullKey,
        key: &str,
        findings: &[&Finding],
        login: &str,
        reason: &str,
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        if !claim(&mut transaction, pull, key).await? {
            return Ok(());
        }
        for finding in findings {
            // A repeated request changes nothing, so the first acceptance stays on record.
            query!(
                "INSERT INTO waivers AS stored (repository_id, pull_number, fingerprint, login, reason, severity, consumers)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)
                 ON CONFLICT (repository_id, pull_number, fingerprint) DO UPDATE
                     SET login = $4, reason = $5, severity = $6, consumers = $7, created_at = now()
                     WHERE (stored.severity, stored.consumers) <> ($6, $7)",
                pull.repository.0,
                pull.number.0,
                finding.fingerprint,
                login,
                storable(reason),
                finding.severity.name(),
                &column(&finding.consumers, label)
            )
            .execute(&mut *transaction)
            .await?;
        }
        self.enqueue_reviews(&mut transaction, pull.installation, &[(pull.repository, pull.number)]).await?;
        Ok(transaction.commit().await?)
    }

    /// Returns true only the first time that it is called with this key.
    pub async fn claim_reply(&self, pull: PullKey, key: &str) -> Result<bool> {
        claim(&mut *self.pool.acquire().await?, pull, key).await
    }

    pub async fn release_reply(&self, pull: PullKey, key: &str) -> Result<()> {
        query!(
            "DELETE FROM replies WHERE (repository_id, pull_number, key) = ($1, $2, $3)",
            pull.repository.0,
            pull.number.0,
            key
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

async fn claim(connection: &mut PgConnection, pull: PullKey, key: &str) -> Result<bool> {
    let insert = query!(
        "INSERT INTO replies (repository_id, pull_number, key) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        pull.repository.0,
        pull.number.0,
        key
    );
    Ok(insert.execute(connection).await?.rows_affected() == 1)
}
