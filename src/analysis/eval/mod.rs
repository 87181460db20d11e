//! Evaluates templates as far as they can be without a deploy, and lists what each stack offers and takes.

mod conditions;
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

pub use functions::{Piece, pieces};
pub use logic::Logic;
pub use nesting::{Child, Nesting, Passed, nested_paths};
pub use parameter::{Member, ParameterType};
pub use scope::{Fuel, Scope};
pub use stack::{Output, Stack, dependencies};
pub use survey::{Holder, Import, Mismatch, Seat};
pub use value::{LOOKUP, STACK_OUTPUT, STORED, Symbol, UNSETTLED, Value};
