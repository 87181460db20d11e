//! Matches that rest on a file's name alone: a nested stack's template, and the template of a parameter file. Another
//! file may merely have that name, so a match must also fit, by the names of its parameters and outputs.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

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
    OtherFolder {
        is_fixed: bool,
    },
    ParameterFile,
}

/// That the URLs with one start lead into one folder. The start and the folder are what is left of a URL and of a file's
/// path without their common end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Placement(u64);

impl Placement {
    pub(super) fn new(url_start: &str, folder: &str) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one((url_start, folder)))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Evidence {
    pub basis: Basis,
    /// A parameter file has none.
    pub placement: Option<Placement>,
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
            Basis::OpenUrl => self.unknown < 2 || self.unknown <= self.agreed,
            Basis::FixedUrl => self.unknown <= self.agreed,
            Basis::OtherFolder { .. } | Basis::ParameterFile => self.fits(),
        }
    }

    /// Whether the two were surely written for each other. One slip in a long list does not speak against that.
    pub(super) fn fits(self) -> bool {
        match self.basis {
            Basis::OpenUrl => self.wrong() == 0 || self.wrong() < self.agreed || self.unknown == 0 && self.agreed > 0,
            Basis::FixedUrl => self.wrong() == 0 || 3 * self.wrong() < self.agreed,
            // A vendor's template may well share one name, such as `Env`, with its namesake.
            Basis::OtherFolder { is_fixed: true } if self.agreed < 2 => false,
            Basis::OtherFolder { .. } => self.unknown == 0 && 3 * self.missing < self.agreed,
            Basis::ParameterFile => self.agreed > 0 && self.unknown <= self.agreed,
        }
    }

    /// Whether names agree, and nothing contradicts.
    pub(super) fn is_exact(self) -> bool {
        self.wrong() == 0 && self.agreed > 0
    }
}
