use std::collections::VecDeque;

use std::time::Duration;

use admission::{Claim, Holder, Pool, memory};
use model::AuditMode;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use crate::recording::entry::{Entry, Room};
use crate::{Event, Unavailable};

/// What a record takes besides its texts. A running call holds just this, for its outcome.
///
/// Bound (Audit trail): The least that a record or a running call takes of the audit queue's memory.
pub(crate) const RECORD_BYTES: usize = 1024;
/// Every call waits for the commit that it is in, so larger records take turns at filling one.
const SMALL_RECORD_BYTES: usize = 8 * 1024;
const LARGE_RECORDS_AT_ONCE_BYTES: usize = 1024 * 1024;
const MAX_BATCH_ENTRIES: usize = 512;
/// How long a row that nobody waits for may wait to share a later commit.
const LINGER: Duration = Duration::from_millis(20);
/// How long a caller waits for room in buffered mode.
const PUSH_BACK: Duration = Duration::from_secs(3);

pub(crate) struct Queue {
    state: Mutex<State>,
    room: Pool,
    turns: Pool,
    wake: Notify,
}

#[derive(Default)]
struct State {
    entries: VecDeque<Entry>,
    has_waiter: bool,
    is_failing: bool,
}

impl Default for Queue {
    fn default() -> Self {
        let (room, turns) = (Pool::new(memory().limit / 16), Pool::new(LARGE_RECORDS_AT_ONCE_BYTES));
        Self { state: Mutex::default(), room, turns, wake: Notify::new() }
    }
}

impl Queue {
    pub async fn reserve(&self, event: &Event, mode: AuditMode) -> Result<Room, Unavailable> {
        let (size, event) = (size_of_record(event), &event.record);
        let mut bytes = self.room.empty_claim(Holder::new(&event.principal).up_to(90));
        let has_room = bytes.try_grow(size)
            || (mode == AuditMode::Buffered
                && matches!(Box::pin(tokio::time::timeout(PUSH_BACK, bytes.grow(size))).await, Ok(Ok(()))));
        has_room.then_some(Room { bytes, turn: None }).ok_or_else(|| {
            tracing::error!(
                action = event.action,
                principal = event.principal,
                server = event.server,
                tool = event.tool,
                "the audit queue is full: this request was refused, and has no record of its own"
            );
            Unavailable::QueueFull
        })
    }

    /// `None` for a record that is small.
    pub async fn turn_of(&self, event: &Event) -> Option<Claim> {
        let size = Some(size_of_record(event)).filter(|size| *size > SMALL_RECORD_BYTES)?;
        Box::pin(self.turns.claim(Holder::new(&event.record.principal).up_to(50), size)).await.ok()
    }

    pub fn push(&self, mut entry: Entry) {
        let mut state = self.state.lock();
        if state.is_failing {
            entry.waiter = None;
            if entry.event.is_none() && entry.outcome.is_none() {
                return;
            }
        }
        let should_wake = state.entries.is_empty() || (entry.waiter.is_some() && !state.has_waiter);
        state.has_waiter |= entry.waiter.is_some();
        state.entries.push_back(entry);
        drop(state);
        if should_wake {
            self.wake.notify_one();
        }
    }

    /// On failure the entry stays queued, and is written when the database is back.
    pub async fn commit(&self, mut entry: Entry) -> Result<(), Unavailable> {
        // It stays with the one who waits, so that an outage does not keep it.
        let _turn = entry.room.as_mut().and_then(|room| room.turn.take());
        let (waiter, committed) = oneshot::channel();
        self.push(Entry { waiter: Some(waiter), ..entry });
        committed.await.map_err(|_| Unavailable::Database)
    }

    pub async fn next_batch(&self) -> Vec<Entry> {
        while self.state.lock().entries.is_empty() {
            self.wake.notified().await;
        }
        let urgent = async {
            while !self.state.lock().is_urgent() {
                self.wake.notified().await;
            }
        };
        _ = tokio::time::timeout(LINGER, urgent).await;

        let mut state = self.state.lock();
        let size = state.entries.len().min(MAX_BATCH_ENTRIES);
        let batch = state.entries.drain(..size).collect();
        state.has_waiter &= !state.entries.is_empty();
        batch
    }

    /// While the database is failing, nobody waits for it: they are refused at once.
    pub fn set_failing(&self, is_failing: bool) {
        let mut state = self.state.lock();
        if is_failing && !state.is_failing {
            state.entries.iter_mut().for_each(|entry| entry.waiter = None);
        }
        state.is_failing = is_failing;
    }

    pub fn used_bytes(&self) -> usize {
        self.room.used()
    }

    pub fn capacity_bytes(&self) -> usize {
        self.room.capacity()
    }

    pub fn is_writable(&self) -> bool {
        !self.state.lock().is_failing
    }
}

fn size_of_record(Event { record, .. }: &Event) -> usize {
    let texts = [&record.arguments, &record.detail].into_iter().flatten().map(|json| json.get());
    RECORD_BYTES + texts.chain(record.groups.iter().map(String::as_str)).map(str::len).sum::<usize>()
}

impl State {
    fn is_urgent(&self) -> bool {
        self.has_waiter || self.entries.len() >= MAX_BATCH_ENTRIES
    }
}
