//! From the files of a side to its root stacks: what each is called, where it deploys, and after which others.

mod artifact;
mod assemble;
mod environment;
mod nested;
mod pairing;
mod readers;
mod root;
mod trace;

pub use assemble::assemble;
pub use environment::Environment;
pub use nested::nested_template;
pub use pairing::{Pairing, pair};
pub use root::{Assembly, Declared, Root, StackKey};
