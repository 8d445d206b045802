//! When each entry of the MCP registry appeared and last changed.

use chrono::{DateTime, Utc};

use crate::{Error, Store, on_pool};

#[derive(Debug, sqlx::FromRow)]
pub struct RegistryRow {
    pub name: String,
    /// Of what the entry says.
    pub digest: String,
    pub published_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

impl Store {
    pub async fn registry_entries(&self) -> Result<Vec<RegistryRow>, Error> {
        on_pool!(self, |pool| sqlx::query_as("SELECT * FROM registry_entries").fetch_all(pool).await)
    }

    /// The first replica to note a digest sets the time.
    pub async fn note_registry_entry(
        &self,
        name: &str,
        digest: &str,
        now: DateTime<Utc>,
    ) -> Result<(), Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query(
                "INSERT INTO registry_entries VALUES ($1, $2, $3, $3)
                 ON CONFLICT (name) DO UPDATE SET digest = $2, updated_at = $3 WHERE registry_entries.digest <> $2",
            );
            query.bind(name).bind(digest).bind(now).execute(pool).await.map(drop)
        })
    }

    pub async fn forget_registry_entry(&self, name: &str) -> Result<(), Error> {
        on_pool!(self, |pool| {
            sqlx::query("DELETE FROM registry_entries WHERE name = $1")
                .bind(name)
                .execute(pool)
                .await
                .map(drop)
        })
    }
}
