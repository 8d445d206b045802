use std::time::Duration;

use chrono::{DateTime, Utc};
use model::{Counts, Period, tokens_in};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::tally::Tally;
use super::{Activity, latest_start};

const BUSIEST: usize = 10;

/// The calls through every replica. One that is killed loses its last few seconds here, though not in the audit trail.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    pub period: Period,
    pub total: Figures,
    /// Oldest first. The last is still being counted.
    pub intervals: Vec<Figures>,
    /// As `server/tool`.
    pub tools: Vec<Busiest>,
    pub callers: Vec<Busiest>,
}

/// Percentiles leave out refused and held calls, and are at most a tenth too high.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Figures {
    pub start: DateTime<Utc>,
    #[serde(flatten)]
    pub counts: Counts,
    pub p50_ms: Option<f64>,
    pub p95_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    /// An estimate of what short lists and result budgets kept out of models' contexts.
    pub tokens_saved: usize,
}

/// Counted in each interval in which it was among a replica's 100 busiest.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Busiest {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
}

impl Activity {
    pub async fn overview(&self, period: Period) -> Result<Overview, store::Error> {
        let (store, (length, count)) = (&self.store, period.intervals());
        self.save(Duration::ZERO).await?;
        let first = latest_start(period) - length * (count - 1);
        let mut intervals =
            Vec::from_iter((0..count).map(|index| (first + length * index, Tally::default())));
        let mut total = Tally::default();
        for (start, json) in store.activity(period, first).await? {
            let tally =
                serde_json::from_str(&json).map_err(|error| store::Error::Unreadable(error.to_string()))?;
            if let Some((_, sum)) = intervals.iter_mut().find(|(begins, _)| *begins == start) {
                sum.add(&tally);
                total.add(&tally);
            }
        }
        let figures = Figures::of(first, &total);
        let [tools, callers] = [total.tools, total.callers].map(|names| {
            names.busiest(BUSIEST).into_iter().map(|(name, counts)| Busiest { name, counts }).collect()
        });
        let intervals = intervals.iter().map(|(start, tally)| Figures::of(*start, tally)).collect();
        Ok(Overview { period, total: figures, intervals, tools, callers })
    }
}

impl Figures {
    fn of(start: DateTime<Utc>, tally: &Tally) -> Self {
        let [p50_ms, p95_ms, p99_ms] = [50, 95, 99].map(|rank| tally.percentile_ms(rank));
        let tokens_saved = tokens_in(tally.bytes_saved.try_into().unwrap_or_default());
        Self { start, counts: tally.counts, p50_ms, p95_ms, p99_ms, tokens_saved }
    }
}
