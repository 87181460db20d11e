//! A cache of GitHub's answers that cannot change, such as a file at a commit. It saves quota.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{query, query_scalar};

use super::connection::Store;
use crate::service::ids::RepositoryId;

impl Store {
    /// Returns the stored answer to a question. If there is none that still parses, it awaits `ask` and stores that.
    pub async fn cached<T: Serialize + DeserializeOwned, E: Into<anyhow::Error>>(
        &self,
        repository: RepositoryId,
        question: &str,
        ask: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let stored = query_scalar!(
            r#"SELECT answer::text AS "answer!" FROM answers WHERE repository_id = $1 AND question = $2"#,
            repository.0,
            question
        )
        .fetch_optional(&self.pool)
        .await?;
        if let Some(answer) = stored.and_then(|text| serde_json::from_str(&text).ok()) {
            return Ok(answer);
        }
        let answer = ask.await.map_err(Into::into)?;
        query!(
            "INSERT INTO answers (repository_id, question, answer) VALUES ($1, $2, $3::text::json) ON CONFLICT DO NOTHING",
            repository.0,
            question,
            serde_json::to_string(&answer)?
        )
        .execute(&self.pool)
        .await?;
        Ok(answer)
    }
}
