//! Brings one check up to date, in three stages that `flow` runs in turn:
//!
//! 1. `resolve` finds which runs built the head and which commit they built it on. It reads no template, and may wait.
//! 2. `judge` gets the memory for the templates, has `compare` compare them, and settles any doubt about the base.
//!    `environments` then adds what the head would meet in an environment that lags.
//! 3. `publish` makes a verdict of the report, stores it, and writes the check and the comments.

mod at_merge;
mod attribution;
mod base;
mod candidate;
mod compare;
mod context;
mod drift;
mod environments;
mod flow;
mod head;
mod judge;
mod layers;
mod obstacle;
mod outside;
mod policy;
mod publish;
mod remarks;
mod resolve;
mod rivals;
mod stop;
mod tailor;

pub use flow::{abandon, review};
