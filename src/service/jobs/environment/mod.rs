//! Judges commits against what each environment of the config runs.
//!
//! - `running` learns an environment's commit from its `deployments`, and finds that commit's `templates`: those that it
//!   `uploaded`, or a `stand_in`.
//! - `judge` compares any two builds as a deploy to the environment. `route` has `search` choose among the `builds` between.
//! - `verdict` words the outcome, for a commit's `check` and for the `gate`.

mod builds;
mod check;
mod deployments;
mod gate;
mod judge;
mod route;
mod running;
mod search;
mod stand_in;
mod templates;
mod unknown;
mod uploaded;
mod verdict;

pub use check::{announce, check};
pub use gate::{MOST_FAILURES, gate};
pub use judge::{Judge, errors};
pub use route::Trip;
pub use running::{ANY_ENVIRONMENT_LAGS, environment_moves};
