//! Writing, sealing and verifying the audit trail. A call's intent is committed before its backend is contacted,
//! and concurrent calls share one commit.

mod background;
mod chain;
mod export;
mod metrics;
mod privacy;
mod recording;
mod retention;
mod sink;
mod status;
mod verification;

use std::sync::Arc;
use std::time::{Duration, Instant};

use model::{AuditKind, AuditMode, AuditSettings, Outcome};
use opentelemetry::metrics::Meter;
use store::Store;
use supervisor::Supervisor;
use uuid::Uuid;

pub use chain::sealer::Sealer;
pub use chain::signer::AuditSigner;
pub use chain::statement::{Checkpoint, Erased, ExportEntry, Manifest, Note, PublicKey, Signed};
pub use export::reader::Reader;
pub use export::spreadsheet::{csv_records, csv_rows};
pub use privacy::{
    DeclaredKeys, MAX_CONTENT_BYTES, MAX_QUERY_BYTES, Privacy, fingerprint, for_approver, without_fields,
};
pub use recording::event::{Actor, Event};
pub use recording::receipt::Receipt;
pub use recording::tally::Counted;
pub use retention::erasure::{Eraser, pruned_before};
pub use retention::{CLOCK_TOLERANCE, Due};
pub use status::{AuditStatus, Break, SealingStatus, SinkStatus, Stuck};
pub use verification::examiner::Examiner;
pub use verification::inspection::inspect;
pub use verification::verifier::{Failure, Summary, Verifier};

use crate::recording::entry::{Entry, Room};
use crate::recording::queue::Queue;
use crate::recording::refusals::Refusals;

#[derive(Clone)]
pub struct Audit {
    store: Store,
    queue: Arc<Queue>,
    refusals: Arc<Refusals>,
    sealer: Arc<Sealer>,
    progress: Arc<status::Progress>,
    signer: Arc<AuditSigner>,
    settings: Arc<AuditSettings>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("the audit trail can't be written")]
    Database,
    #[error("the audit queue is full")]
    QueueFull,
}

/// Why something must not go ahead.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct NotCommitted {
    pub cause: Unavailable,
    /// The record that will account for it once the trail can be written.
    pub record: Option<Uuid>,
}

impl Audit {
    /// Starts the writer and the background work on the current runtime.
    pub fn start(
        store: Store,
        signer: Arc<AuditSigner>,
        settings: AuditSettings,
        meter: Option<&Meter>,
        supervisor: &Supervisor,
    ) -> Self {
        let audit = Self {
            store: store.clone(),
            queue: Arc::default(),
            refusals: Arc::default(),
            sealer: Sealer::new(store.clone(), signer.clone(), settings.checkpoint_interval()).into(),
            progress: Arc::default(),
            settings: settings.into(),
            signer,
        };
        let commits = meter.map(|meter| metrics::observe(meter, &audit.queue));
        supervisor.spawn("audit writer", (audit.clone(), Arc::default()), move |(audit, in_hand)| {
            recording::writer::run(audit.queue, audit.store, audit.signer, commits.clone(), in_hand)
        });
        meter.inspect(|meter| metrics::observe_counts(meter, &audit.refusals));
        meter.inspect(|meter| metrics::observe_status(meter, &audit.progress));
        audit.start_background(supervisor);
        audit
    }

    pub fn settings(&self) -> &AuditSettings {
        &self.settings
    }

    /// Text that is not a sound JSON object is kept as a string, which any reader can parse.
    pub fn describe_arguments(&self, event: &mut Event, text: &str, is_sound: bool, privacy: Privacy<'_>) {
        let (content, plan) =
            privacy::of_arguments(text, is_sound, privacy, &self.settings.redact, &self.signer);
        let record = &mut event.record;
        (record.arguments, record.arguments_bytes) = (Some(content.json), Some(text.len() as i64));
        (record.arguments_salt, record.arguments_digest) = (Some(content.salt), Some(content.digest));
        event.redaction = plan;
    }

    /// Commits the intent of a call that will take at most `timeout`. In buffered mode, only queues it.
    pub async fn record_intent(&self, event: Event, timeout: Duration) -> Result<Receipt, NotCommitted> {
        self.record_intent_then(event, timeout, || {}).await
    }

    /// `on_accounted` runs once the call is sure of a record or a count, whatever becomes of this future.
    pub async fn record_intent_then(
        &self,
        event: Event,
        timeout: Duration,
        on_accounted: impl FnOnce(),
    ) -> Result<Receipt, NotCommitted> {
        let turn = match self.settings.mode {
            AuditMode::Strict => self.queue.turn_of(&event).await,
            AuditMode::Buffered => None,
        };
        let room = self.queue.reserve(&event, self.settings.mode).await;
        on_accounted();
        let room = match room {
            Ok(room) => Room { turn, ..room },
            Err(cause) => {
                let record = event.may_be_counted(Outcome::Failed).then(|| {
                    self.refusals.count(event, Outcome::Failed, &not_forwarded(cause), Instant::now())
                });
                return Err(NotCommitted { cause, record });
            }
        };
        // Made before the wait, so that a caller who leaves during it still gets an outcome.
        let (entry, receipt) = Receipt::open(event, timeout, self.queue.clone(), room);
        match self.submit(entry).await {
            Ok(()) => Ok(receipt),
            Err(cause) => {
                let record = Some(receipt.id());
                receipt.finish(Outcome::Failed, Some(&not_forwarded(cause)), None);
                Err(NotCommitted { cause, record })
            }
        }
    }

