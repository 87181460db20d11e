//! Findings that someone with write access has accepted.

use anyhow::Result;

use super::{Store, column, storable};
use crate::analysis::outside::ON_TARGET_BRANCH;
use crate::analysis::report::{Finding, Severity};
use crate::service::model::Time;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Waiver {
    pub fingerprint: String,
    pub login: String,
    pub reason: String,
    pub created_at: Time,
    severity: String,
    consumers: Vec<String>,
}

/// A stack of the target branch is the base's own once the pull request has caught up.
fn own(consumer: &str) -> &str {
    consumer.strip_suffix(ON_TARGET_BRANCH).unwrap_or(consumer)
}

impl Waiver {
    /// Whether the finding is no graver, and reaches no more stacks, than when it was accepted.
    pub fn covers(&self, finding: &Finding) -> bool {
        let accepted = [Severity::Note, Severity::Warning].into_iter().find(|it| it.name() == self.severity);
        finding.severity <= accepted.unwrap_or(Severity::Error)
            && finding.consumers.iter().all(|stack| self.consumers.iter().any(|it| own(it) == own(&storable(stack))))
    }
}

impl Store {
    pub async fn waivers(&self, repository: i64, number: i64) -> Result<Vec<Waiver>> {
        let sql = "SELECT * FROM waivers WHERE repository_id = $1 AND pull_number = $2";
        Ok(sqlx::query_as(sql).bind(repository).bind(number).fetch_all(&self.pool).await?)
    }

    /// Records the waivers, and asks for a new review.
    pub async fn waive(
        &self,
        installation: i64,
        (repository, number): (i64, i64),
        findings: &[&Finding],
        login: &str,
        reason: &str,
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        // A repeated request changes nothing, so the first acceptance stays on record.
        let sql =
            "INSERT INTO waivers AS it (repository_id, pull_number, fingerprint, login, reason, severity, consumers)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)
                   ON CONFLICT (repository_id, pull_number, fingerprint) DO UPDATE
                       SET login = $4, reason = $5, severity = $6, consumers = $7, created_at = now()
                       WHERE (it.severity, it.consumers) <> ($6, $7)";
        for finding in findings {
            let query = sqlx::query(sql).bind(repository).bind(number).bind(&finding.fingerprint).bind(login);
            let query = query.bind(storable(reason)).bind(finding.severity.name());
            query.bind(column(&finding.consumers, |stack| storable(stack))).execute(&mut *transaction).await?;
        }
        self.enqueue_reviews(&mut transaction, installation, &[(repository, number)]).await?;
        Ok(transaction.commit().await?)
    }

    /// True the first time that it is called with this key.
    pub async fn claim_reply(&self, repository: i64, number: i64, key: &str) -> Result<bool> {
        let query = sqlx::query("INSERT INTO replies VALUES ($1, $2, $3) ON CONFLICT DO NOTHING").bind(repository);
        Ok(query.bind(number).bind(key).execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn release_reply(&self, repository: i64, number: i64, key: &str) -> Result<()> {
        let sql = "DELETE FROM replies WHERE (repository_id, pull_number, key) = ($1, $2, $3)";
        sqlx::query(sql).bind(repository).bind(number).bind(key).execute(&self.pool).await?;
        Ok(())
    }
}
