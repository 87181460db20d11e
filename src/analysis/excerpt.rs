//! A few lines of a file, for showing a finding's location or where a parser stopped.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Excerpt {
    pub first_line: usize,
    /// These are as the file has them, but for long ones, which are cut. They may hold any character.
    pub lines: Vec<String>,
}
