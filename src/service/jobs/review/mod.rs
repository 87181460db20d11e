//! Brings one check up to date, in three stages that `flow` runs in turn:
//!
//! 1. `resolve` finds which runs built the head and which bases it is compared with. It may have to wait for them.
//! 2. `compare` compares the one head with each named base. It has no side effects.
//! 3. `publish` makes one verdict of the comparisons, stores it, and writes the check and the comments.
//!
//! A new kind of base is a variant of `compare::BaseName`. `resolve` finds its snapshot, and `publish` says what its
//! findings mean for the verdict.

mod attribution;
mod base;
mod candidate;
mod compare;
mod context;
mod flow;
mod head;
mod outside;
mod publish;
mod remarks;
mod resolve;
mod tailor;

pub use flow::{abandon, review};
