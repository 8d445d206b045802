//! The calls of a script as a tree, in which a published script has its own calls.

use std::collections::HashMap;

use control::{AdminError, Auditor};
use model::{AuditRecord, Hex};
use uuid::Uuid;

/// Bound (Scripts): The calls that the console shows on a script's record. A link leads to all of them.
const MAX_CALLS: usize = 1000;

pub(super) struct Calls {
    /// Each after its parent, with its depth from 0.
    pub rows: Vec<(usize, AuditRecord)>,
    pub is_cut: bool,
    /// Which all of them share.
    pub trace_id: Option<Hex<16>>,
}

pub(super) fn is_run_script(record: &AuditRecord) -> bool {
    record.server.is_none() && record.tool.as_deref() == Some("run_script")
}

impl Calls {
    pub async fn of(auditor: &Auditor, script: &AuditRecord) -> Result<Self, AdminError> {
        let (records, is_cut) = auditor.calls_within(script, MAX_CALLS).await?;
        let mut children = HashMap::<Option<Uuid>, Vec<AuditRecord>>::new();
        records.into_iter().for_each(|record| children.entry(record.parent).or_default().push(record));
        let mut children_of = |id, depth| {
            let own = children.remove(&Some(id)).unwrap_or_default();
            own.into_iter().rev().map(move |record| (depth, record))
        };
        let (mut pending, mut rows) = (Vec::from_iter(children_of(script.id, 0)), Vec::new());
        while let Some((depth, record)) = pending.pop() {
            pending.extend(children_of(record.id, depth + 1));
            rows.push((depth, record));
        }
        Ok(Self { rows, is_cut, trace_id: script.trace_id })
    }
}
