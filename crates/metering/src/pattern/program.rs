//! What no automaton can match, as instructions for backtracking.

use std::sync::Arc;

use regex_automata::util::look::Look;
use regex_syntax::hir::ClassUnicode;

use super::{Matcher, PatternError};

pub(super) enum Node {
    Test(Test),
    Sequence(Vec<Node>),
    /// The first is preferred.
    Either(Vec<Node>),
    Repeat {
        body: Box<Node>,
        least: usize,
        most: Option<usize>,
        is_greedy: bool,
    },
}

#[derive(Clone)]
pub(super) enum Test {
    Character(Arc<ClassUnicode>),
    Look(Look),
    /// Notes the position in a slot. Group `n` has the slots `2n` and `2n + 1`.
    Save(usize),
    Backreference {
        group: usize,
        ignores_case: bool,
    },
    HasMatched {
        group: usize,
        expected: bool,
    },
    Around {
        body: Arc<Matcher>,
        expected: bool,
    },
    Atomic(Arc<Program>),
}

pub(super) enum Instruction {
    Match,
    /// With the instruction that follows if it holds.
    Test(Test, usize),
    /// Tries the first, and then the second.
    Split(usize, usize),
}

pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    pub start: usize,
    /// A lookbehind reads from right to left.
    pub is_backward: bool,
}

impl Program {
    /// `room` is the bytes that all programs of a pattern may still take.
    pub fn new(node: &Node, is_backward: bool, room: &mut usize) -> Result<Self, PatternError> {
        let mut program = Self { instructions: vec![Instruction::Match], start: 0, is_backward };
        program.start = program.add(node, 0, room)?;
        Ok(program)
    }

    pub fn matches_only_at_start(&self) -> bool {
        matches!(self.instructions[self.start], Instruction::Test(Test::Look(Look::Start), _))
    }

    /// Adds instructions that match `node` and go on to `next`, and gives the first of them.
    fn add(&mut self, node: &Node, next: usize, room: &mut usize) -> Result<usize, PatternError> {
        *room = room.checked_sub(size_of::<Instruction>()).ok_or(PatternError::TooLarge)?;
        match node {
            Node::Test(test) => Ok(self.push(Instruction::Test(test.clone(), next))),
            Node::Sequence(parts) if self.is_backward => {
                parts.iter().try_fold(next, |next, part| self.add(part, next, room))
            }
            Node::Sequence(parts) => parts.iter().try_rfold(next, |next, part| self.add(part, next, room)),
            Node::Either(choices) => {
                let mut others = None;
                for choice in choices.iter().rev() {
                    let first = self.add(choice, next, room)?;
                    others =
                        Some(others.map_or(first, |others| self.push(Instruction::Split(first, others))));
                }
                Ok(others.unwrap_or(next))
            }
            Node::Repeat { body, least, most, is_greedy } => {
                let split = |more| {
                    if *is_greedy { Instruction::Split(more, next) } else { Instruction::Split(next, more) }
                };
                let mut rest = next;
                if let Some(most) = most {
                    for _ in *least..*most {
                        let more = self.add(body, rest, room)?;
                        rest = self.push(split(more));
                    }
                } else {
                    rest = self.push(Instruction::Match);
                    let more = self.add(body, rest, room)?;
                    self.instructions[rest] = split(more);
                }
                (0..*least).try_fold(rest, |rest, _| self.add(body, rest, room))
            }
        }
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.instructions.push(instruction);
        self.instructions.len() - 1
    }
}
