//! How values go into columns and come out of them.

use crate::analysis::outside::LinkKind;
use crate::analysis::report::Severity;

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
