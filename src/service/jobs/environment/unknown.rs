//! Why a deploy to an environment cannot be judged.

use std::fmt;

use crate::analysis::text::{quoted, series};
use crate::service::ids::CommitSha;

pub enum Unknown {
    NoPermission,
    NeverDeployed { branches: Vec<String> },
    InDoubt(CommitSha),
    NoTemplates(CommitSha, Missing),
}

/// Why a commit's templates cannot be had.
pub enum Missing {
    Building,
    NotUploaded,
    Skipped,
    Unreadable { fault: String },
    NeverBuilt { branch: String },
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPermission => f.write_str(
                "The App may not read this repository's deployments. `stackseam doctor` says how to grant that.",
            ),
            Self::NeverDeployed { branches } if branches.is_empty() => {
                f.write_str("No branch that has been built matches the environment's `branches` in the config.")
            }
            Self::NeverDeployed { branches } => write!(
                f,
                "GitHub knows of no successful deployment of a commit of {} to this environment. A job that names it \
                 under `environment` records one.",
                series(branches)
            ),
            Self::InDoubt(sha) => write!(
                f,
                "The last deployment, of {}, is inactive, and GitHub does not tell that it still runs. The next one \
                 settles this.",
                quoted(sha.short())
            ),
            Self::NoTemplates(sha, missing) => {
                write!(f, "The environment runs {}, whose templates are unknown: {missing}.", quoted(sha.short()))
            }
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Building => f.write_str("they are still being built"),
            Self::NotUploaded => f.write_str("the run that builds them did not get to upload any"),
            Self::Skipped => f.write_str("no run built them, and they may have changed since the last build"),
            Self::Unreadable { fault } => write!(f, "their artifact cannot be read ({})", quoted(fault)),
            Self::NeverBuilt { branch } => {
                write!(f, "GitHub has no run for a push to {} that uploaded them", quoted(branch))
            }
        }
    }
}
