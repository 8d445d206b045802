//! How far sealing and the sink have got, and whether either is stuck.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use model::{AuditRecord, Outcome};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use store::SinkRow;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{Audit, Checkpoint, PublicKey, Signed};

/// Work that waits this long with no progress is stuck, though nothing has reported an error.
const LONGEST_STANDSTILL: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditStatus {
    /// The Ed25519 keys that have signed the trail, oldest first.
    #[schema(value_type = Vec<String>)]
    pub keys: Vec<PublicKey>,
    /// The latest.
    pub checkpoint: Option<Signed<Checkpoint>>,
    /// When it was signed. Its own `time` is later than this for as long as a wrong clock has dated a record ahead.
    pub signed_at: Option<DateTime<Utc>>,
    #[serde(default)]
    pub sealing: SealingStatus,
    pub sink: Option<SinkStatus>,
    /// What verifications from the console have found since the whole trail last verified, newest first.
    #[serde(default)]
    pub breaks: Vec<Break>,
}

/// Tampering that a verification found.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = AuditBreak)]
pub struct Break {
    /// When that verification started.
    pub found_at: DateTime<Utc>,
    pub finding: String,
    /// The id of the record that the finding names, if it names one.
    pub record: Option<Uuid>,
}

impl Break {
    /// From the record of a verification.
    pub fn found_by(run: &AuditRecord) -> Option<Self> {
        let finding = run.reason.clone().filter(|_| run.outcome == Outcome::Invalid)?;
        let record = finding.split([' ', '(', ')', ',']).find_map(|word| word.parse().ok());
        Some(Self { found_at: run.time, finding, record })
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SealingStatus {
    /// How long the oldest record that is not yet in the chain has waited.
    pub lag_seconds: f64,
    /// Why sealing is stuck, if it is.
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SinkStatus {
    /// Sealed, and not yet taken.
    pub lag_records: i64,
    /// How long the first of them has waited or, while sealing is stuck, the first record that is not sealed.
    pub lag_seconds: f64,
    /// Why the sink is stuck, if it is.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Stuck {
    pub sealing: bool,
    pub sink: bool,
}

/// What this replica has seen of the two stages.
#[derive(Default)]
pub(crate) struct Progress {
    pub sealing: Stage<Uuid>,
    pub sink: Stage<(i64, i64)>,
    /// So that metrics and readiness need not wait for the database.
    latest: Mutex<(Option<Arc<AuditStatus>>, Stuck)>,
}

/// `Place` tells what the stage must take next.
#[derive(Default)]
pub(crate) struct Stage<Place> {
    failure: Mutex<Option<String>>,
    waiting: Mutex<Option<(Place, Instant)>>,
}

impl<Place: PartialEq> Stage<Place> {
    /// Notes how the latest try ended. True if it is the first to fail.
    pub fn report<T>(&self, outcome: &Result<T, store::Error>) -> bool {
        let failure = outcome.as_ref().err().map(ToString::to_string);
        std::mem::replace(&mut *self.failure.lock(), failure).is_none() && outcome.is_err()
    }

    /// Why it is stuck, given what waits for it `now`.
    fn obstacle(&self, place: Option<Place>, now: Instant) -> Option<String> {
        let mut waiting = self.waiting.lock();
        if waiting.as_ref().map(|(known, _)| known) != place.as_ref() {
            *waiting = place.map(|place| (place, now));
        }
        let standstill =
            waiting.as_ref().map(|(_, since)| now - *since).filter(|time| *time >= LONGEST_STANDSTILL);
        self.failure.lock().clone().or(standstill.map(|time| format!("no progress for {} s", time.as_secs())))
    }
}

impl Progress {
    pub fn latest(&self) -> Option<Arc<AuditStatus>> {
        self.latest.lock().0.clone()
    }

    pub fn stuck(&self) -> Stuck {
        self.latest.lock().1
    }
}

impl Audit {
    pub async fn status(&self) -> Result<AuditStatus, store::Error> {
        let (store, progress, mut sink) = (&self.store, &self.progress, None);
        let age = |since: Option<DateTime<Utc>>| {
            since.map_or(0.0, |since| (Utc::now() - since).as_seconds_f64().max(0.0))
        };
        let checkpoint = store.last_block().await?.as_ref().map(Signed::from);
        let oldest = store.oldest_unsealed().await?;
        let sealing = SealingStatus {
            lag_seconds: age(oldest.map(AuditRecord::time_of)),
            error: progress.sealing.obstacle(oldest, Instant::now()),
        };
        if self.settings.sink.url.is_some() {
            let SinkRow { number, sequence, error, waiting_since } = store.sink().await?;
            let lag_records =
                checkpoint.as_ref().map_or(0, |head| (head.statement.sequence - sequence).max(0));
            let is_behind = checkpoint.as_ref().is_some_and(|head| head.statement.number > number);
            let own = progress.sink.obstacle(is_behind.then_some((number, sequence)), Instant::now());
            let held_up = sealing.error.as_ref().map(|_| "it gets nothing while sealing is stuck".to_owned());
            let lag_seconds =
                age(waiting_since).max(if held_up.is_some() { sealing.lag_seconds } else { 0.0 });
            sink = Some(SinkStatus { lag_records, lag_seconds, error: error.or(own).or(held_up) });
        }
        let signed_at = store.last_signed_at().await?;
        Ok(AuditStatus {
            keys: self.signer.public_keys(),
            checkpoint,
            signed_at,
            sealing,
            sink,
            breaks: Vec::new(),
        })
    }

    /// As of a moment ago.
    pub fn stuck(&self) -> Stuck {
        self.progress.stuck()
    }

    pub(crate) async fn refresh_status(&self) {
        let status = self.status().await.ok();
        // What can't be read must not pass for well.
        let stuck = Stuck {
            sealing: status.as_ref().is_none_or(|status| status.sealing.error.is_some()),
            sink: self.settings.sink.url.is_some()
                && status
                    .as_ref()
                    .and_then(|status| status.sink.as_ref())
                    .is_none_or(|sink| sink.error.is_some()),
        };
        let mut latest = self.progress.latest.lock();
        *latest = (status.map(Arc::new).or(latest.0.take()), stuck);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_is_stuck_after_a_failure_or_a_standstill() {
        let (stage, start) = (Stage::<u8>::default(), Instant::now());
        let at = |seconds, place| stage.obstacle(place, start + Duration::from_secs(seconds));
        assert_eq!(
            [at(0, None), at(100, None), at(100, Some(1)), at(129, Some(1))],
            [None, None, None, None]
        );
        assert_eq!(at(131, Some(1)).unwrap(), "no progress for 31 s");
        assert_eq!(at(132, Some(2)), None);

        let failure = Err::<(), _>(store::Error::Refused("no"));
        assert_eq!([stage.report(&failure), stage.report(&failure)], [true, false]);
        assert_eq!(at(133, None).unwrap(), "no");
        assert!(!stage.report(&Ok(())));
        assert_eq!(at(134, None), None);
    }
}
