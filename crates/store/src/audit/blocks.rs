//! Reading the chain.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::sql::Value;
use crate::{Error, Store, on_pool};

#[derive(Debug, sqlx::FromRow)]
pub struct BlockRow {
    pub number: i64,
    pub sequence: i64,
    pub time: DateTime<Utc>,
    pub oldest: Option<Uuid>,
    pub hash: Vec<u8>,
    pub key: Vec<u8>,
    pub signature: Vec<u8>,
    pub entries: Vec<u8>,
}

impl Store {
    pub async fn last_block(&self) -> Result<Option<BlockRow>, Error> {
        on_pool!(self, |pool| sqlx::query_as("SELECT * FROM audit_blocks ORDER BY number DESC LIMIT 1")
            .fetch_optional(pool)
            .await)
    }

    /// No record up to it is from `time` or later.
    pub async fn last_block_before(&self, time: DateTime<Utc>) -> Result<Option<BlockRow>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_as(
                "SELECT * FROM audit_blocks WHERE time < $1 ORDER BY time DESC, number DESC LIMIT 1",
            );
            query.bind(time).fetch_optional(pool).await
        })
    }

    /// The number of the last block that has a record from before `time`, if that was sealed at `time` or later.
    pub async fn last_late_block(&self, time: DateTime<Utc>) -> Result<Option<i64>, Error> {
        let mut parameters = self.parameters();
        let [sealed, id] = [Value::Time(time), Value::Id(model::AuditRecord::first_id_at(time))]
            .map(|value| parameters.add(value));
        let sql =
            format!("SELECT max(number + 0) FROM audit_blocks WHERE time >= {sealed} AND oldest < {id}");
        Ok(self.scan(&sql, &parameters).await?.pop().and_then(|(number,)| number))
    }

    /// The time of the oldest record that is dated before `time`, but was sealed between then and `now`.
    pub async fn oldest_late_record(
        &self,
        time: DateTime<Utc>,
        now: DateTime<Utc>,
    ) -> Result<Option<DateTime<Utc>>, Error> {
        let mut parameters = self.parameters();
        let [sealed, now, id] =
            [Value::Time(time), Value::Time(now), Value::Id(model::AuditRecord::first_id_at(time))]
                .map(|value| parameters.add(value));
        let sql = format!(
            "SELECT oldest FROM audit_blocks WHERE time >= {sealed} AND time <= {now} AND oldest < {id}
             AND EXISTS (SELECT 1 FROM audit_events WHERE id = oldest) ORDER BY oldest LIMIT 1"
        );
        Ok(self.scan(&sql, &parameters).await?.pop().map(|(id,)| model::AuditRecord::time_of(id)))
    }

    /// The number of the block that has the record after this one.
    pub async fn block_after_record(&self, sequence: i64) -> Result<Option<i64>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_scalar(
                "SELECT number FROM audit_blocks WHERE sequence > $1 ORDER BY sequence, number LIMIT 1",
            );
            query.bind(sequence).fetch_optional(pool).await
        })
    }

    /// Those after `after` and up to `last`, in order, until they have `bytes` of entries or are 1,000.
    pub async fn blocks(&self, after: i64, last: i64, bytes: usize) -> Result<Vec<BlockRow>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_as(
                "WITH next AS (
                     SELECT number, length(entries) AS bytes FROM audit_blocks
                     WHERE number > $1 AND number <= $2 ORDER BY number LIMIT 1000
                 ), sizes AS (SELECT number, sum(bytes) OVER (ORDER BY number) - bytes AS earlier FROM next)
                 SELECT * FROM audit_blocks
                 WHERE number > $1 AND number <= (SELECT max(number) FROM sizes WHERE earlier < $3) ORDER BY number",
            );
            query.bind(after).bind(last).bind(bytes as i64).fetch_all(pool).await
        })
    }

    /// Up to `limit` of those that may have one of the ids from `low` to `high`, in order, from the one that follows `after`.
    pub async fn blocks_around(
        &self,
        [low, high]: [Uuid; 2],
        after: Option<&BlockRow>,
        limit: usize,
    ) -> Result<Vec<BlockRow>, Error> {
        let (time, number) =
            after.map_or((model::AuditRecord::time_of(low), 0), |block| (block.time, block.number));
        let mut parameters = self.parameters();
        let [time, number, high] =
            [Value::Time(time), Value::Number(number), Value::Id(high)].map(|value| parameters.add(value));
        let sql = format!(
            "SELECT * FROM audit_blocks WHERE (time, number) > ({time}, {number}) AND oldest <= {high}
             ORDER BY time, number LIMIT {limit}"
        );
        self.scan(&sql, &parameters).await
    }

    /// The ids from `first` on in `audit_events`, or else in `audit_outcomes`, in order.
    pub async fn audit_ids(&self, of_events: bool, first: Uuid, limit: usize) -> Result<Vec<Uuid>, Error> {
        let sql = match of_events {
            true => "SELECT id FROM audit_events WHERE id >= $1 ORDER BY id LIMIT $2",
            false => "SELECT id FROM audit_outcomes WHERE id >= $1 ORDER BY id LIMIT $2",
        };
        on_pool!(self, |pool| sqlx::query_scalar(sql).bind(first).bind(limit as i64).fetch_all(pool).await)
    }
}
