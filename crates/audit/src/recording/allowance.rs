//! How much of the trail one principal may fill with records of what did not run.

use std::time::{Duration, Instant};

/// An allowance that is used up is whole again after this long.
pub(super) const REFILL: Duration = Duration::from_secs(20 * 60);

pub(super) struct Allowance {
    records: Bucket,
    bytes: Bucket,
    refilled_at: Instant,
}

struct Bucket {
    size: f64,
    spent: f64,
}

impl Allowance {
    pub fn new(records: usize, bytes: usize, now: Instant) -> Self {
        let [records, bytes] = [records, bytes].map(|size| Bucket { size: size as f64, spent: 0.0 });
        Self { records, bytes, refilled_at: now }
    }

    /// Pays for one record of this size, if both fit.
    pub fn spend(&mut self, bytes: usize, now: Instant) -> bool {
        self.refill(now);
        let costs = [(&mut self.records, 1.0), (&mut self.bytes, bytes as f64)];
        let fits = costs.iter().all(|(bucket, cost)| bucket.spent + cost <= bucket.size);
        if fits {
            costs.into_iter().for_each(|(bucket, cost)| bucket.spent += cost);
        }
        fits
    }

    pub fn is_whole(&mut self, now: Instant) -> bool {
        self.refill(now);
        self.records.spent == 0.0 && self.bytes.spent == 0.0
    }

    fn refill(&mut self, now: Instant) {
        let share = now.saturating_duration_since(self.refilled_at).div_duration_f64(REFILL);
        self.refilled_at = now.max(self.refilled_at);
        for bucket in [&mut self.records, &mut self.bytes] {
            bucket.spent = (bucket.spent - bucket.size * share).max(0.0);
        }
    }
}
