//! Which stack takes from which, as a picture and as a table.

mod layout;
mod page;
mod picture;

pub use page::show;
