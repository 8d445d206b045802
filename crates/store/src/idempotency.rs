use chrono::{DateTime, Utc};

use crate::{Error, Store, on_pool};

/// A call that came with an idempotency key.
#[derive(Debug, sqlx::FromRow)]
pub struct KeyedCall {
    pub id: Vec<u8>,
    pub fingerprint: Vec<u8>,
    pub running_until: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// Absent until the call has ended, and empty once the answer is erased.
    #[sqlx(rename = "sealed")]
    pub encrypted: Option<Vec<u8>>,
}

impl Store {
    /// False if another call has the key. By `trace_id`, an erasure of the call's record finds its answer.
    pub async fn begin_keyed_call(&self, call: &KeyedCall, trace_id: [u8; 16]) -> Result<bool, Error> {
        on_pool!(self, |pool| {
            let claim = sqlx::query(
                "INSERT INTO keyed_calls (id, fingerprint, running_until, expires_at) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (id) DO UPDATE SET fingerprint = $2, running_until = $3, expires_at = $4, sealed = NULL, charged_to = NULL
                 WHERE keyed_calls.expires_at < $5",
            );
            let claim =
                claim.bind(&call.id).bind(&call.fingerprint).bind(call.running_until).bind(call.expires_at);
            let mut transaction = pool.transaction().await?;
            if claim.bind(Utc::now()).execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
            let origin = sqlx::query(
                "INSERT INTO keyed_call_origins VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET trace_id = $2, started_at = $3",
            );
            origin.bind(&call.id).bind(&trace_id[..]).bind(Utc::now()).execute(&mut *transaction).await?;
            transaction.commit().await.map(|()| true)
        })
    }

    pub async fn keyed_call(&self, id: &[u8]) -> Result<Option<KeyedCall>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_as("SELECT * FROM keyed_calls WHERE id = $1 AND expires_at >= $2");
            query.bind(id).bind(Utc::now()).fetch_optional(pool).await
        })
    }

    pub async fn kept_answer_bytes(&self, principal: &str) -> Result<i64, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_scalar(
                "SELECT coalesce(sum(length(sealed)), 0) FROM keyed_calls WHERE charged_to = $1 AND expires_at >= $2",
            );
            query.bind(principal).bind(Utc::now()).fetch_one(pool).await
        })
    }

    /// Without an answer, the key is free again.
    pub async fn end_keyed_call(
        &self,
        id: &[u8],
        encrypted: Option<&[u8]>,
        charged_to: Option<&str>,
    ) -> Result<(), Error> {
        on_pool!(self, |pool| {
            let statement = match encrypted {
                Some(encrypted) => {
                    sqlx::query("UPDATE keyed_calls SET sealed = $2, charged_to = $3 WHERE id = $1")
                        .bind(id)
                        .bind(encrypted)
                        .bind(charged_to)
                }
                None => sqlx::query("DELETE FROM keyed_calls WHERE id = $1").bind(id),
            };
            statement.execute(pool).await.map(drop)
        })
    }
}
