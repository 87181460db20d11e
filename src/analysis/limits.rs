//! Bounds on what an artifact can make the analysis do. `docs/limits.md` states them for users.

const MIB: u64 = 1024 * 1024;

/// Size of one zip. Only its index and its templates are ever unpacked.
pub const ARCHIVE_BYTES: u64 = 4096 * MIB;
/// Size of a zip's list of files, which is held in memory.
pub const ARCHIVE_INDEX_BYTES: u64 = 96 * MIB;
/// Files in one zip or folder, assets included.
pub const ENTRIES: usize = 500_000;
/// Size of one template. CloudFormation's own limit is 1 MB.
pub const TEMPLATE_BYTES: u64 = 16 * MIB;
/// Size of a CDK manifest or metadata file, which holds a stack trace for every construct.
pub const MANIFEST_BYTES: u64 = 128 * MIB;
/// Text read from all the artifacts of one side.
pub const SIDE_BYTES: u64 = 256 * MIB;
/// Values in one template, once aliases or loops are expanded.
pub const TEMPLATE_NODES: usize = 1_000_000;
/// Values in all the templates of one side.
pub const SIDE_NODES: usize = 10_000_000;
/// How many of those a value in YAML counts as, since it takes longer to read.
pub const YAML_WEIGHT: usize = 6;
/// Entries in a CDK manifest: stacks, their assets, and stages.
pub const MANIFEST_ENTRIES: usize = 100_000;
/// Maps and lists inside each other. It bounds every recursion over a template.
pub const DEPTH: usize = 128;
/// Size of one evaluated value, roughly in bytes.
pub const VALUE_WEIGHT: usize = 256 * 1024;
/// Values inside each other, once parameters and nested outputs are put in. It bounds every recursion over a value.
pub const VALUE_DEPTH: usize = 128;
/// Evaluation work for one side, in the unit of `VALUE_WEIGHT`.
pub const EVALUATION: usize = 192 * 1024 * 1024;
/// Root stacks on one side.
pub const STACKS: usize = 10_000;
/// Stacks inside each other.
pub const NESTING_DEPTH: usize = 20;
/// Nested stacks under one root. CloudFormation handles 2,500 resources in one operation.
pub const NESTED_STACKS: usize = 2_500;
/// Steps into two values, and through imports to the values behind them, while one is compared with the other.
pub const COMPARISON_DEPTH: usize = 2 * VALUE_DEPTH;
/// Pairs of values compared in one review.
pub const COMPARISONS: usize = 20_000_000;
/// Work on names with unknown parts, on one side. Trying one against another costs 1, and more if they look alike.
pub const NAME_MATCHES: usize = 20_000_000;
/// Work on the links between stacks, on one side. Visiting an export, an import or a dependency costs 1.
pub const LINK_STEPS: usize = 60_000_000;
/// Imports that one plan gets out of the way.
pub const PLANNED_IMPORTS: usize = 5_000;
/// Findings that one review words. Past that, a report helps nobody.
pub const FINDINGS: usize = 20_000;
/// Length of an `AllowedPattern`, and of a value that is matched against one.
pub const PATTERN_BYTES: usize = 4_096;
/// Backtracking steps for one match against an `AllowedPattern`.
pub const PATTERN_STEPS: usize = 10_000;
/// Work on patterns for one side. A plain match costs 1, and compiling a pattern 50.
pub const PATTERN_WORK: usize = 30_000;
/// Size of a config file.
pub const CONFIG_BYTES: usize = 1024 * 1024;
/// Size of a deploy tool's file, such as a samconfig or a parameter file.
pub const TOOL_FILE_BYTES: u64 = MIB;
/// Pairs of root stacks of which one is declared to deploy before the other.
pub const DEPENDENCIES: usize = 1_000_000;
/// Parameter values that the config and the deploy tools' files of one side pass.
pub const ARGUMENTS: usize = 1_000_000;
/// Entries under the config's `ignore`, and under its `templates`.
pub const CONFIG_ENTRIES: usize = 1_000;
/// Entries under the config's `environments`. Each costs a few requests to GitHub at every push.
pub const ENVIRONMENTS: usize = 50;

/// A byte count as the docs and messages write it.
pub fn mebibytes(bytes: u64) -> String {
    format!("{} MiB", bytes / MIB)
}
