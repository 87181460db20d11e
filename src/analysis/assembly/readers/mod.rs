//! A file for each way in which an artifact tells of its stacks. `assemble` calls them.
//!
//! A tool that lists its stacks with their templates, as CDK does, gets a reader that makes `Root`s. A tool that only
//! gives plain templates their names and values gets one that makes `StackConfig`s for `declared`.

pub mod cdk;
pub mod declared;
pub mod plain;
