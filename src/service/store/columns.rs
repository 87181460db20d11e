//! How values go into columns and come out of them.

use crate::analysis::outside::LinkKind;
use crate::analysis::report::Severity;
use crate::analysis::timeline::ExportChange;

/// Postgres refuses text with a NUL in it, which a template or a file's name may hold.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Collects one field of each row into an array, which a query turns back into rows with `unnest`.
///
/// The macros know only arrays of owned, non-null values, so any other is passed with `as _`.
pub(super) fn column<R, T>(rows: impl IntoIterator<Item = R>, field: impl Fn(R) -> T) -> Vec<T> {
    rows.into_iter().map(field).collect()
}

#[derive(Debug, Clone, Copy, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum StoredSeverity {
    Note,
    Warning,
    Error,
}

impl From<StoredSeverity> for Severity {
    fn from(stored: StoredSeverity) -> Self {
        match stored {
            StoredSeverity::Note => Self::Note,
            StoredSeverity::Warning => Self::Warning,
            StoredSeverity::Error => Self::Error,
        }
    }
}

#[derive(Debug, Clone, Copy, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum StoredLinkKind {
    Export,
    Import,
    Output,
    Read,
}

impl From<StoredLinkKind> for LinkKind {
    fn from(stored: StoredLinkKind) -> Self {
        match stored {
            StoredLinkKind::Export => Self::Export,
            StoredLinkKind::Import => Self::Import,
            StoredLinkKind::Output => Self::Output,
            StoredLinkKind::Read => Self::Read,
        }
    }
}

pub(super) fn link_kind_name(kind: LinkKind) -> &'static str {
    match kind {
        LinkKind::Export => "export",
        LinkKind::Import => "import",
        LinkKind::Output => "output",
        LinkKind::Read => "read",
    }
}

/// Each change with its name, and with the nearest of the four names that the previous release knows.
const EXPORT_CHANGES: [(ExportChange, &str, &str); 9] = [
    (ExportChange::Added, "added", "added"),
    (ExportChange::FirstSeen, "first_seen", "added"),
    (ExportChange::Renamed, "renamed", "renamed"),
    (ExportChange::Changed, "changed", "changed"),
    (ExportChange::Moved, "moved", "changed"),
    (ExportChange::Described, "described", "renamed"),
    (ExportChange::Removed, "removed", "removed"),
    (ExportChange::Doubted, "doubted", "removed"),
    (ExportChange::Restored, "restored", "added"),
];

/// Returns the values of `export_events.kind` and `export_events.change`. The first is also the JSON routes' word.
pub fn export_change_names(change: ExportChange) -> (&'static str, &'static str) {
    let (_, kind, nearest) = EXPORT_CHANGES.iter().find(|entry| entry.0 == change).expect("every change is listed");
    (kind, nearest)
}

/// A newer release may have written a kind that this one lacks.
pub(super) fn export_change(kind: Option<&str>, change: &str) -> ExportChange {
    let named = |name: &str| EXPORT_CHANGES.iter().find(|entry| entry.1 == name).map(|entry| entry.0);
    kind.and_then(named).or_else(|| named(change)).unwrap_or(ExportChange::Changed)
}
