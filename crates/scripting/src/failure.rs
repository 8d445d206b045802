//! The ways in which a script ends without a value.

use serde::{Deserialize, Serialize};

#[derive(Debug)]
pub enum Failure {
    /// Its code is not JavaScript, so none of it ran.
    Malformed(Thrown),
    Threw(Thrown),
    Exceeded(Bound),
    /// The engine ended, or broke the rules of the wire.
    Crashed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Thrown {
    pub message: String,
    /// Counted from 1, in the code as it was given.
    pub line: Option<usize>,
    /// The id of the call whose failure this is.
    pub call: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Cpu,
    Time,
    Memory,
    /// Its caller's part of the memory for all scripts.
    Share,
    Calls,
    Output,
}

impl Failure {
    /// One word, for metrics and for programs.
    pub fn cause(&self) -> &'static str {
        match self {
            Self::Malformed(_) => "syntax",
            Self::Threw(_) => "error",
            Self::Exceeded(Bound::Cpu) => "cpu",
            Self::Exceeded(Bound::Time) => "timeout",
            Self::Exceeded(Bound::Memory | Bound::Share) => "memory",
            Self::Exceeded(Bound::Calls) => "calls",
            Self::Exceeded(Bound::Output) => "output",
            Self::Crashed => "crash",
        }
    }

    /// It quotes nothing that the script wrote.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Malformed(_) => "the script has a syntax error",
            Self::Threw(_) => "the script threw an error",
            Self::Exceeded(Bound::Cpu) => "the script used more than `scripts.cpu`",
            Self::Exceeded(Bound::Time) => "the script ran out of time",
            Self::Exceeded(Bound::Memory) => "the script used more than `scripts.memory`",
            Self::Exceeded(Bound::Share) => "memory for scripts ran short, and its caller had the most",
            Self::Exceeded(Bound::Calls) => "the script made more than `scripts.calls`",
            Self::Exceeded(Bound::Output) => "the script returned more than `scripts.output_bytes`",
            Self::Crashed => "the script's engine crashed",
        }
    }

    pub fn thrown(&self) -> Option<&Thrown> {
        if let Self::Malformed(thrown) | Self::Threw(thrown) = self { Some(thrown) } else { None }
    }
}

impl std::fmt::Display for Thrown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))?;
        f.write_str(&self.message)
    }
}
