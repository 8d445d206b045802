//! One record that stands for many events.

use chrono::{DateTime, Utc};
use model::{AuditRecord, Outcome};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Event;
use crate::recording::entry::Entry;

/// A token can carry 32 KiB of groups, which would make a count as large as what it replaces.
const MAX_GROUPS_BYTES: usize = 2048;

/// The `detail` of a record that counts events. The store's queries know it by its first two members.
#[derive(Debug, Serialize, Deserialize)]
pub struct Counted {
    pub count: u64,
    pub first: DateTime<Utc>,
    /// Absent in the records of release 0.1.
    pub last: Option<DateTime<Utc>>,
    /// The fields that don't hold for all of the events. Each is null, but for `reason` and `door`, which are the first's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partial: Vec<String>,
}

impl Counted {
    /// `None` for the record of a single event.
    pub fn of(record: &AuditRecord) -> Option<Self> {
        let detail = record.detail.as_ref()?.get();
        detail.starts_with(r#"{"count":"#).then(|| serde_json::from_str(detail).ok())?
    }
}

pub(super) struct Tally {
    /// The first, less what the others don't share.
    event: Event,
    outcome: Outcome,
    reason: String,
    counted: Counted,
}

impl Tally {
    pub fn new(mut event: Event, outcome: Outcome, reason: &str) -> Self {
        let record = &mut event.record;
        (record.arguments, record.arguments_bytes) = (None, None);
        (record.arguments_digest, record.arguments_salt) = (None, None);
        record.approvers.clear();
        let mut counted =
            Counted { count: 1, first: record.time, last: Some(record.time), partial: Vec::new() };
        if record.groups.iter().map(String::len).sum::<usize>() > MAX_GROUPS_BYTES {
            record.groups = Vec::new();
            counted.partial.push("groups".into());
        }
        if event.observations.take().is_some() {
            counted.partial.extend(["findings", "shadow"].map(String::from));
        }
        Self { event, outcome, reason: reason.to_owned(), counted }
    }

    pub fn id(&self) -> Uuid {
        self.event.id()
    }

    pub fn add(&mut self, other: &AuditRecord, reason: &str) {
        let (ours, counted) = (&mut self.event.record, &mut self.counted);
        counted.count += 1;
        counted.last = counted.last.max(Some(other.time));
        let mut note = |field: &str, differs: bool| {
            if differs && !counted.partial.iter().any(|noted| noted == field) {
                counted.partial.push(field.into());
            }
            differs
        };
        for (field, ours, theirs) in [
            ("client", &mut ours.client, &other.client),
            ("source", &mut ours.source, &other.source),
            ("server", &mut ours.server, &other.server),
            ("tool", &mut ours.tool, &other.tool),
        ] {
            if note(field, ours != theirs) {
                *ours = None;
            }
        }
        if note("groups", ours.groups != other.groups) {
            ours.groups = Vec::new();
        }
        if note("parent", ours.parent != other.parent) {
            ours.parent = None;
        }
        note("door", ours.door != other.door);
        note("reason", self.reason != reason);
        ours.definition_hash = ours.definition_hash.filter(|_| ours.tool.is_some());
        ours.trace_id = ours.trace_id.filter(|id| Some(*id) == other.trace_id);
    }

    pub fn into_entry(mut self) -> Entry {
        self.event.record.detail = serde_json::value::to_raw_value(&self.counted).ok();
        self.event.counted(self.outcome, &self.reason)
    }
}
