//! Who holds what of a pool, who waits, and whose turn it is.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use tokio::sync::oneshot;

use super::{Claim, Holder, Holders, QueueFull};

/// A claim of more than this part of a pool is large.
const SMALL_PART: usize = 256;
/// Large claims leave this part free, so that they never keep small ones out.
const RESERVED_PART: usize = 8;

pub(super) struct Ledger {
    pub capacity: usize,
    pub max_waiting: usize,
    pub max_overdrafts: usize,
    pub used: usize,
    pub overdrawn: usize,
    pub waiting: usize,
    held: HashMap<u64, usize>,
    /// The holders that have one.
    overdrafts: Vec<u64>,
    /// Apart for each set of holders, so that nobody waits behind a claim that only another's share holds up.
    queues: HashMap<QueueKey, Queue>,
    clock: u64,
}

type QueueKey = (u64, Option<u64>);

struct Queue {
    /// When it began, or was last served.
    since: u64,
    /// Never empty.
    waiters: VecDeque<Waiter>,
}

pub(super) struct Waiter {
    pub holders: Holders,
    pub granted: oneshot::Sender<Claim>,
    number: u64,
    has: usize,
    more: usize,
}

pub(super) struct Grant {
    pub waiter: Waiter,
    pub size: usize,
    pub overdraft: Option<usize>,
}

impl Holders {
    fn each(self) -> impl Iterator<Item = Holder> {
        std::iter::once(self.0).chain(self.1)
    }

    fn key(self) -> QueueKey {
        (self.0.key, self.1.map(|holder| holder.key))
    }
}

