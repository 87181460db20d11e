//! The stored form of what kept a review from comparing anything. A variant or a field may be added, but none is ever
//! renamed, retyped or dropped.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum StoredObstacle {
    /// The head's runs uploaded no templates.
    NoArtifacts,
    /// A file cannot be read at `line`. `lines` are those around it, and start at `first_line`.
    Unreadable { file: String, line: usize, first_line: usize, lines: Vec<String> },
    /// The review's remarks say all that there is to say. A newer release's variant reads as this too.
    #[serde(other)]
    Other,
}
