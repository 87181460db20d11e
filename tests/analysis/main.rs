//! The analysis through the real binary, on templates that each test writes.

mod bad_input;
mod cdk;
mod change;
mod config;
mod evaluation;
mod exports;
mod imports;
mod layers;
mod limits;
mod parameters;
mod properties;
#[cfg(target_os = "linux")]
mod recursion;
mod types;
mod values;
