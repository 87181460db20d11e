//! Sceptre's projects. Each `config/GROUP/NAME.yaml` is a stack, and inherits from the `config.yaml` of each folder
//! above it. Jinja and resolvers are not run, so what they give is unknown.

mod inheritance;
mod jinja;
mod project;
mod stack;

pub use project::read;
