//! The labels of what each principal has read through each client.

use chrono::{DateTime, Utc};
use model::{Reading, clip};
use sqlx::QueryBuilder;
use uuid::Uuid;

use crate::{Error, ROWS_IN_A_STATEMENT, Store, on_pool};

/// PostgreSQL refuses an index entry over about 2,700 bytes. Callers whose ids agree this far share a history.
const MAX_KEY_BYTES: usize = 768;

#[derive(sqlx::FromRow)]
struct Row {
    label: String,
    client: String,
    server: String,
    tool: String,
    record: Option<Uuid>,
    time: DateTime<Utc>,
    expires_at: DateTime<Utc>,
}

impl Store {
    /// No two of `readings` may agree in all of client, label, server and tool.
    pub async fn add_readings(&self, principal: &str, readings: &[Reading]) -> Result<(), Error> {
        on_pool!(self, |pool| {
            for some in readings.chunks(ROWS_IN_A_STATEMENT) {
                let mut upsert = QueryBuilder::new("INSERT INTO history ");
                upsert.push_values(some, |mut row, one| {
                    row.push_bind(key(principal)).push_bind(key(one.client.as_deref().unwrap_or_default()));
                    row.push_bind(&one.label).push_bind(&one.server).push_bind(key(&one.tool));
                    row.push_bind(one.record).push_bind(one.time).push_bind(one.expires_at);
                });
                upsert.push(
                    " ON CONFLICT (principal, client, label, server, tool) DO UPDATE
                      SET record = coalesce(excluded.record, history.record), time = excluded.time, expires_at = excluded.expires_at",
                );
                upsert.build().execute(pool).await?;
            }
            Ok(())
        })
    }

    /// In order.
    pub async fn history_labels(&self, principal: &str, client: Option<&str>) -> Result<Vec<String>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_scalar(
                "SELECT DISTINCT label FROM history WHERE principal = $1 AND client = $2 AND expires_at > $3 ORDER BY label",
            );
            query
                .bind(key(principal))
                .bind(key(client.unwrap_or_default()))
                .bind(Utc::now())
                .fetch_all(pool)
                .await
        })
    }

    /// Through all clients, newest first. Some have expired or been cleared.
    pub async fn readings(&self, principal: &str) -> Result<Vec<Reading>, Error> {
        let rows: Vec<Row> = on_pool!(self, |pool| {
            let query =
                sqlx::query_as("SELECT * FROM history WHERE principal = $1 ORDER BY time DESC, label");
            query.bind(key(principal)).fetch_all(pool).await
        })?;
        let reading = |Row { label, client, server, tool, record, time, expires_at }| {
            let client = Some(client).filter(|client| !client.is_empty());
            Reading { label, client, server, tool, record, time, expires_at }
        };
        Ok(rows.into_iter().map(reading).collect())
    }

    /// The rows stay for a while, since they tell the labels of a stored result that is read again.
    pub async fn end_readings(&self, principal: &str) -> Result<u64, Error> {
        on_pool!(self, |pool| {
            // An hour back, so that they are over by any replica's clock.
            let update =
                sqlx::query("UPDATE history SET expires_at = $3 WHERE principal = $1 AND expires_at > $2");
            let update =
                update.bind(key(principal)).bind(Utc::now()).bind(Utc::now() - chrono::TimeDelta::hours(1));
            Ok(update.execute(pool).await?.rows_affected())
        })
    }
}

fn key(text: &str) -> String {
    clip(text, MAX_KEY_BYTES).replace('\0', "\u{fffd}")
}
