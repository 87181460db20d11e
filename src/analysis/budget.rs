//! Bounds on work. They count steps and not time, so equal input gives an equal answer on any machine.

use std::cell::Cell;

use super::limits;

/// A kind of work, and what its message says once there has been too much of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Work {
    #[error("loops, nested stacks and values expand to more than {}", limits::mebibytes(limits::EVALUATION as u64))]
    Evaluation,
    #[error("following the links between its stacks takes more than {} steps", limits::LINK_STEPS)]
    Links,
    #[error("matching names with unknown parts takes more than {} steps", limits::NAME_MATCHES)]
    NameMatches,
    #[error("it compares more than {} pairs of values", limits::COMPARISONS)]
    Comparisons,
    #[error("its patterns take more than {} matches", limits::PATTERN_WORK)]
    Patterns,
    #[error("it has more than {} findings", limits::FINDINGS)]
    Findings,
    #[error("its config and deploy tools' files pass more than {} parameter values", limits::ARGUMENTS)]
    Arguments,
    #[error("its stacks are declared to wait for each other more than {} times", limits::DEPENDENCIES)]
    Dependencies,
}

impl Work {
    fn limit(self) -> usize {
        match self {
            Self::Evaluation => limits::EVALUATION,
            Self::Links => limits::LINK_STEPS,
            Self::NameMatches => limits::NAME_MATCHES,
            Self::Comparisons => limits::COMPARISONS,
            Self::Patterns => limits::PATTERN_WORK,
            Self::Findings => limits::FINDINGS,
            Self::Arguments => limits::ARGUMENTS,
            Self::Dependencies => limits::DEPENDENCIES,
        }
    }
}

/// A budget ran out. Whoever gets this either refuses the review or lists what it could not judge as unchecked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}, which is the limit")]
pub struct Exhausted(Work);

/// The result of work that draws on a budget.
pub type Budgeted<T> = Result<T, Exhausted>;

#[derive(Debug)]
pub struct Budget {
    work: Work,
    spent: Cell<usize>,
}

impl Budget {
    pub fn new(work: Work) -> Self {
        Self { work, spent: Cell::new(0) }
    }

    /// Once this has failed, it fails for any amount.
    #[inline]
    pub fn spend(&self, amount: usize) -> Budgeted<()> {
        self.spent.set(self.spent.get().saturating_add(amount));
        if self.is_exhausted() { Err(Exhausted(self.work)) } else { Ok(()) }
    }

    pub fn spent(&self) -> usize {
        self.spent.get()
    }

    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.spent.get() > self.work.limit()
    }
}

/// Iterator methods for tests that draw on a budget.
pub trait BudgetedIterator: Iterator + Sized {
    /// The items that pass the test.
    fn keep(self, mut test: impl FnMut(&Self::Item) -> Budgeted<bool>) -> Budgeted<Vec<Self::Item>> {
        self.filter_map(|item| test(&item).map(|passes| passes.then_some(item)).transpose()).collect()
    }

    /// The first item that passes the test.
    fn first_where(mut self, mut test: impl FnMut(&Self::Item) -> Budgeted<bool>) -> Budgeted<Option<Self::Item>> {
        self.find_map(|item| test(&item).map(|passes| passes.then_some(item)).transpose()).transpose()
    }

    /// Whether any item passes the test.
    fn has(self, test: impl FnMut(&Self::Item) -> Budgeted<bool>) -> Budgeted<bool> {
        Ok(self.first_where(test)?.is_some())
    }
}

impl<I: Iterator> BudgetedIterator for I {}
