use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use model::{Counts, Outcome};
use serde::{Deserialize, Serialize};

/// Each band of durations is this much longer than the one before.
const BAND_RATIO: f64 = 1.1;

/// The calls of some span of time. Tallies add up, percentiles included.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tally {
    pub counts: Counts,
    pub bytes_saved: i64,
    /// How many took at most `BAND_RATIO` to this power in microseconds, and longer than the band before.
    bands: BTreeMap<i32, u64>,
    pub tools: Names,
    pub callers: Names,
    /// Spares each call an allocation.
    #[serde(skip)]
    label: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Names(HashMap<String, Counts>);

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.counts.calls == 0 && self.bytes_saved == 0
    }

    pub fn count(&mut self, caller: &str, tool: Option<(&str, &str)>, outcome: Outcome, elapsed: Duration) {
        self.counts += outcome.into();
        self.callers.add(caller, outcome.into());
        if let Some((server, tool)) = tool {
            self.label.clear();
            self.label.extend([server, "/", tool]);
            self.tools.add(&self.label, outcome.into());
        }
        if !outcome.is_stopped() {
            let band = (elapsed.as_micros().max(1) as f64).log(BAND_RATIO).ceil();
            *self.bands.entry(band as i32).or_default() += 1;
        }
    }

    pub fn add(&mut self, more: &Self) {
        self.counts += more.counts;
        self.bytes_saved += more.bytes_saved;
        more.bands.iter().for_each(|(band, calls)| *self.bands.entry(*band).or_default() += calls);
        for (ours, theirs) in [(&mut self.tools, &more.tools), (&mut self.callers, &more.callers)] {
            theirs.0.iter().for_each(|(name, counts)| ours.add(name, *counts));
        }
    }

    pub fn with_busiest(self, most: usize) -> Self {
        let [tools, callers] =
            [self.tools, self.callers].map(|names| Names(names.busiest(most).into_iter().collect()));
        Self { tools, callers, ..self }
    }

    pub fn percentile_ms(&self, rank: u64) -> Option<f64> {
        let (timed, mut so_far) = (self.bands.values().sum::<u64>(), 0);
        let reached = self.bands.iter().find(|(_, calls)| {
            so_far += **calls;
            so_far * 100 >= timed * rank
        });
        reached.map(|(band, _)| BAND_RATIO.powi(*band).round() / 1000.0)
    }
}

impl Names {
    fn add(&mut self, name: &str, more: Counts) {
        match self.0.get_mut(name) {
            Some(counts) => *counts += more,
            None => _ = self.0.insert(name.to_owned(), more),
        }
    }

    pub fn busiest(self, most: usize) -> Vec<(String, Counts)> {
        let mut all = Vec::from_iter(self.0);
        all.sort_unstable_by(|a, b| (Reverse(a.1.calls), &a.0).cmp(&(Reverse(b.1.calls), &b.0)));
        all.truncate(most);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_of_added_tallies_are_at_most_a_tenth_too_high() {
        let (mut sum, mut other) = (Tally::default(), Tally::default());
        (1..=50).for_each(|ms| sum.count("a", None, Outcome::Ok, Duration::from_millis(ms)));
        (51..=100).for_each(|ms| other.count("b", None, Outcome::Ok, Duration::from_millis(ms)));
        other.count("b", None, Outcome::Denied, Duration::from_secs(60));
        sum.add(&other);
        for rank in [50, 95, 100] {
            assert!((rank as f64..=rank as f64 * 1.1).contains(&sum.percentile_ms(rank).unwrap()), "{rank}");
        }
    }
}
