//! Calls counted over time, for charts.

use std::ops::AddAssign;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Outcome;
use crate::checked::keywords;

keywords!(
    /// How far back an overview goes.
    #[derive(Default)]
    Period {
        Hour = "1h",
        #[default]
        Day = "24h",
        Week = "7d",
        Month = "30d",
    }
);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub calls: u64,
    /// Those that ended as `tool_error` or `failed`.
    pub errors: u64,
    /// Those that ended as `denied`, `invalid` or `limited`.
    pub refused: u64,
    /// Those that were held for approval. One that then runs is another call.
    #[serde(default)]
    pub held: u64,
}

impl Period {
    /// The length of its intervals, and how many it has.
    pub fn intervals(self) -> (TimeDelta, i32) {
        match self {
            Self::Hour => (TimeDelta::minutes(1), 60),
            Self::Day => (TimeDelta::minutes(30), 48),
            Self::Week => (TimeDelta::hours(4), 42),
            Self::Month => (TimeDelta::days(1), 30),
        }
    }

    pub fn length(self) -> TimeDelta {
        let (interval, count) = self.intervals();
        interval * count
    }
}

impl From<Outcome> for Counts {
    fn from(outcome: Outcome) -> Self {
        Self {
            calls: 1,
            errors: outcome.is_error().into(),
            refused: outcome.is_refusal().into(),
            held: (outcome == Outcome::Held).into(),
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.errors += more.errors;
        self.refused += more.refused;
        self.held += more.held;
    }
}
