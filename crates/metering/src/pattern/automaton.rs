//! A lazy DFA. A byte costs little, unless it needs a state that has not been built yet.

use std::panic::{RefUnwindSafe, UnwindSafe};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_automata::{Anchored, Input};
use regex_syntax::hir::Hir;

use super::PatternError;
use crate::{LEFT, spend};

const STEPS_PER_SEARCH: usize = 40;
const STEPS_PER_BYTE: usize = 3;
const STEPS_PER_NEW_STATE: usize = 200;
/// A state is a set of the pattern's places, each of which takes about a byte.
const STEPS_PER_STATE_BYTE: usize = 20;
/// What the cache's own tables take for each state, apart from its transitions.
const STATE_OVERHEAD_BYTES: usize = 36;
const STEPS_PER_PLACE: usize = 3;
const CHUNK_BYTES: usize = 4096;

type NewStates = Box<dyn Fn() -> States + Send + Sync + UnwindSafe + RefUnwindSafe>;

pub(super) struct Automaton {
    dfa: DFA,
    states: Pool<States, NewStates>,
}

struct States {
    cache: Cache,
    /// The size of the largest in the cache, which bounds the work of any new transition.
    largest: usize,
}

impl Automaton {
    pub fn new(hir: &Hir, max_bytes: usize) -> Result<Self, PatternError> {
        let config =
            thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(max_bytes));
        let nfa = thompson::Compiler::new()
            .configure(config)
            .build_from_hir(hir)
            .map_err(|_| PatternError::TooLarge)?;
        let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).map_err(|_| PatternError::TooLarge)?;
        let own = dfa.clone();
        Ok(Self {
            dfa,
            states: Pool::new(Box::new(move || States { cache: own.create_cache(), largest: 0 })),
        })
    }

    /// `None` if it has word boundaries and meets a character beyond ASCII.
    pub fn is_match(&self, text: &str, from: usize, is_anchored: bool) -> Option<bool> {
        spend(STEPS_PER_SEARCH);
        let mut states = self.states.get();
        let states = &mut *states;
        let input =
            Input::new(text).range(from..).anchored(if is_anchored { Anchored::Yes } else { Anchored::No });
        let mut state = self.dfa.start_state_forward(&mut states.cache, &input).ok()?;
        let verdict = |state: LazyStateID| (!state.is_quit()).then(|| state.is_match());
        if state.is_tagged() {
            return verdict(state);
        }
        for chunk in text.as_bytes()[from..].chunks(CHUNK_BYTES) {
            for (read, &byte) in chunk.iter().enumerate() {
                let mut next = self.dfa.next_state_untagged(&states.cache, state, byte);
                if next.is_unknown() {
                    next = self.build(states, state, byte)?;
                }
                if next.is_tagged() {
                    spend(read * STEPS_PER_BYTE);
                    return verdict(next);
                }
                state = next;
            }
            spend(chunk.len() * STEPS_PER_BYTE);
        }
        verdict(self.dfa.next_eoi_state(&mut states.cache, state).ok()?)
    }

    /// Follows all of the pattern's places at once, which can tell any word boundary and keeps no choices. It can't be
    /// stopped, so it is paid for at its worst, and gives `None` if the budget does not cover that.
    pub fn simulate(&self, text: &str, from: usize) -> Option<bool> {
        let nfa = self.dfa.get_nfa();
        let steps = ((text.len() - from) * STEPS_PER_PLACE).saturating_mul(nfa.states().len());
        (steps < LEFT.get() / 2).then(|| spend(steps))?;
        let machine = PikeVM::new_from_nfa(nfa.clone()).ok()?;
        Some(machine.is_match(&mut machine.create_cache(), Input::new(text).range(from..)))
    }

    #[cold]
    fn build(&self, states: &mut States, state: LazyStateID, byte: u8) -> Option<LazyStateID> {
        let (bytes, clears) = (states.cache.memory_usage(), states.cache.clear_count());
        let next = self.dfa.next_state(&mut states.cache, state, byte).ok()?;
        let overhead = (size_of::<LazyStateID>() << self.dfa.byte_classes().stride2()) + STATE_OVERHEAD_BYTES;
        let largest = states.largest.max(states.cache.memory_usage().saturating_sub(bytes + overhead));
        states.largest = if states.cache.clear_count() == clears { largest } else { 0 };
        spend(STEPS_PER_NEW_STATE + largest * STEPS_PER_STATE_BYTE);
        Some(next)
    }
}
