//! Statements that are put together at run time, for either database.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, FromRow};
use tokio::sync::Semaphore;
use uuid::Uuid;

use crate::{Error, SCAN_TIMEOUT, Store, on_pool, within};

/// By then PostgreSQL has ended a query, if it still answers.
const ABANDONED_SCAN_TIMEOUT: Duration = Duration::from_secs(70);

/// The values of a statement. Only they may come from a caller, and never its text.
#[derive(Clone)]
pub(crate) struct Parameters {
    pub is_postgres: bool,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Text(String),
    Bytes(Vec<u8>),
    Id(Uuid),
    Number(i64),
    Time(DateTime<Utc>),
}

impl Parameters {
    pub fn new(is_postgres: bool) -> Self {
        Self { is_postgres, values: Vec::new() }
    }
    /// Its placeholder.
    pub fn add(&mut self, value: Value) -> String {
        self.values.push(value);
        format!("${}", self.values.len())
    }

    /// As records store it.
    pub fn text(&mut self, text: &str) -> String {
        self.add(Value::Text(text.replace('\0', "\u{fffd}")))
    }

    /// A subquery with one column, `id`.
    pub fn ids(&mut self, ids: &[Uuid]) -> String {
        let mut list = String::with_capacity(ids.len() * 35);
        for id in ids {
            list.extend([
                if list.is_empty() { "\"" } else { ",\"" },
                id.simple().encode_lower(&mut [0; 32]),
                "\"",
            ]);
        }
        match self.is_postgres {
            true => {
                format!("(SELECT unnest({}::uuid[]) AS id)", self.add(Value::Text(format!("{{{list}}}"))))
            }
            false => format!(
                "(SELECT unhex(value) AS id FROM json_each({}))",
                self.add(Value::Text(format!("[{list}]")))
            ),
        }
    }
}

/// Binds [`Parameters`] to a query.
macro_rules! bound {
    ($query:expr, $parameters:expr) => {
        $parameters.values.iter().fold($query, |query, value| match value {
            $crate::sql::Value::Text(text) => query.bind(text),
            $crate::sql::Value::Bytes(bytes) => query.bind(bytes),
            $crate::sql::Value::Id(id) => query.bind(id),
            $crate::sql::Value::Number(number) => query.bind(number),
            $crate::sql::Value::Time(time) => query.bind(time),
        })
    };
}
pub(crate) use bound;

impl Store {
    pub(crate) fn parameters(&self) -> Parameters {
        Parameters::new(self.is_postgres())
    }

    /// For a query whose cost turns on its values, so that it is planned for them and may take long.
    pub(crate) async fn scan<R>(&self, sql: &str, parameters: &Parameters) -> Result<Vec<R>, Error>
    where
        R: for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, SqliteRow> + Send + Unpin + 'static,
    {
        let (store, sql, parameters) = (self.clone(), sql.to_owned(), parameters.clone());
        let rows = in_turn(&self.scans, SCAN_TIMEOUT, async move {
            on_pool!(store, store.longest_query(), |pool| {
                let mut transaction = pool.transaction().await?;
                let query = bound!(sqlx::query_as(AssertSqlSafe(sql.as_str())), parameters).persistent(false);
                let rows = query.fetch_all(&mut *transaction).await?;
                transaction.commit().await.map(|()| rows)
            })
        });
        rows.await.map_err(|error| if matches!(error, Error::Timeout(_)) { Error::TooBroad } else { error })
    }

    /// How long a query can keep its connection.
    pub(crate) fn longest_query(&self) -> Duration {
        if self.is_postgres() { ABANDONED_SCAN_TIMEOUT } else { Duration::MAX }
    }
}

/// A query runs on after its caller has left, so it keeps its turn until it ends. Otherwise abandoned ones would
/// fill the pool.
pub(crate) async fn in_turn<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    limit: Duration,
    query: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    let waiting = async {
        let turn = turns.clone().acquire_owned().await;
        let running = tokio::spawn(async move {
            let _turn = turn;
            query.await
        });
        running.await.map_err(|_| sqlx::Error::WorkerCrashed)
    };
    within(limit, waiting).await?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_ids_is_one_value_in_either_database() {
        let ids = [1, 2].map(Uuid::from_u128);
        let list = format!(r#""{:032}","{:032}""#, 1, 2);
        for (is_postgres, sql, value) in [
            (true, "(SELECT unnest($2::uuid[]) AS id)", format!("{{{list}}}")),
            (false, "(SELECT unhex(value) AS id FROM json_each($2))", format!("[{list}]")),
        ] {
            let mut parameters = Parameters::new(is_postgres);
            assert_eq!(parameters.text("a\0"), "$1");
            assert_eq!(parameters.ids(&ids), sql);
            assert_eq!(parameters.values, [Value::Text("a\u{fffd}".into()), Value::Text(value)]);
        }
    }
}
