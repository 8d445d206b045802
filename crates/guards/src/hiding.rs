//! Keeping out of a record what a guard has stopped or held, or would have.

use std::sync::Arc;

use inspection::{Document, KnownValue, Placeholders, Unreadable, find_values};
use model::{Direction, GuardAction};
use policy::Guard;
use serde_json::{Value, json};

use crate::{Notes, Part};

const UNREAD: &str = r#"{"…":"not recorded, since a guard can't read it"}"#;
const UNCHECKED: &str = r#"{"…":"not recorded, since a guard's checker has not seen it"}"#;

#[derive(Default)]
pub struct Hiding<'a> {
    /// The call's own. They scan what was not masked.
    guards: Vec<&'a Arc<Guard>>,
    /// Those of other tools, which the content may be meant for.
    others: Vec<&'a Arc<Guard>>,
    /// Only a checker can tell what to hide, and it has not answered.
    is_unchecked: bool,
    /// What checkers have found, which no scan finds again.
    named: Vec<KnownValue>,
    /// All that was found, which a reason or a result may repeat.
    values: Vec<String>,
}

fn on_arguments<'a>(guards: impl IntoIterator<Item = &'a Arc<Guard>>) -> Vec<&'a Arc<Guard>> {
    let acts =
        |guard: &&Arc<Guard>| guard.inspects(Direction::Arguments) && guard.action() != GuardAction::Record;
    guards.into_iter().filter(acts).collect()
}

impl<'a> Hiding<'a> {
    /// For a request that has not been inspected.
    pub fn by(guards: impl IntoIterator<Item = &'a Arc<Guard>>) -> Self {
        let guards = on_arguments(guards);
        Self {
            is_unchecked: guards.iter().any(|guard| guard.definition.asks_outside()),
            guards,
            ..Self::default()
        }
    }

    /// For a script or a mistyped tool. Only these guards' detectors and patterns are used.
    pub fn and_others(self, guards: impl IntoIterator<Item = &'a Arc<Guard>>) -> Self {
        Self { others: on_arguments(guards), ..self }
    }

    /// For a backend's error, which may repeat the request too.
    pub(crate) fn of_reply(guards: impl Iterator<Item = &'a Arc<Guard>>, notes: &Notes) -> Self {
        let guards = guards.filter(|guard| guard.action() != GuardAction::Record).collect();
        Self { guards, named: notes.named.iter().cloned().collect(), ..Self::default() }
    }

    /// The inspection has stopped the request.
    pub fn refused(&mut self, notes: &Notes) {
        self.is_unchecked &= !notes.is_checked;
        self.named = notes.named.iter().cloned().collect();
        self.values = notes.values.iter().cloned().collect();
    }

    /// The inspection has let it through. What was masked is not in it any more.
    pub fn passed(&mut self, notes: &Notes, is_held: bool) {
        if is_held {
            self.refused(notes);
        }
        self.guards.retain(|guard| is_held && guard.action() == GuardAction::RequireApproval);
        self.is_unchecked = false;
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.values.iter()
    }

    /// `None` if nothing is hidden.
    pub fn in_json(&self, part: Part, json: &str) -> Option<String> {
        if self.is_unchecked {
            return Some(UNCHECKED.into());
        }
        if self.is_idle() {
            return None;
        }
        let document = match Document::read(json, part.shape()) {
            Ok(document) => document,
            // The record keeps none of such text anyway.
            Err(Unreadable::NotJson { .. }) => return None,
            Err(_) => return Some(UNREAD.into()),
        };
        let named = find_values(document.text(), &self.named).into_iter().map(|(_, found)| found);
        let scanned = self.guards.iter().chain(&self.others).flat_map(|guard| guard.scan(&document));
        let matches = Vec::from_iter(scanned.chain(named));
        (!matches.is_empty()).then(|| document.masked(&matches, &mut Placeholders::default()))
    }

    pub fn in_uri(&self, uri: &str) -> Option<String> {
        self.in_member(Part::Resource, "uri", uri)
    }

    pub fn in_text(&self, text: &str) -> Option<String> {
        self.in_member(Part::Error, "message", text)
    }

    fn in_member(&self, part: Part, key: &str, text: &str) -> Option<String> {
        if self.is_idle() {
            return None;
        }
        let hidden = self.in_json(part, &json!({key: text}).to_string())?;
        Some(serde_json::from_str::<Value>(&hidden).unwrap_or_default()[key].as_str().unwrap_or("…").into())
    }

    fn is_idle(&self) -> bool {
        self.guards.is_empty() && self.others.is_empty() && self.named.is_empty()
    }
}
