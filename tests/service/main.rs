//! The App's stories: the real binary and its private Postgres, against a fake GitHub that keeps state.

#![cfg(feature = "service")]

mod access;
mod appearance;
mod bases;
mod browser;
mod deploying;
mod deployments;
mod derived;
mod environments;
mod estates;
mod fake;
mod faults;
mod gate;
mod head_config;
mod lifecycle;
mod memory;
mod nests;
mod network;
mod operating;
mod organization;
mod pages;
mod payloads;
mod reruns;
mod retiring;
mod reviews;
mod routes;
mod scale;
mod server;
mod setup;
mod templates;
mod test_merges;
mod unlocked;
mod upgrade;
mod waivers;
mod watching;
mod workflows;
mod world;
