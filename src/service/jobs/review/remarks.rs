//! What a verdict says beside its findings. The earlier stages give these as data, and `publish` has them worded.

use std::collections::BTreeSet;
use std::fmt;

use crate::analysis::files::COMMIT_FILE;
use crate::analysis::text::{quoted, series};
use crate::service::github::checks::environment_check_name;
use crate::service::ids::{CommitSha, PullNumber};
use crate::service::jobs::snapshot::NoTemplates;

const MOST_CARRIED: usize = 50;

/// Something that the reader should know about what was compared.
pub enum Remark {
    BuiltOnFormerTarget {
        former: String,
        present: String,
    },
    CommitFileIgnored {
        branch: String,
    },
    NoSharedHistory {
        branch: String,
    },
    BaseLacksTemplates {
        branch: String,
        sha: CommitSha,
        cause: NoTemplates,
        stand_in: Option<CommitSha>,
    },
    BaseLacksArtifacts(BTreeSet<String>),
    /// The base has each of these artifacts from that earlier commit.
    CarriedOver(Vec<(String, CommitSha)>),
    SeveralPossibleBases(Vec<CommitSha>),
    /// The base is what was built for this pull request, whose branch is the target.
    BaseIsBuildOf(PullNumber),
    /// The base of a stacked pull request holds one commit of the trunk, and its head another.
    TrunkMoved {
        branch: String,
        from: CommitSha,
        to: CommitSha,
    },
    /// These names have findings, and have lost an importer or a reader on the target branch since the base.
    ReleasedOnTarget(BTreeSet<String>),
    /// The errors with these subjects arise only together with what the target has changed since the build.
    FailsAtMerge(BTreeSet<String>),
    /// Both the head and the target have edited nests of these templates, in ways that only a build can put together.
    NestsUnjudged(BTreeSet<String>),
    PlacedAsBefore,
    PrivateNamesUnchecked,
    EarlierErrors,
    /// The runs of some workflow may be another pull request's, so its artifacts were left out.
    UnattributedRuns,
    UnfinishedUpload {
        workflow: String,
    },
    SiblingIsWorse(PullNumber),
    /// The commit that this environment runs is known, and could not be compared with.
    EnvironmentUnchecked(String),
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltOnFormerTarget { former, present } => write!(
                f,
                "The templates were built while this pull request targeted {}. Push a commit to have them built on {}.",
                quoted(former),
                quoted(present)
            ),
            Self::CommitFileIgnored { branch } => {
                let (file, branch) = (quoted(COMMIT_FILE), quoted(branch));
                write!(f, "{file} names no merge of this head into {branch}, so it was ignored.")
            }
            Self::NoSharedHistory { branch } => write!(f, "This commit shares no history with {}.", quoted(branch)),
            Self::BaseLacksTemplates { branch, sha, cause, stand_in } => {
                let cause = match cause {
                    NoTemplates::NoRun => "no workflow ran for its push".to_owned(),
                    NoTemplates::NoneUploaded => "its workflow runs uploaded none".to_owned(),
                    NoTemplates::NoneInArtifacts => "its artifacts hold none, so check the upload's `path`".to_owned(),
                    NoTemplates::Unreadable { fault } => format!("its artifact cannot be read ({})", quoted(fault)),
                };
                write!(f, "{} at {} has no templates: {cause}.", quoted(branch), quoted(sha.short()))?;
                match stand_in {
                    Some(sha) => write!(f, " Its nearest ancestor that has some, {}, stands in.", quoted(sha.short())),
                    None => Ok(()),
                }
            }
            Self::BaseLacksArtifacts(names) => {
                write!(f, "The base lacks an artifact {}, so stacks that are only there count as new.", series(names))
            }
            Self::CarriedOver(artifacts) => {
                let dated =
                    |(name, sha): &(String, CommitSha)| format!("{} from {}", quoted(name), quoted(sha.short()));
                let mut listed: Vec<_> = artifacts.iter().take(MOST_CARRIED).map(dated).collect();
                listed.extend(
                    (artifacts.len() > MOST_CARRIED).then(|| format!("{} more", artifacts.len() - MOST_CARRIED)),
                );
                write!(
                    f,
                    "The base carries over what its own runs did not upload: {}. If such an artifact's stacks are deleted, \
                     exclude its name under `artifacts` in the config.",
                    listed.join(", ")
                )
            }
            Self::SeveralPossibleBases(commits) => write!(
                f,
                "The build may have been on any of {}, so the check fails only if the head fails against each. \
                 A `stackseam-commit` file in the artifact removes this doubt.",
                series(commits.iter().map(CommitSha::short))
            ),
            Self::BaseIsBuildOf(number) => {
                let pull = quoted(format!("#{number}"));
                write!(f, "The target is the branch of pull request {pull}, so the base is what was built for that.")
            }
            Self::TrunkMoved { branch, from, to } => write!(
                f,
                "The base holds {} at {}, and the head may hold it at {}. What that difference gives by itself is left out, \
                 and so is the plan. Rebase the stack of pull requests to get both.",
                quoted(branch),
                quoted(from.short()),
                quoted(to.short())
            ),
            Self::ReleasedOnTarget(names) => write!(
                f,
                "Since this build, a stack on the target branch has let go of {}. Update this branch to have that counted.",
                series(names)
            ),
            Self::FailsAtMerge(subjects) => write!(
                f,
                "Since this build, the target branch has changed a parent or a nested stack of what this pull request \
                 changes. The errors about {} arise when the two are merged. Update this branch, and mend them there.",
                series(subjects)
            ),
            Self::NestsUnjudged(templates) => write!(
                f,
                "Since this build, the target branch has edited a file that this pull request edits too. So whether {} \
                 still fit together after the merge is unchecked. Update this branch to have that judged.",
                series(templates)
            ),
            Self::PlacedAsBefore => f.write_str(
                "The head's config describes the stacks differently, which by itself deploys nothing. These \
                 findings hold if the stacks are deployed where the base's config has them. If they truly move, waive \
                 the errors.",
            ),
            Self::PrivateNamesUnchecked => f.write_str(
                "This pull request comes from a fork, so names that the base lacks were not looked up in private \
                 repositories.",
            ),
            Self::EarlierErrors => {
                f.write_str("An earlier review of this commit found errors, so the check still fails.")
            }
            Self::UnattributedRuns => f.write_str(
                "This branch has pull requests to several targets, and nothing shows which `pull_request` run built \
                 this one. Write `git rev-parse HEAD` to a file `stackseam-commit` in the artifact, or run the \
                 workflow on `push` too.",
            ),
            Self::UnfinishedUpload { workflow } => write!(
                f,
                "The run of {} did not get to upload all its artifacts, so some stacks were not reviewed.",
                quoted(workflow)
            ),
            Self::EnvironmentUnchecked(name) => write!(
                f,
                "Whether this can be deployed to {} is unchecked, since the templates that run there cannot be read. The \
                 check {} on the target branch has the cause.",
                quoted(name),
                quoted(environment_check_name(name))
            ),
            Self::SiblingIsWorse(number) => {
                let pull = quoted(format!("#{number}"));
                write!(f, "This commit is also the head of pull request {pull}, and GitHub shows one check for both.")
            }
        }
    }
}
