//! Running a program. It never makes the same choice at the same position twice, so only backreferences can make
//! its work exponential.

use foldhash::HashSet;
use regex_automata::util::look::LookMatcher;

use super::Matcher;
use super::program::{Instruction, Program, Test};
use crate::{exhaust, spend};

const STEPS_PER_TEST: usize = 12;
const STEPS_PER_RUN: usize = 30;
const STEPS_PER_CHOICE: usize = 70;
/// Of choices and of saved positions. Memory would run out before the budget does.
const MAX_REMEMBERED: usize = 900_000;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub at: usize,
    /// The number of the last entry in `saved` on the way here, from 1.
    saved: u32,
    /// Tells apart the ways to one place, if work is repeated.
    way: u32,
}

struct Saved {
    slot: usize,
    at: usize,
    earlier: u32,
}

pub(super) struct Backtracker<'t> {
    pub text: &'t str,
    saved: Vec<Saved>,
    /// How many characters have been read, if work is repeated.
    ways: Option<u32>,
}

impl<'t> Backtracker<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, saved: Vec::new(), ways: None }
    }

    /// As a plain backtracking engine does.
    pub fn repeating_work(self) -> Self {
        Self { ways: Some(0), ..self }
    }

    pub fn search(mut self, matcher: &Matcher) -> bool {
        matcher.find(&mut self, Position::default(), false).is_some()
    }

    /// Where the preferred match ends.
    pub fn run(&mut self, program: &Program, mut from: Position, is_anchored: bool) -> Option<Position> {
        spend(STEPS_PER_RUN);
        let (mut untried, mut chosen, saved) = (Vec::new(), HashSet::default(), self.saved.len());
        let (mut index, mut position) = (program.start, from);
        loop {
            match &program.instructions[index] {
                Instruction::Match => return Some(position),
                Instruction::Test(test, next) => {
                    if let Some(after) = self.pass(test, position, program.is_backward) {
                        (index, position) = (*next, after);
                        continue;
                    }
                }
                Instruction::Split(first, second) => {
                    spend(STEPS_PER_CHOICE);
                    if chosen.len() >= MAX_REMEMBERED {
                        exhaust();
                    }
                    if chosen.insert((index, position)) {
                        untried.push((*second, position));
                        index = *first;
                        continue;
                    }
                }
            }
            if let Some(other) = untried.pop() {
                (index, position) = other;
                continue;
            }
            self.saved.truncate(saved);
            if is_anchored || program.matches_only_at_start() {
                return None;
            }
            // Choices hold the numbers of saved positions, which are about to be used again.
            if self.saved.capacity() > 0 || chosen.len() > MAX_REMEMBERED / 2 {
                chosen = HashSet::default();
            }
            from.at += self.text[from.at..].chars().next()?.len_utf8();
            (index, position) = (program.start, from);
        }
    }

    /// The position after `test`, if it holds.
    fn pass(&mut self, test: &Test, position: Position, is_backward: bool) -> Option<Position> {
        spend(STEPS_PER_TEST);
        match test {
            Test::Character(class) => {
                let character = self.read(position, is_backward).next()?;
                let ranges = class.ranges();
                let range = ranges.get(ranges.partition_point(|range| range.end() < character))?;
                (range.start() <= character).then(|| self.past(character.len_utf8(), position, is_backward))
            }
            Test::Look(look) => {
                spend(STEPS_PER_TEST);
                LookMatcher::new().matches(*look, self.text.as_bytes(), position.at).then_some(position)
            }
            // An empty loop around a group would otherwise never come back to the same position.
            Test::Save(slot) if self.slot(*slot, position) == Some(position.at) => Some(position),
            Test::Save(slot) => {
                if self.saved.len() >= MAX_REMEMBERED {
                    exhaust();
                }
                self.saved.push(Saved { slot: *slot, at: position.at, earlier: position.saved });
                Some(Position { saved: self.saved.len() as u32, ..position })
            }
            Test::Backreference { group, ignores_case } => {
                let captured =
                    self.text.get(self.slot(2 * group, position)?..self.slot(2 * group + 1, position)?)?;
                let (mut text, mut length) = (self.read(position, is_backward), 0);
                for wanted in characters(captured, is_backward) {
                    spend(STEPS_PER_TEST);
                    let is_same = |read: &char| {
                        *read == wanted || (*ignores_case && read.to_lowercase().eq(wanted.to_lowercase()))
                    };
                    length += text.next().filter(is_same)?.len_utf8();
                }
                Some(self.past(length, position, is_backward))
            }
            Test::HasMatched { group, expected } => {
                (self.slot(2 * group + 1, position).is_some() == *expected).then_some(position)
            }
            Test::Around { body, expected } => match body.find(self, position, true) {
                Some(end) => expected.then_some(Position { saved: end.saved, ..position }),
                None => (!expected).then_some(position),
            },
            Test::Atomic(body) => self.run(body, position, true),
        }
    }

    fn read(&self, from: Position, is_backward: bool) -> impl Iterator<Item = char> + use<'t> {
        let (before, after) = self.text.split_at(from.at);
        characters(if is_backward { before } else { after }, is_backward)
    }

    fn past(&mut self, bytes: usize, position: Position, is_backward: bool) -> Position {
        let at = if is_backward { position.at - bytes } else { position.at + bytes };
        let way = self.ways.as_mut().filter(|_| bytes > 0).map_or(position.way, |ways| {
            *ways = ways.wrapping_add(1);
            *ways
        });
        Position { at, way, ..position }
    }

    fn slot(&self, slot: usize, position: Position) -> Option<usize> {
        let mut number = position.saved;
        loop {
            spend(STEPS_PER_TEST / 4);
            let saved = &self.saved[(number as usize).checked_sub(1)?];
            if saved.slot == slot {
                return Some(saved.at);
            }
            number = saved.earlier;
        }
    }
}

fn characters(text: &str, is_backward: bool) -> impl Iterator<Item = char> {
    let mut all = text.chars();
    std::iter::from_fn(move || if is_backward { all.next_back() } else { all.next() })
}
