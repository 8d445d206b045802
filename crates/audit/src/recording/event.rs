use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use chrono::Utc;
use model::{AuditKind, AuditRecord, Door, Hex, Identity, Item, NO_SERVER, Observations, Outcome, clip};
use serde_json::Value;
use store::{AuditBatch, OutcomeRow, Reason};
use uuid::Uuid;

use crate::AuditSigner;
use crate::chain::Link;
use crate::chain::digest;
use crate::privacy::{RedactionPlan, excerpt};
use crate::recording::entry::Entry;

/// Names are indexed, and PostgreSQL refuses an index entry over about 2,700 bytes.
const MAX_NAME_BYTES: usize = 512;
const MAX_REASON_BYTES: usize = 2048;

/// Who acted, and from where.
#[derive(Clone, Copy, Debug)]
pub struct Actor<'a> {
    pub identity: Option<&'a Identity>,
    pub source: IpAddr,
    pub door: Door,
}

impl Actor<'_> {
    pub fn stranger(source: IpAddr, door: Door) -> Self {
        Self { identity: None, source, door }
    }

    /// The gateway itself, or a command on its host.
    pub const HOST: Self =
        Self { identity: None, source: IpAddr::V4(Ipv4Addr::UNSPECIFIED), door: Door::Host };
}

/// An event before its outcome. It takes any text, and keeps it in a form that no database refuses.
#[derive(Debug)]
pub struct Event {
    pub(crate) record: AuditRecord,
    pub(crate) redaction: RedactionPlan,
    /// They go with the outcome.
    pub(crate) observations: Option<Box<Observations>>,
    pub(crate) has_known_server: bool,
    pub(crate) has_known_item: bool,
    needs_own_record: bool,
    pub(crate) may_use_reserve: bool,
}

impl Event {
    pub fn new(kind: AuditKind, action: &str, actor: Actor<'_>) -> Self {
        let of_identity =
            |part: fn(&Identity) -> Option<&String>| Some(storable(part(actor.identity?)?, MAX_NAME_BYTES));
        let record = AuditRecord {
            kind,
            action: action.to_owned(),
            door: actor.door,
            principal: of_identity(|identity| Some(&identity.id)),
            name: of_identity(|identity| identity.name.as_ref()),
            email: of_identity(|identity| identity.email.as_ref()),
            groups: actor.identity.map(|identity| identity.groups.clone()).unwrap_or_default(),
            client: of_identity(|identity| identity.client.as_ref()),
            source: Some(actor.source)
                .filter(|source| !source.is_unspecified())
                .map(|source| source.to_string()),
            outcome: Outcome::Pending,
            ..AuditRecord::blank(Uuid::now_v7())
        };
        Self {
            record,
            redaction: RedactionPlan::default(),
            observations: None,
            has_known_server: true,
            has_known_item: false,
            needs_own_record: false,
            may_use_reserve: true,
        }
    }

    /// The id that its record has, if it gets one of its own.
    pub(crate) fn id(&self) -> Uuid {
        self.record.id
    }

    pub fn server(&mut self, server: &str) -> &mut Self {
        self.record.server = (server != NO_SERVER).then(|| storable(server, MAX_NAME_BYTES));
        self
    }

    pub fn tool(&mut self, item: Item<'_>, definition_hash: Option<[u8; 32]>) -> &mut Self {
        let room = MAX_NAME_BYTES - item.kind.named("").to_string().len();
        self.record.tool = Some(item.kind.named(&excerpt(item.name, room)).to_string());
        self.record.definition_hash = definition_hash.map(Hex);
        self
    }

    pub fn rule(&mut self, rule: Option<&str>) -> &mut Self {
        self.record.rule = rule.map(|rule| storable(rule, MAX_REASON_BYTES));
        self
    }

    pub fn approvers(&mut self, approvers: &[String]) -> &mut Self {
        self.record.approvers = approvers.to_vec();
        self
    }

    pub fn trace_id(&mut self, trace_id: [u8; 16]) -> &mut Self {
        self.record.trace_id = Some(Hex(trace_id));
        self
    }

    pub fn parent(&mut self, parent: Option<Uuid>) -> &mut Self {
        self.record.parent = parent;
        self
    }

    pub fn observed(&mut self, observations: Observations) -> &mut Self {
        self.observations = (!observations.is_empty()).then(|| observations.into());
        self
    }

    /// Keeps these out of its reason and result. It follows the describing of the arguments.
    pub fn conceal(&mut self, values: impl IntoIterator<Item = String>) -> &mut Self {
        self.redaction.conceal(values);
        self
    }

