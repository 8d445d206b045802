use chrono::Utc;
use sqlx::AssertSqlSafe;

use crate::{Error, Store, on_pool};

const TABLES: [&str; 5] = ["oauth_records", "grants", "revocations", "results", "embeddings"];

impl Store {
    /// Only to free the room: no query trusts a row past its time.
    pub async fn remove_expired(&self) -> Result<(), Error> {
        for table in TABLES {
            let sql = format!("DELETE FROM {table} WHERE expires_at < $1");
            on_pool!(self, |pool| sqlx::query(AssertSqlSafe(sql.as_str()))
                .bind(Utc::now())
                .execute(pool)
                .await
                .map(drop))?;
        }
        Ok(())
    }
}
