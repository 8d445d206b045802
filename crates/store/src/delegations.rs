//! Grants and connections. Both hold a principal's encrypted tokens, which one replica at a time refreshes, and
//! both end through one list of revocations.

use chrono::{DateTime, Utc};
use sqlx::{AssertSqlSafe, QueryBuilder};

use crate::audit::Append;
use crate::{AuditBatch, EncryptedColumn, Error, Store, on_pool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delegation {
    /// From a principal to a client, over the gateway.
    Grant,
    /// From a principal to the gateway, over a backend.
    Connection,
}

#[derive(Debug, sqlx::FromRow)]
pub struct DelegationRow {
    pub id: String,
    pub principal: String,
    /// JSON, with no secret in it.
    pub summary: String,
    #[sqlx(rename = "sealed")]
    pub encrypted: Vec<u8>,
    /// Advances with each refresh.
    pub version: i64,
}

/// What only one of the two kinds has.
pub enum NewDelegation<'a> {
    Grant { expires_at: DateTime<Utc> },
    Connection { server: &'a str, fingerprint: &'a str },
}

/// `server` and `fingerprint` are for connections alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct DelegationFilter<'a> {
    pub id: Option<&'a str>,
    pub principal: Option<&'a str>,
    pub server: Option<&'a str>,
    pub fingerprint: Option<&'a str>,
    /// The id of the last one on the previous page.
    pub after: Option<&'a str>,
}

impl Delegation {
    pub fn place(self) -> EncryptedColumn {
        match self {
            Self::Grant => EncryptedColumn::Grants,
            Self::Connection => EncryptedColumn::Connections,
        }
    }

    fn table(self) -> &'static str {
        match self {
            Self::Grant => "grants",
            Self::Connection => "connections",
        }
    }
}

impl Store {
    /// Those in force, by id.
    pub async fn delegations(
        &self,
        kind: Delegation,
        filter: DelegationFilter<'_>,
        limit: usize,
    ) -> Result<Vec<DelegationRow>, Error> {
        let DelegationFilter { id, principal, server, fingerprint, after } = filter;
        let conditions = [
            ("id =", id),
            ("principal =", principal),
            ("server =", server),
            ("fingerprint =", fingerprint),
            ("id >", after),
        ];
        on_pool!(self, |pool| {
            let mut query = QueryBuilder::new(format!("SELECT * FROM {} WHERE true", kind.table()));
            for (comparison, text) in conditions {
                if let Some(text) = text {
                    query.push(format_args!(" AND {comparison} ")).push_bind(text.replace('\0', "\u{fffd}"));
                }
            }
            if kind == Delegation::Grant {
                query.push(" AND expires_at > ").push_bind(Utc::now());
            }
            query.push(format_args!(" ORDER BY id LIMIT {limit}"));
            query.build_query_as().fetch_all(pool).await
        })
    }

    pub async fn count_grants(&self, principal: &str) -> Result<i64, Error> {
        on_pool!(self, |pool| {
            let query =
                sqlx::query_scalar("SELECT count(*) FROM grants WHERE principal = $1 AND expires_at > $2");
            query.bind(principal).bind(Utc::now()).fetch_one(pool).await
        })
    }

    /// Commits it with its audit records. False, with nothing changed, if another is in its place.
    pub async fn add_delegation(
        &self,
        row: &DelegationRow,
        particulars: &NewDelegation<'_>,
        records: &AuditBatch,
    ) -> Result<bool, Error> {
        on_pool!(self, |pool| {
            let statement = match particulars {
                NewDelegation::Grant { expires_at } => sqlx::query(
                    "INSERT INTO grants (expires_at, id, principal, summary, sealed, version)
                     VALUES ($1, $2, $3, $4, $5, 0) ON CONFLICT DO NOTHING",
                )
                .bind(expires_at),
                NewDelegation::Connection { server, fingerprint } => sqlx::query(
                    "INSERT INTO connections (server, fingerprint, id, principal, summary, sealed, version)
                     VALUES ($1, $2, $3, $4, $5, $6, 0) ON CONFLICT DO NOTHING",
                )
                .bind(server)
                .bind(fingerprint),
            };
            let statement =
                statement.bind(&row.id).bind(&row.principal).bind(&row.summary).bind(&row.encrypted);
            let mut transaction = pool.transaction().await?;
            if statement.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
            transaction.append(records).await?;
            transaction.commit().await.map(|()| true)
        })
    }

