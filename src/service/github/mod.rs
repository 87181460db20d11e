//! Every call to GitHub. The types hold only the fields that the App reads.

pub mod actions;
mod api;
pub mod app;
pub mod checks;
mod client;
mod common;
mod connection;
pub mod deployments;
pub mod manifest;
pub mod pulls;
pub mod repos;
pub mod site;

pub use api::{GitHub, RepositoryApi};
pub use client::{Error, Result, is_not_found, is_status};
pub use common::{Identified, User, UserKind, escaped};
