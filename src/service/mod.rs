//! The GitHub App: webhooks become jobs in Postgres, and jobs become check runs and comments.
//!
//! `docs/service.md` follows a job through these modules.

mod address;
pub mod amend;
mod app;
pub mod doctor;
mod github;
mod http;
mod ids;
mod job;
mod jobs;
mod memory;
mod metrics;
mod model;
mod postgres;
mod publish;
mod registration;
mod run;
mod secret;
mod serve;
mod settings;
mod shutdown;
mod store;

pub use serve::serve;
