//! Checking a clock before anything is deleted by it.
//!
//! Gateways add up how long they have run, on their monotonic clocks, and note what the time was said to be
//! meanwhile. A clock that jumps ahead can't be told from a stop, so neither counts as time that has passed.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use crate::{Error, Pool, QUERY_TIMEOUT, Store, on_pool, within};

/// Readings that differ by less share a row.
const ORIGIN_STEP_MS: i64 = 60_000;

/// One replica's share in counting. Time in which several run is counted once.
#[derive(Default)]
pub struct UptimeCounter {
    /// The stored running time, and an instant at which it had been reached.
    base: Option<(i64, Instant)>,
}

impl UptimeCounter {
    pub async fn count(&mut self, store: &Store) -> Result<(), Error> {
        let stored = store.running_ms().await?;
        let counted = |(running, since): (i64, Instant)| running + since.elapsed().as_millis() as i64;
        let base = self.base.filter(|base| counted(*base) >= stored).unwrap_or((stored, Instant::now()));
        self.base = Some(base);
        // The later of the two clocks, since a reading that is behind holds up retention and one that is ahead does nothing.
        let now = store.database_time().await?.max(Utc::now()).timestamp_millis();
        let running = counted(base);
        let origin = (now - running).div_euclid(ORIGIN_STEP_MS) * ORIGIN_STEP_MS;
        on_pool!(store, |pool| {
            let note = sqlx::query(
                "INSERT INTO uptime VALUES ($1, $2)
                 ON CONFLICT (origin_ms) DO UPDATE SET running_ms = $2 WHERE uptime.running_ms < $2",
            );
            note.bind(origin).bind(running).execute(pool).await.map(drop)
        })
    }
}

impl Store {
    /// The clock that all replicas share. On SQLite it is this host's.
    pub async fn database_time(&self) -> Result<DateTime<Utc>, Error> {
        let Pool::Postgres(primary) = &self.pool else { return Ok(Utc::now()) };
        let server = primary.server().await?;
        within(
            QUERY_TIMEOUT,
            server.run(sqlx::query_scalar("SELECT clock_timestamp()").fetch_one(&server.pool)),
        )
        .await
    }

    /// The earlier of this host's clock and the database's.
    pub async fn agreed_time(&self) -> Result<DateTime<Utc>, Error> {
        Ok(self.database_time().await?.min(Utc::now()))
    }

    /// A time that has surely come: the agreed one, less each stop and forward jump within the last `window` of
    /// running time. What is older than this by `window` has therefore been stored through that much running time.
    pub async fn cautious_time(&self, window: Duration) -> Result<DateTime<Utc>, Error> {
        let running = self.running_ms().await?;
        let start = running.saturating_sub(window.as_millis().try_into().unwrap_or(i64::MAX));
        let origin: Option<i64> = on_pool!(self, |pool| {
            let query = sqlx::query_scalar("SELECT min(origin_ms) FROM uptime WHERE running_ms >= $1");
            query.bind(start).fetch_one(pool).await
        })?;
        let counted =
            origin.and_then(|origin| DateTime::from_timestamp_millis(origin.saturating_add(running)));
        Ok(counted.into_iter().fold(self.agreed_time().await?, Ord::min))
    }

    async fn running_ms(&self) -> Result<i64, Error> {
        on_pool!(self, |pool| {
            sqlx::query_scalar("SELECT coalesce(max(running_ms), 0) FROM uptime").fetch_one(pool).await
        })
    }
}
