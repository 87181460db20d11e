//! The App itself: its installations, their repositories, and the log of webhook deliveries.

use axum::http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::optional;
use super::{Client, GitHub, Result};
use crate::service::model::{Repository, Time};

/// Deliveries read in one pass, newest first.
const MOST_DELIVERIES: usize = 100_000;

#[derive(Debug, Deserialize)]
pub struct Installation {
    pub id: i64,
}

#[derive(Debug, Deserialize)]
pub struct Delivery {
    pub id: i64,
    /// The same for every attempt.
    pub guid: String,
    pub delivered_at: Time,
    pub status_code: i32,
}

impl GitHub {
    /// The name under which the App comments.
    pub async fn login(&self) -> Result<&str> {
        #[derive(Deserialize)]
        struct Registration {
            slug: String,
        }
        let fetch = || async { self.app.get("/app").await.map(|it: Registration| format!("{}[bot]", it.slug)) };
        self.login.get_or_try_init(fetch).await.map(String::as_str)
    }

    pub async fn installations(&self) -> Result<Vec<Installation>> {
        self.app.list("/app/installations").await
    }

    /// Newest first.
    pub async fn deliveries_since(&self, since: Time) -> Result<Vec<Delivery>> {
        let more =
            |all: &[Delivery]| all.len() < MOST_DELIVERIES && all.last().is_some_and(|it| it.delivered_at >= since);
        let mut deliveries = self.app.pages("/app/hook/deliveries", |page: Vec<Delivery>| page, more).await?;
        deliveries.retain(|it| it.delivered_at >= since);
        Ok(deliveries)
    }

    /// Does nothing for a delivery that GitHub no longer has.
    pub async fn redeliver(&self, id: i64) -> Result<()> {
        let route = format!("/app/hook/deliveries/{id}/attempts");
        optional(self.app.write::<IgnoredAny>(Method::POST, &route, &json!({})).await, &[400, 404, 422]).map(drop)
    }
}

impl Client {
    pub async fn repositories(&self) -> Result<Vec<Repository>> {
        #[derive(Deserialize)]
        struct Page {
            repositories: Vec<Repository>,
        }
        self.pages("/installation/repositories", |page: Page| page.repositories, |_| true).await
    }
}