    pub fn detail(&mut self, detail: &Value) -> &mut Self {
        self.record.detail = serde_json::value::to_raw_value(detail).ok();
        self
    }

    /// Says whether its server and its item exist. Counts don't tell apart the names that a caller made up.
    pub fn known(&mut self, server: bool, item: bool) -> &mut Self {
        (self.has_known_server, self.has_known_item) = (server, item);
        self
    }

    /// For a caller who is told that there is no such item. If a hidden one got a record where a missing one is only
    /// counted, the wait for that record would give it away.
    pub fn answered_as_missing(&mut self) -> &mut Self {
        self.may_use_reserve = false;
        self
    }

    /// For a refusal that leaves something behind, to which only its own record leads.
    pub fn never_counted(&mut self) -> &mut Self {
        self.needs_own_record = true;
        self
    }

    /// What the gateway does of itself, and what an admin is allowed to do, is never only counted.
    pub(crate) fn may_be_counted(&self, outcome: Outcome) -> bool {
        let is_granted = self.record.kind == AuditKind::Admin && !outcome.is_stopped();
        self.record.principal.is_some() && !is_granted && !self.needs_own_record
    }

    /// Both rows of an event that is over as soon as it starts.
    pub(crate) fn concluded(self, outcome: Outcome, reason: Option<&str>) -> Entry {
        let elapsed = (Utc::now() - self.record.time).to_std().unwrap_or_default();
        let row = outcome_row(self.id(), outcome, reason.map(|reason| self.kept(outcome, reason)), elapsed);
        self.ended_by(row)
    }

    /// Both rows of a count, which has no duration.
    pub(crate) fn counted(self, outcome: Outcome, reason: &str) -> Entry {
        let row = outcome_row(self.id(), outcome, Some(self.kept(outcome, reason)), Duration::ZERO);
        self.ended_by(OutcomeRow { duration_us: None, ..row })
    }

    fn kept(&self, outcome: Outcome, reason: &str) -> Reason {
        let kept_as = if may_quote_arguments(&self.record, outcome) { erasable } else { lasting };
        kept_as(&self.redaction.without_secrets(reason))
    }

    fn ended_by(self, row: OutcomeRow) -> Entry {
        let ending =
            ending(digest::of_intent(&self.record), OutcomeRow { observations: self.observations, ..row });
        Entry { event: Some(self.record), ..ending }
    }
}

impl AuditSigner {
    /// The records of these events, for committing together with the change that they record.
    pub fn succeeded(&self, events: impl IntoIterator<Item = Event>) -> AuditBatch {
        self.batch(&mut Vec::from_iter(events.into_iter().map(|event| event.concluded(Outcome::Ok, None))))
    }

    /// The same for an approver's decision. What they wrote is erased with the call's arguments.
    pub fn decided(&self, event: Event, reason: Option<&str>) -> AuditBatch {
        self.batch(&mut [event.concluded(Outcome::Ok, reason)])
    }
}

pub(crate) fn may_quote_arguments(record: &AuditRecord, outcome: Outcome) -> bool {
    match outcome {
        _ if record.kind != AuditKind::Call => record.is_decision(),
        Outcome::Ok | Outcome::Held | Outcome::Limited => false,
        // A rule may name a key that it refuses. Without a rule, the reason is all that tells the cause.
        Outcome::Denied => record.rule.is_some(),
        _ => true,
    }
}

pub(crate) fn lasting(reason: &str) -> Reason {
    Reason::Lasting(excerpt(reason, MAX_REASON_BYTES))
}

pub(crate) fn erasable(reason: &str) -> Reason {
    let (text, mut salt) = (excerpt(reason, MAX_REASON_BYTES), Hex([0; 16]));
    aws_lc_rs::rand::fill(&mut salt.0).expect("the system has a source of randomness");
    Reason::Erasable { digest: digest::salted(&salt, &text), text, salt }
}

pub(crate) fn outcome_row(
    id: Uuid,
    outcome: Outcome,
    reason: Option<Reason>,
    elapsed: Duration,
) -> OutcomeRow {
    OutcomeRow {
        id,
        outcome,
        reason,
        duration_us: Some(elapsed.as_micros() as i64),
        result_bytes: None,
        result_digest: None,
        result: None,
        observations: None,
    }
}

pub(crate) fn ending(intent: digest::Digest, outcome: OutcomeRow) -> Entry {
    let link = Link { id: outcome.id, digest: digest::of_whole(intent, &outcome), due: None };
    Entry { outcome: Some(outcome), link: Some(link), ..Entry::default() }
}

fn storable(text: &str, max_bytes: usize) -> String {
    clip(text, max_bytes).replace('\0', "\u{fffd}")
}
