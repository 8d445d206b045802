use std::sync::Arc;
use std::time::{Duration, Instant};

use admission::Claim;
use model::digest::sha256;
use model::{CallError, ErrorKind, Hex, Observations, Outcome};
use store::Reason;

use uuid::Uuid;

use crate::chain::Link;
use crate::chain::digest::{self, Digest};
use crate::privacy::RedactionPlan;
use crate::recording::entry::{Entry, Room};
use crate::recording::event::{ending, erasable, lasting, outcome_row};
use crate::recording::queue::{Queue, RECORD_BYTES};
use crate::{Event, MAX_CONTENT_BYTES};

/// How long after a call's own deadline its outcome may still be on its way.
const OUTCOME_GRACE: Duration = Duration::from_secs(10);

/// Beside its place.
const FINDING_BYTES: usize = 200;

/// Proof that a call's intent is committed or, in buffered mode, queued. Only this crate can make one.
///
/// However the call ends, it leaves an outcome: dropped unfinished, it records `cancelled`.
#[must_use]
pub struct Receipt {
    id: Uuid,
    intent: Digest,
    redaction: RedactionPlan,
    observations: Option<Box<Observations>>,
    started: Instant,
    queue: Arc<Queue>,
    /// Held from the intent on, so that the outcome of a tool that has acted always fits in the queue.
    room: Option<Claim>,
}

impl Receipt {
    /// With the entry for the intent.
    pub(crate) fn open(event: Event, timeout: Duration, queue: Arc<Queue>, mut room: Room) -> (Entry, Self) {
        let Event { record, redaction, observations, .. } = event;
        let (id, intent) = (record.id, digest::of_intent(&record));
        let link = Link {
            id,
            digest: digest::of_abandoned(intent),
            due: Some(record.time + timeout + OUTCOME_GRACE),
        };
        let for_outcome = room.bytes.split_off(RECORD_BYTES);
        let entry = Entry { event: Some(record), link: Some(link), room: Some(room), ..Entry::default() };
        (
            entry,
            Self {
                id,
                intent,
                redaction,
                observations,
                started: Instant::now(),
                queue,
                room: Some(for_outcome),
            },
        )
    }

    /// The id of the call's record.
    pub fn id(&self) -> Uuid {
        self.id
    }

    /// Replaces the findings that the call began with. The values that were found are kept out of the reason and the result.
    pub fn found(
        &mut self,
        findings: Vec<model::Finding>,
        shadow: Vec<String>,
        values: impl IntoIterator<Item = String>,
    ) {
        if !findings.is_empty() {
            let noted = self.observations.get_or_insert_default();
            noted.findings = findings;
            let new = Vec::from_iter(shadow.into_iter().filter(|label| !noted.shadow.contains(label)));
            noted.shadow.extend(new);
        }
        self.redaction.conceal(values);
    }

    /// Queues the outcome. The caller does not wait for it, and it is retried until it is written. `result` is JSON.
    /// `reason` outlasts an erasure, so it must quote neither the arguments nor a backend.
    pub fn finish(mut self, outcome: Outcome, reason: Option<&str>, result: Option<&str>) {
        self.conclude(outcome, reason.map(lasting), result);
    }

    /// The error's reason is erased with the arguments.
    pub fn fail(mut self, error: &CallError) {
        let may_quote_arguments = matches!(error.kind, ErrorKind::BackendError | ErrorKind::InvalidArguments);
        let reason = match self.redaction.is_digest_only && may_quote_arguments {
            true => format!("{}; its text may quote the arguments, so it is not recorded", error.kind).into(),
            false => self.redaction.without_secrets(&error.reason),
        };
        self.conclude(error.kind.outcome(), Some(erasable(&reason)), None);
    }

    fn conclude(&mut self, outcome: Outcome, reason: Option<Reason>, result: Option<&str>) {
        if let Some(mut bytes) = self.room.take() {
            let mut row = outcome_row(self.id, outcome, reason, self.started.elapsed());
            row.result_bytes = result.map(|json| json.len() as i64);
            row.result_digest = result.map(|json| Hex(sha256(json)));
            row.result = result.and_then(|json| self.redaction.result(json)).map(Box::new);
            row.observations = self.observations.take();
            if let Some(noted) = &row.observations {
                bytes.force(noted.findings.iter().map(|finding| FINDING_BYTES + finding.place.len()).sum());
            }
            if let Some(json) = result.filter(|_| row.result.is_some()) {
                bytes.force(json.len().min(MAX_CONTENT_BYTES));
            }
            self.queue.push(Entry { room: Some(Room { bytes, turn: None }), ..ending(self.intent, row) });
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.conclude(Outcome::Failed, Some(lasting("the gateway failed during the call")), None);
        } else {
            self.conclude(
                Outcome::Cancelled,
                Some(lasting("the caller cancelled or went away, or the gateway was stopped")),
                None,
            );
        }
    }
}