    /// Takes the right to refresh this version, until then. False if it has moved on, or another has the right.
    pub async fn lease(
        &self,
        kind: Delegation,
        id: &str,
        version: i64,
        until: DateTime<Utc>,
    ) -> Result<bool, Error> {
        let sql = format!(
            "UPDATE {} SET leased_until = $3 WHERE id = $1 AND version = $2 AND (leased_until IS NULL OR leased_until < $4)",
            kind.table()
        );
        // By one clock for all, or a replica that is ahead would spend a refresh token that another is spending.
        let (length, now) = (until - Utc::now(), self.database_time().await?);
        on_pool!(self, |pool| {
            let query = sqlx::query(AssertSqlSafe(sql.as_str())).bind(id).bind(version).bind(now + length);
            Ok(query.bind(now).execute(pool).await?.rows_affected() == 1)
        })
    }

    /// Stores the row as the version after its own, which ends the lease. False if it is gone or has moved on.
    pub async fn renew(&self, kind: Delegation, row: &DelegationRow) -> Result<bool, Error> {
        let sql = format!(
            "UPDATE {} SET summary = $3, sealed = $4, version = $2 + 1, leased_until = NULL WHERE id = $1 AND version = $2",
            kind.table()
        );
        on_pool!(self, |pool| {
            let query = sqlx::query(AssertSqlSafe(sql.as_str())).bind(&row.id).bind(row.version);
            Ok(query.bind(&row.summary).bind(&row.encrypted).execute(pool).await?.rows_affected() == 1)
        })
    }

    /// Deletes them and tells every replica, together with the audit records. `until` is when no copy can be left.
    pub async fn revoke(
        &self,
        kind: Delegation,
        ids: &[String],
        until: DateTime<Utc>,
        records: &AuditBatch,
    ) -> Result<(), Error> {
        let delete = format!("DELETE FROM {} WHERE id = $1", kind.table());
        let store = self.reserved();
        on_pool!(store, |pool| {
            let _writing = self.stopping.acquire().await;
            let mut transaction = pool.transaction().await?;
            // In the order of a change of configuration, which may delete connections too, or the two could deadlock.
            for id in ids {
                sqlx::query(AssertSqlSafe(delete.as_str())).bind(id).execute(&mut *transaction).await?;
            }
            // The row stays locked until the commit, so numbers become visible in order.
            let next = sqlx::query_scalar(
                "UPDATE installation SET revocation = revocation + 1 RETURNING revocation",
            );
            let number: i64 = next.fetch_one(&mut *transaction).await?;
            for id in ids {
                let announce =
                    sqlx::query("INSERT INTO revocations (number, id, expires_at) VALUES ($1, $2, $3)");
                announce.bind(number).bind(id).bind(until).execute(&mut *transaction).await?;
            }
            transaction.append(records).await?;
            transaction.commit().await
        })
    }

    /// The number of the latest revocation, and the ids revoked after number `since`.
    pub async fn revocations(&self, since: i64) -> Result<(i64, Vec<String>), Error> {
        let store = self.reserved();
        on_pool!(store, |pool| {
            let latest: i64 =
                sqlx::query_scalar("SELECT revocation FROM installation").fetch_one(pool).await?;
            if latest == since {
                return Ok((latest, Vec::new()));
            }
            // A lower number means that a backup was restored.
            let query = sqlx::query_scalar("SELECT id FROM revocations WHERE number > $1");
            Ok((latest, query.bind(if latest > since { since } else { 0 }).fetch_all(pool).await?))
        })
    }
}
