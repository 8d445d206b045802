//! What a script's calls have done, so that whoever reads of its failure repeats none of them.

use std::collections::{BTreeMap, BTreeSet};

use catalog::{ServerCatalog, Tool};
use model::{ErrorFacts, abridge, clip, one_line};
use parking_lot::Mutex;
use protocol::json::{RawObject, quote};
use scripting::Call;
use serde::Serialize;
use serde_json::{Value, json};

const MAX_SHOWN_VALUE_BYTES: usize = 60;
const MAX_SHOWN_ARGUMENTS_BYTES: usize = 300;
const MAX_NOTES: usize = 8;
const MAX_NOTE_BYTES: usize = 400;

#[derive(Default)]
pub(super) struct Ledger {
    /// In the order of the script's ids for them.
    calls: Mutex<Vec<(u32, Called)>>,
    /// The latest of each tool, which for a list that was read to its end names no next page.
    notes: Mutex<BTreeMap<String, String>>,
}

pub(super) struct Called {
    tool: String,
    /// Its server and its own name, if there is such a tool.
    source: Option<(String, String)>,
    /// Shortened. Absent if the call can have changed nothing.
    arguments: Option<String>,
    state: State,
    refusal: Option<ErrorFacts>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// It is running, or was sent and not answered.
    InDoubt,
    NotRun,
    Failed,
    Done,
}

impl Called {
    pub fn new(call: &Call, found: Option<(&ServerCatalog, &Tool)>) -> Self {
        let is_read_only = found.is_some_and(|(_, tool)| tool.hints.read_only);
        Self {
            tool: clip(&call.tool, 200).into(),
            source: found.map(|(catalog, tool)| (catalog.name().into(), tool.name().into())),
            arguments: (!is_read_only).then(|| shortened(call.arguments.get())),
            state: State::InDoubt,
            refusal: None,
        }
    }
}

/// The short members come first, since an id is what tells one call from the next.
fn shortened(arguments: &str) -> String {
    let object = RawObject::parse(arguments).unwrap_or_default();
    let mut members = Vec::from_iter(object.iter());
    members.sort_by_key(|(_, json)| json.len() > MAX_SHOWN_VALUE_BYTES);
    let shown = members.into_iter().take(MAX_SHOWN_ARGUMENTS_BYTES / 4).map(|(key, json)| {
        format!("{}:{}", quote(clip(key, MAX_SHOWN_VALUE_BYTES)), abridge(json, MAX_SHOWN_VALUE_BYTES, "…"))
    });
    abridge(&format!("{{{}}}", Vec::from_iter(shown).join(",")), MAX_SHOWN_ARGUMENTS_BYTES, "…")
}

impl Ledger {
    pub fn begin(&self, id: u32, called: Called) {
        let mut calls = self.calls.lock();
        let place = calls.partition_point(|(earlier, _)| *earlier <= id);
        calls.insert(place, (id, called));
    }

    pub fn has_failure(&self) -> bool {
        self.calls.lock().iter().any(|(_, called)| called.state != State::Done)
    }

    pub fn end(&self, id: u32, state: State, refusal: Option<ErrorFacts>) {
        if let Some((_, called)) = self.calls.lock().iter_mut().rfind(|(own, _)| *own == id) {
            (called.state, called.refusal) = (state, refusal);
        }
    }

    /// What the gateway said beside a tool's value, such as an API's paging headers.
    pub fn note(&self, tool: &str, note: &str) {
        let mut notes = self.notes.lock();
        if notes.len() < MAX_NOTES || notes.contains_key(tool) {
            notes.insert(tool.into(), one_line(note, MAX_NOTE_BYTES));
        }
    }

    /// A line for each.
    pub fn notes(&self) -> String {
        self.notes
            .lock()
            .iter()
            .map(|(tool, note)| format!("[{tool} last said beside its value: {note}]\n"))
            .collect()
    }

    pub fn refusal(&self, id: u32) -> Option<ErrorFacts> {
        self.calls.lock().iter().find(|(own, _)| *own == id)?.1.refusal.clone()
    }

    pub fn count(&self) -> usize {
        self.calls.lock().len()
    }

    /// The tools that have answered.
    pub fn sources(&self) -> Vec<(String, String)> {
        let calls = self.calls.lock();
        let answered = calls.iter().filter(|(_, called)| matches!(called.state, State::Done | State::Failed));
        BTreeSet::from_iter(answered.filter_map(|(_, called)| called.source.clone())).into_iter().collect()
    }

    /// For a program: the calls that may have changed something.
    pub fn acted(&self) -> Value {
        let calls = self.calls.lock();
        let acted =
            calls.iter().filter(|(_, called)| called.state != State::NotRun && called.arguments.is_some());
        acted.map(|(_, called)| json!({"tool": called.tool, "arguments": called.arguments, "state": called.state})).collect()
    }

    /// The same for a model.
    pub fn account(&self) -> String {
        let (calls, mut acted, mut reads) = (self.calls.lock(), String::new(), BTreeMap::<_, usize>::new());
        for (_, Called { tool, arguments, state, .. }) in calls.iter() {
            match (arguments, state) {
                (_, State::NotRun) => {}
                (None, _) => *reads.entry(tool).or_default() += 1,
                (Some(arguments), State::Done) => acted += &format!("\n- {tool} {arguments}"),
                (Some(arguments), State::Failed) => {
                    acted += &format!("\n- {tool} {arguments} (it ran, and reported an error)")
                }
                (Some(arguments), State::InDoubt) => {
                    acted += &format!("\n- {tool} {arguments} (it may have acted: check)")
                }
            }
        }
        let reads = Vec::from_iter(reads.iter().map(|(tool, count)| format!("{tool} ({count})"))).join(", ");
        match (acted.as_str(), reads.as_str()) {
            ("", "") => "No tool ran.".into(),
            ("", _) => format!("Only read-only calls ran, which are safe to repeat: {reads}."),
            (_, "") => format!("These calls have already run, so don't repeat them:{acted}"),
            _ => format!(
                "These calls have already run, so don't repeat them:{acted}\nSo have read-only calls of {reads}."
            ),
        }
    }
}
