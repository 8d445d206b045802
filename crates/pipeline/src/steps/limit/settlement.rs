//! One write to the stored counts: what this replica reports and gives back, the calls that wait, and its new leases.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chrono::Utc;
use policy::Bucket;
use store::{Count, CountKey};

use super::claim::{Claim, Measure, Verdict, check, time_until};
use super::counts::{Clock, Counts, KEPT_PART, Quota};

/// All replicas' leases together are at most one part in so many of a quota. The lease of one that was killed is never
/// given back and stays in that sum, so this bounds what any number of crashes can cost.
const LEASED_PART: i64 = 100;
/// A lease doubles each time that it is used up.
const FIRST_LEASE: i64 = 16;
const LARGEST_LEASE: i64 = 4096;

#[derive(Default)]
pub(super) struct Settlement {
    /// Each with what this replica has spent of it alone.
    rates: HashMap<CountKey, (Bucket, Duration)>,
    quotas: HashMap<CountKey, Renewal>,
    calls: Vec<Vec<Claim>>,
}

struct Renewal {
    /// As this replica had it, and after `apply` as it is to have it.
    quota: Quota,
    wanted_lease: i64,
    others_leases: i64,
}

impl Settlement {
    /// Takes the stock of the quotas concerned out of `counts`, so that none is both used and given back.
    pub fn begin(counts: &mut Counts, calls: Vec<Vec<Claim>>, now: Instant) -> Self {
        let mut new = Self::default();
        new.rates.extend(counts.unsent.iter().map(|(key, spent)| (*key, (counts.bucket(key, now), *spent))));
        for Claim { key, measure, .. } in calls.iter().flatten() {
            match *measure {
                Measure::Rate(_) => {
                    new.rates.entry(*key).or_insert((counts.bucket(key, now), Duration::ZERO));
                }
                Measure::Quota { most, ends } => {
                    let quota = counts.quotas.entry(*key).or_default();
                    (quota.most, quota.ends) = (most, ends);
                    let wanted = if quota.stock == 0 { quota.leased * 2 } else { quota.leased };
                    new.renew(*key, quota, wanted.clamp(FIRST_LEASE, LARGEST_LEASE));
                }
            }
        }
        for key in counts.due.drain() {
            counts.quotas.entry(key).and_modify(|quota| new.renew(key, quota, 0));
        }
        Self { calls, ..new }
    }

    pub fn keys(&self) -> Vec<CountKey> {
        self.rates.keys().chain(self.quotas.keys()).copied().collect()
    }

    /// The counts to store in place of these, and a verdict on each call.
    pub fn apply(&mut self, stored: Vec<Count>, clock: Clock) -> (Vec<Count>, Vec<Verdict>) {
        let stored: HashMap<_, _> = stored.into_iter().map(|count| (count.key, count)).collect();
        for (key, (bucket, unsent)) in &mut self.rates {
            let level = stored.get(key).map_or(0, |count| count.level) + unsent.as_micros() as i64;
            bucket.0 = bucket.0.max(clock.bucket(level).0);
        }
        for (key, Renewal { quota, others_leases, .. }) in &mut self.quotas {
            let (level, leased) = stored.get(key).map_or((0, 0), |count| (count.level, count.leased));
            // A restored backup may not have what is given back.
            (quota.level, *others_leases) = ((level - quota.stock).max(0), (leased - quota.leased).max(0));
        }
        let calls = std::mem::take(&mut self.calls);
        let verdicts = calls.iter().map(|claims| self.decide(claims, clock.0)).collect();
        self.quotas.values_mut().for_each(Renewal::lease);

        let rates = self.rates.iter().map(|(key, (bucket, _))| Count {
            key: *key,
            is_rate: true,
            level: clock.level(*bucket),
            leased: 0,
            expires_at: Utc::now() + bucket.0.saturating_duration_since(clock.0) + Duration::from_secs(3600),
        });
        let quotas = self.quotas.iter().map(|(key, Renewal { quota, others_leases, .. })| Count {
            key: *key,
            is_rate: false,
            level: quota.level,
            leased: others_leases + quota.leased,
            expires_at: quota.ends,
        });
        (rates.chain(quotas).collect(), verdicts)
    }

    /// What `apply` gave has been stored.
    pub fn finish(self, counts: &mut Counts) {
        for (key, (bucket, sent)) in self.rates {
            let since = counts.unsent.remove(&key).unwrap_or_default().saturating_sub(sent);
            counts.unsent.extend((!since.is_zero()).then_some((key, since)));
            counts.raise(key, Bucket(bucket.0 + since));
        }
        for (key, Renewal { quota, .. }) in self.quotas {
            let refunded = counts.quotas.get(&key).map_or(0, |meanwhile| meanwhile.stock);
            counts.quotas.insert(key, Quota { stock: quota.stock + refunded, ..quota });
            counts.review(key);
        }
    }

    /// If the write may have been stored after all, the stock is given up: using it too could exceed the quota.
    pub fn abandon(self, counts: &mut Counts, may_be_stored: bool) {
        for (key, Renewal { quota: taken, .. }) in self.quotas {
            counts.quotas.entry(key).and_modify(|quota| match may_be_stored {
                true => quota.leased = 0,
                false => quota.stock += taken.stock,
            });
            counts.review(key);
        }
    }

    fn renew(&mut self, key: CountKey, quota: &mut Quota, wanted_lease: i64) {
        self.quotas.entry(key).or_insert_with(|| {
            let quota = Quota { stock: std::mem::take(&mut quota.stock), ..*quota };
            Renewal { quota, wanted_lease, others_leases: 0 }
        });
    }

    fn decide(&mut self, claims: &[Claim], now: Instant) -> Verdict {
        check(claims, |Claim { key, measure, .. }| match *measure {
            Measure::Rate(pace) => self.rates.get(key)?.0.after_call(pace, now).err(),
            Measure::Quota { most, ends } => {
                let quota = &mut self.quotas.get_mut(key)?.quota;
                quota.is_refusing = quota.level >= most;
                quota.is_refusing.then(|| time_until(ends))
            }
        })?;
        for Claim { key, measure, .. } in claims {
            match *measure {
                Measure::Rate(pace) => {
                    self.rates
                        .entry(*key)
                        .and_modify(|(bucket, _)| *bucket = bucket.after_call(pace, now).unwrap_or(*bucket));
                }
                Measure::Quota { .. } => {
                    _ = self.quotas.entry(*key).and_modify(|renewal| renewal.quota.level += 1)
                }
            }
        }
        Ok(())
    }
}

impl Renewal {
    /// Half of what may be leased, so that other replicas get some too, and less as the quota runs out.
    fn lease(&mut self) {
        let Self { quota, wanted_lease, others_leases } = self;
        let (free, left) = (quota.most / LEASED_PART - *others_leases, quota.most - quota.level);
        let size = (*wanted_lease).min(free / 2).min(left / (2 * KEPT_PART)).max(0);
        (quota.stock, quota.leased, quota.level) = (size, size, quota.level + size);
        quota.is_refusing &= left <= 0;
    }
}
