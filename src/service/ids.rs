//! A type for each kind of id, so that the compiler refuses one in another's place.
//!
//! Each is a bare number or string in JSON and in Postgres. `sqlx.toml` says which columns hold which.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, sqlx::Type)]
        #[serde(transparent)]
        #[sqlx(transparent)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, ParseIntError> {
                text.parse().map(Self)
            }
        }
    )*};
}

ids! {
    InstallationId,
    RepositoryId,
    /// It is unique only within a repository.
    PullNumber,
    /// A workflow run keeps its id when it is re-run.
    RunId,
    ArtifactId,
    CheckRunId,
    DeploymentId,
    /// Each status of a deployment has its own.
    StatusId,
    /// GitHub gives it to a comment, or to a pull request review that holds comments.
    PostId,
    /// Each attempt to deliver a webhook has its own.
    DeliveryId,
    /// Postgres gives it to one of the App's verdicts.
    ReviewId,
    /// Postgres gives it to the stored templates of a commit.
    SnapshotId,
    /// The queue gives it to a job.
    JobId,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, sqlx::Type)]
#[serde(transparent)]
#[sqlx(transparent)]
pub struct CommitSha(String);

impl CommitSha {
    pub fn new(sha: &str) -> Self {
        Self(sha.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the first seven characters, which is how GitHub shows a commit.
    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }

    /// GitHub logs the deletion of a branch as a push of a commit whose digits are all zero.
    pub fn is_null(&self) -> bool {
        self.0.bytes().all(|digit| digit == b'0')
    }
}

impl fmt::Display for CommitSha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
