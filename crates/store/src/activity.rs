use chrono::{DateTime, Utc};
use model::Period;
use uuid::Uuid;

use crate::{Error, Store, on_pool};

impl Store {
    /// Replaces what this replica has counted in each of the intervals.
    pub async fn save_activity(
        &self,
        replica: Uuid,
        tallies: &[(Period, DateTime<Utc>, String)],
    ) -> Result<(), Error> {
        on_pool!(self, |pool| {
            let mut transaction = pool.transaction().await?;
            for (period, start, tally) in tallies {
                let upsert = sqlx::query(
                    "INSERT INTO activity (period, start, replica, tally, expires_at) VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (period, start, replica) DO UPDATE SET tally = excluded.tally",
                );
                let row = upsert.bind(period.as_str()).bind(start).bind(replica).bind(tally);
                row.bind(*start + period.length()).execute(&mut *transaction).await?;
            }
            transaction.commit().await
        })
    }

    /// Every replica's tallies, each with the start of its interval.
    pub async fn activity(
        &self,
        period: Period,
        since: DateTime<Utc>,
    ) -> Result<Vec<(DateTime<Utc>, String)>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_as("SELECT start, tally FROM activity WHERE period = $1 AND start >= $2");
            query.bind(period.as_str()).bind(since).fetch_all(pool).await
        })
    }
}
