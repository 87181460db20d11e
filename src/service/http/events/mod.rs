//! From a webhook to the jobs that it asks for.

mod deployments;
mod parse;
mod record;

pub use parse::parse;
pub use record::record;
