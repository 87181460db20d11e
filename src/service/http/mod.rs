//! The web server: the webhook, the pages with their JSON, signing in, and the setup.

mod api;
mod auth;
mod cookie;
mod error;
mod events;
mod html;
mod pages;
mod router;
pub mod setup;
mod viewer;
mod webhook;

pub use router::router;