    /// Records an event in which nothing ran, such as a refusal, and gives the id of the record that accounts for it.
    /// If the database is down, the record waits in the queue and the caller does not.
    pub async fn record(&self, event: Event, outcome: Outcome, reason: &str) -> Option<Uuid> {
        self.try_record(event, outcome, reason).await.map_or_else(|failure| failure.record, Some)
    }

    /// The same, for what must not go ahead unrecorded.
    pub async fn try_record(
        &self,
        event: Event,
        outcome: Outcome,
        reason: &str,
    ) -> Result<Uuid, NotCommitted> {
        self.try_record_call(event, 0, |_| {}, outcome, reason).await
    }

    /// The same for a call. Past its principal's allowance it is only counted, and `describe`, which adds its
    /// arguments, does not run.
    pub async fn try_record_call(
        &self,
        mut event: Event,
        arguments_bytes: usize,
        describe: impl FnOnce(&mut Event),
        outcome: Outcome,
        reason: &str,
    ) -> Result<Uuid, NotCommitted> {
        let (id, may_be_counted) = (event.id(), event.may_be_counted(outcome));
        if may_be_counted && !self.refusals.allow(&event, arguments_bytes, outcome, reason, Instant::now()) {
            return self.count(event, outcome, reason);
        }
        describe(&mut event);
        let room = match self.queue.reserve(&event, self.settings.mode).await {
            Ok(room) => Some(room),
            Err(_) if may_be_counted => return self.count(event, outcome, reason),
            Err(cause) => return Err(NotCommitted { cause, record: None }),
        };
        let submitted = self.submit(Entry { room, ..event.concluded(outcome, Some(reason)) }).await;
        submitted.map(|()| id).map_err(|cause| NotCommitted { cause, record: Some(id) })
    }

    /// Counts a request that was turned away at the door. Those with the same source and reason become one record, so
    /// `reason` must not quote the request.
    pub fn count_refusal(&self, actor: Actor<'_>, reason: &str) {
        let event = Event::new(AuditKind::Auth, "authenticate", actor);
        self.refusals.count(event, Outcome::Denied, reason, Instant::now());
    }

    /// Counts a verified caller's request that was turned away unread, since the caller has its share of the gateway.
    pub fn count_overload(&self, actor: Actor<'_>, reason: &str) {
        self.refusals.count(
            Event::new(AuditKind::Auth, "admit", actor),
            Outcome::Limited,
            reason,
            Instant::now(),
        );
    }

    /// Counts a call that ended while it waited for its record. It did not run.
    pub fn count_abandoned(&self, event: Event) {
        self.refusals.count(event, Outcome::Cancelled, "it ended before it was sent", Instant::now());
    }

    /// Waits until all that this process has recorded or counted so far is committed.
    pub async fn flush(&self) -> Result<(), Unavailable> {
        self.queue_counts(true)?;
        self.flush_queued().await
    }

    /// The same without ending any count, for a reader who could otherwise get a record for each of their refusals.
    pub async fn flush_queued(&self) -> Result<(), Unavailable> {
        self.queue.commit(Entry::default()).await
    }

    /// Waits until no call is left without its outcome.
    pub async fn drained(&self) {
        while self.queue.used_bytes() > 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Before the trail is read: commits and seals what it can. One that can't be written may still be readable.
    pub async fn settle(&self) {
        if self.flush().await.is_ok() {
            self.seal_and_report().await;
        }
    }

    /// At shutdown, after a flush.
    pub async fn seal_and_log(&self) -> Result<(), store::Error> {
        self.sealer.seal().await?;
        self.sealer.log_checkpoint().await;
        Ok(())
    }

    pub fn is_writable(&self) -> bool {
        self.queue.is_writable()
    }

    async fn submit(&self, entry: Entry) -> Result<(), Unavailable> {
        if self.settings.mode == AuditMode::Strict {
            return self.queue.commit(entry).await;
        }
        self.queue.push(entry);
        Ok(())
    }

    fn count(&self, event: Event, outcome: Outcome, reason: &str) -> Result<Uuid, NotCommitted> {
        let record = self.refusals.count(event, outcome, reason, Instant::now());
        match self.settings.mode == AuditMode::Strict && !self.is_writable() {
            true => Err(NotCommitted { cause: Unavailable::Database, record: Some(record) }),
            false => Ok(record),
        }
    }

    /// Counts take no room in the queue, so a full one loses none. During an outage they stay open, and so stay few.
    fn queue_counts(&self, all: bool) -> Result<(), Unavailable> {
        if !self.is_writable() {
            return Err(Unavailable::Database);
        }
        self.refusals.close(all, Instant::now(), |entry| self.queue.push(entry));
        Ok(())
    }
}

fn not_forwarded(cause: Unavailable) -> String {
    format!("not forwarded: {cause}")
}
