//! One statement, so one round trip and one commit, whatever the size of the batch.

use sqlx::PgConnection;
use sqlx::postgres::PgBindIterExt;

use super::{Append, AuditBatch, bind_event, bind_outcome, bytes, json, list};

/// Also for one that has been appended before.
pub(super) const ANY_BATCH: &str = "
    WITH events AS (
        INSERT INTO audit_events
        SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)
        ON CONFLICT DO NOTHING RETURNING 1
    ), outcomes AS (
        INSERT INTO audit_outcomes SELECT * FROM unnest($22, $23, $24, $25, $26, $27, $28, $29, $30, $31)
        ON CONFLICT DO NOTHING RETURNING 1
    ), arguments AS (
        INSERT INTO audit_arguments
        SELECT * FROM unnest($1, $32, $33) AS given (id, salt, json) WHERE json IS NOT NULL ON CONFLICT DO NOTHING
    ), results AS (
        INSERT INTO audit_results
        SELECT * FROM unnest($22, $34, $35) AS given (id, salt, json) WHERE json IS NOT NULL ON CONFLICT DO NOTHING
    ), reasons AS (
        INSERT INTO audit_reasons
        SELECT * FROM unnest($22, $36, $37) AS given (id, salt, text) WHERE text IS NOT NULL ON CONFLICT DO NOTHING
    )
    INSERT INTO audit_unsealed SELECT $38, $39, $40
    WHERE EXISTS (SELECT FROM events) OR EXISTS (SELECT FROM outcomes)";

/// For a new batch with no results and no erasable reasons, it takes PostgreSQL a third less.
const ORDINARY_BATCH: &str = "
    WITH events AS (
        INSERT INTO audit_events SELECT
        unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7),
        unnest($8), unnest($9), unnest($10), unnest($11), unnest($12), unnest($13), unnest($14),
        unnest($15), unnest($16), unnest($17), unnest($18), unnest($19), unnest($20), unnest($21)
    ), outcomes AS (
        INSERT INTO audit_outcomes SELECT
        unnest($22), unnest($23), unnest($24), unnest($25), unnest($26), unnest($27), unnest($28), unnest($29),
        unnest($30), unnest($31)
    ), arguments AS (
        INSERT INTO audit_arguments
        SELECT * FROM (SELECT unnest($1), unnest($32), unnest($33) AS json) AS given WHERE json IS NOT NULL
    )
    INSERT INTO audit_unsealed VALUES ($38, $39, $40)";

impl Append for PgConnection {
    async fn append(&mut self, batch: &AuditBatch) -> Result<(), sqlx::Error> {
        let is_ordinary = !batch.is_empty()
            && batch.outcomes.iter().all(|row| row.result.is_none() && row.reason_digest().is_none());
        append(self, batch, if is_ordinary { ORDINARY_BATCH } else { ANY_BATCH }).await
    }
}

pub(super) async fn append(
    connection: &mut PgConnection,
    AuditBatch { events, outcomes, unsealed }: &AuditBatch,
    sql: &'static str,
) -> Result<(), sqlx::Error> {
    macro_rules! of_events {
        (|$event:ident| $value:expr) => {
            events.iter().map(|$event| $value).bind_iter()
        };
    }
    macro_rules! of_outcomes {
        (|$row:ident| $value:expr) => {
            outcomes.iter().map(|$row| $value).bind_iter()
        };
    }
    let statement = bind_outcome!(bind_event!(sqlx::query(sql), of_events), of_outcomes)
        .bind(of_events!(|event| bytes(&event.arguments_salt)))
        .bind(of_events!(|event| json(&event.arguments)))
        .bind(of_outcomes!(|row| row.result.as_ref().map(|result| &result.salt.0[..])))
        .bind(of_outcomes!(|row| row.result.as_ref().map(|result| result.json.get())))
        .bind(of_outcomes!(|row| row.erasable_reason().map(|(salt, _)| &salt.0[..])))
        .bind(of_outcomes!(|row| row.erasable_reason().map(|(_, text)| text)));
    statement
        .bind(unsealed.id)
        .bind(&unsealed.entries)
        .bind(&unsealed.stamp)
        .execute(connection)
        .await
        .map(drop)
}
