//! Erasing what is kept of a call outside the trail: its approval, its stored result and its answer for repeats.

use chrono::{DateTime, TimeDelta, Utc};
use model::AuditRecord;
use serde_json::Value;
use uuid::Uuid;

use crate::{Error, Store, on_pool};

/// A key is claimed just before its call's record is begun, and a result is stored just after the record ends.
const LONGEST_STEP: TimeDelta = TimeDelta::seconds(15);
/// Record times are in whole milliseconds.
const TICK: TimeDelta = TimeDelta::milliseconds(1);

/// Approvals and stored results have a UUIDv7 for an id, as text.
fn first_id_at(time: DateTime<Utc>) -> String {
    AuditRecord::first_id_at(time).simple().to_string()
}

impl Store {
    /// Removes the result and the answer of this call, which are found by its trace and its time. An idempotency key
    /// stays taken, so that a repeat does not run the tool again. True if there was any.
    pub async fn erase_answers_of(&self, call: &AuditRecord) -> Result<bool, Error> {
        let trace_id = call.trace_id.map(|id| id.0.to_vec());
        let ended = call.time + TimeDelta::microseconds(call.duration_us().unwrap_or_default());
        on_pool!(self, |pool| {
            let results = sqlx::query(
                "DELETE FROM results WHERE coalesce(trace_id, $1) = $1 AND id >= $2 AND id < $3 AND principal = $4",
            );
            let results =
                results.bind(&trace_id).bind(first_id_at(call.time)).bind(first_id_at(ended + LONGEST_STEP));
            let results = results.bind(&call.principal).execute(pool).await?.rows_affected();
            let answers = sqlx::query(
                "UPDATE keyed_calls SET sealed = $4, charged_to = NULL WHERE length(sealed) > 0 AND id IN (
                     SELECT id FROM keyed_call_origins
                     WHERE coalesce(trace_id, $1) = $1 AND started_at >= $2 AND started_at < $3)",
            );
            let answers = answers.bind(&trace_id).bind(call.time - LONGEST_STEP).bind(call.time + TICK);
            Ok(results + answers.bind(Vec::<u8>::new()).execute(pool).await?.rows_affected() > 0)
        })
    }

    /// The same for every call that began before `time`.
    pub async fn erase_answers_before(&self, time: DateTime<Utc>) -> Result<bool, Error> {
        on_pool!(self, crate::SCAN_TIMEOUT, |pool| {
            let results = sqlx::query("DELETE FROM results WHERE id < $1").bind(first_id_at(time));
            let results = results.execute(pool).await?.rows_affected();
            let answers = sqlx::query(
                "UPDATE keyed_calls SET sealed = $2, charged_to = NULL
                 WHERE length(sealed) > 0 AND id IN (SELECT id FROM keyed_call_origins WHERE started_at < $1)",
            );
            Ok(results + answers.bind(time).bind(Vec::<u8>::new()).execute(pool).await?.rows_affected() > 0)
        })
    }

    /// The calls that began before `time` and ended so late that their stored results are dated after it.
    pub async fn calls_spanning(&self, time: DateTime<Utc>) -> Result<Vec<Uuid>, Error> {
        on_pool!(self, crate::SCAN_TIMEOUT, |pool| {
            let query = sqlx::query_scalar(
                "SELECT id FROM audit_events WHERE id >= $1 AND id < $2 AND kind = 'call'
                 AND trace_id IN (SELECT trace_id FROM results WHERE id < $3)",
            );
            let longest_call = TimeDelta::hours(1);
            let query = query
                .bind(AuditRecord::first_id_at(time - longest_call))
                .bind(AuditRecord::first_id_at(time));
            query.bind(first_id_at(time + longest_call)).fetch_all(pool).await
        })
    }

    /// The ids of those that were asked for before `time`, and still have their arguments.
    pub async fn approvals_before(&self, time: DateTime<Utc>) -> Result<Vec<String>, Error> {
        on_pool!(self, |pool| {
            let query = sqlx::query_scalar("SELECT id FROM approvals WHERE id < $1 AND length(sealed) > 0");
            query.bind(first_id_at(time)).fetch_all(pool).await
        })
    }

    /// Removes its arguments, their fingerprint and what approvers wrote. One that is still open expires, since nobody
    /// could tell any more what it is for. True if there was anything to remove.
    pub async fn erase_approval(&self, id: &str) -> Result<bool, Error> {
        on_pool!(self, |pool| {
            let mut transaction = pool.transaction().await?;
            let close = sqlx::query_scalar(
                "UPDATE approvals SET sealed = $2, fingerprint = id, version = version + 1, announce_at = NULL,
                 state = CASE WHEN state IN ('pending', 'approved') THEN 'expired' ELSE state END
                 WHERE id = $1 AND length(sealed) > 0 RETURNING summary",
            );
            let summary: Option<String> =
                close.bind(id).bind(Vec::<u8>::new()).fetch_optional(&mut *transaction).await?;
            let Some(summary) = summary else { return Ok(false) };
            let summary = without_reasons(&summary).map_err(|error| sqlx::Error::Decode(error.into()))?;
            let rewrite = sqlx::query("UPDATE approvals SET summary = $2 WHERE id = $1");
            rewrite.bind(id).bind(summary).execute(&mut *transaction).await?;
            transaction.commit().await.map(|()| true)
        })
    }
}

fn without_reasons(summary: &str) -> serde_json::Result<String> {
    let mut summary: Value = serde_json::from_str(summary)?;
    let decisions = summary.get_mut("decisions").and_then(Value::as_array_mut).into_iter().flatten();
    decisions.filter_map(|decision| decision.get_mut("reason")).for_each(|reason| *reason = Value::Null);
    Ok(summary.to_string())
}
