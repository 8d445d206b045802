//! Keeping out of a record what a guard has stopped or held.

use std::sync::Arc;

use inspection::{Document, KnownValue, Placeholders, Unreadable, find_values};
use model::{Direction, GuardAction};
use policy::Guard;

use crate::Part;

const UNREAD: &str = r#"{"…":"not recorded, since a guard can't read it"}"#;

#[derive(Default)]
pub struct Hiding<'a> {
    /// They scan a request that was refused before all of it was inspected.
    guards: Vec<&'a Arc<Guard>>,
    /// What an inspection has found.
    values: Vec<KnownValue>,
}

impl<'a> Hiding<'a> {
    pub fn by(guards: impl IntoIterator<Item = &'a Arc<Guard>>) -> Self {
        let hides = |guard: &&Arc<Guard>| {
            guard.inspects(Direction::Arguments) && guard.scans() && guard.action() != GuardAction::Record
        };
        Self { guards: guards.into_iter().filter(hides).collect(), ..Self::default() }
    }

    pub fn and(self, values: Vec<KnownValue>) -> Self {
        Self { values, ..self }
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.values.iter().map(|value| &value.text)
    }

    /// `None` if nothing is hidden.
    pub fn applied_to(&self, part: Part, json: &str) -> Option<String> {
        if self.guards.is_empty() && self.values.is_empty() {
            return None;
        }
        let document = match Document::read(json, part.shape()) {
            Ok(document) => document,
            // The record keeps none of such text anyway.
            Err(Unreadable::NotJson { .. }) => return None,
            Err(_) => return Some(UNREAD.into()),
        };
        let known = find_values(document.text(), &self.values).into_iter().map(|(_, found)| found);
        let matches = Vec::from_iter(self.guards.iter().flat_map(|guard| guard.scan(&document)).chain(known));
        (!matches.is_empty()).then(|| document.masked(&matches, &mut Placeholders::default()))
    }
}
