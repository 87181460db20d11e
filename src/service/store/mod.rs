//! All SQL. `migrations/` describes the tables, and `docs/service.md` how they hang together.
//!
//! The compiler checks each query against `.sqlx`. After changing one, run `scripts/sqlx-data`.

mod access;
mod answers;
pub mod artifacts;
pub mod checks;
pub mod columns;
mod connection;
pub mod contents;
mod deployments;
pub mod derived_artifacts;
mod drops;
pub mod environment_checks;
pub mod environments;
pub mod export_history;
pub mod exports;
pub mod failed_builds;
pub mod findings;
pub mod flows;
pub mod footprints;
mod health;
pub mod history;
pub mod index_version;
pub mod inventory;
pub mod links;
pub mod obstacle;
pub mod paging;
pub mod pulls;
pub mod queue;
pub mod registration;
mod report;
pub mod repositories;
pub mod reviews;
mod runs;
pub mod sessions;
pub mod siblings;
pub mod snapshots;
pub mod timeline;
mod upkeep;
mod usage;
pub mod waivers;

pub use connection::Store;
pub use health::OLDEST_POSTGRES;
