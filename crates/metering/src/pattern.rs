//! Regular expressions whose matching spends from the running budget.
//!
//! No library can be stopped within a search, or says what one cost: fancy-regex counts only its backtracks, and not
//! the searches between them. So libraries parse a pattern and build its automata, and this module steps through them.

mod automaton;
mod backtracking;
mod program;
mod syntax;

use self::automaton::Automaton;
use self::backtracking::{Backtracker, Position};
use self::program::Program;
use crate::{LEFT, spend};

/// A longer text can leave more choices open than the backtracker keeps.
const LONG_BYTES: usize = 64 * 1024;

pub struct Pattern {
    /// It matches if any of them does.
    branches: Vec<Matcher>,
}

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("{}", .0.to_string().lines().next_back().unwrap_or_default().replace("error: ", ""))]
    Syntax(#[from] Box<regex_syntax::Error>),
    #[error(transparent)]
    ExtendedSyntax(#[from] Box<fancy_regex::Error>),
    #[error("it uses a construct that is not supported")]
    Unsupported,
    #[error("it is too large once it is compiled")]
    TooLarge,
}

/// A pattern, or a part of one that is searched for on its own.
enum Matcher {
    /// With a program if it has word boundaries, which an automaton can tell only in ASCII.
    Automaton(Box<Automaton>, Option<Program>),
    Program(Program),
}

impl Pattern {
    /// In the syntax of the `regex` crate. `max_bytes` limits its compiled form.
    pub fn new(pattern: &str, max_bytes: usize) -> Result<Self, PatternError> {
        Ok(Self { branches: vec![syntax::regular(pattern, max_bytes)?] })
    }

    /// In the syntax of `fancy-regex`, which adds lookarounds, backreferences and atomic groups.
    pub fn extended(pattern: &str, max_bytes: usize) -> Result<Self, PatternError> {
        Ok(Self { branches: syntax::extended(pattern, max_bytes)? })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.branches.iter().any(|branch| Backtracker::new(text).search(branch))
    }

    /// Spends what fancy-regex would take on `text`, for a library that matches with that itself.
    pub fn spend_for_library(&self, text: &str) {
        /// Its steps are slower than these.
        const FACTOR: usize = 3;
        let before = LEFT.get();
        for branch in &self.branches {
            let backtracker = Backtracker::new(text);
            match branch {
                Matcher::Automaton(..) => backtracker.search(branch),
                Matcher::Program(_) => backtracker.repeating_work().search(branch),
            };
        }
        spend((before - LEFT.get()) * FACTOR);
    }
}

impl Matcher {
    /// Whether it matches at `from`, or unless `is_anchored` after it. Only a program tells where the match ends.
    fn find(&self, backtracker: &mut Backtracker<'_>, from: Position, is_anchored: bool) -> Option<Position> {
        let program = match self {
            Self::Automaton(automaton, program) => {
                let (text, is_long) = (backtracker.text, !is_anchored && backtracker.text.len() > LONG_BYTES);
                let simulated = || is_long.then(|| automaton.simulate(text, from.at)).flatten();
                match automaton.is_match(text, from.at, is_anchored).or_else(simulated) {
                    Some(is_match) => return is_match.then_some(from),
                    None => program.as_ref().unwrap_or_else(|| crate::exhaust()),
                }
            }
            Self::Program(program) => program,
        };
        backtracker.run(program, from, is_anchored)
    }
}

#[cfg(test)]
mod tests;
