//! What a call asks of each count, and why it may be refused.

use std::time::Duration;

use chrono::{DateTime, Days, NaiveTime, Utc};
use model::digest::of_parts;
use model::{CallError, ErrorKind, Identity, Remedy};
use policy::{Limit, Pace, Target};
use store::CountKey;

/// One call's place in one count.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub key: CountKey,
    pub measure: Measure,
    /// Its index among the call's limits.
    pub limit: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Measure {
    Rate(Pace),
    Quota { most: i64, ends: DateTime<Utc> },
}

pub(super) type Verdict = Result<(), Refusal>;

#[derive(Debug)]
pub(super) enum Refusal {
    /// With the time until there is room.
    Reached(Claim, Duration),
    /// Only the store knows whether this quota has room, and it is down.
    Unknown(Claim),
}

impl Claim {
    pub fn all(limits: &[&Limit], caller: &Identity, target: Target<'_>, is_use: bool) -> Vec<Self> {
        let mut claims = Vec::new();
        for (index, limit) in limits.iter().enumerate() {
            let [subject, principal, server, tool] = limit.counter(caller, target);
            let mut claim = |span: &str, measure| {
                let digest = of_parts(&[subject, principal, server, tool, span]);
                let key = *digest.first_chunk().expect("a digest is longer");
                claims.push(Self { key, measure, limit: index });
            };
            if let Some((rate, pace)) = &limit.rate {
                claim(rate.as_str(), Measure::Rate(*pace));
            }
            if let Some(most) = limit.daily.filter(|_| is_use) {
                let today = Utc::now().date_naive();
                let ends = (today + Days::new(1)).and_time(NaiveTime::MIN).and_utc();
                claim(&today.to_string(), Measure::Quota { most: most.into(), ends });
            }
        }
        // Two quotas that differ only in their amounts share a count, and the smaller decides.
        claims.sort_unstable_by_key(|claim| (claim.key, limits[claim.limit].daily, claim.limit));
        claims.dedup_by_key(|claim| claim.key);
        claims
    }
}

/// Refuses for the claim with the longest wait, if any has one.
pub(super) fn check(claims: &[Claim], mut wait_for: impl FnMut(&Claim) -> Option<Duration>) -> Verdict {
    let waits = claims.iter().filter_map(|claim| Some((*claim, wait_for(claim)?)));
    waits.max_by_key(|(_, wait)| *wait).map_or(Ok(()), |(claim, wait)| Err(Refusal::Reached(claim, wait)))
}

/// In whole seconds.
pub(super) fn time_until(end: DateTime<Utc>) -> Duration {
    Duration::from_secs((end - Utc::now()).num_seconds().max(0) as u64 + 1)
}

impl Refusal {
    pub fn explain<'a>(self, limits: &[&'a Limit]) -> (&'a Limit, CallError) {
        let (Self::Reached(claim, _) | Self::Unknown(claim)) = self;
        let limit = limits[claim.limit];
        let what = match (claim.measure, &limit.rate) {
            (Measure::Quota { most, .. }, _) => format!("quota of {most} calls a day"),
            (Measure::Rate(_), Some((rate, _))) => format!("rate limit of {rate}"),
            (Measure::Rate(_), None) => "rate limit".into(),
        };
        let Self::Reached(_, wait) = self else {
            let why = format!("{what} can't be checked, since the database is unavailable");
            return (limit, CallError::unavailable(&format!("The {why}"), format!("the {why}")));
        };
        let message = format!(
            "The {what} is reached. The tool did not run; it is safe to retry in {}.",
            humantime::format_duration(wait)
        );
        let error = CallError::new(ErrorKind::RateLimited, message, format!("the {what} is reached"));
        (limit, error.with_remedy(Remedy::Wait(wait)))
    }
}
