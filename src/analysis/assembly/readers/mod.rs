//! A file for each way in which an artifact tells of its stacks. `assemble` calls them.
//!
//! A tool that lists its stacks with their templates, as CDK does, gets a reader that makes `Root`s. A tool that only
//! gives plain templates their names and values gets one that adds `Declaration`s to a `Reading`.

pub mod cdk;
pub mod declaration;
pub mod git_sync;
pub mod parameter_file;
pub mod plain;
pub mod samconfig;
pub mod sceptre;
