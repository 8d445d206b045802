//! Following every possible match at once. It is slower than an automaton, but always knows where each one started.

use std::ops::Range;

use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;

use super::Outcome;

const STEPS_BETWEEN_CHECKS: usize = 4096;
/// A match of this length is not followed further, once none can start before it.
const LONG_MATCH_BYTES: usize = 1024;

pub(super) struct Simulation {
    nfa: NFA,
    /// For each byte, whether a match could start at it.
    can_start: [bool; 256],
    /// For each state, the last round that reached it.
    reached: Vec<u64>,
    round: u64,
    stack: Vec<StateID>,
    steps: usize,
}

impl Simulation {
    pub fn new(nfa: NFA) -> Self {
        let (start, reached) = (nfa.start_anchored(), vec![0; nfa.states().len()]);
        let mut this = Self { nfa, can_start: [false; 256], reached, round: 0, stack: Vec::new(), steps: 0 };
        for byte in 0..=u8::MAX {
            let mut goes_on = false;
            this.round += 1;
            let is_match = this.advance(start, Some(byte), |_, _| true, |_| goes_on = true);
            this.can_start[usize::from(byte)] = is_match || goes_on;
        }
        this
    }

    /// `should_stop` is asked now and then, with the steps taken so far.
    pub fn find(&mut self, text: &str, mut at: usize, should_stop: impl Fn(usize) -> bool) -> Outcome {
        let bytes = text.as_bytes();
        // Each is a state and where its match started. Earlier starts come first.
        let (mut open, mut next) = (Vec::<(StateID, usize)>::new(), Vec::new());
        let (mut best, mut check_at) = (None::<Range<usize>>, STEPS_BETWEEN_CHECKS);
        self.steps = 0;
        while at <= bytes.len() {
            let earliest = open.first().map(|(_, start)| *start);
            if let Some(found) = &best
                && earliest.is_none_or(|start| start == found.start && found.len() >= LONG_MATCH_BYTES)
            {
                break;
            }
            if self.steps >= check_at {
                check_at = self.steps + STEPS_BETWEEN_CHECKS;
                if should_stop(self.steps) {
                    let place = earliest.unwrap_or(text.ceil_char_boundary(at));
                    return best
                        .filter(|found| found.start == place)
                        .map_or(Outcome::Stopped(place), Outcome::Found);
                }
            }
            let byte = bytes.get(at).copied();
            if best.is_none()
                && byte.is_none_or(|byte| self.can_start[usize::from(byte)])
                && text.is_char_boundary(at)
            {
                open.push((self.nfa.start_anchored(), at));
            }
            self.round += 1;
            self.steps += 1;
            for &(state, start) in &open {
                let holds = |nfa: &NFA, look| nfa.look_matcher().matches(look, bytes, at);
                if self.advance(state, byte, holds, |state| next.push((state, start))) {
                    best = Some(start..at);
                    break;
                }
            }
            open.clear();
            std::mem::swap(&mut open, &mut next);
            at += 1;
        }
        best.map_or(Outcome::NoMatch, Outcome::Found)
    }

    /// Gives `go_on` the states after `byte`, in the pattern's order of preference. True if a match ends before `byte`.
    fn advance(
        &mut self,
        from: StateID,
        byte: Option<u8>,
        holds: impl Fn(&NFA, Look) -> bool,
        mut go_on: impl FnMut(StateID),
    ) -> bool {
        self.stack.clear();
        self.stack.push(from);
        while let Some(state) = self.stack.pop() {
            self.steps += 1;
            if std::mem::replace(&mut self.reached[state.as_usize()], self.round) == self.round {
                continue;
            }
            let mut after = None;
            match self.nfa.state(state) {
                State::ByteRange { trans } => {
                    after = byte.filter(|byte| trans.matches_byte(*byte)).map(|_| trans.next)
                }
                State::Sparse(ranges) => after = byte.and_then(|byte| ranges.matches_byte(byte)),
                State::Dense(table) => after = byte.and_then(|byte| table.matches_byte(byte)),
                State::Look { look, next } => self.stack.extend(holds(&self.nfa, *look).then_some(*next)),
                State::Union { alternates } => self.stack.extend(alternates.iter().rev()),
                State::BinaryUnion { alt1, alt2 } => self.stack.extend([alt2, alt1]),
                State::Capture { next, .. } => self.stack.push(*next),
                State::Fail => {}
                State::Match { .. } => return true,
            }
            after.into_iter().for_each(&mut go_on);
        }
        false
    }
}
