//! Matches that rest on a file's name alone: a nested stack's template, and the template of a parameter file. Another
//! file may merely have that name, so a match must also fit, by the names of its parameters and outputs.

use std::collections::BTreeMap;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guess {
    /// The path of the parent template, or of the parameter file.
    pub caller: String,
    /// The logical id of the nested stack. It is empty for a parameter file.
    pub resource: String,
    pub template: String,
}

/// Which guesses hold.
pub type Rulings = BTreeMap<Guess, bool>;

/// How much the name says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// The URL ends with the file's path, and whoever deploys supplies its start.
    OpenUrl,
    /// The URL ends with the file's path, and is written out whole, as a vendor's is.
    FixedUrl,
    /// The URL has the file's name, in another folder. An upload may rename a folder, but the file may also be a copy.
    OtherFolder,
    ParameterFile,
}

#[derive(Debug, Clone, Copy)]
pub struct Evidence {
    pub basis: Basis,
    /// How many of the names that the caller passes or reads the template has.
    pub agreed: usize,
    /// How many it lacks.
    pub unknown: usize,
    /// How many required parameters are not passed.
    pub missing: usize,
}

impl Evidence {
    fn wrong(self) -> usize {
        self.unknown + self.missing
    }

    /// Whether the guess holds with nothing else to go by. The contradictions may then be the very fault to report.
    pub fn suffices(self) -> bool {
        match self.basis {
            Basis::OpenUrl | Basis::FixedUrl => self.unknown < 2 || self.unknown <= self.agreed,
            Basis::OtherFolder | Basis::ParameterFile => self.fits(),
        }
    }

    /// Whether the two were surely written for each other. One slip in a long list does not speak against that.
    fn fits(self) -> bool {
        match self.basis {
            Basis::OpenUrl => self.wrong() == 0 || self.wrong() < self.agreed || self.unknown == 0 && self.agreed > 0,
            Basis::FixedUrl => self.wrong() == 0 || 3 * self.wrong() < self.agreed,
            Basis::OtherFolder => self.unknown == 0 && 3 * self.missing < self.agreed,
            Basis::ParameterFile => self.agreed > 0 && self.unknown <= self.agreed,
        }
    }

    /// Whether the head's guess holds on both sides. `had_other_use` says that the base has the file, as a root or
    /// under another parent.
    pub(super) fn holds_given(self, base: Option<Self>, had_other_use: bool) -> bool {
        match base {
            Some(base) => base.fits() || self.wrong() == 0 && self.agreed > 0,
            None if had_other_use => self.fits() || self.basis == Basis::OpenUrl && self.unknown <= self.agreed,
            None => self.suffices(),
        }
    }
}
