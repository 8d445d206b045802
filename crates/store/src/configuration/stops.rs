//! Locks and revocations. They have connections and a counter of their own, so that they wait neither for a full
//! pool nor for a change of configuration, and never make such a change start again.

use chrono::{DateTime, Utc};

use crate::audit::Append;
use crate::{AuditBatch, Error, Store, on_pool};

/// How far the stored state has come. Both only grow, unless a backup is restored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct Counters {
    /// Of the configuration.
    pub revision: i64,
    /// Of locks, and of revoked keys, grants and connections.
    pub revocation: i64,
}

pub enum Stop<'a> {
    /// `is_same` says whether a stored lock's JSON makes this one needless.
    Lock {
        id: &'a str,
        document: &'a str,
        is_same: &'a (dyn Fn(&str) -> bool + Sync),
    },
    Unlock(&'a str),
    RevokeKey {
        id: &'a str,
        at: DateTime<Utc>,
    },
}

impl Store {
    /// The same database, through the connections that are kept for locks and revocations.
    pub fn reserved(&self) -> Self {
        Self { is_reserved: true, ..self.clone() }
    }

    pub async fn counters(&self) -> Result<Counters, Error> {
        on_pool!(self, |pool| sqlx::query_as("SELECT revision, revocation FROM installation")
            .fetch_one(pool)
            .await)
    }

    /// The JSON of each, oldest first.
    pub async fn locks(&self) -> Result<Vec<String>, Error> {
        on_pool!(self, |pool| sqlx::query_scalar("SELECT document FROM locks ORDER BY id")
            .fetch_all(pool)
            .await)
    }

    /// Whether a server of this name is stored, and was written after revision `since`.
    pub async fn has_newer_server(&self, name: &str, since: i64) -> Result<bool, Error> {
        on_pool!(self, |pool| {
            sqlx::query("SELECT 1 FROM resources WHERE kind = 'server' AND name = $1 AND revision > $2")
                .bind(name)
                .bind(since)
                .fetch_optional(pool)
                .await
                .map(|row| row.is_some())
        })
    }

    /// Commits it together with its audit records. Returns false, having changed nothing, if it is so already.
    pub async fn commit_stop(&self, stop: Stop<'_>, records: &AuditBatch) -> Result<bool, Error> {
        let store = self.reserved();
        on_pool!(store, |pool| {
            let _writing = self.stopping.acquire().await;
            let mut transaction = pool.transaction().await?;
            let advance =
                sqlx::query_scalar("UPDATE installation SET revocation = revocation + 1 RETURNING revision");
            let revision: i64 = advance.fetch_one(&mut *transaction).await?;
            let statement = match stop {
                Stop::Lock { id, document, is_same } => {
                    let stored: Vec<String> =
                        sqlx::query_scalar("SELECT document FROM locks").fetch_all(&mut *transaction).await?;
                    if stored.iter().any(|other| is_same(other)) {
                        return Ok(false);
                    }
                    sqlx::query("INSERT INTO locks (id, document) VALUES ($1, $2)").bind(id).bind(document)
                }
                Stop::Unlock(id) => sqlx::query("DELETE FROM locks WHERE id = $1").bind(id),
                // No replica has seen the next revision yet, so each reads this key again.
                Stop::RevokeKey { id, at } => sqlx::query(
                    "UPDATE api_keys SET revoked_at = $2, revision = $3 WHERE id = $1 AND revoked_at IS NULL",
                )
                .bind(id)
                .bind(at)
                .bind(revision + 1),
            };
            if statement.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
            transaction.append(records).await?;
            transaction.commit().await.map(|()| true)
        })
    }
}
