//! Which refusals get a record of their own. The others are counted, so that no caller can fill the trail.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use model::{AuditKind, Door, Outcome};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::recording::allowance::{Allowance, REFILL};
use crate::recording::entry::Entry;
use crate::recording::event::may_quote_arguments;
use crate::recording::tally::Tally;
use crate::{Event, MAX_CONTENT_BYTES};

const RECORDS: usize = 1000;
const BYTES: usize = 4 << 20;
/// Only for the first refusal of its sort, which a flood of another sort must not hide.
const RESERVED_RECORDS: usize = 100;
const RESERVED_BYTES: usize = 1 << 20;
/// Arguments past what a record keeps are still searched for secrets, so this many bytes of them cost one.
const UNKEPT_BYTES_PER_BYTE: usize = 32;
const MAX_SORTS_REMEMBERED: usize = 1024;

/// Past so many open counts, further ones no longer tell tools and sources apart, and past twice as many, servers.
const COUNTS_OF_A_PRINCIPAL: usize = 32;
const COUNTS_OF_STRANGERS: usize = 100;
/// Callers hold the ids of counts, so those are written as soon as one record a second allows.
const WINDOW_FOR_EACH_COUNT: Duration = Duration::from_secs(1);
const LONGEST_WINDOW: Duration = Duration::from_secs(10);

const REASON_LEFT_OUT: &str = "the reason may quote the arguments, so it is not recorded with a count";

#[derive(Default)]
pub(crate) struct Refusals {
    /// By principal. All strangers share one.
    accounts: Mutex<HashMap<Option<String>, Account>>,
    /// Held until closed counts are queued, or a flush could pass them on their way.
    closing: Mutex<()>,
    total: AtomicU64,
}

struct Account {
    allowance: Allowance,
    reserve: Allowance,
    /// The hashes of the sorts that have had a record of their own since `remembered_since`.
    recorded: HashSet<u64>,
    remembered_since: Instant,
    counts: HashMap<Sort, Tally>,
    counting_since: Instant,
    /// Whether more than failed sign-ins, whose ids nobody is given, are among the counts.
    has_given_ids: bool,
}

/// What refusals must share to be counted together. No name that a caller made up is part of it.
#[derive(PartialEq, Eq, Hash)]
struct Sort {
    kind: AuditKind,
    action: String,
    outcome: Outcome,
    rule: Option<String>,
    reason: Option<String>,
    server: Option<String>,
    tool: Option<String>,
    /// With the source and the client.
    door: Option<(Door, Option<String>, Option<String>)>,
}

impl Refusals {
    /// Whether the event gets a record of its own, which is then paid for.
    pub fn allow(
        &self,
        event: &Event,
        arguments_bytes: usize,
        outcome: Outcome,
        reason: &str,
        now: Instant,
    ) -> bool {
        let (sort, cost) = (Sort::of(event, outcome, reason), cost(event, arguments_bytes, reason));
        let mut accounts = self.accounts.lock();
        let account = accounts.entry(event.record.principal.clone()).or_insert_with(|| Account::new(now));
        if account.recorded.len() >= MAX_SORTS_REMEMBERED || now > account.remembered_since + REFILL {
            (account.recorded, account.remembered_since) = (HashSet::new(), now);
        }
        let hash = account.counts.hasher().hash_one(&sort);
        let is_allowed = account.allowance.spend(cost, now)
            || (event.may_use_reserve
                && !account.recorded.contains(&hash)
                && account.reserve.spend(cost, now));
        account.recorded.extend(is_allowed.then_some(hash));
        is_allowed
    }

