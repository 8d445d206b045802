mod history;

use chrono::{DateTime, Utc};
use sqlx::QueryBuilder;

use crate::{Error, ROWS_IN_A_STATEMENT, Store, on_pool};

impl Store {
    /// Each is an id with its encrypted identity.
    pub async fn save_principals(
        &self,
        seen: &[(String, Vec<u8>)],
        expires_at: DateTime<Utc>,
    ) -> Result<(), Error> {
        on_pool!(self, |pool| {
            for some in seen.chunks(ROWS_IN_A_STATEMENT) {
                let mut upsert = QueryBuilder::new("INSERT INTO principals (id, sealed, expires_at)");
                upsert.push_values(some, |mut row, (id, encrypted)| {
                    _ = row.push_bind(id).push_bind(encrypted).push_bind(expires_at)
                });
                upsert.push(" ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed, expires_at = excluded.expires_at");
                upsert.build().execute(pool).await?;
            }
            Ok(())
        })
    }

    /// Those of these ids that have been seen.
    pub async fn principals_among(&self, ids: &[&str]) -> Result<Vec<(String, Vec<u8>)>, Error> {
        on_pool!(self, |pool| {
            let mut found: Vec<(String, Vec<u8>)> = Vec::new();
            for some in ids.chunks(ROWS_IN_A_STATEMENT) {
                let mut query = QueryBuilder::new("SELECT id, sealed FROM principals WHERE expires_at > ");
                query.push_bind(Utc::now()).push(" AND id IN (");
                for (index, id) in some.iter().enumerate() {
                    query.push(if index == 0 { "" } else { ", " }).push_bind(id.replace('\0', "\u{fffd}"));
                }
                query.push(")");
                found.extend(query.build_query_as::<(String, Vec<u8>)>().fetch_all(pool).await?);
            }
            Ok(found)
        })
    }

    /// One of them or all, the latest seen first.
    pub async fn principals(&self, id: Option<&str>, limit: usize) -> Result<Vec<(String, Vec<u8>)>, Error> {
        on_pool!(self, |pool| {
            let mut query = QueryBuilder::new("SELECT id, sealed FROM principals WHERE expires_at > ");
            query.push_bind(Utc::now());
            if let Some(id) = id {
                query.push(" AND id = ").push_bind(id.replace('\0', "\u{fffd}"));
            }
            query.push(format_args!(" ORDER BY expires_at DESC LIMIT {limit}"));
            query.build_query_as().fetch_all(pool).await
        })
    }
}
