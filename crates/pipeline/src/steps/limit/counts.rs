//! What one replica knows of the counts, and what it may decide by that.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use policy::Bucket;
use store::{Count, CountKey};

use super::claim::{Claim, Measure, Refusal, Verdict, check, time_until};

/// A replica lets one part in so many of a rate through before the store has heard of them.
const RATE_ALLOWANCE: u32 = 200;
/// A replica keeps at most one part in so many of what is left of a quota.
pub(super) const KEPT_PART: i64 = 4;

#[derive(Default)]
pub(super) struct Counts {
    pub rates: HashMap<CountKey, Bucket>,
    /// This replica's part of the rates that the store does not have yet.
    pub unsent: HashMap<CountKey, Duration>,
    pub quotas: HashMap<CountKey, Quota>,
    /// The quotas of which the next exchange gives back what is in stock.
    pub due: HashSet<CountKey>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Quota {
    pub most: i64,
    pub ends: DateTime<Utc>,
    /// The stored count when it was last seen. It includes every replica's stock.
    pub level: i64,
    /// Calls that the store has counted, and that this replica may still let through.
    pub stock: i64,
    /// The size of this replica's lease.
    pub leased: i64,
    /// The store has refused a call, and has not been seen to have room since.
    pub is_refusing: bool,
}

/// One moment, on this machine and in microseconds on the database's clock. Replicas' own clocks need not agree.
#[derive(Clone, Copy)]
pub(super) struct Clock(pub Instant, pub i64);

impl Counts {
    /// Charges the call or refuses it. `None` if that takes the store.
    pub fn decide(&mut self, claims: &[Claim], now: Instant) -> Option<Verdict> {
        if let Err(refusal) = self.check(claims, now) {
            return Some(Err(refusal));
        }
        claims.iter().all(|claim| self.covers(claim)).then(|| self.charge(claims, now)).map(Ok)
    }

    /// Without the store, a rate goes by this replica's own count, and a quota has only its stock.
    pub fn decide_alone(&mut self, claims: &[Claim], now: Instant) -> Verdict {
        self.check(claims, now)?;
        let is_unknown =
            |claim: &&Claim| matches!(claim.measure, Measure::Quota { .. }) && !self.covers(claim);
        if let Some(claim) = claims.iter().find(is_unknown) {
            return Err(Refusal::Unknown(*claim));
        }
        self.charge(claims, now);
        Ok(())
    }

    /// Whether the store is to hear of it.
    pub fn refund(&mut self, claims: &[Claim]) -> bool {
        let mut is_due = false;
        for Claim { key, .. } in claims {
            if let Some(quota) = self.quotas.get_mut(key) {
                quota.stock += 1;
                is_due |= self.review(*key);
            }
        }
        is_due
    }

    /// Makes a quota due if this replica has more of it than it may keep from the others.
    pub fn review(&mut self, key: CountKey) -> bool {
        let is_due = self.quotas.get(&key).is_some_and(|quota| {
            quota.stock > quota.leased.min((quota.most - quota.level).max(0) / KEPT_PART)
        });
        self.due.extend(is_due.then_some(key));
        is_due
    }

    pub fn take_in(&mut self, stored: Vec<Count>, clock: Clock) {
        for Count { key, is_rate, level, .. } in stored {
            if is_rate && level > clock.1 {
                self.raise(
                    key,
                    Bucket(clock.bucket(level).0 + self.unsent.get(&key).copied().unwrap_or_default()),
                );
            } else if let Some(quota) = self.quotas.get_mut(&key) {
                quota.level = level;
                quota.is_refusing &= level >= quota.most;
                self.review(key);
            }
        }
    }

    pub fn raise(&mut self, key: CountKey, to: Bucket) {
        let bucket = self.rates.entry(key).or_insert(to);
        bucket.0 = bucket.0.max(to.0);
    }

    pub fn end_leases(&mut self) {
        let held = self.quotas.iter().filter(|(_, quota)| quota.stock > 0 || quota.leased > 0);
        self.due.extend(held.map(|(key, _)| *key));
    }

    pub fn forget_idle(&mut self) {
        let (now, time) = (Instant::now(), Utc::now());
        self.rates.retain(|_, bucket| !bucket.is_full(now));
        self.quotas.retain(|_, quota| time < quota.ends);
    }

    pub fn bucket(&self, key: &CountKey, now: Instant) -> Bucket {
        self.rates.get(key).copied().unwrap_or(Bucket::full(now))
    }

    pub fn check(&self, claims: &[Claim], now: Instant) -> Verdict {
        check(claims, |Claim { key, measure, .. }| match *measure {
            Measure::Rate(pace) => self.bucket(key, now).after_call(pace, now).err(),
            Measure::Quota { most, ends } => {
                let quota = self.quotas.get(key)?;
                (quota.is_refusing && quota.level - quota.stock >= most).then(|| time_until(ends))
            }
        })
    }

    fn covers(&self, Claim { key, measure, .. }: &Claim) -> bool {
        match *measure {
            Measure::Rate(pace) => {
                self.unsent.get(key).copied().unwrap_or_default() + pace.share <= pace.period / RATE_ALLOWANCE
            }
            // A quota that was lowered may be below what was leased of it.
            Measure::Quota { most, .. } => {
                self.quotas.get(key).is_some_and(|quota| quota.stock > 0 && quota.level <= most)
            }
        }
    }

    fn charge(&mut self, claims: &[Claim], now: Instant) {
        for Claim { key, measure, .. } in claims {
            match *measure {
                Measure::Rate(pace) => {
                    if let Ok(bucket) = self.bucket(key, now).after_call(pace, now) {
                        self.rates.insert(*key, bucket);
                    }
                    // More than a burst has run out by the time that it is sent, as after an outage.
                    let spent = self.unsent.entry(*key).or_default();
                    *spent = pace.period.min(*spent + pace.share);
                }
                Measure::Quota { most, .. } => {
                    self.quotas
                        .entry(*key)
                        .and_modify(|quota| (quota.stock, quota.most) = (quota.stock - 1, most));
                }
            }
        }
    }
}

impl Clock {
    /// A stored rate, on this machine's clock.
    pub fn bucket(self, level: i64) -> Bucket {
        Bucket(self.0 + Duration::from_micros((level - self.1).max(0) as u64))
    }

    pub fn level(self, bucket: Bucket) -> i64 {
        self.1 + bucket.0.saturating_duration_since(self.0).as_micros() as i64
    }
}
