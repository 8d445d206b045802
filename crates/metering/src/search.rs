//! Finding where a regular expression matches in a long text, by a deadline.
//!
//! A search that is stopped says where to go on, so nothing is refused for being slow and a clock can bound it.

mod simulation;

use std::ops::Range;
use std::time::Instant;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Anchored, Input, MatchKind};

use self::simulation::Simulation;
use crate::PatternError;

/// Enough to find a match that is near. An automaton would read on to the end of a greedy one, each time.
const NEARBY_STEPS: usize = 20_000;
const BYTES_BETWEEN_CLOCKS: usize = 256;
/// An automaton that keeps outgrowing its cache is slower than a simulation.
const MAX_CACHE_CLEARS: usize = 3;

/// It ignores case, and `^` and `$` match at each line.
pub struct Search {
    forward: Scanner,
    backward: Scanner,
    simulation: Simulation,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// The match that starts first. A long one may go on past this end.
    Found(Range<usize>),
    NoMatch,
    /// No match starts before this place.
    Stopped(usize),
}

struct Scanner {
    dfa: DFA,
    cache: Cache,
}

impl Search {
    /// In the syntax of the `regex` crate. `max_bytes` limits its compiled form.
    pub fn new(pattern: &str, max_bytes: usize) -> Result<Self, PatternError> {
        let mut parser =
            regex_syntax::ParserBuilder::new().case_insensitive(true).multi_line(true).crlf(true).build();
        let hir = parser.parse(pattern).map_err(Box::new)?;
        let scanner = |is_reverse, kind| {
            let config = thompson::Config::new()
                .which_captures(WhichCaptures::None)
                .nfa_size_limit(Some(max_bytes))
                .reverse(is_reverse);
            let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir).ok()?;
            let config = DFA::config()
                .match_kind(kind)
                .unicode_word_boundary(true)
                .skip_cache_capacity_check(true)
                .minimum_cache_clear_count(Some(MAX_CACHE_CLEARS));
            let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
            Some(Scanner { cache: dfa.create_cache(), dfa })
        };
        let forward = scanner(false, MatchKind::LeftmostFirst).ok_or(PatternError::TooLarge)?;
        let backward = scanner(true, MatchKind::All).ok_or(PatternError::TooLarge)?;
        Ok(Self { simulation: Simulation::new(forward.dfa.get_nfa().clone()), forward, backward })
    }

    /// The first match that starts at `from` or later, however long it is.
    pub fn find(&mut self, text: &str, from: usize, deadline: Instant) -> Outcome {
        let from = match self.simulation.find(text, from, |steps| steps > NEARBY_STEPS) {
            Outcome::Stopped(at) => at,
            outcome => return outcome,
        };
        // Automata can't tell how far they got, so half of the time is kept for the simulation, which can.
        let now = Instant::now();
        self.scan(text, from, now + deadline.saturating_duration_since(now) / 2)
            .unwrap_or_else(|| self.simulation.find(text, from, |_| Instant::now() >= deadline))
    }

    /// `None` if the automata run out of time or room, or need a word boundary beyond ASCII.
    fn scan(&mut self, text: &str, from: usize, deadline: Instant) -> Option<Outcome> {
        let Self { forward, backward, .. } = self;
        let (input, bytes) = (Input::new(text).range(from..), text.as_bytes());
        let state = forward.dfa.start_state_forward(&mut forward.cache, &input).ok()?;
        let Some(length) = forward.last_match(state, bytes[from..].iter(), bytes.len() - from, deadline)?
        else {
            return Some(Outcome::NoMatch);
        };
        let end = from + length;
        let input = input.range(from..end).anchored(Anchored::Yes);
        let state = backward.dfa.start_state_reverse(&mut backward.cache, &input).ok()?;
        let start = end - backward.last_match(state, bytes[..end].iter().rev(), length, deadline)??;
        text.is_char_boundary(start).then_some(Outcome::Found(start..end))
    }
}

impl Scanner {
    /// How many of `bytes`, up to `most`, lead to the last match. The outer `None` means that it gave up.
    fn last_match<'a>(
        &mut self,
        mut state: LazyStateID,
        mut bytes: impl Iterator<Item = &'a u8>,
        most: usize,
        deadline: Instant,
    ) -> Option<Option<usize>> {
        let mut last = None;
        // A match shows one byte late.
        for read in 0..=most {
            let next = match bytes.next() {
                Some(byte) => self.dfa.next_state(&mut self.cache, state, *byte),
                None => self.dfa.next_eoi_state(&mut self.cache, state),
            };
            state = next.ok()?;
            if state.is_match() {
                last = Some(read);
            } else if state.is_dead() {
                break;
            }
            if state.is_quit() || (read.is_multiple_of(BYTES_BETWEEN_CLOCKS) && Instant::now() >= deadline) {
                return None;
            }
        }
        Some(last)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use regex_automata::nfa::thompson::pikevm::PikeVM;

    use super::*;

    fn far_off() -> Instant {
        Instant::now() + Duration::from_secs(3600)
    }

    #[test]
    fn both_ways_agree_with_the_library() {
        let parts = [
            "a", "b", "É", ".", ".*", ".*?", "a+", "(a|ab)", "(b|a.*c)", r"\b", "^", "$", r"\s", "c?",
            "(a*)*", "|",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let pattern =
                String::from_iter((0..random.usize(1..5)).map(|_| parts[random.usize(..parts.len())]));
            let mut search = Search::new(&pattern, 1 << 20).unwrap();
            let library = PikeVM::new(&format!("(?imR){pattern}")).unwrap();
            for _ in 0..10 {
                let letters =
                    (0..random.usize(..12)).map(|_| random.choice(['a', 'B', 'c', 'é', ' ', '\r', '\n']));
                let text = String::from_iter(letters.flatten());
                let from = text.floor_char_boundary(random.usize(..4));
                let found = library.find(&mut library.create_cache(), Input::new(&text).range(from..));
                let expected = found.map_or(Outcome::NoMatch, |found| Outcome::Found(found.range()));
                assert_eq!(
                    search.simulation.find(&text, from, |_| false),
                    expected,
                    "{pattern} {text:?} {from}"
                );
                match search.scan(&text, from, far_off()) {
                    Some(outcome) => assert_eq!(outcome, expected, "{pattern} {text:?} {from}"),
                    None => assert!(pattern.contains(r"\b") && !text.is_ascii(), "{pattern} {text:?}"),
                }
            }
        }
    }

    #[test]
    fn a_search_that_is_stopped_goes_on_before_a_match_that_is_still_open() {
        let text = format!("ééé BEGIN {} END", "é".repeat(200_000));
        for pattern in ["begin.*end", r"\bbegin\b.*\bend\b"] {
            let mut search = Search::new(pattern, 1 << 20).unwrap();
            assert_eq!(search.find(&text, 0, Instant::now()), Outcome::Stopped(7));
            assert_eq!(search.find(&text, 7, far_off()), Outcome::Found(7..text.len()));
        }
    }
}
