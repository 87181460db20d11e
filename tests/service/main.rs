//! The App's stories: the real binary and its private Postgres, against a fake GitHub that keeps state.

#![cfg(feature = "service")]

mod bases;
mod fake;
mod faults;
mod lifecycle;
mod operating;
mod organization;
mod reviews;
mod server;
mod templates;
mod waivers;
mod world;
