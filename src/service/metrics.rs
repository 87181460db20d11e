//! What `/metrics` shows. `docs/operating.md` explains each series.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::ids::InstallationId;
use super::model::Conclusion;

type Labelled<M, const N: usize> = Family<[(&'static str, String); N], M>;

pub struct Metrics {
    registry: Registry,
    webhooks: Labelled<Counter, 1>,
    jobs: Labelled<Counter, 2>,
    reviews: Labelled<Counter, 1>,
    review_seconds: Histogram,
    requests: Labelled<Counter, 1>,
    quota: Labelled<Gauge, 1>,
    queue_jobs: Gauge,
    queue_age: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("stackseam"),
            webhooks: Family::default(),
            jobs: Family::default(),
            reviews: Family::default(),
            review_seconds: Histogram::new(exponential_buckets(0.05, 2.0, 14)),
            requests: Family::default(),
            quota: Family::default(),
            queue_jobs: Gauge::default(),
            queue_age: Gauge::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("webhooks", "Webhooks received", metrics.webhooks.clone());
        registry.register("jobs", "Jobs run", metrics.jobs.clone());
        registry.register("reviews", "Verdicts published", metrics.reviews.clone());
        registry.register("review_seconds", "Time from a job's start to its verdict", metrics.review_seconds.clone());
        registry.register("github_requests", "Requests to GitHub", metrics.requests.clone());
        registry.register("github_quota_remaining", "Requests left in this hour", metrics.quota.clone());
        registry.register("queue_jobs", "Jobs that are due and not yet running", metrics.queue_jobs.clone());
        registry.register("queue_age_seconds", "How long the oldest of them has waited", metrics.queue_age.clone());
        metrics
    }

    pub fn webhook(&self, outcome: &str) {
        self.webhooks.get_or_create(&[("outcome", outcome.to_owned())]).inc();
    }

    pub fn job(&self, kind: &str, outcome: &str) {
        self.jobs.get_or_create(&[("kind", kind.to_owned()), ("outcome", outcome.to_owned())]).inc();
    }

    pub fn review(&self, conclusion: Conclusion, took: std::time::Duration) {
        self.reviews.get_or_create(&[("conclusion", conclusion.name().to_owned())]).inc();
        self.review_seconds.observe(took.as_secs_f64());
    }

    pub fn request(&self, status: &str) {
        self.requests.get_or_create(&[("status", status.to_owned())]).inc();
    }

    pub fn quota(&self, installation: InstallationId, remaining: i64) {
        self.quota.get_or_create(&[("installation", installation.to_string())]).set(remaining);
    }

    pub fn encode(&self, queue_jobs: i64, queue_age: i64) -> Result<String, std::fmt::Error> {
        self.queue_jobs.set(queue_jobs);
        self.queue_age.set(queue_age);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
