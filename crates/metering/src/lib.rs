//! Budgets for work whose cost a caller chooses.
//!
//! Work is counted in steps and not by a clock, so that a busy machine refuses no more than an idle one. A step is
//! about a nanosecond in a release build.
//!
//! Work that exhausts its budget is left by unwinding. That also stops a library that offers no way to be
//! interrupted, and no `not` or `||` around the place can turn the failure into a success.

mod pattern;
mod search;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use pattern::{Pattern, PatternError};
pub use search::{Outcome, Search};

const UNLIMITED: usize = usize::MAX;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(UNLIMITED) };
}

/// The steps that some pieces of work may still take between them.
pub struct Budget(usize);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("it takes more work than the limit")]
pub struct Exhausted;

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self(steps)
    }

    /// Within another budget, `work` spends from both. If the outer one ends first, it is the outer `run` that fails.
    /// What `work` changes may be left half done.
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> Result<T, Exhausted> {
        let outer = LEFT.get();
        let granted = self.0.min(outer);
        LEFT.set(granted);
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let spent = granted - LEFT.get();
        self.0 -= spent;
        LEFT.set(if outer == UNLIMITED { outer } else { outer - spent });
        match outcome {
            Ok(value) => Ok(value),
            Err(cause) if cause.is::<Exhausted>() && granted < outer => Err(Exhausted),
            Err(cause) => resume_unwind(cause),
        }
    }
}

/// Counts work against the budget that is running, if any, and does not return if that is exhausted.
#[inline]
pub fn spend(steps: usize) {
    match LEFT.get() {
        UNLIMITED => {}
        left if left >= steps => LEFT.set(left - steps),
        _ => exhaust(),
    }
}

/// Counts the parsing of `json`, in which many small values cost far more than a long string.
pub fn spend_on_json(json: &str) {
    const STEPS_PER_VALUE: usize = 60;
    if LEFT.get() != UNLIMITED {
        spend(json.len() * 2);
        spend(
            json.bytes().filter(|byte| matches!(byte, b',' | b':' | b'[' | b'{')).count() * STEPS_PER_VALUE,
        );
    }
}

#[cold]
fn exhaust() -> ! {
    if LEFT.get() != UNLIMITED {
        LEFT.set(0);
    }
    resume_unwind(Box::new(Exhausted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_stops_where_its_budget_ends() {
        let (mut budget, mut rounds) = (Budget::new(100), 0);
        assert_eq!(budget.run(|| spend(60)), Ok(()));
        let long = || {
            (0..1000).for_each(|_| {
                spend(10);
                rounds += 1;
            })
        };
        assert_eq!((budget.run(long), rounds), (Err(Exhausted), 4));
        assert_eq!(budget.run(|| spend(1)), Err(Exhausted));
        spend(usize::MAX);
    }

    #[test]
    fn the_budget_that_ends_first_is_the_one_that_fails() {
        let nested = |outer, inner| Budget::new(outer).run(|| Budget::new(inner).run(|| spend(50)));
        assert_eq!(nested(100, 60), Ok(Ok(())));
        assert_eq!(nested(100, 10), Ok(Err(Exhausted)));
        assert_eq!(nested(10, 100), Err(Exhausted));
        assert_eq!(nested(10, 10), Err(Exhausted));
        let twice = || [(); 2].map(|()| Budget::new(60).run(|| spend(50)));
        assert_eq!(Budget::new(90).run(twice), Err(Exhausted));
    }

    #[test]
    fn a_panic_is_not_taken_for_exhaustion() {
        assert!(catch_unwind(|| Budget::new(10).run(|| panic!("a fault"))).is_err());
        assert_eq!(LEFT.get(), UNLIMITED);
    }
}
