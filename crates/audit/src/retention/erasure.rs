//! Removing what is old or personal. Each removal is first signed and recorded, so that the trail still verifies.

use std::collections::HashMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use model::{AuditFilter, AuditKind, AuditRecord, Outcome, When};
use serde::Deserialize;
use serde_json::{Value, json};
use store::{AuditAppender, AuditBatch, Error, Order, Store};
use uuid::Uuid;

use crate::{Actor, AuditSigner, Erased, Event, Signed};

const PRUNE: &str = "audit.prune";
const REDACT: &str = "audit.redact";

pub struct Eraser<'a> {
    pub store: &'a Store,
    pub signer: &'a AuditSigner,
    /// Who does it, and why.
    pub detail: Value,
}

/// All that the trail says was erased. Nothing here has checked the signatures.
#[derive(Default)]
pub(crate) struct Erasures {
    pub records_before: Option<(DateTime<Utc>, Signed<Erased>)>,
    arguments_before: Option<(DateTime<Utc>, Signed<Erased>)>,
    arguments_of: HashMap<Uuid, Signed<Erased>>,
}

impl Eraser<'_> {
    /// Those of the cuts that removed something. No record goes before the sink, if there is one, has it.
    pub async fn prune(&self, cuts: &[Erased], has_sink: bool) -> Result<Vec<Erased>, Error> {
        let mut made = Vec::new();
        for cut in cuts {
            let (Erased::RecordsBefore(time) | Erased::ArgumentsBefore(time)) = *cut else { continue };
            let only_contents = matches!(cut, Erased::ArgumentsBefore(_));
            if has_sink && !only_contents && self.store.sink_lacks_before(time).await? {
                return Err(Error::Refused(
                    "the sink has not yet taken all of those records; see `toolgate audit status`",
                ));
            }
            let had_copies = self.erase_copies_before(time).await?;
            if had_copies || self.store.has_audit_before(time, only_contents).await? {
                let record = self.record(PRUNE, *cut, None);
                AuditAppender::new(self.store.clone()).append(&record, Duration::from_secs(10)).await?;
                self.store.remove_audit_before(time, only_contents).await?;
                made.push(*cut);
            }
        }
        self.store.empty_log().await.map(|()| made)
    }

    /// Erases the contents of these records and their copies, and returns those that had any.
    pub async fn redact(&self, records: &[AuditRecord]) -> Result<Vec<Erased>, Error> {
        let mut made = Vec::new();
        for record in records {
            let mut had_copies =
                record.kind == AuditKind::Call && self.store.erase_answers_of(record).await?;
            // A held result's approval has the id of its call's record.
            let of_result = Some(record.id).filter(|_| {
                record.outcome == Outcome::Held && record.duration_ms.is_some() && !record.findings.is_empty()
            });
            for approval in approval_of(record).into_iter().chain(of_result) {
                had_copies |= self.store.erase_approval(&approval.simple().to_string()).await?;
                let about_it = AuditFilter { detail: Some(approval.simple().to_string()), ..decisions() };
                had_copies |= self.erase_decisions(&about_it, |id, _| id != record.id).await?;
            }
            if had_copies || record.has_contents() {
                self.erase_contents(record).await?;
                made.push(Erased::ArgumentsOf(record.id));
            }
        }
        self.store.empty_log().await.map(|()| made)
    }

    /// Erases what is kept elsewhere, or dated later, of the calls from before `time`. True if there was any.
    async fn erase_copies_before(&self, time: DateTime<Utc>) -> Result<bool, Error> {
        let mut had_any = self.store.erase_answers_before(time).await?;
        for call in self.store.audit_records_by_id(&self.store.calls_spanning(time).await?).await?.values() {
            had_any |= self.store.erase_answers_of(call).await?;
        }
        for approval in self.store.approvals_before(time).await? {
            had_any |= self.store.erase_approval(&approval).await?;
        }
        let later = AuditFilter { since: Some(When(time)), ..decisions() };
        Ok(self.erase_decisions(&later, |_, approval| AuditRecord::time_of(approval) < time).await?
            || had_any)
    }

    /// `is_meant` is given the id of a decision's record, and that of its approval. True if any had a reason.
    async fn erase_decisions(
        &self,
        filter: &AuditFilter,
        is_meant: impl Fn(Uuid, Uuid) -> bool,
    ) -> Result<bool, Error> {
        let (mut had_any, mut next) = (false, Some(Uuid::nil()));
        while next.is_some() {
            let records;
            (records, next) = self.store.audit_records(filter, Order::OldestFirst, next, 1000).await?;
            for record in &records {
                if record.has_contents()
                    && approval_of(record).is_some_and(|approval| is_meant(record.id, approval))
                {
                    self.erase_contents(record).await?;
                    had_any = true;
                }
            }
        }
        Ok(had_any)
    }

    async fn erase_contents(&self, of: &AuditRecord) -> Result<(), Error> {
        self.store
            .erase_contents(of.id, &self.record(REDACT, Erased::ArgumentsOf(of.id), of.server.as_deref()))
            .await
    }

    fn record(&self, action: &str, erased: Erased, server: Option<&str>) -> AuditBatch {
        let (mut event, mut detail) =
            (Event::new(AuditKind::Admin, action, Actor::HOST), self.detail.clone());
        detail["erasure"] = json!(self.signer.sign(erased));
        server.inspect(|server| _ = event.server(server));
        event.detail(&detail);
        self.signer.succeeded([event])
    }
}

