use std::sync::{Mutex, MutexGuard, PoisonError};

const CAPACITY: usize = 20;

/// The tools that one session has found, and that its list therefore shows.
#[derive(Default)]
pub struct Revealed(Mutex<State>);

#[derive(Default)]
struct State {
    /// Oldest first, each with how often it was called.
    tools: Vec<(String, u32)>,
    has_changed: bool,
}

impl Revealed {
    /// Whether the list has changed since this was last asked.
    pub fn take_change(&self) -> bool {
        std::mem::take(&mut self.state().has_changed)
    }

    /// The least used make way, but never for others of the same find.
    pub(crate) fn add(&self, names: &[&str]) {
        let (mut state, names) = (self.state(), &names[..names.len().min(CAPACITY)]);
        for name in names {
            if state.tools.iter().all(|(known, _)| known != name) {
                state.tools.push(((*name).to_owned(), 0));
                state.has_changed = true;
            }
        }
        while state.tools.len() > CAPACITY {
            let earlier =
                state.tools.iter().enumerate().filter(|(_, (name, _))| !names.contains(&name.as_str()));
            let least_used = earlier.min_by_key(|(_, (_, calls))| *calls).map_or(0, |(index, _)| index);
            state.tools.remove(least_used);
        }
    }

    pub(crate) fn count_call(&self, name: &str) {
        for (_, calls) in self.state().tools.iter_mut().filter(|(known, _)| known == name) {
            *calls = calls.saturating_add(1);
        }
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.state().tools.iter().map(|(name, _)| name.clone()).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
