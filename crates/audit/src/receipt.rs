use std::sync::Arc;
use std::time::Instant;

use model::Outcome;
use store::EventRow;
use tokio::sync::OwnedSemaphorePermit;
use uuid::Uuid;

use crate::event::outcome_row;
use crate::queue::{Entry, Queue};

/// Proof that a call's intent is committed. Only this crate can make one.
///
/// However the call ends, it leaves an outcome: dropped unfinished, it records `cancelled`.
#[must_use]
pub struct Receipt {
    id: Uuid,
    started: Instant,
    queue: Arc<Queue>,
    /// Held from the intent on, so that the outcome of a tool that has acted always fits in the queue.
    room: Option<OwnedSemaphorePermit>,
}

impl Receipt {
    pub(crate) fn new(event: &EventRow, queue: Arc<Queue>, room: OwnedSemaphorePermit) -> Self {
        Self { id: event.id, started: Instant::now(), queue, room: Some(room) }
    }

    /// Queues the outcome. The caller does not wait for it, and it is retried until it is written.
    pub fn finish(mut self, outcome: Outcome, reason: Option<&str>, result_bytes: Option<usize>) {
        self.conclude(outcome, reason, result_bytes);
    }

    fn conclude(&mut self, outcome: Outcome, reason: Option<&str>, result_bytes: Option<usize>) {
        if let Some(room) = self.room.take() {
            let mut row = outcome_row(self.id, outcome, reason, self.started.elapsed());
            row.result_bytes = result_bytes.map(|bytes| bytes as i64);
            self.queue.push(Entry { outcome: Some(row), room: Some(room), ..Entry::default() });
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.conclude(Outcome::Failed, Some("the gateway failed during the call"), None);
        } else {
            self.conclude(
                Outcome::Cancelled,
                Some("the caller cancelled or went away, or the gateway was stopped"),
                None,
            );
        }
    }
}
