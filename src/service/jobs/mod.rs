//! The work behind each job. A job only says where to look, so any of them may run twice, late or out of order.

mod baseline;
mod branch;
mod catch_up;
mod dispatch;
mod locate;
mod review;
mod scope;
mod sides;
mod signs;
mod snapshot;
mod survey;
mod timeline;
mod upkeep;
mod uploads;
mod waive;
mod worker;

pub use signs::suggests_templates;
pub use worker::{GRACE, work};
