//! The work behind each job. A job only says where to look, so any of them may run twice, late or out of order.

mod access;
mod audience;
mod backfill;
mod baseline;
mod branch;
mod carry_over;
mod catch_up;
mod dispatch;
mod download;
mod edits;
mod environment;
mod failed_builds;
mod language;
mod lending;
mod locate;
mod pair;
mod review;
mod runs;
mod scope;
mod sides;
mod signs;
mod snapshot;
mod survey;
mod timeline;
mod tree;
mod upkeep;
mod uploads;
mod waive;
mod worker;

pub use branch::START_DELAY;
pub use signs::{suggests_templates, tool_of};
pub use tree::WORKFLOWS;
pub use worker::{GRACE, work};
