use std::time::Duration;

use chrono::TimeDelta;
use sqlx::AssertSqlSafe;

use crate::{Error, Store, on_pool};

/// How long a clock must have run on from a jump before rows are removed by it.
const CLOCK_PROBATION: Duration = Duration::from_secs(86_400);

/// Each with how long its rows are kept past their time, for people to look at.
const TABLES: [(&str, TimeDelta); 13] = [
    ("oauth_records", TimeDelta::zero()),
    ("grants", TimeDelta::zero()),
    ("revocations", TimeDelta::zero()),
    ("results", TimeDelta::zero()),
    ("keyed_calls", TimeDelta::zero()),
    ("embeddings", TimeDelta::zero()),
    ("counts", TimeDelta::zero()),
    ("sessions", TimeDelta::zero()),
    ("letters", TimeDelta::zero()),
    ("activity", TimeDelta::zero()),
    ("principals", TimeDelta::zero()),
    ("approvals", TimeDelta::days(7)),
    ("history", TimeDelta::days(7)),
];

impl Store {
    /// Only to free the room: no query trusts a row past its time.
    pub async fn remove_expired(&self) -> Result<(), Error> {
        let now = self.cautious_time(CLOCK_PROBATION).await?;
        for (table, kept) in TABLES {
            let sql = format!("DELETE FROM {table} WHERE expires_at < $1");
            on_pool!(self, |pool| sqlx::query(AssertSqlSafe(sql.as_str()))
                .bind(now - kept)
                .execute(pool)
                .await
                .map(drop))?;
        }
        Ok(())
    }
}
