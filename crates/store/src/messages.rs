//! Messages between replicas. Whichever has a request waiting at an address takes its messages.
//! Their table is named `letters`.

use chrono::{TimeDelta, Utc};
use uuid::Uuid;

use crate::{Error, Store, on_pool};

/// Bound (Database): The time that an answer waits on its way to another replica.
const LIFETIME: TimeDelta = TimeDelta::seconds(30);
/// Of one principal's messages that nobody has taken.
///
/// Bound (Database): One principal's answers on their way to another replica.
const QUOTA_BYTES: i64 = 64 * 1024 * 1024;
/// Bound (Database): The least that one answer on its way to another replica counts as.
const LEAST_WEIGHT_BYTES: usize = 16 * 1024;

impl Store {
    /// False if the principal is over its quota.
    pub async fn add_message(&self, address: Uuid, principal: &str, encrypted: &[u8]) -> Result<bool, Error> {
        let (weight, now) = (encrypted.len().max(LEAST_WEIGHT_BYTES) as i64, Utc::now());
        on_pool!(self, |pool| {
            let query = sqlx::query(
                "INSERT INTO letters (id, address, principal, weight, expires_at, sealed) SELECT $1, $2, $3, $4, $5, $6
                 WHERE (SELECT coalesce(sum(weight), 0) FROM letters WHERE principal = $3 AND expires_at > $7) < $8",
            );
            let query =
                query.bind(Uuid::now_v7()).bind(address).bind(principal).bind(weight).bind(now + LIFETIME);
            Ok(query.bind(encrypted).bind(now).bind(QUOTA_BYTES).execute(pool).await?.rows_affected() == 1)
        })
    }

    pub async fn message_addresses(&self) -> Result<Vec<Uuid>, Error> {
        on_pool!(self, |pool| {
            sqlx::query_scalar("SELECT DISTINCT address FROM letters WHERE expires_at > $1")
                .bind(Utc::now())
                .fetch_all(pool)
                .await
        })
    }

    /// In the order that they were sent.
    pub async fn take_messages(&self, address: Uuid) -> Result<Vec<Vec<u8>>, Error> {
        let mut messages: Vec<(Uuid, Vec<u8>)> = on_pool!(self, |pool| {
            let query = sqlx::query_as(
                "DELETE FROM letters WHERE address = $1 AND expires_at > $2 RETURNING id, sealed",
            );
            query.bind(address).bind(Utc::now()).fetch_all(pool).await
        })?;
        messages.sort_unstable();
        Ok(messages.into_iter().map(|(_, encrypted)| encrypted).collect())
    }
}