impl Ledger {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            max_waiting: usize::MAX,
            max_overdrafts: 0,
            used: 0,
            overdrawn: 0,
            waiting: 0,
            held: HashMap::default(),
            overdrafts: Vec::new(),
            queues: HashMap::default(),
            clock: 0,
        }
    }

    pub fn held_by(&self, holder: Holder) -> usize {
        self.held.get(&holder.key).copied().unwrap_or_default()
    }

    /// How much was counted for a claim that `has` some and wants `more`.
    pub fn try_take(&mut self, holders: Holders, has: usize, more: usize) -> Option<usize> {
        self.fitting(holders, has, more).inspect(|size| self.add(holders, *size))
    }

    pub fn add(&mut self, holders: Holders, size: usize) {
        self.used += size;
        for holder in holders.each().filter(|_| size > 0) {
            *self.held.entry(holder.key).or_default() += size;
        }
    }

    pub fn release(&mut self, holders: Holders, size: usize, overdraft: Option<usize>) -> Vec<Grant> {
        self.used -= size;
        for holder in holders.each() {
            if let Entry::Occupied(mut held) = self.held.entry(holder.key) {
                *held.get_mut() -= size;
                if *held.get() == 0 {
                    held.remove();
                }
            }
        }
        if let Some(overdraft) = overdraft {
            self.overdrawn -= overdraft;
            self.overdrafts.retain(|key| *key != holders.0.key);
        }
        self.grant()
    }

    /// Gives the number of its place.
    pub fn enqueue(
        &mut self,
        holders: Holders,
        has: usize,
        more: usize,
        granted: oneshot::Sender<Claim>,
    ) -> Result<u64, QueueFull> {
        if self.waiting >= self.max_waiting {
            let longest = self.makes_way_for(holders).ok_or(QueueFull)?;
            self.dequeue(longest, self.queues[&longest].waiters.len() - 1);
        }
        (self.clock, self.waiting) = (self.clock + 1, self.waiting + 1);
        let number = self.clock;
        let queue =
            self.queues.entry(holders.key()).or_insert(Queue { since: number, waiters: VecDeque::new() });
        queue.waiters.push_back(Waiter { holders, granted, number, has, more });
        Ok(number)
    }

    pub fn is_full_for(&self, holders: Holders) -> bool {
        self.waiting >= self.max_waiting
            && self.fitting(holders, 0, 1).is_none()
            && self.makes_way_for(holders).is_none()
    }

    /// The longest queue, if it would still be as long as the newcomer's after giving up a place.
    fn makes_way_for(&self, holders: Holders) -> Option<QueueKey> {
        let own = self.queues.get(&holders.key()).map_or(0, |queue| queue.waiters.len());
        let (length, key) = self.queues.iter().map(|(key, queue)| (queue.waiters.len(), *key)).max()?;
        (length > own + 1).then_some(key)
    }

    /// Those behind it may fit where it did not.
    pub fn leave(&mut self, holders: Holders, number: u64) -> Vec<Grant> {
        let queue = self.queues.get(&holders.key());
        match queue.and_then(|queue| queue.waiters.binary_search_by_key(&number, |one| one.number).ok()) {
            Some(position) => {
                self.dequeue(holders.key(), position);
                self.grant()
            }
            None => Vec::new(),
        }
    }

    /// Serves whoever holds least, and among equals whoever was served longest ago.
    pub fn grant(&mut self) -> Vec<Grant> {
        let mut grants = Vec::new();
        while self.waiting > 0 {
            let heads = self.queues.iter().filter_map(|(key, queue)| {
                let Waiter { holders, has, more, .. } = *queue.waiters.front()?;
                let size = self.fitting(holders, has, more);
                (size.is_some() || self.may_overdraw(holders.0))
                    .then(|| ((size.is_none(), self.held_by(holders.0), queue.since), *key, size))
            });
            let Some((_, key, size)) = heads.min() else { break };
            let Some(waiter) = self.dequeue(key, 0) else { break };
            self.clock += 1;
            self.queues.entry(key).and_modify(|queue| queue.since = self.clock);
            if waiter.granted.is_closed() {
                continue;
            }
            let overdraft = size.is_none().then_some(waiter.more);
            self.add(waiter.holders, size.unwrap_or_default());
            self.overdrawn += overdraft.unwrap_or_default();
            self.overdrafts.extend(overdraft.map(|_| key.0));
            grants.push(Grant { waiter, size: size.unwrap_or_default(), overdraft });
        }
        grants
    }

    fn dequeue(&mut self, key: QueueKey, position: usize) -> Option<Waiter> {
        let Entry::Occupied(mut queue) = self.queues.entry(key) else { return None };
        let waiter = queue.get_mut().waiters.remove(position)?;
        if queue.get().waiters.is_empty() {
            queue.remove();
        }
        self.waiting -= 1;
        Some(waiter)
    }

    fn may_overdraw(&self, holder: Holder) -> bool {
        holder.may_overdraw
            && self.overdrafts.len() < self.max_overdrafts
            && !self.overdrafts.contains(&holder.key)
    }

    /// What is too large for the pool counts as three quarters of it, and so runs when it has those to itself.
    fn fitting(&self, holders: Holders, has: usize, more: usize) -> Option<usize> {
        let size = more.min((self.capacity - self.capacity / 4).saturating_sub(has).max(1));
        let free = self.capacity.checked_sub(self.used + size)?;
        let is_large = has + size > (self.capacity / SMALL_PART).max(1);
        let needs_overdraft = size < more && self.max_overdrafts > 0 && holders.0.may_overdraw;
        if needs_overdraft || (is_large && free < self.capacity / RESERVED_PART) {
            return None;
        }
        let is_within_share = |holder: Holder| {
            let (held, part) = (self.held_by(holder), f64::from(holder.percent) / 100.0);
            // A holder's only claim, or only large one, needs no share. For a holder that is alone, the two sides of
            // the last test meet at its percentage.
            held <= has + if is_large { self.capacity / SMALL_PART } else { 0 }
                || holder.percent >= 100
                || (held + size) as f64 * self.capacity as f64 * (1.0 - part).powi(2)
                    <= part * (free as f64).powi(2)
        };
        holders.each().all(is_within_share).then_some(size)
    }
}
