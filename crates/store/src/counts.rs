//! How full rates and quotas are, over all replicas.

use chrono::{DateTime, Utc};
use sqlx::QueryBuilder;

use crate::{Error, ROWS_IN_A_STATEMENT, Store, on_pool};

/// A call waits for the short statements, so they are kept prepared. All lengths would fill the cache.
const PREPARED_ROWS: usize = 3;

pub type CountKey = [u8; 16];

pub struct Count {
    pub key: CountKey,
    pub is_rate: bool,
    /// A quota's calls, or when a rate allows a whole burst again, in microseconds of Unix time.
    pub level: i64,
    /// How many of a quota's calls replicas have taken ahead of use.
    pub leased: i64,
    pub expires_at: DateTime<Utc>,
}

type CountRow = (Vec<u8>, bool, i64, i64, DateTime<Utc>);

fn counts_in(rows: Vec<CountRow>) -> impl Iterator<Item = Count> {
    rows.into_iter().filter_map(|(key, is_rate, level, leased, expires_at)| {
        Some(Count { key: key.try_into().ok()?, is_rate, level, leased, expires_at })
    })
}

impl Store {
    /// The number of the latest write, and the database's clock in microseconds, which all replicas share.
    pub async fn count_round(&self) -> Result<(i64, i64), Error> {
        let sql = match self.is_postgres() {
            true => {
                "SELECT round, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint FROM count_rounds"
            }
            false => "SELECT round, CAST(unixepoch('subsec') * 1000000 AS integer) FROM count_rounds",
        };
        on_pool!(self, |pool| sqlx::query_as(sql).fetch_one(pool).await)
    }

    /// Writes what `change` makes of the counts that are stored under these keys, and of the database's clock. No other
    /// write comes in between. Returns the round's number.
    pub async fn change_counts(
        &self,
        keys: &[CountKey],
        change: impl FnOnce(Vec<Count>, i64) -> Vec<Count> + Send,
    ) -> Result<i64, Error> {
        let next_round = match self.is_postgres() {
            true => {
                "UPDATE count_rounds SET round = round + 1
                     RETURNING round, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
            }
            false => {
                "UPDATE count_rounds SET round = round + 1
                      RETURNING round, CAST(unixepoch('subsec') * 1000000 AS integer)"
            }
        };
        on_pool!(self, |pool| {
            let mut transaction = pool.transaction().await?;
            let (round, now): (i64, i64) = sqlx::query_as(next_round).fetch_one(&mut *transaction).await?;
            let mut stored = Vec::new();
            for some in keys.chunks(ROWS_IN_A_STATEMENT) {
                let mut select = QueryBuilder::new(
                    "SELECT key, is_rate, level, leased, expires_at FROM counts WHERE key IN",
                );
                select.push_tuples(some, |mut row, key| _ = row.push_bind(key.as_slice()));
                let rows = select.build_query_as().persistent(some.len() <= PREPARED_ROWS);
                stored.extend(counts_in(rows.fetch_all(&mut *transaction).await?));
            }
            for some in change(stored, now).chunks(ROWS_IN_A_STATEMENT) {
                let mut upsert = QueryBuilder::new(
                    "INSERT INTO counts (key, is_rate, level, leased, added, round, expires_at)",
                );
                upsert.push_values(some, |mut row, Count { key, is_rate, level, leased, expires_at }| {
                    row.push_bind(key.as_slice())
                        .push_bind(is_rate)
                        .push_bind(level)
                        .push_bind(leased)
                        .push("0")
                        .push_bind(round)
                        .push_bind(expires_at);
                });
                upsert.push(
                    " ON CONFLICT (key) DO UPDATE SET level = excluded.level, leased = excluded.leased,
                     round = excluded.round, expires_at = excluded.expires_at",
                );
                upsert.build().persistent(some.len() <= PREPARED_ROWS).execute(&mut *transaction).await?;
            }
            transaction.commit().await.map(|()| round)
        })
    }

    /// Those that were written after that round.
    pub async fn counts(&self, after: i64) -> Result<Vec<Count>, Error> {
        let rows = on_pool!(self, |pool| {
            sqlx::query_as("SELECT key, is_rate, level, leased, expires_at FROM counts WHERE round > $1")
                .bind(after)
                .fetch_all(pool)
                .await
        })?;
        Ok(counts_in(rows).collect())
    }
}
