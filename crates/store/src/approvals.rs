//! Held calls. Every change names the version that it follows, so of several that race, one wins.

use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};
use model::ApprovalState;
use sqlx::{AssertSqlSafe, QueryBuilder};

use crate::audit::Append;
use crate::{AuditBatch, Error, Store, on_pool};

const COLUMNS: &str = "id, fingerprint, principal, state, version, summary, expires_at";
/// As the unique index says it.
const IS_OPEN: &str = "state IN ('pending', 'approved', 'refused')";

#[derive(Debug, sqlx::FromRow)]
pub struct ApprovalRow {
    pub id: String,
    pub fingerprint: String,
    pub principal: String,
    pub state: String,
    pub version: i64,
    pub summary: String,
    pub expires_at: DateTime<Utc>,
}

pub struct Transition<'a> {
    pub id: &'a str,
    pub version: i64,
    pub to: ApprovalState,
    /// Absent to keep it.
    pub summary: Option<&'a str>,
}

impl Store {
    /// The one that stands for this very call: waiting, approved and unused, or refused.
    pub async fn open_approval(&self, fingerprint: &str) -> Result<Option<ApprovalRow>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM approvals WHERE fingerprint = $1 AND {IS_OPEN}");
        on_pool!(self, |pool| sqlx::query_as(AssertSqlSafe(sql.as_str()))
            .bind(fingerprint)
            .fetch_optional(pool)
            .await)
    }

    /// With its encrypted arguments, which are empty once they are erased.
    pub async fn approval(&self, id: &str) -> Result<Option<(ApprovalRow, Vec<u8>)>, Error> {
        #[derive(sqlx::FromRow)]
        struct Whole {
            #[sqlx(flatten)]
            row: ApprovalRow,
            #[sqlx(rename = "sealed")]
            encrypted: Vec<u8>,
        }
        let whole: Option<Whole> = on_pool!(self, |pool| {
            let query = sqlx::query_as("SELECT * FROM approvals WHERE id = $1");
            query.bind(id.replace('\0', "")).fetch_optional(pool).await
        })?;
        Ok(whole.map(|Whole { row, encrypted }| (row, encrypted)))
    }

    /// Newest first. With `only_unused`, those that wait or are approved, and have not expired.
    pub async fn approvals(
        &self,
        only_unused: bool,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ApprovalRow>, Error> {
        on_pool!(self, |pool| {
            let mut query = QueryBuilder::new(format!("SELECT {COLUMNS} FROM approvals WHERE true"));
            if only_unused {
                query.push(format_args!(" AND {IS_OPEN} AND state <> 'refused' AND expires_at > "));
                query.push_bind(Utc::now());
            }
            if let Some(id) = before {
                query.push(" AND id < ").push_bind(id);
            }
            query.push(format_args!(" ORDER BY id DESC LIMIT {limit}"));
            query.build_query_as().fetch_all(pool).await
        })
    }

    pub async fn count_pending_approvals(&self, principal: &str) -> Result<i64, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_scalar(
                "SELECT count(*) FROM approvals WHERE principal = $1 AND state = 'pending' AND expires_at > $2",
            );
            query.bind(principal).bind(Utc::now()).fetch_one(pool).await
        })
    }

    /// False, with nothing changed, if one for the same call is open.
    pub async fn add_approval(
        &self,
        row: &ApprovalRow,
        encrypted: &[u8],
        announce_at: Option<DateTime<Utc>>,
    ) -> Result<bool, Error> {
        let sql = format!(
            "INSERT INTO approvals ({COLUMNS}, sealed, announce_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT DO NOTHING"
        );
        on_pool!(self, |pool| {
            let insert = sqlx::query(AssertSqlSafe(sql.as_str()))
                .bind(&row.id)
                .bind(&row.fingerprint)
                .bind(&row.principal);
            let insert = insert.bind(&row.state).bind(row.version).bind(&row.summary).bind(row.expires_at);
            Ok(insert.bind(encrypted).bind(announce_at).execute(pool).await?.rows_affected() == 1)
        })
    }

    /// Commits it with its audit records. False, with nothing changed, if the approval has moved on.
    pub async fn advance_approval(&self, step: Transition<'_>, records: &AuditBatch) -> Result<bool, Error> {
        on_pool!(self, |pool| {
            let update = sqlx::query(
                "UPDATE approvals SET state = $3, summary = COALESCE($4, summary), version = $2 + 1
                 WHERE id = $1 AND version = $2",
            );
            let update = update.bind(step.id).bind(step.version).bind(step.to.as_str()).bind(step.summary);
            let mut transaction = pool.transaction().await?;
            match update.execute(&mut *transaction).await {
                Ok(done) if done.rows_affected() == 1 => {}
                other => return other.map(|_| false),
            }
            transaction.append(records).await?;
            transaction.commit().await.map(|()| true)
        })
    }

    /// Adds `step` to its version, if that is one of `versions`, and gives the new one. `None` if nothing changed.
    pub async fn shift_approval(
        &self,
        (id, fingerprint): (&str, &str),
        versions: RangeInclusive<i64>,
        step: i64,
        to: ApprovalState,
    ) -> Result<Option<i64>, Error> {
        on_pool!(self, |pool| {
            let update = sqlx::query_scalar(
                "UPDATE approvals SET state = $6, version = version + $5
                 WHERE id = $1 AND fingerprint = $2 AND version BETWEEN $3 AND $4 RETURNING version",
            );
            let update = update.bind(id).bind(fingerprint).bind(*versions.start()).bind(*versions.end());
            let mut transaction = pool.transaction().await?;
            match update.bind(step).bind(to.as_str()).fetch_optional(&mut *transaction).await {
                Ok(version) => transaction.commit().await.map(|()| version),
                // It can't open again once a later request for the same call is open.
                Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(None),
                Err(error) => Err(error),
            }
        })
    }

    /// Takes one that is due to be announced, and puts off its next turn until `retry_at`.
    pub async fn claim_announcement(&self, retry_at: DateTime<Utc>) -> Result<Option<ApprovalRow>, Error> {
        let sql = format!(
            "UPDATE approvals SET announce_at = $2 WHERE announce_at <= $1
             AND id = (SELECT id FROM approvals WHERE announce_at <= $1 ORDER BY announce_at LIMIT 1) RETURNING {COLUMNS}"
        );
        on_pool!(self, |pool| {
            sqlx::query_as(AssertSqlSafe(sql.as_str()))
                .bind(Utc::now())
                .bind(retry_at)
                .fetch_optional(pool)
                .await
        })
    }

    /// `None` when it is not to be announced again.
    pub async fn schedule_announcement(&self, id: &str, at: Option<DateTime<Utc>>) -> Result<(), Error> {
        on_pool!(self, |pool| {
            let update = sqlx::query("UPDATE approvals SET announce_at = $2 WHERE id = $1");
            update.bind(id).bind(at).execute(pool).await.map(drop)
        })
    }
}
