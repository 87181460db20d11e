//! What a deploy does: which resources it creates, updates, replaces, retains and deletes, and when. The names that it
//! needs, the data that it loses and the values that it changes all follow from that.

mod attachments;
mod change;
mod claims;
mod clashes;
mod comparer;
mod data;
mod exports;
mod fate;
mod model;
mod origin;
mod plain_text;
mod replacement;
mod resource;
mod sam_properties;
mod serverless;
mod substitutes;
mod successors;
mod unlocked;
mod users;
mod values;

pub use change::{Certainty, Change};
pub use claims::Claim;
pub use clashes::{Clash, Hold};
pub use comparer::Comparer;
pub use data::{Loss, LossKind};
pub use exports::MOST_ADDED;
pub use fate::{Fate, Policy, StackFate, is_hidden, stack_fate};
pub use model::Deploy;
pub use resource::{Resource, ResourceKey};
pub use successors::{Likeness, Successor};