fn decisions() -> AuditFilter {
    AuditFilter::of_action("approval.*")
}

/// The approval that a call waited for or used, or that a decision was on.
fn approval_of(record: &AuditRecord) -> Option<Uuid> {
    #[derive(Deserialize)]
    struct Detail {
        approval: Uuid,
    }
    serde_json::from_str(record.detail.as_ref()?.get()).ok().map(|Detail { approval }| approval)
}

impl Erasures {
    pub async fn read(store: &Store) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Detail {
            erasure: Signed<Erased>,
        }
        let mut all = Self::default();
        for filter in [PRUNE, REDACT].map(AuditFilter::of_action) {
            let mut next = Some(Uuid::nil());
            while next.is_some() {
                let records;
                (records, next) = store.audit_records(&filter, Order::OldestFirst, next, 1000).await?;
                let details = records
                    .iter()
                    .filter_map(|record| serde_json::from_str(record.detail.as_ref()?.get()).ok());
                details.for_each(|Detail { erasure }| all.add(erasure));
            }
        }
        Ok(all)
    }

    pub fn add(&mut self, erasure: Signed<Erased>) {
        let (latest, time) = match erasure.statement {
            Erased::ArgumentsOf(id) => {
                self.arguments_of.insert(id, erasure);
                return;
            }
            Erased::ArgumentsBefore(time) => (&mut self.arguments_before, time),
            Erased::RecordsBefore(time) => (&mut self.records_before, time),
        };
        if latest.as_ref().is_none_or(|(other, _)| *other < time) {
            *latest = Some((time, erasure));
        }
    }

    /// The one that accounts for a missing record, or else for its missing arguments.
    pub fn covering(&self, id: Uuid, is_whole_record: bool) -> Option<&Signed<Erased>> {
        let cuts =
            self.records_before.iter().chain(self.arguments_before.iter().filter(|_| !is_whole_record));
        let cut =
            cuts.into_iter().find(|(time, _)| AuditRecord::time_of(id) < *time).map(|(_, erasure)| erasure);
        cut.or(self.arguments_of.get(&id).filter(|_| !is_whole_record))
    }
}

/// The time from which the trail is whole, if it has been pruned.
pub async fn pruned_before(store: &Store) -> Result<Option<DateTime<Utc>>, Error> {
    Ok(Erasures::read(store).await?.records_before.map(|(time, _)| time))
}

pub(crate) fn lacks_contents(record: &AuditRecord) -> bool {
    (record.arguments_digest.is_some() && record.arguments.is_none())
        || (record.result_copy_digest.is_some() && record.result.is_none())
        || (record.reason_digest.is_some() && record.reason.is_none())
}
