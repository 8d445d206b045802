use admission::Claim;
use model::AuditRecord;
use store::{AuditBatch, OutcomeRow};
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::AuditSigner;
use crate::chain::Link;

/// The rows of one record that wait to be written.
#[derive(Default)]
pub(crate) struct Entry {
    pub event: Option<AuditRecord>,
    pub outcome: Option<OutcomeRow>,
    pub link: Option<Link>,
    pub room: Option<Room>,
    /// Dropped unanswered if the commit fails.
    pub waiter: Option<oneshot::Sender<()>>,
}

/// An entry's part of the queue.
pub(crate) struct Room {
    pub bytes: Claim,
    /// For a large entry that its caller waits for: its part of the next commits.
    pub turn: Option<Claim>,
}

impl AuditSigner {
    /// Takes the entries' rows.
    pub(crate) fn batch(&self, entries: &mut [Entry]) -> AuditBatch {
        AuditBatch {
            events: entries.iter_mut().filter_map(|entry| entry.event.take()).collect(),
            outcomes: entries.iter_mut().filter_map(|entry| entry.outcome.take()).collect(),
            unsealed: self.stamp(Uuid::now_v7(), entries.iter().filter_map(|entry| entry.link)),
        }
    }
}
