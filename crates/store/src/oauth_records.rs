//! Encrypted records that expire: sign-ins in progress, codes and registered clients.

use chrono::{DateTime, Utc};

use crate::{Error, Store, on_pool};

#[derive(Debug, sqlx::FromRow)]
pub struct RecordRow {
    #[sqlx(rename = "sealed")]
    pub encrypted: Vec<u8>,
    pub version: i64,
}

impl Store {
    /// False if there is one with this id. Past `limit` of its kind, the oldest of the owner that has the most makes way.
    pub async fn add_record(
        &self,
        kind: &str,
        id: &str,
        owner: i32,
        encrypted: &[u8],
        expires_at: DateTime<Utc>,
        limit: i64,
    ) -> Result<bool, Error> {
        on_pool!(self, |pool| {
            let count = sqlx::query_scalar("SELECT count(*) FROM oauth_records WHERE kind = $1");
            let mut surplus: i64 = count.bind(kind).fetch_one(pool).await?;
            surplus -= limit - 1;
            if surplus > 0 {
                let expired = sqlx::query("DELETE FROM oauth_records WHERE kind = $1 AND expires_at <= $2");
                surplus -= expired.bind(kind).bind(Utc::now()).execute(pool).await?.rows_affected() as i64;
            }
            if surplus > 0 {
                let make_way = sqlx::query(
                    "DELETE FROM oauth_records WHERE id IN (SELECT id FROM oauth_records WHERE kind = $1 AND owner =
                         (SELECT owner FROM oauth_records WHERE kind = $1 GROUP BY owner
                          ORDER BY count(*) DESC, min(expires_at) LIMIT 1)
                     ORDER BY expires_at LIMIT $2)",
                );
                make_way.bind(kind).bind(surplus).execute(pool).await?;
            }
            let add = sqlx::query(
                "INSERT INTO oauth_records (id, kind, owner, sealed, version, expires_at) VALUES ($1, $2, $3, $4, 0, $5)
                 ON CONFLICT DO NOTHING",
            );
            let add = add.bind(id).bind(kind).bind(owner).bind(encrypted).bind(expires_at);
            Ok(add.execute(pool).await?.rows_affected() == 1)
        })
    }

    pub async fn record(&self, id: &str) -> Result<Option<RecordRow>, Error> {
        on_pool!(self, |pool| {
            let query =
                sqlx::query_as("SELECT sealed, version FROM oauth_records WHERE id = $1 AND expires_at > $2");
            query.bind(id).bind(Utc::now()).fetch_optional(pool).await
        })
    }

    /// False if it has changed since `version` was read.
    pub async fn replace_record(&self, id: &str, version: i64, encrypted: &[u8]) -> Result<bool, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query(
                "UPDATE oauth_records SET sealed = $3, version = $2 + 1 WHERE id = $1 AND version = $2",
            );
            Ok(query.bind(id).bind(version).bind(encrypted).execute(pool).await?.rows_affected() == 1)
        })
    }

    /// Moves it among the records of another kind, and to another expiry.
    pub async fn keep_record(&self, id: &str, kind: &str, expires_at: DateTime<Utc>) -> Result<(), Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query("UPDATE oauth_records SET kind = $2, expires_at = $3 WHERE id = $1");
            query.bind(id).bind(kind).bind(expires_at).execute(pool).await.map(drop)
        })
    }

    /// False if someone else was first.
    pub async fn remove_record(&self, id: &str) -> Result<bool, Error> {
        on_pool!(self, |pool| {
            Ok(sqlx::query("DELETE FROM oauth_records WHERE id = $1")
                .bind(id)
                .execute(pool)
                .await?
                .rows_affected()
                == 1)
        })
    }
}