    /// Gives the id of the record that will have the count.
    pub fn count(&self, event: Event, outcome: Outcome, reason: &str, now: Instant) -> Uuid {
        self.total.fetch_add(1, Ordering::Relaxed);
        let (mut sort, record) = (Sort::of(&event, outcome, reason), &event.record);
        // The arguments have not been read, so nothing tells which of the reason's words are secret.
        let is_private = outcome != Outcome::Failed && may_quote_arguments(record, outcome);
        let reason = if is_private { REASON_LEFT_OUT } else { reason };
        let most = if record.principal.is_some() { COUNTS_OF_A_PRINCIPAL } else { COUNTS_OF_STRANGERS };

        let mut accounts = self.accounts.lock();
        let account = accounts.entry(record.principal.clone()).or_insert_with(|| Account::new(now));
        let counts = &mut account.counts;
        if counts.is_empty() {
            (account.counting_since, account.has_given_ids) = (now, false);
        }
        account.has_given_ids |= record.kind != AuditKind::Auth;
        if counts.len() >= most && !counts.contains_key(&sort) {
            (sort.tool, sort.door) = (None, None);
        }
        if counts.len() >= 2 * most && !counts.contains_key(&sort) {
            sort.server = None;
            sort.reason.take_if(|_| record.kind != AuditKind::Auth);
        }
        match counts.get_mut(&sort) {
            Some(tally) => {
                tally.add(record, reason);
                tally.id()
            }
            None => counts.entry(sort).or_insert(Tally::new(event, outcome, reason)).id(),
        }
    }

    /// Ends the counts whose window is over, or all of them, and gives their records to `queue`.
    pub fn close(&self, all: bool, now: Instant, queue: impl FnMut(Entry)) {
        let (_closing, mut closed) = (self.closing.lock(), Vec::new());
        self.accounts.lock().retain(|_, account| {
            if all || now >= account.counting_since + account.window() {
                closed.extend(account.counts.drain().map(|(_, tally)| tally));
            }
            !(account.counts.is_empty() && account.allowance.is_whole(now) && account.reserve.is_whole(now))
        });
        closed.into_iter().map(Tally::into_entry).for_each(queue);
    }

    /// How many events have been counted since the start.
    pub fn total(&self) -> u64 {
        self.total.load(Ordering::Relaxed)
    }
}

impl Account {
    fn new(now: Instant) -> Self {
        Self {
            allowance: Allowance::new(RECORDS, BYTES, now),
            reserve: Allowance::new(RESERVED_RECORDS, RESERVED_BYTES, now),
            recorded: HashSet::new(),
            remembered_since: now,
            counts: HashMap::new(),
            counting_since: now,
            has_given_ids: false,
        }
    }

    fn window(&self) -> Duration {
        match self.has_given_ids {
            true => LONGEST_WINDOW.min(WINDOW_FOR_EACH_COUNT * self.counts.len() as u32),
            false => LONGEST_WINDOW,
        }
    }
}

impl Sort {
    fn of(event: &Event, outcome: Outcome, reason: &str) -> Self {
        let record = &event.record;
        let is_sign_in = record.kind == AuditKind::Auth;
        // Where no rule decided, only the reason tells a lock from a missing role.
        let is_telling =
            record.kind == AuditKind::Call && outcome == Outcome::Denied && record.rule.is_none();
        Self {
            kind: record.kind,
            action: record.action.clone(),
            outcome,
            rule: record.rule.clone(),
            reason: (is_sign_in || is_telling).then(|| reason.to_owned()),
            server: record.server.clone().filter(|_| event.has_known_server),
            tool: record.tool.clone().filter(|_| event.has_known_item || record.definition_hash.is_some()),
            door: is_sign_in.then(|| (record.door, record.source.clone(), record.client.clone())),
        }
    }
}

/// The bytes of a record that its caller has a say in.
fn cost(Event { record, observations, .. }: &Event, arguments_bytes: usize, reason: &str) -> usize {
    let kept = arguments_bytes.min(MAX_CONTENT_BYTES);
    let texts = [record.tool.as_deref(), record.detail.as_ref().map(|json| json.get()), Some(reason)];
    let texts = texts.into_iter().flatten().chain(record.groups.iter().map(String::as_str));
    let findings = observations.iter().flat_map(|noted| &noted.findings);
    let texts = texts.chain(findings.flat_map(|one| [&one.guard, &one.kind, &one.place]).map(String::as_str));
    kept + (arguments_bytes - kept) / UNKEPT_BYTES_PER_BYTE + texts.map(str::len).sum::<usize>()
}

#[cfg(test)]
mod tests;
