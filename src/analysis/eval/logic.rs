//! Conditions that the known values leave undecided.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

/// A larger formula is known by its digest alone, which keeps a long chain of conditions cheap.
const LARGEST_FORMULA: usize = 64;
const MOST_ATOMS: usize = 7;
/// The rows of a truth table in which each atom is true: `…0101`, `…0011`, and so on.
const COLUMNS: [u128; MOST_ATOMS] = {
    let (mut columns, mut atom) = ([0; MOST_ATOMS], 0);
    while atom < MOST_ATOMS {
        columns[atom] = u128::MAX / ((1 << (1 << atom)) + 1);
        atom += 1;
    }
    columns
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Logic {
    Known(bool),
    Open(Arc<Formula>),
}

#[derive(Debug)]
pub struct Formula {
    digest: u64,
    size: usize,
    form: Form,
}

#[derive(Debug, Hash)]
enum Form {
    /// The operands are digests of values. If one of them is a literal, it is `right`.
    Equals {
        left: u64,
        right: u64,
        right_is_literal: bool,
    },
    Opaque(u64),
    Not(Logic),
    Both(Logic, Logic),
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Formula {}

impl Hash for Formula {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

impl Logic {
    pub const TRUE: Self = Self::Known(true);
    pub const FALSE: Self = Self::Known(false);

    fn open(form: Form, size: usize) -> Self {
        let digest = digest(&form);
        let (form, size) = if size > LARGEST_FORMULA { (Form::Opaque(digest), 1) } else { (form, size) };
        Self::Open(Arc::new(Formula { digest, size, form }))
    }

    /// An undecided condition, which equals only another that is made from the same `identity`.
    pub fn opaque(identity: impl Hash) -> Self {
        Self::open(Form::Opaque(digest(identity)), 1)
    }

    /// A `Fn::Equals` that the known values do not decide.
    pub(super) fn undecided_equality(left: impl Hash, right: impl Hash, right_is_literal: bool) -> Self {
        Self::open(Form::Equals { left: digest(left), right: digest(right), right_is_literal }, 1)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Known(true))
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Self::Known(false))
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Known(value) => Self::Known(!value),
            Self::Open(formula) => match &formula.form {
                Form::Not(inner) => inner.clone(),
                _ => Self::open(Form::Not(self.clone()), formula.size + 1),
            },
        }
    }

    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Known(false), _) | (_, Self::Known(false)) => Self::FALSE,
            (Self::Known(true), rest) | (rest, Self::Known(true)) => rest.clone(),
            (Self::Open(a), Self::Open(b)) if a == b => self.clone(),
            (Self::Open(a), Self::Open(b)) => Self::open(Form::Both(self.clone(), other.clone()), a.size + b.size + 1),
        }
    }

    pub fn or(&self, other: &Self) -> Self {
        self.negated().and(&other.negated()).negated()
    }

    /// Whether `other` is sure to hold when this does.
    pub fn implies(&self, other: &Self) -> bool {
        self == other || !self.and(&other.negated()).is_possible()
    }

    /// This is false only if no values of the parameters make the condition true.
    pub fn is_possible(&self) -> bool {
        let mut atoms = Vec::new();
        self.collect_atoms(&mut atoms);
        // One value cannot equal two different literals.
        let clash = |a: &Formula, b: &Formula| match (&a.form, &b.form) {
            (
                Form::Equals { left, right, right_is_literal: true },
                Form::Equals { left: other_left, right: other_right, right_is_literal: true },
            ) => left == other_left && right != other_right,
            _ => false,
        };
        if atoms.len() > MOST_ATOMS {
            return true;
        }
        let pairs = (0..atoms.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let impossible = pairs.filter(|(a, b)| clash(atoms[*a], atoms[*b])).map(|(a, b)| COLUMNS[a] & COLUMNS[b]);
        impossible.fold(self.truth_table(&atoms), |table, rows| table & !rows) != 0
    }

    fn collect_atoms<'a>(&'a self, atoms: &mut Vec<&'a Formula>) {
        let Self::Open(formula) = self else { return };
        match &formula.form {
            Form::Not(inner) => inner.collect_atoms(atoms),
            Form::Both(a, b) => [a, b].into_iter().for_each(|side| side.collect_atoms(atoms)),
            _ if atoms.contains(&&**formula) => {}
            _ => atoms.push(formula),
        }
    }

    /// A bit for each way in which the atoms can be true or false.
    fn truth_table(&self, atoms: &[&Formula]) -> u128 {
        match self {
            Self::Known(true) => u128::MAX,
            Self::Known(false) => 0,
            Self::Open(formula) => match &formula.form {
                Form::Not(inner) => !inner.truth_table(atoms),
                Form::Both(a, b) => a.truth_table(atoms) & b.truth_table(atoms),
                _ => atoms.iter().position(|atom| *atom == &**formula).map_or(0, |index| COLUMNS[index]),
            },
        }
    }
}
