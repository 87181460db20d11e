//! Every rule, described once. `stackseam explain`, SARIF and `docs/rules.md` are all made from these entries.
//!
//! An id is never dropped or reused. The prose is Markdown with nothing but code spans in it.

mod environments;
mod exports;
mod imports;
mod parameters;
mod resources;
mod rule;
mod sources;
mod unlocked;
mod values;

pub use environments::*;
pub use exports::*;
pub use imports::*;
pub use parameters::*;
pub use resources::*;
pub use rule::{Concern, Rule};
pub use unlocked::*;
pub use values::*;

pub static ALL: &[&Rule] = &[
    &EXPORT_RENAMED,
    &EXPORT_REMOVED,
    &EXPORT_VALUE_CHANGED,
    &EXPORT_MOVED,
    &EXPORT_DUPLICATE,
    &EXPORT_NAME_INVALID,
    &EXPORT_VALUE_INVALID,
    &EXPORT_UNUSED,
    &EXPORT_CLASH,
    &CROSS_REGION_EXPORT_CHANGED,
    &NAME_TAKEN,
    &NAME_BLOCKS_REPLACEMENT,
    &DATA_LOSS,
    &READER_STALE,
    &SSM_REMOVED,
    &SSM_UNORDERED,
    &SSM_TYPE,
    &IMPORT_UNRESOLVED,
    &IMPORT_INVALID,
    &IMPORT_ORDER,
    &IMPORT_CYCLE,
    &OUTPUT_MISSING,
    &OUTPUT_NOT_STRING,
    &QUOTA_EXCEEDED,
    &LIST_EXPECTED,
    &STRING_EXPECTED,
    &TEMPLATE_CIRCULAR,
    &NESTED_PARAMETER_NOT_STRING,
    &NESTED_PARAMETER_MISSING,
    &NESTED_PARAMETER_UNKNOWN,
    &NESTED_PARAMETER_COERCED,
    &PARAMETER_VALUE_INVALID,
    &PARAMETER_TYPE_INVALID,
    &PARAMETER_TYPE_CHANGED,
    &PARAMETER_NOW_REQUIRED,
    &PARAMETER_REMOVED,
    &PARAMETER_UNKNOWN,
    &ENVIRONMENT_BEHIND,
];

pub fn find(id: &str) -> Option<&'static Rule> {
    ALL.iter().copied().find(|rule| rule.id == id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_listed_once() {
        let files = [
            include_str!("environments.rs"),
            include_str!("exports.rs"),
            include_str!("imports.rs"),
            include_str!("parameters.rs"),
            include_str!("resources.rs"),
            include_str!("unlocked.rs"),
            include_str!("values.rs"),
        ];
        let names = files.iter().flat_map(|file| file.lines()).filter_map(|line| line.strip_prefix("pub static "));
        let mut declared: Vec<_> =
            names.map(|name| name.split(':').next().unwrap().to_lowercase().replace('_', "-")).collect();
        let mut listed: Vec<_> = ALL.iter().map(|rule| rule.id).collect();
        declared.sort();
        listed.sort();
        assert_eq!(declared, listed);
    }

    #[test]
    fn every_entry_has_a_source_and_only_placeholders_that_get_filled() {
        for rule in ALL {
            assert!(!rule.sources.is_empty(), "{}", rule.id);
            let known = ["{subject}", "{stack}", "{consumers}"];
            let rest = known
                .iter()
                .fold(rule.refusal.unwrap_or_default().to_owned(), |text, placeholder| text.replace(placeholder, ""));
            assert!(!rest.contains('{'), "{}", rule.id);
        }
    }
}
