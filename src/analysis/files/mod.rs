//! The files of an artifact that a review needs. Assets are never read.
//!
//! Whatever holds files implements `NamedFiles`, and `Bundle::read` applies the same choice and limits to all of them.

mod archive;
mod bundle;
mod folder;
mod named;
mod open;
mod path;
pub mod tools;

pub use bundle::Bundle;
pub use open::open;
#[cfg(feature = "service")]
pub use open::open_file;
pub use path::{ASSEMBLY_MARK, MANIFEST, join_path, split_path, without_extension};
#[cfg(feature = "service")]
pub use path::{COMMIT_FILE, folder_before};
