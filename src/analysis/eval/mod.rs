//! Evaluates templates as far as they can be without a deploy, and lists what each stack offers and takes.

mod bind;
mod conditions;
mod dependencies;
mod evaluate;
mod expression;
mod failure;
mod foreach;
mod functions;
mod logic;
pub mod names;
mod nesting;
mod parameter;
mod scope;
mod stack;
mod survey;
mod value;

pub use dependencies::dependencies;
pub use evaluate::evaluate;
pub use expression::Evaluator;
pub use logic::Logic;
pub use nesting::nested_paths;
pub use parameter::{Member, ParameterType};
pub use stack::{Child, Nesting, Output, Passed, Stack};
pub use survey::{Entry, ImportCall, Mismatch, Position};
pub use value::{LOOKUP, STACK_OUTPUT, STORED, Symbol, Value};
