//! How sure a review is that a deploy fails.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// It is worth knowing.
    Note,
    /// The deploy fails if something unseen is true.
    Warning,
    /// The deploy fails, on the evidence at hand.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}
